"""A few full solutions of a costly model, and a linear model between them.

A solution's weights, merged on a grid, move to first order in the coefficients. As much of that as
a common factor of all energies can do stretches the grid instead, which holds much further.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Excitations, Slopes
from hamfit.spins.solvers.merging import EnergyGrid

# Where the linear model changes a spectrum by ε of a full step, it errs by about this times ε².
_CURVATURE = 3.3
# Beyond their common factor, no coefficient moves by more than this many resolutions, as some act
# only by their square.
_FARTHEST, _MOST_STRETCH = 1.0, 0.15
# A new solution borrows the slopes of one within this many reaches, which had foreseen it as well
# as such a move allows, or to this share of a full step.
_BORROWING, _FORESEEN = 2, 0.02
# At a fit's answer the lender lies within this ε, since weak terms show in what little the other
# slopes cannot imitate.
_CLOSE = 0.004
# A direction is known if no more than this share of it lies outside those with slopes. A
# move of the second share of the coefficients needs none, as when a start is in single precision.
_OUTSIDE, _ROUNDING = 0.01, 2e-6
# Solutions that are kept: where a fit asked for slopes, and where it may have turned back.
_ANCHORS, _TRIED = 3, 5
# Nodes that only the slopes touch get this weight, so that they are not dropped as empty.
_TRACE = 1e-9


class _Rates(NamedTuple):
    """Derivatives along the orthonormal rows of `directions`."""

    directions: Array
    stretch: Array
    weights: Array
    """Beyond what the stretch does."""
    gap: Array


class Accuracy(NamedTuple):
    """What the linear model may add to a map that is seen at this half-width, in full steps."""

    tolerance: float
    width: float

    @property
    def reach(self) -> float:
        return (self.tolerance / _CURVATURE) ** 0.5


class _Move(NamedTuple):
    stretch: float
    weights: Array
    gap: float
    distance: float
    """The largest move of a coefficient, beyond the stretch. Infinite if unforeseeable."""


@dataclass(eq=False)
class _Anchor:
    """A full solution on the grid."""

    coefficients: Array
    weights: Array
    gap: float
    solver: str
    rates: _Rates
    lender: "_Anchor | None" = None
    """Whose rates these are, if not its own."""

    def embedded(self, embedding: Array) -> "_Anchor":
        return replace(
            self,
            coefficients=self.coefficients @ embedding,
            rates=self.rates._replace(directions=self.rates.directions @ embedding),
            lender=self.lender and self.lender.embedded(embedding),
        )


class Follower:
    """`solve` gives the full solution for some coefficients."""

    def __init__(self, solve: Callable[[Array], Excitations], grid: EnergyGrid) -> None:
        self._solve, self._grid = solve, grid
        self._anchors: list[_Anchor] = []
        self._tried: list[_Anchor] = []
        self._retired: _Anchor | None = None
        self._latest: dict[_Anchor, Excitations] = {}
        """One at most, since its states are large."""

    def __call__(self, coefficients: Array, accuracy: Accuracy) -> Excitations:
        for anchor in self._anchors + self._tried:
            if (
                self._size(anchor, move := self._move(anchor, coefficients), accuracy)
                <= accuracy.reach
            ):
                return self._moved(anchor, move)
        anchor = self._solved(coefficients)
        self._borrow(anchor, accuracy)
        self._tried = [anchor, *self._tried][:_TRIED]
        return self._moved(anchor, self._move(anchor, coefficients))

    def restart(self) -> None:
        """Make the next call a full solution. It may still borrow slopes from close by."""
        self._retired = next((x.lender or x for x in self._anchors), None)
        self._anchors, self._tried = [], []

    def inherit(self, other: "Follower", embedding: Array) -> None:
        """Begin with the solutions of a model with fewer terms. `embedding` is its × ours."""
        self._anchors = [anchor.embedded(embedding) for anchor in other._anchors]

    def _solved(self, coefficients: Array) -> _Anchor:
        self._latest = {}
        found = self._solve(coefficients)
        weights = self._grid.shares(found.energies).of_weights(found.weights)
        none = _Rates(*(np.zeros((0, *x)) for x in (coefficients.shape, (), weights.shape, ())))
        anchor = _Anchor(coefficients.copy(), weights, found.gap, found.solver, none)
        self._latest = {anchor: found}
        return anchor

    def _move(self, anchor: _Anchor, coefficients: Array) -> _Move:
        start, rates = anchor.coefficients, anchor.rates
        step = coefficients - start
        known = rates.directions @ step
        stretch, change = float(known @ rates.stretch), np.tensordot(known, rates.weights, 1)
        outside = np.linalg.norm(step - known @ rates.directions)
        allowed = _OUTSIDE * np.linalg.norm(step) + _ROUNDING * np.linalg.norm(start)
        is_foreseeable = outside <= allowed and abs(stretch) <= _MOST_STRETCH
        distance = np.abs(step - stretch * start).max() if is_foreseeable else np.inf
        return _Move(
            stretch, anchor.weights + change, anchor.gap + float(known @ rates.gap), distance
        )

    def _size(self, anchor: _Anchor, move: _Move, accuracy: Accuracy) -> float:
        """The largest change of a spectrum, as a share of its full step, or what stands for it."""
        by_distance = move.distance / (_FARTHEST * accuracy.width) * accuracy.reach
        if not 0 < by_distance < np.inf:
            return by_distance
        return max(self._difference(move.weights, anchor, accuracy), by_distance)

    def _difference(self, weights: Array, anchor: _Anchor, accuracy: Accuracy) -> float:
        largest = self._grid.largest_step(weights - anchor.weights, accuracy.width)
        return (largest / anchor.weights.sum(axis=1)).max()

    def _moved(self, anchor: _Anchor, move: _Move) -> Excitations:
        used = np.flatnonzero(anchor.weights.any(axis=0) | anchor.rates.weights.any(axis=(0, 1)))
        weights, nodes = move.weights[:, used] + _TRACE, self._grid.nodes[used]

        def slopes(along: Array | None = None) -> Slopes:
            along = np.eye(len(anchor.coefficients)) if along is None else along
            self._learn(anchor, along)
            self._anchors = [anchor, *(x for x in self._anchors if x is not anchor)][:_ANCHORS]
            directions, stretch, by_weight, gap = anchor.rates
            known = along @ directions.T
            by_energy = np.multiply.outer(known @ stretch, weights * nodes)
            return Slopes(np.tensordot(known, by_weight[..., used], 1), by_energy, known @ gap)

        return Excitations((1 + move.stretch) * nodes, weights, move.gap, anchor.solver, slopes)

    def _borrow(self, anchor: _Anchor, accuracy: Accuracy) -> None:
        """Slopes cost more than the solution, and a fit needs them to a few per cent only."""
        lenders = {x.lender or x: _BORROWING * accuracy.reach for x in self._anchors}
        if self._retired:
            lenders, self._retired = {self._retired: _CLOSE}, None
        for lender, reach in lenders.items():
            if (
                self._size(lender, move := self._move(lender, anchor.coefficients), accuracy)
                > reach
            ):
                continue
            foreseen = self._grid.stretched(move.weights, 1 + move.stretch)
            allowed = max(_FORESEEN, _BORROWING**2 * accuracy.tolerance)
            if self._difference(foreseen, anchor, accuracy) < allowed:
                self._lend(lender, anchor)
                self._latest = {}
                return

    def _lend(self, lender: _Anchor, anchor: _Anchor) -> None:
        rates, factor = lender.rates, 1 + self._move(lender, anchor.coefficients).stretch
        weights = self._grid.stretched(rates.weights, factor) / factor
        anchor.rates = rates._replace(stretch=rates.stretch / factor, weights=weights)
        anchor.lender = lender

    def _learn(self, anchor: _Anchor, along: Array) -> None:
        """Give the anchor its rates along all of these directions."""
        units = along / np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-300)
        outside = units - units @ anchor.rates.directions.T @ anchor.rates.directions
        if np.linalg.norm(outside, axis=1).max() <= _OUTSIDE:
            return
        if anchor.lender:
            # Slopes from two solutions would differ by their errors, and so seem to tell apart
            # directions that the data cannot.
            self._learn(anchor.lender, along)
            self._lend(anchor.lender, anchor)
            return
        found, self._latest = self._latest.get(anchor), {}
        new = self._rates(found or self._solve(anchor.coefficients), outside)
        anchor.rates = _Rates(*map(np.concatenate, zip(anchor.rates, new, strict=True)))

    def _rates(self, found: Excitations, along: Array) -> _Rates:
        directions, shares = _orthonormal(along), self._grid.shares(found.energies)
        slopes = shares.of_slopes(found.slopes(directions))
        growth = shares.of_shifts(found.weights * found.energies)
        # The stretch that is most like each direction, by least squares on the spectra.
        steps = self._grid.steps(np.s_[:])
        seen = growth @ steps @ steps.T
        stretch = np.tensordot(slopes.weights, seen, 2) / (np.sum(growth * seen) or 1)
        rest = slopes.weights - np.multiply.outer(stretch, growth)
        return _Rates(directions, stretch, rest, slopes.gap)


def _orthonormal(rows: Array) -> Array:
    """A basis of the rows, without what is small enough to count as known."""
    _, sizes, axes = np.linalg.svd(rows, full_matrices=False)
    return axes[sizes > _OUTSIDE / 2]
