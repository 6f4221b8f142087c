"""The choice between solvers."""

from dataclasses import replace

from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.spins import exact
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.hamiltonian import Hamiltonian

# Past these numbers of states the MPS solver is chosen: for a result, and for a search.
_EXACT_UP_TO = 45_000
_EXACT_SEARCH_UP_TO = 20_000


class Solver:
    """Solves one model again and again, as its coefficients change."""

    def __init__(self, hamiltonian: Hamiltonian, window: Window, name: str = "auto") -> None:
        if name not in ("auto", "exact", "mps"):
            raise HamfitError(f"The solver is {name!r}; choose auto, exact or mps.")
        states = exact.size(hamiltonian)
        self.is_exact = self._searches_exactly = True
        too_large = exact.refusal(hamiltonian)
        if name == "exact" and too_large:
            raise HamfitError(too_large)
        if name == "mps" or (name == "auto" and states > _EXACT_SEARCH_UP_TO):
            from hamfit.spins import mps

            reason = mps.refusal(hamiltonian, window)
            if reason and (name == "mps" or too_large):
                raise HamfitError(reason if name == "mps" else f"{too_large} {reason}")
            if not reason:
                self._searches_exactly = False
                self.is_exact = name == "auto" and states <= _EXACT_UP_TO
                self._warm = {True: mps.WarmStart(), False: mps.WarmStart()}
        self._may_fall_back = name == "auto" and not too_large
        self.effort = states if self.is_exact else 1000 * hamiltonian.n_sites
        """Roughly proportional to the time of one solution."""

    def __call__(
        self,
        hamiltonian: Hamiltonian,
        window: Window,
        *,
        rough: bool = False,
        progress: Progress = silent,
    ) -> Excitations:
        """`rough` allows an error of a few per cent of a step."""
        if self._searches_exactly if rough else self.is_exact:
            return exact.solve(hamiltonian, window)
        from hamfit.spins import mps

        try:
            return mps.solve(
                hamiltonian,
                replace(window, temperature=0.0) if rough else window,
                warm=self._warm[rough],
                tolerance=mps.ROUGH if rough else mps.TOLERANCE,
                progress=progress,
            )
        except HamfitError:
            if not self._may_fall_back:
                raise
            return exact.solve(hamiltonian, window)

    def recheck(self) -> None:
        """Make the next solution check its own convergence afresh."""
        if not self.is_exact:
            self._warm[False].recheck()
