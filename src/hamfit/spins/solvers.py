"""The choice between solvers."""

from typing import Literal

from hamfit.core.errors import HamfitError
from hamfit.spins import exact
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.hamiltonian import Hamiltonian

SolverName = Literal["auto", "exact", "mps"]


class Solver:
    """Solves one model again and again, as its coefficients change."""

    def __init__(self, hamiltonian: Hamiltonian, window: Window, name: str = "auto") -> None:
        if name not in ("auto", "exact", "mps"):
            raise HamfitError(f"The solver is {name!r}; choose auto, exact or mps.")
        if reason := exact.refusal(hamiltonian):
            raise HamfitError(reason)
        self.effort = exact.size(hamiltonian)
        """Roughly proportional to the time of one solution."""

    def __call__(self, hamiltonian: Hamiltonian, window: Window) -> Excitations:
        return exact.solve(hamiltonian, window)
