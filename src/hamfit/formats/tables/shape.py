"""Which lines of a text are a table's rows of numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hamfit.core.errors import HamfitError
from hamfit.formats.messages import check_size, quoted
from hamfit.formats.tables import cells

MAX_COLUMNS = 25_000
RULE = re.compile(r"[\s\"|:;,=+_-]*")
"""A line that is empty, or only draws the table."""
_SAMPLE_LINES = 16
_DIGIT = re.compile(r"\d")


def is_filled(line: str) -> bool:
    if line[:1] in "+-0123456789" and line[-1:].isdigit():
        return True  # Most lines, and far quicker than the patterns.
    return not (RULE.fullmatch(line) or cells.COMMENT.match(line))


@dataclass(frozen=True)
class Shape:
    """What a typical data row looks like."""

    separator: str
    width: int
    text_columns: frozenset[int]

    @classmethod
    def of(cls, lines: Sequence[str], source: str) -> "Shape":
        sample = _sample(lines)
        separator = cells.find_separator([line[:2000] for line in sample])
        rows = [cells.split(line, separator) for line in sample]
        rows = [row for row in rows if any(map(cells.is_number, row))]
        if not rows:
            first = next(filter(is_filled, lines), None)
            found = f" It starts with {quoted(first)}." if first else ""
            raise HamfitError(f"{source} holds no rows of numbers.{found} Export it again.")
        width = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]
        check_size(width, MAX_COLUMNS, "columns", source)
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

    def holds_data(self, line: str) -> bool:
        """Whether the line has a number, and no text where a number belongs."""
        if not is_filled(line):
            return False
        row = cells.split(line, self.separator)[: self.width]
        row = [cell for index, cell in enumerate(row) if index not in self.text_columns]
        return not any(map(cells.is_text, row)) and any(map(cells.is_number, row))

    def starts_data(self, line: str) -> bool:
        if self.separator == cells.WHITESPACE:
            full = len(cells.split(line, self.separator)) >= self.width
        else:
            full = line.count(self.separator) >= min(self.width - 1, 2)
        return full and self.holds_data(line)

    def misspelt_number(self, line: str) -> str | None:
        """The cell that keeps a row of numbers from being data. Such a row is no title or note."""
        row = cells.split(line, self.separator)
        texts = [c for at, c in enumerate(row) if at not in self.text_columns and cells.is_text(c)]
        alike = len(row) == self.width and texts and all(map(cells.is_misspelt_number, texts))
        return texts[0] if alike and any(map(cells.is_number, row)) else None


def _sample(lines: Sequence[str]) -> list[str]:
    """Some of the later lines, which are the least likely to be titles."""
    filled = [line for line in lines[:: len(lines) // (2 * _SAMPLE_LINES) + 1] if is_filled(line)]
    if len(filled) < _SAMPLE_LINES:
        filled = [line for line in lines if is_filled(line)]
    tail = filled[len(filled) // 3 :]
    return [line for line in tail[:: len(tail) // _SAMPLE_LINES + 1] if _DIGIT.search(line)]


def not_a_number(source: str, line: int, cell: str) -> HamfitError:
    return HamfitError(
        f"{source}, line {line}: {quoted(cell)} is not a number. Correct it, or leave it empty."
    )


def too_wide(source: str, line: int, values: int, headings: int) -> HamfitError:
    return HamfitError(
        f"{source}, line {line} has {values} values under {headings} headings. Name every column; "
        "if the numbers have decimal commas, separate the columns with semicolons."
    )
