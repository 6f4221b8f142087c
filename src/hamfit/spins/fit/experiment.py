"""One measurement, and how the fitted parameters act on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.spectra import Spectra
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.fit.symmetrisation import Symmetrised, symmetrise
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.model.chain import Chain
from hamfit.spins.solvers.choice import FitSolver
from hamfit.spins.stm.effect import Stated
from hamfit.spins.stm.elements import Elements

_NUDGE = 1e-4
# Less conductance than this at zero bias, over the amplitude, is too little to show a gap.
_LEAST_ELASTIC = 0.1


@dataclass(frozen=True, eq=False)
class Experiment:
    model: Chain
    data: Spectra
    symmetrised: Symmetrised
    coefficients: Callable[[Array], Array]
    """From the vector of unknowns to the coefficients of `model.terms`."""
    solver: FitSolver
    temperature: float
    modulation: float
    stated: Stated = Stated()  # noqa: RUF009

    @classmethod
    def of(
        cls,
        model: Chain,
        data: Spectra,
        coefficients: Callable[[Array], Array],
        solver: str,
        symmetrised: Symmetrised | None = None,
        stated: Stated | None = None,
        like: FitSolver | None = None,
    ) -> "Experiment":
        """`symmetrised` is `symmetrise(data)`, where the caller has it already."""
        temperature, modulation = data.temperature or 0.0, data.modulation or 0.0
        template = Hamiltonian(model.spins, model.terms, np.ones(len(model.terms)))
        chosen = FitSolver(template, solver, like)
        stated = stated or Stated()
        symmetrised = symmetrised or symmetrise(
            data, stated, float(np.linalg.norm(model.field_vector))
        )
        return cls(model, data, symmetrised, coefficients, chosen, temperature, modulation, stated)

    @property
    def hides_gap(self) -> str:
        """Why a superconducting gap could be there unseen, or "" if it could not."""
        symmetrised, stated = self.symmetrised, self.stated
        is_stated = stated.tip_gap is not None or stated.sample_gap is not None
        if is_stated or "gap" in stated.without or "gap" in symmetrised.found:
            return ""
        if symmetrised.bias[0] > 3 * (symmetrised.bias[1] - symmetrised.bias[0]):
            return "the fitted points do not reach zero bias"
        at_zero = self.data.didv[:, np.argmin(np.abs(self.data.bias))] / np.ravel(symmetrised.rises)
        if np.all(np.nan_to_num(np.abs(at_zero)) < _LEAST_ELASTIC):
            return "the spectra have next to no conductance at zero bias"
        return ""

    def without_doubtful_gap(self) -> "Experiment":
        if not (self.symmetrised.is_doubtful and (measured := self.symmetrised.measured)):
            return self
        return replace(self, symmetrised=replace(measured, found={}))

    def solve(
        self, unknowns: Array, resolution: float, *, cold: bool = False, rough: bool = False
    ) -> Excitations:
        """`cold` leaves excited levels empty, and implies `rough`."""
        return self.solver(*self._problem(unknowns, resolution, cold), rough=rough or cold)

    def elements(self, unknowns: Array, resolution: float) -> Elements:
        return Elements(*self._problem(unknowns, resolution, cold=False))

    def _problem(
        self, unknowns: Array, resolution: float, cold: bool
    ) -> tuple[Hamiltonian, Window]:
        hamiltonian = Hamiltonian(self.model.spins, self.model.terms, self.coefficients(unknowns))
        temperature = 0.0 if cold else self.temperature
        return hamiltonian, Window(float(self.symmetrised.bias[-1]), resolution, temperature)

    def directions(self, unknowns: Array) -> Array:
        """Unknown × term."""
        nudges = _NUDGE * np.eye(len(unknowns))
        rises = self.coefficients(unknowns + nudges) - self.coefficients(unknowns - nudges)
        return rises / (2 * _NUDGE)
