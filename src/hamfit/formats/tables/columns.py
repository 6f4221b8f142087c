"""Named columns of numbers, and what their values show about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import listed, quoted
from hamfit.formats.tables import cells
from hamfit.formats.tables.headings import name_and_unit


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
    group: str = ""
    """What another row of headings says, where several columns share this one's heading."""

    @property
    def label(self) -> str:
        return f"{self.group} {self.heading}".strip()

    @property
    def is_empty(self) -> bool:
        return self.texts is None and bool(np.isnan(self.values).all())


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """The file's name, for messages."""
    columns: tuple[Column, ...]
    titles: tuple[tuple[int, str], ...] = ()
    """Each title or comment above or between the rows, with the row that follows it."""
    warnings: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """All the text around and between the rows, but for the headings."""

    @property
    def has_headings(self) -> bool:
        return any(column.heading for column in self.columns)

    @property
    def numeric(self) -> tuple[Column, ...]:
        """The columns that hold at least one number."""
        return tuple(column for column in self.columns if not np.isnan(column.values).all())

    def describe(self) -> str:
        """The headings, for a message that says what was found."""
        if not self.has_headings:
            return f"{len(self.columns)} columns with no headings"
        return f"the columns {listed([quoted(each.heading) for each in self.columns], most=8)}"


def make_column(
    heading: str, values: Array, texts: tuple[str, ...] | None = None, group: str = ""
) -> Column:
    return Column(heading, *name_and_unit(heading), values, texts, group)


def refuse_numbers_as_text(columns: Sequence[Column], source: str) -> None:
    for column in columns:
        cell = next(filter(cells.is_text, column.texts or ()), "")
        if cells.is_misspelt_number(cell):
            raise HamfitError(
                f"{source}: the column {quoted(column.heading)} holds text such as "
                f"{quoted(cell)}. Write plain numbers, with the unit in the heading."
            )


def heading_numbers(columns: Sequence[Column]) -> tuple[Array, str] | None:
    """The headings as numbers and their unit, if all are like '0.5' or '0.5 mV'."""
    parts = [re.fullmatch(r"(.*?\d)\s*\(?([^\W\d]*)\)?", each.heading[:50]) for each in columns]
    if not parts or not all(part and cells.is_number(part[1]) for part in parts):
        return None
    try:
        numbers = [float(part[1].replace(",", ".")) for part in parts if part]
    except ValueError:
        return None
    return np.array(numbers), parts[-1][2] if parts[-1] else ""


def counts_up(values: Array) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ..., as the numbers of rows are."""
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def is_ordered(values: Array) -> bool:
    """Whether the values only rise, or only fall."""
    steps = np.diff(values.real[np.isfinite(values)])
    return bool((steps > 0).all() or (steps < 0).all())


def is_even(values: Array, within: float = 0.05) -> bool:
    """Whether the steps differ by less than this share of one."""
    steps = np.diff(values)
    return steps.size == 0 or bool(np.ptp(steps) < within * np.abs(steps).max())


def is_whole(values: Array) -> bool:
    values = values[np.isfinite(values)]
    return bool((values == np.round(values)).all() and (np.abs(values) < 1e15).all())


def repeats(values: Array) -> bool:
    return 2 * np.unique(values).size <= values.size
