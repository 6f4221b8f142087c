"""What a regime is: the user's statement of what fills the trap, and the law that follows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.basis import Basis, Box
from hamfit.particles.regimes.forward import Forward, Stage
from hamfit.particles.units import Units, split

if TYPE_CHECKING:
    from hamfit.particles.regimes.local import Gas

_UNCERTAIN = {"temperature": "energy", "atoms": "number"}


@dataclass(frozen=True)
class Trap:
    """A known potential, between hard walls at the faces of `box`."""

    potential: Callable[..., Array]
    box: Box
    radial: bool

    def on(self, axes: Axes) -> Array:
        grids = np.meshgrid(*axes, indexing="ij")
        return np.broadcast_to(self.potential(*grids), grids[0].shape)


@dataclass(frozen=True)
class Reading:
    """A finished fit."""

    model: Forward
    x: Array
    found: Inversion


class Law:
    """How the potential shapes the density, in units with ħ²/m = 1.

    A law gives the first three methods. The rest have defaults that suit most.
    """

    level_name = "energy"
    has_kinetic_energy = True
    cropped = True
    """Whether the solver's domain stops at the window. Otherwise it must hold all the states."""
    extra_nodes = 0
    """For a solver of many levels, whose highest have more nodes than the density shows."""

    def density(self, trap: Trap, axes: Axes) -> Array:
        """What a known trap holds, normalised to 1."""
        raise NotImplementedError

    def exact(self, picture: Picture) -> Inversion | None:
        """The potential of clean data, point by point, or None if there is no formula for it."""
        raise NotImplementedError

    def models(self, stage: Stage) -> list[Forward]:
        """The forward models that are worth a fit to noisy data."""
        raise NotImplementedError

    def prepared(self, picture: Picture) -> Picture:
        """The data as this law can use them."""
        return picture

    def adapted(self, look: Picture) -> "Law":
        """The form of this law that suits a smooth density like this one."""
        return self

    def local(self, look: Picture) -> Array | float:
        """The part of μ − V that this density gives point by point. The rest is kinetic."""
        return 0.0

    def as_gas(self, look: Picture) -> "Gas | None":
        """This law in the local density approximation, if it has one."""
        return None

    def reach(self, look: Picture, faintest: float) -> float:
        """How many times wider the cloud is than its part above this share of the peak."""
        return 1.0

    def basis(self, core: Box, domain: Box, n_waves: int, radial: bool) -> Basis:
        return Basis(core, domain, n_waves)

    def with_walls(self, model: Forward, density: Array) -> list[Forward]:
        """The model between each set of hard walls that this density suggests."""
        return []

    def weighed(self, weights: Array, fits: list[Reading]) -> tuple[int, Array]:
        """Which of some close fits to show, and their weights in the band. The best is first."""
        return 0, weights

    def solver_gap(self, found: Inversion, picture: Picture, core: Array) -> Array | float:
        """How far the solver that computed clean data may have moved the potential."""
        return 0.0

    def checked(self, found: Inversion, picture: Picture) -> Inversion:
        """With this law's own checks."""
        return found


@dataclass(frozen=True, eq=False)
class Regime:
    """What fills the trap. The data cannot tell the regimes apart, so the user says."""

    name: ClassVar[str]
    meaning: ClassVar[str]
    """Completes "The potential of"."""
    assumptions: ClassVar[tuple[str, ...]] = ()
    """What no picture can check."""

    @property
    def particles(self) -> float:
        """What a simulated density integrates to."""
        return float(getattr(self, "atoms", None) or 1)

    def law(self, units: Units, dimensions: int) -> Law:
        """A sphere has three dimensions."""
        raise NotImplementedError

    def varied(self, units: Units) -> Iterator[Self]:
        """This regime with each quantity that has an error raised by that error."""
        for name, kind in _UNCERTAIN.items():
            if (error := getattr(self, f"{name}_error", None)) is not None:
                value = getattr(self, name) or 1
                number, unit = split(value, "energy")
                raised = number * (1 + units.relative_error(error, value, kind, name))
                changes: dict[str, Any] = {name: f"{raised}{unit}" if unit else raised}
                yield replace(self, **changes)

    @property
    def taken_as_exact(self) -> list[str]:
        """The quantities that could have had an error, and have none."""
        return [name for name in _UNCERTAIN if getattr(self, f"{name}_error", 0) is None]

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name} | {k: np.asarray(v).item() for k, v in vars(self).items()}
