"""Choose a basis, find the occupied levels, and collect their transitions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from math import ceil, prod
from weakref import WeakKeyDictionary

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Excitations, Slopes, Window
from hamfit.spins.hamiltonian import Hamiltonian, Term
from hamfit.spins.solvers.angular import pair_energies
from hamfit.spins.solvers.exact.levels import Blocks, OccupiedLevels
from hamfit.spins.solvers.exact.product import ProductBasis
from hamfit.spins.solvers.exact.sectors import DENSE_UP_TO, Basis
from hamfit.spins.solvers.exact.total_spin import TotalSpinBasis
from hamfit.spins.solvers.exact.transitions import Response, Transitions, diagonal, lanczos_steps
from hamfit.spins.solvers.merging import grid_for, node_count
from hamfit.spins.solvers.symmetry import invariance

MAX_STATES = 150_000
THERMAL_REACH = 9.0
"""Levels this many kT up hold under 0.02% of the ground state's population."""
# A rough map, right to a few per cent, needs this share of that reach and of the Lanczos steps.
_ROUGH = 0.6
# Frustration packs levels this much closer than in the chain on which the step count is set.
_CROWDING = 4
# Couplings up to this share of the weakest bond leave a chain's levels in their order of spin.
_WEAK = 0.25
# From this many transitions on, merging them takes less time than it saves.
_MANY = 5000
# From this many states times occupied excited levels on, slopes take most of a fit.
_HEAVY = 5000


def size(hamiltonian: Hamiltonian) -> int:
    """The number of states in the largest sector that the ground state's spectrum needs."""
    basis = basis_for(hamiltonian.spins, hamiltonian.terms)
    first = basis.labels[0]
    return max(basis.size(label) for label in (first, *basis.targets(first)))


def refusal(hamiltonian: Hamiltonian) -> str | None:
    """Why the model is too large, or None."""
    if (states := size(hamiltonian)) <= MAX_STATES:
        return None
    return (
        f"The exact solver would need {states:,.3g} states for these {hamiltonian.n_sites} sites "
        f"and takes {MAX_STATES:,}: a Heisenberg chain of 22 spins 1/2, or of 14 spins 1."
    )


def solve(
    hamiltonian: Hamiltonian, window: Window, *, rough: bool = False, for_fit: bool = False
) -> Excitations:
    """Each site's steps, right to 0.1% of their full height, or to a few per cent if `rough`.

    `for_fit` lets a warm model's slopes be rough, to 2%, which takes a tenth of the time.
    """
    work = _SURVEYED.pop(hamiltonian, None)
    if work is None or rough or work.window != window:
        work = _Work(hamiltonian, window, _ROUGH if rough else 1)
    blocks, steps = work.blocks, work.steps
    if work.may_be_cold:
        cold = _collect(
            blocks,
            blocks.ground_level(blocks.basis.labels[0]),
            replace(window, temperature=0.0),
            steps,
        )
        if cold.gap > work.reach * work.kt:
            return cold
    occupied = work.occupied
    excited = sum(len(x.energies) for x in occupied) - 1
    if rough or not for_fit or size(hamiltonian) * excited < _HEAVY:
        return _collect(blocks, occupied, window, steps)
    found, grid = _collect(blocks, occupied, window, steps), grid_for(window)

    def slopes(along: Array | None = None) -> Slopes:
        quick = solve(hamiltonian, window, rough=True)
        return grid.shares(quick.energies).of_slopes(quick.slopes(along))

    weights = grid.shares(found.energies).of_weights(found.weights)
    return Excitations(grid.nodes, weights, found.gap, found.solver, slopes)


def krylov_sizes(hamiltonian: Hamiltonian, window: Window) -> list[tuple[int, int, int]]:
    """For each pair of sectors that `solve` will join: the states, probed states and finals."""
    work = _SURVEYED[hamiltonian] = _Work(hamiltonian, window, 1)
    basis, sizes = work.blocks.basis, []
    counts = {basis.labels[0]: 1}
    if work.kt and not work.may_be_cold:
        counts = {x.label: len(x.energies) for x in work.occupied}
    for label, count in counts.items():
        for states in map(basis.size, basis.targets(label)):
            starts = count * len(basis.spins)
            sizes.append((states, starts, min(states, work.steps * starts)))
    return sizes


class _Work:
    """The first part of a solution. `share` is of the usual thermal reach and Lanczos steps."""

    def __init__(self, hamiltonian: Hamiltonian, window: Window, share: float) -> None:
        if reason := refusal(hamiltonian):
            raise HamfitError(reason)
        basis = basis_for(hamiltonian.spins, hamiltonian.terms)
        self.window, self.blocks = window, Blocks(basis, hamiltonian.coefficients)
        self.kt, self.reach = BOLTZMANN * window.temperature, share * THERMAL_REACH
        self._ordered, scale = ordered_from(hamiltonian, basis), self.blocks.scale
        is_chain = isinstance(basis, TotalSpinBasis) and self._ordered < np.inf
        sharpness = scale / max(window.resolution, 1e-300) * (1 if is_chain else _CROWDING)
        self.steps = ceil(share * lanczos_steps(basis, sharpness))
        # The chain's gap falls with its length. Where it is sure to be in reach, a try is saved.
        is_gapped = self.reach * self.kt < 6 * scale / len(basis.spins)
        self.may_be_cold = is_chain and basis.spins[0] == 0.5 and is_gapped

    @cached_property
    def occupied(self) -> list[OccupiedLevels]:
        return self.blocks.occupied(self.kt, self.reach, self._ordered)


_SURVEYED: WeakKeyDictionary[Hamiltonian, _Work] = WeakKeyDictionary()
"""What a forecast has begun, for the solution to finish."""


@lru_cache(maxsize=32)
def basis_for(spins: tuple[float, ...], terms: tuple[Term, ...]) -> Basis:
    # Couplings between distant sites fill the matrices of the total-spin basis.
    states = prod(round(2 * spin + 1) for spin in spins)
    near = all(0 < abs(x.sites[0] - x.sites[-1]) <= (3 if states > 4096 else 12) for x in terms)
    if near and len(set(spins)) == 1 and invariance(spins, terms).isotropic:
        return TotalSpinBasis(spins, terms)
    return ProductBasis(spins, terms, in_sectors=states > DENSE_UP_TO / 2)


def ordered_from(hamiltonian: Hamiltonian, basis: Basis) -> float:
    """The label beyond which each sector lies above the last. Infinite where that is not known."""
    if isinstance(basis, ProductBasis):  # Every multiplet has a member with the smallest S^z.
        return 0 if basis.is_isotropic else np.inf
    # An antiferromagnetic chain's energy rises with its total spin (Lieb and Mattis).
    spin, further = hamiltonian.spins[0], 0.0
    bonds = np.zeros((hamiltonian.n_sites - 1, round(2 * spin) + 1))
    for term, value in zip(hamiltonian.terms, hamiltonian.coefficients.tolist(), strict=True):
        energies = value * pair_energies(term.operator, (spin, spin))
        if abs(term.sites[0] - term.sites[1]) == 1:
            bonds[min(term.sites)] += energies
        elif value:
            further = max(further, np.abs(np.diff(energies)).max())
    is_ordered = further < _WEAK * np.diff(bonds).min()
    return round(2 * spin) * (hamiltonian.n_sites % 2) if is_ordered else np.inf


def _collect(
    blocks: Blocks, occupied: list[OccupiedLevels], window: Window, steps: int
) -> Excitations:
    pairs = [(levels, to) for levels in occupied for to in blocks.basis.targets(levels.label)]
    ground, kt = min(x.energies[0] for x in occupied), BOLTZMANN * window.temperature
    counts = [_poles(blocks.basis, levels, target, steps) for levels, target in pairs]
    # Transitions by the thousand are merged, and made again for the slopes instead of being kept.
    grid = grid_for(window) if sum(counts) > max(_MANY, 2 * node_count(window)) else None
    kept, parts, firsts = [], [], []
    for n, pair in enumerate(pairs):
        channel = Transitions(blocks, *pair, steps)
        firsts.append((channel.first_step(ground), n))
        if grid:
            parts.append(grid.shares(channel.energies).of_weights(channel.weights))
        else:
            parts.append(channel.weights)
            kept.append(channel)
    (gap, pole), first = min(firsts)

    def join(parts: Sequence[Array]) -> Array:
        return np.sum(parts, axis=0) if grid else np.concatenate(parts, axis=-1)

    def slopes(along: Array | None = None) -> Slopes:
        along = np.eye(len(blocks.coefficients)) if along is None else along
        origins = {x.label: Response(blocks, x, along) for x in occupied}
        mean_shift = sum(diagonal(origins[x.label].perturbations) @ x.populations for x in occupied)
        found = []
        for n, (levels, target) in enumerate(pairs):
            channel = kept[n] if kept else Transitions(blocks, levels, target, steps)
            own_pole = pole if n == first else 0
            pieces = channel.slopes(origins[levels.label], kt, np.asarray(mean_shift), own_pole)
            if grid:
                pieces = map(grid.shares(channel.energies).of_slopes, pieces)
            fields = zip(*((x.weights, x.shifts, x.gap) for x in pieces), strict=True)
            found.append([np.concatenate(field) for field in fields])
        weights, shifts, gaps = zip(*found, strict=True)
        return Slopes(join(weights), join(shifts), gaps[first])

    energies = grid.nodes if grid else np.concatenate([channel.energies for channel in kept])
    return Excitations(energies, join(parts), gap, "exact", slopes)


def _poles(basis: Basis, levels: OccupiedLevels, target: int, steps: int) -> int:
    count = len(levels.energies)
    return count * min(basis.size(target), steps * count * len(basis.spins))
