"""The options of a fit for a potential."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hamfit.api.densities import read_density
from hamfit.api.potentials import fit_potential
from hamfit.api.recipes.recipe import EXAMPLES, Recipe
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.core.waves import Measurement

if TYPE_CHECKING:
    from hamfit.particles.regimes.kinds import Regime

# The options that belong to each regime.
_OPTIONS = {
    "single": ("state",),
    "thermal": ("temperature",),
    "condensate": (
        "atoms",
        "scattering_length",
        "transverse_frequency",
        "coupling",
        "thomas_fermi",
    ),
    "electrons": ("electrons", "nuclear_charge", "external", "interaction", "ionisation_energy"),
}


@dataclass(frozen=True, kw_only=True)
class DensityRecipe(Recipe):
    """How to read and fit a density, wave function, Wigner function or film."""

    regime: str | None = None
    state: int | None = None
    mass: str | None = None
    length_unit: str | None = None
    energy_unit: str | None = None
    time_unit: str | None = None
    pixel_size: str | None = None
    column: str | None = None
    blur: str | None = None
    background: float | None = None
    temperature: str | None = None
    atoms: float | None = None
    scattering_length: str | None = None
    transverse_frequency: str | None = None
    coupling: float | None = None
    thomas_fermi: bool = False
    electrons: int | None = None
    nuclear_charge: float | None = None
    external: Path | None = None
    interaction: str | None = None
    ionisation_energy: float | None = None

    # A million detections in the ground state of (x² − 2)²/2 + 0.1x.
    example = EXAMPLES / "simulated-double-well.csv"

    def read(self, path: Path) -> Measurement:
        return read_density(
            path,
            column=self.column,
            pixel_size=self.pixel_size,
            length_unit=self.length_unit,
            time_unit=self.time_unit,
        )

    def solve(self, data: Measurement, progress: Progress) -> Result:
        from hamfit.particles.model import Particle

        model = Particle(self.mass or 1, regime=self._regime(), energy_unit=self.energy_unit)
        return fit_potential(
            model, data, blur=self.blur or 0, background=self.background, progress=progress
        )

    def _regime(self) -> "Regime | None":
        from hamfit.formats.densities.measurement import read_curve
        from hamfit.particles.regimes import kinds as regimes

        if self.regime not in (None, "single", "thermal", "condensate"):
            raise HamfitError(f"--regime is single, thermal or condensate, not {self.regime!r}.")
        name = self.regime or "single"
        if self.electrons is not None:
            if name != "single":
                raise HamfitError(f"--electrons and --regime {name} are two models. Keep one.")
            name = "electrons"
        for owner, options in _OPTIONS.items():
            for option in options:
                value = getattr(self, option)
                if owner != name and value is not None and value is not False:
                    needs = "--electrons N" if owner == "electrons" else f"--regime {owner}"
                    raise HamfitError(
                        f"--{option.replace('_', '-')} goes with {needs} and no other regime."
                    )
        if self.electrons is not None:
            return regimes.Electrons(
                self.electrons,
                nuclear_charge=self.nuclear_charge,
                external=read_curve(self.external) if self.external else None,
                interaction=self.interaction,
                ionisation_energy=self.ionisation_energy,
            )
        if name == "thermal":
            if self.temperature is None:
                raise HamfitError(
                    "A thermal cloud gives V/kT, so pass --temperature, such as 100nK. "
                    "With no units it is kT itself."
                )
            return regimes.Thermal(self.temperature)
        if name == "condensate":
            return regimes.Condensate(**{key: getattr(self, key) for key in _OPTIONS[name]})
        return regimes.Single(self.state) if self.regime or self.state is not None else None
