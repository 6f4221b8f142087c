"""Do several measurements belong together?"""

import numpy as np

from hamfit.core.checks import Finding, rule
from hamfit.spins.checks.case import MISFITS, Case
from hamfit.spins.fit.equality import UNEQUAL_LEVEL, chance_in_words


@rule("alignment", 0.1)
def alignment(case: Case) -> Finding | None:
    """The chance that the measurements hold other bonds of the chain than was found."""
    if not (found := case.alignment):
        return None
    cause = (
        "The measurements' bonds do not match, so they seem not to be pieces of one chain."
        if found.unrelated > 0.5
        else f"The data do not say which sites coincide: the best guess has {found.same_bonds:.0%}."
    )
    advice = "Fit them one by one. If you know each one's sites in the whole, give `covers`."
    return Finding(1 - found.same_bonds, f"{cause} No alignment is claimed.", advice)


@rule("agreement", -np.log10(UNEQUAL_LEVEL))
def agreement(case: Case) -> Finding | None:
    """−log₁₀ of the chance that one Hamiltonian would give separate fits that differ this much."""
    if np.isnan(case.agreement):
        return None
    return Finding(
        -np.log10(max(case.agreement, 1e-300)),
        f"{MISFITS} fitted alone, the measurements give values that disagree "
        f"({chance_in_words(case.agreement)}).",
        "Check which sites coincide and each field, or fit them one by one.",
    )
