"""One measurement, from its files to `Spectra`."""

import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from os.path import commonprefix
from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.formats.messages import Log, listed
from hamfit.formats.spectra.arrangement import Chain, arrange, reordered
from hamfit.formats.spectra.bias_units import in_millivolts
from hamfit.formats.spectra.channel_names import is_own_lock_in
from hamfit.formats.spectra.channels import Channel, choose_channel
from hamfit.formats.spectra.fields import by_field, field_in_name, spelt
from hamfit.formats.spectra.folders import folder_recordings, list_folder
from hamfit.formats.spectra.recordings import Recording, Request
from hamfit.formats.spectra.sources import file_recordings
from hamfit.formats.spectra.sweeps import Site, Sweep, combine, resample

_SHORT_START = 12  # The characters of a name that a narrow list still shows.


# A damaged file can hold any bit pattern, and what is not finite counts as missing.
@np.errstate(all="ignore")
def read_measurements(paths: Sequence[Path], request: Request) -> list[Spectra]:
    """One for each magnetic field, the weakest first."""
    log = Log()
    origin = paths[0] if len(paths) == 1 else paths[0].parent
    source = origin.resolve().name if origin.name in ("", "..") else origin.name
    if len(paths) == 1 and not origin.is_dir():
        found = [(file_recordings(origin, request, log), log)]
    else:
        files = [file for p in paths for file in (list_folder(p) if p.is_dir() else [p])]
        found = folder_recordings(files, request, source, log)
    chains = []
    for recordings, shared in found:
        for at_one_field in [*by_field({x: x.field for x in recordings}).values()] or [recordings]:
            own = deepcopy(shared)
            chains.append((_chain(at_one_field, request, source, own), own))
    for chain, own in chains[1:]:
        if _direction(chain) @ _direction(chains[0][0]) < 0:
            chain.reverse()
            own.notes.append("Reversed the sites, to run the same way as at the other fields.")
    return [_spectra(chain, request, origin, source, own) for chain, own in chains]


def _direction(chain: Chain) -> Array:
    places = [site[0].position for site in chain if site and site[0].position] or [(0, 0)]
    return np.subtract(places[-1], places[0])


def _chain(recordings: list[Recording], request: Request, source: str, log: Log) -> Chain:
    if not recordings:
        raise HamfitError(f"{source} holds no spectra.")
    recordings = in_millivolts(recordings, request.bias_unit, source, log)
    return arrange(recordings, request, source, log)


def _spectra(chain: Chain, request: Request, origin: Path, source: str, log: Log) -> Spectra:
    if request.order is not None:
        if len(request.order) < len(chain):  # Picking pixels is a way to say where the sites are.
            log.not_a_chain = ""
        chain = reordered(chain, request.order, log)
    used = [each for site in chain for each in site if each.channels]
    if not used:
        raise HamfitError(f"{source} holds no signal at the sites asked for, only the bias.")
    channel = choose_channel(used, request.channel, source, log)
    having = [[each for each in site if channel.rows(each)] for site in chain]
    lacking = [site for site, kept in zip(chain, having, strict=True) if not kept]
    if labels := [each.label for site in lacking for each in site if each.channels]:
        log.warnings.append(f"There is no {channel.heading} in {listed(labels)}.")
    chain = having
    sites = [Site(_label(site), [s for one in site for s in channel.sweeps(one)]) for site in chain]
    bias, didv, noise = combine(sites, source, log)
    if request.reference:
        shape = _reference_shape(request.reference, request, channel, bias, log)
        didv = didv / shape
        noise = None if noise is None else noise * np.sqrt(np.nanmean(shape**-2.0))
    temperature = _agreed([each.temperature for each in used], "temperature", "K", log)
    modulation = _modulation(used, channel, bias, log)
    if (field := used[0].field) is not None:
        log.notes.append(f"The files give a magnetic field of {spelt(field)}.")
    elif named := field_in_name(f"{source}/{used[0].label}"):
        log.warnings.append(
            f"The name speaks of {spelt(named)}, and a field is not taken from a name alone. "
            "Give `field`."
        )
    if log.not_a_chain:
        log.warnings.append(log.not_a_chain)
    return Spectra(
        bias,
        didv,
        source=str(origin),
        channel=channel.heading,
        temperature=temperature,
        modulation=modulation,
        field=field,
        noise=noise,
        site_labels=_telling_labels([site.label for site in sites], used),
        notes=tuple(dict.fromkeys(log.notes)),
        warnings=tuple(dict.fromkeys(log.warnings)),
        not_a_chain=log.not_a_chain,
    )


def _label(site: Sequence[Recording]) -> str:
    if not site:
        return "not measured"
    label = listed(list(dict.fromkeys(each.label for each in site)), most=3)
    if site[0].instrument and site[0].position:
        return f"{label} at ({site[0].position[0]:.2f}, {site[0].position[1]:.2f}) nm"
    return label


def _telling_labels(labels: list[str], used: Sequence[Recording]) -> tuple[str, ...]:
    """File names that start alike are led by the part that differs, since lists cut them short."""
    names = list(dict.fromkeys(each.label for each in used))
    start = re.sub(r"\d+$", "", commonprefix(names))  # noqa: RUF071 (names, not paths)
    end = re.sub(r"^\d+", "", commonprefix([name[::-1] for name in names])[::-1])  # noqa: RUF071
    if len(names) < 2 or "." not in end or len(start) < (1 if used[0].instrument else _SHORT_START):
        return tuple(labels)
    parts = {name: name.removeprefix(start).removesuffix(end) for name in names}
    firsts = [next((name for name in names if label.startswith(name)), "") for label in labels]
    return tuple(
        f"{parts[name]}: {label}" if parts.get(name) else label
        for name, label in zip(firsts, labels, strict=True)
    )


def _agreed(values: Sequence[float | None], what: str, unit: str, log: Log) -> float | None:
    stated = [value for value in values if value is not None]
    if not stated:
        return None
    if max(stated) > 1.25 * min(stated):
        log.warnings.append(
            f"The {what} differs between the files, from {min(stated):g} to {max(stated):g} "
            f"{unit}, and was not used."
        )
        return None
    log.notes.append(f"The header gives a {what} of {np.median(stated):g} {unit}.")
    return float(np.median(stated))


def _modulation(used: Sequence[Recording], channel: Channel, bias: Array, log: Log) -> float | None:
    """The header's value holds only if the controller's own lock-in ran."""
    ran = [each for each in used if each.lock_in_on or is_own_lock_in(channel.heading)]
    stated = [each.modulation for each in ran if each.modulation is not None]
    if odd := [value for value in stated if not 1e-4 < value < np.ptp(bias) / 8]:
        log.warnings.append(
            f"The header's modulation, {odd[0]:g} mV, is implausible for this sweep and was not "
            "used. Give `modulation` if you know it."
        )
        return None
    return _agreed(stated, "modulation", "mV (peak)", log)


def _reference_shape(
    path: Path, request: Request, channel: Channel, bias: Array, log: Log
) -> Array:
    """The bare surface's spectrum with a median of 1, so that the signal keeps its unit."""
    own, plain = Log(), Request(bias_unit=request.bias_unit)
    if path.is_dir():
        raise HamfitError(f"`reference` must be one file, but {path} is a folder.")
    recordings = file_recordings(path, plain, own, one_site=True)
    recordings = in_millivolts(recordings, request.bias_unit, path.name, own)
    if len(recordings) != 1:
        raise HamfitError(f"The reference {path.name} must hold one spectrum, not a chain.")
    if not channel.rows(recordings[0]):
        channel = replace(choose_channel(recordings, None, path.name, own), sign=1.0)
    grid, signal, _ = combine([Site(path.name, channel.sweeps(recordings[0]))], path.name, own)
    shape = resample(Sweep(grid, signal[0]), bias)
    known = np.isfinite(shape)
    if known.mean() < 0.5:
        raise HamfitError(
            f"The reference {path.name} runs from {grid[0]:g} to {grid[-1]:g} mV, and the spectra "
            f"from {bias[0]:g} to {bias[-1]:g} mV. Give a reference over the same range."
        )
    shape = shape / np.median(shape[known])
    if not (shape[known] > 0.02).all():
        raise HamfitError(
            f"The reference {path.name} falls to zero, so the spectra cannot be divided by it."
        )
    if not known.all():
        log.warnings.append(f"Left out {(~known).sum()} bias points that the reference lacks.")
    log.warnings += [f"In the reference: {warning}" for warning in own.warnings]
    log.notes.append(f"Divided every site by the reference {path.name}.")
    return shape
