"""Clean data: the Schrödinger equation solved for the potential, point by point.

Differences have up to 13 points, on any grid. Each point takes whichever of ρ, √ρ and log ρ, and
whichever stencil, has the least error: the gap between two orders, and the values' rounding. ρ is
smooth through a node, so no signs are needed.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import scipy

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, point_volumes
from hamfit.fitting.stencils import estimates, local_noise, mended, most_precise, stencils_for
from hamfit.particles.imaging.cloud import Picture, quantum
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import core_of
from hamfit.particles.numerics.states import Interaction

Way = tuple[int, tuple[int, int]]
"""Which function of the density is differentiated, and by which stencil."""

_MAX_AXIS = 4096
# From so many points on, the ways are tried on every so-manyth line along each other axis. They are
# then added until all but this share of the points have an error within this factor of their least.
_LARGE, _SAMPLED, _UNSERVED, _NEARLY = 100_000, 7, 0.01, 3


def relative_noise(picture: Picture) -> float:
    """The typical roughness in the cloud, as a fraction of the value."""
    values, density = picture.values, np.nan_to_num(_density(picture))
    if min(values.shape) < 7 or not density.max() > 0:
        return np.inf
    core = core_of(density, picture)
    axis = int(np.argmax(values.shape))
    with np.errstate(all="ignore"):
        logarithm = np.log(np.abs(values))
        rough = np.fmin(
            local_noise(picture.axes[axis], values, axis) / np.abs(values),
            local_noise(picture.axes[axis], logarithm, axis),
        )
    return float(np.median(np.nan_to_num(rough[core], nan=np.inf)))


def pedestal(picture: Picture) -> float:
    """The level that clean values settle on: 0 for a bound state, and NaN if it is unclear."""
    values = np.sort(picture.values[np.isfinite(picture.values)])
    if picture.signed:
        return 0.0
    lowest = values[: max(len(values) // 20, 4)]
    level, spread = float(np.median(lowest)), np.ptp(lowest) + quantum(values)
    if abs(level) < 1e-12 or abs(level) < 8 * spread:
        return 0.0 if values[0] > -1e-4 else np.nan
    if spread < 1e-8:
        return level
    return np.nan if level < 0 or (values < 1.1 * level).mean() > 0.1 else 0.0


def inverted(
    picture: Picture, potential: Array, error: Array, interaction: Interaction | None = None
) -> Inversion:
    """From a formula's V − E and its error, and the local chemical potential still to come off."""
    density = np.maximum(np.nan_to_num(_density(picture)), 0)
    volumes = point_volumes(picture.axes, picture.radial)
    if interaction:
        normalised = density / (density * volumes).sum()
        mean_field, slope = interaction(normalised)
        potential = potential - mean_field
        # The norm is a sum over the grid, and no better than that.
        error = error + np.abs(slope) * normalised * (1e-9 + _norm_doubt(density * volumes))
    known = np.isfinite(error)
    weights = density * volumes * known
    weights /= max(weights.sum(), 1e-300)
    values = np.where(known, potential, 0)
    scale = np.sqrt((weights * (values - (weights * values).sum()) ** 2).sum())
    return Inversion(
        method="direct",
        potential=potential,
        error=np.where(known, 2 * error + 1e-9 * scale, np.nan),
        density=density,
        level=0.0,
        scale=float(max(scale, 1 / max(np.ptp(axis) for axis in picture.axes) ** 2)),
    )


def kinetic_term(picture: Picture) -> tuple[Array, Array]:
    """∇²ψ/2ψ and its error, from whichever of ρ, √ρ and log ρ is smoothest at each point."""
    axes, values = picture.axes, picture.values
    if len(axes) == 1 and (step := len(values) // _MAX_AXIS) > 1:
        kept = np.unique(np.r_[np.arange(0, len(values) - step, step), len(values) - 1])
        thinned = Picture(
            (axes[0][kept],), values[kept], None, None, picture.radial, picture.signed
        )
        potential, error = kinetic_term(thinned)
        known = np.isfinite(error)
        if known.sum() < 6:
            return np.full(len(values), np.nan), np.full(len(values), np.inf)
        spline = scipy.interpolate.make_interp_spline(thinned.axes[0][known], potential[known], 5)
        return spline(axes[0]), np.interp(axes[0], thinned.axes[0], np.minimum(error, 1e300))
    terms = [
        most_precise(_candidates(picture, axis, _useful(picture, axis)))
        for axis in range(len(axes))
    ]
    total, error = np.sum(np.broadcast_arrays(*map(np.array, terms)), axis=0) / 2
    return mended(axes, total, error)


def of_complex(axes: Axes, times: Array | None, psi: Array) -> tuple[Array, Array]:
    """V = Re[(iψ_t + ∇²ψ/2)/ψ] and its error, for ψ as (*position, time)."""
    every = axes if times is None else (*axes, times)
    total, error = np.zeros(psi.shape, complex), np.zeros(psi.shape)
    with np.errstate(all="ignore"):
        for axis, points in enumerate(every):

            def term(first: Array, second: Array, in_time: bool = axis == len(axes)) -> Array:
                return (1j * first if in_time else second / 2) / psi

            noise = local_noise(points, psi, axis)
            value, doubt = most_precise(estimates(points, psi, noise, axis, term))
            total, error = total + value, error + doubt
        # A potential is real, so the imaginary part measures whatever else is wrong.
        return mended(every, total.real, np.hypot(error, total.imag))


def _useful(picture: Picture, axis: int) -> list[Way]:
    """All ways. On a large grid, the few that serve a sample of its lines about as well."""
    ways = list(product(range(3 - picture.signed), stencils_for(len(picture.axes[axis]))))
    if picture.values.size < _LARGE:
        return ways
    lines = tuple(slice(None, None, 1 if i == axis else _SAMPLED) for i in range(len(picture.axes)))
    sample = replace(picture, values=picture.values[lines])
    errors = np.array([error.ravel() for _, error in _candidates(sample, axis, ways)])
    serves = ~(np.where(np.isnan(errors), np.inf, errors) > _NEARLY * np.fmin.reduce(errors))
    # The cloud counts as much as the whole grid, of which it may be a small part.
    core = core_of(np.nan_to_num(_density(sample)), sample).ravel()
    chosen, left = [], 1 / len(core) + core / max(core.sum(), 1)
    while left.sum() > _UNSERVED:
        chosen.append(best := int(np.argmax(serves @ left)))
        left *= ~serves[best]
    return [ways[index] for index in chosen]


def _candidates(picture: Picture, axis: int, ways: list[Way]) -> Iterator[tuple[Array, Array]]:
    values, points = picture.values, picture.axes[axis]
    bend = 2 / points if picture.radial else 0
    power = 1 if picture.signed else 2
    rounding = quantum(values) / np.sqrt(12)
    size = np.abs(values)

    def of_psi(psi: Array) -> Callable[[Array, Array], Array]:
        return lambda first, second: (second + bend * first) / psi

    def of_logarithm(first: Array, second: Array) -> Array:
        return (second + bend * first) / power + (first / power) ** 2

    def of_density(first: Array, second: Array) -> Array:
        return (second + bend * first - first**2 / (2 * values)) / (2 * values)

    fields: list[tuple[Array, Any, Callable[[Array, Array], Array]]]
    fields = [(np.log(size), rounding / size, of_logarithm)]
    if picture.signed:
        fields += [(values, rounding, of_psi(values))]
    else:
        root = np.sqrt(size)
        fields += [(root, rounding / (2 * root), of_psi(root)), (values, rounding, of_density)]
    for index, (field, least, formula) in enumerate(fields):
        if stencils := [stencil for form, stencil in ways if form == index]:
            noise = np.maximum(local_noise(points, field, axis), least)
            yield from estimates(points, field, noise, axis, formula, stencils)


def _norm_doubt(shares: Array) -> float:
    halves = [np.moveaxis(shares, axis, 0)[::2].sum() for axis in range(shares.ndim)]
    return float(np.abs(2 * np.array(halves) / shares.sum() - 1).sum())


def _density(picture: Picture) -> Array:
    return picture.values**2 if picture.signed else picture.values
