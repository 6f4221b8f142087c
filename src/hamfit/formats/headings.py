"""The names and units of a table's columns."""

import re
from collections.abc import Sequence

from hamfit.formats.cells import SEPARATORS, WHITESPACE, is_number, split

COMMENT = re.compile(r"\s*(?:#(?![\w/]+[!?]|N/A|NV\b)|%+|//|!|```)")
_UNIT = (
    r"[fpnuµμmk]?(?:e?V|Vrms|A|S|m|s|K|Hz)|(?:milli|micro)?volts?|Å|angstroms?|bohr|hartree"
    r"|a\.? ?u\.?|arb\.?(?:[ _]u(?:nits?|\.)?)?"
)
_BRACKETED = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_SUFFIX = re.compile(rf"(.*?[^\s_/,-])(?: in |[\s_/,-]{{1,3}})({_UNIT})", re.IGNORECASE)
_UNIT_CELL = re.compile(rf"{_UNIT}|\w{{1,3}}/\w{{1,4}}|[(\[].*[)\]]|units?|[-#1%]?", re.IGNORECASE)


def name_and_unit(heading: str) -> tuple[str, str]:
    """'Bias (mV)', 'bias_mV' and 'BIAS / mV' all give ('bias', 'mV')."""
    heading, unit = re.sub(r"(?i)(?<![a-z])(me?)[ _]v\b", r"\1V", heading[:200].strip()), ""
    heading = re.sub(r"(?<=[a-z]{3})(me?V)$", r" \1", heading)
    if brackets := list(_BRACKETED.finditer(heading)):
        units = [found for found in brackets if re.fullmatch(_UNIT, found[0][1:-1], re.I)]
        found = (units or brackets)[-1]
        heading, unit = f"{heading[: found.start()]} {heading[found.end() :]}", found[0][1:-1]
    elif suffixed := _SUFFIX.fullmatch(heading):
        heading, unit = suffixed[1], suffixed[2]
    return " ".join(re.findall(r"[^\W_]+", heading.casefold())), unit.strip()


def heading_cells(line: str, separator: str, width: int) -> list[str]:
    """A line above the data as headings. It need not use the data's separator."""
    if comment := COMMENT.match(line):
        line = line[comment.end() :].lstrip("# ")
        line = re.sub(r"(?i)^(?:columns?|fields)\s?[:=]\s*", "", line)
    if separator == WHITESPACE:
        # "Bias (V)  dI/dV (nS)" and "bias site 1 site 2" have spaces inside their headings.
        words = re.findall(r"\S+(?: [(\[][^)\]]{0,20}[)\]])?", line.replace('"', ""))
        numbered = re.findall(r"\S+(?: \d+\b)?(?: [(\[][^)\]]{0,20}[)\]])?", line)
        ways = [split(line, mark) for mark in SEPARATORS[:-1]]
        ways = [*ways, re.split(r"\s{2,}", line.strip()), split(line, separator), numbered, words]
    else:
        own = split(line, separator)
        ways = [own] if len(own) > 1 else [*(split(line, mark) for mark in SEPARATORS), own]
    return next((cells for cells in ways if len(cells) == width), ways[-1])


def is_unit_row(cells: Sequence[str]) -> bool:
    units = [cell for cell in cells if _UNIT_CELL.fullmatch(cell)]
    named = [cell for cell in units if len(cell.strip("-#1")) > 0 and cell.lower() != "di/dv"]
    return bool(named) and len(units) == len(cells) and "di/dv" not in map(str.lower, cells)


def with_units(names: Sequence[str], units: Sequence[str]) -> list[str]:
    """Headings from a row of names and the row of units below it."""
    padded = [*units, *[""] * len(names)]
    return [
        f"{name} ({unit.strip('()[]')})" if unit.strip("-#1") and not is_number(unit) else name
        for name, unit in zip(names, padded, strict=False)
    ]
