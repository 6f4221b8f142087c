"""Read a density, a wave function, a Wigner function or a film, and fit its potential."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hamfit.core.arguments import as_path, listener
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.core.waves import Measurement

if TYPE_CHECKING:
    from hamfit.particles.model import Particle
    from hamfit.particles.result import PotentialFit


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
    from hamfit.formats.densities.measurement import read_measurement
    from hamfit.particles.units import split, unit_name

    size, unit = (None, None) if pixel_size is None else split(pixel_size, "length")
    if size is not None and not size > 0:
        raise HamfitError(f"The pixel size must be positive, not {pixel_size}.")
    data = read_measurement(as_path("path", path), column, size)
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
    model: "Particle | None",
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

    model = Particle() if model is None else model
    if not isinstance(model, Particle) or not isinstance(data, Measurement):
        raise HamfitError(
            f"Cannot fit a {type(model).__name__} to {type(data).__name__}. A Particle takes a "
            "Density, a WaveFunction, a Wigner function or a Film."
        )
    # The matrices of a 1D fit are too small to share between threads.
    with threadpool_limits(1 if len(data.axes) == 1 else None):
        result = fit_particle(model, data, blur, background, listener(progress))
    given = blur if isinstance(blur, str) else np.asarray(blur).tolist()
    return replace(result, settings={"blur": given or None, "background": background})
