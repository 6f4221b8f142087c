"""Values on a product of axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError

Axes = tuple[Array, ...]
MAX_POINTS = 2**23
MAX_AXIS_POINTS = 2**20


def check_size(shape: Sequence[int]) -> None:
    if np.prod(shape, dtype=float) > MAX_POINTS or max(shape, default=0) > MAX_AXIS_POINTS:
        raise HamfitError(
            f"The grid is too large: {' × '.join(map(str, shape))} points, and the limit is "
            f"{MAX_POINTS:,} in all and {MAX_AXIS_POINTS:,} on one axis. Crop or bin it."
        )


def as_axes(x: Any) -> Axes:
    """One axis, or a sequence of axes, as a tuple of axes."""
    several = isinstance(x, tuple | list) and len(x) > 0 and np.ndim(x[0]) > 0
    return tuple(np.asarray(axis, dtype=float) for axis in (x if several else [x]))


def rising(axes: Axes, *fields: Array) -> tuple[Axes, list[Array]]:
    """Check that the fields lie on the axes, and sort every axis."""
    shape = tuple(axis.size for axis in axes)
    if any(axis.ndim != 1 for axis in axes) or any(field.shape != shape for field in fields):
        raise HamfitError(
            f"The values have shape {fields[0].shape}, but the axes have shapes "
            f"{', '.join(str(axis.shape) for axis in axes)}. Give one 1D axis per dimension, "
            "in the order of the values' dimensions."
        )
    check_size(shape)
    orders = [np.argsort(axis) for axis in axes]
    axes = tuple(axis[order] for axis, order in zip(axes, orders, strict=True))
    if not all(np.isfinite(axis).all() and (np.diff(axis) > 0).all() for axis in axes):
        raise HamfitError("The coordinates on an axis must be finite and all different.")
    return axes, [np.where(np.isfinite(f), f, np.nan)[np.ix_(*orders)] for f in fields]


def cell_edges(axis: Array) -> Array:
    """Boundaries halfway between the points, and as far again beyond the two ends."""
    middles = (axis[1:] + axis[:-1]) / 2
    return np.r_[2 * axis[0] - middles[0], middles, 2 * axis[-1] - middles[-1]]


def outer(factors: Sequence[Array]) -> Array:
    """The product of one factor per axis, on the whole grid."""
    product = np.ones(())
    for factor in factors:
        product = np.multiply.outer(product, factor)
    return product


def point_volumes(axes: Axes, radial: bool) -> Array:
    """Weights for a sum over values at the points of the grid. If `radial`, of shells."""
    volumes = outer([np.gradient(axis) for axis in axes])
    return 4 * np.pi * axes[0] ** 2 * volumes if radial else volumes


def along(matrix: Any, values: Array, axis: int) -> Array:
    """A dense or sparse matrix applied to one axis."""
    if isinstance(matrix, np.ndarray) and axis < values.ndim - 1:
        stacked = values.reshape(*values.shape[: axis + 1], -1)
        return (matrix @ stacked).reshape(*values.shape[:axis], -1, *values.shape[axis + 1 :])
    moved = np.moveaxis(values, axis, 0)
    product = matrix @ moved.reshape(len(moved), -1)
    return np.moveaxis(product.reshape(-1, *moved.shape[1:]), 0, axis)


def transform(matrices: Sequence[Any], values: Array) -> Array:
    """One matrix applied to each leading axis. None leaves its axis alone."""
    for axis, matrix in enumerate(matrices):
        if matrix is not None:
            values = along(matrix, values, axis)
    return values
