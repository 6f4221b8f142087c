"""Which of a table's columns hold the bias and the sites."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats import cells
from hamfit.formats.bias_units import millivolts_per
from hamfit.formats.channel_names import Kind, kind_of, untagged
from hamfit.formats.sweeps import MAX_SITES
from hamfit.formats.table import Column, Table, make_column
from hamfit.formats.text import quoted

BIAS = re.compile(
    r"(?!.*\b(?:di|didv|current|conductance|site|atom)\b).*\b(?:v?bias\w*|\w*voltage|energy)\b.*"
    r"|(?:[uve]|m?ev|mv|volts?|v ?(?:b|s|dc|sample|tip))(?: ?\d+)?"
)
SITE = re.compile(r"(?:site|atom|spin|unit)s? ?(?:index|idx|number|num|no|nr|id|label|name|n)?")
POSITION = re.compile(r"(?:tip )?(?:position|pos|distance|dist|x)")
SWEEP = re.compile(r"(?:sweep|repeat|rep|run|pass|trace|direction|dir|polarity)\b.*")
CONDITION = re.compile(r"(?:b|b ?z|(?:magnetic |b )?field|t|temp\w*|chain|sample|dataset)(?: id)?")
LAYOUTS = "Give the columns site, bias_mV and didv, or bias_mV and then a column per site."


def is_bias(column: Column) -> bool:
    return BIAS.fullmatch(column.name) is not None


def refuse_numbers_as_text(table: Table, site: Column | None) -> None:
    for column in table.columns:
        cell = next(filter(cells.is_text, column.texts or ()), "")
        if column is not site and cells.is_misspelt_number(cell):
            raise HamfitError(
                f"{table.source}: the column {quoted(column.heading)} holds text such as "
                f"{quoted(cell)}. Write plain numbers, with the unit in the heading."
            )


def unit_of_bias(bias: Column) -> str:
    return bias.name if bias.name in ("mv", "mev", "ev", "volt", "volts") else bias.unit


def counts_rows(column: Column) -> bool:
    return column.values.size > 3 and column.values[0] in (0, 1) and steps_by_one(column.values)


def steps_by_one(values: Array) -> bool:
    return bool((np.diff(values) == 1).all())


def is_swept(values: Array) -> bool:
    """Whether the values move as a bias does: steadily, and in steps of like size."""
    steps = np.diff(values[np.isfinite(values)])
    if steps.size < 2 or not (typical := np.median(np.abs(steps))):
        return False
    turns = np.count_nonzero(steps[1:] * steps[:-1] <= 0)
    alike = np.abs(np.diff(steps)) < 0.2 * typical
    return bool(turns <= steps.size / 4 and alike.mean() > 0.7)


def with_headings(table: Table) -> Table:
    """Make headings of a first row that holds site numbers or bias values."""
    if table.has_headings or len(table.columns) < 3 or table.columns[0].values.size < 3:
        return table
    corner, *rest = table.columns
    first = np.array([column.values[0] for column in rest])
    numbers = first[0] in (0, 1) and steps_by_one(first)
    if not numbers and not (first.size >= 16 and is_swept(first) and _is_even(first)):
        return table
    if corner.texts or not is_swept(corner.values) or corner.values[0] in (0, -1):
        headings = [repr(float(value)).removesuffix(".0") for value in first]
        texts = corner.texts and corner.texts[1:]
        columns = [make_column(corner.texts[0] if corner.texts else "", corner.values[1:], texts)]
        if not numbers and not corner.texts and not is_whole(corner.values[1:]):
            columns[0] = make_column("site", np.arange(1.0, corner.values.size))
            columns.append(make_column(repr(float(corner.values[0])), corner.values[1:]))
        columns += [make_column(h, c.values[1:]) for h, c in zip(headings, rest, strict=True)]
        return replace(table, columns=tuple(columns))
    return table


def _is_even(values: Array) -> bool:
    return bool(np.ptp(np.diff(values)) < 0.1 * np.abs(np.diff(values)).max())


def is_whole(values: Array) -> bool:
    values = values[np.isfinite(values)]
    return bool((values == np.round(values)).all() and (np.abs(values) < 1e15).all())


def heading_numbers(columns: Sequence[Column]) -> tuple[Array, str] | None:
    """The headings as numbers and their unit, if all are like '0.5' or '0.5 mV'."""
    parts = [re.fullmatch(r"(.*?\d)\s*\(?([^\W\d]*)\)?", each.heading[:50]) for each in columns]
    if not all(part and cells.is_number(part[1]) for part in parts):
        return None
    try:
        numbers = [float(part[1].replace(",", ".")) for part in parts if part]
    except ValueError:
        return None
    return np.array(numbers), parts[-1][2] if parts[-1] else ""


def named_site_column(table: Table) -> Column | None:
    for column in table.columns:
        # "site A" over a signal is a site, and not the column of site numbers.
        if SITE.fullmatch(column.name) and (column.texts or repeats(column.values)):
            return column
    for column in table.numeric:
        if POSITION.fullmatch(column.name) and repeats(column.values):
            return column
    return None


def repeats(values: Array) -> bool:
    return 2 * np.unique(values).size <= values.size


def guessed_site_column(table: Table, bias: Sequence[Column]) -> Column | None:
    """A column of a few labels or small whole numbers, each of which runs over the bias again."""
    if len(table.columns) < 3 or (bias and _is_one_sweep(bias[0].values)):
        return None
    for column in table.columns:
        if column in bias or SWEEP.fullmatch(column.name) or CONDITION.fullmatch(column.name):
            continue
        keys = np.array(column.texts) if column.texts else column.values
        labels = column.texts or (is_whole(keys) and np.abs(np.nan_to_num(keys)).max() < MAX_SITES)
        count = np.unique(keys).size
        in_blocks = np.count_nonzero(keys[1:] != keys[:-1]) == count - 1
        if labels and count > 1 and keys.size >= count * (4 if in_blocks else count):
            if column.texts and not any(map(untagged, set(column.texts))):
                continue
            return column
    return None


def _is_one_sweep(bias: Array) -> bool:
    steps = np.diff(bias[np.isfinite(bias)])
    return bool((steps > 0).all() or (steps < 0).all())


def guessed_bias_column(table: Table, site: Column | None) -> Column:
    columns = [column for column in table.numeric if column is not site]
    if len(columns) > 2 and counts_rows(columns[0]) and is_swept(columns[1].values):
        columns = columns[1:]
    for column in columns[: 2 if site else 1]:
        nameless = column.name in ("", "x", "0") or millivolts_per(column.unit)
        swept = is_swept(column.values) or (site and repeats(column.values))
        if nameless and swept and kind_of(column.heading) > Kind.QUADRATURE:
            return column
    raise HamfitError(f"{table.source} has {table.describe()}, and no bias among them. {LAYOUTS}")
