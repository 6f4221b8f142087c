"""Createc spectra (.VERT)."""

from collections.abc import Sequence

import numpy as np

from hamfit.core.arrays import Array
from hamfit.formats.instruments import headers
from hamfit.formats.messages import Log
from hamfit.formats.spectra.recordings import Recording, not_a_bias_sweep
from hamfit.formats.tables.parsing import parse_table
from hamfit.formats.text import decode_lines

# The bits of the channel mask, lowest first.
_CHANNELS = (
    *("Current", "dI/dV", "d2I/dV2", "ADC0", "ADC1", "ADC2", "ADC3"),
    *("NA01", "NA02", "NA03", "di_q", "di2_q", "DAC0"),
)
# The older layout has no mask, and always these columns after the index.
_OLD_COLUMNS = (
    *("Current", "dI/dV", "Bias", "Z", "d2I/dV2", "di_q", "di2_q"),
    *("ADC0", "ADC1", "ADC2", "ADC3", "DAC1"),
)
_FEEDBACK_ON = 1
_FEWEST_BIAS_VALUES = 8


def read_vert(content: bytes, source: str, log: Log) -> Recording:
    # The header is padded with zero bytes to a fixed length.
    lines = decode_lines(content.replace(b"\0", b""), source)
    mark = next((at for at, line in enumerate(lines[:-2]) if line.strip() == "DATA"), None)
    if mark is None:
        raise ValueError("it has no DATA section")
    header = headers.key_values(lines[:mark], "=")
    header = {name: value for key, value in header.items() for name in key.split(" / ")}
    fields = [headers.number(field) for field in lines[mark + 1].split()]
    if len(fields) < 3 or fields[0] is None:
        raise ValueError("the line after DATA does not list its points and position")
    table = parse_table(lines, source, skip=mark + 2)
    log.warnings.extend(table.warnings)
    channels = _named([column.values for column in table.columns[1:]], fields[3:4])
    bias, z = channels.pop("Bias"), channels.pop("Z")
    if headers.number(header.get("VertFBMode")) == _FEEDBACK_ON:
        headers.feedback_was_on(channels.get("Current"), source, "VertFBMode is 1", log)
    if np.unique(z[np.isfinite(z)]).size > 1:
        raise not_a_bias_sweep(source, "a Z ramp (Z sweep)")
    if np.unique(bias).size < np.clip(bias.size / 4, 2, _FEWEST_BIAS_VALUES):
        raise not_a_bias_sweep(source, "a time trace at a fixed or stepped bias")
    if bias.size < fields[0]:
        log.warnings.append(f"{source} ends after {bias.size} of {fields[0]:.0f} points.")
    if headers.number(header.get("LockinMode")):
        headers.unused_modulation(headers.number(header.get("LockinAmpl")), log)
    # T_ADC2 and T_ADC3 are whatever is wired to those inputs, converted as if it were a diode.
    sensors = {key: text for key, text in header.items() if key.startswith("T_AUXADC")}
    sensors["STM (K)"] = header.get("T-STM:") or header.get("T-STM", "")
    return Recording(
        source,
        bias,
        {name: values[None] for name, values in channels.items()},
        instrument=True,
        position=_position(fields, header),
        temperature=headers.junction_temperature(sensors, log),
        field=headers.magnetic_field(header, log),
    )


def _named(columns: list[Array], mask: Sequence[float | None]) -> dict[str, Array]:
    if not mask:
        if len(columns) < 4:
            raise ValueError("it has neither a list of channels nor the older layout's columns")
        return dict(zip(_OLD_COLUMNS, columns, strict=False))
    if mask[0] is None or not 0 < mask[0] < 2**32:
        raise ValueError("the line after DATA does not list its channels")
    bits = [bit for bit in range(32) if int(mask[0]) >> bit & 1]
    names = [_CHANNELS[bit] if bit < len(_CHANNELS) else f"channel {bit}" for bit in bits]
    # The bias and Z come first; newer versions add X.
    if len(columns) - len(names) not in (2, 3):
        raise ValueError(f"it has {len(columns) + 1} columns for {len(names)} channels")
    return dict(zip(["Bias", "Z", *names], columns[:2] + columns[-len(names) :], strict=True))


def _position(fields: Sequence[float | None], header: dict[str, str]) -> tuple[float, float] | None:
    if len(fields) >= 9:
        return headers.position(fields[7], fields[8])
    # Older files count DAC steps from the scan's offset. Dacto[A]xy is a step in Å at a gain of 1.
    keys = ("OffsetX", "OffsetY", "Dacto[A]xy", "GainX", "GainY")
    x_offset, y_offset, step, *gains = (headers.number(header.get(key)) or 0.0 for key in keys)
    if not step or fields[1] is None or fields[2] is None:
        return None
    x_gain, y_gain = gains[0] or 10, gains[1] or gains[0] or 10
    x, y = (fields[1] - x_offset) * x_gain, (fields[2] - y_offset) * y_gain
    return headers.position(x, y, step / 10)
