"""The entry point: from scratch, or from the states of the last call."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers.mps.convergence import Convergence
from hamfit.spins.solvers.mps.dmrg import GroundState
from hamfit.spins.solvers.mps.ground import Ground
from hamfit.spins.solvers.mps.limits import refusal
from hamfit.spins.solvers.mps.poles import collect
from hamfit.spins.solvers.mps.search import Search
from hamfit.spins.solvers.mps.spectrum import ProbedLevels
from hamfit.spins.solvers.mps.symmetry import symmetry_of
from hamfit.spins.solvers.mps.thermal import Member, average, neglected

TOLERANCE = 0.01
"""The default bound on the map's error, as a fraction of a site's full step."""
ROUGH = 0.05
"""A tolerance for the early part of a search and for training sets."""
SAFETY = 2.3
"""By default, the estimate of the truncation's error lies this many times below the tolerance."""

_FOLLOWED = 10
"""In tolerances of the largest coefficient: a move over which a held size stays enough."""
_SHARPER, _WIDER, _WARMER, _LONGER = 0.7, 5, 0.2, 1.1
"""Likewise, the changes of the resolution, the temperature and the range."""
_MAX_MEMBERS = 3
_EMPTY = 6
"""A level this many kT above the ground state is not worth following."""
_THERMAL_LIMIT = 2
"""In tolerances: the estimate of what unfollowed levels change, beyond which a map is refused."""


class _Solved(NamedTuple):
    """One occupied multiplet, and what it can be excited to within the window."""

    ground: Ground
    levels: list[ProbedLevels]
    steps: int
    window: Window


@dataclass(frozen=True, eq=False)
class _Held:
    """The last solution, and the problem for which its sizes were found to be enough."""

    solved: list[_Solved]
    hamiltonian: Hamiltonian
    window: Window
    tolerance: float
    is_checked: bool = True

    def suits(self, hamiltonian: Hamiltonian, window: Window, tolerance: float) -> bool:
        checked, unit = self.window, self._unit(hamiltonian)
        return (
            self.is_checked
            and self.is_near(hamiltonian)
            and tolerance == self.tolerance
            and _SHARPER <= window.resolution / (unit * checked.resolution) <= _WIDER
            and abs(window.temperature / unit - checked.temperature)
            <= _WARMER * checked.temperature
            and window.max_energy <= _LONGER * max(unit, 1) * checked.max_energy
        )

    def is_near(self, hamiltonian: Hamiltonian) -> bool:
        checked = self.hamiltonian
        if (hamiltonian.spins, hamiltonian.terms) != (checked.spins, checked.terms):
            return False
        move = np.abs(hamiltonian.coefficients / self._unit(hamiltonian) - checked.coefficients)
        allowed = min(_FOLLOWED * self.tolerance, 0.5) * np.abs(checked.coefficients).max()
        return symmetry_of(hamiltonian) is symmetry_of(checked) and move.max() <= allowed

    def _unit(self, hamiltonian: Hamiltonian) -> float:
        """The common factor of the coefficients, which leaves the states as they are."""
        new, old = (np.abs(x.coefficients).sum() for x in (hamiltonian, self.hamiltonian))
        return new / old if new and old else 1.0


class WarmStart:
    """Pass one to successive calls of `solve` for a model whose coefficients change slowly.

    The first call finds the bond dimension that the tolerance needs. Later calls hold it and begin
    at the last ground state, which is faster and makes the map smooth in the coefficients.
    Convergence is checked anew if the tolerance or the symmetry changes, if the window changes
    much, or if a coefficient moves far enough to need another size.
    """

    def __init__(self) -> None:
        self._held: _Held | None = None

    def recheck(self, draft: "WarmStart | None" = None) -> None:
        """Make the next call check its convergence, however little has changed.

        It carries on from the states held here, or in `draft`.
        """
        held = (draft or self)._held
        self._held = held and replace(held, is_checked=False)

    def inherit(self, other: "WarmStart", wider: Hamiltonian, embedding: Array) -> None:
        """Begin from the states of a model with fewer terms. `embedding` is its × `wider`'s."""
        if held := other._held:
            checked = replace(wider, coefficients=held.hamiltonian.coefficients @ embedding)
            self._held = replace(held, hamiltonian=checked)

    def state_near(self, hamiltonian: Hamiltonian) -> GroundState | None:
        held = self._held
        return held.solved[0].ground.state if held and held.is_near(hamiltonian) else None


def solve(
    hamiltonian: Hamiltonian,
    window: Window,
    *,
    warm: WarmStart | None = None,
    tolerance: float = TOLERANCE,
    safety: float = SAFETY,
) -> Excitations:
    """The spectrum at every site.

    Seen at `window.resolution`, each site's steps are right to `tolerance` of their full height.
    Raises `HamfitError` if the model is too large or the map does not converge.
    """
    if reason := refusal(hamiltonian, window):
        raise HamfitError(reason)
    warm = warm or WarmStart()
    search = Search(hamiltonian, symmetry_of(hamiltonian), window)
    convergence = Convergence(search, tolerance, safety)
    held, solved = warm._held, None
    if held and held.suits(hamiltonian, window, tolerance):
        solved = _follow(convergence, held)
    if held is None or solved is None:
        # A recheck confirms the held size, or carries on from it.
        resumed = held if held and not held.is_checked and held.is_near(hamiltonian) else None
        solved = _occupy(convergence, resumed)
        checked = replace(hamiltonian, coefficients=np.array(hamiltonian.coefficients))
        held = _Held([], checked, window, tolerance)
    warm._held = replace(held, solved=solved)
    return average(_members(solved), window)


def _members(solved: list[_Solved]) -> list[Member]:
    return [
        (x.ground, collect(x.ground, x.levels, x.window, is_ground=x is solved[0])) for x in solved
    ]


def _follow(convergence: Convergence, held: _Held) -> list[_Solved] | None:
    """The held states, moved to the new coefficients. None if they no longer serve."""
    search, window, first = convergence.search, convergence.window, held.solved[0]
    if (first.ground.operators, first.window) == (search.operators, window):
        # The same model, perhaps with more terms that are zero, whose slopes are wanted.
        wider = search.hamiltonian
        return [x._replace(ground=replace(x.ground, hamiltonian=wider)) for x in held.solved]
    solved: list[_Solved] = []
    for before, _, steps, _ in held.solved:
        ground = search.relax(before.state.left, before.state)
        tentative = convergence.excite(ground, steps, check=False)
        if not ground.state.converged or (not solved and tentative.is_undercut):
            return None
        solved.append(_Solved(ground, tentative.levels(), steps, window))
    is_enough = neglected(_members(solved), window) <= _THERMAL_LIMIT * convergence.tolerance
    return solved if is_enough else None


def _occupy(convergence: Convergence, held: _Held | None) -> list[_Solved]:
    """The ground multiplet and, where they would show, the lowest ones of neighbouring charges."""
    search, window = convergence.search, convergence.window
    solved: list[_Solved] = []
    charge = None
    while True:
        start = None
        if held and not solved:
            first = held.solved[0]
            start = first.ground.state, first.steps, held.tolerance <= convergence.tolerance
        solved.append(_Solved(*convergence.run(charge, start), window))
        change = neglected(members := _members(solved), window)
        if change <= convergence.tolerance or len(members) == _MAX_MEMBERS:
            break
        other = search.next_charge([ground for ground, _ in members])
        if (
            other is None
            or other.state.energy - members[0][0].state.energy
            > _EMPTY * BOLTZMANN * window.temperature
        ):
            break
        charge = other.state.charge
    if change > _THERMAL_LIMIT * convergence.tolerance:
        raise HamfitError(
            f"At {window.temperature:.3g} K this model occupies more levels than the MPS solver "
            f"can follow, and they would change the map by about {change:.0%} of a step. Use the "
            "exact solver if the model is small enough, or give no temperature to ignore them."
        )
    return solved
