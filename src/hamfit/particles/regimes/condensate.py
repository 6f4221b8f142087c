"""A pure condensate, with its kinetic energy or without."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
from scipy.interpolate import CubicSpline

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.numerics.potential import ground_state
from hamfit.particles.numerics.states import Interaction, relaxed_orbital
from hamfit.particles.regimes.law import Law, Regime, Trap
from hamfit.particles.regimes.local import Curve, Gas
from hamfit.particles.regimes.orbital import OrbitalLaw
from hamfit.particles.units import Quantity, Units


@dataclass(frozen=True)
class Condensate(Regime):
    """A pure condensate of `atoms` atoms, counted within the picture.

    Give the `scattering_length` and, for a profile or an image, the `transverse_frequency` of the
    trap along the directions that were integrated over. Or give `coupling`, the g of the
    Gross-Pitaevskii equation in the data's own dimension, in energy × lengthᵈ.
    """

    name: ClassVar[str] = "condensate"
    meaning: ClassVar[str] = "a condensate"
    atoms: float | None = None
    _: KW_ONLY
    scattering_length: Quantity | None = None
    transverse_frequency: Quantity | None = None
    coupling: float | None = None
    thomas_fermi: bool = False
    """Drop the kinetic energy."""

    @property
    def particles(self) -> float:
        return self.atoms or 1.0

    def law(self, units: Units, dimensions: int) -> Law:
        if (self.coupling is None) == (self.scattering_length is None):
            raise HamfitError(
                "A condensate needs its interaction, once: pass `scattering_length`, or "
                "`coupling` for g itself."
            )
        if self.atoms is None and (self.coupling is None or units.length):
            raise HamfitError("A condensate's potential scales with its size: pass `atoms`.")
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
                    "directions. Pass the trap's frequency along them as `transverse_frequency`."
                )
            frequency = units.positive_energy(self.transverse_frequency, "transverse frequency")
            interaction = (_cigar if dimensions == 1 else _pancake)(strength, frequency)
        return (ThomasFermi if self.thomas_fermi else GrossPitaevskii)(interaction)


@dataclass
class GrossPitaevskii(OrbitalLaw):
    interaction: Interaction
    level_name = "chemical_potential"

    def density(self, trap: Trap, axes: Axes) -> Array:
        mesh, state = ground_state(trap.potential, trap.box, trap.radial, self.interaction)
        return mesh.sample(mesh.sampler(axes), state) ** 2


@dataclass
class ThomasFermi(Gas):
    interaction: Interaction

    def curve(self, peak: float) -> Curve:
        densities = peak * np.geomspace(1e-6, 1e3, 8000)
        return Curve(self.interaction(densities)[0], np.log(densities))

    def exact(self, picture: Picture) -> Inversion | None:
        error = np.where(picture.values > 0, 0, np.inf)
        return direct.inverted(picture, np.zeros(error.shape), error, self.interaction)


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
