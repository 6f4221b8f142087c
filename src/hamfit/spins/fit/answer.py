"""A solution as it is reported: in canonical form, with every source of error."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.fit.conventions import Conventions, unfixable
from hamfit.spins.fit.dressing import dressing_covariance
from hamfit.spins.fit.even_terms import through, with_even_terms
from hamfit.spins.fit.refine import Solution
from hamfit.spins.fit.weak_terms import Allowance, with_weak_terms
from hamfit.spins.model.chain import UNITS
from hamfit.spins.model.unknowns import Unknowns

# An error past this fraction of the energy scale leaves a parameter with no number.
_UNDETERMINED = 0.7


@dataclass(frozen=True, eq=False)
class Answer:
    named: Solution
    """The fit of the model as the user gave it."""
    solution: Solution
    """The same with any weak term that the data need. All arrays follow its unknowns."""
    allowances: list[Allowance]
    values: Array
    covariance: Array
    model_covariance: Array
    """The part of `covariance` that comes from what the model does not name."""
    looseness: Array
    """Each unknown's error from the data alone, over its natural size."""
    unfixable: dict[str, str]
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, named: Solution, *, may_add: bool = True) -> "Answer":
        """Unless `may_add`, a weak term enters the errors however clear it is."""
        solution, allowances = with_weak_terms(named, may_add=may_add)
        unknowns, experiments = solution.problem.unknowns, solution.problem.experiments
        conventions = Conventions(unknowns, experiments)
        solution = with_even_terms(solution, conventions.even)
        left_out = sum((x.covariance for x in allowances), np.zeros_like(solution.covariance))
        added = np.flatnonzero(~np.isin(unknowns.names, named.problem.unknowns.names))
        fitted = through(solution.covariance, added)
        left_out += dressing_covariance(solution, left_out + fitted)
        values, turn = conventions.canonical(solution.state.values)
        spread = np.diag(turn @ solution.data_covariance @ turn.T) ** 0.5
        return cls(
            named,
            solution,
            allowances,
            values,
            turn @ (solution.covariance + left_out) @ turn.T,
            turn @ (fitted + left_out) @ turn.T,
            spread / solution.state.coordinates.units,
            unfixable(unknowns, experiments),
            conventions.warnings,
        )

    @property
    def is_named(self) -> Array:
        """Which unknowns the user asked for."""
        return np.isin(self.solution.problem.unknowns.names, self.named.problem.unknowns.names)

    def estimates(self, unknowns: Unknowns, covariance: Array | None = None) -> dict[str, Estimate]:
        """J and every free parameter, at each of its bonds or sites. Fixed ones have no error."""
        spread, found = unknowns.spread(self.values), {}
        errors = np.sqrt(np.diag(self.covariance if covariance is None else covariance))
        hidden = (self.looseness > _UNDETERMINED) | np.isin(unknowns.names, list(self.unfixable))
        for name, unit in UNITS.items():
            incidence = unknowns.incidence[name]
            if incidence.any() or (name == "J" and len(incidence)):
                gaps = np.where(incidence @ hidden > 0, np.nan, 0)
                found[name] = Estimate(spread[name] + gaps, incidence @ errors + gaps, unit)
        return found
