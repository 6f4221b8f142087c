"""Tables with a column for each site, each field, or each channel of one site."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, check_size, listed, quoted
from hamfit.formats.spectra.channel_names import Kind, is_an_input, kind_of, untagged
from hamfit.formats.spectra.fields import by_field, field_in_name, without_field
from hamfit.formats.spectra.numbering import (
    find_cells,
    find_numbering,
    has_a_length,
    refuse_several_series,
    without_site,
)
from hamfit.formats.spectra.recordings import Recording
from hamfit.formats.spectra.roles import (
    LAYOUTS,
    SWEEP,
    unit_of_bias,
)
from hamfit.formats.spectra.site_keys import identified, named_sites
from hamfit.formats.spectra.sweeps import MAX_SITES
from hamfit.formats.tables.columns import (
    Column,
    Table,
    heading_numbers,
    repeats,
)
from hamfit.formats.tables.headings import name_and_unit

_OTHER_UNIT = re.compile(r"[pnuµμ]?m|Å|m?[KTs]|k?Hz|deg")
# A curve that is drawn beside a measured one, and so is no second site.
_DERIVED = re.compile(r"(?i)(?<![a-z])(?:theor|sim(?![a-z])|simul|calc|smooth|filter|norm|sym)")


def wide_recordings(
    table: Table, signals: dict[Column, Column], log: Log, one_site: bool
) -> list[Recording]:
    """`signals` gives the bias of each."""
    signals = {each: bias for each, bias in signals.items() if not _counts_sweeps(each)} or signals
    fields = {each: field_in_name(each.label) for each in signals}
    if one_site or len(series := by_field(fields)) < 2:
        return _at_one_field(table, signals, log, one_site)
    if strays := [quoted(each.label) for each in signals if fields[each] is None]:
        log.warnings.append(f"Left out {listed(strays)}: the other columns state a magnetic field.")
    return [
        replace(each, field=field)
        for field, own in series.items()
        for each in _at_one_field(table, {without_field(x): signals[x] for x in own}, log, one_site)
    ]


def _at_one_field(
    table: Table, signals: dict[Column, Column], log: Log, one_site: bool
) -> list[Recording]:
    if _are_sites(list(signals), one_site):
        return _column_per_site(table, signals, log)
    bias = next(iter(signals.values()))
    return [Recording(table.source, bias.values, stacked(list(signals)), unit_of_bias(bias))]


def stacked(columns: Sequence[Column], rows: Array | slice = slice(None)) -> dict[str, Array]:
    stacks: dict[str, list[Array]] = {}
    for column in columns:
        stacks.setdefault(column.heading, []).append(column.values[rows])
    return {heading: np.array(stack) for heading, stack in stacks.items()}


def no_signal(table: Table) -> HamfitError:
    return HamfitError(f"{table.source} has {table.describe()}, and no dI/dV. {LAYOUTS}")


def _counts_sweeps(column: Column) -> bool:
    named = SWEEP.fullmatch(column.name) and not re.search(r"\d", column.name)
    return bool(named) and repeats(column.values)


def _are_sites(columns: Sequence[Column], one_site: bool) -> bool:
    """Whether the columns are sites, and not the channels or sweeps of one site."""
    names = [untagged(column.label) for column in columns]
    numbering = find_numbering(names)
    if numbering and numbering.explicit:
        return True
    if one_site or len(columns) == 1 or sum(map(is_an_input, names)) > len(names) / 2:
        return False
    if heading_numbers(columns):
        return True
    if len(set(names)) == 1:
        return len({column.label for column in columns}) == 1
    kinds = [kind_of(column.heading) for column in columns]
    if Kind.LOCK_IN in kinds and (Kind.QUADRATURE in kinds or kinds.count(Kind.CURRENT) == 1):
        return False
    kinds = [kind for kind, name in zip(kinds, names, strict=True) if not _DERIVED.search(name)]
    return numbering is not None or max(map(kinds.count, (Kind.UNKNOWN, Kind.DIDV))) > 1


def _column_per_site(table: Table, signals: dict[Column, Column], log: Log) -> list[Recording]:
    check_size(len(signals), 2 * MAX_SITES, "sites", table.source)
    refuse_several_series([each.label for each in signals], table.source)
    in_cells = find_cells([untagged(column.label) for column in signals], Log())
    numeric = None if in_cells else heading_numbers(list(signals))
    units = Counter(column.unit for column in signals)
    kinds = [Kind.UNKNOWN if numeric else _site_column_kind(each, units) for each in signals]
    likeliest, recordings = min(kinds), []
    for (column, bias), kind in zip(signals.items(), kinds, strict=True):
        if kind == Kind.CURRENT and likeliest < Kind.CURRENT:
            continue
        if kind == Kind.NOT_A_SIGNAL:
            log.notes.append(f"Left out the column {quoted(column.heading)}.")
            continue
        channel = "Current" if kind == Kind.CURRENT else "dI/dV"
        recordings.append(
            Recording(column.label, bias.values, {channel: column.values[None]}, unit_of_bias(bias))
        )
    if not recordings:
        raise no_signal(table)
    if texts := [quoted(column.heading) for column in table.columns if column.texts]:
        log.warnings.append(f"Left out the columns of text: {listed(texts)}.")
    if not table.has_headings:
        log.notes.append("With no headings, took a bias column and then a column per site.")
        return recordings
    if numeric:
        return identified(recordings, numeric[0], Column("", "", numeric[1], numeric[0]), log)
    recordings = named_sites(recordings, log)
    return recordings if in_cells else _told_apart(recordings)


def _told_apart(recordings: list[Recording]) -> list[Recording]:
    """Columns such as 'site 1 X' and 'site 1 Y' are two channels, and not two sweeps."""
    names = [untagged(without_site(each.label)) for each in recordings]
    names = [name if re.search(r"[^\W\d_]", name) else "dI/dV" for name in names]
    numbers = [each.number for each in recordings]
    if None in numbers or len(set(zip(numbers, names, strict=True))) == len(set(numbers)):
        return recordings
    return [
        replace(each, channels={name: next(iter(each.channels.values()))})
        for each, name in zip(recordings, names, strict=True)
    ]


def _site_column_kind(column: Column, units: Counter[str]) -> Kind:
    """A single letter, as in A, B, C or y1, y2, y3, is only a label. I1, I2, I3 are currents."""
    rest = without_site(column.heading)
    letter = name_and_unit(rest)[0]
    if _OTHER_UNIT.fullmatch(column.unit) and not has_a_length(column.heading):
        return Kind.DIDV if kind_of(rest) == Kind.DIDV else Kind.NOT_A_SIGNAL
    if letter == "i" and column.unit.endswith("A") and units[column.unit] == 1:
        return Kind.CURRENT
    if len(letter) <= 1 and (letter != "i" or rest == column.heading or "=" in rest):
        return Kind.UNKNOWN
    return kind_of(rest)
