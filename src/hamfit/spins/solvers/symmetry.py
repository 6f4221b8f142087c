"""Which symmetries a Hamiltonian's terms have, found from their matrices, and how they cross."""

from collections.abc import Iterable
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from hamfit.spins.hamiltonian import Hamiltonian, Term, site_matrix, term_matrix


class Invariance(NamedTuple):
    axial: bool
    """Under rotations about z."""
    isotropic: bool
    """Under all rotations."""
    time_even: bool
    """Under time reversal, which a field breaks."""


def invariance(spins: tuple[float, ...], terms: Iterable[Term]) -> Invariance:
    """What all of the terms share."""
    kinds = {(term.operator, tuple(spins[n] for n in term.sites)) for term in terms}
    return Invariance(*map(all, zip((True,) * 3, *(_own(*kind) for kind in kinds), strict=True)))


def crossings(hamiltonian: Hamiltonian) -> list[int]:
    """For each bond, how many sites before it are coupled to sites after it."""
    active = zip(hamiltonian.terms, hamiltonian.coefficients, strict=True)
    spans = {(min(term.sites), max(term.sites)) for term, value in active if value}
    return [len({a for a, b in spans if a < n <= b}) for n in range(1, hamiltonian.n_sites)]


@cache
def _own(operator: str, spins: tuple[float, ...]) -> Invariance:
    matrix = term_matrix(operator, spins)

    def conserves(axis: str) -> bool:
        total = np.zeros((1, 1))
        for own in (site_matrix(spin, axis) for spin in spins):
            total = np.kron(total, np.eye(len(own))) + np.kron(np.eye(len(total)), own)
        return np.allclose(matrix @ total, total @ matrix)

    # Time reversal conjugates, and takes |m⟩ to (−1)^(S − m) |−m⟩.
    signs = reduce(np.kron, ((-1) ** np.arange(round(2 * spin + 1)) for spin in spins))
    reversed_ = (matrix.conj() * np.outer(signs, signs))[::-1, ::-1]
    axial = conserves("z")
    return Invariance(axial, axial and conserves("x"), np.allclose(reversed_, matrix))
