"""The three symmetries that split a matrix product state into blocks.

A charge labels a multiplet: 2S under all rotations, 2S^z under rotations about z, and 0 without
symmetry. A state is a sum over paths of charges along the chain. The paths are orthonormal, so
only the product of an operator with a state (`recoupling`) needs angular-momentum algebra.
"""

from dataclasses import dataclass
from functools import cache
from itertools import compress
from math import sqrt

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import Hamiltonian, site_matrix, term_matrix
from hamfit.spins.solvers.angular import couple, pair_energies, six_j
from hamfit.spins.solvers.symmetry import invariance


@dataclass(frozen=True)
class Probe:
    """A part of the spin that tunnelling couples to. Its weights count `share` times."""

    charge: int
    word: str
    share: float

    def matrix(self, spin: float) -> Array:
        if self.word == "vector":
            return np.array([[sqrt(spin * (spin + 1))]])
        x, iy = site_matrix(spin, "x"), (1j * site_matrix(spin, "y")).real
        return {"x": x, "iy": iy, "z": site_matrix(spin, "z"), "+": x + iy, "-": x - iy}[self.word]


class NoSymmetry:
    probes: tuple[Probe, ...] = tuple(Probe(0, word, 1 / 3) for word in ("x", "iy", "z"))

    def site(self, spin: float) -> tuple[int, ...]:
        """The charge of each of a site's multiplets."""
        return (0,) * round(2 * spin + 1)

    def fuse(self, first: int, second: int) -> range:
        return range(first + second, first + second + 1)

    def dual(self, charge: int) -> int:
        return -charge

    def multiplicity(self, charge: int) -> int:
        return 1

    def recoupling(self, *charges: int) -> float:
        """The overlap ⟨(w a)c, (k s)t; e | (w k)v, (a s)b; e⟩ of charges w k v a s b c t e."""
        return 1.0

    def on_site(self, operator: str, spin: float) -> Array:
        """The symmetric part of a one-site operator."""
        charges = np.array(self.site(spin))
        return term_matrix(operator, (spin,)) * (charges[:, None] == charges)

    def on_pair(self, operator: str, spins: tuple[float, ...], backwards: bool) -> dict[int, Array]:
        """The symmetric part of a two-site operator, by the charge that passes between the sites.

        Each array's indices are the left site's bra and ket, then the right site's. `backwards`
        says that the operator's first site is the right one.
        """
        first, second = (np.subtract.outer(self.site(s), self.site(s)) for s in spins)
        shape = (len(first), len(second)) * 2
        tensor = term_matrix(operator, spins).reshape(shape).transpose(0, 2, 1, 3)
        if backwards:
            first, second, tensor = second, first, tensor.transpose(2, 3, 0, 1)
        return {
            int(k): tensor * np.multiply.outer(first == k, second == -k) for k in np.unique(first)
        }


class AxialSymmetry(NoSymmetry):
    probes = (Probe(0, "z", 1 / 3), Probe(-2, "+", 1 / 6), Probe(2, "-", 1 / 6))

    def site(self, spin: float) -> tuple[int, ...]:
        return tuple(range(round(2 * spin), -round(2 * spin) - 1, -2))


class FullSymmetry(NoSymmetry):
    probes = (Probe(2, "vector", 1.0),)

    def site(self, spin: float) -> tuple[int, ...]:
        return (round(2 * spin),)

    def fuse(self, first: int, second: int) -> range:
        return couple(first, second)

    def dual(self, charge: int) -> int:
        return charge

    def multiplicity(self, charge: int) -> int:
        return charge + 1

    def recoupling(self, *charges: int) -> float:
        return _recoupling(*charges)

    def on_site(self, operator: str, spin: float) -> Array:
        return np.array([[np.diag(term_matrix(operator, (spin,))).real.mean()]])

    def on_pair(self, operator: str, spins: tuple[float, ...], backwards: bool) -> dict[int, Array]:
        # A scalar has one eigenvalue for each total spin of the pair, and as many tensor ranks.
        a, b = (round(2 * spin) for spin in (spins[::-1] if backwards else spins))
        totals, ranks = couple(a, b), couple(min(a, b), min(a, b))
        eigenvalues = [
            [
                _recoupling(0, k, k, 0, a, a, 0, a, a) * _recoupling(k, k, 0, a, b, j, a, b, j)
                for k in ranks
            ]
            for j in totals
        ]
        factors = np.linalg.solve(eigenvalues, pair_energies(operator, spins))
        return {k: np.full((1, 1, 1, 1), f) for k, f in zip(ranks, factors, strict=True)}


Symmetry = NoSymmetry
NONE, AXIAL, FULL = NoSymmetry(), AxialSymmetry(), FullSymmetry()


def symmetry_of(hamiltonian: Hamiltonian) -> Symmetry:
    """The largest symmetry that every term with a nonzero coefficient has."""
    shared = invariance(hamiltonian.spins, compress(hamiltonian.terms, hamiltonian.coefficients))
    return FULL if shared.isotropic else AXIAL if shared.axial else NONE


@cache
def _recoupling(w: int, k: int, v: int, a: int, s: int, b: int, c: int, t: int, e: int) -> float:
    """Wigner's 9j symbol, normalised to be an overlap. All arguments are doubled spins."""
    nine_j = sum(
        (-1) ** x
        * (x + 1)
        * six_j(w, a, c, t, e, x)
        * six_j(k, s, t, a, x, b)
        * six_j(v, b, e, x, w, k)
        for x in couple(w, e)
    )
    return sqrt((v + 1) * (b + 1) * (c + 1) * (t + 1)) * nine_j
