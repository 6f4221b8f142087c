"""Nanonis point spectra (.dat)."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hamfit.formats.instruments import headers
from hamfit.formats.messages import Log, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.recordings import Recording, not_a_bias_sweep
from hamfit.formats.tables.headings import name_and_unit
from hamfit.formats.tables.parsing import parse_table

DATA_MARK = "[DATA]"


def read_dat(lines: Sequence[str], mark: int, source: str, log: Log) -> Recording:
    """`mark` is the index of the line that ends the header."""
    header = headers.key_values(lines[:mark], "\t")
    table = parse_table(lines, source, skip=mark + 1)
    log.warnings.extend(table.warnings)
    swept, *columns = table.columns
    # The saved bias is already calibrated, whatever divider and offset the header lists.
    bias = swept.values * millivolts_of_sweep(swept.heading, source)
    channels = {each.heading: each.values[None] for each in columns if each.texts is None}
    x, y, z = (headers.number(header.get(f"{axis} (m)")) for axis in "XYZ")
    position = headers.position(x, y, 1e9)
    recording = Recording(source, bias, channels, instrument=True, position=position, height=z)
    return with_conditions([recording], header, log)[0]


def millivolts_of_sweep(swept: str, source: str) -> float:
    """The scale of the swept signal, which must be the bias."""
    name, unit = name_and_unit(swept)
    scale = millivolts_per(unit)
    if re.match(r"z\b", name):
        raise not_a_bias_sweep(source, f"a Z sweep ({swept})")
    if name.startswith("amplitude"):
        raise not_a_bias_sweep(source, f"an amplitude sweep ({swept})")
    if scale is None or "bias" not in name:
        raise not_a_bias_sweep(source, f"a sweep of {quoted(swept)}")
    return scale


def with_conditions(
    recordings: Sequence[Recording], header: Mapping[str, str], log: Log
) -> list[Recording]:
    """Add the header's temperature and modulation."""
    sensors = {key: text for key, text in header.items() if re.search(r"(?i)temp.*\(K\)$", key)}
    temperature = headers.junction_temperature(sensors, log)
    volts = headers.number(header.get("Lock-in>Amplitude") or header.get("Lock-in>Amplitude (V)"))
    on_bias = header.get("Lock-in>Modulated signal", "Bias (V)").startswith("Bias")
    modulation = volts * 1e3 if volts and on_bias else None
    # The status is saved after the sweep, which may have switched the lock-in on for itself.
    running = header.get("Lock-in>Lock-in status") == "ON"
    running |= header.get("Bias Spectroscopy>Lock-In run") == "TRUE"
    return [
        replace(each, temperature=temperature, modulation=modulation, lock_in_on=running)
        for each in recordings
    ]
