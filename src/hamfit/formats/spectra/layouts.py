"""Spectra in tables: which layout a table has, and the long and the row-per-site ones."""

import re
from bisect import bisect
from dataclasses import replace

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, check_size, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.fields import field_of_table
from hamfit.formats.spectra.mixing import refuse_mixed_rows, refuse_unlike_repeats
from hamfit.formats.spectra.numbering import (
    NANOMETRES,
    names_a_site,
)
from hamfit.formats.spectra.recordings import Recording
from hamfit.formats.spectra.roles import (
    BIAS,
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
from hamfit.formats.spectra.site_keys import identified, to_nanometres
from hamfit.formats.spectra.sweeps import MAX_SITES
from hamfit.formats.spectra.wide import no_signal, stacked, wide_recordings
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
    return wide_recordings(table, signals, log, one_site)


def _with_biases(table: Table, signals: list[Column], biases: list[Column]) -> dict[Column, Column]:
    """Each signal, named, and its bias. Several biases each stand on the same side of their own."""
    if not signals:
        raise no_signal(table)
    place = {column: index for index, column in enumerate(table.columns)}
    places = [place[bias] for bias in biases]
    follows = places[0] > place[signals[0]] and places[-1] > place[signals[-1]]
    paired = {}
    for column in signals:
        named = replace(column, heading=column.heading or f"column {place[column] + 1}")
        paired[named] = biases[max(bisect(places, place[column]) - (not follows), 0)]
    return paired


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
    return identified(recordings, keys, corner, log)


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
    recordings = [Recording("", bias.values[at], stacked(signals, at), unit) for at in groups]
    found = keys[[rows[0] for rows in groups]]
    recordings = identified(recordings, found.tolist() if site.texts else found, site, log)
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
    places = places * to_nanometres(xy[0].unit, places)
    return [
        replace(each, label=f"({x:g}, {y:g}) nm", number=None, position=(x, y))
        for each in _long(table, make_column("x and y", keys), bias, others, log)
        for x, y in [places[each.number or 0]]
    ]
