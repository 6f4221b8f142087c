"""Hamiltonians and spins as matrix product operators."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers.mps.symmetry import FULL, Probe, Symmetry

Entry = tuple[int, int, int, int, int, complex]
"""Left channel, right channel, the operator's charge, ket and bra multiplets, and the value."""


@dataclass(frozen=True)
class SiteOperator:
    """One site's tensor. `left` and `right` hold the charge of each channel.

    In a Hamiltonian the first channel carries the finished terms and the last the terms not yet
    begun. Those between carry terms that cross the bond, oldest first.
    """

    symmetry: Symmetry
    site: tuple[int, ...]
    left: tuple[int, ...]
    right: tuple[int, ...]
    entries: tuple[Entry, ...]

    @cached_property
    def values(self) -> Array:
        return np.array([entry[5] for entry in self.entries])

    @cached_property
    def pattern(self) -> "SiteOperator":
        """Without the values, in which alone most sites differ."""
        return replace(self, entries=tuple((*entry[:5], 1.0) for entry in self.entries))

    @cached_property
    def reach(self) -> int:
        """How many of the right channels continue a term that began further left."""
        return 1 + max(entry[1] for entry in self.entries if entry[0] < len(self.left) - 1)


def _entries(left: int, right: int, charge: int, matrix: Array) -> list[Entry]:
    present = np.argwhere(np.abs(matrix) > 1e-13 * np.abs(matrix).max()).tolist()
    return [(left, right, charge, ket, bra, matrix[bra, ket].item()) for bra, ket in present]


@cache
def carrier(symmetry: Symmetry, spin: float, charge: int) -> SiteOperator:
    """The identity, with a charge passing through on its way to a probe further right."""
    site = symmetry.site(spin)
    entries = _entries(0, 0, 0, np.eye(len(site)))
    return SiteOperator(symmetry, site, (charge,), (charge,), tuple(entries))


@cache
def probe_operator(symmetry: Symmetry, spin: float, probe: Probe) -> SiteOperator:
    """The spin component, which takes up the charge that `carrier` brings."""
    entries = _entries(0, 0, symmetry.dual(probe.charge), probe.matrix(spin))
    return SiteOperator(symmetry, symmetry.site(spin), (probe.charge,), (0,), tuple(entries))


def total_spin_squared(spins: tuple[float, ...]) -> list[SiteOperator]:
    """(Σ S_n)² under SU(2). One channel carries the sum of all spins so far."""
    exchange = _pair(FULL, "exchange", (0.5, 0.5), False)[2].item() / 0.75
    operators = []
    for n, spin in enumerate(spins):
        left, right = ((0, 2, 0) if inner else (0, 0) for inner in (n > 0, n < len(spins) - 1))
        waiting, length = len(left) - 1, (spin * (spin + 1)) ** 0.5
        entries = [(0, 0, 0, 1.0), (waiting, len(right) - 1, 0, 1.0), (waiting, 0, 0, length**2)]
        entries += [(1, 0, 2, 2 * exchange * length)] * (2 in left)
        entries += [(waiting, 1, 2, length)] * (2 in right)
        entries += [(1, 1, 0, 1.0)] * (2 in left and 2 in right)
        whole = tuple((w, v, charge, 0, 0, value) for w, v, charge, value in entries)
        operators.append(SiteOperator(FULL, FULL.site(spin), left, right, whole))
    return operators


def matrix_product_operator(hamiltonian: Hamiltonian, symmetry: Symmetry) -> list[SiteOperator]:
    """The symmetric part of the Hamiltonian. Terms that begin on one site share their channels."""
    spins = hamiltonian.spins
    local = [np.zeros((len(symmetry.site(spin)),) * 2) for spin in spins]
    pairs: dict[tuple[int, int], dict[int, Array]] = defaultdict(dict)
    for term, coefficient in zip(hamiltonian.terms, hamiltonian.coefficients, strict=True):
        first, last = min(term.sites), max(term.sites)
        if not coefficient:
            continue
        if first == last:
            local[first] = local[first] + coefficient * symmetry.on_site(
                term.operator, spins[first]
            )
            continue
        ends = (spins[term.sites[0]], spins[term.sites[1]])
        for charge, tensor in _pair(symmetry, term.operator, ends, term.sites[0] == last).items():
            partners = pairs[first, charge]
            partners[last] = partners.get(last, 0) + coefficient * tensor

    channels = [
        _Channel(first, charge, opening, closings)
        for (first, charge), partners in sorted(pairs.items())
        for opening, closings in _factorise(partners)
    ]
    crossing = [[c for c in channels if c.first < n <= max(c.closings)] for n in range(len(spins))]
    return [
        _assemble(symmetry, spins[n], n, local[n], before, after)
        for n, (before, after) in enumerate(zip(crossing, [*crossing[1:], []], strict=True))
    ]


@dataclass(frozen=True, eq=False)
class _Channel:
    first: int
    charge: int
    opening: Array
    closings: dict[int, Array]


@cache
def _pair(
    symmetry: Symmetry, operator: str, spins: tuple[float, float], backwards: bool
) -> dict[int, Array]:
    parts = symmetry.on_pair(operator, spins, backwards)
    return {k: np.real_if_close(part) for k, part in parts.items() if np.abs(part).max() > 1e-10}


def _factorise(partners: dict[int, Array]) -> list[tuple[Array, dict[int, Array]]]:
    """The fewest operators on one site that couple it to all of its partners."""
    size = len(next(iter(partners.values())))
    flat = {n: tensor.reshape(size**2, -1) for n, tensor in partners.items()}
    axes, values, _ = np.linalg.svd(np.hstack(list(flat.values())), full_matrices=False)
    return [
        (
            axis.reshape(size, size),
            {n: (axis.conj() @ flat[n]).reshape(partners[n].shape[2:]) for n in flat},
        )
        for axis in axes.T[values > 1e-12 * values[0]]
    ]


def _assemble(
    symmetry: Symmetry,
    spin: float,
    n: int,
    local: Array,
    before: list[_Channel],
    after: list[_Channel],
) -> SiteOperator:
    identity = np.eye(len(local))
    waiting = len(before) + 1
    entries = _entries(0, 0, 0, identity) + _entries(waiting, len(after) + 1, 0, identity)
    entries += _entries(waiting, 0, 0, local)
    for left, channel in enumerate(before, 1):
        if n in channel.closings:
            entries += _entries(left, 0, symmetry.dual(channel.charge), channel.closings[n])
    for right, channel in enumerate(after, 1):
        if channel.first == n:
            entries += _entries(waiting, right, channel.charge, channel.opening)
        else:
            entries += _entries(before.index(channel) + 1, right, 0, identity)
    charges = [(0, *(channel.charge for channel in side), 0) for side in (before, after)]
    return SiteOperator(symmetry, symmetry.site(spin), charges[0], charges[1], tuple(entries))
