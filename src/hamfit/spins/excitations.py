"""What a solver is asked for, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array


@dataclass(frozen=True)
class Window:
    """The part of the spectrum that must be right."""

    max_energy: float
    """In meV. Levels above it may be lumped together."""
    resolution: float
    """The half-width in meV at which the spectrum is seen. Finer structure may be lumped."""
    temperature: float = 0.0
    """In K. It decides which levels are occupied."""


@dataclass(frozen=True, eq=False)
class Slopes:
    """How the spectrum responds to each term's coefficient c_k, or to combinations of them.

    For a smooth line shape K, the derivative of Σ_f w_nf K(E_f) by c_k is
    Σ_f weights[k, n, f] K(E_f) + shifts[k, n, f] K′(E_f). This form survives level crossings.
    """

    weights: Array
    shifts: Array
    gap: Array

    def along(self, directions: Array | None) -> "Slopes":
        if directions is None:
            return self
        parts = (self.weights, self.shifts, self.gap)
        return Slopes(*(np.tensordot(directions, part, 1) for part in parts))


@dataclass(frozen=True, eq=False)
class Excitations:
    """The steps that each site shows.

    `weights[n, f]` is Σ_α |⟨f|S_n^α|0⟩|² / 3, averaged over occupied levels. A site's weights sum
    to S(S + 1)/3, which is 1/4 for S = 1/2, counting elastic weight at zero energy.
    """

    energies: Array
    weights: Array
    gap: float
    """From the ground multiplet to the lowest level that tunnelling can excite."""
    solver: str
    slopes: Callable[..., Slopes]
    """By every term, or along the rows of an array of direction × term, which is quicker if they
    are few. Computed on demand, since a fit needs them only at the points that it accepts."""


@dataclass(frozen=True, eq=False)
class Eigenstates:
    """Every level of a small system."""

    energies: Array
    """Rising, and counted from the ground state."""
    spins: Array
    """⟨f|S_n^α|i⟩ as site × (x, y, z) × f × i."""


@dataclass(frozen=True, eq=False)
class Triples:
    """Third-order processes from one level, through an intermediate one, to a final one."""

    final_energies: Array
    middle_energies: Array
    strengths: Array
    """Site × final × intermediate. Summed over the last they give the second-order weights."""
