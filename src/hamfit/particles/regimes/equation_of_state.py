"""A gas whose equation of state the user gives."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import constants as si

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.particles.numerics.curve import Curve
from hamfit.particles.numerics.statistics import integrated, table_points
from hamfit.particles.regimes.given import Given
from hamfit.particles.regimes.law import Law, Regime
from hamfit.particles.regimes.local import Gas
from hamfit.particles.units import SIZES, Quantity, Units

_MAX_DOUBLINGS = 40


@dataclass(frozen=True, eq=False)
class EquationOfState(Regime):
    """Any gas in the local density approximation, by its `density(mu, temperature)`.

    The function takes an array of μ in joules and T in kelvin, and gives atoms per m³. With no
    `transverse_frequency` the gas has the data's own dimension, and it gives atoms per m or m².
    With no units, all three are bare. The density must rise with μ, and vanish well below μ = 0.
    """

    name: ClassVar[str] = "equation_of_state"
    meaning: ClassVar[str] = "a gas with the given equation of state"
    assumptions: ClassVar[tuple[str, ...]] = (
        "The gas is in equilibrium, and follows the given equation of state at every point.",
    )
    density: Callable[[Array, float], Array] | None
    temperature: Quantity | None = None
    atoms: float | None = None
    _: KW_ONLY
    transverse_frequency: Quantity | None = None
    temperature_error: Quantity | None = None
    atoms_error: Quantity | None = None

    def law(self, units: Units, dimensions: int) -> Law:
        with Given(self, units, 3 if self.transverse_frequency is None else dimensions) as given:
            kt, atoms, frequency = given.temperature(), given.atoms(), given.transverse_frequency()
        if not callable(function := self.density):
            raise HamfitError(
                "The equation of state is a function n(μ, T). Results do not store it."
            )
        joules = units.kinetic * (SIZES["energy"][units.energy] if units.energy else 1)
        metres = SIZES["length"][units.length] if units.length else 1
        temperature = kt * joules / (si.k if units.energy else 1)
        size = metres ** (dimensions + given.hidden) / atoms
        return _Tabulated(
            lambda mu: size * np.asarray(function(mu * joules, temperature)),
            kt,
            given.hidden,
            frequency,
        )

    def to_dict(self) -> dict[str, Any]:
        return Regime.to_dict(replace(self, density=None))


@dataclass
class _Tabulated(Gas):
    function: Callable[[Array], Array]
    thermal_energy: float
    hidden: int
    frequency: float

    def curve(self, peak: float) -> Curve:
        for top in self.thermal_energy * np.r_[0, 2.0 ** np.arange(-4, _MAX_DOUBLINGS)]:
            points, trusted = table_points(self.thermal_energy, top)
            with np.errstate(all="ignore"):
                density = self.function(points)
            if (
                np.shape(density) != points.shape
                or not (np.isfinite(density) & (density >= 0)).all()
            ):
                break
            density = integrated(points, density, self.hidden, self.frequency)
            if (np.diff(density) < -1e-6 * density.max()).any():
                break
            if density[-1] > 1.3 * peak and density[0] < 1e-3 * peak:
                return Curve.through(
                    points[trusted & (density > 0)], density[trusted & (density > 0)]
                )
        raise HamfitError(
            "The equation of state must give one finite density for each μ, rising from nothing to "
            "above the cloud's peak. Check its units: μ is in joules, and the density in SI."
        )
