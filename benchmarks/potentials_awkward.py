"""Profiles with the flaws of real ones, from a three-point solver on a fine grid."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.ndimage import gaussian_filter1d

import hamfit as hf
from benchmarks.potentials_traps import NAMED, X, score

TIGHT = np.linspace(-2.5, 2.5, 201)


def white(rng, level=2e-3):
    return level * rng.standard_normal(len(X))


def slow(rng, width, level=5e-3):
    noise = gaussian_filter1d(rng.standard_normal(3 * len(X)), width)[len(X) : 2 * len(X)]
    return level * (noise - noise.mean()) / noise.std()


@dataclass(frozen=True)
class Profile:
    spoil: Callable = lambda density, rng: density + white(rng)
    x: np.ndarray = field(default_factory=lambda: X)
    potential: Callable = NAMED["bump"].potential
    walls: tuple = (-10, 10)

    @cached_property
    def density(self):
        grid, step = np.linspace(*self.walls, 8001, retstep=True)
        diagonal = 1 / step**2 + self.potential(grid[1:-1])
        beside = np.full(len(diagonal) - 1, -0.5 / step**2)
        psi = eigh_tridiagonal(diagonal, beside, False, "i", (0, 0))[1][:, 0]
        return np.interp(self.x, grid, np.r_[0, psi, 0]) ** 2 / (psi**2).max()

    def measured(self, seed):
        return hf.Density(self.x, self.spoil(self.density, np.random.default_rng(seed)))

    def scored(self, seed):
        """The status, and `score` over the points that the fit calls reliable."""
        result = hf.fit(hf.Particle(), self.measured(seed))
        weight = self.density * result.reliable
        if result.status != "ok":
            return result.status, np.nan, np.nan, np.nan
        return "ok", *score(result.potential, result.error, self.potential(self.x), weight)


def _box(x):
    return 10 * x**2


AWKWARD = {
    "slow noise": Profile(lambda d, rng: d + white(rng) + slow(rng, 15)),
    "slow noise, no empty border": Profile(
        lambda d, rng: d + white(rng, 1e-3) + slow(rng, 15), TIGHT
    ),
    "random walk, no empty border": Profile(lambda d, rng: d + np.cumsum(white(rng, 1e-3)), TIGHT),
    "steep tilt": Profile(lambda d, rng: d + white(rng, 1e-3) + 0.01 * X),
    "tilt, no empty border": Profile(lambda d, rng: d + white(rng, 1e-3) + 5e-3 * TIGHT, TIGHT),
    "offset, cloud cut on both sides": Profile(lambda d, rng: d + white(rng) + 0.1, 0.36 * X),
    "saturated detector": Profile(lambda d, rng: np.minimum(d + white(rng), 0.85)),
    "whole numbers on an uneven grid": Profile(
        lambda d, rng: np.round(100 + 3000 * (d + white(rng))), np.sinh(0.46 * X)
    ),
    "box": Profile(x=0.5 + 0.18 * X, potential=_box, walls=(0, 1)),
    "box that fills the window": Profile(x=0.5 + 0.1 * X, potential=_box, walls=(0, 1)),
    "gravity above a floor": Profile(x=2.5 + 0.7 * X, potential=lambda x: x, walls=(0, 12)),
    "finite square well": Profile(potential=lambda x: 5.0 * (np.abs(x) > 1.02)),
}
