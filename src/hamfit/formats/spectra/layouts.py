"""Spectra in tables: long, a column per site, a row per site, or a single site."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, check_size, listed, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.channel_names import Kind, is_an_input, kind_of, untagged
from hamfit.formats.spectra.fields import by_field, field_in_name, field_of_table, without_field
from hamfit.formats.spectra.mixing import refuse_mixed_rows, refuse_unlike_repeats
from hamfit.formats.spectra.numbering import (
    NANOMETRES,
    find_cells,
    find_distances,
    find_numbering,
    has_a_length,
    names_a_site,
    off_chain,
    refuse_several_series,
    without_site,
)
from hamfit.formats.spectra.recordings import Recording, along_a_line
from hamfit.formats.spectra.roles import (
    BIAS,
    LAYOUTS,
    POSITION,
    SITE,
    SWEEP,
    guessed_bias_columns,
    guessed_site_column,
    is_bias,
    is_swept,
    named_site_column,
    site_column_of_titles,
    unit_of_bias,
    with_headings,
    with_telling_groups,
    without_row_labels,
)
from hamfit.formats.spectra.sweeps import MAX_SITES
from hamfit.formats.tables.columns import (
    Column,
    Table,
    counts_up,
    heading_numbers,
    is_whole,
    make_column,
    refuse_numbers_as_text,
    repeats,
)
from hamfit.formats.tables.headings import name_and_unit

_OTHER_UNIT = re.compile(r"[pnuµμ]?m|Å|m?[KTs]|k?Hz|deg")
# A curve that is drawn beside a measured one, and so is no second site.
_DERIVED = re.compile(r"(?i)(?<![a-z])(?:theor|sim(?![a-z])|simul|calc|smooth|filter|norm|sym)")


def table_recordings(table: Table, log: Log, *, one_site: bool = False) -> list[Recording]:
    """`one_site` says that the file is one of a folder, so its columns are channels."""
    log.warnings += table.warnings
    recordings = _recordings(with_telling_groups(with_headings(table)), log, one_site)
    field = field_of_table(table, log) if all(x.field is None for x in recordings) else None
    return recordings if field is None else [replace(each, field=field) for each in recordings]


def _recordings(table: Table, log: Log, one_site: bool) -> list[Recording]:
    if rows := _row_per_site(table, log):
        return rows
    site = named_site_column(table)
    refuse_numbers_as_text([each for each in table.columns if each is not site], table.source)
    biases = [column for column in table.numeric if is_bias(column)]
    if len(biases) > 1:
        biases = [column for column in biases if is_swept(column.values)] or biases[:1]
    if not site and (site := site_column_of_titles(table, (biases or table.columns)[0])):
        used = [quoted(title) for _, title in table.titles[:20] if names_a_site(title)]
        log.warnings[:] = [each for each in log.warnings if not any(t in each for t in used)]
        log.notes.append("Took the sites from the titles between the rows.")
    site = site or guessed_site_column(table, biases[:1])
    biases = biases or guessed_bias_columns(table, site)
    taken = {site, *biases}
    others = [each for each in table.columns if each not in taken and each.texts is None]
    signals = _with_biases(table, without_row_labels(others, table), biases)
    if len(biases) == 1 and (dropped := int(np.isnan(biases[0].values).sum())):
        log.warnings.append(f"{table.source}: rows left out for lack of a bias: {dropped}.")
    y = next((column for column in table.columns if column.name == "y"), None)
    if site and site.name == "x" and y and repeats(y.values):
        return _long_in_a_plane(table, (site, y), biases[0], list(signals), log)
    if site:
        return _long(table, site, biases[0], list(signals), log)
    refuse_mixed_rows(table, biases[0], [np.arange(biases[0].values.size)])
    signals = {each: bias for each, bias in signals.items() if not _counts_sweeps(each)} or signals
    fields = {each: field_in_name(each.label) for each in signals}
    if one_site or len(series := by_field(fields)) < 2:
        return _wide(table, signals, log, one_site)
    if strays := [quoted(each.label) for each in signals if fields[each] is None]:
        log.warnings.append(f"Left out {listed(strays)}: the other columns state a magnetic field.")
    return [
        replace(each, field=field)
        for field, own in series.items()
        for each in _wide(table, {without_field(x): signals[x] for x in own}, log, one_site)
    ]


def _no_signal(table: Table) -> HamfitError:
    return HamfitError(f"{table.source} has {table.describe()}, and no dI/dV. {LAYOUTS}")


def _with_biases(table: Table, signals: list[Column], biases: list[Column]) -> dict[Column, Column]:
    """Each signal, named, and its bias. Several biases each stand on the same side of their own."""
    if not signals:
        raise _no_signal(table)
    place = {column: index for index, column in enumerate(table.columns)}
    places = [place[bias] for bias in biases]
    follows = places[0] > place[signals[0]] and places[-1] > place[signals[-1]]
    paired = {}
    for column in signals:
        named = replace(column, heading=column.heading or f"column {place[column] + 1}")
        paired[named] = biases[max(bisect(places, place[column]) - (not follows), 0)]
    return paired


def _wide(table: Table, signals: dict[Column, Column], log: Log, one_site: bool) -> list[Recording]:
    if _are_sites(list(signals), one_site):
        return _column_per_site(table, signals, log)
    bias = next(iter(signals.values()))
    return [Recording(table.source, bias.values, _channels(list(signals)), unit_of_bias(bias))]


def _counts_sweeps(column: Column) -> bool:
    named = SWEEP.fullmatch(column.name) and not re.search(r"\d", column.name)
    return bool(named) and repeats(column.values)


def _channels(columns: Sequence[Column], rows: Array | slice = slice(None)) -> dict[str, Array]:
    stacks: dict[str, list[Array]] = {}
    for column in columns:
        stacks.setdefault(column.heading, []).append(column.values[rows])
    return {heading: np.array(stack) for heading, stack in stacks.items()}


def _row_per_site(table: Table, log: Log) -> list[Recording]:
    corner, *rest = table.columns
    if len(rest) < 8 or not (found := heading_numbers(rest)):
        return []
    bias, unit = found
    says_site = SITE.match(corner.name) or POSITION.fullmatch(corner.name) or corner.texts
    counts_sites = len(rest) > corner.values.size and is_whole(corner.values)
    numbered_columns = counts_up(bias) and BIAS.fullmatch(corner.name)
    if not (says_site or millivolts_per(unit) or (counts_sites and not numbered_columns)):
        return []
    check_size(corner.values.size, MAX_SITES, "sites", table.source)
    of_bias = re.search("bias|energy", corner.name) and corner.unit.lower() not in NANOMETRES
    if not unit and (of_bias or millivolts_per(corner.unit)):
        unit = corner.unit
    signal = np.array([column.values for column in rest]).T
    keys = corner.texts or corner.values
    recordings = [Recording("", bias, {"dI/dV": row[None]}, unit) for row in signal]
    log.notes.append("Read a row per site, with the bias in the headings.")
    return _identified(recordings, keys, corner, log)


def _long(
    table: Table, site: Column, bias: Column, others: list[Column], log: Log
) -> list[Recording]:
    keys = np.array(site.texts) if site.texts else site.values
    known = keys != "" if site.texts else np.isfinite(keys)
    if known[0] and known.mean() < 0.5:  # Merged cells: the site stands only on its first row.
        keys, known = keys[np.flatnonzero(known)[np.cumsum(known) - 1]], np.ones_like(known)
    if dropped := int((~known).sum()):
        log.warnings.append(f"{table.source}: rows left out for lack of a site: {dropped}.")
    order = np.argsort(keys, kind="stable")
    order = order[known[order]] if dropped else order
    if not order.size:
        raise HamfitError(f"{table.source}: the column {quoted(site.heading)} is empty.")
    starts = np.unique(keys[order], return_index=True)[1]
    check_size(starts.size, MAX_SITES, "sites", table.source)
    groups = np.split(order, starts[1:])
    refuse_mixed_rows(table, bias, groups)
    groups.sort(key=lambda rows: rows[0])
    signals = [column for column in others if not SWEEP.fullmatch(column.name)]
    unit = unit_of_bias(bias)
    recordings = [Recording("", bias.values[at], _channels(signals, at), unit) for at in groups]
    found = keys[[rows[0] for rows in groups]]
    recordings = _identified(recordings, found.tolist() if site.texts else found, site, log)
    refuse_unlike_repeats(recordings, table.source)
    return recordings


def _long_in_a_plane(
    table: Table, xy: tuple[Column, Column], bias: Column, others: list[Column], log: Log
) -> list[Recording]:
    pairs = np.column_stack([column.values for column in xy])
    known = np.isfinite(pairs).all(axis=1)
    places, index = np.unique(pairs[known], axis=0, return_inverse=True)
    keys = np.full(known.size, np.nan)
    keys[known] = index.ravel()
    places = places * _to_nanometres(xy[0].unit, places)
    return [
        replace(each, label=f"({x:g}, {y:g}) nm", number=None, position=(x, y))
        for each in _long(table, make_column("x and y", keys), bias, others, log)
        for x, y in [places[each.number or 0]]
    ]


def _to_nanometres(unit: str, places: Array) -> float:
    in_metres = np.abs(np.nan_to_num(places)).max(initial=0) < 1e-5
    return NANOMETRES.get(unit.lower(), 1e9 if in_metres else 1.0)


def _identified(
    recordings: list[Recording], keys: Sequence[str] | Array, column: Column, log: Log
) -> list[Recording]:
    """Give each recording the number or position that its key stands for."""
    if not isinstance(keys, np.ndarray):
        return named_sites(
            [replace(r, label=k) for r, k in zip(recordings, keys, strict=True)], log
        )
    pairs = [
        (one, key) for one, key in zip(recordings, keys.tolist(), strict=True) if isfinite(key)
    ]
    if column.unit.lower() not in NANOMETRES and is_whole(keys):
        return [replace(one, label=f"site {key:.0f}", number=int(key)) for one, key in pairs]
    scale = _to_nanometres(column.unit, keys)
    labelled = [replace(one, label=f"{key:g} {column.unit}".strip()) for one, key in pairs]
    return along_a_line(labelled, [key * scale for _, key in pairs])


def named_sites(recordings: list[Recording], log: Log) -> list[Recording]:
    """Number the recordings by their labels, and leave out those that are not sites."""
    labels = [each.label for each in recordings]
    kept = [each for each, off in zip(recordings, off_chain(labels), strict=True) if not off]
    kept = kept or recordings
    names = [untagged(each.label) for each in kept]
    if distances := find_distances(names):
        kept = along_a_line(kept, distances)
    elif numbering := find_cells(names, log) or find_numbering(names):
        kept = [
            replace(each, number=number, counted=not numbering.explicit)
            for each, number in zip(kept, numbering.numbers, strict=True)
            if number is not None
        ]
    else:
        log.notes.append("The sites have no numbers, and were taken in the table's order.")
    taken = {each.label for each in kept}
    if strays := [quoted(label) for label in labels if label not in taken]:
        log.warnings.append(f"Not taken for a site: {listed(strays)}.")
    return kept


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
        raise _no_signal(table)
    if texts := [quoted(column.heading) for column in table.columns if column.texts]:
        log.warnings.append(f"Left out the columns of text: {listed(texts)}.")
    if not table.has_headings:
        log.notes.append("With no headings, took a bias column and then a column per site.")
        return recordings
    if numeric:
        return _identified(recordings, numeric[0], Column("", "", numeric[1], numeric[0]), log)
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
