"""A particle, or a cloud of them, in a potential."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes, as_axes
from hamfit.particles.imaging.cloud import bounds
from hamfit.particles.inversion.regions import resampled
from hamfit.particles.numerics.potential import Levels, Potential, eigenstates
from hamfit.particles.regimes.kinds import REGIMES, Single, Thermal
from hamfit.particles.regimes.law import Regime, Trap
from hamfit.particles.units import Quantity, Units


@dataclass(frozen=True, eq=False)
class Particle:
    """H = p²/2m + V. A fit returns the same model with its `potential` filled in.

    `mass` is a bare number (ħ = 1), an isotope such as "Rb87", "electron", or text with a unit
    such as "0.067 me". `regime` is a `Single`, `Thermal`, `Condensate` or `Electrons`; it must be
    given when the data have laboratory units.
    """

    mass: Quantity = 1
    potential: Callable[..., Array] | None = None
    _: KW_ONLY
    regime: Regime | None = None
    energy_unit: str | None = None
    """Such as "nK", "Hz", "meV" or "hartree". By default it suits the mass and the regime."""
    length_unit: str | None = None
    """By default, that of the data."""

    def __post_init__(self) -> None:
        regime: object = self.regime
        if regime == Single.name:
            object.__setattr__(self, "regime", Single())
        elif regime is not None and not isinstance(regime, Regime):
            kinds = ", ".join(kind.__name__ for kind in REGIMES.values())
            raise HamfitError(f"The regime is an instance of one of {kinds}, not {regime!r}.")

    @property
    def massless(self) -> bool:
        """Whether it is thermal, with lab units and no mass, which its density does not need."""
        lab = self.length_unit not in (None, "bohr", "angstrom")
        return lab and isinstance(self.regime, Thermal) and self.mass == 1

    @property
    def units(self) -> Units:
        if self.massless and self.length_unit and isinstance(self.regime, Thermal):
            return Units.classical(self.length_unit, self.energy_unit, self.regime.temperature)
        units = Units.of(self.mass, self.length_unit, self.energy_unit)
        warm = units.energy == "Hz" and not self.energy_unit and hasattr(self.regime, "temperature")
        return replace(units, energy="nK") if warm else units

    def solve(
        self, n: int = 5, x: Any = None, *, radial: bool = False, angular_momentum: int = 0
    ) -> Levels:
        """The lowest `n` levels of one particle in the potential.

        With `x` (an axis, or a tuple of axes) there are hard walls at its ends. A fitted potential
        needs no `x`, and is continued some way beyond the data.
        """
        if not 1 <= n <= 200:
            raise HamfitError(f"Ask for 1 to 200 levels, not {n}.")
        if self.massless:
            raise HamfitError("A particle has no levels until it is given a `mass`.")
        trap, axes = self._trap(x, radial)
        energies, mesh, states = eigenstates(
            trap.potential, trap.box, n, trap.radial, angular_momentum
        )
        unknown = np.zeros(len(states))
        if isinstance(fitted := self.potential, Potential):
            fenced = np.pad(1.0 * fitted.known, 1)
            wider = tuple(np.r_[2 * a[0] - a[1], a, 2 * a[-1] - a[-2]] for a in fitted.axes)
            unknown = 1 - resampled(wider, fenced, mesh.axes).ravel()
        states = states * np.sign(states[np.argmax(np.abs(states), axis=0), np.arange(n)])
        return Levels(
            self.units.kinetic * energies,
            axes[0] if len(axes) == 1 else axes,
            np.moveaxis(mesh.sample(mesh.sampler(axes), states), -1, 0),
            unknown @ states**2,
        )

    def density(self, x: Any, *, radial: bool = False) -> Density:
        """What the regime puts in the potential, on an axis or several."""
        regime = self.regime or Single()
        if regime == Single() and isinstance(self.potential, Potential):
            raise HamfitError("This fit names no state. Take the one you want from model.solve(n).")
        trap, axes = self._trap(x, radial)
        law = regime.law(self.units, 3 if trap.radial else len(axes))
        values = regime.particles * law.density(trap, axes)
        unit = self.length_unit
        return Density(
            axes, values, radial=trap.radial, counts=False, length_unit=unit, source="simulated"
        )

    def _trap(self, x: Any, radial: bool) -> tuple[Trap, Axes]:
        """The potential in units with ħ²/m = 1, and the grid to answer on."""
        potential, fitted, kinetic = self.potential, None, self.units.kinetic
        if potential is None:
            raise HamfitError("This particle has no potential yet. Fit it, or give one.")
        if isinstance(potential, Potential):
            fitted, radial = potential, potential.radial
            if fitted.moving:
                raise HamfitError("This potential changes in time, so it has no levels.")
        if x is not None:
            axes = as_axes(x)
            box = np.array([(axis.min(), axis.max()) for axis in axes])
        elif fitted:
            axes, box = fitted.axes, np.array(bounds(fitted.axes, fitted.known))
            box += np.diff(box) * [-1, 1] * (0.6 if len(axes) == 1 else 0.3)
        else:
            raise HamfitError("Give the grid to solve on: solve(n, x).")
        if radial:
            box[0, 0] = 0
        for index, walls in enumerate(fitted.walls if fitted else ()):
            box[index] = np.clip(box[index], *walls)
        return Trap(lambda *at: potential(*at) / kinetic, tuple(map(tuple, box)), radial), axes

    def to_dict(self) -> dict[str, Any]:
        """All but the potential, which the result holds as an array."""
        return {
            "mass": np.asarray(self.mass).item(),
            "regime": self.regime and self.regime.to_dict(),
            "energy_unit": self.energy_unit,
            "length_unit": self.length_unit,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any], potential: Potential | None) -> "Particle":
        regime = dict(stored["regime"] or {})
        kind = REGIMES[regime.pop("name")] if regime else None
        fields: dict[str, Any] = stored | {"regime": kind and kind(**regime)}
        return cls(potential=potential, **fields)
