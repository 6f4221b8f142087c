"""What the exact solver needs to know about a basis."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array, vstack

from hamfit.core.arrays import Array
from hamfit.spins.solvers.krylov import adjoint


class Sector:
    """The Hamiltonian's terms within one block of a symmetry."""

    def __init__(self, size: int, terms: Sequence[csr_array]) -> None:
        self.size, self.terms = size, terms
        self._stacked = vstack(terms, format="csr")
        # All coefficients share one sparsity pattern, so assembling H is a single product.
        entries = self._stacked.tocoo()
        term, row = np.divmod(entries.row.astype(np.int64), size)
        places, slot = np.unique(row * size + entries.col, return_inverse=True)
        self._assembly = csr_array((entries.data, (slot, term)), (len(places), len(terms)))
        self._columns = (places % size).astype(np.int32)
        self._starts = np.searchsorted(places, np.arange(size + 1) * size).astype(np.int32)

    def matrix(self, coefficients: Array) -> csr_array:
        values = self._assembly @ coefficients
        return csr_array((values, self._columns, self._starts), (self.size, self.size))

    def apply_terms(self, vectors: Array) -> Array:
        """Term × state × vector."""
        return (self._stacked @ vectors).reshape(len(self.terms), self.size, -1)

    def project_terms(self, vectors: Array) -> Array:
        """Every term as a matrix between the orthonormal columns of `vectors`."""
        return np.stack([adjoint(vectors) @ (term @ vectors) for term in self.terms])


class Basis(Protocol):
    """A Hilbert space in sectors, each labelled by twice its spin quantum number."""

    labels: Sequence[int]
    """The sectors to search for occupied levels, with the usual home of the ground state first."""
    quanta: int
    """Twice the sum of all spins."""

    def size(self, label: int) -> int: ...

    def sector(self, label: int) -> Sector: ...

    def multiplicity(self, label: int) -> int:
        """How many equivalent copies of the sector there are."""

    def targets(self, label: int) -> Sequence[int]:
        """The sectors that tunnelling reaches from this one."""

    def probe(self, label: int, target: int, vectors: Array) -> Array:
        """S_n on each column, as state × site × component × column.

        Squared amplitudes, summed over components, are the steps' weights.
        """
