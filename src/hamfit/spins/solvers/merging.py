"""Transitions that the line shape merges, gathered on a grid of energies.

Any line shape K is smooth on the scale of the resolution, so K(E) is a cubic through its values
at the four nearest nodes. A transition hands its weight to those nodes, and a shift of its energy
becomes a change of their weights. A few weights come out slightly negative.
"""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Slopes, Window

# Nodes per resolution: near zero, where steps are sharpest, and from `_WIDENED` resolutions on.
# The error is then below 0.05% of a step.
_DENSEST, _DENSE, _WIDENED = 8, 3, 5
# Beyond the window only a level's tail shows, and the spacing grows by this share of the distance.
_MARGIN, _GROWTH, _FARTHEST = 1.2, 0.15, 1e4
_MOST_BIASES = 300


class EnergyGrid:
    def __init__(self, window: Window) -> None:
        self.window, width, nodes = window, window.resolution, [0.0]
        while nodes[-1] < _FARTHEST * max(window.max_energy, width):
            inside = min(1 / _DENSEST + nodes[-1] / width / _WIDENED / _DENSE, 1 / _DENSE) * width
            beyond = max(nodes[-1] - _MARGIN * window.max_energy, 0)
            nodes.append(nodes[-1] + inside + _GROWTH * beyond)
        self.nodes = np.concatenate([-np.array(nodes[:0:-1]), nodes])

    def shares(self, energies: Array) -> "Shares":
        return Shares(self.nodes, np.clip(energies, self.nodes[0], self.nodes[-1]))

    def stretched(self, weights: Array, factor: float) -> Array:
        """Weights on the nodes, after all energies have grown by this factor."""
        return self.shares(factor * self.nodes).of_weights(weights)

    def largest_step(self, weights: Array, width: float | None = None) -> Array:
        """For each site, the most that these weights on the nodes add to its spectrum."""
        used = np.flatnonzero(weights.any(axis=0))
        return np.abs(weights[:, used] @ self.steps(used, width)).max(axis=1)

    def steps(self, used: Array | slice, width: float | None = None) -> Array:
        """Node × bias: Lorentzian steps of this width, or else of the resolution."""
        nodes, width = self.nodes[used, None], width or self.window.resolution
        reach = min(self.window.max_energy, np.abs(nodes).max(initial=0))
        bias = np.arange(0, reach + 2 * width, max(width, reach / _MOST_BIASES))
        return 1 + (np.arctan((bias - nodes) / width) - np.arctan((bias + nodes) / width)) / np.pi


class Shares:
    """What each of some transitions gives to each node."""

    def __init__(self, nodes: Array, energies: Array) -> None:
        first = np.clip(nodes.searchsorted(energies, "right") - 2, 0, len(nodes) - 4)
        self._places, self._count = first + np.arange(4)[:, None], len(nodes)
        self._near = nodes[self._places]
        self._offsets = energies - self._near

    def of_weights(self, weights: Array) -> Array:
        return self._gathered(weights, self._values)

    def of_slopes(self, slopes: Slopes) -> Slopes:
        weights = self.of_weights(slopes.weights) + self.of_shifts(slopes.shifts)
        return replace(slopes, weights=weights, shifts=np.broadcast_to(0.0, weights.shape))

    def of_shifts(self, shifts: Array) -> Array:
        a, b, c = self._others(self._offsets)
        return self._gathered(shifts, (a * b + b * c + c * a) / self._norms)

    @cached_property
    def _norms(self) -> Array:
        return np.prod(self._near - self._others(self._near), axis=0)

    @cached_property
    def _values(self) -> Array:
        return np.prod(self._others(self._offsets), axis=0) / self._norms

    def _others(self, rows: Array) -> Array:
        return rows[(np.arange(1, 4)[:, None] + np.arange(4)) % 4]

    def _gathered(self, weights: Array, shares: Array) -> Array:
        count = shares.shape[1]
        layout = shares.T.ravel(), self._places.T.ravel(), np.arange(0, 4 * count + 1, 4)
        gathered = weights.reshape(-1, count) @ csr_array(layout, (count, self._count))
        return gathered.reshape(*weights.shape[:-1], -1)


@lru_cache(maxsize=8)
def grid_for(window: Window) -> EnergyGrid:
    return EnergyGrid(window)


def node_count(window: Window) -> float:
    """About how many nodes lie within the window."""
    return 2 * _DENSE * _MARGIN * window.max_energy / max(window.resolution, 1e-300)
