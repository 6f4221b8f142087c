"""Tests that parameters are equal, which allow for the terms that the model does not name."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from hamfit.core.arrays import Array
from hamfit.core.parameters import Free
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.dressing import own_variances
from hamfit.spins.fit.widening import Widened
from hamfit.spins.model.chain import UNITS

UNEQUAL_LEVEL = 0.001
FREEDOM = 25
"""The size of the model discrepancy is learnt from about this many independent wiggles, so χ²
has the heavier tail of Fisher's F."""
# A fit with a tie has learnt to excuse some of the misfit, so below this chance it is fitted anew.
_WORTH_FITTING = 0.1


@dataclass(frozen=True, eq=False)
class Tie:
    name: str
    unit: str
    values: Array
    covariance: Array
    """Of the parameter at each of its places, once it is set free."""
    p_value: float


def chance(chi2: float, n_tested: int) -> float:
    return float(fdtrc(n_tested, FREEDOM, chi2 / n_tested)) if n_tested > 0 else np.nan


def chance_in_words(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value > 1e-6 else "p < 1e-6"


def uniformity(answer: Answer, chosen: Array) -> float:
    """The chance that the `chosen` unknowns would differ this much if they were equal."""
    return _allowing(answer, np.diff(np.eye(len(chosen))[chosen], axis=0))


def ties_tested(answer: Answer) -> list[Tie]:
    """Each parameter whose places the user made share a value, set free in turn."""
    solution, ties = answer.solution, []
    tied = solution.problem.unknowns
    pairs = zip(tied.each, answer.is_named, strict=True)
    for name in dict.fromkeys(x.name for x, named in pairs if named and len(x.indices) > 1):
        own = Free()
        entries = [own if isinstance(x, Free) else x for x in tied.model.entries[name]]
        wide = Widened.of(solution, tied.model.replace(**{name: entries}))
        places = wide.problem.unknowns.incidence[name]
        groups = [places[list(x.indices)] for x in tied.each if x.name == name]
        contrasts = np.vstack([np.diff(rows, axis=0) for rows in groups])
        values, covariance = wide.step()
        if (p_value := _wald(contrasts, values, covariance)) < _WORTH_FITTING:
            freed = Answer.of(wide.refitted(), may_add=False)
            values, covariance, p_value = (
                freed.values,
                freed.covariance,
                _allowing(freed, contrasts),
            )
        rows = np.vstack(groups)
        ties.append(Tie(name, UNITS[name], rows @ values, rows @ covariance @ rows.T, p_value))
    return ties


def _allowing(answer: Answer, contrasts: Array) -> float:
    """The largest chance, with each weak term absent or there."""
    solution = answer.solution
    values = solution.data_values
    covariance = solution.data_covariance + np.diag(own_variances(solution))
    with_terms = (
        _wald(contrasts, values + x.shift, covariance + x.spread) for x in answer.allowances
    )
    return max([_wald(contrasts, values, covariance), *with_terms])


def _wald(contrasts: Array, values: Array, covariance: Array) -> float:
    apart = contrasts @ values
    return chance(apart @ np.linalg.solve(contrasts @ covariance @ contrasts.T, apart), len(apart))
