"""Nanonis point spectra (.dat)."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hamfit.formats.instruments import headers
from hamfit.formats.messages import Log, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.channel_names import Kind, kind_of
from hamfit.formats.spectra.recordings import Recording, not_a_bias_sweep
from hamfit.formats.tables import cells
from hamfit.formats.tables.headings import name_and_unit
from hamfit.formats.tables.parsing import parse_table

DATA_MARK = re.compile(r'"?\[DATA\]')


def read_dat(lines: Sequence[str], mark: int, source: str, log: Log) -> Recording:
    """`mark` is the index of the line that ends the header."""
    # A spreadsheet may have saved the file again, with a separator and quotes of its own.
    separator = cells.find_separator(lines[mark + 2 : mark + 6])
    separator = "\t" if separator == cells.WHITESPACE else separator
    header = headers.key_values(("\t".join(cells.split(x, separator)) for x in lines[:mark]), "\t")
    table = parse_table(lines, source, skip=mark + 1)
    log.warnings.extend(table.warnings)
    swept, *columns = table.columns
    # The saved bias is already calibrated, whatever divider and offset the header lists.
    bias = swept.values * millivolts_of_sweep(swept.heading, source)
    channels = {each.heading: each.values[None] for each in columns if each.texts is None}
    x, y, z = (headers.number(header.get(f"{axis} (m)")) for axis in "XYZ")
    position = headers.position(x, y, 1e9)
    recording = Recording(source, bias, channels, instrument=True, position=position, height=z)
    # A magnet's field may be recorded as a channel.
    logged = {
        each.heading: str(np.nanmedian(each.values))
        for each in table.numeric
        if each.unit in ("T", "mT") and "[" not in each.heading
    }
    return with_conditions([recording], logged | header, source, log)[0]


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
    recordings: Sequence[Recording], header: Mapping[str, str], source: str, log: Log
) -> list[Recording]:
    """Add what the header says of the temperature, the field, the feedback and the lock-in."""
    hold = header.get("Z-Ctrl hold") or header.get("Bias Spectroscopy>Z-controller hold")
    # A controller that was off already had nothing to hold.
    if hold == "FALSE" and header.get("Z-Controller>Controller status") != "OFF":
        channels = recordings[0].channels
        current = next((channels[name] for name in channels if kind_of(name) == Kind.CURRENT), None)
        headers.feedback_was_on(current, source, "Z-Ctrl hold is FALSE", log)
    temperature = headers.junction_temperature(header, log)
    field = headers.magnetic_field(header, log)
    amplitude = header.get("Lock-in>Amplitude") or header.get("Lock-in>Amplitude (V)", "")
    modulation = headers.readings({"(V)": amplitude}, headers.MILLIVOLTS).get("(V)")
    on_bias = header.get("Lock-in>Modulated signal", "Bias (V)").startswith("Bias")
    # The status is saved after the sweep, which may have switched the lock-in on for itself.
    running = header.get("Lock-in>Lock-in status") == "ON"
    running |= header.get("Bias Spectroscopy>Lock-In run") == "TRUE"
    return [
        replace(
            each,
            channels={_marked(name, header, log): rows for name, rows in each.channels.items()},
            temperature=temperature,
            field=field,
            modulation=modulation if modulation and on_bias else None,
            lock_in_on=running,
        )
        for each in recordings
    ]


def _marked(channel: str, header: Mapping[str, str], log: Log) -> str:
    """A demodulator at a higher harmonic gives a higher derivative, which its name does not say.

    Older versions have one setting, Lock-in>Harmonic, which leaves 'LIX 1 omega' at the first.
    """
    named = re.match(r"LI Demod (\d+)", channel)
    harmonic = named and headers.number(header.get(f"Lock-in>Harmonic D{named[1]}"))
    if not named or not harmonic or harmonic == 1:
        return channel
    remarks = log.warnings if named[1] == "1" else log.notes
    remarks.append(f"{named[0]} is set to harmonic {harmonic:g}, so it is not dI/dV.")
    return f"{channel} [harmonic {harmonic:g}]"
