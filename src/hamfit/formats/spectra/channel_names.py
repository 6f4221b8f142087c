"""What a channel's name says about it."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache

from hamfit.formats.tables.headings import name_and_unit


class Kind(IntEnum):
    """From the likeliest name for dI/dV to the least likely."""

    DIDV = 0
    LOCK_IN = 1
    QUADRATURE = 2
    UNKNOWN = 3
    CURRENT = 4
    NOT_A_SIGNAL = 5


_DIRECTION = r"fwd|bwd|forward|backward|fw|bw|up|down|retrace|trace"
_REPEAT = r"sweep|repeat|repetition|replicate|rep|run|pass|cycle"
_MEAN = r"(?:avg|average|mean)\.?(?![a-z])"
_TAG = re.compile(
    rf"\s*\[(?:avg|\d+|{_DIRECTION})\]|[\s_(-]*(?<![a-z])(?:{_DIRECTION})(?![a-z])\)?"
    rf"|[\s_-]*(?<![a-z])(?:{_REPEAT})[\s_#-]*\d+|(?<=\S)[\s_-]+{_MEAN}",
    re.IGNORECASE,
)
_STORED_MEAN = re.compile(rf"(?i)(?<![a-z]){_MEAN}")
_NUMBERED = re.compile(r"\[\d+\]")
_INPUT = re.compile(r"(?:adc|ain?|input|aux) ?\d+\b.*")
_NOT_A_SIGNAL = re.compile(
    r"\b(?:bias\w*|voltage|energy|height|topo\w*|phase|amplitude|freq\w*|df|excitation|dissipation"
    r"|deflection|temp\w*|time\w*|date|index|unnamed|id|row|output|dac\d*|oc|field|setpoint|counter"
    r"|err\w*|std\w*|stdev|sd|sem|sigma|uncertainty|noise|fit|model|residual|di2\w*"
    r"|[2-9n] ?(?:omega|f|w)|harmonic [2-9]|notes?|comments?)\b|^(?:[xyztvu]|z .*)$"
)
SECOND_DERIVATIVE = re.compile(r"(?i)d\^?[2²] ?i|\biets")
_LOCK_IN = re.compile(r"\b(?:lock ?in\w*|li[axyr]?\d?|demod\w*|di q)\b")
_DIDV = re.compile(r"di ?(?:over )?d[vu]|\bconductance|^(?:g|signal|sts|ldos|intensity)$")
_CURRENT = re.compile(r"(?:dc |tunnel\w* |adc ?\d+ )?(?:current|i|it|i ?tunnel)(?: \d)?")


@lru_cache(maxsize=4096)
def untagged(heading: str) -> str:
    """The heading without the marks that tell one sweep of a channel from another."""
    return " ".join(_TAG.sub("", heading[:200]).split()).strip("_- ")


@lru_cache(maxsize=4096)
def channel_key(heading: str) -> str:
    """The same for every sweep and spelling of a channel, such as didv_A and dI/dV (A) [bwd]."""
    return re.sub(r"[\s_/()\[\]]", "", untagged(heading).casefold())


@lru_cache(maxsize=4096)
def kind_of(heading: str) -> Kind:
    name, unit = name_and_unit(untagged(heading).replace("[filt]", ""))
    if SECOND_DERIVATIVE.search(heading):
        return Kind.NOT_A_SIGNAL
    if _NOT_A_SIGNAL.search(name) or unit.lower() in ("m", "nm", "deg", "hz", "k", "ms"):
        return Kind.NOT_A_SIGNAL
    if _DIDV.search(name) or re.search(r"(?i)di/?dv", unit):
        return Kind.DIDV
    if _LOCK_IN.search(name):
        second = re.search(r"\b(?:(?:li|lockin)?y\d?|q|demod [2-9])\b", name)
        return Kind.QUADRATURE if second else Kind.LOCK_IN
    return Kind.CURRENT if _CURRENT.fullmatch(name) else Kind.UNKNOWN


def is_an_input(heading: str) -> bool:
    """Whether it is named for a socket of the controller, as ADC4 is."""
    return _INPUT.fullmatch(name_and_unit(heading)[0]) is not None


def is_own_lock_in(heading: str) -> bool:
    """Whether the channel comes from the controller's lock-in, whose settings the header holds."""
    return re.match(r"LI Demod|LI[XY] ", heading) is not None


def grouped(headings: Iterable[str]) -> dict[str, list[str]]:
    """The columns that hold each channel's sweeps, without filtered copies and stored means."""
    headings = list(headings)
    groups: dict[str, list[str]] = {}
    for heading in [each for each in headings if "[filt]" not in each] or headings:
        groups.setdefault(channel_key(heading), []).append(heading)
    return groups


def single_sweeps(group: list[str]) -> list[str]:
    """The sweeps themselves where they were saved, in place of their stored mean."""
    sweeps = [name for name in group if not _STORED_MEAN.search(name)]
    return list(filter(_NUMBERED.search, group)) or sweeps or group
