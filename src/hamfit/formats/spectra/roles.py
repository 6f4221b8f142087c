"""Which of a table's columns hold the bias and the sites."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.channel_names import Kind, kind_of, untagged
from hamfit.formats.spectra.fields import field_in_name
from hamfit.formats.spectra.numbering import (
    find_distances,
    find_numbering,
    names_a_site,
    refuse_several_series,
)
from hamfit.formats.spectra.sweeps import MAX_SITES
from hamfit.formats.tables.columns import (
    Column,
    Table,
    counts_up,
    is_even,
    is_ordered,
    is_whole,
    make_column,
    repeats,
)

BIAS = re.compile(
    r"(?!.*\b(?:di|didv|current|conductance|site|atom)\b).*\b(?:v?bias\w*|\w*voltage|energy)\b.*"
    r"|(?:[uve]|m?ev|mv|volts?|v ?(?:b|s|dc|sample|tip))(?: ?\d+)?"
)
SITE = re.compile(r"(?:site|atom|spin|unit)s? ?(?:index|idx|number|num|no|nr|id|label|name|n)?")
POSITION = re.compile(r"(?:tip )?(?:position|pos|distance|dist|x)")
SWEEP = re.compile(
    r"(?:sweep|repeat|repetition|replicate|rep|run|pass|trace|direction|dir|polarity)\b.*"
)
CONDITION = re.compile(
    r"(?:b|b ?z|(?:magnetic |b )?field|t|temp\w*|chain|sample|dataset)(?: id| m?t)?"
)
_FOREIGN = re.compile(r"(?i)(?<![a-z])(?:(?:1/)?cm\S*|[mgt]hz|wavenumbers?|kelvin|[x×*] ?10\S*)")
_DENSITY = re.compile(r"density|rho|counts|od|optical density|psi|wigner")
LAYOUTS = "Give the columns site, bias_mV and didv, or bias_mV and then a column per site."


def is_bias(column: Column) -> bool:
    return BIAS.fullmatch(column.name) is not None


def unit_of_bias(bias: Column) -> str:
    if foreign := _FOREIGN.search(bias.heading):
        return foreign[0].rstrip(")]")
    if bias.name in ("mv", "mev", "ev", "volt", "volts") and not millivolts_per(bias.unit):
        return bias.name
    return bias.unit if untagged(bias.unit) else ""


def counts_rows(column: Column) -> bool:
    return column.values.size > 3 and counts_up(column.values)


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
    numbers = counts_up(first)
    if not numbers and not (first.size >= 16 and is_swept(first) and is_even(first, within=0.1)):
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


def named_site_column(table: Table) -> Column | None:
    for column in table.columns:
        # "site A" over a signal is a site, and not the column of site numbers.
        if SITE.fullmatch(column.name) and (column.texts or repeats(column.values)):
            return column
    for column in table.numeric:
        if POSITION.fullmatch(column.name) and repeats(column.values):
            return column
    return None


def guessed_site_column(table: Table, bias: Sequence[Column]) -> Column | None:
    """A column of a few labels or small whole numbers, each of which runs over the bias again."""
    if len(table.columns) < 3 or (bias and is_ordered(bias[0].values)):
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


def holds_a_density(source: str, evidence: str) -> HamfitError:
    return HamfitError(
        f"{source} {evidence}: it holds a density, and not spectra. "
        "Fit its potential, with `hamfit potential`."
    )


def refuse_a_density(table: Table) -> None:
    in_volts = any(is_bias(column) or millivolts_per(column.unit) for column in table.columns)
    if not in_volts and any(_DENSITY.fullmatch(column.name) for column in table.columns):
        raise holds_a_density(table.source, f"has {table.describe()}")


def guessed_bias_columns(table: Table, site: Column | None) -> list[Column]:
    refuse_a_density(table)
    columns = [column for column in table.numeric if column is not site]
    if len(columns) > 2 and counts_rows(columns[0]) and is_swept(columns[1].values):
        columns = columns[1:]
    if not site and (named_x := [c for c in columns if c.name == "x" and is_swept(c.values)]):
        return named_x
    for column in columns[: 2 if site else 1]:
        nameless = column.name in ("", "x", "0") or millivolts_per(column.unit)
        swept = is_swept(column.values) or (site and repeats(column.values))
        if nameless and swept and kind_of(column.heading) > Kind.QUADRATURE:
            return [column]
    raise HamfitError(f"{table.source} has {table.describe()}, and no bias among them. {LAYOUTS}")


def without_row_labels(columns: Sequence[Column], table: Table) -> list[Column]:
    """Rows keep their numbers when they are sorted or filtered, so these need not count up."""
    leading = takewhile(lambda each: not each.heading and is_whole(each.values), table.columns)
    labels = set(leading) if table.has_headings else set()
    return [column for column in columns if column not in labels and not counts_rows(column)]


def site_column_of_titles(table: Table, bias: Column) -> Column | None:
    """The site of each row, where the sweeps follow each other under titles like '# site 2'."""
    if not any(row for row, _ in table.titles) or is_ordered(bias.values):
        return None
    sited = {row: title for row, title in table.titles if names_a_site(title)}
    numbering = find_numbering(list(sited.values())) if sited else None
    if numbering is None or len(set(numbering.numbers)) < len(sited):
        refuse_several_series(list((dict(table.titles) | sited).values()), table.source, least=1)
    if numbering is None or not numbering.explicit:
        return None
    numbers = np.array([np.nan, *numbering.numbers], dtype=float)
    rows = np.arange(bias.values.size)
    return make_column("site", numbers[np.searchsorted(list(sited), rows, side="right")])


def with_telling_groups(table: Table) -> Table:
    """Keep a second row of headings if it gives sites, fields or sweeps, and not dates."""
    groups = list(dict.fromkeys(column.group for column in table.columns if column.group))
    if not groups:
        return table
    if all(group.isdecimal() and len(group) < 5 for group in groups):
        telling = counts_up(np.sort([int(group) for group in groups]))
    else:
        sited = 2 * sum(map(names_a_site, groups)) >= len(groups)
        in_fields = None not in map(field_in_name, groups)
        telling = (
            sited or in_fields or bool(find_distances(groups)) or not any(map(untagged, groups))
        )
    return (
        table
        if telling
        else replace(table, columns=tuple(replace(column, group="") for column in table.columns))
    )
