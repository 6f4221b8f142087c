"""Which of a camera's frames show the atoms, the light alone, and the dark."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError

ROLES = ("atoms", "light", "dark")
Frames = dict[str, list[Array]]

# In the order in which they are tried, since "no atoms" holds "atoms".
_NAMES = {
    "light": r"(no|without|wo) ?atoms?|light|bright|probe|ref(erence)?|flat|beam|pwoa",
    "dark": r"dark|background|bg|bkg|df",
    "atoms": r"atoms?|shadow|absorption|abs|pwa",
}


def role_of(name: str) -> str | None:
    """From a file's stem or an array's name, such as "shot-3_noAtoms" or "/images/dark"."""
    last = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition("/")[2])
    words = re.sub("[^a-z]+", " ", last.lower())
    if re.search(r"\bwith ?atoms?\b", words):
        return "atoms"
    found = (role for role, names in _NAMES.items() if re.search(rf"\b({names})\b", words))
    return next(found, None)


def unstacked(array: Array) -> list[Array]:
    return list(array.reshape(-1, *array.shape[-2:]))


def sort_frames(arrays: Mapping[str, Array], order: Sequence[str] | None) -> Frames | None:
    """By `order`, by name, or by what they show. None if these are no absorption frames."""
    named: Frames = {role: [] for role in ROLES}
    for name, array in arrays.items():
        named.get(role_of(name) or "", []).extend(unstacked(array))
    if named["atoms"] and named["light"] and not order:
        return named
    frames = [frame for array in arrays.values() for frame in unstacked(array)]
    if not order and not (order := _evident_order(frames, len(arrays))):
        return None
    if unknown := set(order) - {*ROLES, "skip"}:
        raise HamfitError(f"`frames` takes atoms, light, dark and skip, not {min(unknown)!r}.")
    if len(frames) % len(order):
        raise HamfitError(f"`frames` names {len(order)} frames, and there are {len(frames)}.")
    pairs = list(zip(cycle(order), frames))
    return {role: [frame for name, frame in pairs if name == role] for role in ROLES}


def _evident_order(frames: list[Array], n_arrays: int) -> list[str] | None:
    """In each shot two frames are bright and alike but for a shadow, and a third may be dim."""
    period = 2 if len(frames) == 2 and n_arrays == 1 else 3
    if not frames or len(frames) % period or len({frame.shape for frame in frames}) > 1:
        return None
    # Mesh grids of coordinates can be bright and alike too, but are constant along one axis.
    if any(np.iscomplexobj(f) or _is_ruled(f) for f in frames[:period]):
        return None
    means = np.nan_to_num([np.mean(frames[i::period], axis=0) for i in range(period)])
    *dim, first, second = np.argsort(means.mean(axis=(1, 2)))
    dark = means[dim].sum(axis=0)
    difference = ndimage.uniform_filter(means[second] - means[first], 5)
    if not np.abs(difference).mean() < 0.5 * (means[first] - dark).mean():
        return None
    # The slices of a volume also differ, but not in every third.
    levels = np.reshape([np.nanmean(frame) for frame in frames], (-1, period))
    if dim and (levels[:, dim[0]] >= levels[:, [first, second]].min(axis=1)).any():
        return None
    shadowed = np.mean((difference - np.median(difference)) ** 3) > 0
    roles = {first: ROLES[not shadowed], second: ROLES[bool(shadowed)]}
    return [roles.get(index, "dark") for index in np.arange(period)]


def _is_ruled(frame: Array) -> bool:
    return (frame == frame[:1]).all() != (frame == frame[:, :1]).all()
