"""Do the data fix the answer?"""

from itertools import compress

import numpy as np

from hamfit.core.checks import Finding, listed, rule
from hamfit.spins.checks.case import UNFIXED, Case

_MEASURE_MORE = "Measure to a higher bias or at more sites, or fix or share some parameters."


@rule("unfixable", 0)
def unfixable(case: Case) -> Finding:
    """The number of free terms that no spectrum of this model could fix."""
    reasons = case.answer.unfixable
    return Finding(
        len(reasons),
        " ".join(f"The data cannot fix {name}: {reason}." for name, reason in reasons.items()),
        "Give it a fixed value." if len(reasons) == 1 else "Give them fixed values.",
    )


@rule("loose", 0.3)
def loose(case: Case) -> Finding:
    """The largest error from the data alone, over the energy scale. Past 0.7 there is no number."""
    unknowns = case.solution.problem.unknowns
    looseness = case.answer.looseness * ~np.isin(unknowns.names, list(case.answer.unfixable))
    labels = list(compress(unknowns.labels, looseness > loose.threshold))
    return Finding(looseness.max(), f"The data do not fix {listed(labels)}.", _MEASURE_MORE)


@rule("few_steps", 0)
def few_steps(case: Case) -> Finding:
    """1 if the window holds no step, or only one for several parameters."""
    lacking = case.solution.state.lacks_steps
    return Finding(lacking, f"{UNFIXED} the window holds too few steps.", _MEASURE_MORE)


@rule("alternative", 0.1)
def alternative(case: Case) -> Finding:
    """The probability of another answer, more than four errors away."""
    state, labels = case.solution.state, case.solution.problem.unknowns.labels
    share, values = case.solution.alternative
    apart = np.argsort(-np.abs(values - state.values) / state.coordinates.units)
    other = [f"{labels[n]} = {values[n]:.3g}" for n in sorted(apart[:4])]
    return Finding(share, f"{UNFIXED} one with {listed(other)} fits about as well.")


@rule("drifting", 0)
def drifting(case: Case) -> Finding:
    """1 if the fit had not converged when it was stopped."""
    moving = not case.solution.state.converged
    return Finding(moving, f"{UNFIXED} the fit was still drifting when it was stopped.")
