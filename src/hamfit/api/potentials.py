"""Read a density, a wave function, a Wigner function or a film, and fit its potential."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.core.waves import Measurement

if TYPE_CHECKING:
    from hamfit.particles.model import Particle
    from hamfit.particles.regimes import Regime
    from hamfit.particles.result import PotentialFit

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


def example_path() -> Path:
    """A simulated histogram: 10⁶ detections in the ground state of (x² − 2)²/2 + 0.1x."""
    return Path(str(files("hamfit.particles") / "examples" / "simulated-double-well.csv"))


def read_density(
    path: str | os.PathLike[str],
    *,
    column: str | None = None,
    pixel_size: float | str | None = None,
    length_unit: str | None = None,
    time_unit: str | None = None,
) -> Measurement:
    """A table, npy, npz, TIFF or cube file as a `Density`, `WaveFunction`, `Wigner` or `Film`.

    The names of its columns or arrays say which. `pixel_size`, such as "2.5 um", spaces an image.
    """
    from hamfit.formats.densities import read_measurement
    from hamfit.particles.units import split, unit_name

    size, unit = (None, None) if pixel_size is None else split(pixel_size, "length")
    if size is not None and not size > 0:
        raise HamfitError(f"The pixel size must be positive, not {pixel_size}.")
    data = read_measurement(Path(path).expanduser(), column, size)
    units = {unit_name(name, "length") for name in (data.length_unit, unit, length_unit) if name}
    if len(units) > 1:
        raise HamfitError(
            f"{data.source} is given two units of length, {' and '.join(sorted(units))}. Keep one."
        )
    data = replace(data, length_unit=next(iter(units), None))
    if time_unit and not isinstance(data, Density):
        if data.time_unit and unit_name(data.time_unit, "time") != unit_name(time_unit, "time"):
            raise HamfitError(f"{data.source} has its times in {data.time_unit}, not {time_unit}.")
        data = replace(data, time_unit=time_unit)
    return data


def fit_potential(
    model: "Particle",
    data: Measurement,
    *,
    blur: float | str | Sequence[float | str] = 0,
    background: float | None = None,
    progress: Progress = silent,
) -> "PotentialFit":
    """The potential that gives these data, with its error and a mask of where they fix it.

    `blur` is the standard deviation of a Gaussian point-spread function, for all axes or for
    each. `background` is the level that the data have where there are no particles; by default
    it is fitted. Noisy data go through a likelihood fit, and clean data are differentiated.
    """
    from threadpoolctl import threadpool_limits

    from hamfit.particles.fit import fit_particle
    from hamfit.particles.model import Particle

    if not isinstance(model, Particle) or not isinstance(data, Measurement):
        raise HamfitError(
            f"Cannot fit a {type(model).__name__} to {type(data).__name__}. A Particle takes a "
            "Density, a WaveFunction, a Wigner function or a Film."
        )
    # The matrices of a 1D fit are too small to share between threads.
    with threadpool_limits(1 if len(data.axes) == 1 else None):
        result = fit_particle(model, data, blur, background, progress)
    given = blur if isinstance(blur, str) else np.asarray(blur).tolist()
    return replace(result, settings={"blur": given or None, "background": background})


@dataclass(frozen=True, kw_only=True)
class DensityRecipe:
    """The choices of the command line and the web page. A field `mass` is the option `--mass`."""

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

    example = staticmethod(example_path)

    def read(self, path: Path) -> Measurement:
        return read_density(
            path,
            column=self.column,
            pixel_size=self.pixel_size,
            length_unit=self.length_unit,
            time_unit=self.time_unit,
        )

    def solve(self, data: Measurement, progress: Progress = silent) -> "PotentialFit":
        from hamfit.particles.model import Particle

        model = Particle(self.mass or 1, regime=self._regime(), energy_unit=self.energy_unit)
        return fit_potential(
            model, data, blur=self.blur or 0, background=self.background, progress=progress
        )

    def _regime(self) -> "Regime | None":
        from hamfit.formats.densities import read_curve
        from hamfit.particles import regimes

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
