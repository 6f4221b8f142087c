"""Sites from where the tip was: which spectra repeat a site, and how the sites line up."""

import numpy as np

from hamfit.core.arrays import Array

CLOSEST_SITES = 0.2
"""In nm. No two atoms on a surface are closer."""
# In nm: how far the tip may drift between two repeats at a site, and over all of them.
_DRIFT, _WIDEST_SITE = 0.24, 0.4
# Sites lie at least this many times as far apart as their repeats.
_CLEAR_JUMP = 2.5
# In spacings: a place may be off the chain from the first distance on, and surely from the second.
_SUSPECT, _REMOTE = 1.6, 4.5
_MOST_SKIPPED = 8


def along_main_axis(xy: Array) -> tuple[Array, Array]:
    """Distances along and across the best line, which runs the way that the points are listed."""
    centred = xy - xy.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    along, across = centred @ axes[:, 1], centred @ axes[:, 0]
    if along @ np.arange(len(xy)) < 0:
        along = -along
    return along - along.min(), across


def _distances(xy: Array) -> Array:
    return np.hypot(xy[:, None, 0] - xy[:, 0], xy[:, None, 1] - xy[:, 1])


def group_repeats(xy: Array) -> list[list[int]]:
    """The spectra at each place. Drift may move a repeat, but far less than sites lie apart."""
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(_distances(xy)[np.triu_indices(len(xy), 1)], "single")
    lengths = tree[:, 2]
    jumps = lengths[1:] >= np.maximum(_CLEAR_JUMP * lengths[:-1], CLOSEST_SITES)
    jumps &= lengths[:-1] < _DRIFT
    for longest in [*lengths[:-1][jumps][::-1], 1e-3]:
        labels = fcluster(tree, longest, "distance")
        groups = [np.flatnonzero(labels == label).tolist() for label in dict.fromkeys(labels)]
        if all(np.hypot(*np.ptp(xy[group], axis=0)) < _WIDEST_SITE for group in groups):
            break
    return groups


def off_the_chain(xy: Array) -> Array:
    """The lone places, far from the chain or well to its side, such as a reference spectrum's."""
    lone = np.zeros(len(xy), dtype=bool)
    if len(xy) < 4:
        return lone
    nearest = np.sort(_distances(xy), axis=1)[:, 1]
    spacing = max(np.median(nearest), CLOSEST_SITES)
    suspects = nearest > _SUSPECT * spacing
    chain = xy[~suspects]
    centre = chain.mean(axis=0)
    normal = np.linalg.eigh((chain - centre).T @ (chain - centre))[1][:, 0]
    aside = np.abs((xy - centre) @ normal)
    limit = max(0.75 * spacing, 2.5 * aside[~suspects].max())
    return suspects & ((aside > limit) | (nearest > _REMOTE * spacing))


def chain_order(xy: Array) -> list[int] | None:
    """The places from one end of the chain to the other; None if they do not form a chain."""
    from scipy.sparse.csgraph import depth_first_order, minimum_spanning_tree

    if len(xy) < 3:
        return list(range(len(xy)))
    along, across = along_main_axis(xy)
    tree = minimum_spanning_tree(_distances(xy))
    spacing = float(np.median(tree.data))
    if np.ptp(across) < 0.5 * spacing:
        return np.argsort(along, kind="stable").tolist()
    neighbours = np.bincount(np.concatenate(tree.nonzero()))
    if neighbours.max() > 2:
        return None
    path = depth_first_order(tree, neighbours.argmin(), directed=False)[0].tolist()
    # A path can also wind through a grid, but then its places have further close neighbours.
    if np.count_nonzero(_distances(xy) < 1.1 * spacing) > 3 * len(xy) + len(xy) // 4:
        return None
    return path if np.diff(path).sum() > 0 else path[::-1]


def skipped_sites(steps: Array) -> Array:
    """How many sites fit into each step, where a few steps are whole multiples of the rest."""
    if steps.size < 2:
        return np.zeros(steps.size, dtype=int)
    ratio = steps / np.sort(steps)[(steps.size - 1) // 2]
    skipped = np.round(ratio - 1).clip(0)
    skipped[(np.abs(ratio - 1 - skipped) >= 0.25) | (skipped > _MOST_SKIPPED)] = 0
    # Short and long steps in turn are a dimerised chain, with nothing missing.
    alternating = steps.size > 3 and (skipped[1::2].all() or skipped[::2].all())
    return np.zeros(steps.size, dtype=int) if alternating else skipped.astype(int)
