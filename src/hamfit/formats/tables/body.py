"""A table's rows as numbers."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import quoted
from hamfit.formats.tables import cells
from hamfit.formats.tables.header import Header
from hamfit.formats.tables.shape import Shape, is_filled, not_a_number, too_wide


@dataclass(frozen=True, eq=False)
class Body:
    values: Array
    """Column × row."""
    texts: dict[int, tuple[str, ...]]
    """The cells of the columns that hold text."""
    titles: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_body(lines: Sequence[str], first: int, shape: Shape, header: Header, source: str) -> Body:
    """`first` is the number of the first line in its file.

    NumPy's parser gets the lines as they are, and then tidied. Only what it still cannot read,
    such as thousands separators or a fault to be named, is taken cell by cell.
    """
    if plain := _plain(lines, shape, header):
        return Body(*plain)
    numbers = [number for number, line in enumerate(lines, first) if is_filled(line)]
    titles = {}
    if len(numbers) < len(lines):
        titles = {n: line for n, line in enumerate(lines, first) if cells.COMMENT.match(line)}
    filled = [lines[number - first] for number in numbers]
    warnings = []
    if not (plain := _plain(cells.respelt(filled, shape.separator), shape, header)):
        rows, words = _data_rows(dict(zip(numbers, filled, strict=True)), shape, header, source)
        plain, numbers, titles = _by_cell(rows, shape, header, source), list(rows), titles | words
        warnings = [f"{source}, line {n}: left out {quoted(words[n])}." for n in list(words)[:5]]
    return Body(*plain, [(bisect(numbers, n), titles[n]) for n in sorted(titles)], warnings)


def _plain(
    lines: Sequence[str], shape: Shape, header: Header
) -> tuple[Array, dict[int, tuple[str, ...]]] | None:
    """None if the rows need a look each, if only to say which is at fault."""
    delimiter = None if shape.separator == cells.WHITESPACE else shape.separator
    width = len(lines[0].split(delimiter))
    kinds = [(str(at), object if at in shape.text_columns else float) for at in range(width)]
    try:
        rows = np.loadtxt(lines, kinds, comments=None, delimiter=delimiter, quotechar='"', ndmin=1)
    except ValueError:
        return None
    values, texts = np.full((width, len(rows)), np.nan), {}
    for at in range(width):
        if at in shape.text_columns:
            texts[at] = tuple("" if cell == cells.EMPTY else cell.strip() for cell in rows[str(at)])
        else:
            values[at] = rows[str(at)]
    # Text can hide a row that is commented out, or a stray quote that has joined two rows.
    hidden = texts and len(rows) != len(lines) - lines.count("")
    hidden = hidden or any(map(cells.COMMENT.match, set(texts.get(0, ()))))
    named = len(header.headings) or shape.width
    surplus = not np.isnan(values[named:]).all() or max(texts, default=0) >= named
    return None if hidden or surplus or named > width else (values, texts)


def _by_cell(
    by_line: dict[int, tuple[str, ...]], shape: Shape, header: Header, source: str
) -> tuple[Array, dict[int, tuple[str, ...]]]:
    numbers, rows = list(by_line), list(by_line.values())
    width = max(len(header.headings), max(map(len, rows)))
    if width * len(rows) > 20 * sum(map(len, rows)):
        raise HamfitError(f"{source} is not a table: its rows differ widely in length.")
    numeric, texts = {}, {}
    for index, column in enumerate(zip_longest(*rows, fillvalue="")):
        is_remark = index >= shape.width and any(column) and not any(map(cells.is_number, column))
        if index in shape.text_columns or is_remark:
            texts[index] = column
        elif text := next(filter(cells.is_text, column), None):
            raise not_a_number(source, numbers[column.index(text)], text)
        else:
            numeric[index] = column
    values = np.full((width, len(rows)), np.nan)
    values[list(numeric)] = cells.to_numbers(list(numeric.values()), source)
    return values, texts


def _data_rows(
    lines: dict[int, str], shape: Shape, header: Header, source: str
) -> tuple[dict[int, tuple[str, ...]], dict[int, str]]:
    """The cells of each data row, and the lone words between them, by line number."""
    rows, words = {}, {}
    named = len(header.headings)
    width, last = max(shape.width, named), max(lines)
    for number, line in lines.items():
        row = cells.split(line.partition(" #")[0], shape.separator)
        if not row or (row in header.rows and any(map(cells.is_text, row))):
            continue
        if len(row) == 1 < shape.width and cells.is_text(row[0]):
            words[number] = row[0]
            continue
        if named and len(row) > width and any(map(cells.is_number, row[width:])):
            raise too_wide(source, number, len(row), named)
        if len(row) < shape.width and shape.separator == cells.WHITESPACE and number != last:
            raise HamfitError(
                f"{source}, line {number} has {len(row)} values and other lines have "
                f"{shape.width}, so their columns are unclear. Write NaN for a missing value."
            )
        rows[number] = tuple(row)
    if not rows:
        raise HamfitError(f"{source} holds no rows of numbers. Export it again.")
    unnamed = shape.width - named if named and shape.separator == "," else 0
    if unnamed > 1 or (unnamed == 1 and len({row[0] for row in rows.values()}) < len(rows)):
        raise too_wide(source, min(rows), shape.width, named)
    return rows, words
