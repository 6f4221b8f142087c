"""Which pattern of couplings the data support.

Every candidate is a special case of the widest one, whose likelihood already allows for the noise
and for the model discrepancy. So each is weighed by integrating that likelihood over its prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from hamfit.core.parameters import Free
from hamfit.core.progress import Progress
from hamfit.spins.comparison import ModelComparison
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.dressing import own_variances
from hamfit.spins.fit.equality import FREEDOM
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.refine import Solution, solve, solve_near
from hamfit.spins.fit.summary import checked_fit
from hamfit.spins.model.chain import Chain

# How far a candidate's own terms are expected to lie from zero, as fractions of J.
_SIZES = np.geomspace(0.03, 0.5, 9)


@dataclass(frozen=True)
class Candidate:
    name: str
    period: int | None
    second: bool

    def model(self, base: Chain) -> Chain:
        return base.replace(
            J=Free(period=self.period), J2=Free(period=1) if self.second else Chain.J2
        )


UNIFORM = Candidate("uniform", 1, False)
ALTERNATING = Candidate("alternating", 2, False)
BOND_BY_BOND = Candidate("bond by bond", None, False)
SECOND = Candidate("second neighbour", 1, True)
WIDEST = Candidate("bond by bond with second neighbour", None, True)


def _candidates(base: Chain) -> list[Candidate]:
    """Two bonds can only alternate, and bonds that form no chain or even ring cannot."""
    is_even_ring = base.shape == "ring" and base.n_sites % 2 == 0
    alternates = len(base.bonds) > 2 and (base.shape == "chain" or is_even_ring)
    wider = [SECOND, WIDEST] if base.places["J2"] else []
    return [UNIFORM, *[ALTERNATING] * alternates, BOND_BY_BOND, *wider]


def compare_candidates(problem: Problem, progress: Progress) -> ModelComparison:
    """`problem` has every bond free, and the further terms that all candidates share."""
    solutions = _solved(problem, progress)
    progress("Checking", 0.9)
    # A second neighbour is a candidate of its own here, so it enters no other's fit.
    answers = {candidate: Answer.of(x, may_add=False) for candidate, x in solutions.items()}
    fits = {
        candidate.name: checked_fit(answer, with_plan=False)
        for candidate, answer in answers.items()
    }
    chances = _probabilities(answers)
    return ModelComparison.of(
        {x.name: fits[x.name] for x in chances}, {x.name: p for x, p in chances.items()}
    )


def _solved(problem: Problem, progress: Progress) -> dict[Candidate, Solution]:
    """Two candidates get a full search. The rest start from what those found."""
    base, among = problem.model, _candidates(problem.model)
    solved: dict[Candidate, Solution] = {}
    searched = [candidate for candidate in (BOND_BY_BOND, SECOND) if candidate in among]
    for candidate in dict.fromkeys([*searched, *among]):
        progress(f"Fitting the {candidate.name} model", 0.9 * len(solved) / len(among))
        problem = problem.recast(candidate.model(base))
        found = [solved[x] for x in searched if x in solved]
        starts = [problem.unknowns.gather(x.problem.unknowns.spread(x.state.values)) for x in found]
        solved[candidate] = (solve if candidate in searched else solve_near)(problem, starts)
        problem = solved[candidate].problem
    return solved


def _probabilities(answers: dict[Candidate, Answer]) -> dict[Candidate, float]:
    """Of each candidate, from even prior odds."""
    widest = (answers.get(WIDEST) or answers[BOND_BY_BOND]).solution
    among = _candidates(widest.problem.model)
    names = widest.state.coordinates.unknowns.names
    kept = np.isin(names, ("J", "J2"))
    coupling, values = names[kept] == "J", widest.data_values[kept]
    covariance = (widest.data_covariance + np.diag(own_variances(widest)))[np.ix_(kept, kept)]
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
        misfits = (FREEDOM + len(values)) * np.log1p(misfits / FREEDOM)
        return float(logsumexp(-0.5 * (misfits + np.linalg.slogdet(totals)[1])))

    return dict(zip(among, softmax([log_evidence(x) for x in among]).tolist(), strict=True))
