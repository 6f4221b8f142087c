"""From a table's lines to cells, and from cells to numbers."""

import csv
import re
from collections.abc import Iterable, Sequence

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.text import quoted

WHITESPACE = " "
SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)

_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_NUMBER = re.compile(
    rf"[+-]?(?:\d+(?:[.,]\d+|\.)?|[.,]\d+|\d{{1,3}}(?:[.,'’ ]\d{{3}})+(?:[.,]\d+)?){_EXPONENT}"
)
_MISSING = re.compile(
    r"|-+|\?|\.|[+-]?(?:nan|inf|infinity|∞)|n/?a|n\.a\.|<na>|null|none|missing"
    r"|#[\w/]+[!?]|#n/a|#nv|-?1\.#\w+",
    re.IGNORECASE,
)
_NUMBER_LIKE = re.compile(r"[(<>~+-]?\d[\d.,]*(?:[eE][+-]?\d+)?[)-]? ?(?:[^\W\d]{0,3}|%)")
_PLAIN = str.maketrans(",dD", ".ee", "'’ ")
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"),
}


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def is_misspelt_number(cell: str) -> bool:
    """Such as (1.5), 1.5- and 1.5 pA."""
    return is_text(cell) and _NUMBER_LIKE.fullmatch(cell) is not None


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without quotes, padding and empty cells at the end."""
    if '"' in line:
        line = " ".join(line.split()) if separator == WHITESPACE else line
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split(None if separator == WHITESPACE else separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_separator(sample: Sequence[str]) -> str:
    """The separator that turns the largest share of these lines into numbers."""

    def score(separator: str) -> float:
        if separator != WHITESPACE and not any(separator in line for line in sample):
            return 0
        rows = [split(line, separator) for line in sample]
        fewest = 1 if separator == WHITESPACE else 2
        shares = [
            sum(not is_text(cell) for cell in row[:40]) / len(row[:40])
            for row in rows
            if len(row) >= fewest and any(is_number(cell) for cell in row[:40])
        ]
        if separator == WHITESPACE:
            # Spaces also stand inside labels, so they win only where they leave no text.
            return sum(share if share == 1 else share / 2 for share in shares) * 0.9
        return sum(shares)

    best = max(SEPARATORS, key=score)
    if best == "\t":
        rows = [line for line in sample if not any(map(is_text, line.split()[:40]))]
        widths = {len(line.split()) for line in rows}
        if len(widths) == 1 and len({len(split(line, "\t")) for line in rows}) > 1:
            return WHITESPACE  # Runs of tabs that only line the columns up.
    return best


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these numbers show to be decimal ones."""
    marks = set()
    for cell in cells:
        for mark, other in (",.", ".,"):
            if mark in cell and not _GROUPED[mark].fullmatch(cell):
                marks.add(mark)
            elif cell.count(mark) > 1:
                marks.add(other)
    return marks


def plain_numbers(lines: Sequence[str], separator: str) -> Array | None:
    """Column × row at the speed of NumPy's parser, or None unless every cell is a number."""
    if lines[0].endswith(separator):
        lines = [line.rstrip(separator) for line in lines]
    sample = (cell for line in lines[:: len(lines) // 20 + 1] for cell in split(line, separator))
    commas = separator != "," and "," in lines[-1] and _decimal_marks(sample) == {","}
    if commas and not any("." in line for line in lines):
        lines = [line.replace(",", ".") for line in lines]
    try:
        delimiter = None if separator == WHITESPACE else separator
        return np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2).T.copy()
    except ValueError:
        return None


def to_numbers(columns: Sequence[Sequence[str]], source: str) -> list[list[float]]:
    """Columns of numbers and missing cells. 1,234 is read as its column, or table, shows."""
    numbers = [[cell for cell in column if is_number(cell)] for column in columns]
    if not any("," in cell for column in numbers for cell in column):
        return [[_to_number(cell, ".", source) for cell in column] for column in columns]
    shown = [_decimal_marks(column) for column in numbers]
    in_table = set().union(*shown)
    values = []
    for column, own in zip(columns, shown, strict=True):
        marks = own or in_table
        mark = next(iter(marks)) if len(marks) == 1 else ""
        values.append([_to_number(cell, mark, source) for cell in column])
    return values


def _to_number(cell: str, mark: str, source: str) -> float:
    plain = cell
    for grouping in ",.":
        if grouping != mark and grouping in cell and _GROUPED[grouping].fullmatch(cell):
            if not mark:
                raise HamfitError(
                    f"{source}: {quoted(cell)} could hold a decimal mark or a thousands separator. "
                    "Save the table with decimal points and no thousands separators."
                )
            plain = cell.replace(grouping, "")
    try:
        return float(plain.translate(_PLAIN))
    except ValueError:
        if is_missing(cell):
            return float("nan")
        raise HamfitError(f"{source}: {quoted(cell)} is not a number. Correct it.") from None
