"""Spectra in named arrays. They are laid out as a table, so that the same rules read both."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.arrays.containers import as_numbers, read_contents
from hamfit.formats.messages import check_size, listed, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.channel_names import Kind, kind_of
from hamfit.formats.spectra.numbering import NANOMETRES
from hamfit.formats.spectra.roles import CONDITION, POSITION, SITE, SWEEP, is_bias, refuse_a_density
from hamfit.formats.spectra.sweeps import MAX_SITES
from hamfit.formats.tables.columns import Column, Table, make_column

_REMEDY = "Save one chain, as the arrays bias_mV and didv, with didv as site × bias."
_FIELD_AXIS = re.compile(r"(?i:b_?z?|(?:magnetic.)?field)[ _(\[]+(m?T)[)\]]?")
_SCATTER = 0.2  # A gauge that is read at each site stays within this share of its value.


def array_table(path: Path, channel: str | None) -> Table:
    arrays, remarks = read_contents(path)
    return Table(path.name, tuple(_columns(arrays, path.name, channel)), remarks=remarks)


def _columns(arrays: dict[str, Array], source: str, channel: str | None) -> list[Column]:
    columns = [
        make_column(name.rpartition("/")[2], as_numbers(array), group=name.rpartition("/")[0])
        for name, array in arrays.items()
        if np.isrealobj(array)
    ]
    if len({each.heading for each in columns}) == len(columns):
        columns = [replace(each, group="") for each in columns]
    found = listed([f"{quoted(each.label)} {each.values.shape}" for each in columns]) or "nothing"
    refuse_a_density(Table(source, tuple(columns)))
    if len(columns) == 1 and columns[0].values.ndim == 2:  # A table with no headings.
        matrix = columns[0].values
        rows = matrix.T if len(matrix) > matrix.shape[1] else matrix
        check_size(len(rows), MAX_SITES, "sites", source)
        return [make_column("", row) for row in rows]
    columns = _with_a_bias(columns)
    biases = [each for each in columns if is_bias(each)]
    maps = [each for each in columns if each not in biases and each.values.ndim > 1]
    if not biases or biases[0].values.ndim > 2:
        raise HamfitError(f"{source} holds {found}, and no bias axis. {_REMEDY}")
    sizes = {each.values.size for each in biases}
    curves = [each for each in columns if each.values.ndim == 1 and each.values.size in sizes]
    if not any(sizes & set(each.values.shape) for each in maps) and len(curves) > len(biases):
        return [_padded(each, max(sizes)) for each in curves]
    asked = [each for each in maps if channel in (each.heading, each.label)]
    maps = asked or [each for each in maps if kind_of(each.heading) == Kind.DIDV] or maps
    if not maps:
        raise HamfitError(f"{source} holds {found}, and no dI/dV. {_REMEDY}")
    if len(maps) > 1:
        raise HamfitError(f"{source} holds {found}. Name the dI/dV with `channel`.")
    bias = next((each for each in biases if each.group == maps[0].group), biases[0])
    signal, voltages = maps[0].values, bias.values
    if signal.ndim > 2:
        raise HamfitError(f"{source} holds several maps: {found}. {_REMEDY}")
    if voltages.shape == signal.shape:
        if np.ptp(voltages[:, 0]) > np.ptp(voltages[0]):
            voltages, signal = voltages.T, signal.T
    elif voltages.shape == signal.shape[:1] != signal.shape[1:]:
        signal = signal.T
    elif voltages.shape != signal.shape[1:]:
        raise HamfitError(f"{source} holds {found}, whose shapes do not match. {_REMEDY}")
    check_size(len(signal), MAX_SITES, "sites", source)
    axis = _row_axis([each for each in columns if each.values.shape == (len(signal),)], signal)
    if (unit := _FIELD_AXIS.fullmatch(axis.heading)) and voltages.ndim == 1:
        headings = (f"{value:.4f} {unit[1]}" for value in axis.values)
        return [replace(bias, group=""), *map(make_column, headings, signal)]
    return [
        replace(axis, values=np.repeat(axis.values, signal.shape[1]), group=""),
        replace(bias, values=np.broadcast_to(voltages, signal.shape).ravel(), group=""),
        make_column(maps[0].heading, signal.ravel()),
    ]


def _with_a_bias(columns: list[Column]) -> list[Column]:
    """Where no array is named so, the bias is the first unnamed one, or the axis of a wave."""
    if any(map(is_bias, columns)):
        return columns
    axes = [each for each in columns if each.name in ("x", "y") and each.values.ndim == 1]
    chosen = [each for each in axes if millivolts_per(each.unit)]
    chosen = chosen or [each for each in axes if each.name == "x" and not each.unit]
    chosen = chosen or [each for each in columns if each.heading == "arr_0"]
    chosen = [each for each in chosen if each.name == chosen[0].name]
    return [replace(each, name="bias") if each in chosen else each for each in columns]


def _padded(column: Column, size: int) -> Column:
    return replace(column, values=np.r_[column.values, np.full(size - column.values.size, np.nan)])


def _row_axis(candidates: list[Column], signal: Array) -> Column:
    """What tells the map's rows apart: sites, unless an array lists fields, sweeps or the like."""
    for each in sorted(candidates, key=lambda each: not SITE.fullmatch(each.name)):
        is_place = (POSITION.fullmatch(each.name) or each.name == "y") and np.ptp(each.values)
        if SITE.fullmatch(each.name) or (is_place and each.unit.lower() in NANOMETRES):
            return replace(each, name="site")
    for each in candidates:
        is_set = np.ptp(each.values) > _SCATTER * np.abs(each.values).max()
        if is_set and (CONDITION.fullmatch(each.name) or SWEEP.fullmatch(each.name)):
            return each
    return make_column("site", np.arange(1.0, len(signal) + 1))
