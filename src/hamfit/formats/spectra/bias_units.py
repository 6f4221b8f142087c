"""The unit of a table's bias axis."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, quoted
from hamfit.formats.spectra.recordings import Recording

# No STM sweeps past 10 V, and next to none resolves a whole spectrum within 0.3 mV.
_WIDEST_V = 10.0
_NARROWEST_MV = 0.3
_PREFIXES = {"": 1e3, "m": 1.0, "milli": 1.0, "u": 1e-3, "μ": 1e-3, "micro": 1e-3}


def millivolts_per(unit: str) -> float | None:
    """None if this is not a unit of bias. Case is ignored: nobody means megavolts."""
    match = re.fullmatch(r"(m|milli|u|μ|micro|)(?:e?v|volts?)", unit.strip().casefold())
    return _PREFIXES[match[1]] if match else None


def in_millivolts(
    recordings: Sequence[Recording], asked: str | None, source: str, log: Log
) -> list[Recording]:
    """One decision for all recordings with the same stated unit, so a short sweep cannot differ."""
    scales = {}
    for unit in sorted({each.bias_unit for each in recordings if not each.instrument}):
        alike = [each.bias for each in recordings if each.bias_unit == unit and not each.instrument]
        sizes = np.abs(np.concatenate(alike))
        reach = sizes.max(initial=0, where=np.isfinite(sizes))
        scales[unit] = _scale(unit, reach, asked, source, log)
    if asked and not scales:
        log.notes.append("The instrument's file fixes the bias unit, so `bias_unit` was not used.")
    return [
        each
        if each.instrument or scales[each.bias_unit] == 1
        else replace(each, bias=each.bias * scales[each.bias_unit], bias_unit="mV")
        for each in recordings
    ]


def _scale(unit: str, reach: float, asked: str | None, source: str, log: Log) -> float:
    stated = millivolts_per(unit)
    if asked and (scale := millivolts_per(asked)):
        if unit and stated != scale:
            log.warnings.append(f"The file gives the bias in {unit}; `bias_unit` made it {asked}.")
        return scale
    remedy = "Pass `bias_unit=V` or `bias_unit=mV`"
    if stated is None and re.fullmatch(r"(?i)[pnuμµm]?m|å|s|ms|hz|k|t", unit):
        raise HamfitError(f"{source} is a sweep in {unit}, not a bias sweep.")
    if stated is None and unit:
        raise HamfitError(
            f"{source} gives its bias in {quoted(unit)}, which is not V, mV, µV, eV or meV. "
            "Convert it and name the column bias_mV. If it is in V or mV, pass `bias_unit`."
        )
    if stated is None and _NARROWEST_MV < reach <= _WIDEST_V:
        raise HamfitError(
            f"{source} does not give the unit of its bias, which reaches {reach:g}: that could be "
            f"V or mV. {remedy}. Or name the column bias_V or bias_mV."
        )
    if stated is None:
        guess, scale = ("V", 1e3) if reach <= _NARROWEST_MV else ("mV", 1.0)
        log.warnings.append(
            f"The bias has no unit and reaches {reach:g}, so it was read as {guess}. "
            "Pass `bias_unit` to say otherwise."
        )
    else:
        scale = stated
    if not asked and reach * scale > 1e3 * _WIDEST_V * 1.01:
        raise HamfitError(
            f"The bias in {source} reaches {reach * scale / 1e3:g} V, more than an STM applies, "
            f"so its unit is in doubt. {remedy}."
        )
    if 0 < reach * scale <= _NARROWEST_MV:
        log.warnings.append(
            f"The bias reaches only {reach * scale:g} mV. If it is in volts, pass `bias_unit=V`."
        )
    return scale
