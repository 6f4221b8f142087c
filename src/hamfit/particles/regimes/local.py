"""Gases in the local density approximation: n = f(μ − V)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, point_volumes
from hamfit.fitting.prior_averaging import Posterior
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.curve import Curve
from hamfit.particles.regimes.forward import Forward, Profile, Stage
from hamfit.particles.regimes.law import Law, Trap

# A start keeps the potential so high beyond the cloud that the density is this share of the peak.
_EMPTY = 0.02
# The solver's domain reaches where the density has fallen to this share of the peak.
_FAINT = 2e-3
# The relative error of a tabulated curve.
_TABLE = 3e-4
# In standard deviations: the step of a derivative, and how far an unknown may stray.
_STEP, _STRAY = 1e-3, 5.0


@dataclass
class Gas(Law):
    """A gas gives its `curve`. The density integrates to 1, so the curve holds the atom number."""

    level_name = "chemical_potential"
    odds: ClassVar[float] = 1.0
    """Against the stated regime, before the data are seen."""
    has_kinetic_energy = False
    anharmonicity = 0.0
    """The band allows for cubic and quartic terms this large, even where none is seen."""
    unknowns: ClassVar[Mapping[str, float]] = {}
    """Fields that are fitted with the potential, and the standard deviations of their priors."""

    def curve(self, peak: float) -> Curve:
        """It must reach well above this density."""
        raise NotImplementedError

    def departures(self, peak: float) -> list["Departure"]:
        """What else such a cloud often turns out to be."""
        return []

    @property
    def own_error(self) -> float:
        """Of the local density approximation itself, as an energy."""
        return 0.0

    def judged(self, found: Inversion) -> Inversion:
        """With what the fitted unknowns say about the stated gas."""
        return found

    def adapted(self, look: Picture) -> "Gas":
        return self

    def as_gas(self, look: Picture) -> "Gas":
        return self.adapted(look)

    def moved(self, steps: Array) -> Self:
        """With its unknowns moved by so many standard deviations."""
        pairs = zip(self.unknowns.items(), np.clip(steps, -_STRAY, _STRAY), strict=True)
        return replace(
            self, **{name: getattr(self, name) + sd * step for (name, sd), step in pairs}
        )

    def nudged(self, steps: Array, peak: float) -> list[Curve]:
        """The curves a small step on in each unknown."""
        return [self.moved(steps + step).curve(peak) for step in _STEP * np.eye(len(steps))]

    def local(self, look: Picture) -> Array:
        return self.curve(normalised(look).max()).potential(normalised(look))[0]

    def reach(self, look: Picture, faintest: float) -> float:
        """In a harmonic trap. A condensate's thermal wings lie far out, and under the noise."""
        peak = normalised(look).max()
        top, seen, last = self.curve(peak).potential(peak * np.array([1, faintest, _FAINT]))[0]
        return float(np.sqrt(max((top - last) / (top - seen), 1)))

    def density(self, trap: Trap, axes: Axes) -> Array:
        potential, volumes = trap.on(axes), point_volumes(axes, trap.radial) + 1e-300
        depth = potential - potential.min()
        density = np.exp(-depth / (np.quantile(depth, 0.1) + 1e-300))
        # Each pass adapts the curve to the density of the one before.
        for _ in range(6):
            look = Picture(axes, density, radial=trap.radial)
            curve = self.as_gas(look).curve(normalised(look).max())
            density = curve.density(curve.filled(potential, volumes) - potential)[0]
        return density

    def exact(self, picture: Picture) -> Inversion | None:
        look = replace(picture, values=np.nan_to_num(picture.values))
        gas, filled = self.as_gas(look), look.values > 0
        local = gas.local(look)
        error = np.hypot(_TABLE * np.std(local[filled]), gas.own_error) / 2
        curve = gas.curve(normalised(look).max())
        found = direct.inverted(
            picture, 0 * local, np.where(filled, error, np.inf), curve.potential
        )
        return found.widened(
            *(local - gas.moved(step).local(look) for step in np.eye(len(gas.unknowns)))
        )

    def models(self, stage: Stage) -> list[Forward]:
        peak = normalised(replace(stage.picture, values=stage.cloud.smooth)).max()
        return [LocalDensity(stage, self.curve(peak).scale(peak), stage.root, self, peak)]


@dataclass(kw_only=True)
class Departure(Gas):
    """A way in which a cloud is often not what was stated. Its `unknowns` say by how much."""

    cause: ClassVar[str]
    """Completes "A plainer trap with"."""
    advice: ClassVar[str]
    remedy: ClassVar[Mapping[str, str]] = {}
    odds = 0.25

    def in_any_trap(self) -> list["Departure"]:
        """Its forms that are worth a fit in a trap that is not harmonic."""
        return [self]


def normalised(look: Picture) -> Array:
    density = np.maximum(look.values, 0)
    return density / np.vdot(density, point_volumes(look.axes, look.radial))


def changes(curves: list[Curve], potential: Array, density: Array) -> Array:
    """The derivatives of a density by the unknowns, on a last axis, from `Gas.nudged`."""
    moved = np.reshape([curve.density(potential)[0] for curve in curves], (-1, *density.shape))
    return np.moveaxis(moved - density, 0, -1) / _STEP


@dataclass
class LocalDensity(Forward):
    """The basis's parameters are followed by the gas's unknowns."""

    gas: Gas
    peak: float

    @property
    def edge_sizes(self) -> Array:
        return np.ones(len(self.gas.unknowns))

    @property
    def log_odds(self) -> float:
        return float(np.log(self.gas.odds))

    @cached_property
    def _curve(self) -> Curve:
        return self.gas.curve(self.peak)

    @cached_property
    def _fine(self) -> Array:
        return self.energy * self.basis.on(self.axes)

    @cached_property
    def _volumes(self) -> Array:
        return point_volumes(self.axes, self.mesh.radial) + 1e-300

    def start(self) -> Array:
        share = self.guess**2 / (self.guess**2).max()
        local, slope = self._curve.potential(self.peak * share)
        weights = np.minimum(self.energy / slope / self.peak, 1) * (share > _EMPTY)
        # Beyond its edge the trap goes on rising as a harmonic one would, but that is a guess.
        points = np.stack(np.meshgrid(*self.mesh.axes, indexing="ij"), -1).reshape(len(share), -1)
        visible = share > _EMPTY
        arms = points - points[visible].mean(axis=0) * (not self.mesh.radial)
        reach = ((arms / np.abs(arms[visible]).max(axis=0)) ** 2).sum(axis=1)
        edge = local.max() - self._curve.potential(np.array(_EMPTY * self.peak))[0]
        potential = np.where(visible, local.max() - local, edge * np.maximum(reach, 1))
        weights = np.where(visible, weights, self.roughness / np.maximum(reach, 1))
        return np.r_[self._match(potential, weights, float(edge)), 0 * self.edge_sizes]

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        x, steps = np.split(x, [self.basis.size])
        curve = self.gas.moved(steps).curve(self.peak) if len(steps) else self._curve
        counted = curve.counted or curve
        potential = self.energy * self.basis.combine(self.axes, x)
        level = counted.filled(potential, self._volumes)
        local = level - (potential if axes is None else self.energy * self.basis.combine(axes, x))
        density, slope = curve.density(local)

        def derive() -> Array:
            nudged = self.gas.nudged(steps, self.peak)
            # The chemical potential moves so that the number of atoms stays.
            atoms, weights = counted.density(local)
            gained = changes([each.counted or each for each in nudged], local, atoms)
            volumes = self._volumes / np.vdot(weights, self._volumes)
            mean = np.tensordot(weights * volumes, self._fine, weights.ndim)
            own = changes(nudged, local, density) - slope[..., None] * np.tensordot(
                volumes, gained, volumes.ndim
            )
            return np.concatenate([slope[..., None] * (mean - self._fine), own], axis=-1)

        return Profile(density, derive, level)

    def completed(self, found: Inversion, x: Array, posterior: Posterior) -> Inversion:
        gas = self.gas.moved(x[self.basis.size :])
        found = replace(found, error=np.hypot(found.error, gas.own_error))
        return gas.judged(found.widened(gas.own_error))
