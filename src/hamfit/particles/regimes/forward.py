"""From the potential's coefficients to the density: what every regime's forward model has.

Units have ħ²/m = 1. Coefficients are in units of each model's `energy`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes
from hamfit.fitting.prior_averaging import Posterior, average
from hamfit.particles.imaging.cloud import Cloud, Picture
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import resampled
from hamfit.particles.numerics.basis import Basis
from hamfit.particles.numerics.mesh import Mesh

Walls = dict[int, float]
"""The position of a wall by its side: 0 and 1 are the first axis's ends, 2 and 3 the next's."""

# A start is given no more credit than data with this much noise, and no less than with this.
_START_NOISE = (5e-3, 0.1)


@dataclass(frozen=True)
class Stage:
    """What a law builds its forward models from."""

    original: Picture
    picture: Picture
    """As it is fitted, after cropping and binning."""
    cloud: Cloud
    blurred: bool
    mesh: Mesh
    basis: Basis
    axes: Axes
    """Where the density is wanted."""

    @property
    def root(self) -> Array:
        """Of the smoothed density, on the grid of `picture`."""
        return np.sqrt(np.maximum(self.cloud.smooth, 0))


@dataclass(frozen=True)
class Profile:
    density: Array
    derive: Callable[[], Array]
    level: float = np.nan
    """The energy of the state or of the highest filled level, or the chemical potential."""


@dataclass
class Forward:
    stage: Stage
    energy: float
    first_look: Array
    """A rough wave function, or root of the density, on the grid of the stage's picture."""

    walled: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.mesh, self.basis, self.axes = self.stage.mesh, self.stage.basis, self.stage.axes
        self.roughness = float(np.clip(np.max(self.stage.cloud.noise), *_START_NOISE))

    @cached_property
    def guess(self) -> Array:
        """The first look, on the mesh."""
        return resampled(self.stage.picture.axes, self.first_look, self.mesh.axes).ravel()

    @property
    def log_odds(self) -> float:
        """Against the plainest model of its law. They settle close calls."""
        return 0.0

    @property
    def family(self) -> int:
        """Unfinished fits are only compared within one family."""
        return 0

    def variants(self, start: Array) -> list[tuple["Forward", Array]]:
        """The models that are worth a fit from this start, each with its own parameters."""
        return [(self, start)]

    def renewed(self, x: Array) -> "Forward":
        """With whatever depends on the potential brought up to date."""
        return self

    def walls(self, x: Array) -> Walls:
        return {}

    def shown(self, posterior: Posterior) -> Posterior:
        """Without the parts of the basis that are no part of the potential."""
        return posterior

    def completed(self, found: Inversion, x: Array, posterior: Posterior) -> Inversion:
        """With what only this model can read off its fit."""
        return found

    @property
    def edge_sizes(self) -> Array:
        """Prior standard deviations of the parameters that follow the basis's."""
        return np.empty(0)

    def reference(self, axes: Axes) -> Array | float:
        """The part of the potential that is known beforehand."""
        return 0.0

    def start(self) -> Array:
        raise NotImplementedError

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        """The density on `self.axes`, or on other axes at the same scale but underived."""
        raise NotImplementedError

    @cached_property
    def columns(self) -> Array:
        """The potential on the mesh for each parameter."""
        return self.energy * self.basis.on(self.mesh.axes).reshape(-1, self.basis.size)

    @cached_property
    def sampler(self) -> list[Array]:
        return self.mesh.sampler(self.axes)

    def _sampler(self, axes: Axes | None) -> list[Array]:
        return self.sampler if axes is None else self.mesh.sampler(axes)

    def _regress(self, rows: Array, target: Array, beyond: float | None) -> Array:
        """A smooth solution of `rows @ x = target` that stays above `beyond` outside the cloud."""
        priors = self.basis.priors(
            self.edge_sizes[: rows.shape[1] - self.basis.size], thorough=False
        )
        gradient, curvature = -target @ rows, rows.T @ rows
        outside = self.columns[self.guess == 0] / self.energy
        for _ in range(4):
            x = average(priors, np.zeros(len(gradient)), gradient, curvature).mean
            if beyond is None or not len(low := outside[outside @ x < beyond / self.energy]):
                break
            weight = 30 / len(low)
            gradient = gradient - weight * (beyond / self.energy + 2) * low.sum(axis=0)
            curvature = curvature + weight * low.T @ low
        return x

    def _match(self, potential: Array, weights: Array, beyond: float | None) -> Array:
        weights = weights / (self.energy * self.roughness)
        return self._regress(weights[:, None] * self.columns, weights * potential, beyond)
