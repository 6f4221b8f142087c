"""The product basis, for any spins and terms, in sectors of S^z where that is conserved."""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import Term, site_matrix, term_matrix
from hamfit.spins.solvers.exact.sectors import Basis, Sector, product_counts
from hamfit.spins.solvers.symmetry import invariance


class ProductBasis(Basis):
    """A state is a mixed-radix number whose digit at a site counts the steps down from m = S."""

    def __init__(
        self,
        spins: tuple[float, ...],
        terms: tuple[Term, ...],
        *,
        all_components: bool = False,
        in_sectors: bool = True,
    ) -> None:
        """`all_components` probes with S^x and S^y too where S^z alone would do."""
        super().__init__(spins)
        self._terms, self._radices = terms, [round(2 * spin) + 1 for spin in spins]
        axial, self.is_isotropic, self._reversible = invariance(spins, terms)
        self.conserves_sz = axial and in_sectors
        self._z_only = self.is_isotropic and not all_components
        lowest = self.quanta % 2 if self._reversible else -self.quanta
        labels = sorted(range(lowest, self.quanta + 1, 2), key=abs)
        self.labels = labels if self.conserves_sz else [0]
        self._states = cache(self._list_states)
        self.components = cache(self._components)

    def size(self, label: int) -> int:
        counts = product_counts(self.spins)
        return counts[(self.quanta - label) // 2] if self.conserves_sz else sum(counts)

    def multiplicity(self, label: int) -> int:
        return 2 if label and self._reversible else 1

    def targets(self, label: int) -> list[int]:
        if self._z_only or not self.conserves_sz:
            return [label]
        return [target for target in (label - 2, label, label + 2) if abs(target) <= self.quanta]

    def expand(self, label: int, vectors: Array) -> Array:
        expanded = np.zeros((sum(product_counts(self.spins)), vectors.shape[1]), vectors.dtype)
        expanded[self._states(label)] = vectors
        return expanded

    def _probe(self, label: int, target: int, vectors: Array) -> Array:
        changes = (target - label,) if self.conserves_sz or self._z_only else (0, 2, -2)
        parts = []
        for change in changes:
            # An isotropic thermal state has no axis, so S^z speaks for all three.
            share = 1 if self._z_only else 1 / 6 if change else 1 / 3
            parts.append([share**0.5 * (s @ vectors) for s in self.components(label, change)])
        return np.ascontiguousarray(np.transpose(parts, (2, 1, 0, 3)))

    def moved(self, label: int, change: int) -> int:
        """The sector in which a state lands when 2S^z changes by this much."""
        return label + change if self.conserves_sz else label

    def _sector(self, label: int) -> Sector:
        matrices = []
        for term in self._terms:
            local = term_matrix(term.operator, tuple(self.spins[site] for site in term.sites))
            matrices.append(self._embed(local, term.sites, label, label))
        return Sector(self.size(label), matrices)

    def _components(self, label: int, change: int) -> list[csr_array]:
        """S^z, S^+ or S^− at every site."""
        matrices = []
        for site, spin in enumerate(self.spins):
            raising = 2 * np.triu(site_matrix(spin, "x"))
            local = {0: site_matrix(spin, "z"), 2: raising, -2: raising.T}[change]
            matrices.append(self._embed(local, (site,), label, self.moved(label, change)))
        return matrices

    def _list_states(self, label: int) -> Array:
        if not self.conserves_sz:
            return np.arange(self.size(label))
        states, missing = np.zeros(1, dtype=np.int64), np.array([(self.quanta - label) // 2])
        room = self.quanta
        for radix in self._radices:
            room -= radix - 1
            states = (states[:, None] * radix + np.arange(radix)).ravel()
            missing = (missing[:, None] - np.arange(radix)).ravel()
            viable = (missing >= 0) & (missing <= room)
            states, missing = states[viable], missing[viable]
        return states

    def _embed(self, local: Array, sites: tuple[int, ...], label: int, target: int) -> csr_array:
        """A matrix on a few sites, as a matrix from one sector to another."""
        states, reached = self._states(label), self._states(target)
        shape = [self._radices[site] for site in sites]
        strides = np.array([np.prod(self._radices[site + 1 :], dtype=np.int64) for site in sites])
        digits = [states // stride % radix for stride, radix in zip(strides, shape, strict=True)]
        offsets = strides @ np.indices(shape).reshape(len(sites), -1)
        before = np.ravel_multi_index(digits, shape)
        moves = csr_array(np.where(np.abs(local) > 1e-12, local, 0).T)[before].tocoo()
        images = states[moves.row] + offsets[moves.col] - offsets[before[moves.row]]
        places = np.searchsorted(reached, images), moves.row
        return csr_array((moves.data, places), (len(reached), len(states)))
