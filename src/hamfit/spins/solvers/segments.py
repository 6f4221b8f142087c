"""Warm chains, whose sites feel only their neighbourhood: a linked-cluster expansion.

The spectra of all segments of m sites, less those of the overlaps between one and the next, hold
every process that spans up to m sites. The rest falls exponentially with m.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Excitations, Slopes, Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers import exact
from hamfit.spins.solvers.merging import grid_for

# Below this kT, over the largest coefficient times 2S, no segment that is quick to solve will do.
# Above the second they are nearly sure to.
_COLDEST, _WARM = 0.15, 0.33
# In an antiferromagnet the sum alternates, and its error is below this share of its last change.
_ERROR_BY_CHANGE = 1 / 3
# No longer segment has cut the change by more than this factor.
_BEST_GAIN = 4
# A fit asks for up to this much finer a resolution than its steps have. Between normal metals they
# are at least so many kT wide, and the finer structure that segments miss cannot show.
_MARGIN, _THERMAL_WIDTH = 2.0, 2.5
# Segments whose map is this good give slopes to a few per cent, which is all that a fit needs.
_SLOPE_ERROR = 0.005


def is_warm(hamiltonian: Hamiltonian, window: Window, share: float = _WARM) -> bool:
    scale = np.abs(hamiltonian.coefficients).max() * 2 * max(hamiltonian.spins)
    return bool(BOLTZMANN * window.temperature > share * scale)


def lengths(hamiltonian: Hamiltonian, window: Window, most_states: int) -> range:
    """The segments worth trying, with up to `most_states` in a sector. Empty for a cold model."""
    if not is_warm(hamiltonian, window, _COLDEST):
        return range(0)
    shortest = longest = 2 + max(max(x.sites) - min(x.sites) for x in hamiltonian.terms)
    while longest < hamiltonian.n_sites:
        starts = range(hamiltonian.n_sites - longest + 1)
        parts = (_segment(hamiltonian, first, longest)[0] for first in starts)
        if any(exact.size(part) > most_states for part in parts):
            return range(shortest, longest)
        longest += 1
    return range(0)  # The whole is hardly larger than a segment.


def solve(
    hamiltonian: Hamiltonian, window: Window, lengths: range, tolerance: float, least: int = 0
) -> tuple[Excitations, int] | None:
    """Right to `tolerance` of a full step, and the length, from `least` on, that took. Or None.

    The gap, which no segment knows, is NaN.
    """
    grid, n_sites = grid_for(window), hamiltonian.n_sites
    blur = _THERMAL_WIDTH * BOLTZMANN * window.temperature
    width = float(np.clip(blur, window.resolution, _MARGIN * window.resolution))
    full_steps = np.array([spin * (spin + 1) / 3 for spin in hamiltonian.spins])

    @cache
    def solved(first: int, length: int) -> tuple[Excitations, Array, Array]:
        part, inside = _segment(hamiltonian, first, length)
        found = exact.solve(part, window)
        return found, inside, grid.shares(found.energies).of_weights(found.weights)

    before, for_slopes = None, lengths[-1]
    for length in lengths:
        weights = np.zeros((n_sites, len(grid.nodes)))
        for sign, first, count in _parts(n_sites, length):
            weights[first : first + count] += sign * solved(first, count)[2]
        if before is not None:
            error = (
                _ERROR_BY_CHANGE * (grid.largest_step(weights - before, width) / full_steps).max()
            )
            if error < _SLOPE_ERROR and length > lengths[1]:
                for_slopes = min(for_slopes, length)
            # The first few lengths can agree by chance.
            if error < tolerance and length > lengths[1] and length >= min(least, lengths[-1]):
                break
            if error > tolerance * _BEST_GAIN ** (lengths[-1] - length):
                return None
        before = weights
    else:
        return None
    solved.cache_clear()  # A long chain's segments would fill the memory, and are quick to redo.

    def slopes(along: Array | None = None) -> Slopes:
        along = np.eye(len(hamiltonian.terms)) if along is None else along
        total = np.zeros((len(along), *weights.shape))
        for sign, first, count in _parts(n_sites, min(length, for_slopes)):
            part, inside = _segment(hamiltonian, first, count)
            if len(rows := np.flatnonzero(along[:, inside].any(axis=1))):
                found = exact.solve(part, window)
                own = grid.shares(found.energies).of_slopes(found.slopes(along[rows][:, inside]))
                total[rows, first : first + count] += sign * own.weights
        return Slopes(total, np.zeros_like(total), np.full(len(along), np.nan))

    name = f"exact (segments of {length} sites)"
    return Excitations(grid.nodes, weights, np.nan, name, slopes), length


def _parts(n_sites: int, length: int) -> list[tuple[int, int, int]]:
    """The sign, first site and length of each segment and each overlap."""
    starts = range(n_sites - length + 1)
    return [(1, first, length) for first in starts] + [(-1, x, length - 1) for x in starts[1:]]


def _segment(hamiltonian: Hamiltonian, first: int, length: int) -> tuple[Hamiltonian, Array]:
    """These sites alone, and which terms they hold."""
    terms, inside = [], np.zeros(len(hamiltonian.terms), bool)
    for k, term in enumerate(hamiltonian.terms):
        if first <= min(term.sites) and max(term.sites) < first + length:
            terms.append(replace(term, sites=tuple(site - first for site in term.sites)))
            inside[k] = True
    spins = hamiltonian.spins[first : first + length]
    return Hamiltonian(spins, tuple(terms), hamiltonian.coefficients[inside]), inside
