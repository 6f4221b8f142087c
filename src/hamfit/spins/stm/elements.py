"""The matrix elements that tunnelling needs beyond the steps' weights, found on demand."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Triples, Window
from hamfit.spins.hamiltonian import Hamiltonian, Term
from hamfit.spins.solvers.exact import eigenstates
from hamfit.spins.solvers.exact.triples import triples

MOST_STATES = 256
"""For effects that need every eigenstate."""
# Of Σ|⟨f|S|i⟩|², which is 1/2 for a free spin 1/2.
_CLEAR_FLIP = 0.1
_AXES = ("spin_x", "spin_y", "spin_z")


@dataclass(frozen=True, eq=False)
class Occupied:
    """Every level, with its thermal population."""

    energies: Array
    """Rising from zero."""
    populations: Array
    spins: Array
    """⟨f|S|i⟩ as site × f × i × component."""


class Elements:
    def __init__(self, hamiltonian: Hamiltonian, window: Window) -> None:
        self._hamiltonian, self._window = hamiltonian, window
        self.n_states = count_states(hamiltonian.spins)

    @cached_property
    def triples(self) -> list[Triples]:
        return triples(self._hamiltonian, self._window)

    @cached_property
    def field(self) -> Array:
        """In the model's frame, and in no particular unit."""
        field = np.zeros(3)
        for term, size in zip(self._hamiltonian.terms, self._hamiltonian.coefficients, strict=True):
            if term.operator in _AXES:
                field[_AXES.index(term.operator)] += size
        return field

    @property
    def tip_axis(self) -> Array:
        """Of the tip's spins: against its magnetisation, which follows the field or else z."""
        return -self.field / np.linalg.norm(self.field) if self.field.any() else -np.eye(3)[2]

    @cached_property
    def under_tip(self) -> list[Occupied]:
        """While the tip stands over each site."""
        hamiltonian = self._hamiltonian
        if self.n_states > MOST_STATES:
            raise HamfitError(
                "A polarised tip and pumping need every level. This model has "
                f"{self.n_states:,}, and they take {MOST_STATES}: eight spins 1/2, or three of 5/2."
            )
        if not hamiltonian.feels_tip:
            return [self._solved(hamiltonian)] * hamiltonian.n_sites
        sites = range(hamiltonian.n_sites)
        sizes = hamiltonian.coefficients * [
            [x.acts_under(n) for x in hamiltonian.terms] for n in sites
        ]
        return [self._solved(replace(hamiltonian, coefficients=x)) for x in sizes]

    def flips_within(self, energy: float) -> bool:
        """Whether tunnelling leads from the ground state to another level below this energy."""
        states = self.under_tip[0]
        low = states.spins[:, 1 : np.searchsorted(states.energies, energy), 0]
        return bool(np.sum(np.abs(low) ** 2) > _CLEAR_FLIP)

    def _solved(self, hamiltonian: Hamiltonian) -> Occupied:
        tolerance = 1e-8 * (np.abs(hamiltonian.coefficients).max(initial=0) or 1)
        # Rate equations depend on the basis within a degenerate level. This makes it that of S^z.
        lift = tuple(Term("spin_z", (site,)) for site in range(hamiltonian.n_sites))
        coefficients = np.append(hamiltonian.coefficients, np.full(len(lift), 0.01 * tolerance))
        found = eigenstates(Hamiltonian(hamiltonian.spins, hamiltonian.terms + lift, coefficients))
        kt = BOLTZMANN * self._window.temperature
        shares = np.exp(-found.energies / kt) if kt else 1.0 * (found.energies < tolerance)
        return Occupied(found.energies, shares / shares.sum(), np.moveaxis(found.spins, 1, -1))


def count_states(spins: tuple[float, ...]) -> int:
    return prod(round(2 * spin + 1) for spin in spins)
