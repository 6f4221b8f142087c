"""Every option, declared once. `hamfit --help` loads this, so it imports no numerical library.

To add one, declare it in its group and give the group's function a keyword of the same name.
"""

from collections.abc import Mapping
from typing import Any

from hamfit.api.options import densities, output, planning, reading, regimes, simulating, spin_fit
from hamfit.core.options import Option
from hamfit.core.wording import Wording

GROUPS = (
    simulating.CHAIN,
    spin_fit.MODEL,
    spin_fit.SERIES,
    spin_fit.FIT,
    simulating.INSTRUMENT,
    simulating.SWEEP,
    simulating.SOLVING,
    planning.LIMITS,
    planning.BEFORE_MEASURING,
    reading.READING,
    regimes.PARTICLE,
    regimes.REGIME,
    regimes.IMAGING,
    densities.READING,
    densities.CAMERA,
)
"""In the order of the page, the help and the manual."""


def options_of(verb: str) -> dict[str, Option]:
    """The options that decide a command's result."""
    return {option.name: option for group in GROUPS for option in group.taken_by(verb)}


def wording(words: Mapping[str, str], **style: Any) -> Wording:
    """The wording of an interface that has these options and no others."""
    declared = {option.name for group in (*GROUPS, output.OUTPUT) for option in group.options}
    # A joint fit's list of fields stands in for the single one.
    words = {"field": words["fields"], **words} if "fields" in words else words
    return Wording(words, frozenset(declared - set(words)), **style)
