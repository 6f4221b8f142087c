"""From a table's lines to cells, and from cells to numbers."""

import csv
import re
from collections.abc import Iterable, Sequence

from hamfit.core.errors import HamfitError
from hamfit.formats.messages import quoted

WHITESPACE = " "
SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
COMMENT = re.compile(r"\s*(?:#(?![\w/]+[!?]|N/A|NV\b)|%+|//|!|```)")

EMPTY = "+nAn"  # A spelling of NaN that a cell of text will not have.
_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_NUMBER = re.compile(
    rf"[+-]?(?:\d+(?:[.,]\d+|\.)?|[.,]\d+|\d{{1,3}}(?:[.,'’ ]\d{{3}})+(?:[.,]\d+)?){_EXPONENT}"
)
_MISSING = re.compile(
    r"|-+|\?|\.|[+-]?(?:nan|inf|infinity|∞)|n/?a|n\.a\.|<na>|null|none|missing"
    r"|#[\w/]+[!?]|#n/a|#nv|-?1\.#\w+",
    re.IGNORECASE,
)
_NOT_TEXT = re.compile(f"{_NUMBER.pattern}|{_MISSING.pattern}", re.IGNORECASE)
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
    return _NOT_TEXT.fullmatch(cell) is None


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
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_separator(sample: Sequence[str]) -> str:
    """The separator that turns the largest share of these lines into numbers."""
    scores = {}
    for separator in SEPARATORS:
        if separator == WHITESPACE or any(separator in line for line in sample):
            scores[separator] = sum(_numeric_share(line, separator) for line in sample)
            if scores[separator] == len(sample):
                break
    best = max(scores, key=scores.__getitem__)
    if best == "\t" and any("\t\t" in line for line in sample):
        rows = [line for line in sample if not any(map(is_text, line.split()[:40]))]
        widths = {len(line.split()) for line in rows}
        if len(widths) == 1 and len({len(split(line, "\t")) for line in rows}) > 1:
            return WHITESPACE  # Runs of tabs that only line the columns up.
    return best


def _numeric_share(line: str, separator: str) -> float:
    row = split(line, separator)[:40]
    if not any(map(is_number, row)):
        return 0
    share = 1 - sum(map(is_text, row)) / len(row)
    if separator == WHITESPACE:
        # Spaces also stand inside labels, so they win only where they leave no text.
        return 0.9 * (share if share == 1 else share / 2)
    return share if len(row) > 1 else 0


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


def respelt(lines: Sequence[str], separator: str) -> list[str]:
    """The lines with decimal points, and with NaN in the empty cells."""
    text = "\n".join(["", *lines, ""])
    if separator != "," and "." not in text:
        sample = (
            cell for line in lines[:: len(lines) // 20 + 1] for cell in split(line, separator)
        )
        text = text.replace(",", ".") if _decimal_marks(sample) == {","} else text
    if separator != WHITESPACE:
        # Twice between separators, since replace does not see pairs that overlap.
        for pair in (separator * 2, separator * 2, "\n" + separator, separator + "\n"):
            text = text.replace(pair, EMPTY.join(pair))
    return text.split("\n")[1:-1]


def to_numbers(columns: Sequence[Sequence[str]], source: str) -> list[list[float]]:
    """Columns of numbers and missing cells. 1,234 is read as its column, or table, shows."""
    commas = any("," in "".join(column) for column in columns)
    shown = [_decimal_marks(filter(is_number, set(each))) if commas else {"."} for each in columns]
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
