"""Enlarge the state until the map stops changing."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.spins.mps.ground import DEGENERATE, Ground
from hamfit.spins.mps.limits import affordable
from hamfit.spins.mps.search import Search
from hamfit.spins.mps.spectrum import Levels, excite, step_map
from hamfit.spins.mps.symmetry import FULL

_GROWTH = 1.5
_FIRST_STEPS = 11
_MAX_SIZE = 300
# The error about halves with each enlargement, so the last change estimates it. This is a margin.
_SETTLED = 0.7


class Convergence:
    def __init__(self, search: Search, tolerance: float, progress: Progress) -> None:
        self.search, self.tolerance, self.progress = search, tolerance, progress
        self.window = search.window
        self.full_steps = np.array([[spin * (spin + 1) / 3] for spin in search.hamiltonian.spins])

    def run(self, charge: int | None = None) -> tuple[Ground, list[Levels], int]:
        """The ground state or the lowest state of `charge`, its levels, and the Lanczos steps."""
        search, is_ground = self.search, charge is None
        size, steps = 6 if search.symmetry is FULL else 12, _FIRST_STEPS
        self.progress("Ground state", 0.0)
        ground = search.first(size) if charge is None else search.at(charge, size)
        before, change = None, np.inf
        while affordable(ground, steps):
            levels = self.excite(ground, steps, check=True)
            is_undercut = is_ground and self.lies_below(levels)
            if is_undercut and (lower := search.descend(ground, size)) is not ground:
                ground, before = lower, None
                continue
            if self._error(sum(x.unsettled for x in levels)) > _SETTLED * self.tolerance:
                steps, levels = round(1.3 * steps), []
                continue
            current = sum(step_map(x.energies, x.weights, self.window) for x in levels)
            change = np.inf if before is None else self._error(current - before)
            if ground.state.converged and not is_undercut and change < _SETTLED * self.tolerance:
                if (lower := self._lower_rival(ground)) is ground:
                    return ground, levels, steps
                ground, before = lower, None
                continue
            # Give up now if even a fourfold gain from each enlargement would come too late.
            needed = 1 if before is None else np.log(max(change / self.tolerance, 4)) / np.log(4)
            if size > _MAX_SIZE or not affordable(ground, steps, _GROWTH ** (2 * needed)):
                break
            before, size, levels = current, round(_GROWTH * size), []
            ground = search.relax(ground.state.left, size)
        state = f"still changed by {change:.1%} of a step" if change < np.inf else "had not settled"
        raise HamfitError(
            f"The map of these {len(self.full_steps)} sites {state} at bond dimension "
            f"{ground.bond_dimension}, and reaching {self.tolerance:.1%} would take too much "
            f"memory. Use a larger width than {self.window.resolution:.2g} meV, a smaller bias "
            f"range than {self.window.max_energy:.3g} mV, or fewer sites."
        )

    def excite(self, ground: Ground, steps: int, *, check: bool) -> list[Levels]:
        neglect = 0.1 * self.tolerance * self.full_steps.min()
        return excite(
            ground, self.window, steps=steps, neglect=neglect, check=check, progress=self.progress
        )

    def lies_below(self, levels: list[Levels]) -> bool:
        """Whether the supposed ground state has a level under it."""
        lowest = min(x.energies.min(initial=0) for x in levels)
        return lowest < -self.tolerance * self.window.resolution

    def _error(self, difference: Array | float) -> float:
        return np.abs(difference / self.full_steps).max()

    def _lower_rival(self, ground: Ground) -> Ground:
        rival = self.search.rival(ground, self.tolerance)
        if rival and rival.state.energy > ground.state.energy - DEGENERATE * self.window.resolution:
            raise HamfitError(
                "This model has several ground states with different spectra, as a uniform ring "
                "of an odd number of sites does, and the MPS solver follows only one. Use the "
                "exact solver, or make one coupling differ from the others."
            )
        return rival or ground
