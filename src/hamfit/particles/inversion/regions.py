"""Where the data fix the potential, and how it is continued beyond."""

from typing import Protocol

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes
from hamfit.particles.imaging.cloud import CORE


class Grid(Protocol):
    @property
    def axes(self) -> Axes: ...
    @property
    def radial(self) -> bool: ...


def core_of(density: Array, grid: Grid) -> Array:
    """The cloud proper. In a sphere it is judged by the probability per radius."""
    weight = density * grid.axes[0] ** 2 if grid.radial else density
    return weight > CORE * weight.max()


def between(mask: Array) -> Array:
    """The mask, with the gaps filled that it encloses along any axis."""
    enclosed = mask
    for axis in range(mask.ndim):
        before = np.logical_or.accumulate(mask, axis)
        after = np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
        enclosed = enclosed | (before & after)
    return enclosed


def resampled(axes: Axes, values: Array, wanted: Axes) -> Array:
    """Linear interpolation on to another grid. Beyond the first one, the values stay level."""
    for index, (axis, points) in enumerate(zip(axes, wanted, strict=True)):
        left, share = np.divmod(np.interp(points, axis, np.arange(len(axis))), 1)
        low, high = (np.take(values, left.astype(int) + i * (share > 0), index) for i in (0, 1))
        share = share.reshape(-1, *[1] * (values.ndim - 1 - index))
        values = (1 - share) * low + share * high
    return values


def towards_centre(r: Array, potential: Array, known: Array) -> Array:
    """Inside the first known radius, a + b/r: it suits a nucleus and a smooth trap alike."""
    first = int(np.argmax(known))
    if first == 0 or first + 1 >= len(r) or not known[first + 1]:
        return potential
    pull = (potential[first + 1] - potential[first]) / (1 / r[first + 1] - 1 / r[first])
    inner = potential[first] + pull * (1 / np.maximum(r[:first], r[r > 0][0] / 2) - 1 / r[first])
    return np.r_[inner, potential[first:]]


def continued(axes: Axes, potential: Array, known: Array, *, sloping: bool = True) -> Array:
    """The potential, going on outside `known` with its last slope, or level where that falls."""
    if known.all():
        return potential
    nearest = tuple(
        ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    )
    if not sloping:
        return potential[nearest]
    masked = np.where(known, potential, np.nan)
    rise = np.zeros(potential.shape)
    for index, axis in enumerate(axes):
        shape = [-1 if i == index else 1 for i in range(len(axes))]
        slopes = np.diff(masked, axis=index) / np.diff(axis).reshape(shape)
        gap = np.full_like(np.take(slopes, [0], index), np.nan)
        before, after = (np.concatenate(p, index) for p in ([gap, slopes], [slopes, gap]))
        slope = np.nan_to_num(np.where(np.isnan(before), after, before))
        rise += slope[nearest] * (axis.reshape(shape) - axis[nearest[index]])
    return potential[nearest] + np.maximum(rise, 0)
