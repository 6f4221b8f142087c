"""Which total spin, or magnetisation, the ground state has."""

from dataclasses import replace

import numpy as np

from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian, site_matrix, term_matrix
from hamfit.spins.solvers.mps.dmrg import GroundState, ground_state, product_state
from hamfit.spins.solvers.mps.ground import DEGENERATE, Ground
from hamfit.spins.solvers.mps.operators import matrix_product_operator
from hamfit.spins.solvers.mps.symmetry import AXIAL, FULL, NONE, Symmetry
from hamfit.spins.solvers.mps.tensors import Tensor
from hamfit.spins.solvers.mps.terms import act_on_ground


def energy_scale(hamiltonian: Hamiltonian) -> float:
    """The typical energy of a site, in meV."""
    total = 0.0
    for term, coefficient in zip(hamiltonian.terms, hamiltonian.coefficients, strict=True):
        matrix = term_matrix(term.operator, tuple(hamiltonian.spins[n] for n in term.sites))
        spin = max(hamiltonian.spins[n] for n in term.sites)
        total += abs(coefficient) * np.linalg.norm(matrix) / np.sqrt(len(matrix)) / spin
    return total / hamiltonian.n_sites or 1.0


class Search:
    """Ground states of one Hamiltonian, at any size and charge."""

    def __init__(self, hamiltonian: Hamiltonian, symmetry: Symmetry, window: Window) -> None:
        self.hamiltonian, self.symmetry, self.window = hamiltonian, symmetry, window
        self.operators = matrix_product_operator(hamiltonian, symmetry)
        self.scale = energy_scale(hamiltonian)
        self.precision = 1e-4 * window.resolution

    def relax(self, start: list[Tensor], size: int | GroundState) -> Ground:
        state = ground_state(
            self.operators, start, size, scale=self.scale, precision=self.precision
        )
        return Ground(self.hamiltonian, self.operators, state)

    def first(self, size: int) -> Ground:
        charge = self._known_charge()
        if charge is not None:
            return self.at(charge, size)
        return self.descend(self.at(self._guess_charge(), size), size)

    def descend(self, ground: Ground, size: int) -> Ground:
        """Step to a neighbouring charge for as long as that lowers the energy."""
        if self.symmetry is NONE:
            return ground
        for step in (-2, 2):
            while (charge := ground.state.charge + step) in self.charges():
                neighbour = self.at(charge, size)
                if neighbour.state.energy > ground.state.energy - self.precision:
                    break
                ground = neighbour
        return ground

    def next_charge(self, found: list[Ground]) -> Ground | None:
        """The lower of the two states whose charges adjoin those already found."""
        charges = [ground.state.charge for ground in found]
        beside = [c for c in (min(charges) - 2, max(charges) + 2) if c in self.charges()]
        states = [self.at(c, found[0].state.size) for c in beside if self.symmetry is not NONE]
        return min(states, key=lambda ground: ground.state.energy, default=None)

    def rival(self, ground: Ground, tolerance: float) -> Ground | None:
        """A state that is about as low or lower, and whose terms have other mean values.

        It is sought by relaxing the ground state of a disturbed Hamiltonian. Partners under
        rotation or time reversal, and nearly free spins, have the same means and the same map.
        """
        hamiltonian, random = self.hamiltonian, np.random.default_rng(0)
        if self.symmetry is FULL and self._known_charge() is not None:
            return None
        factors = random.uniform(0.8, 1.2, len(hamiltonian.terms))
        disturbed = replace(hamiltonian, coefficients=factors * hamiltonian.coefficients)
        search = Search(disturbed, self.symmetry, self.window)
        search.precision *= 100
        other = self.relax(
            search.relax(ground.state.left, ground.state.size).state.left, ground.state.size
        )
        if other.state.energy > ground.state.energy + DEGENERATE * self.window.resolution:
            return None
        changes = (act_on_ground(other)[0] - act_on_ground(ground)[0]) * hamiltonian.coefficients
        return other if np.abs(changes).max(initial=0) > tolerance * self.scale else None

    def at(self, charge: int, size: int) -> Ground:
        return self.relax(product_state(self.operators, charge), size)

    def charges(self) -> range:
        doubled = [round(2 * spin) for spin in self.hamiltonian.spins]
        total = sum(doubled)
        least = max(total % 2, 2 * max(doubled) - total) if self.symmetry is FULL else -total
        return range(least, total + 1, 2)

    def _known_charge(self) -> int | None:
        """Lieb and Mattis give the spin of a chain with exchange between neighbours alone."""
        if self.symmetry is NONE:
            return 0
        bonds = np.zeros(self.hamiltonian.n_sites - 1)
        for term, value in zip(self.hamiltonian.terms, self.hamiltonian.coefficients, strict=True):
            if term.operator == "exchange" and abs(term.sites[0] - term.sites[1]) == 1:
                bonds[min(term.sites)] += value
            elif value:
                return None
        signs = np.cumprod([1, *np.where(bonds < 0, 1, -1)])
        return abs(round(2 * signs @ self.hamiltonian.spins))

    def _guess_charge(self) -> int:
        """From the moment of a small state that is free to break the symmetry."""
        spins = self.hamiltonian.spins
        free = Search(self.hamiltonian, NONE, self.window)
        free.precision *= 100
        moment = np.zeros(3)
        for spin, centre in zip(spins, free.first(4).centres, strict=True):
            state = np.stack([centre[key].ravel() for key in sorted(centre)])
            moment += [np.vdot(state, site_matrix(spin, axis) @ state).real for axis in "xyz"]
        guess = 2 * (moment[2] if self.symmetry is AXIAL else np.linalg.norm(moment))
        return min(self.charges(), key=lambda charge: abs(charge - guess))
