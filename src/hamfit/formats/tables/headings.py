"""The name and the unit in a column's heading."""

import re
from functools import lru_cache

UNIT = (
    r"[fpnuµμmk]?(?:e?V|Vrms|A|S|m|s|K|Hz)|(?:milli|micro)?volts?|Å|angstroms?|bohr|hartree"
    r"|microns?|px|pixels?|a\.? ?u\.?|arb\.?(?:[ _]u(?:nits?|\.)?)?"
)
_UNIT = re.compile(UNIT, re.IGNORECASE)
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_LETTERED = re.compile(r"(?i)(?:site|atom|spin)[ _-][a-z]")  # The K of 'site K' is no unit.
_SUFFIX = re.compile(rf"(.*?[^\s_/,-])(?: in |[\s_/,-]{{1,3}})({UNIT})", re.IGNORECASE)


@lru_cache(maxsize=4096)
def name_and_unit(heading: str) -> tuple[str, str]:
    """'Bias (mV)', 'bias_mV' and 'BIAS / mV' all give ('bias', 'mV')."""
    heading, unit = re.sub(r"(?i)(?<![a-z])(me?)[ _]v\b", r"\1V", heading[:200].strip()), ""
    heading = re.sub(r"(?<=[a-z]{3})(me?V)$", r" \1", heading)
    if brackets := list(_BRACKETED.finditer(heading)):
        units = [found for found in brackets if _UNIT.fullmatch(found[0][1:-1])]
        found = (units or brackets)[-1]
        heading, unit = f"{heading[: found.start()]} {heading[found.end() :]}", found[0][1:-1]
    elif (suffixed := _SUFFIX.fullmatch(heading)) and not _LETTERED.fullmatch(heading):
        heading, unit = suffixed[1], suffixed[2]
    return " ".join(re.findall(r"[^\W_]+", heading.casefold())), unit.strip()
