"""Enlarge the state until the map stops changing."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.spins.excitations import Excitations, Slopes, Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.mps.dmrg import GroundState
from hamfit.spins.mps.limits import affordable, refusal
from hamfit.spins.mps.search import Search
from hamfit.spins.mps.slopes import Response
from hamfit.spins.mps.spectrum import DEGENERATE, VISIBLE, Ground, Levels, excite, step_map
from hamfit.spins.mps.symmetry import FULL, NONE, symmetry_of

TOLERANCE = 0.01
"""The default bound on the map's error, as a fraction of a site's full step."""
ROUGH = 0.05
"""A tolerance for the early part of a search and for training sets."""

_GROWTH = 1.5
_FIRST_STEPS = 10
# The error halves or better with each enlargement, so the last change bounds it. This is a margin.
_SETTLED = 0.7


@dataclass(frozen=True, eq=False)
class _Held:
    problem: tuple[object, ...]
    checked_at: Array
    state: GroundState
    steps: int


class WarmStart:
    """Pass one to successive calls of `solve` for a model whose coefficients change slowly.

    The first call finds the bond dimension that the tolerance needs. Later calls hold it and begin
    at the last ground state, which is faster and makes the map smooth in the coefficients.
    Convergence is checked anew if the tolerance, the window or the symmetry changes, or if a
    coefficient moves by half of the largest one.
    """

    def __init__(self) -> None:
        self._held: _Held | None = None

    def recheck(self) -> None:
        """Make the next call check its convergence. Do this before reporting a result."""
        self._held = None


def solve(
    hamiltonian: Hamiltonian,
    window: Window,
    *,
    warm: WarmStart | None = None,
    tolerance: float = TOLERANCE,
    progress: Progress = silent,
) -> Excitations:
    """The spectrum of the ground multiplet at every site.

    Seen at `window.resolution`, each site's steps are right to `tolerance` of their full height.
    Raises `HamfitError` if the model is too large or the map does not converge.
    """
    if reason := refusal(hamiltonian, window):
        raise HamfitError(reason)
    warm = warm or WarmStart()
    run = _Run(hamiltonian, window, tolerance, progress)
    problem = (hamiltonian.spins, hamiltonian.terms, run.search.symmetry, window, tolerance)
    held, coefficients = warm._held, np.array(hamiltonian.coefficients)
    if held and held.problem == problem and _is_near(coefficients, held.checked_at):
        ground = run.search.relax(held.state.left, held.state)
        levels = run.excite(ground, held.steps, check=False)
        if ground.state.converged and not run.lies_below(levels):
            warm._held = replace(held, state=ground.state)
            return _collect(ground, levels, window)
    ground, levels, steps = run.converge()
    warm._held = _Held(problem, coefficients, ground.state, steps)
    return _collect(ground, levels, window)


def _is_near(coefficients: Array, before: Array) -> bool:
    return np.abs(coefficients - before).max(initial=0) <= 0.5 * np.abs(before).max(initial=0)


class _Run:
    def __init__(
        self, hamiltonian: Hamiltonian, window: Window, tolerance: float, progress: Progress
    ) -> None:
        self.window, self.tolerance, self.progress = window, tolerance, progress
        self.search = Search(hamiltonian, symmetry_of(hamiltonian), window)
        self.full_steps = np.array([[spin * (spin + 1) / 3] for spin in hamiltonian.spins])

    def converge(self) -> tuple[Ground, list[Levels], int]:
        size, steps = 6 if self.search.symmetry is FULL else 12, _FIRST_STEPS
        self.progress("Ground state", 0.0)
        ground, before, change = self.search.first(size), None, np.inf
        while True:
            if not affordable(ground, steps):
                raise self._failure(ground, change)
            levels = self.excite(ground, steps, check=True)
            if self.lies_below(levels):
                lower = self.search.descend(ground, size)
                if lower is not ground:
                    ground, before = lower, None
                    continue
            if self._error(sum(x.unsettled for x in levels)) > 0.5 * self.tolerance:
                steps = round(1.4 * steps)
                continue
            steps_map = sum(step_map(x.energies, x.weights, self.window) for x in levels)
            change = np.inf if before is None else self._error(steps_map - before)
            is_sound = ground.state.converged and not self.lies_below(levels)
            if is_sound and change < _SETTLED * self.tolerance:
                rival = self.search.rival(ground, self.tolerance)
                if rival is None:
                    return ground, levels, steps
                if rival.state.energy > ground.state.energy - DEGENERATE * self.window.resolution:
                    raise HamfitError(
                        "This model has several ground states with different spectra, as a uniform "
                        "ring of an odd number of sites does, and the MPS solver follows only one. "
                        "Use the exact solver, or make one coupling differ from the others."
                    )
                ground, before = rival, None
                continue
            # Give up now if even a fourfold gain from each enlargement would come too late.
            needed = 1 if before is None else np.log(max(change / self.tolerance, 4)) / np.log(4)
            if not affordable(ground, steps, _GROWTH ** (2 * needed)) or size > 300:
                raise self._failure(ground, change)
            before, size = steps_map, round(_GROWTH * size)
            del levels
            ground = self.search.relax(ground.state.left, size)

    def excite(self, ground: Ground, steps: int, *, check: bool) -> list[Levels]:
        probes, done = self.search.symmetry.probes, count()
        stage = f"Spectra at bond dimension {_bond_dimension(ground)}"
        return [
            excite(
                ground,
                probe,
                self.window,
                steps=steps,
                neglect=0.1 * self.tolerance * self.full_steps.min(),
                check=check,
                tick=lambda: self.progress(stage, next(done) / (steps * len(probes))),
            )
            for probe in probes
        ]

    def lies_below(self, levels: list[Levels]) -> bool:
        """Whether the supposed ground state has a level under it."""
        lowest = min(x.energies.min(initial=0) for x in levels)
        return lowest < -self.tolerance * self.window.resolution

    def _error(self, difference: Array | float) -> float:
        return np.abs(difference / self.full_steps).max()

    def _failure(self, ground: Ground, change: float) -> HamfitError:
        state = f"still changed by {change:.1%} of a step" if change < np.inf else "had not settled"
        return HamfitError(
            f"The map of these {len(self.full_steps)} sites {state} at bond dimension "
            f"{_bond_dimension(ground)}, and reaching {self.tolerance:.1%} would take too much "
            f"memory. Use a larger width than {self.window.resolution:.2g} meV, a smaller bias "
            f"range than {self.window.max_energy:.3g} mV, or fewer sites."
        )


def _bond_dimension(ground: Ground) -> int:
    multiplicity = ground.operators[0].symmetry.multiplicity
    return max(sum(multiplicity(c) * n for c, n in x.right.items()) for x in ground.state.left)


def _collect(ground: Ground, found: list[Levels], window: Window) -> Excitations:
    levels = [replace(x, energies=_with_ground_multiplet(ground, x, window)) for x in found]
    energies = np.concatenate([x.energies for x in levels])
    weights = np.hstack([x.weights for x in levels])
    inelastic = np.where((energies > 0) & (weights.max(axis=0) > VISIBLE), energies, np.inf)
    lowest = int(np.argmin(inelastic))

    def slopes() -> Slopes:
        response = Response(ground, window)
        parts = zip(*(response.slopes(x) for x in levels if len(x.energies)), strict=True)
        weight_slopes, shifts, moves = (np.concatenate(part, axis=-1) for part in parts)
        return Slopes(weight_slopes, shifts, moves[:, lowest])

    name = f"mps (bond dimension {_bond_dimension(ground)})"
    return Excitations(energies, weights, float(inelastic[lowest]), name, slopes)


def _with_ground_multiplet(ground: Ground, levels: Levels, window: Window) -> Array:
    """The energies, with zero for the levels that only the truncation sets apart from zero."""
    hamiltonian, symmetry = ground.hamiltonian, ground.operators[0].symmetry
    energies = np.where(levels.energies < 1e-4 * window.resolution, 0, levels.energies)
    in_field = any(
        value and term.operator.startswith("spin_")
        for term, value in zip(hamiltonian.terms, hamiltonian.coefficients, strict=True)
    )
    is_kramers = symmetry is not FULL and not in_field and round(2 * sum(hamiltonian.spins)) % 2
    if is_kramers and levels.probe.charge == 2 * ground.state.charge:
        partner = slice(2 if symmetry is NONE else 1)
        energies[partner] *= energies[partner] > 0.1 * window.resolution
    return energies
