"""What a density inherits from the grid that it was computed on, and from being written down."""

from dataclasses import replace
from itertools import product

import numpy as np
import scipy
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes, point_volumes
from hamfit.fitting.stencils import local_noise
from hamfit.particles.electrons.basis_gap import basis_gap
from hamfit.particles.imaging.cloud import Picture, quantum
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import between
from hamfit.particles.numerics.states import Interaction

# A sum within this of a whole number is taken to count particles.
_WHOLE = 0.02
# A potential is the simpler one if its high differences are under this share of the other's.
_SIMPLER = 0.015


def as_density(data: Density) -> Density:
    """ρ itself, where a radial density was given as its distribution 4πr²ρ."""
    present = np.isfinite(data.values)
    if not data.radial or data.counts or (present & (data.x > 0)).sum() < 8:
        return data
    r, values = data.x[present], data.values[present]
    shells = np.where(data.x > 0, 4 * np.pi * data.x**2, np.nan)
    plain, weighted = (
        scipy.integrate.simpson(values * factor, x=r) for factor in (1, 4 * np.pi * r**2)
    )
    if values[0] > values.max() / 2 or _is_whole(weighted):
        return data
    if _is_whole(plain):
        warning = f"The values sum to {plain:.3g} over r, so they were taken as 4πr²ρ, and not ρ."
        error = None if data.error is None else data.error / shells
        warnings = (*data.warnings, warning)
        return replace(data, values=data.values / shells, error=error, warnings=warnings)
    (near, far), heights = r[r > 0][:2], values[r > 0][:2]
    if (heights > 0).all() and 1 < np.log(heights[1] / heights[0]) / np.log(far / near) < 2.1:
        raise HamfitError(
            "The values rise from the centre as r², so they may be 4πr²ρ, or ρ of a p state. To "
            "tell which, scale them to a whole number of particles."
        )
    return data


def _is_whole(total: float) -> bool:
    return total > 0.5 and abs(total - round(total)) < _WHOLE


def unrounded(data: Density) -> Density:
    """The data on the even or logarithmic grid that their rounded coordinates stand for.

    The values may also belong to the coordinates as written. They are smoother on the right ones.
    """
    axes = list(data.axes)
    for index, axis in enumerate(axes):
        regular = _regular(axis)
        if regular is None or (data.radial and regular[0] < 0):
            continue
        with np.errstate(all="ignore"):
            before, after = (
                np.nansum(local_noise(each, data.values, index)) for each in (axis, regular)
            )
        # Bins are far likelier to be equal than to differ by a rounding.
        if data.counts or after < 0.95 * before:
            axes[index] = regular
    same = all(new is old for new, old in zip(axes, data.axes, strict=True))
    return data if same else replace(data, x=tuple(axes))


def _regular(axis: Array) -> Array | None:
    """An even or logarithmic grid that is close to this one, but not the same."""
    index = np.arange(len(axis))
    for logarithmic in (False, True)[: (len(axis) > 12) * (1 + (axis[0] > 0))]:
        places = np.log(axis) if logarithmic else axis
        weights = np.gradient(axis) / np.gradient(axis).max() if logarithmic else None
        line = np.polynomial.Polynomial.fit(index, places, 1, w=weights)(index)
        gap = np.abs(places - line).max() / (line[1] - line[0])
        if gap < 0.3:
            return None if gap < 1e-10 else np.exp(line) if logarithmic else line
    return None


def with_position_error(found: Inversion, used: Axes, written: Axes) -> Inversion:
    """The potential was found at the points `used`, and is listed at those `written`."""
    error = found.error
    for index, (axis, listed) in enumerate(zip(used, written, strict=True)):
        if shift := np.abs(axis - listed).max():
            known = np.where(np.isfinite(error), found.potential, np.nan)
            slope = np.nan_to_num(np.gradient(known, axis, axis=index))
            error = np.hypot(error, slope * shift / np.sqrt(3))
    return replace(found, error=error)


def solver_gap(
    found: Inversion,
    picture: Picture,
    core: Array,
    interaction: Interaction | None,
    *,
    only_kinks: bool = False,
) -> Array | float:
    """How far a Gaussian basis or a three-point solver has moved the potential, if at all."""
    if not interaction and np.any(gap := basis_gap(found, picture, core)):
        return gap
    weight = picture.axes[0] if picture.radial else 1
    with np.errstate(all="ignore"):
        solved = _three_point(picture.axes, weight * np.sqrt(found.density), between(core))
        if interaction:
            norm = (found.density * point_volumes(picture.axes, picture.radial)).sum()
            solved -= interaction(found.density / norm)[0]
        solved = np.where(np.isfinite(found.error + solved), solved, np.nan)
        line = np.unravel_index(np.argmax(found.density), core.shape)[:-1]
        # The two equations differ most in the tails, where a potential is also plainest.
        cloud = between(core[line])
        labels, n_tails = ndimage.label(
            (found.error < abs(solved - found.potential))[line] & ~cloud
        )
        spans = cloud, *(labels == 1 + tail for tail in range(n_tails))
        pairs = [(found.potential[line][span], solved[line][span]) for span in spans]
        plain, coarse = (min(_detail(*pair[::order]) for pair in pairs) for order in (1, -1))
    # The gap is left out only where the data speak for the continuum. Rounding can feign that.
    suspect = plain > min(_SIMPLER, coarse) or quantum(picture.values) > 1e-12
    even = all(np.ptp(np.diff(axis)) < 1e-6 * (axis[1] - axis[0]) for axis in picture.axes)
    errors = found.error[core]
    kinked = found.method == "direct" and core.ndim == 1 and not picture.radial
    kinked = kinked and errors.max() > 100 * np.median(errors) + 1e-4 * found.scale
    suspect = (kinked and (even or not found.state)) or (suspect and even and not only_kinks)
    gap = solved - found.potential
    core = core & np.isfinite(gap)
    if not suspect or not core.any():
        return 0.0
    gap = np.nan_to_num(np.abs(gap - gap[core].mean()))
    # A point on a node has no value of its own, and is as far off as its neighbours.
    gap = np.where(np.isnan(solved), ndimage.maximum_filter(gap, 3), gap)
    return np.hypot(gap, np.median(gap[core]))


def _three_point(axes: Axes, size: Array, inside: Array) -> Array:
    """∇²ψ/2ψ by three-point differences, from |ψ|. Its sign may change `inside` the cloud."""
    total = np.zeros(size.shape)
    for index, axis in enumerate(axes):
        psi, terms = np.moveaxis(size, index, -1), np.moveaxis(total, index, -1)
        free = np.moveaxis(inside, index, -1)[..., 1:-1]
        steps, middle = np.diff(axis), psi[..., 1:-1]
        left, right = psi[..., :-2] / steps[:-1], psi[..., 2:] / steps[1:]
        own = middle / steps[:-1] + middle / steps[1:]
        plain, crossing = left + right - own, np.abs(left - right) - own
        bend = np.where(np.logical_and(free, np.abs(crossing) < np.abs(plain)), crossing, plain)
        terms[..., 1:-1] += bend / (steps[:-1] + steps[1:]) / middle
        terms[..., 1:-1][own < 1e-3 * (left + right)] = np.nan
        terms[..., [0, -1]] = np.nan
    return total


def _detail(potential: Array, other: Array) -> float:
    """The least ratio of their high differences, over several orders and steps.

    The wrong equation adds a term in the potential's square, which has twice its detail.
    """
    strides, least = {max(len(other) // n, 1) for n in (20, 40, 80)}, np.inf
    for order, stride in product((3, 5, 7, 9, 13), strides):
        rough = [np.abs(np.diff(each[::stride], order)) for each in (potential, other)]
        ratios = rough[0] / rough[1]
        if len(ratios := ratios[np.isfinite(ratios)]) >= 8:
            least = min(least, float(np.median(ratios)))
    return least
