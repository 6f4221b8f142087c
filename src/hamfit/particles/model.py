"""A particle, or a cloud of them, in a potential."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import as_axes
from hamfit.particles.imaging.cloud import bounds
from hamfit.particles.numerics.potential import Levels, Potential, eigenstates
from hamfit.particles.regimes.forward import resampled
from hamfit.particles.regimes.kinds import REGIMES, Electrons, Regime, Single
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
            raise HamfitError(
                "The regime is Single(), Thermal(temperature), Condensate(atoms, ...) or "
                f"Electrons(count, ...), not {regime!r}."
            )

    @property
    def units(self) -> Units:
        return Units.of(self.mass, self.length_unit, self.energy_unit)

    def solve(
        self, n: int = 5, x: Any = None, *, radial: bool = False, angular_momentum: int = 0
    ) -> Levels:
        """The lowest `n` levels of one particle in the potential.

        With `x` (an axis, or a tuple of axes) there are hard walls at its ends. A fitted potential
        needs no `x`, and is continued some way beyond the data.
        """
        potential, fitted = self.potential, None
        if potential is None:
            raise HamfitError("This particle has no potential yet. Fit it, or give one.")
        if not 1 <= n <= 200:
            raise HamfitError(f"Ask for 1 to 200 levels, not {n}.")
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
        kinetic = self.units.kinetic
        energies, mesh, states = eigenstates(
            lambda *points: potential(*points) / kinetic,
            tuple(map(tuple, box)),
            n,
            radial,
            angular_momentum,
        )
        unknown = np.zeros(len(states))
        if fitted:
            fenced = np.pad(1.0 * fitted.known, 1)
            wider = tuple(np.r_[2 * a[0] - a[1], a, 2 * a[-1] - a[-2]] for a in fitted.axes)
            unknown = 1 - resampled(wider, fenced, mesh.axes).ravel()
        states = states * np.sign(states[np.argmax(np.abs(states), axis=0), np.arange(n)])
        return Levels(
            kinetic * energies,
            axes[0] if len(axes) == 1 else axes,
            np.moveaxis(mesh.sample(mesh.sampler(axes), states), -1, 0),
            unknown @ states**2,
        )

    def density(self, x: Any) -> Density:
        """Of one particle in its regime's state, or else the lowest, on an axis or several."""
        regime = self.regime or Single()
        if not isinstance(regime, Single):
            raise HamfitError(
                f"Only one particle's density is simulated, and this regime is {regime.name}. "
                "A fit's `rebuilt` holds the density of any regime."
            )
        if regime.state is None and isinstance(self.potential, Potential):
            raise HamfitError("This fit names no state. Take the one you want from model.solve(n).")
        levels = self.solve(int(regime.state or 0) + 1, x)
        return Density(
            levels.x,
            levels.states[-1] ** 2,
            radial=isinstance(self.potential, Potential) and self.potential.radial,
            length_unit=self.length_unit,
            source="simulated",
        )

    def to_dict(self) -> dict[str, Any]:
        """All but the potential, and but an external one, which the result holds as arrays."""
        regime = None
        if self.regime is not None:
            regime = {"name": self.regime.name, **vars(self.regime)}
            if isinstance(self.regime, Electrons):
                del regime["external"]
            regime = {key: np.asarray(value).item() for key, value in regime.items()}
        return {
            "mass": np.asarray(self.mass).item(),
            "regime": regime,
            "energy_unit": self.energy_unit,
            "length_unit": self.length_unit,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any], potential: Potential | None) -> "Particle":
        regime = dict(stored["regime"] or {})
        kind = REGIMES[regime.pop("name")] if regime else None
        fields: dict[str, Any] = stored | {"regime": kind and kind(**regime)}
        return cls(potential=potential, **fields)
