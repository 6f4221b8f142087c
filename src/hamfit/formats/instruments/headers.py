"""Numbers and conditions in an instrument's header."""

import math
import re
from collections.abc import Iterable, Mapping

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, listed
from hamfit.formats.spectra import fields
from hamfit.formats.spectra.fields import TESLA, Field

KELVIN = {"K": 1.0, "Kelvin": 1.0, "kelvin": 1.0, "mK": 1e-3}
MILLIVOLTS = {"V": 1e3, "mV": 1.0, "uV": 1e-3, "µV": 1e-3, "μV": 1e-3}
_QUANTITY = re.compile(r"([+-]?[\d.,]+(?:[eE][+-]?\d+)?) ?(\w*)")
_UNIT_OF_KEY = re.compile(r"[(\[](\w+)[)\]]$")
# Createc wires its auxiliary input 6 to the microscope, and 7 to the helium bath.
_OTHER_SENSOR = re.compile(
    r"(?i)cryo|bath|magnet|pot\b|shield|sorb|still|room|heater|dewar|helium|\bl?he\b|\bln2|AUXADC7"
)
_AT_THE_JUNCTION = re.compile(r"(?i)microscope|stm|spm|sample|head")
_MAGNET = re.compile(r"(?i)\bb?[ _-]?field|magnetic|\bb[ _]?[xyz]?\b")
_AXIS = re.compile(r"(?i)(?<![a-z])(?:b|field)?([xyz])(?![a-z])")


def key_values(lines: Iterable[str], separator: str) -> dict[str, str]:
    """Where a key is repeated, its last value that is not empty."""
    parts = (line.partition(separator) for line in lines)
    pairs = ((key.strip(), value.strip().strip('"')) for key, _, value in parts)
    return {key: value for key, value in pairs if value}


def number(text: str | None) -> float | None:
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def as_typed(value: float) -> float:
    """The decimal that a 32-bit float stands for."""
    return float(str(np.float32(value)))


def position(x: float | None, y: float | None, to_nm: float = 1.0) -> tuple[float, float] | None:
    """None unless both are within a metre of the scanner's centre."""
    if x is None or y is None or not abs(x * to_nm) + abs(y * to_nm) < 1e9:
        return None
    return float(x * to_nm), float(y * to_nm)


def readings(header: Mapping[str, str], units: Mapping[str, float]) -> dict[str, float]:
    """The measured values in one of these units, which follows the value or else ends the key."""
    found = {}
    for key, text in header.items():
        quantity = _QUANTITY.fullmatch(text.strip())
        if quantity and (value := number(quantity[1])) is not None:
            unit = quantity[2] or "".join(_UNIT_OF_KEY.findall(key))
            if unit in units and not fields.NOT_A_READING.search(key):
                found[key] = value * units[unit]
    return found


def junction_temperature(header: Mapping[str, str], log: Log) -> float | None:
    """In K, if a sensor is named for the microscope or if all plausible sensors agree."""
    plausible = {
        name: value
        for name, value in readings(header, KELVIN).items()
        # Before the > stands the controller's name, which may be that of the cryostat.
        if 0.005 <= value <= 100
        and not _OTHER_SENSOR.search(name.split(">")[-1] if _AT_THE_JUNCTION.search(name) else name)
    }
    near = {name: value for name, value in plausible.items() if _AT_THE_JUNCTION.search(name)}
    values = list((near or plausible).values())
    if values and max(values) > 1.25 * min(values):
        log.notes.append(
            f"The header's thermometers disagree ({listed(list(near or plausible))}), so none was "
            "used. Give `temperature` if you know it."
        )
        return None
    return values[0] if values else None


def magnetic_field(header: Mapping[str, str], log: Log) -> Field | None:
    """The magnet's reading. A field that is only hinted at is pointed out, and not used."""
    named = {key: text for key, text in header.items() if _MAGNET.search(key)}
    values = readings(header, {"T": 1.0, "mT": 1e-3}) | readings(named, TESLA)
    axes: dict[str, list[float]] = {}
    # With the switch closed, the supply's output may be zero while the magnet holds its field.
    held = {key: value for key, value in values.items() if value and "persist" in key.lower()}
    for key, value in (held or values).items():
        axes.setdefault("".join(_AXIS.findall(key)[-1:]).lower(), []).append(value)
    if len(axes) > 1:
        axes.pop("", None)  # The magnitude, beside the components.
    if axes and all(fields.same_field(max(each), min(each)) for each in axes.values()):
        return fields.as_field({axis or "z": each[0] for axis, each in axes.items()})
    hints = [
        f"{key}: {text}"
        for key, text in header.items()
        if key in values
        or ("T" in text and fields.speaks_of_a_field(text[:500]))
        or (re.search(r"(?i)\bb?field", key) and number(text.rstrip("mT ")))
    ]
    fields.doubt_field(hints, "The header", log)
    return None


def feedback_was_on(current: Array | None, source: str, setting: str, log: Log) -> None:
    """For a header that says so. Only a current that follows the bias can contradict it."""
    sizes = np.abs(current[np.isfinite(current)]) if current is not None else np.empty(0)
    if not sizes.size or np.ptp(np.quantile(sizes, [0.2, 0.8])) < 0.3 * np.median(sizes):
        raise HamfitError(
            f"{source} was swept with the feedback on ({setting}), so the tip moved and the signal "
            "is not dI/dV at a fixed height. Measure again with the feedback off."
        )
    log.warnings.append(
        f"The header says that the feedback was on ({setting}), though the current is not "
        "constant. If the tip moved during the sweep, the spectra are distorted."
    )


def unused_modulation(millivolts: float | None, log: Log) -> None:
    if millivolts is not None and 0 < millivolts < 1e3:
        log.notes.append(
            f"The header gives a modulation of {millivolts:g} mV, but not whether that is peak, "
            "RMS or peak to peak, so it was not used. Give `modulation` if you know it."
        )
