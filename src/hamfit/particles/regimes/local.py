"""Gases in the local density approximation: n = f(μ − V)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, point_volumes
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.regimes.forward import Forward, Profile, Stage
from hamfit.particles.regimes.law import Law, Trap

# A start keeps the potential so high beyond the cloud that the density is this share of the peak.
_EMPTY = 0.02


@dataclass(frozen=True)
class Curve:
    """An equation of state: log n, linear in μ − V between these points and beyond them."""

    potentials: Array
    logs: Array

    def density(self, potential: Array) -> tuple[Array, Array]:
        """At this local chemical potential, with its derivative."""
        at = np.searchsorted(self.potentials[1:-1], potential)
        slope = (np.diff(self.logs) / np.diff(self.potentials))[at]
        density = np.exp(
            np.clip(self.logs[at] + slope * (potential - self.potentials[at]), -300, 50)
        )
        return density, slope * density

    def potential(self, density: Array) -> tuple[Array, Array]:
        """The inverse, with its derivative. It is an `Interaction`."""
        density = np.maximum(density, 1e-300)
        at = np.searchsorted(self.logs[1:-1], logs := np.log(density))
        slope = (np.diff(self.potentials) / np.diff(self.logs))[at]
        return self.potentials[at] + slope * (logs - self.logs[at]), slope / density

    def filled(self, potential: Array, volumes: Array) -> float:
        """The chemical potential at which the density integrates to 1."""
        low, high = (
            potential.min() + self.potential(1 / np.array([volumes.sum(), volumes.min()]))[0]
        )
        level = low
        for _ in range(60):
            density, slope = self.density(level - potential)
            total = np.vdot(density, volumes)
            if abs(total - 1) < 1e-11:
                break
            low, high = (level, high) if total < 1 else (low, level)
            level -= np.log(total) * total / np.vdot(slope, volumes)
            level = level if low < level < high else (low + high) / 2
        return float(level)


class Gas(Law):
    """A gas gives its `curve`. The density integrates to 1, so the curve holds the atom number."""

    level_name = "chemical_potential"

    def curve(self, peak: float) -> Curve:
        """It must reach well above this density."""
        raise NotImplementedError

    def density(self, trap: Trap, axes: Axes) -> Array:
        potential, volumes = trap.on(axes), point_volumes(axes, trap.radial) + 1e-300
        density = np.array(1 / volumes.sum())
        # The first pass finds the peak that the curve must reach.
        for _ in range(3):
            curve = self.curve(density.max())
            density = curve.density(curve.filled(potential, volumes) - potential)[0]
        return density

    def exact(self, picture: Picture) -> Inversion | None:
        density = np.nan_to_num(picture.values)
        curve = self.curve(
            density.max() / np.vdot(density, point_volumes(picture.axes, picture.radial))
        )
        error = np.where(density > 0, 0, np.inf)
        return direct.inverted(picture, np.zeros(density.shape), error, curve.potential)

    def models(self, stage: Stage) -> list[Forward]:
        peak = (stage.root**2).max() / np.vdot(
            stage.root**2, point_volumes(stage.picture.axes, stage.picture.radial)
        )
        curve = self.curve(peak)
        # A thermal cloud falls to a twentieth over 3 kT.
        energy = float(np.ptp(curve.potential(peak * np.exp([-3, 0]))[0])) / 3
        return [LocalDensity(stage, energy, stage.root, curve)]


@dataclass
class LocalDensity(Forward):
    curve: Curve

    @cached_property
    def _fine(self) -> Array:
        return self.energy * self.basis.on(self.axes)

    @cached_property
    def _volumes(self) -> Array:
        return point_volumes(self.axes, self.mesh.radial) + 1e-300

    def start(self) -> Array:
        density = self.guess**2 / (self.guess**2 @ self.mesh.volumes)
        potential, slope = self.curve.potential(density)
        weights = np.minimum(self.energy / slope / density.max(), 1) * (
            density > _EMPTY * density.max()
        )
        beyond = -self.curve.potential(_EMPTY * density.max())[0]
        return self._match(potential.max() - potential, weights, float(potential.max() + beyond))

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        potential = self.energy * self.basis.combine(self.axes, x)
        level = self.curve.filled(potential, self._volumes)
        if axes is not None:
            potential = self.energy * self.basis.combine(axes, x)
        density, slope = self.curve.density(level - potential)

        def derive() -> Array:
            weights = slope * self._volumes
            mean = np.tensordot(weights / weights.sum(), self._fine, weights.ndim)
            return slope[..., None] * (mean - self._fine)

        return Profile(density, derive, level)
