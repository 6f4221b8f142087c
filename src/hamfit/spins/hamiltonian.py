"""A spin Hamiltonian as a list of terms. Energies are in meV, and sites count from 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from hamfit.core.arrays import Array

Product = tuple[float, tuple[str, ...]]
"""A factor and one word per site. The word "xz" is the matrix product S^x S^z.

Beside the components, "+" and "-" raise and lower, and "s" is the number S(S + 1).
"""

OPERATORS: dict[str, tuple[Product, ...]] = {
    "exchange": tuple((1.0, (a, a)) for a in "xyz"),
    "ising": ((1.0, ("z", "z")),),
    "biquadratic": tuple((1.0, (a + b, a + b)) for a in "xyz" for b in "xyz"),
    "dm_x": ((1.0, ("y", "z")), (-1.0, ("z", "y"))),
    "dm_y": ((1.0, ("z", "x")), (-1.0, ("x", "z"))),
    "dm_z": ((1.0, ("x", "y")), (-1.0, ("y", "x"))),
    "axial": ((1.0, ("zz",)),),
    "rhombic": ((1.0, ("xx",)), (-1.0, ("yy",))),
    "stevens_40": (
        (35.0, ("zzzz",)),
        (-30.0, ("szz",)),
        (25.0, ("zz",)),
        (3.0, ("ss",)),
        (-6.0, ("s",)),
    ),
    "stevens_42": tuple(
        (factor, (word,))
        for two in ("++", "--")
        for factor, word in ((1.75, "zz" + two), (1.75, two + "zz"), (-0.5, "s" + two), (-2.5, two))
    ),
    "stevens_44": ((0.5, ("++++",)), (0.5, ("----",))),
    "spin_x": ((1.0, ("x",)),),
    "spin_y": ((1.0, ("y",)),),
    "spin_z": ((1.0, ("z",)),),
}


@dataclass(frozen=True)
class Term:
    """One of `OPERATORS`, acting on `sites`."""

    operator: str
    sites: tuple[int, ...]
    from_tip: bool = False
    """Whether it acts only while the tip stands over its site."""

    def acts_under(self, tip_site: int) -> bool:
        return not self.from_tip or self.sites == (tip_site,)


@dataclass(frozen=True, eq=False)
class Hamiltonian:
    """H = Σ_k coefficients[k] · terms[k].

    The terms stay the same during a fit, so solvers cache what they build from them.
    """

    spins: tuple[float, ...]
    terms: tuple[Term, ...]
    coefficients: Array

    @property
    def n_sites(self) -> int:
        return len(self.spins)

    @property
    def feels_tip(self) -> bool:
        return any(term.from_tip for term in self.terms)


@cache
def chain_terms(n_sites: int) -> tuple[Term, ...]:
    """Exchange between the neighbours of an open chain."""
    return tuple(Term("exchange", (n, n + 1)) for n in range(n_sites - 1))


def heisenberg_chain(couplings: Sequence[float] | Array, spin: float = 0.5) -> Hamiltonian:
    """H = Σ_n J_n S_n·S_{n+1} on an open chain. J > 0 is antiferromagnetic."""
    terms = chain_terms(len(couplings) + 1)
    return Hamiltonian((spin,) * (len(terms) + 1), terms, np.asarray(couplings, dtype=float))


@cache
def site_matrix(spin: float, word: str) -> Array:
    """A product of spin components, in the basis m = S, S − 1, ..., −S."""
    m = np.arange(spin, -spin - 1, -1)
    raising = np.diag(np.sqrt(spin * (spin + 1) - m[1:] * (m[1:] + 1)), 1)
    components = {"x": (raising + raising.T) / 2, "y": (raising - raising.T) / 2j, "z": np.diag(m)}
    components |= {"+": raising, "-": raising.T, "s": spin * (spin + 1) * np.eye(len(m))}
    return reduce(np.matmul, (components[letter] for letter in word))


@cache
def term_matrix(operator: str, spins: tuple[float, ...]) -> Array:
    """The operator on its own one or two sites, real where it can be."""
    matrix = sum(
        factor * reduce(np.kron, map(site_matrix, spins, words))
        for factor, words in OPERATORS[operator]
    )
    return np.real_if_close(matrix)
