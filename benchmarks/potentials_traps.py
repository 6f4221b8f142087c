"""Traps with known answers, solved on a sinc grid that shares no code with hamfit's solver."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

X = np.linspace(-5, 5, 201)


def sinc_kinetic(x):
    steps = np.subtract.outer(np.arange(len(x)), np.arange(len(x)))
    entries = np.where(steps == 0, np.pi**2 / 6, (-1.0) ** steps / np.maximum(steps**2, 1))
    return entries / (x[1] - x[0]) ** 2


@dataclass(frozen=True)
class Trap:
    potential: Callable
    state: int = 0

    @cached_property
    def psi(self):
        """On X, from a box twice as wide."""
        x = np.linspace(-10, 10, 401)
        matrix = sinc_kinetic(x) + np.diag(np.minimum(self.potential(x), 2000))
        return eigh(matrix, subset_by_index=[self.state] * 2)[1][100:301, 0] / np.sqrt(0.05)

    @property
    def density(self):
        return self.psi**2

    def measured(self, level, seed):
        """Under 1, `level` is Gaussian noise relative to the peak. Otherwise it counts samples."""
        rng = np.random.default_rng(seed)
        if level < 1:
            return self.density + level * self.density.max() * rng.standard_normal(len(X))
        return rng.multinomial(int(level), self.density / self.density.sum())


def score(potential, error, truth, density):
    """RMSE, coverage of the 95% band and RMS error bar where ρ exceeds 1% of its peak."""
    cloud = density > 0.01 * density.max()
    miss = (potential - truth)[cloud]
    miss -= miss.mean()
    bars = error[cloud]
    return np.sqrt(np.mean(miss**2)), np.mean(abs(miss) < 1.96 * bars), np.sqrt(np.mean(bars**2))


def _bump(x):
    return x**2 / 2 + np.exp(-((x - 0.5) ** 2) / 0.18)


NAMED = {
    "double well": Trap(lambda x: (x**2 - 2) ** 2 / 2 + 0.1 * x),
    "bump": Trap(_bump),
    "bump, state 2": Trap(_bump, 2),
    "lattice": Trap(lambda x: x**2 / 2 + 0.5 * np.cos(6 * x)),
    "fine lattice": Trap(lambda x: x**2 / 2 + 0.4 * np.sin(10 * x)),
}
FEATURES = ("no feature", "one bump", "two bumps", "disorder", "lattice")


def random_trap(feature, seed):
    """One of six wells, in one of its lowest three states, with a feature of this kind."""
    rng = np.random.default_rng([FEATURES.index(feature), seed])
    a, centre = rng.uniform(0.7, 1.3), rng.uniform(-0.4, 0.4)
    well = [
        lambda u: a * u**2 / 2 + 0.03 * u**4,
        lambda u: a * u**4 / 4,
        lambda u: (u**2 - 1.5 * a) ** 2 / 2 + 0.15 * u,
        lambda u: 8 * a * (1 - np.exp(-0.4 * u)) ** 2,
        lambda u: -8 * a / np.cosh(u / 1.6) ** 2,
        lambda u: 2 * a * np.sqrt(u**2 + 0.4),
    ][rng.integers(6)]
    profiles = [
        lambda u: np.exp(-(u**2) / 2),
        lambda u: 1 / (1 + u**2 / 2),
        lambda u: np.tanh(u) / 2,
    ]
    bumps = [
        (
            rng.choice([-1, 1]) * rng.uniform(0.3, 1),
            rng.uniform(-1, 1),
            rng.uniform(0.3, 0.6),
            shape,
        )
        for shape in rng.choice(profiles, {"one bump": 1, "two bumps": 2}.get(feature, 0))
    ]
    waves = {
        "disorder": [(0.08, k, rng.uniform(0, 7)) for k in rng.normal(0, 2.5, 20)],
        "lattice": [(rng.uniform(0.2, 0.8), rng.uniform(5, 12), rng.uniform(0, 7))],
    }.get(feature, [])

    def potential(x):
        total = well(x - centre) + sum(h * shape((x - at) / w) for h, at, w, shape in bumps)
        return total + sum(height * np.cos(k * x + phase) for height, k, phase in waves)

    return Trap(potential, int(rng.choice([0, 0, 1, 2])))
