"""Text exports of Omicron MATRIX spectra."""

import re
from collections.abc import Sequence

from hamfit.core.errors import HamfitError
from hamfit.formats.instruments import headers
from hamfit.formats.messages import Log, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.recordings import Recording, not_a_bias_sweep
from hamfit.formats.tables.parsing import parse_table

CHANNEL_KEY = "Channel name and data unit"


def read_matrix(lines: Sequence[str], source: str, log: Log) -> Recording:
    comments = "\n".join(line[:300] for line in lines[:200] if line.startswith("#"))

    def entry(key: str) -> str:
        found = re.search(rf"^# *{key}[ \t:]*(.*)", comments, re.MULTILINE)
        return found[1].strip() if found else ""

    channel = re.match(r"(.*?)\((\w+)\)\s*(?:\[(.*)\])?", entry(CHANNEL_KEY))
    if not channel:
        raise HamfitError(f"{source} does not name its channel as I(V) [A] does. Export it again.")
    name, swept, unit = channel.groups()
    if swept.upper() == "Z" or entry("Varied-Z spectroscopy").lower() == "yes":
        raise not_a_bias_sweep(source, "a Z sweep")
    scale = millivolts_per((entry("Ramp start value") or "V").split()[-1])
    if swept != "V" or scale is None:
        raise not_a_bias_sweep(source, f"a sweep of {quoted(swept)}")
    table = parse_table(lines, source)
    log.warnings.extend(table.warnings)
    if len(table.numeric) != 2:
        raise HamfitError(f"{source} has {len(table.numeric)} columns, not bias and {name}.")
    bias, signal = (column.values for column in table.numeric)
    place = re.match(r"(\S+?),? +(\S+) *\[nm\]", entry("Sample position"))
    return Recording(
        source,
        bias * scale,
        {f"{name} ({unit})" if unit else name: signal[None]},
        instrument=True,
        position=place and headers.position(headers.number(place[1]), headers.number(place[2])),
    )
