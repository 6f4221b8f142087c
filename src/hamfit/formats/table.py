"""The one reader of text tables: named columns of numbers, with no physics."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats import cells
from hamfit.formats.headings import COMMENT, heading_cells, is_unit_row, name_and_unit, with_units
from hamfit.formats.text import quoted, read_lines

MAX_COLUMNS = 25_000
_SAMPLE_LINES = 16
_DIGIT = re.compile(r"\d")
_RULE = re.compile(r"[\s\"|:;,=+_-]*")


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    """As the file spells it; empty where the table has no headings."""
    name: str
    """The heading without its unit, in lower-case words: 'dI/dV (nS)' gives 'di dv'."""
    unit: str
    values: Array
    """NaN for a cell that is empty, infinite or marked as missing, and throughout a text column."""
    texts: tuple[str, ...] | None = None
    """The cells, if the column holds text."""


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """The file's name, for messages."""
    columns: tuple[Column, ...]
    preamble: tuple[str, ...] = ()
    """The titles and comments above the headings."""
    warnings: tuple[str, ...] = ()

    @property
    def has_headings(self) -> bool:
        return any(column.heading for column in self.columns)

    @property
    def numeric(self) -> tuple[Column, ...]:
        """The columns that hold at least one number."""
        return tuple(column for column in self.columns if not np.isnan(column.values).all())

    def find(self, *names: str) -> Column | None:
        """The column with the first of these names, whatever its case, spacing and unit."""
        by_name = {column.name.replace(" ", ""): column for column in reversed(self.columns)}
        wanted = (re.sub(r"[\W_]", "", name.casefold()) for name in names)
        return next((by_name[name] for name in wanted if name in by_name), None)

    def describe(self) -> str:
        """The headings, for a message that says what was found."""
        if not self.has_headings:
            return f"{len(self.columns)} columns with no headings"
        listed = ", ".join(quoted(column.heading) for column in self.columns[:8])
        return f"the columns {listed}{', ...' if len(self.columns) > 8 else ''}"


def make_column(heading: str, values: Array, texts: tuple[str, ...] | None = None) -> Column:
    return Column(heading, *name_and_unit(heading), values, texts)


def read_table(path: str | Path) -> Table:
    """Read a CSV, TSV or text table as people and spreadsheets save it."""
    return parse_table(read_lines(Path(path)), Path(path).name)


def parse_table(lines: Sequence[str], source: str) -> Table:
    """The table in these lines. Messages count the lines from 1."""
    filled = [
        index
        for index, line in enumerate(lines)
        if (line[:1] in "+-0123456789" and line[-1:].isdigit())
        or not (_RULE.fullmatch(line) or COMMENT.match(line))
    ]
    shape = _Shape.of([lines[index] for index in filled], source)
    first = next(at for at, index in enumerate(filled) if shape.starts_data(lines[index]))
    last = next(at for at in reversed(range(len(filled))) if shape.holds_data(lines[filled[at]]))
    body = filled[first : last + 1]
    for index in filled[max(first - 1, 0) : first] + filled[last + 1 : last + 2]:
        if misspelt := shape.misspelt_number(lines[index]):
            raise _not_a_number(source, index + 1, misspelt)
    headings, preamble = _find_headings(lines[: body[0]], shape, source)
    corner = cells.split(lines[body[0]], shape.separator)
    if not headings and len(body) > 1 and not corner[0] and all(corner[1:]):
        headings, body = corner, body[1:]  # Numbers as headings, with an empty corner.
    warnings = [
        f"{source}, line {index + 1}: left out {quoted(lines[index])}, below the table."
        for index in filled[last + 1 : last + 4]
        if any(map(cells.is_number, cells.split(lines[index], shape.separator)))
    ]
    values, texts = _read_body(lines, body, shape, headings, source, warnings)
    values[np.isinf(values)] = np.nan
    if body[-1] == len(lines) - 1 and _ends_in_a_cut_number(values):
        values[np.flatnonzero(np.isfinite(values[:, -1]))[-1], -1] = np.nan
        warnings.append(f"{source} seems to end in the middle of a number, which was left out.")
    if len(headings) == len(values) - 1 and (np.diff(values[0]) == 1).all():
        headings = ["", *headings]  # R gives its row numbers no heading.
    headings = [*headings, *[""] * (len(values) - len(headings))]
    columns = [
        make_column(heading, values[index], texts.get(index))
        for index, heading in enumerate(headings)
        if heading or index in texts or not np.isnan(values[index]).all() or 0 < index < shape.width
    ]
    return Table(source, tuple(columns), tuple(preamble), tuple(warnings))


@dataclass(frozen=True)
class _Shape:
    """What a typical data row looks like."""

    separator: str
    width: int
    text_columns: frozenset[int]

    @classmethod
    def of(cls, lines: Sequence[str], source: str) -> "_Shape":
        # The later lines are the least likely to be titles.
        tail = lines[len(lines) // 3 :]
        sample = [line for line in tail[:: len(tail) // _SAMPLE_LINES + 1] if _DIGIT.search(line)]
        separator = cells.find_separator([line[:2000] for line in sample])
        rows = [cells.split(line, separator) for line in sample]
        rows = [row for row in rows if any(map(cells.is_number, row))]
        if not rows:
            found = f" It starts with {quoted(lines[0])}." if lines else ""
            raise HamfitError(f"{source} holds no rows of numbers.{found} Export it again.")
        width = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]
        if width > MAX_COLUMNS:
            raise HamfitError(f"{source} has {width} columns, and the limit is {MAX_COLUMNS}.")
        rows = [row for row in rows if len(row) >= width]
        text_columns = frozenset(
            index
            for index, column in enumerate(zip(*rows, strict=False))
            if any(map(cells.is_text, column[-3:]))
            and sum(map(cells.is_text, column)) > sum(map(cells.is_number, column))
        )
        shape = cls(separator, width, text_columns)
        if not any(map(shape.starts_data, sample)):
            raise HamfitError(
                f"{source} is not a table of numbers: it has lines like {quoted(sample[-1])}."
            )
        return shape

    def _numbers(self, line: str) -> int:
        """How many numbers the line holds; 0 if it has text where a number belongs."""
        row = cells.split(line, self.separator)[: self.width]
        row = [cell for index, cell in enumerate(row) if index not in self.text_columns]
        return 0 if any(map(cells.is_text, row)) else sum(map(cells.is_number, row))

    def misspelt_number(self, line: str) -> str | None:
        """The cell that keeps a row of numbers from being data. Such a row is no title or note."""
        row = cells.split(line, self.separator)
        texts = [c for at, c in enumerate(row) if at not in self.text_columns and cells.is_text(c)]
        alike = len(row) == self.width and texts and all(map(cells.is_misspelt_number, texts))
        return texts[0] if alike and any(map(cells.is_number, row)) else None

    def holds_data(self, line: str) -> bool:
        return self._numbers(line) > 0

    def starts_data(self, line: str) -> bool:
        if self.separator == cells.WHITESPACE:
            full = len(cells.split(line, self.separator)) >= self.width
        else:
            full = line.count(self.separator) >= min(self.width - 1, 2)
        return full and self.holds_data(line)


def _find_headings(above: Sequence[str], shape: _Shape, source: str) -> tuple[list[str], list[str]]:
    """The headings, and the lines above them."""
    kept = [index for index, line in enumerate(above) if not _RULE.fullmatch(line)]
    rows = {i: heading_cells(above[i], shape.separator, shape.width) for i in kept[-6:]}
    plain = [index for index in rows if not COMMENT.match(above[index])]
    least = max(shape.width - 1, min(shape.width, 2))
    wide = [index for index in plain if len(rows[index]) >= least] or [
        index
        for index, row in rows.items()
        if len(row) == shape.width and not re.search(r"[:=]", above[index])
    ]
    if shape.separator == cells.WHITESPACE:
        wide = [index for index in wide if len(rows[index]) <= shape.width]
    if not wide:
        short = [index for index in plain[-1:] if len(rows[index]) > 1]
        if short and shape.separator == "," and not any(map(cells.is_number, rows[short[0]])):
            raise _too_wide(source, len(above) + 1, shape.width, len(rows[short[0]]))
        return [], [above[index] for index in kept]
    if len(wide) > 2 and is_unit_row(rows[wide[-2]]) and not rows[wide[-1]][0]:
        wide.pop()  # Origin writes a row of comments below the units.
    at = wide[-1]
    headings = rows[at]
    numbers = [cell for cell in headings if cells.is_number(cell)]
    texts = [cell for cell in headings if cells.is_text(cell)]
    if numbers and texts and (cells.is_number(headings[0]) or _DIGIT.search(texts[0])):
        earlier = [rows[index] for index in wide[:-1]]
        if earlier and not any(map(cells.is_number, earlier[-1])) and not is_unit_row(headings):
            raise _not_a_number(source, at + 1, texts[0])
    below = [rows[index] for index in rows if index > at and is_unit_row(rows[index])]
    if below:
        headings = with_units(headings, below[0])
    elif len(wide) > 1 and is_unit_row(headings):
        at = wide[-2]
        headings = with_units(rows[at], headings)
    return headings, [above[index] for index in kept if index < at]


def _read_body(
    lines: Sequence[str],
    body: list[int],
    shape: _Shape,
    headings: list[str],
    source: str,
    warnings: list[str],
) -> tuple[Array, dict[int, tuple[str, ...]]]:
    """The numbers as column × row, and the cells of the text columns."""
    if not shape.text_columns and len(headings) in (0, shape.width):
        plain = cells.plain_numbers([lines[index] for index in body], shape.separator)
        if plain is not None and len(plain) == shape.width:
            return plain, {}
    rows = _data_rows(lines, body, shape, headings, source, warnings)
    width = max(len(headings), *map(len, rows.values()))
    if width * len(rows) > 20 * sum(map(len, rows.values())):
        raise HamfitError(f"{source} is not a table: its rows differ widely in length.")
    columns = list(zip(*(row + [""] * (width - len(row)) for row in rows.values()), strict=True))
    texts = {
        index: column
        for index, column in enumerate(columns)
        if index in shape.text_columns
        or (index >= shape.width and not any(map(cells.is_number, column)) and any(column))
    }
    numeric = {index: column for index, column in enumerate(columns) if index not in texts}
    for column in numeric.values():
        for index, cell in zip(rows, column, strict=True):
            if cells.is_text(cell):
                raise _not_a_number(source, index + 1, cell)
    values = np.full((width, len(rows)), np.nan)
    values[list(numeric)] = cells.to_numbers(list(numeric.values()), source)
    return values, texts


def _data_rows(
    lines: Sequence[str],
    body: list[int],
    shape: _Shape,
    headings: list[str],
    source: str,
    warnings: list[str],
) -> dict[int, list[str]]:
    """The cells of each data row, by line index."""
    rows = {}
    width = max(shape.width, len(headings))
    for index in body:
        row = cells.split(lines[index].partition(" #")[0], shape.separator)
        if row == headings:
            continue
        if len(row) == 1 < shape.width and cells.is_text(row[0]):
            if len(warnings) < 5:
                warnings.append(f"{source}, line {index + 1}: left out {quoted(row[0])}.")
            continue
        if headings and any(map(cells.is_number, row[width:])):
            raise _too_wide(source, index + 1, len(row), len(headings))
        if len(row) < shape.width and shape.separator == cells.WHITESPACE and index != body[-1]:
            raise HamfitError(
                f"{source}, line {index + 1} has {len(row)} values and other lines have "
                f"{shape.width}, so their columns are unclear. Write NaN for a missing value."
            )
        rows[index] = row
    if not rows:
        raise HamfitError(f"{source} holds no rows of numbers. Export it again.")
    if shape.separator == "," and 0 < len(headings) < shape.width:
        counter = [row[0] for row in rows.values()]
        if len(set(counter)) < len(counter) or len(headings) < shape.width - 1:
            raise _too_wide(source, body[0] + 1, shape.width, len(headings))
    return rows


def _ends_in_a_cut_number(values: Array) -> bool:
    """A copy that stops within '1.85e-12' leaves a valid number of a very different size."""
    filled = np.flatnonzero(np.isfinite(values[:, -1]))
    if not filled.size or values.shape[1] < 8:
        return False
    sizes = np.abs(np.nan_to_num(values[filled[-1]]))
    return bool(0 < sizes[:-1].max() < sizes[-1] / 1e3)


def _not_a_number(source: str, line: int, cell: str) -> HamfitError:
    return HamfitError(
        f"{source}, line {line}: {quoted(cell)} is not a number. Correct it, or leave it empty."
    )


def _too_wide(source: str, line: int, values: int, headings: int) -> HamfitError:
    return HamfitError(
        f"{source}, line {line} has {values} values under {headings} headings. Name every column; "
        "if the numbers have decimal commas, separate the columns with semicolons."
    )
