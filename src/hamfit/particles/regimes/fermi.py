"""An ideal Fermi gas in one spin state."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from math import gamma
from typing import ClassVar

import numpy as np
from scipy.special import expit

from hamfit.particles.numerics.curve import Curve
from hamfit.particles.numerics.statistics import integrated, table_points
from hamfit.particles.regimes.given import Given
from hamfit.particles.regimes.law import Law, Regime
from hamfit.particles.regimes.local import Departure, Gas
from hamfit.particles.units import Quantity, Units

# Transverse levels are summed one by one where they are this many kT apart, and at most so many.
_RESOLVED, _MAX_LEVELS = 0.3, 200
# In a harmonic trap these are T/T_F = 0.4, 0.2 and 0.12.
_LOG_FUGACITIES = (1.2, 4.3, 8.0)


@dataclass(frozen=True)
class Fermi(Regime):
    """An ideal Fermi gas of `atoms` atoms in one spin state: n = −Li_{3/2}(−e^{(μ − V)/kT})/λ³.

    A profile or an image also needs the `transverse_frequency` of the trap along the directions
    that were integrated over. An error is a quantity, or a percentage such as "5%".
    """

    name: ClassVar[str] = "fermi"
    meaning: ClassVar[str] = "an ideal Fermi gas"
    assumptions: ClassVar[tuple[str, ...]] = (
        "The atoms are in one spin state, do not interact, and are in thermal equilibrium.",
    )
    temperature: Quantity | None = None
    atoms: float | None = None
    _: KW_ONLY
    transverse_frequency: Quantity | None = None
    temperature_error: Quantity | None = None
    atoms_error: Quantity | None = None

    def law(self, units: Units, dimensions: int) -> Law:
        with Given(self, units, dimensions) as given:
            return FermiGas(
                given.temperature(), given.atoms(), given.hidden, given.transverse_frequency()
            )


@dataclass
class FermiGas(Gas):
    thermal_energy: float
    atoms: float
    hidden: int
    frequency: float
    anharmonicity = 1.0

    def curve(self, peak: float) -> Curve:
        # The Fermi energy at three times the peak. Warmth only raises the density there.
        power, per_axis = (3 + self.hidden) / 2, np.sqrt(2 * np.pi) / (self.frequency or 1)
        states = per_axis**self.hidden / (2 * np.pi) ** 1.5 / gamma(power + 1)
        top = (3 * peak * self.atoms / states) ** (1 / power)
        points, trusted = table_points(self.thermal_energy, top)
        occupied, n_levels = (
            expit(points / self.thermal_energy),
            np.ptp(points) / (self.frequency or 1),
        )
        if self.frequency > _RESOLVED * self.thermal_energy and n_levels < _MAX_LEVELS:
            each = integrated(points, occupied, 3 - self.hidden, 2 * np.pi)
            levels = np.arange(int(n_levels) + 1)
            below = np.interp(points[:, None] - self.frequency * levels, points, each, left=0)
            density = below @ (levels + 1) ** (self.hidden - 1)
            points = points + self.hidden * self.frequency / 2
        else:
            density = integrated(points, occupied, 3, 2 * np.pi)
            density = integrated(points, density, self.hidden, self.frequency)
        return Curve.through(points[trusted], density[trusted] / self.atoms)


@dataclass(kw_only=True)
class FermiDegeneracy(Departure):
    """Of a cloud that was stated as classical."""

    # Fermions are seldom cooled this far unless they are meant to be degenerate.
    odds = 0.6
    cause = "a degenerate Fermi gas"
    advice = "For fermions, pass `regime=fermi`."
    remedy: ClassVar[Mapping[str, str]] = {"regime": "fermi"}
    # From T/T_F = 1 to 0.1 within two standard deviations.
    unknowns: ClassVar[Mapping[str, float]] = {"log_fugacity": 4.0}
    thermal_energy: float
    hidden: int
    log_fugacity: float = 2.0

    def curve(self, peak: float) -> Curve:
        return _unit_curve(self.hidden).rescaled(self.thermal_energy, self.log_fugacity, peak)

    def in_any_trap(self) -> list[Departure]:
        """A free fugacity would sink, since only the evidence sees what mimicking it costs."""
        held = _HeldFugacity(**vars(self))
        return [replace(held, log_fugacity=each) for each in _LOG_FUGACITIES]


class _HeldFugacity(FermiDegeneracy):
    unknowns: ClassVar[Mapping[str, float]] = {}


@cache
def _unit_curve(hidden: int) -> Curve:
    points, trusted = table_points(1, 40)
    return Curve.through(points[trusted], integrated(points, expit(points), 3 + hidden, 1)[trusted])
