"""A Bose gas at any temperature, with its condensate."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.grids import point_volumes
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.curve import Curve
from hamfit.particles.numerics.interactions import confined
from hamfit.particles.numerics.statistics import bose_function, integrated, table_points
from hamfit.particles.regimes.edge import SoftEdged
from hamfit.particles.regimes.given import Given
from hamfit.particles.regimes.law import Law, Regime
from hamfit.particles.regimes.local import Departure, normalised
from hamfit.particles.units import Quantity, Units

# The share by which the thermal atoms' number usually differs from mean-field theory, and the
# factor that is worth a warning.
_SURPLUS, _NOTABLE = 0.05, 1.3
# Of gases that are about 90%, 60% and 30% condensed.
_LOG_WARMINGS = (0, 0.7, 1.4)
_STRAYS = "The gas has {:.2g} times the thermal atoms that it would have in equilibrium."
_RECHECK = "Check `temperature` and `atoms`, since the potential scales with them."


@dataclass(frozen=True)
class Bose(Regime):
    """A Bose gas of `atoms` atoms, condensed and thermal together, in mean-field theory.

    The thermal part is n = Li_{3/2}(e^{−|μ − V − U|/kT})/λ³ in the mean field U, and a condensate
    takes the rest. The `scattering_length` may be 0. A profile or an image also needs the
    `transverse_frequency` of the trap along the directions that were integrated over. An error is
    a quantity, or a percentage such as "5%".
    """

    name: ClassVar[str] = "bose"
    meaning: ClassVar[str] = "a Bose gas"
    assumptions: ClassVar[tuple[str, ...]] = (
        "The gas is in thermal equilibrium, and its theory lies between the semi-ideal model and "
        "Hartree-Fock.",
    )
    temperature: Quantity | None = None
    atoms: float | None = None
    _: KW_ONLY
    scattering_length: Quantity | None = None
    transverse_frequency: Quantity | None = None
    temperature_error: Quantity | None = None
    atoms_error: Quantity | None = None

    def law(self, units: Units, dimensions: int) -> Law:
        with Given(self, units, dimensions) as given:
            if (length := given.scattering_length()) < 0:
                given.faults.append("A Bose gas needs a `scattering_length` of 0 or more.")
            stated = given.temperature(), given.atoms(), length
            return BoseGas.of(*stated, given.hidden, given.transverse_frequency())


@dataclass(kw_only=True)
class BoseGas(SoftEdged):
    # Faint wings span most of the potential, and a harmonic condensate would speak for them.
    anharmonicity = 3.0
    # The two usual theories of the thermal mean field are one standard deviation to either side.
    unknowns: ClassVar[Mapping[str, float]] = {
        **SoftEdged.unknowns,
        "hartree_fock": 0.5,
        "overlap": 1.0,
        "surplus": 1.2,
    }
    thermal_energy: float
    atoms: float
    coupling: float
    hidden: int
    frequency: float
    hartree_fock: float = 0.5
    """The share of the thermal atoms' mean field that acts. It is 0 in the semi-ideal model."""
    overlap: float = 0.0
    """How much earlier the condensate sets in, in units of `zero_point`."""
    surplus: float = 0.0
    """Of thermal atoms over the theory's. Its long tails hold a gas out of equilibrium."""

    @classmethod
    def of(
        cls, thermal_energy: float, atoms: float, length: float, hidden: int, frequency: float
    ) -> "BoseGas":
        return cls(
            interaction=confined(4 * np.pi * length * atoms, hidden, frequency),
            thermal_energy=thermal_energy,
            atoms=atoms,
            coupling=4 * np.pi * length,
            hidden=hidden,
            frequency=frequency,
        )

    @property
    def zero_point(self) -> float:
        """The transverse energy that the condensate has, and the thermal atoms' continuum lacks."""
        return min(self.hidden * self.frequency / 2, 0.1 * self.thermal_energy)

    @property
    def thermal_factor(self) -> float:
        return float(np.exp(_SURPLUS * np.sinh(self.surplus)))

    @property
    def own_error(self) -> float:
        return float(np.hypot(super().own_error, self.zero_point / 4))

    def curve(self, peak: float) -> Curve:
        points, thermal, condensate = self.parts(peak)
        return Curve.through(points, thermal + condensate.density(points)[0])

    def parts(self, peak: float) -> tuple[Array, Array, Curve]:
        """Local chemical potentials, the thermal density at them, and the condensate's curve."""
        kt = self.thermal_energy
        # An ideal gas has no other scale to keep its edge from being a step.
        condensate = SoftEdged.curve(replace(self, width=max(self.width, 1e-4 * kt)), peak)
        per_volume = (kt / (2 * np.pi)) ** 1.5
        field, critical = (
            2 * self.hartree_fock * self.coupling,
            per_volume * bose_function(np.zeros(())),
        )
        onset = field * critical + self.hidden * self.frequency / 2 - self.overlap * self.zero_point
        condensate = replace(condensate, potentials=condensate.potentials + onset)
        top = float(condensate.potential(np.array(4 * peak))[0])
        points, trusted = table_points(kt, max(top, 0) + 0.1 * kt)
        # Against the effective potential, which is the condensate's mean field where positive.
        low, high = np.cbrt(np.arcsinh(points[[0, -1]] / kt + [-1, 1]))
        effective = kt * np.sinh(np.linspace(low, high, 400) ** 3)
        thermal = per_volume * bose_function(effective / kt)
        local = np.maximum.accumulate(effective + field * thermal)
        # Where thermal atoms thin out, the condensate fills what their mean field frees.
        rest = thermal + 2 * self.hartree_fock * (critical - thermal) * (effective > 0) * (
            self.coupling > 0
        )
        rest = np.exp(np.interp(points, local, np.log(np.maximum(rest, 1e-6 * thermal + 1e-300))))
        seen = Curve.through(
            points, integrated(points, rest, self.hidden, self.frequency) / self.atoms
        )
        both = np.union1d(points[trusted], condensate.potentials[condensate.potentials < top])
        return both, self.thermal_factor * seen.density(both)[0], condensate

    def judged(self, found: Inversion) -> Inversion:
        found = found.checked([thermal_atoms], self.thermal_factor)
        last = found.checks[-1]
        if not (last.passed and last.statistic > _NOTABLE):
            return found
        return found.warned(f"{_STRAYS.format(self.thermal_factor)} {_RECHECK}")

    def checked(self, found: Inversion, picture: Picture) -> Inversion:
        look = replace(picture, values=found.density)
        density = normalised(look)
        gas = self.adapted(look)
        condensed = gas.parts(density.max())[2].density(gas.local(look))[0]
        thermal = 1 - np.vdot(condensed, point_volumes(look.axes, look.radial))
        return found.checked([transverse_levels], thermal * self.frequency / self.thermal_energy)


@rule("thermal_atoms", 3)
def thermal_atoms(factor: float) -> Finding:
    """The factor between a Bose gas's thermal atoms and those that its stated values imply."""
    return Finding(max(factor, 1 / factor), _STRAYS.format(factor), _RECHECK)


@rule("transverse_levels", 0.3)
def transverse_levels(spacing: float) -> Finding:
    """A Bose gas's thermal fraction times ħω/kT of the unseen axes, whose levels are not summed."""
    return Finding(
        spacing,
        "The thermal atoms fill only a few transverse levels, and the model takes them as many.",
        "Give the low-dimensional gas's own `EquationOfState` in Python.",
    )


@dataclass(kw_only=True)
class ThermalWings(Departure):
    """Of a condensate that was stated as pure. The atom number counts the condensate alone."""

    cause = "thermal wings on the condensate"
    advice = "Pass `regime=bose`."
    remedy: ClassVar[Mapping[str, str]] = {"regime": "bose"}
    unknowns: ClassVar[Mapping[str, float]] = {
        "log_warming": 0.8,
        "log_height": 0.7,
        "widening": 1.0,
    }
    gas: BoseGas
    log_warming: float = 0.0
    log_height: float = 0.0
    """Against mean-field theory, which an image after some time of flight does not follow."""
    widening: float = 0.0

    def curve(self, peak: float) -> Curve:
        kt = self.gas.thermal_energy * np.exp(self.log_warming)
        gas = replace(self.gas, thermal_energy=kt, widening=self.widening)
        points, thermal, condensate = gas.parts(3 * peak)
        seen = np.exp(self.log_height) * thermal + condensate.density(points)[0]
        # A pure condensate's chemical potential leaves out the unseen axes' zero-point energy.
        zero = gas.hidden * gas.frequency / 2
        counted = replace(condensate, potentials=condensate.potentials - zero)
        return replace(Curve.through(points - zero, seen), counted=counted)

    def in_any_trap(self) -> list[Departure]:
        """From wings that begin too faint, a fit settles on a plateau of condensate instead."""
        return [replace(self, log_warming=each) for each in _LOG_WARMINGS]


@dataclass(kw_only=True)
class BoseDegeneracy(Departure):
    """Of a cloud that was stated as classical: from bunching to a condensate at the centre."""

    cause = "a Bose gas near or below its transition"
    advice = "For bosons, pass `regime=bose`."
    remedy: ClassVar[Mapping[str, str]] = {"regime": "bose"}
    unknowns: ClassVar[Mapping[str, float]] = {"level": 0.7, "log_length": 0.7}
    thermal_energy: float
    hidden: int
    level: float = -0.2
    """μ/kT at the peak."""
    log_length: float = np.log(0.01)
    """Of the scattering length, in thermal wavelengths."""

    def curve(self, peak: float) -> Curve:
        points, thermal, condensate = _unit_parts(self.hidden)
        seen = Curve.through(points, thermal + condensate / (2 * np.exp(self.log_length)))
        return seen.rescaled(self.thermal_energy, self.level, peak)


@cache
def _unit_parts(hidden: int) -> tuple[Array, Array, Array]:
    points, trusted = table_points(1, 5)
    parts = (
        integrated(points, part, hidden, 1) for part in (bose_function(points), points.clip(0))
    )
    return points[trusted], next(parts)[trusted], next(parts)[trusted]
