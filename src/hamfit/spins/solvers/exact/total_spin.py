"""The basis of total spin, for equal spins with isotropic couplings.

A state is a path of the running total spin, stored with one digit for each site's step. At 12
spins 1/2 the singlets and triplets number 132 and 297, against 924 states with S^z = 0. All spins
here are doubled.
"""

from functools import cache, cached_property, lru_cache, reduce
from math import sqrt
from operator import matmul

import numpy as np
from scipy.sparse import csr_array

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import Term
from hamfit.spins.solvers.angular import clebsch_gordan, couple, pair_energies, six_j
from hamfit.spins.solvers.exact.sectors import Basis, Sector, product_counts


class Paths:
    """The paths to one total spin, and the operators on neighbours that no model changes."""

    def __init__(self, n_sites: int, spin: int, label: int) -> None:
        self.spin, self.radix = spin, spin + 1
        self.codes, self.heights = np.zeros(1, dtype=np.int64), np.zeros((1, 1), dtype=np.int64)
        steps = np.arange(self.radix)[:, None]
        for site in range(n_sites):
            reached = self.heights[:, -1] + 2 * steps - spin
            viable = (reached + self.heights[:, -1] >= spin) & (
                np.abs(reached - label) <= spin * (n_sites - 1 - site)
            )
            self.codes = (self.codes + steps * self.radix**site)[viable]
            self.heights = np.column_stack([self.heights[viable.nonzero()[1]], reached[viable]])
        self.on_pair, self._recoupled = cache(self._on_pair), cache(self._recoupled_at)
        # A swap is −1 on every other total spin of the pair, counting down from the largest.
        signs = tuple((-1.0) ** (spin - j) for j in range(self.radix))
        self.swaps = [self.on_pair(site, signs) for site in range(n_sites - 1)]

    def _on_pair(self, site: int, energies: tuple[float, ...]) -> csr_array:
        """The operator that is `energies[j]` where this site and the next have the total spin j."""
        tables, lowest, kind, rank = self._recoupled(site)
        pairs = np.minimum(lowest[:, None] + np.arange(self.radix), self.spin)
        blocks = tables.mT * np.take(energies, pairs)[:, None] @ tables
        return self._matrix(site, blocks[kind, rank], rank)

    def root(self, site: int, energies: Array) -> csr_array:
        """B with no empty rows, such that BᵀB is that operator."""
        # The pair's i-th total spin takes the place of the path through the i-th middle height.
        tables, lowest, kind, rank = self._recoupled(site)
        roots = np.sqrt(energies.round(12))[lowest[kind] + rank]
        return self._matrix(site, roots[:, None] * tables[kind, rank], rank)[roots > 0]

    def _recoupled_at(self, site: int) -> tuple[Array, Array, Array, Array]:
        """For each kind of heights around the pair, `_recoupling` and the pair's lowest spin.

        Then each path's kind, and the rank of its middle height.
        """
        before, middle, after = self.heights[:, site : site + 3].T
        ends, kind = np.unique(before * 1000 + after, return_inverse=True)
        tables = np.array([_recoupling(self.spin, *divmod(end, 1000)) for end in ends.tolist()])
        lowest = np.maximum(np.abs(before - self.spin), np.abs(after - self.spin))
        return tables, np.abs(ends // 1000 - ends % 1000) // 2, kind, (middle - lowest) // 2

    def _matrix(self, site: int, values: Array, rank: Array) -> csr_array:
        """From each path's elements with the paths through each middle height."""
        rows, others = np.nonzero(np.abs(values) > 1e-14)
        moved = self.codes[rows] - (others - rank[rows]) * self.spin * self.radix**site
        columns, starts = (
            self.codes.searchsorted(moved),
            rows.searchsorted(np.arange(len(rank) + 1)),
        )
        return csr_array((values[rows, others], columns, starts), (len(rank),) * 2)


_paths = lru_cache(maxsize=64)(Paths)


@cache
def _recoupling(spin: int, before: int, after: int) -> Array:
    """The pair's total spin × the middle height, both counted from their lowest."""
    middles = [x for x in couple(before, spin) if after in couple(x, spin)]
    matrix = np.zeros((spin + 1, spin + 1))
    for row, pair in enumerate(couple(before, after)[: len(middles)]):
        for column, middle in enumerate(middles):
            overlap = six_j(before, spin, middle, spin, after, pair)
            matrix[row, column] = sqrt((middle + 1) * (pair + 1)) * overlap
    return matrix


class PathSector(Sector):
    def __init__(self, paths: Paths, terms: tuple[Term, ...]) -> None:
        spins = (paths.spin / 2,) * 2
        self._paths = paths
        self._pairs = [
            (min(x.sites), max(x.sites), pair_energies(x.operator, spins)) for x in terms
        ]
        matrices = []
        for first, second, energies in self._pairs:
            matrix = paths.on_pair(first, tuple(energies))
            for between in paths.swaps[first + 1 : second]:
                matrix = between @ matrix @ between
            matrices.append(matrix)
        super().__init__(len(paths.codes), matrices)

    @cached_property
    def _roots(self) -> list[tuple[float, csr_array]]:
        """Each term as its largest value less BᵀB, where B has far fewer rows than columns."""
        roots = []
        for first, second, energies in self._pairs:
            root = self._paths.root(first, energies.max() - energies)
            roots.append(
                (energies.max(), reduce(matmul, self._paths.swaps[first + 1 : second], root))
            )
        return roots

    def _project_terms(self, vectors: Array) -> Array:
        identity = np.eye(vectors.shape[1])
        parts = ((top, root @ vectors) for top, root in self._roots)
        return np.stack([top * identity - x.T @ x for top, x in parts])


class TotalSpinBasis(Basis):
    def __init__(self, spins: tuple[float, ...], terms: tuple[Term, ...]) -> None:
        super().__init__(spins)
        self._terms, self._spin = terms, round(2 * spins[0])
        self.labels = [x for x in range(self.quanta % 2, self.quanta + 1, 2) if self.size(x)]
        self._last_spin = cache(self._last_spin_between)

    def size(self, label: int) -> int:
        counts, downs = product_counts(self.spins), (self.quanta - label) // 2
        return counts[downs] - (counts[downs - 1] if downs else 0)

    def multiplicity(self, label: int) -> int:
        return label + 1

    def targets(self, label: int) -> list[int]:
        return [target for target in couple(label, 2) if target in self.labels]

    def expand(self, label: int, vectors: Array) -> Array:
        # From the last site on. Each array is path × m × (the later sites' states and the column).
        parts = {label: vectors[:, None] * np.eye(label + 1, 1)}
        for n_sites in reversed(range(len(self.spins))):
            shorter: dict[int, Array] = {}
            counts = [0, *product_counts(self.spins[:n_sites])]
            for height, part in parts.items():
                for before in reversed(couple(height, self._spin)):
                    if (downs := (n_sites * self._spin - before) // 2) < 0:
                        continue
                    if not (count := counts[downs + 1] - counts[downs]):
                        continue
                    coupled = clebsch_gordan(before, self._spin, height).reshape(-1, height + 1)
                    piece = (coupled @ part[:count]).reshape(count, before + 1, -1)
                    shorter[before], part = shorter.get(before, 0) + piece, part[count:]
            parts = shorter
        return parts[0].reshape(-1, vectors.shape[1])

    def _probe(self, label: int, target: int, vectors: Array) -> Array:
        # S_n is dense here, but the last site's spin is not: swap site n to the end and back.
        width = vectors.shape[1]
        block = vectors
        for swap in self._paths(label).swaps:
            block = np.concatenate([swap @ block, vectors], axis=1)
        block = self._last_spin(label, target) @ block
        probed = np.empty((len(block), len(self.spins), 1, width))
        for site, swap in reversed(list(enumerate(self._paths(target).swaps, 1))):
            probed[:, site, 0] = block[:, -width:]
            block = swap @ block[:, :-width]
        probed[:, 0, 0] = block
        return probed

    def _paths(self, label: int) -> Paths:
        return _paths(len(self.spins), self._spin, label)

    def _sector(self, label: int) -> PathSector:
        return PathSector(self._paths(label), self._terms)

    def _last_spin_between(self, label: int, target: int) -> csr_array:
        """Reduced matrix elements, whose squares are weights."""
        paths, reached, spin = self._paths(label), self._paths(target), self._spin
        norm = sqrt((target + 1) * spin * (spin + 1) * (spin + 2) / 12)
        elements = [
            (-1) ** ((before + spin + target) // 2) * six_j(spin, target, before, label, spin, 2)
            for before in range(label + spin + 1)
        ]
        values = norm * np.array(elements)[paths.heights[:, -2]]
        columns = np.flatnonzero(values)
        images = paths.codes[columns] + (target - label) // 2 * paths.radix ** (len(self.spins) - 1)
        places = np.searchsorted(reached.codes, images), columns
        return csr_array((values[columns], places), (len(reached.codes), len(paths.codes)))
