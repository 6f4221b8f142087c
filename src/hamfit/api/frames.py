"""A camera's frames to a density."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arguments import is_number, wrong
from hamfit.core.arrays import Array
from hamfit.core.density import PIXELS, Density
from hamfit.core.errors import HamfitError
from hamfit.formats.densities.frames import FRAME_SUFFIXES, read_frames
from hamfit.particles.imaging.absorption import absorption_density
from hamfit.particles.imaging.frames import ROLES, Frames, role_of, sort_frames, unstacked

Region = str | Sequence[Sequence[int]]


def absorption_image(
    atoms: ArrayLike,
    light: ArrayLike,
    dark: ArrayLike | None = None,
    *,
    pixel_size: float | str | None = None,
    saturation: float | None = None,
    region: Region | None = None,
) -> Density:
    """The optical density −ln(a/l) + (l − a)/I_sat, where a = atoms − dark and l = light − dark.

    Each pixel's error comes from its counts, and unlit ones are left out.

    Args:
        atoms: The frame with the cloud, as [row, column]. A stack is recentred and averaged.
        light: The frame without it. Of a stack, the mix that best matches the fringes is used.
        dark: The frame with no light, or a stack to average.
        pixel_size: At the cloud, such as "2.5 um".
        saturation: I_sat, in counts per pixel. By default the probe is taken to be weak.
        region: Columns and rows to keep, as "200:500,100:400". By default the cloud is found.

    Example:
        >>> import numpy as np
        >>> profile = np.exp(-np.linspace(-5, 5, 80) ** 2)
        >>> mean = 9000 * np.exp(-np.multiply.outer([1, 0], np.outer(profile, profile)))
        >>> atoms, light = np.random.default_rng(0).poisson(mean)
        >>> cloud = absorption_image(atoms, light, pixel_size="2um")
        >>> round(float(np.nanmax(cloud.values)))
        1
    """
    from hamfit.api.densities import in_units, pixel_length

    frames: Frames = {"dark": []}
    for name, given in {"atoms": atoms, "light": light, "dark": dark}.items():
        if given is not None or name != "dark":
            try:
                frames[name] = unstacked(np.asarray(given, dtype=float))
            except (TypeError, ValueError):
                raise wrong(name, given, "a frame, or a stack of frames of one size") from None
    size, unit = pixel_length(pixel_size)
    return in_units(developed(frames, size, saturation, region), unit, None)


def developed(
    frames: Frames, size: float | None, saturation: float | None, region: Region | None
) -> Density:
    """In pixels, or with positions scaled to a pixel of this `size`."""
    if saturation is not None and not (is_number(saturation) and saturation > 0):
        raise wrong("`saturation`", saturation, "a positive number of counts")
    return _scaled(absorption_density(**frames, saturation=saturation, region=window(region)), size)


def images_in(path: Path, size: float | None) -> list[Density]:
    """The shots of a file that holds one stack of finished images."""
    arrays = list(read_frames(path).values()) if path.suffix.lower() in FRAME_SUFFIXES else []
    if len(arrays) != 1 or arrays[0].ndim != 3:
        return []
    axes = tuple(np.arange(n) for n in arrays[0].shape[:0:-1])
    return [_scaled(Density(axes, image.T), size) for image in arrays[0]]


def _scaled(data: Density, size: float | None) -> Density:
    axes = tuple(axis * (size or 1) for axis in data.axes)
    return replace(data, x=axes, length_unit=None if size else PIXELS)


def window(region: Region | None) -> tuple[slice, ...] | None:
    if region is None:
        return None
    ends = [int(end) for end in re.findall(r"-?\d+", str(region))]
    if len(ends) != 4 or min(ends) < 0 or ends[0] >= ends[1] or ends[2] >= ends[3]:
        raise wrong("`region`", region, "the columns and the rows to keep, as in 200:500,100:400")
    return slice(*ends[:2]), slice(*ends[2:])


def is_one_shot(paths: Sequence[Path]) -> bool:
    """Whether the files are named as one atoms frame, with light and perhaps dark frames."""
    roles = [role_of(path.stem) for path in paths]
    return roles.count("atoms") == 1 and "light" in roles and None not in roles


def raw_frame_warnings(path: Path, values: Array) -> list[str]:
    """A beam's profile can pass for a cloud."""
    if values.ndim != 2 or not role_of(path.stem) or np.any(values.real % 1 > 0):
        return []
    return [
        f"{path.name} is named like a camera's raw frame, and was read as a finished density. "
        "For an absorption image, give the atoms frame and its `light` frame."
    ]


def frames_in(
    paths: Sequence[Path],
    others: dict[str, list[Path]],
    order: str | None,
    group: str | None,
    *,
    average: bool,
) -> Frames | None:
    """None if the files hold no absorption frames. `others` lists light and dark files.

    Only arrays with `group` in their names are used.
    """
    if not (order or any(others.values())) and paths[0].suffix.lower() not in FRAME_SUFFIXES:
        return None
    found: Frames = {role: [] for role in ROLES}
    names = re.findall(r"[^\s,]+", order.lower()) if order else None
    by_name = {"atoms", "light"} <= {role_of(path.stem) for path in paths} and not names
    stated = [(path, role) for role, listed in others.items() for path in listed]
    for path, role in [*((path, None) for path in paths), *stated]:
        arrays = {name: a for name, a in read_frames(path).items() if (group or "") in name}
        shots = [name for name in arrays if role_of(name) == "atoms"]
        if len(shots) > 1 and "light" in map(role_of, arrays) and not (role or average):
            raise HamfitError(
                f"{path.name} holds {shots[0]!r} and {shots[1]!r}. If they are two cameras, give "
                "the part of the name that picks one as `column`. For two shots, pass `average`."
            )
        if not role and (shot := sort_frames(arrays, names)):
            found = {name: found[name] + shot[name] for name in ROLES}
            continue
        role = role or (role_of(path.stem) if by_name else "atoms" if stated else None)
        if not role and not any(found.values()):
            return None
        if not role or not arrays:
            raise HamfitError(f"{path.name} holds no frames that could be atoms, light or dark.")
        # A whole shot may stand in for a light frame, as the neighbours in a run do.
        shot = sort_frames(arrays, names) if role != "atoms" else None
        found[role] += shot[role] if shot else [f for a in arrays.values() for f in unstacked(a)]
    return found
