"""An equation of state, as a table."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array


@dataclass(frozen=True)
class Curve:
    """An equation of state: log n, linear in μ − V between these points and beyond them."""

    potentials: Array
    logs: Array
    counted: "Curve | None" = None
    """The part that the atom number counts, if that is not what is seen."""

    @classmethod
    def through(cls, potentials: Array, densities: Array) -> "Curve":
        """Made to rise strictly, so that it has an inverse."""
        logs = np.maximum.accumulate(np.log(np.maximum(densities, 1e-100)))
        return cls(potentials, logs + 1e-10 * np.arange(len(logs)))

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
        density = np.maximum(density, 1e-200)
        at = np.searchsorted(self.logs[1:-1], logs := np.log(density))
        slope = (np.diff(self.potentials) / np.diff(self.logs))[at]
        return self.potentials[at] + slope * (logs - self.logs[at]), slope / density

    def scale(self, peak: float) -> float:
        """The energy of a cloud of this peak density. It is kT for a classical gas."""
        return float(np.ptp(self.potential(peak * np.exp([-3, 0]))[0])) / 3

    def rescaled(self, energy: float, at: float, density: float) -> "Curve":
        """The same shape in this unit of energy, with this density `at` so many units."""
        return Curve(
            energy * self.potentials, self.logs + np.log(density / self.density(np.array(at))[0])
        )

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
