"""Read a density, a camera's frames, a trace, a wave function, a Wigner function or a film."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from hamfit.api.frames import (
    Region,
    developed,
    frames_in,
    images_in,
    is_one_shot,
    raw_frame_warnings,
    window,
)
from hamfit.core.arguments import as_path
from hamfit.core.density import PIXELS, Density
from hamfit.core.errors import HamfitError
from hamfit.core.waves import Measurement
from hamfit.formats.densities.measurement import read_measurement
from hamfit.particles.imaging.locating import combined, cropped, find_cloud
from hamfit.particles.units import common_length, split, unit_name

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Data = TypeVar("Data", bound=Measurement)


def read_density(
    path: Files,
    *,
    column: str | None = None,
    pixel_size: float | str | None = None,
    length_unit: str | None = None,
    time_unit: str | None = None,
    light: Files = (),
    dark: Files = (),
    frames: str | None = None,
    saturation: float | None = None,
    region: Region | None = None,
    average: bool = False,
) -> Measurement:
    """A `Density`, `WaveFunction`, `Wigner` or `Film`. The names in the file say which.

    Args:
        path: A table, or a TIFF, FITS, HDF5, MATLAB, NumPy or cube file. It may hold a density,
            positions in the order of time, or atoms, light and dark frames. Or a list of files.
        column: The column or array with the values, the group with the frames, or a cube's orbital.
        pixel_size: At the cloud, such as "2.5 um".
        length_unit: Of positions whose heading names none.
        time_unit: Likewise, of times.
        light: Files of frames without the cloud, if `path` has those with it.
        dark: Files of frames without light.
        frames: The order in a stack, such as "atoms,light,light,dark", if it is not evident.
        saturation: I_sat, in counts per pixel. See `absorption_image`.
        region: Columns and rows to keep, as "200:500,100:400".
        average: The files, or a stack's images, are shots to be recentred and averaged.

    Example:
        >>> read_density("atoms.tif", light="light.tif", pixel_size="2um")  # doctest: +SKIP
    """
    paths, (size, unit) = _paths("path", path), pixel_length(pixel_size)
    if not paths or (len(paths) > 1 and not average and not is_one_shot(paths)):
        raise HamfitError(f"Give one file, not {len(paths)}. For several shots, pass `average`.")
    others = {"light": _paths("light", light), "dark": _paths("dark", dark)}
    camera = {"saturation": saturation, "frames": frames, **others}
    data: Measurement
    if found := frames_in(paths, others, frames, column, average=average):
        data = developed(found, size, saturation, region)
    elif unused := [name for name, value in camera.items() if value]:
        raise HamfitError(
            f"{paths[0].name} is read as a finished density, and not as a camera's frames. "
            f"Leave out `{unused[0]}`." + " Or give the `light` frame." * (not others["light"])
        )
    else:
        stack = images_in(paths[0], size) if average and len(paths) == 1 else []
        data = _together(stack or [read_measurement(x, column, size) for x in paths], region)
        data = replace(data, warnings=(*data.warnings, *raw_frame_warnings(paths[0], data.values)))
    data = in_units(replace(data, source=paths[0].name), unit, length_unit)
    if time_unit and not isinstance(data, Density):
        if data.time_unit and unit_name(data.time_unit, "time") != unit_name(time_unit, "time"):
            raise HamfitError(f"{data.source} has its times in {data.time_unit}, not {time_unit}.")
        data = replace(data, time_unit=time_unit)
    return data


def pixel_length(pixel_size: float | str | None) -> tuple[float | None, str | None]:
    size, unit = (None, None) if pixel_size is None else split(pixel_size, "length")
    if size is not None and not size > 0:
        raise HamfitError(f"`pixel_size` must be positive, not {pixel_size}.")
    return size, unit


def in_units(data: Data, *stated: str | None) -> Data:
    unit = common_length(data.length_unit, *stated)
    warning = "Lengths are in pixels. Pass `pixel_size`."
    warnings = (*data.warnings, *[warning] * (unit == PIXELS))
    return replace(data, length_unit=unit, warnings=warnings)


def _paths(name: str, given: Any) -> list[Path]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [] if given is None else [as_path(name, x) for x in (given if several else [given])]


def _together(shots: Sequence[Measurement], region: Region | None) -> Measurement:
    first = shots[0]
    if len(shots) == 1 and region is None:
        return first
    densities = [shot for shot in shots if isinstance(shot, Density) and not shot.radial]
    same = all(
        shot.values.shape == first.values.shape
        and shot.length_unit == first.length_unit
        and np.allclose(np.diff(axis), own[1] - own[0], rtol=0.05, atol=0)
        for shot in shots
        for axis, own in zip(shot.axes, first.axes, strict=False)
    )
    if len(densities) < len(shots) or not same:
        raise HamfitError("Only densities on one even grid can be averaged or cropped.")
    if part := window(region):
        densities = [cropped(shot, part) for shot in densities]
    if len(densities) == 1:
        return densities[0]
    return combined(densities, [find_cloud(shot.values, shot.error) for shot in densities])
