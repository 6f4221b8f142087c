"""Which dips of a density may be nodes. A dip can also be a barrier, so the fit tries both."""

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.particles.imaging.cloud import Cloud, Picture

# A dip may be a node if it falls under this share of its rim. A blur can almost fill it.
_NODE_DEPTH = (0.3, 0.95)


def sign_patterns(cloud: Cloud, blurred: bool, stated: int | None) -> list[Array]:
    """Signs of the wave function on the data's grid that are worth a fit."""
    density = cloud.smooth
    if density.ndim > 1:
        return [np.ones(density.shape), *_alternating_lobes(density, cloud.ripple)]
    dips, rims = _dips(density, 4 * cloud.ripple)
    heights = np.maximum(rims, cloud.ripple[dips])
    # Between two points, or under the smoothing, a node need not reach zero.
    bottom = 2 * density[dips] - np.maximum(density[dips - 1], density[dips + 1])
    depths = (np.minimum(bottom, density[dips]) - 3 * cloud.ripple[dips]) / heights
    possible = depths < _NODE_DEPTH[blurred]
    # A barrier leaves a wider gap than a node does.
    gaps = [_gap(density, dip, height) for dip, height in zip(dips, heights, strict=True)]
    ranks = (density[dips] / heights + np.array(gaps))[possible]
    dips = dips[possible][np.argsort(ranks)]
    counts = {len(dips), 0, *range(max(len(dips) - 2, 0), len(dips))}
    if stated is not None:
        counts.add(min(stated, len(dips)))
    steps = np.arange(len(density))[:, None] - dips
    return [np.prod(np.sign(steps[:, :n]), axis=1) for n in sorted(counts, reverse=True)]


def _dips(density: Array, least: Array) -> tuple[Array, Array]:
    """Minima at least this deep, and the lower rim of each.

    SciPy's `find_peaks` would do, but importing it takes longer than a whole fit.
    """
    moves = np.flatnonzero(np.diff(density))
    turns = np.flatnonzero(np.diff(np.sign(np.diff(density)[moves])) > 0)
    dips, rims = (moves[turns] + 1 + moves[turns + 1]) // 2, np.zeros(len(turns))
    for index, dip in enumerate(dips):
        sides = density[dip::-1], density[dip:]
        rims[index] = min(s[np.logical_and.accumulate(s >= s[0])].max() for s in sides)
    deep = rims - density[dips] >= least[dips]
    return dips[deep], rims[deep]


def _gap(density: Array, dip: int, height: float) -> float:
    """The width of a dip near its floor over its width at half height: 0.3 for a node."""
    widths = []
    for fraction in (0.1, 0.5):
        labels = ndimage.label(density <= density[dip] + fraction * (height - density[dip]))[0]
        widths.append((labels == labels[dip]).sum())
    return float(max(widths[0] - 1, 0) / widths[1])


def _alternating_lobes(density: Array, ripple: Array) -> list[Array]:
    """Opposite signs on neighbouring lobes, if the cloud falls apart into lobes."""
    best, n_best = np.zeros(density.shape, int), 1
    for fraction in (0.04, 0.1, 0.2):
        labels, n_parts = ndimage.label(density > fraction * density.max())
        parts = np.arange(1, n_parts + 1)
        tops = ndimage.maximum(density - 5 * ripple, labels, parts)
        lobes = parts[np.array(tops) > 1.5 * fraction * density.max()]
        if len(lobes) > n_best:
            best, n_best = np.isin(labels, lobes) * (np.searchsorted(lobes, labels) + 1), len(lobes)
    if n_best == 1:
        return []
    nearest = ndimage.distance_transform_edt(best == 0, return_distances=False, return_indices=True)
    owners = best[tuple(nearest)] - 1
    contact, nearby = np.zeros((n_best, n_best)), ndimage.maximum_filter(density, 5)
    for axis in range(density.ndim):
        moved, weights = np.moveaxis(owners, axis, 0), np.moveaxis(nearby, axis, 0)
        np.add.at(contact, (moved[1:], moved[:-1]), weights[1:] * (moved[1:] != moved[:-1]))
    return [np.sign(np.linalg.eigh(contact + contact.T)[1][:, 0])[owners]]


def count_nodes(picture: Picture, density: Array) -> int | None:
    """In one dimension: dips at which |ψ| has a corner, as it does where ψ changes sign."""
    if density.ndim > 1:
        return None
    size = np.sqrt(density * picture.axes[0] ** (2 * picture.radial))
    left, middle, right = size[:-2], size[1:-1], size[2:]
    high = size > 0.02 * size.max()
    enclosed = np.logical_or.accumulate(high) & np.logical_or.accumulate(high[::-1])[::-1]
    dips = (middle <= left) & (middle < right) & enclosed[1:-1]
    # From one neighbour a straight line runs through the dip, and ends below zero.
    steps = np.diff(picture.axes[0])
    ahead = middle + (middle - left) * steps[1:] / steps[:-1]
    behind = middle + (middle - right) * steps[:-1] / steps[1:]
    return int((dips & (np.minimum(ahead, behind) < 0)).sum())
