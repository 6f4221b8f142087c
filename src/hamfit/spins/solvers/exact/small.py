"""Every eigenstate of a small system, with the spins' matrix elements."""

from functools import lru_cache

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Eigenstates
from hamfit.spins.hamiltonian import Hamiltonian, Term
from hamfit.spins.solvers.exact.levels import Blocks
from hamfit.spins.solvers.exact.product import ProductBasis
from hamfit.spins.solvers.krylov import adjoint


def eigenstates(hamiltonian: Hamiltonian) -> Eigenstates:
    """By one dense diagonalisation, for up to a few hundred states."""
    basis, spins = _operators(hamiltonian.spins, hamiltonian.terms)
    energies, vectors = Blocks(basis, hamiltonian.coefficients).whole(0)
    return Eigenstates(energies - energies[0], adjoint(vectors) @ spins @ vectors)


@lru_cache(maxsize=16)
def _operators(spins: tuple[float, ...], terms: tuple[Term, ...]) -> tuple[ProductBasis, Array]:
    basis = ProductBasis(spins, terms, in_sectors=False)
    z, up, down = (np.array([x.toarray() for x in basis.components(0, c)]) for c in (0, 2, -2))
    return basis, np.stack([(up + down) / 2, (up - down) / 2j, z], axis=1)
