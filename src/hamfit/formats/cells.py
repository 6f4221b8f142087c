"""From a table's lines to cells, and from cells to numbers."""

import csv
import re
from collections.abc import Sequence

from hamfit.core.errors import HamfitError
from hamfit.formats.text import quoted

WHITESPACE = " "
SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)

_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_NUMBER = re.compile(
    rf"[+-]?(?:\d+(?:[.,]\d+|\.)?|[.,]\d+|\d{{1,3}}(?:[.,'’]\d{{3}})+(?:[.,]\d+)?){_EXPONENT}"
)
_MISSING = re.compile(
    r"|-+|\?|\.|[+-]?(?:nan|inf|infinity|∞)|n/?a|n\.a\.|<na>|null|none|missing"
    r"|#[\w/]+[!?]|#n/a|#nv|-?1\.#\w+",
    re.IGNORECASE,
)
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


def decimal_mark(cells: Sequence[str], name: str) -> str:
    """Whether a point or a comma starts the decimals, judged from all of a table's numbers."""
    marked = {mark: [cell for cell in cells if mark in cell] for mark in ",."}
    if not marked[","]:
        return "."
    for mark, other in (",.", ".,"):
        if any(not _GROUPED[mark].fullmatch(cell) for cell in marked[mark]):
            return mark
        if any(cell.count(other) > 1 for cell in marked[other]):
            return mark
    raise HamfitError(
        f"{name}: {quoted(marked[','][0])} could hold a decimal comma or a thousands separator. "
        "Save the table with decimal points and no thousands separators."
    )


def to_number(cell: str, mark: str) -> float:
    """The value of a cell that `is_number`, or NaN for one that `is_missing`."""
    other = "," if mark == "." else "."
    if other in cell and _GROUPED[other].fullmatch(cell):
        cell = cell.replace(other, "")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        if is_missing(cell):
            return float("nan")
        return float(re.sub("['’]", "", cell).replace(",", ".").lower().replace("d", "e"))


def has_mixed_marks(cells: Sequence[str], mark: str) -> str | None:
    """A cell that uses the other mark for decimals, which makes cells like 1.234 ambiguous."""
    other = "," if mark == "." else "."
    odd = (cell for cell in cells if other in cell and not _GROUPED[other].fullmatch(cell))
    return next(odd, None)
