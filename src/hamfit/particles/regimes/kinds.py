"""What fills the trap. The data cannot tell these apart, so the user says."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.interpolate import CubicSpline

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.particles.inversion.problem import Physics
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.numerics.states import Interaction, relaxed_orbital
from hamfit.particles.units import Quantity, Units


@dataclass(frozen=True)
class Single:
    """One particle in one stationary state. By default the state is found; 0 is the lowest."""

    name: ClassVar[str] = "single"
    state: int | None = None

    def __post_init__(self) -> None:
        if self.state is not None and not (self.state >= 0 and self.state == int(self.state)):
            raise HamfitError(f"The state is a whole number from 0 up, not {self.state}.")

    def physics(self, units: Units, dimensions: int) -> Physics:
        return Physics(state=self.state)


@dataclass(frozen=True)
class Thermal:
    """A gas with Boltzmann statistics. With no units, `temperature` is kT."""

    name: ClassVar[str] = "thermal"
    temperature: Quantity

    def physics(self, units: Units, dimensions: int) -> Physics:
        return Physics(thermal_energy=_positive(self.temperature, "temperature", units))


@dataclass(frozen=True)
class Condensate:
    """A pure condensate of `atoms` atoms, counted within the picture.

    Give the `scattering_length` and, for a profile or an image, the `transverse_frequency` of the
    trap along the directions that were integrated over. Or give `coupling`, the g of the
    Gross-Pitaevskii equation in the data's own dimension, in energy × lengthᵈ.
    """

    name: ClassVar[str] = "condensate"
    atoms: float | None = None
    _: KW_ONLY
    scattering_length: Quantity | None = None
    transverse_frequency: Quantity | None = None
    coupling: float | None = None
    thomas_fermi: bool = False
    """Drop the kinetic energy."""

    def physics(self, units: Units, dimensions: int) -> Physics:
        if (self.coupling is None) == (self.scattering_length is None):
            raise HamfitError(
                "A condensate needs its interaction, once: pass --scattering-length, or "
                "--coupling for g itself."
            )
        if self.atoms is None and (self.coupling is None or units.length):
            raise HamfitError("A condensate's potential scales with its size: pass --atoms.")
        atoms = 1.0 if self.atoms is None else self.atoms
        if not 0 < atoms < np.inf:
            raise HamfitError(f"The number of atoms must be positive, not {atoms}.")
        if self.scattering_length is None:
            strength = atoms * (self.coupling or 0) / units.kinetic
        else:
            length = units.convert(self.scattering_length, "length", "scattering length")
            strength = 4 * np.pi * length * atoms
        if not np.isfinite(strength) or (self.thomas_fermi and strength <= 0):
            raise HamfitError("The interaction must be finite, and repulsive for Thomas-Fermi.")
        interaction = _contact(strength)
        if self.scattering_length is not None and dimensions < 3:
            if self.transverse_frequency is None:
                raise HamfitError(
                    "A profile or an image of a condensate is integrated over the other "
                    "directions. Pass the trap's frequency along them as --transverse-frequency."
                )
            frequency = _positive(self.transverse_frequency, "transverse frequency", units)
            interaction = (_cigar if dimensions == 1 else _pancake)(strength, frequency)
        return Physics(interaction=interaction, thomas_fermi=self.thomas_fermi)


@dataclass(frozen=True, eq=False)
class Electrons:
    """Kohn-Sham electrons in 1D or in a sphere, in atomic units.

    The external potential is a nucleus at the origin, plus `external`: a function, or a pair of
    positions and values. `interaction` is "coulomb" (the default in a sphere), "exponential",
    "soft-coulomb" or "none". An `ionisation_energy` fixes the potential's constant exactly.
    """

    name: ClassVar[str] = "electrons"
    count: int
    _: KW_ONLY
    nuclear_charge: float | None = None
    external: Callable[[Array], Array] | tuple[Any, Any] | None = None
    interaction: str | None = None
    ionisation_energy: float | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.count <= 60 and self.count == int(self.count)):
            raise HamfitError(f"The electrons number from 1 to 60, not {self.count}.")
        object.__setattr__(self, "count", int(self.count))
        if self.nuclear_charge is not None and not 0 <= self.nuclear_charge <= 120:
            raise HamfitError(f"The nuclear charge is 0 to 120, not {self.nuclear_charge}.")


Regime = Single | Thermal | Condensate | Electrons
REGIMES: dict[str, Any] = {kind.name: kind for kind in (Single, Thermal, Condensate, Electrons)}


def _positive(quantity: Quantity, name: str, units: Units) -> float:
    energy = units.convert(quantity, "energy", name) / units.kinetic
    if not energy > 0:
        raise HamfitError(f"The {name} must be positive, not {quantity}.")
    return energy


def _contact(strength: float) -> Interaction:
    return lambda density: (strength * density, np.full_like(density, strength))


def _cigar(strength: float, frequency: float) -> Interaction:
    """μ = ħω(√(1 + 4an) − 1): exact for a frozen and for a Thomas-Fermi cross-section."""

    def interaction(density: Array) -> tuple[Array, Array]:
        root = np.sqrt(np.maximum(1 + strength / np.pi * density, 1e-6))
        return frequency * (root - 1), frequency * strength / (2 * np.pi * root)

    return interaction


def _pancake(strength: float, frequency: float) -> Interaction:
    """μ of a column, from the Gross-Pitaevskii equation along the line of sight."""
    if strength <= 0:
        return _contact(strength * np.sqrt(frequency / (2 * np.pi)))
    loads = np.geomspace(1e-4, 1e4, 25)
    potentials = []
    for load in loads:
        radius = (1.5 * load) ** (1 / 3)
        mesh = Mesh((Line(-radius - 5, radius + 5, 100),))
        z = mesh.axes[0]
        guess = np.sqrt((np.maximum(radius**2 - z**2, 0) + np.exp(-(z**2))) * mesh.volumes)
        potentials.append(relaxed_orbital(mesh, z**2 / 2, guess, _contact(load)).energy - 0.5)
    curve = CubicSpline(np.log(loads), np.log(potentials))

    def interaction(density: Array) -> tuple[Array, Array]:
        safe = np.maximum(density, 1e-200)
        load = np.log(strength * safe / np.sqrt(frequency))
        tabled = np.clip(load, *np.log(loads[[0, -1]]))
        power = curve(tabled, 1)
        potential = frequency * np.exp(curve(tabled) + power * (load - tabled))
        return potential, power * potential / safe

    return interaction
