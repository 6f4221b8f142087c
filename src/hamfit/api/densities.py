"""Read a density, a wave function, a Wigner function or a film."""

import os
from dataclasses import replace

from hamfit.core.arguments import as_path
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.waves import Measurement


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
    if data.length_unit == "px":
        warning = "Lengths are in pixels, since the file has no positions. Pass `pixel_size`."
        data = replace(data, length_unit=None, warnings=(*data.warnings, warning))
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
