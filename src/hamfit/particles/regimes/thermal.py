"""A gas with Boltzmann statistics."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.grids import Axes
from hamfit.fitting.stencils import local_noise
from hamfit.particles.imaging.cloud import Picture, quantum
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.curve import Curve
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.numerics.states import (
    occupied_density,
    shells,
)
from hamfit.particles.regimes.bose import BoseDegeneracy
from hamfit.particles.regimes.fermi import FermiDegeneracy
from hamfit.particles.regimes.forward import Forward, Profile, Stage
from hamfit.particles.regimes.given import Given
from hamfit.particles.regimes.law import Law, Regime, Trap
from hamfit.particles.regimes.local import Departure, Gas, LocalDensity
from hamfit.particles.units import Quantity, Units

# Below this ħω/kT the sum over levels differs from the classical density by under 0.1%.
_CLASSICAL = 0.1
# Clean data go to the sum over levels once the first quantum correction is this share of kT.
_CORRECTION = 5e-3


@dataclass(frozen=True)
class Thermal(Regime):
    """A gas with Boltzmann statistics. With no units, `temperature` is kT."""

    name: ClassVar[str] = "thermal"
    meaning: ClassVar[str] = "a thermal cloud with Boltzmann statistics"
    assumptions: ClassVar[tuple[str, ...]] = ("The gas is classical, and in thermal equilibrium.",)
    temperature: Quantity | None = None
    _: KW_ONLY
    temperature_error: Quantity | None = None
    """A quantity, or a percentage such as "5%"."""

    def law(self, units: Units, dimensions: int) -> Law:
        with Given(self, units, dimensions) as given:
            return Boltzmann(given.temperature(), given.hidden, units.of_fermions)


@dataclass
class Boltzmann(Gas):
    """ρ ∝ exp(−V/kT)."""

    thermal_energy: float
    hidden: int = 0
    fermions: bool | None = None
    level_name = ""

    def curve(self, peak: float) -> Curve:
        return Curve(np.array([0, self.thermal_energy]), np.array([0.0, 1.0]))

    def density(self, trap: Trap, axes: Axes) -> Array:
        classical = super().density(trap, axes)
        if len(axes) > 1 or trap.radial or self.level_spacing(axes, classical) < _CLASSICAL:
            return classical
        mesh = Mesh((Line(*trap.box[0], 400),))
        return _summed(mesh, trap.on(mesh.axes), self.thermal_energy, mesh.sampler(axes)[0])[0]

    def exact(self, picture: Picture) -> Inversion | None:
        """The error includes the first quantum correction, which the formula leaves out."""
        logarithm = np.log(picture.values)
        noise = (
            local_noise(picture.axes[0], logarithm, 0) + quantum(picture.values) / picture.values
        )
        error = self.thermal_energy * noise
        for index, axis in enumerate(picture.axes):
            slope = np.gradient(logarithm, axis, axis=index)
            error += np.abs(np.gradient(slope, axis, axis=index) + slope**2 / 2) / 12
        found = direct.inverted(picture, -self.thermal_energy * logarithm, error)
        return found if found.doubt(picture) < _CORRECTION * self.thermal_energy else None

    def departures(self, peak: float) -> list[Departure]:
        kinds = {True: FermiDegeneracy, False: BoseDegeneracy}
        return [
            kind(thermal_energy=self.thermal_energy, hidden=self.hidden)
            for fermions, kind in kinds.items()
            if self.fermions in (None, fermions)
        ]

    def reach(self, look: Picture, faintest: float) -> float:
        return 1.0

    def adapted(self, look: Picture) -> Gas:
        cold = self.level_spacing(look.axes, look.values) > _CLASSICAL
        line = len(look.axes) == 1 and not look.radial
        return SumOverLevels(**vars(self)) if cold and line else self

    def checked(self, found: Inversion, picture: Picture) -> Inversion:
        if len(picture.axes) == 1 and not picture.radial:
            return found
        return found.checked([classical_gas], self.level_spacing(picture.axes, found.density))

    def level_spacing(self, axes: Axes, density: Array) -> float:
        """ħω/kT of the harmonic trap in which a classical gas has gradients like these."""
        root, clear = np.sqrt(np.maximum(density, 0)), density > 0.1 * density.max()
        steepest = max((np.gradient(root, x, axis=i)[clear] ** 2).sum() for i, x in enumerate(axes))
        return float(2.2 * np.sqrt(steepest / density[clear].sum() / self.thermal_energy))


@rule("classical_gas", 4 * _CLASSICAL)
def classical_gas(spacing: float) -> Finding:
    """ħω/kT of a thermal cloud in an image or a volume, where levels are not summed."""
    return Finding(
        spacing,
        f"The gas is too cold for the classical formula: ħω/kT is about {spacing:.2g}.",
        "Levels are summed in 1D only; fit a profile along each axis.",
    )


class SumOverLevels(Boltzmann):
    """For a 1D trap whose level spacing is not far below kT."""

    cropped, extra_nodes = False, 80

    def models(self, stage: Stage) -> list[Forward]:
        return [_Levels(stage, self.thermal_energy, stage.root, self, 1)]


class _Levels(LocalDensity):
    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        density, respond = _summed(self.mesh, self.columns @ x, self.energy, self._sampler(axes)[0])
        return Profile(density, lambda: respond(self.columns))


def _summed(
    mesh: Mesh, potential: Array, thermal_energy: float, sampler: Array
) -> tuple[Array, Callable[[Array], Array]]:
    levels = shells(mesh, potential, 1)
    filling = np.exp((levels[0].energies[0] - levels[0].energies) / thermal_energy)
    filling = filling[filling > 1e-7] / filling.sum()
    return occupied_density(levels, [filling], sampler, 1 / thermal_energy)
