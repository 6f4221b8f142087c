"""Enlarge the state until the map stops changing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.spins.solvers.mps.dmrg import GroundState
from hamfit.spins.solvers.mps.ground import DEGENERATE, Ground
from hamfit.spins.solvers.mps.limits import affordable
from hamfit.spins.solvers.mps.search import Search
from hamfit.spins.solvers.mps.spectrum import ProbedLevels, excite
from hamfit.spins.solvers.mps.symmetry import FULL

# Multiplets on a bond: at first under SU(2), where each holds several states; at first otherwise;
# and at most. Each enlargement is by a factor that about halves the error.
_FIRST_MULTIPLETS, _FIRST_STATES, _MAX_SIZE, _GROWTH = 6, 12, 300, 1.5
_FIRST_STEPS = 11
# The error that is left is about this share of the last enlargement's change. The Lanczos run is
# long enough when its last quarter changes the map by less than the second share of the tolerance.
_LEFT_OVER, _SETTLED = 0.6, 0.7


@dataclass(frozen=True, eq=False)
class TentativeMap:
    """The map at one bond dimension, before it is known to have converged."""

    step_map: Array
    steps: int
    is_settled: bool
    """Whether memory allowed as many Lanczos steps as the map needs."""
    is_undercut: bool
    """Whether a level lies below the state."""
    levels: Callable[[], list[ProbedLevels]]


class Convergence:
    """The estimate of the truncation's error must be `safety` times below the `tolerance`."""

    def __init__(self, search: Search, tolerance: float, safety: float) -> None:
        self.search, self.tolerance = search, tolerance
        self._allowed_change = tolerance / (safety * _LEFT_OVER)
        self.window = search.window
        self.full_steps = np.array([[spin * (spin + 1) / 3] for spin in search.hamiltonian.spins])

    def run(
        self, charge: int | None = None, start: tuple[GroundState, int, bool] | None = None
    ) -> tuple[Ground, list[ProbedLevels], int]:
        """The ground state or the lowest state of `charge`, its levels, and the Lanczos steps.

        `start` is an earlier state, its steps, and whether its size was enough at this tolerance.
        """
        search, is_ground = self.search, charge is None
        size, steps = _FIRST_MULTIPLETS if search.symmetry is FULL else _FIRST_STATES, _FIRST_STEPS
        if start:
            state, steps, was_enough = start
            size = max(size, round(state.size / _GROWTH) if was_enough else state.size)
            ground = search.relax(state.left, size)
        else:
            ground = search.first(size) if charge is None else search.at(charge, size)
        before, change = None, np.inf
        while affordable(ground, steps):
            tentative = None  # Frees the last Lanczos basis before the next is built.
            tentative = self.excite(ground, steps, check=True)
            is_undercut = is_ground and tentative.is_undercut
            if is_undercut and (lower := search.descend(ground, size)) is not ground:
                ground, before = lower, None
                continue
            if not tentative.is_settled:
                break
            steps = tentative.steps
            change = np.inf if before is None else self._error(tentative.step_map - before)
            if ground.state.converged and not is_undercut and change < self._allowed_change:
                if (lower := self._lower_rival(ground)) is ground:
                    return ground, tentative.levels(), steps
                ground, before = lower, None
                continue
            # Give up now if even a fourfold gain from each enlargement would come too late.
            needed = 1 if before is None else np.log(max(change / self.tolerance, 4)) / np.log(4)
            if size > _MAX_SIZE or not affordable(ground, steps, _GROWTH ** (2 * needed)):
                break
            before, size = tentative.step_map, round(_GROWTH * size)
            ground = search.relax(ground.state.left, size)
        outcome = (
            f"still changed by {change:.1%} of a step" if change < np.inf else "had not settled"
        )
        raise HamfitError(
            f"The map of these {len(self.full_steps)} sites {outcome} at bond dimension "
            f"{ground.bond_dimension}, and reaching {self.tolerance:.1%} would take too much "
            f"memory. Use a larger width than {self.window.resolution:.2g} meV, a smaller bias "
            f"range than {self.window.max_energy:.3g} mV, or fewer sites."
        )

    def excite(self, ground: Ground, steps: int, *, check: bool) -> TentativeMap:
        probes, window = ground.symmetry.probes, self.window
        neglect = 0.1 * self.tolerance * self.full_steps.min()
        settled = _SETTLED * self.tolerance * self.full_steps / len(probes) if check else None
        maps, lowest, is_settled = [], 0.0, True
        finished: list[ProbedLevels] = []
        for probe in probes:
            krylov = excite(ground, probe, window, steps=steps, settled=settled)
            maps.append(krylov.step_map(window))
            steps, is_settled = krylov.steps, is_settled and krylov.is_settled
            lowest = krylov.energies.min(initial=lowest)
            if probe is not probes[-1]:  # Only one Lanczos basis at a time fits in memory.
                finished.append(krylov.levels(window, neglect))
                del krylov
        return TentativeMap(
            np.sum(maps, axis=0),
            steps,
            is_settled,
            lowest < -self.tolerance * window.resolution,
            lambda: [*finished, krylov.levels(window, neglect)],
        )

    def _error(self, difference: Array) -> float:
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
