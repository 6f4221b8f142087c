"""A few full solutions of a costly model, and a linear model between them.

A solution's weights, merged on a grid, move to first order in the coefficients. The common factor
of all coefficients stretches the grid instead, which is exact at zero temperature.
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
# No coefficient moves by more than this many resolutions, as some act only by their square.
_FARTHEST = 1.0
_MOST_STRETCH = 0.15
# A new solution borrows the slopes of one within this many reaches, which had foreseen it as well
# as such a move allows, or to this share of a full step.
_BORROWING, _FORESEEN = 2, 0.02
# A direction is known if no more than this share of it lies outside those with slopes.
_OUTSIDE = 0.01
# Solutions that are kept: where a fit asked for slopes, and where it may have turned back.
_ANCHORS, _TRIED = 3, 5
# Nodes that only the slopes touch get this weight, so that they are not dropped as empty.
_TRACE = 1e-9


class _Move(NamedTuple):
    change: Array
    stretch: float
    size: float
    """The largest change of a spectrum, as a share of its full step. Infinite if unforeseeable."""


@dataclass(eq=False)
class Anchor:
    """A full solution on the grid, with its slopes along the orthonormal rows of `directions`."""

    coefficients: Array
    weights: Array
    gap: float
    solver: str
    directions: Array
    slopes: Array
    """Of the weights, beyond what stretching the grid does."""
    gap_slopes: Array
    lender: "Anchor | None" = None
    """Whose slopes these are, if not its own."""


class Follower:
    """`solve` gives the full solution for some coefficients. `tolerance` bounds what is added."""

    def __init__(
        self, solve: Callable[[Array], Excitations], grid: EnergyGrid, tolerance: float
    ) -> None:
        self._solve, self._grid, self._reach = solve, grid, (tolerance / _CURVATURE) ** 0.5
        self._foreseen = max(_FORESEEN, _BORROWING**2 * tolerance)
        self._anchors: list[Anchor] = []
        self._tried: list[Anchor] = []
        self._retired: list[Anchor] = []
        self._latest: tuple[Anchor, Excitations] | None = None

    def __call__(self, coefficients: Array) -> Excitations:
        for anchor in self._anchors + self._tried:
            if (move := self._move(anchor, coefficients)).size <= self._reach:
                return self._moved(anchor, coefficients, move)
        self._latest = None  # Its states are large.
        found = self._solve(coefficients)
        weights = self._grid.shares(found.energies).of_weights(found.weights)
        unknown = np.zeros((0, len(coefficients))), np.zeros((0, *weights.shape)), np.zeros(0)
        anchor = Anchor(coefficients.copy(), weights, found.gap, found.solver, *unknown)
        self._latest = anchor, found
        self._borrow(anchor)
        self._tried = [anchor, *self._tried][:_TRIED]
        return self._moved(anchor, coefficients, self._move(anchor, coefficients))

    def restart(self) -> None:
        """Make the next call a full solution. It may still borrow slopes."""
        self._retired, self._anchors, self._tried, self._latest = self._anchors, [], [], None

    def inherit(self, other: "Follower", embedding: Array) -> None:
        """Begin with the solutions of a model with fewer terms. `embedding` is its × ours."""
        self._anchors = [
            replace(
                x,
                coefficients=x.coefficients @ embedding,
                directions=x.directions @ embedding,
                lender=None,
            )
            for x in other._anchors
        ]

    def _move(self, anchor: Anchor, coefficients: Array) -> _Move:
        start, grid = anchor.coefficients, self._grid
        step = coefficients - start
        if np.abs(step).max() <= 1e-12 * np.abs(start).max():
            return _Move(np.zeros_like(anchor.weights), 0.0, 0.0)
        known, stretch = anchor.directions @ step, float(step @ _stretching(anchor))
        if (
            np.linalg.norm(step - known @ anchor.directions) > _OUTSIDE * np.linalg.norm(step)
            or abs(stretch) > _MOST_STRETCH
        ):
            return _Move(anchor.weights, stretch, np.inf)
        change = np.tensordot(known, anchor.slopes, 1)
        size = (grid.largest_step(change) / anchor.weights.sum(axis=1)).max()
        distance = np.abs(step - stretch * start).max() / (_FARTHEST * grid.window.resolution)
        return _Move(change, stretch, max(size, distance * self._reach))

    def _moved(self, anchor: Anchor, coefficients: Array, move: _Move) -> Excitations:
        used = np.flatnonzero((anchor.weights != 0).any(axis=0) | anchor.slopes.any(axis=(0, 1)))
        weights, nodes = (anchor.weights + move.change)[:, used] + _TRACE, self._grid.nodes[used]

        def slopes(along: Array | None = None) -> Slopes:
            along = np.eye(len(coefficients)) if along is None else along
            self._learn(anchor, along)
            known, stretches = along @ anchor.directions.T, along @ _stretching(anchor)
            by_weight = np.tensordot(known, anchor.slopes[..., used], 1)
            by_energy = np.multiply.outer(stretches, weights * nodes)
            return Slopes(by_weight, by_energy, known @ anchor.gap_slopes)

        moved = anchor.gap_slopes @ anchor.directions @ (coefficients - anchor.coefficients)
        energies = (1 + move.stretch) * nodes
        return Excitations(energies, weights, anchor.gap + float(moved), anchor.solver, slopes)

    def _borrow(self, anchor: Anchor) -> None:
        """Slopes cost more than the solution, and a fit needs them to a few per cent only."""
        for lender in (x.lender or x for x in self._anchors + self._retired):
            move = self._move(lender, anchor.coefficients)
            if move.size > (1 if self._retired else _BORROWING) * self._reach:
                continue
            shares = self._grid.shares((1 + move.stretch) * self._grid.nodes)
            miss = shares.of_weights(lender.weights + move.change) - anchor.weights
            if (self._grid.largest_step(miss) / anchor.weights.sum(axis=1)).max() < self._foreseen:
                anchor.directions, anchor.gap_slopes = lender.directions, lender.gap_slopes
                anchor.slopes = shares.of_weights(lender.slopes) / (1 + move.stretch)
                anchor.lender = lender
                break
        self._retired = []

    def _learn(self, anchor: Anchor, along: Array) -> None:
        """Give the anchor slopes along all of these directions, and put it first."""
        units = along / np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-300)
        outside = units - units @ anchor.directions.T @ anchor.directions
        if np.linalg.norm(outside, axis=1).max() > _OUTSIDE:
            new = _orthonormal(outside)
            is_held = self._latest and self._latest[0] is anchor
            found = (
                self._latest[1] if self._latest and is_held else self._solve(anchor.coefficients)
            )
            self._latest = None
            slopes = found.slopes(new)
            stretched = np.multiply.outer(new @ _stretching(anchor), found.weights * found.energies)
            slopes = replace(slopes, shifts=slopes.shifts - stretched)
            slopes = self._grid.shares(found.energies).of_slopes(slopes)
            anchor.directions = np.vstack([anchor.directions, new])
            anchor.slopes = np.concatenate([anchor.slopes, slopes.weights])
            anchor.gap_slopes = np.append(anchor.gap_slopes, slopes.gap)
        self._anchors = [anchor, *(x for x in self._anchors if x is not anchor)][:_ANCHORS]


def _stretching(anchor: Anchor) -> Array:
    """The common factor's derivative by each coefficient."""
    return anchor.coefficients / (anchor.coefficients @ anchor.coefficients or 1)


def _orthonormal(rows: Array) -> Array:
    """Rows that are orthogonal already stay, since solvers are quickest on local directions."""
    found = np.zeros((0, rows.shape[1]))
    for row in rows:
        rest = row - found @ row @ found
        if (length := np.linalg.norm(rest)) > _OUTSIDE / 2:
            found = np.vstack([found, rest / length])
    return found
