"""Which pattern of couplings the data support.

Every candidate is a special case of the widest one, whose likelihood already allows for the noise
and for the model's shortfall. So each is weighed by integrating that likelihood over its prior.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from hamfit.core.parameters import Free
from hamfit.core.progress import Progress, silent
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.refine import Solution, refine
from hamfit.spins.fit.search import search, search_near
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns

# How far a candidate's own terms are expected to lie from zero, as fractions of J.
_SIZES = np.geomspace(0.03, 0.5, 9)
# Errors are widened by this factor, since a model is never quite right.
_DOUBT = 1.3


@dataclass(frozen=True)
class Candidate:
    name: str
    period: int | None
    second: bool

    def model(self, base: Chain) -> Chain:
        return base.replace(J=Free(period=self.period), J2=Free(period=1) if self.second else 0.0)


UNIFORM = Candidate("uniform", 1, False)
ALTERNATING = Candidate("alternating", 2, False)
BOND_BY_BOND = Candidate("bond by bond", None, False)
SECOND = Candidate("second neighbour", 1, True)
WIDEST = Candidate("bond by bond with second neighbour", None, True)


def candidates(base: Chain) -> list[Candidate]:
    """Two bonds can only alternate, and bonds that form no chain or even ring cannot."""
    is_even_ring = base.shape == "ring" and base.n_sites % 2 == 0
    alternates = len(base.bonds) > 2 and (base.shape == "chain" or is_even_ring)
    wider = [SECOND, WIDEST] if base.places["J2"] else []
    return [UNIFORM, *[ALTERNATING] * alternates, BOND_BY_BOND, *wider]


def fit_candidates(
    problems: dict[Candidate, tuple[Unknowns, Experiment]], progress: Progress
) -> dict[Candidate, Solution]:
    """Two candidates get a full search. The rest start from what those found."""
    solved: dict[Candidate, Solution] = {}
    searched = [candidate for candidate in (BOND_BY_BOND, SECOND) if candidate in problems]
    for candidate in dict.fromkeys([*searched, *problems]):
        progress(f"Fitting the {candidate.name} model", len(solved) / len(problems))
        unknowns, experiment = problems[candidate]
        if solved:
            # The first search may have left a zero-bias feature out, and all must see the same.
            folded = solved[BOND_BY_BOND].state.blocks[0].experiment.folded
            experiment = replace(experiment, folded=folded)
        found = [problems[x][0].spread(solved[x].state.values) for x in searched if x in solved]
        starts = [unknowns.gather(values) for values in found]
        if candidate in searched:
            minima = search(unknowns, [experiment], starts, silent)
        else:
            minima = search_near(unknowns, [experiment], starts)
        solved[candidate] = refine(minima, silent)
    return {candidate: solved[candidate] for candidate in problems}


def probabilities(solutions: dict[Candidate, Solution]) -> dict[Candidate, float]:
    """Of each candidate, from even prior odds."""
    among, widest = list(solutions), solutions.get(WIDEST) or solutions[BOND_BY_BOND]
    names = widest.state.coordinates.unknowns.names
    kept = np.isin(names, ("J", "J2"))
    coupling, values = names[kept] == "J", widest.data_values[kept]
    covariance = widest.data_covariance[np.ix_(kept, kept)] * _DOUBT**2
    scale = np.abs(values[coupling]).mean()
    parity = (-1.0) ** np.arange(len(values)) * coupling
    shapes = {1: np.zeros_like(covariance), 2: np.outer(parity, parity), None: np.diag(coupling)}

    def log_evidence(candidate: Candidate) -> float:
        priors = (
            9 * np.outer(coupling, coupling)
            + unequal**2 * shapes[candidate.period]
            + second**2 * candidate.second * np.diag(~coupling)
            for unequal in _SIZES
            for second in _SIZES
        )
        totals = np.array([covariance + scale**2 * prior for prior in priors])
        misfits = np.linalg.solve(totals, values) @ values
        return float(logsumexp(-0.5 * (misfits + np.linalg.slogdet(totals)[1])))

    return dict(zip(among, softmax([log_evidence(x) for x in among]).tolist(), strict=True))
