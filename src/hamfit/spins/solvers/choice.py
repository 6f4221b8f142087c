"""The choice between solvers."""

from dataclasses import replace

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.spins import tip_field
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers import exact
from hamfit.spins.solvers.observables import Observables
from hamfit.spins.solvers.symmetry import invariance

# Past these numbers of states the MPS solver is chosen. A fit repeats the work many times, and
# keeps several solutions in memory.
EXACT_MAP_UP_TO = 45_000
EXACT_FIT_UP_TO = 20_000


class Solver:
    """Solves one model again and again, as its coefficients change."""

    def __init__(
        self, hamiltonian: Hamiltonian, window: Window, name: str, exact_up_to: int
    ) -> None:
        if name not in ("auto", "exact", "mps"):
            raise HamfitError(f"The solver is {name!r}; choose auto, exact or mps.")
        states, too_large = exact.size(hamiltonian), exact.refusal(hamiltonian)
        if name == "exact" and too_large:
            raise HamfitError(too_large)
        self.is_exact = name == "exact" or (name == "auto" and states <= exact_up_to)
        self._may_fall_back = name == "auto" and not too_large
        if not self.is_exact:
            from hamfit.spins.solvers import mps

            reason = mps.refusal(hamiltonian, window)
            if reason and not self._may_fall_back:
                raise HamfitError(reason if name == "mps" else f"{too_large} {reason}")
            self.is_exact = bool(reason)
            self._warm = {True: mps.WarmStart(), False: mps.WarmStart()}
        # Larger spins have low multiplets, at a chain's ends, and each has a spectrum of its own.
        is_isotropic = invariance(hamiltonian.spins, hamiltonian.terms).isotropic
        channels = 4 if is_isotropic and min(hamiltonian.spins) > 0.5 else 1
        self.effort = states * channels if self.is_exact else 1000 * hamiltonian.n_sites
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
        return tip_field.excitations(lambda x: self._solve(x, window, rough, progress), hamiltonian)

    def observables(self, hamiltonian: Hamiltonian, along: Array) -> Observables:
        """The levels and the ground state, with derivatives along rows of direction × term."""
        if self.is_exact:
            return exact.observables(hamiltonian, along)
        from hamfit.spins.solvers import mps

        return mps.observables(hamiltonian, along, self._warm[False])

    def _solve(
        self, hamiltonian: Hamiltonian, window: Window, rough: bool, progress: Progress
    ) -> Excitations:
        if self.is_exact:
            return exact.solve(hamiltonian, window, rough=rough)
        from hamfit.spins.solvers import mps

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
