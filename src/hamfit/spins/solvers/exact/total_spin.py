"""The basis of total spin for S = 1/2 sites with isotropic exchange.

A state is a path of the running total spin, one step up or down per site, stored as bits. At
12 sites the singlets and triplets number 132 and 297, against 924 states with S^z = 0.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import comb

import numpy as np
from scipy.sparse import csr_array, eye_array

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import Term
from hamfit.spins.solvers.exact.sectors import Sector


class PathSector(Sector):
    def __init__(self, n_sites: int, label: int, terms: tuple[Term, ...]) -> None:
        self.paths, singlets, self.swaps = _neighbour_operators(n_sites, label)
        quarter = eye_array(len(self.paths), format="csr") / 4
        self._singlets, exchange = [], []
        for first, second in (sorted(term.sites) for term in terms):
            pair, swap = singlets[first], self.swaps[first]
            for between in self.swaps[first + 1 : second]:
                pair, swap = pair @ between, between @ swap @ between
            self._singlets.append(pair)
            exchange.append(swap / 2 - quarter)
        super().__init__(len(self.paths), exchange)

    def project_terms(self, vectors: Array) -> Array:
        # S·S = 1/4 − (projector on a singlet pair), which has under a third of the full rank.
        pairs = (pair @ vectors for pair in self._singlets)
        return np.eye(vectors.shape[1]) / 4 - np.stack([pair.T @ pair for pair in pairs])


class TotalSpinBasis:
    def __init__(self, n_sites: int, terms: tuple[Term, ...]) -> None:
        self.n_sites, self._terms = n_sites, terms
        self.quanta = n_sites
        self.labels: Sequence[int] = range(n_sites % 2, n_sites + 1, 2)
        self.sector = cache(self._sector)
        self._last_spin = cache(self._last_spin_between)

    def size(self, label: int) -> int:
        downs = (self.n_sites - label) // 2
        return comb(self.n_sites, downs) - (comb(self.n_sites, downs - 1) if downs else 0)

    def multiplicity(self, label: int) -> int:
        return label + 1

    def targets(self, label: int) -> list[int]:
        reached = (label - 2, label, label + 2) if label else (2,)
        return [target for target in reached if target in self.labels]

    def probe(self, label: int, target: int, vectors: Array) -> Array:
        # S_n is dense here, but the last site's spin is not: swap site n to the end and back.
        width = vectors.shape[1]
        block = vectors
        for swap in self.sector(label).swaps:
            block = np.concatenate([swap @ block, vectors], axis=1)
        block = self._last_spin(label, target) @ block
        probed = np.empty((len(block), self.n_sites, 1, width))
        for site, swap in reversed(list(enumerate(self.sector(target).swaps, 1))):
            probed[:, site, 0] = block[:, -width:]
            block = swap @ block[:, :-width]
        probed[:, 0, 0] = block
        return probed

    def _sector(self, label: int) -> PathSector:
        return PathSector(self.n_sites, label, self._terms)

    def _last_spin_between(self, label: int, target: int) -> csr_array:
        """Reduced matrix elements, from the projection theorem and the sum rule."""
        paths, reached = self.sector(label).paths, self.sector(target).paths
        last = 1 << (self.n_sites - 1)
        ends_up = (paths & last) > 0
        total = label / 2
        kept = np.where(ends_up, total + 1, -total) / np.sqrt(12 * total * (total + 1) or np.inf)
        if target == label:
            columns, values, images = np.arange(len(paths)), kept, paths
        else:
            columns = np.flatnonzero(ends_up == (target < label))
            values, images = np.sqrt(0.25 - kept[columns] ** 2), paths[columns] ^ last
        rows = np.searchsorted(reached, images)
        return csr_array((values, (rows, columns)), (len(reached), len(paths)))


@lru_cache(maxsize=4)
def _neighbour_operators(
    n_sites: int, label: int
) -> tuple[Array, list[csr_array], list[csr_array]]:
    """The paths, and each pair's singlet amplitudes and swap, which no choice of terms changes."""
    paths = _paths(n_sites, label)
    identity = eye_array(len(paths), format="csr")
    singlets = [_singlet_amplitudes(paths, site) for site in range(n_sites - 1)]
    return paths, singlets, [(identity - 2 * pair.T @ pair).tocsr() for pair in singlets]


def _paths(n_sites: int, label: int) -> Array:
    paths, heights = np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64)
    for site in range(n_sites):
        paths = np.concatenate([paths, paths | 1 << site])
        heights = np.concatenate([heights - 1, heights + 1])
        viable = (heights >= 0) & (np.abs(heights - label) < n_sites - site)
        paths, heights = paths[viable], heights[viable]
    return paths


def _singlet_amplitudes(paths: Array, site: int) -> csr_array:
    """A row for each state in which this site and the next form a singlet."""
    peaks = np.flatnonzero((paths >> site) & 3 == 1)
    heights = 2.0 * np.bitwise_count(paths[peaks] & ((1 << site) - 1)) - site
    lifted = np.flatnonzero(heights > 0)
    valleys = np.searchsorted(paths, paths[peaks[lifted]] ^ (3 << site))
    in_valley = heights / (2 * heights + 2)
    values = np.concatenate([np.sqrt(1 - in_valley), -np.sqrt(in_valley[lifted])])
    places = np.concatenate([np.arange(len(peaks)), lifted]), np.concatenate([peaks, valleys])
    return csr_array((values, places), (len(peaks), len(paths)))
