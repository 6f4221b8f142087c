"""Sites from where the tip was: which spectra repeat a site, and how the sites line up."""

import numpy as np

from hamfit.core.arrays import Array

CLOSEST_SITES = 0.2
"""In nm. No two atoms on a surface are closer."""
_WIDEST_SITE = 0.4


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


def _spanning_tree(xy: Array) -> list[tuple[int, int, float]]:
    """The shortest links that join all points, as (joined point, new point, length).

    Written out because SciPy's takes a distance of zero for no link, and is slow to import.
    """
    reach, parent = np.hypot(*(xy - xy[0]).T), np.zeros(len(xy), dtype=int)
    waiting = np.arange(len(xy)) > 0
    links = []
    while waiting.any():
        new = int(np.argmin(np.where(waiting, reach, np.inf)))
        links.append((int(parent[new]), new, float(reach[new])))
        waiting[new] = False
        distances = np.hypot(*(xy - xy[new]).T)
        parent[distances < reach] = new
        reach = np.minimum(reach, distances)
    return links


def group_repeats(xy: Array) -> list[list[int]]:
    """The spectra at each place. Drift may move a repeat, but far less than sites lie apart."""
    links = _spanning_tree(xy)
    lengths = np.sort([length for _, _, length in links])
    jumps = (lengths[1:] >= np.maximum(2.5 * lengths[:-1], CLOSEST_SITES)) & (lengths[:-1] < 0.24)
    for longest in [*lengths[:-1][jumps][::-1], 1e-3]:
        group_of = {0: 0}
        for joined, new, length in links:
            group_of[new] = group_of[joined] if length <= longest else new
        groups: dict[int, list[int]] = {}
        for point in range(len(xy)):
            groups.setdefault(group_of[point], []).append(point)
        if all(np.hypot(*np.ptp(xy[group], axis=0)) < _WIDEST_SITE for group in groups.values()):
            break
    return list(groups.values())


def off_the_chain(xy: Array) -> Array:
    """The lone places, far from the chain or well to its side, such as a reference spectrum's."""
    lone = np.zeros(len(xy), dtype=bool)
    if len(xy) < 4:
        return lone
    nearest = np.sort(_distances(xy), axis=1)[:, 1]
    spacing = max(np.median(nearest), CLOSEST_SITES)
    suspects = nearest > 1.6 * spacing
    chain = xy[~suspects]
    centre = chain.mean(axis=0)
    normal = np.linalg.eigh((chain - centre).T @ (chain - centre))[1][:, 0]
    aside = np.abs((xy - centre) @ normal)
    limit = max(0.75 * spacing, 2.5 * aside[~suspects].max())
    return suspects & ((aside > limit) | (nearest > 4.5 * spacing))


def chain_order(xy: Array) -> list[int] | None:
    """The places from one end of the chain to the other; None if they do not form a chain."""
    if len(xy) < 3:
        return list(range(len(xy)))
    along, across = along_main_axis(xy)
    links = _spanning_tree(xy)
    spacing = float(np.median([length for _, _, length in links]))
    if np.ptp(across) < 0.5 * spacing:
        return np.argsort(along, kind="stable").tolist()
    neighbours: dict[int, list[int]] = {point: [] for point in range(len(xy))}
    for joined, new, _ in links:
        neighbours[joined].append(new)
        neighbours[new].append(joined)
    if max(map(len, neighbours.values())) > 2:
        return None
    path = [min(point for point, near in neighbours.items() if len(near) == 1)]
    while len(path) < len(xy):
        path.append(next(point for point in neighbours[path[-1]] if point not in path[-2:]))
    # A path can also wind through a grid, but then its places have further close neighbours.
    if np.count_nonzero(_distances(xy) < 1.1 * spacing) > 3 * len(xy) + len(xy) // 4:
        return None
    return path if np.diff(path).sum() > 0 else path[::-1]


def skipped_sites(steps: Array) -> Array:
    """How many sites fit into each step, where a few steps are whole multiples of the rest."""
    if steps.size < 2:
        return np.zeros(steps.size, dtype=int)
    ratio = steps / np.sort(steps)[(steps.size - 1) // 2]
    whole = np.round(ratio)
    skipped = np.where((np.abs(ratio - whole) < 0.25) & (whole > 1) & (whole < 10), whole - 1, 0)
    # Short and long steps in turn are a dimerised chain, with nothing missing.
    alternating = steps.size > 3 and (skipped[1::2].all() or skipped[::2].all())
    return np.zeros(steps.size, dtype=int) if alternating else skipped.astype(int)
