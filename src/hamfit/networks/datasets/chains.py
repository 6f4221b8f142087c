"""Random chains and their levels. Chain i depends only on the recipe and on i."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.networks.datasets.recipe import Family, TrainingRecipe
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.hamiltonian import Hamiltonian, heisenberg_chain
from hamfit.spins.solvers import exact, mps
from hamfit.spins.stm.steps import blur_width

LEVELS = 80
# Past this many states a rough matrix product state is the quicker solver.
_EXACT_STATES = 8000
_REDRAWS = 2
# Seconds on one core, measured on 4 to 40 sites.
_A_CHAIN, _AN_EXACT_STATE, _A_PAIR_OF_MPS_SITES = 1e-3, 1.2e-5, 6e-4


@dataclass(frozen=True, eq=False)
class Solved:
    """Chains of one length, in meV. Levels rise in energy, and spare ones have no weight."""

    couplings: Array
    """Chain × bond."""
    energies: Array
    """Chain × level."""
    weights: Array
    """Chain × site × level. A site's weights sum to 1/4 for S = 1/2."""

    def __len__(self) -> int:
        return len(self.couplings)

    def __getitem__(self, rows: Array | slice) -> "Solved":
        return Solved(self.couplings[rows], self.energies[rows], self.weights[rows])

    @property
    def n_sites(self) -> int:
        return self.weights.shape[1]

    def stretched(self, factors: Array) -> "Solved":
        """Every energy of each chain times its factor, which leaves the weights as they are."""
        factors = factors.astype(np.float32)[:, None]
        return Solved(self.couplings * factors, self.energies * factors, self.weights)

    @classmethod
    def joined(cls, parts: list["Solved"]) -> "Solved":
        columns = zip(*((x.couplings, x.energies, x.weights) for x in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Piece:
    """Consecutive chains of one length: what a worker is handed, and what is saved at once."""

    family: Family
    n_sites: int
    start: int
    stop: int


def pieces(recipe: TrainingRecipe) -> Iterator[Piece]:
    start = 0
    for family in recipe.chains:
        share, extra = divmod(family.count, len(family.sites))
        for place, n_sites in enumerate(family.sites):
            stop = start + share + (place < extra)
            # A few tenths of a second each.
            size = int(
                np.clip(64 * 2.0 ** (12 - n_sites * 2 * recipe.model.get("spin", 0.5)), 1, 256)
            )
            for first in range(start, stop, size):
                yield Piece(family, n_sites, first, min(first + size, stop))
            start = stop


def check_solvable(recipe: TrainingRecipe) -> None:
    for family in recipe.chains:
        couplings = np.full(max(family.sites) - 1, family.J[0][1])
        hamiltonian = _hamiltonian(recipe, couplings)
        if exact.size(hamiltonian) > _EXACT_STATES and (
            reason := mps.refusal(hamiltonian, _window(recipe, family, couplings))
        ):
            raise HamfitError(reason)


def core_seconds(recipe: TrainingRecipe, n_sites: int) -> float:
    """Roughly what one chain takes."""
    states = exact.size(_hamiltonian(recipe, np.ones(n_sites - 1)))
    if states <= _EXACT_STATES:
        return _A_CHAIN + _AN_EXACT_STATE * states
    return _A_PAIR_OF_MPS_SITES * (2 * recipe.model.get("spin", 0.5) * n_sites) ** 2


def solve_chain(
    recipe: TrainingRecipe, family: Family, n_sites: int, rng: np.random.Generator
) -> Solved:
    # The MPS solver refuses the rare chain whose ground state is all but degenerate. One such
    # chain must not block a set for good, so another takes its place.
    for _ in range(_REDRAWS):
        with suppress(HamfitError):
            return _solved(recipe, family, draw_couplings(family, n_sites, rng))
    return _solved(recipe, family, draw_couplings(family, n_sites, rng))


def _solved(recipe: TrainingRecipe, family: Family, couplings: Array) -> Solved:
    hamiltonian, window = _hamiltonian(recipe, couplings), _window(recipe, family, couplings)
    if exact.size(hamiltonian) <= _EXACT_STATES:
        found = exact.solve(hamiltonian, window)
    else:
        found = mps.solve(hamiltonian, window, tolerance=mps.ROUGH)
    return Solved(*(x[None].astype(np.float32) for x in (couplings, *lumped(found))))


def draw_couplings(family: Family, n_sites: int, rng: np.random.Generator) -> Array:
    low, high = family.J[rng.integers(len(family.J))]
    couplings = rng.uniform(low, high, n_sites - 1)
    if n_sites > 2 and rng.random() < family.dimerised:
        couplings[rng.integers(2) :: 2] *= rng.triangular(0.1, 0.7, 0.95)
    if n_sites > 2 and rng.random() < family.weak_links:
        weak = rng.integers(n_sites - 1, size=1 + rng.poisson(n_sites / 40))
        couplings[weak] *= rng.uniform(0.05, 0.7, len(weak))
    return couplings


def lumped(found: Excitations) -> tuple[Array, Array]:
    """`LEVELS` energies and their weights.

    Each faint level is shared between the strong ones on either side, which keeps every site's
    total weight and mean energy.
    """
    strength = found.weights.max(axis=0)
    order = np.argsort(found.energies)
    order = order[strength[order] > 1e-9]
    energies, weights, strength = found.energies[order], found.weights[:, order], strength[order]
    spare = LEVELS - len(energies)
    if spare >= 0:
        return np.pad(energies, (0, spare), mode="edge"), np.pad(weights, ((0, 0), (0, spare)))
    strength[[0, -1]] = np.inf
    kept = energies[np.sort(np.argsort(strength)[-LEVELS:])]
    places = np.interp(energies, kept, np.arange(LEVELS))
    return kept, weights @ np.maximum(1 - np.abs(places[:, None] - np.arange(LEVELS)), 0)


def _hamiltonian(recipe: TrainingRecipe, couplings: Array) -> Hamiltonian:
    return recipe.chain(couplings).hamiltonian() if recipe.model else heisenberg_chain(couplings)


def _window(recipe: TrainingRecipe, family: Family, couplings: Array) -> Window:
    instrument, top = recipe.instrument, float(couplings.max())
    if instrument.kind == "varied":
        return Window(3 * top, family.resolution or 0.02 * top)
    width = instrument.width[0] + blur_width(instrument.temperature, instrument.modulation)
    width = max(width, instrument.bias[1] / 2) if instrument.kind == "lab" else 0.5
    return Window(1.2 * instrument.max_bias, family.resolution or width, instrument.temperature)
