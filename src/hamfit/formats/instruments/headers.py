"""Numbers and conditions in an instrument's header."""

import math
import re
from collections.abc import Iterable, Mapping

import numpy as np

from hamfit.formats.messages import Log, listed

_OTHER_SENSOR = re.compile(r"(?i)cryo|bath|magnet|pot\b|shield|sorb|still|set ?point|room|heater")
_AT_THE_JUNCTION = re.compile(r"(?i)microscope|stm|spm|sample|head")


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


def junction_temperature(sensors: Mapping[str, str], log: Log) -> float | None:
    """In K, if a sensor is named for the microscope or if all plausible sensors agree."""
    values = {name: number(text) for name, text in sensors.items()}
    plausible = {
        name: value
        for name, value in values.items()
        if value is not None and 0.005 <= value <= 100 and not _OTHER_SENSOR.search(name)
    }
    near = {name: value for name, value in plausible.items() if _AT_THE_JUNCTION.search(name)}
    readings = list((near or plausible).values())
    if readings and max(readings) > 1.25 * min(readings):
        log.notes.append(
            f"The header's thermometers disagree ({listed(list(near or plausible))}), so none was "
            "used. Give `temperature` if you know it."
        )
        return None
    return readings[0] if readings else None


def unused_modulation(millivolts: float | None, log: Log) -> None:
    if millivolts is not None and 0 < millivolts < 1e3:
        log.notes.append(
            f"The header gives a modulation of {millivolts:g} mV, but not whether that is peak, "
            "RMS or peak to peak, so it was not used. Give `modulation` if you know it."
        )
