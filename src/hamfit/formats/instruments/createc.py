"""Createc spectra (.VERT)."""

from collections.abc import Sequence

import numpy as np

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


def read_vert(content: bytes, source: str, log: Log) -> Recording:
    # The header is padded with zero bytes to a fixed length.
    lines = decode_lines(content.replace(b"\0", b""), source)
    mark = next((at for at, line in enumerate(lines[:-2]) if line.strip() == "DATA"), None)
    if mark is None:
        raise ValueError("it has no DATA section")
    header = headers.key_values(lines[:mark], "=")
    header = {name: value for key, value in header.items() for name in key.split(" / ")}
    fields = [headers.number(field) for field in lines[mark + 1].split()]
    if len(fields) < 4 or fields[0] is None or fields[3] is None or not 0 < fields[3] < 2**32:
        raise ValueError("the line after DATA does not list its points and channels")
    bits = [bit for bit in range(32) if int(fields[3]) >> bit & 1]
    names = [_CHANNELS[bit] if bit < len(_CHANNELS) else f"channel {bit}" for bit in bits]
    table = parse_table(lines, source, skip=mark + 2)
    log.warnings.extend(table.warnings)
    columns = [column.values for column in table.columns]
    # The index, the bias and Z come first; newer versions add X.
    if len(columns) - len(names) not in (3, 4):
        raise ValueError(f"it has {len(columns)} columns for {len(names)} channels")
    if np.unique(columns[2][np.isfinite(columns[2])]).size > 1:
        raise not_a_bias_sweep(source, "a Z ramp (Z sweep)")
    if np.unique(columns[1]).size < 2:
        raise not_a_bias_sweep(source, "a time trace at one bias")
    if columns[1].size < fields[0]:
        log.warnings.append(f"{source} ends after {columns[1].size} of {fields[0]:.0f} points.")
    if headers.number(header.get("LockinMode")):
        headers.unused_modulation(headers.number(header.get("LockinAmpl")), log)
    sensors = {key: header[key] for key in header if key.startswith(("T-STM", "T_AUXADC"))}
    return Recording(
        source,
        columns[1],
        {name: values[None] for name, values in zip(names, columns[-len(names) :], strict=True)},
        instrument=True,
        position=_position(fields, header),
        temperature=headers.junction_temperature(sensors, log),
    )


def _position(fields: Sequence[float | None], header: dict[str, str]) -> tuple[float, float] | None:
    if len(fields) >= 9:
        return headers.position(fields[7], fields[8])
    # Older files count DAC steps from the scan's offset. Despite its name, the scale is in nm.
    keys = ("OffsetX", "OffsetY", "Dacto[A]xy")
    x_offset, y_offset, scale = (headers.number(header.get(key)) or 0.0 for key in keys)
    if not scale or fields[1] is None or fields[2] is None:
        return None
    return headers.position(fields[1] - x_offset, fields[2] - y_offset, scale)
