"""Do the data accept that bonds or sites were told to share a value?"""

from contextlib import suppress

import numpy as np

from hamfit.core.checks import Finding, rule
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate
from hamfit.spins.checks.case import MISFITS, Case
from hamfit.spins.fit.equality import UNEQUAL_LEVEL, chance_in_words, ties_tested


@rule("tie", -np.log10(UNEQUAL_LEVEL))
def tie(case: Case) -> Finding | None:
    """−log₁₀ of the chance that tied parameters, once set free, would differ as much as they do."""
    tests = []
    with suppress(HamfitError):  # No solver may take the model without its ties.
        tests = ties_tested(case.answer)
    if not tests:
        return None
    worst = min(tests, key=lambda test: test.p_value)
    mean = Estimate(worst.values.mean(), worst.covariance.mean() ** 0.5, worst.unit)
    is_coupling = worst.name == "J"
    return Finding(
        -np.log10(max(worst.p_value, 1e-300)),
        f"{MISFITS} they reject the tie on {worst.name} ({chance_in_words(worst.p_value)}). Set "
        f"free, it has a mean of {mean} and a scatter of {worst.values.std(ddof=1):.2g}.",
        f'Fit with {worst.name} = "free" in the model.' + " Or pass `bonds=free`." * is_coupling,
        {"model": {worst.name: "free"}},
    )
