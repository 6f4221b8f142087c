"""One measurement, and how the fitted parameters act on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.spectra import Spectra
from hamfit.spins.excitations import Excitations, Triples, Window
from hamfit.spins.fit.symmetrisation import Folded, fold
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.model.chain import Chain
from hamfit.spins.solvers.choice import EXACT_FIT_UP_TO, Solver
from hamfit.spins.solvers.exact.triples import triples


@dataclass(frozen=True, eq=False)
class Experiment:
    model: Chain
    data: Spectra
    folded: Folded
    coefficients: Callable[[Array], Array]
    """From the vector of unknowns to the coefficients of `model.terms`."""
    solver: Solver
    temperature: float
    modulation: float
    third_order: bool = False
    """Whether the overshoot and the zero-bias peak come from theory."""

    @classmethod
    def of(
        cls,
        model: Chain,
        data: Spectra,
        coefficients: Callable[[Array], Array],
        solver: str,
        folded: Folded | None = None,
    ) -> "Experiment":
        """`folded` is `fold(data)`, where the caller has it already."""
        temperature, modulation = data.temperature or 0.0, data.modulation or 0.0
        template = Hamiltonian(model.spins, model.terms, np.ones(len(model.terms)))
        chosen = Solver(template, Window(1.0, 1.0), solver, EXACT_FIT_UP_TO)
        return cls(model, data, folded or fold(data), coefficients, chosen, temperature, modulation)

    def solve(
        self, unknowns: Array, resolution: float, *, cold: bool = False, rough: bool = False
    ) -> Excitations:
        """`cold` leaves excited levels empty, and implies `rough`."""
        return self.solver(*self._problem(unknowns, resolution, cold), rough=rough or cold)

    def triples(self, unknowns: Array, resolution: float) -> list[Triples]:
        return triples(*self._problem(unknowns, resolution, cold=False))

    def _problem(
        self, unknowns: Array, resolution: float, cold: bool
    ) -> tuple[Hamiltonian, Window]:
        hamiltonian = Hamiltonian(self.model.spins, self.model.terms, self.coefficients(unknowns))
        temperature = 0.0 if cold else self.temperature
        return hamiltonian, Window(float(self.folded.bias[-1]), resolution, temperature)

    def directions(self, unknowns: Array) -> Array:
        """Unknown × term. Each coefficient is linear in each unknown, so differences are exact."""
        here = self.coefficients(unknowns)
        return np.array(
            [self.coefficients(unknowns + unit) - here for unit in np.eye(len(unknowns))]
        )
