"""Gauss-Lobatto grids, on which the potential is diagonal and the kinetic energy is spectral."""

from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np
from scipy.special import eval_legendre, roots_jacobi

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, outer, transform


@cache
def _lobatto(n: int) -> tuple[Array, Array, Array]:
    """Nodes on [−1, 1], quadrature weights and barycentric weights."""
    nodes = np.r_[-1, roots_jacobi(n - 2, 1, 1)[0], 1]
    legendre = eval_legendre(n - 1, nodes)
    return nodes, 2 / (n * (n - 1) * legendre**2), 1 / legendre


@dataclass(frozen=True)
class Line:
    """One axis. A state vanishes at a closed end; at an open end its slope is left free."""

    low: float
    high: float
    n: int
    open_ends: tuple[bool, bool] = (False, False)
    even: bool = True
    """Spread the nodes out (Kosloff and Tal-Ezer). Otherwise they crowd at the ends."""

    @property
    def _stretch(self) -> float:
        return float(1 / np.cosh((16 if self.n < 80 else 26) / self.n)) if self.even else 1e-6

    @property
    def _kept(self) -> slice:
        return slice(0 if self.open_ends[0] else 1, self.n if self.open_ends[1] else self.n - 1)

    @property
    def _reach(self) -> float:
        return (self.high - self.low) / 2 / np.arcsin(self._stretch)

    @cached_property
    def _slopes(self) -> Array:
        stretched = self._stretch * _lobatto(self.n)[0]
        return self._reach * self._stretch / np.sqrt(1 - stretched**2)

    @cached_property
    def nodes(self) -> Array:
        angles = np.arcsin(self._stretch * _lobatto(self.n)[0][self._kept])
        return (self.low + self.high) / 2 + self._reach * angles

    @cached_property
    def weights(self) -> Array:
        return (_lobatto(self.n)[1] * self._slopes)[self._kept]

    @cached_property
    def kinetic(self) -> Array:
        """−½ d²/dx², acting on ψ × √weights."""
        nodes, weights, barycentric = _lobatto(self.n)
        derivative = barycentric / barycentric[:, None] / (nodes[:, None] - nodes + np.eye(self.n))
        derivative -= np.diag(derivative.sum(axis=1))
        rows = np.sqrt(weights / self._slopes)[:, None] * derivative[:, self._kept]
        rows /= np.sqrt(self.weights)
        return rows.T @ rows / 2

    def interpolation(self, points: Array) -> Array:
        """The matrix from values at the nodes to values at `points`, which are zero outside."""
        nodes, _, barycentric = _lobatto(self.n)
        inside = np.clip(points, self.low, self.high)
        unit = np.sin((inside - (self.low + self.high) / 2) / self._reach) / self._stretch
        gaps = unit[:, None] - nodes
        terms = barycentric / np.where(gaps == 0, 1e-100, gaps)
        terms /= terms.sum(axis=1, keepdims=True)
        within = np.abs(points - inside) <= 1e-9 * (self.high - self.low)
        return terms[:, self._kept] * within[:, None]


@dataclass(frozen=True)
class Mesh:
    """A product of lines. A state is the flat vector ψ × √weights, or rψ × √weights if radial."""

    lines: tuple[Line, ...]
    radial: bool = False

    @property
    def axes(self) -> Axes:
        return tuple(line.nodes for line in self.lines)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis) for axis in self.axes)

    @cached_property
    def volumes(self) -> Array:
        """A state squared, over these, is its density."""
        weights = outer([line.weights for line in self.lines]).ravel()
        return 4 * np.pi * self.axes[0] ** 2 * weights if self.radial else weights

    @cached_property
    def kinetic(self) -> Array:
        def add(first: Array, second: Array) -> Array:
            total = np.kron(first, np.eye(len(second)))
            total += np.kron(np.eye(len(first)), second)
            return total

        return reduce(add, [line.kinetic for line in self.lines])

    def sampler(self, axes: Axes) -> list[Array]:
        """Matrices that `sample` uses to give ψ on these axes."""
        if self.radial:
            line = self.lines[0]
            radii = np.maximum(axes[0], 1e-8 * line.high)
            return [line.interpolation(radii) / np.sqrt(4 * np.pi * line.weights) / radii[:, None]]
        pairs = zip(self.lines, axes, strict=True)
        return [line.interpolation(axis) / np.sqrt(line.weights) for line, axis in pairs]

    def sample(self, sampler: list[Array], states: Array) -> Array:
        return transform(sampler, states.reshape(*self.shape, *states.shape[1:]))
