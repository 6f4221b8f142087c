"""What the exact solver needs to know about a basis."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.sparse import csr_array, vstack

from hamfit.core.arrays import Array
from hamfit.spins.solvers.krylov import adjoint

DENSE_UP_TO = 64
"""Up to this many states, a sparse matrix costs more in overhead than it saves."""


class Sector:
    """The Hamiltonian's terms within one block of a symmetry.

    The rows of `along` are directions in which the terms' coefficients change.
    """

    def __init__(self, size: int, terms: Sequence[csr_array]) -> None:
        self.size, self.terms = size, terms
        self._stacked = vstack(terms, format="csr")
        if size <= DENSE_UP_TO:
            self._assembly = self._stacked.toarray().reshape(len(terms), -1).T
            return
        # All coefficients share one sparsity pattern, so assembling H is a single product.
        entries = self._stacked.tocoo()
        term, row = np.divmod(entries.row.astype(np.int64), size)
        places, slot = np.unique(row * size + entries.col, return_inverse=True)
        self._assembly = csr_array((entries.data, (slot, term)), (len(places), len(terms)))
        self._columns = (places % size).astype(np.int32)
        self._starts = np.searchsorted(places, np.arange(size + 1) * size).astype(np.int32)

    def matrix(self, coefficients: Array) -> csr_array | Array:
        values = self._assembly @ coefficients
        if self.size <= DENSE_UP_TO:
            return values.reshape(self.size, self.size)
        return csr_array((values, self._columns, self._starts), (self.size, self.size))

    def apply(self, along: Array, vectors: Array) -> Array:
        """Direction × state × vector."""
        if self.size <= DENSE_UP_TO:
            return (along @ self._assembly.T).reshape(-1, self.size, self.size) @ vectors
        images = (self._stacked @ vectors).reshape(len(self.terms), -1)
        return (along @ images).reshape(len(along), self.size, -1)

    def project(self, along: Array, vectors: Array) -> Array:
        """The change of H in each direction, between the orthonormal columns of `vectors`."""
        if self.size <= DENSE_UP_TO:
            return adjoint(vectors) @ self.apply(along, vectors)
        if 2 * len(along) <= len(self.terms):
            return np.stack([adjoint(vectors) @ (self.matrix(x) @ vectors) for x in along])
        return np.tensordot(along, self._project_terms(vectors), 1)

    def _project_terms(self, vectors: Array) -> Array:
        return np.stack([adjoint(vectors) @ (term @ vectors) for term in self.terms])


class Basis(ABC):
    """A Hilbert space in sectors, each labelled by twice its spin quantum number."""

    labels: Sequence[int]
    """The sectors to search for occupied levels, with the usual home of the ground state first."""

    def __init__(self, spins: tuple[float, ...]) -> None:
        self.spins, self.quanta = spins, round(2 * sum(spins))
        self.sector = cache(self._sector)
        self._probes = cache(lambda label, to: self._probe(label, to, np.eye(self.size(label))))

    @abstractmethod
    def size(self, label: int) -> int: ...

    @abstractmethod
    def multiplicity(self, label: int) -> int:
        """How many equivalent copies of the sector there are."""

    @abstractmethod
    def targets(self, label: int) -> Sequence[int]:
        """The sectors that tunnelling reaches from this one."""

    @abstractmethod
    def expand(self, label: int, vectors: Array) -> Array:
        """The columns among all product states. Of a multiplet, the member of largest S^z."""

    def probe(self, label: int, target: int, vectors: Array) -> Array:
        """S_n on each column, as state × site × component × column.

        Squared amplitudes, summed over components, are the steps' weights.
        """
        if max(len(vectors), self.size(target)) > DENSE_UP_TO:
            return self._probe(label, target, vectors)
        matrices = self._probes(label, target)
        return (matrices.reshape(-1, len(vectors)) @ vectors).reshape(*matrices.shape[:3], -1)

    @abstractmethod
    def _probe(self, label: int, target: int, vectors: Array) -> Array: ...

    @abstractmethod
    def _sector(self, label: int) -> Sector: ...


@cache
def product_counts(spins: tuple[float, ...]) -> list[int]:
    """The number of product states for each number of steps down from the largest S^z."""
    counts = np.ones(1, dtype=object)
    for spin in spins:
        counts = np.convolve(counts, np.ones(round(2 * spin) + 1, dtype=object))
    return counts.tolist()
