"""Choose a basis, find the occupied levels, and collect their transitions."""

from dataclasses import replace
from functools import lru_cache
from itertools import compress

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Excitations, Slopes, Window
from hamfit.spins.hamiltonian import Hamiltonian, Term, chain_terms
from hamfit.spins.solvers.exact.levels import (
    THERMAL_REACH,
    OccupiedLevels,
    degeneracy_tolerance,
    ground_level,
    occupied_levels,
)
from hamfit.spins.solvers.exact.product import ProductBasis
from hamfit.spins.solvers.exact.sectors import Basis
from hamfit.spins.solvers.exact.total_spin import TotalSpinBasis
from hamfit.spins.solvers.exact.transitions import Origin, Transitions

MAX_STATES = 150_000


def size(hamiltonian: Hamiltonian) -> int:
    """The number of states in the largest sector that the ground state's spectrum needs."""
    basis = _basis(hamiltonian.spins, hamiltonian.terms)
    first = basis.labels[0]
    return max(basis.size(label) for label in (first, *basis.targets(first)))


def refusal(hamiltonian: Hamiltonian) -> str | None:
    """Why the model is too large, or None."""
    if (states := size(hamiltonian)) <= MAX_STATES:
        return None
    return (
        f"The exact solver would need {states:,.3g} states for these {hamiltonian.n_sites} sites "
        f"and takes {MAX_STATES:,}: a Heisenberg chain of 22 spins 1/2, or of 12 spins 1."
    )


def solve(hamiltonian: Hamiltonian, window: Window) -> Excitations:
    if reason := refusal(hamiltonian):
        raise HamfitError(reason)
    basis, kt = _basis(hamiltonian.spins, hamiltonian.terms), BOLTZMANN * window.temperature
    coefficients = hamiltonian.coefficients
    if is_plain := _has_known_ground_sector(hamiltonian):
        cold = _collect(basis, hamiltonian, ground_level(basis, coefficients), window)
        if cold.gap > THERMAL_REACH * kt:
            return cold
    else:
        # Frustration packs levels closer than in the plain chain on which the step count is set.
        window = replace(window, resolution=window.resolution / 4)
    # Every multiplet has a member with the smallest S^z, and an antiferromagnet's energy rises
    # with its total spin (Lieb and Mattis).
    ordered = is_plain or (isinstance(basis, ProductBasis) and basis.is_isotropic)
    return _collect(basis, hamiltonian, occupied_levels(basis, coefficients, kt, ordered), window)


@lru_cache(maxsize=8)
def _basis(spins: tuple[float, ...], terms: tuple[Term, ...]) -> Basis:
    # Exchange between distant sites fills the matrices of the total-spin basis.
    near = all(x.operator == "exchange" and abs(x.sites[0] - x.sites[1]) <= 3 for x in terms)
    if near and set(spins) == {0.5}:
        return TotalSpinBasis(len(spins), terms)
    return ProductBasis(spins, terms)


def _has_known_ground_sector(hamiltonian: Hamiltonian) -> bool:
    """An open S = 1/2 antiferromagnet has a single ground multiplet, of the lowest spin."""
    acting = hamiltonian.coefficients != 0
    terms = tuple(compress(hamiltonian.terms, acting))
    is_chain = set(hamiltonian.spins) == {0.5} and terms == chain_terms(hamiltonian.n_sites)
    # Other terms than exchange, even at zero, bring a basis whose lowest level is degenerate.
    isotropic = isinstance(_basis(hamiltonian.spins, hamiltonian.terms), TotalSpinBasis)
    return is_chain and isotropic and bool((hamiltonian.coefficients >= 0).all())


def _collect(
    basis: Basis, hamiltonian: Hamiltonian, occupied: list[OccupiedLevels], window: Window
) -> Excitations:
    coefficients, kt = hamiltonian.coefficients, BOLTZMANN * window.temperature
    origins = [Origin(basis, coefficients, levels) for levels in occupied]
    channels = [
        Transitions(origin, target, window)
        for origin in origins
        for target in basis.targets(origin.levels.label)
    ]
    energies = np.concatenate([channel.energies for channel in channels])
    weights = np.concatenate([channel.weights for channel in channels], axis=1)

    ground = min(levels.energies[0] for levels in occupied)
    tolerance = degeneracy_tolerance(coefficients)
    inelastic = np.concatenate([channel.steps_from(ground, tolerance) for channel in channels])
    lowest = int(np.argmin(inelastic))

    def slopes() -> Slopes:
        shifts = [np.einsum("kii,i->k", x.perturbations, x.levels.populations) for x in origins]
        mean_shift = np.sum(shifts, axis=0).real
        parts = zip(*(channel.slopes(kt, mean_shift) for channel in channels), strict=True)
        by_weight, by_energy, moves = (np.concatenate(part, axis=-1) for part in parts)
        return Slopes(by_weight, by_energy, moves[:, lowest])

    return Excitations(energies, weights, float(inelastic[lowest]), "exact", slopes)
