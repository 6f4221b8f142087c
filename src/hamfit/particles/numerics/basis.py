"""The functions that a potential is built from, and what is believed about them beforehand."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.polynomial.legendre import legvander

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes
from hamfit.fitting.prior_averaging import Posterior, Priors, Shapes

Box = tuple[tuple[float, float], ...]

# Expected size of each degree of polynomial over the cloud, in units of the energy scale.
_DEGREE_SIZES = np.array([30, 30, 30, 3, 3, 0.7, 0.7, 0.15, 0.15])
_PADDING = 0.08
# The band allows for an undetected lattice with up to this many periods across the cloud.
_UNSEEN_PERIODS = 12


@dataclass(frozen=True)
class Basis:
    """Polynomials over the cloud, then sine waves over a little more than the whole domain.

    Every stationary Gaussian process is diagonal in the waves, in any dimension.
    """

    cloud: Box
    domain: Box
    n_waves: int
    """Along one axis."""
    warp: Callable[[Array], Array] = np.asarray
    """The coordinate in which the potential is expected to be evenly smooth."""
    coulomb: bool = False
    """Whether to offer a last function, 1/r."""
    visible: float = np.inf
    """The largest wave number at which a lattice is looked for."""

    def _unit(self, axis: int, points: Array) -> Array:
        """The coordinate in which the cloud spans −1 to 1."""
        low, high = self.warp(np.array(self.cloud[axis]))
        return (2 * self.warp(points) - low - high) / (high - low)

    @cached_property
    def _spans(self) -> Array:
        ends = np.array([self._unit(i, np.array(pair)) for i, pair in enumerate(self.domain)])
        return ends + _PADDING * np.diff(ends) * [-1, 1]

    @cached_property
    def _degrees(self) -> Array:
        top = (8, 6, 4)[len(self.cloud) - 1] if self.n_waves else 2
        every = np.array(list(product(range(top + 1), repeat=len(self.cloud))))
        return every[every.sum(axis=1) <= top]

    @cached_property
    def _orders(self) -> Array:
        every = np.array(list(product(range(1, self.n_waves + 1), repeat=len(self.cloud))), int)
        every = every.reshape(-1, len(self.cloud))
        return every[np.linalg.norm(every - 1, axis=1) < self.n_waves]

    @property
    def degrees(self) -> Array:
        """Of each polynomial, and infinite for the other functions."""
        return np.r_[self._degrees.sum(axis=1), np.full(self.size - len(self._degrees), np.inf)]

    @property
    def coulomb_reach(self) -> float:
        """The last function is this over r."""
        return self.cloud[0][1] / 4

    @property
    def size(self) -> int:
        return len(self._degrees) + len(self._orders) + self.coulomb

    def _waves(self, axis: int, unit: Array) -> Array:
        low, high = self._spans[axis]
        return np.sin(np.outer((unit - low) / (high - low), np.pi * np.arange(self.n_waves + 1)))

    def factors(self, axes: Axes) -> list[Array]:
        """Per axis, points × functions. A function is the product of its factors."""
        found = []
        for axis, points in enumerate(axes):
            unit = self._unit(axis, np.clip(points, *self.domain[axis]))
            polynomials = legvander(unit, 8)[:, self._degrees[:, axis]]
            columns = [polynomials, self._waves(axis, unit)[:, self._orders[:, axis]]]
            if self.coulomb:
                reach = self.coulomb_reach
                columns.append(reach / np.maximum(points, 1e-6 * reach)[:, None])
            found.append(np.hstack(columns))
        return found

    def on(self, axes: Axes) -> Array:
        """Every function on the grid of these axes, as (*grid, size)."""
        values, *others = self.factors(axes)
        for factor in others:
            values = values[..., None, :] * factor
        return values

    def combine(self, axes: Axes, coefficients: Array) -> Array:
        """`on(axes) @ coefficients`, without the memory that a large grid would take."""
        if len(axes) == 1:
            return np.concatenate([self.on((part,)) @ coefficients for part in _parts(axes[0])])
        *leading, second, last = self.factors(axes)
        rows = leading[0] * coefficients if leading else coefficients[None]
        return np.reshape([second * row @ last.T for row in rows], [len(axis) for axis in axes])

    def sums(self, axes: Axes, weights: Array) -> Array:
        """The weighted sum of every function over the grid: the transpose of `combine`."""
        if len(axes) == 1:
            pairs = zip(_parts(axes[0]), _parts(weights), strict=True)
            return np.sum([part @ self.on((points,)) for points, part in pairs], axis=0)
        *leading, second, last = self.factors(axes)
        planes = np.array(
            [(p @ last * second).sum(axis=0) for p in weights.reshape(-1, *weights.shape[-2:])]
        )
        return (planes * leading[0]).sum(axis=0) if leading else planes[0]

    def priors(self, extra: Array, *, thorough: bool = True) -> Priors:
        """Priors on the coefficients, followed by parameters of standard deviations `extra`."""
        total = self._degrees.sum(axis=1)
        tops = [(2, 4, 8), (2, 6), (2, 4)][len(self.cloud) - 1] if thorough else (4,)
        trends = []
        for top, coulomb in product(tops, {0, 3 * self.coulomb}):
            sizes = np.r_[_DEGREE_SIZES[total] * (total <= top), np.zeros(len(self._orders))]
            sizes = np.r_[sizes, [coulomb] * self.coulomb, extra]
            trends.append(np.diag(sizes)[:, sizes > 0])
        shapes = self._shapes if thorough else self._stationary(thorough=False)
        padding = (0, 0), (len(total), self.coulomb + len(extra)), (0, 0)
        padded = [Shapes(np.pad(s.factors, padding), s.weight, s.cautious) for s in shapes]
        return Priors(trends, padded)

    @cached_property
    def _shapes(self) -> list[Shapes]:
        shapes = self._stationary(thorough=True)
        if len(self.cloud) == 1:
            shapes += [self._bumps(), self._walls(), *self._lattices()]
        return shapes

    def _stationary(self, *, thorough: bool) -> list[Shapes]:
        """Matérn processes, from once differentiable to analytic, on a range of lengths."""
        dimensions = len(self.cloud)
        squares = ((np.pi * self._orders / np.diff(self._spans).T) ** 2).sum(axis=1)
        lengths = np.geomspace(0.7, 3 / np.sqrt(squares.max()), 7 if dimensions == 1 else 4)
        if thorough:
            kinds = [(np.inf, length) for length in lengths] + [(2.5, 1.0), (1.5, 0.5)]
            kinds += [(2.5, 0.25), (1.5, 0.1), (5.0, 0.6)] if dimensions == 1 else []
        else:
            kinds = [(2.5, 0.7), (np.inf, lengths[-2])]
        shapes = []
        for smoothness, length in kinds:
            if np.isinf(smoothness):
                power = np.exp(-(squares - squares.min()) * length**2 / 2)
            else:
                exponent = smoothness + dimensions / 2
                power = (1 + squares * length**2 / (2 * smoothness)) ** -exponent
            sizes = np.sqrt(2**dimensions * power / power.sum())
            factor = np.diag(sizes)[:, sizes > 1e-8]
            shapes.append(
                Shapes(factor[None], 1 / len(kinds), cautious=thorough and smoothness < 2)
            )
        return shapes

    def _projected(self, functions: Callable[[Array], Array]) -> Array:
        """Wave coefficients of `functions(unit)`, which has shape (shapes, points, rank)."""
        n_points = 2 * self.n_waves
        low, high = self._spans[0]
        unit = np.linspace(low, high, n_points + 1)
        margin = np.minimum(unit - low, high - unit) / (high - low) / (1.5 * _PADDING)
        taper = np.sin(np.pi / 2 * np.minimum(margin, 1)) ** 2
        return (2 / n_points * self._waves(0, unit)[:, 1:].T * taper) @ functions(unit)

    def _bumps(self) -> Shapes:
        """One local feature, of any place and width and of no fixed profile."""
        finest = 2.5 * np.diff(self._spans[0])[0] / (np.pi * self.n_waves)
        widths = np.geomspace(finest, 0.5, 7)
        centre, width = np.array([(c, w) for w in widths for c in np.arange(-1, 1, 0.7 * w)]).T

        def profiles(unit: Array) -> Array:
            u = ((unit - centre[:, None]) / width[:, None])[..., None]
            return np.exp(-(u**2) / 2) * u ** np.arange(5) * [1, 0.4, 0.25, 0.06, 0.03]

        return Shapes(self._projected(profiles), 0.5)

    def _walls(self) -> Shapes:
        """A step anywhere, or a wall on each side as in a box trap."""
        finest = 1.2 * np.diff(self._spans[0])[0] / (np.pi * self.n_waves)
        places = np.arange(0.45, 1.05, 0.05)
        pairs = [(-a, b) for a in places for b in places] + [(a, a) for a in np.arange(-1, 1, 0.04)]
        left, right, width = np.array([(*p, w) for p in pairs for w in (finest, 3 * finest)]).T

        def steps(unit: Array) -> Array:
            u = np.stack([left[:, None] - unit, unit - right[:, None]], axis=-1)
            edges = np.tanh(u / width[:, None, None])
            return np.concatenate([1 + edges, 0.4 * (1 - edges**2)], axis=-1)

        return Shapes(self._projected(steps), 0.25)

    def _lattices(self) -> list[Shapes]:
        """One standing wave of any period and phase, whose depth may drift."""
        finest = 0.92 * np.pi * self.n_waves / np.diff(self._spans[0])[0]
        numbers = np.arange(4, max(min(finest, self.visible * np.ptp(self.cloud) / 2), 5), 0.7)

        def waves(unit: Array) -> Array:
            phases = np.outer(numbers, unit)
            pair = np.stack([np.cos(phases), np.sin(phases)], axis=-1)
            drifts = [1, 0.25 * unit[:, None], 0.06 * unit[:, None] ** 2]
            return np.concatenate([pair * drift for drift in drifts], axis=-1)

        factors, coarse = self._projected(waves), numbers < np.pi * _UNSEEN_PERIODS
        return [
            Shapes(factors[chosen], 0.25 * chosen.mean(), cautious)
            for chosen, cautious in ((coarse, True), (~coarse, False))
            if chosen.any()
        ]

    def harmonic(self, coefficients: Array) -> Array:
        """From the coefficients of a `Harmonic` on the same cloud, those of the same trap here."""
        padded = np.zeros(self.size)
        padded[self.degrees <= 2] = coefficients
        return padded

    def unresolved(self, x: Array, coefficients: Array) -> Array:
        """On a line, the local size of the finest waves.

        At a kink or a step the series converges slowly, and those left out add about as much.
        """
        orders = np.arange(int(0.7 * self.n_waves), self.n_waves) + 1
        low, high = self._spans[0]
        places = np.linspace(0, 1, 4 * self.n_waves)
        waves = np.exp(1j * np.pi * np.outer(places, orders))
        sizes = np.abs(waves @ coefficients[len(self._degrees) + orders - 1])
        return np.interp((self._unit(0, x) - low) / (high - low), places, sizes)

    def is_strained(self, posterior: Posterior) -> bool:
        """Whether the data clearly use the finest waves, and so may want finer ones."""
        finest = len(self._degrees) + np.flatnonzero(self._orders.max(axis=1) > 0.85 * self.n_waves)
        return bool((posterior.mean**2 > 9 * np.diag(posterior.covariance))[finest].any())


class Harmonic(Basis):
    """With no waves: a harmonic trap, of any place, size and orientation."""

    def priors(self, extra: Array, *, thorough: bool = True) -> Priors:
        sizes = np.r_[np.full(self.size, _DEGREE_SIZES[0]), extra]
        return Priors([np.diag(sizes)], [Shapes(np.zeros((1, len(sizes), 1)), 1)])


def _parts(values: Array) -> list[Array]:
    return np.array_split(values, len(values) // 16384 + 1)
