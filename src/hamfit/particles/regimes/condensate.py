"""A pure condensate, with its kinetic energy or without."""

from dataclasses import KW_ONLY, dataclass, field, replace
from math import gamma
from typing import ClassVar

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.curve import Curve
from hamfit.particles.numerics.interactions import contact
from hamfit.particles.numerics.potential import ground_state
from hamfit.particles.numerics.states import Interaction
from hamfit.particles.regimes.bose import BoseGas, ThermalWings
from hamfit.particles.regimes.edge import SoftEdged
from hamfit.particles.regimes.given import Given
from hamfit.particles.regimes.law import Law, Regime, Trap
from hamfit.particles.regimes.local import Departure, Gas, normalised
from hamfit.particles.regimes.orbital import OrbitalLaw
from hamfit.particles.units import Quantity, Units

# The local density approximation holds while the edge is under this share of the depth.
_WIDEST_EDGE = 0.3
# A Gaussian is twice as wide at 1% of its peak as at 30%, and a condensate less. No mesh of an
# image resolves a condensate within a wider skirt.
_SKIRT = 2.0
# Thermal wings are looked for where kT is about this many times the chemical potential.
_WINGS = 1.2


@dataclass(frozen=True)
class Condensate(Regime):
    """A pure condensate of `atoms` atoms, counted within the picture.

    Give the `scattering_length` and, for a profile or an image, the `transverse_frequency` of the
    trap along the directions that were integrated over. Or give `coupling`, the g of the
    Gross-Pitaevskii equation in the data's own dimension, in energy × lengthᵈ. An error is a
    number, or a percentage such as "10%".
    """

    name: ClassVar[str] = "condensate"
    meaning: ClassVar[str] = "a condensate"
    assumptions: ClassVar[tuple[str, ...]] = (
        "The condensate is pure, at rest, and holds no vortex.",
    )
    atoms: float | None = None
    _: KW_ONLY
    scattering_length: Quantity | None = None
    transverse_frequency: Quantity | None = None
    coupling: float | None = None
    thomas_fermi: bool = False
    """Drop the kinetic energy."""
    atoms_error: Quantity | None = None

    def law(self, units: Units, dimensions: int) -> Law:
        kind = ThomasFermi if self.thomas_fermi else GrossPitaevskii
        with Given(self, units, dimensions) as given:
            bare = self.atoms is None and self.coupling is not None and not units.length
            atoms = 1.0 if bare else given.atoms()
            if self.coupling is None:
                size, frequency = given.scattering_length(), given.transverse_frequency()
            else:
                size = self.coupling / units.kinetic
                if self.scattering_length is not None:
                    given.faults.append("Pass `scattering_length` or `coupling`, not both.")
            if not np.isfinite(size) or (self.thomas_fermi and size <= 0):
                given.faults.append(
                    "The interaction must be finite, and repulsive for `thomas_fermi`."
                )
        if self.coupling is not None:
            law = kind(contact(atoms * size), None)
        else:
            warm = BoseGas.of(1, atoms, size, given.hidden, frequency)
            law = kind(warm.interaction, warm if size > 0 else None)
        # A condensate's edge is sharper than a single particle's tail.
        law.extra_nodes = 8 * (dimensions == 2 and not self.thomas_fermi)
        return law


@dataclass
class GrossPitaevskii(OrbitalLaw):
    interaction: Interaction = field()
    warm: BoseGas | None
    """The same atoms at some temperature, if the trap's hidden axes are known."""
    level_name = "chemical_potential"

    def density(self, trap: Trap, axes: Axes) -> Array:
        mesh, state = ground_state(trap.potential, trap.box, trap.radial, self.interaction)
        return mesh.sample(mesh.sampler(axes), state) ** 2

    def adapted(self, look: Picture) -> Law:
        wide, dense = ((look.values > share * look.values.max()).sum() for share in (0.01, 0.3))
        skirted = len(look.axes) > 1 and wide > _SKIRT ** len(look.axes) * dense
        return (self.as_gas(look) if skirted else None) or self

    def local(self, look: Picture) -> Array:
        return self.interaction(normalised(look))[0]

    def as_gas(self, look: Picture) -> Gas | None:
        if not (depth := self.local(look).max()) > 0:
            return None
        gas = _Large(interaction=self.interaction, warm=self.warm).adapted(look)
        return gas if gas.width < _WIDEST_EDGE * depth else None


@dataclass(kw_only=True)
class _Large(SoftEdged):
    warm: BoseGas | None

    def departures(self, peak: float) -> list[Departure]:
        return _departures(self.warm and replace(self.warm, width=self.width), peak)


@dataclass
class ThomasFermi(Gas):
    interaction: Interaction
    warm: BoseGas | None

    def departures(self, peak: float) -> list[Departure]:
        return _departures(self.warm, peak)

    def curve(self, peak: float) -> Curve:
        densities = peak * np.geomspace(1e-6, 1e3, 8000)
        return Curve(self.interaction(densities)[0], np.log(densities))

    def exact(self, picture: Picture) -> Inversion | None:
        error = np.where(picture.values > 0, 0, np.inf)
        return direct.inverted(picture, np.zeros(error.shape), error, self.interaction)


@dataclass(kw_only=True)
class _NoKineticEnergy(Departure):
    """Along the unseen axes too. No trapped cloud is so, but a simulated one often is."""

    cause = "no kinetic energy, as in a Thomas-Fermi simulation"
    advice = "Real clouds have some, so check `transverse_frequency`."
    gas: BoseGas

    def curve(self, peak: float) -> Curve:
        gas, power = self.gas, 1 + self.gas.hidden / 2
        section = (np.sqrt(2 * np.pi) / (gas.frequency or 1)) ** gas.hidden / gamma(power + 1)
        densities = peak * np.geomspace(1e-6, 1e3, 2000)
        potentials = (gas.coupling * gas.atoms * densities / section) ** (1 / power)
        return Curve(potentials - gas.hidden * gas.frequency / 2, np.log(densities))

    def in_any_trap(self) -> list[Departure]:
        return []


def _departures(warm: BoseGas | None, peak: float) -> list[Departure]:
    if warm is None:
        return []
    kt = _WINGS * float(warm.interaction(np.array(peak))[0])
    wings = ThermalWings(gas=replace(warm, thermal_energy=kt, hartree_fock=0))
    return [wings, _NoKineticEnergy(gas=warm)]
