"""Spectra in NumPy's npz files."""

from pathlib import Path

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, check_size, listed, quoted
from hamfit.formats.numpy_files import read_numpy
from hamfit.formats.spectra.channel_names import Kind, kind_of
from hamfit.formats.spectra.layouts import table_recordings
from hamfit.formats.spectra.recordings import Recording
from hamfit.formats.spectra.roles import is_bias
from hamfit.formats.spectra.sweeps import MAX_SITES
from hamfit.formats.tables.columns import Column, Table, make_column

_REMEDY = "Save one chain, as np.savez(file, bias_mV=..., didv=...) with didv as site × bias."


def npz_recordings(path: Path, channel: str | None, log: Log) -> list[Recording]:
    """The arrays are laid out as a long table, so that both are read by the same rules."""
    arrays = {name: np.squeeze(array) for name, array in read_numpy(path).items()}
    columns = [make_column(name, a) for name, a in arrays.items() if a.ndim and np.isrealobj(a)]
    found = listed([f"{quoted(each.heading)} {each.values.shape}" for each in columns]) or "nothing"
    bias = next((each for each in columns if is_bias(each)), None)
    bias = bias or next((each for each in columns if each.heading == "arr_0"), None)
    maps = [each for each in columns if each is not bias and each.values.ndim > 1]
    if bias is None or bias.values.ndim > 2:
        raise HamfitError(f"{path.name} holds {found}, and no bias axis. {_REMEDY}")
    if not maps:
        alike = tuple(each for each in columns if each.values.shape == bias.values.shape)
        if bias.values.ndim > 1:
            raise HamfitError(f"{path.name} holds {found}, and no dI/dV. {_REMEDY}")
        return table_recordings(Table(path.name, alike), log)
    named = [each for each in maps if each.heading == channel or kind_of(each.heading) == Kind.DIDV]
    maps = [each for each in named if each.heading == channel] or named or maps
    if len(maps) > 1:
        raise HamfitError(f"{path.name} holds {found}. Name the dI/dV with `channel`.")
    signal = maps[0].values
    if signal.ndim > 2:
        raise HamfitError(f"{path.name} holds several maps: {found}. {_REMEDY}")
    voltages = bias.values
    if voltages.shape == signal.shape:
        if np.ptp(voltages[:, 0]) > np.ptp(voltages[0]):
            voltages, signal = voltages.T, signal.T
    elif voltages.shape == signal.shape[:1] != signal.shape[1:]:
        signal = signal.T
    elif voltages.shape != signal.shape[1:]:
        raise HamfitError(f"{path.name} holds {found}, whose shapes do not match. {_REMEDY}")
    check_size(len(signal), MAX_SITES, "sites", path.name)
    given = (each for each in columns if each.name in ("site", "sites"))
    site = next((each.values for each in given if each.values.shape == signal.shape[:1]), None)
    site = np.arange(1.0, len(signal) + 1) if site is None else site
    long = (
        make_column("site", np.repeat(site, signal.shape[1])),
        Column(bias.heading, "bias", bias.unit, np.broadcast_to(voltages, signal.shape).ravel()),
        make_column(maps[0].heading, signal.ravel()),
    )
    return table_recordings(Table(path.name, long), log)
