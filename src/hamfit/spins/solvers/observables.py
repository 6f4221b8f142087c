"""What both solvers report of a model's levels and ground state.

Each quantity is a `Jet`: its first row is the value, and the others are its derivatives along the
directions that the solver was given.
"""

from typing import NamedTuple

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import site_matrix

Jet = Array


class Multiplet(NamedTuple):
    """Degenerate states of one sector."""

    energy: Jet
    label: int | None
    """Twice the sector's total spin or S^z, where it has one."""
    degeneracy: int
    weights: Array


class Observables(NamedTuple):
    multiplets: list[Multiplet]
    """Energies count from the ground state."""
    by_total_spin: bool
    """Whether the labels are total spins."""
    tolerance: float
    """Multiplets this close in energy are degenerate."""
    correlations: Jet
    moments: Jet
    entanglement: Jet
    string_order: Jet | None


def string_operators(spins: tuple[float, ...]) -> dict[int, Array]:
    """The sites and factors of −S_i^z exp(iπ Σ S^z) S_j^z across the middle half of spins 1."""
    if set(spins) != {1} or len(spins) < 3:
        return {}
    first, z = len(spins) // 4 * (len(spins) > 4), site_matrix(1, "z")
    last = len(spins) - 1 - first
    return {first: -z} | dict.fromkeys(range(first + 1, last), np.diag([-1, 1, -1])) | {last: z}


def entropy(density: Array) -> tuple[float, Array, Array]:
    """−tr ρ ln ρ, and the eigenvectors of ρ, weakest first, with −ln ρ in each."""
    weights, axes = np.linalg.eigh(density)
    surprises = -np.log(np.maximum(weights, 1e-14))
    return max(float(weights @ surprises), 0.0), axes, surprises
