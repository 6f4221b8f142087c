"""The sites within a dense line or a grid of spectra."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log
from hamfit.formats.spectra.recordings import Request
from hamfit.formats.spectra.tip_positions import along_main_axis, chain_order

NEEDS_SITES = "Say where the chain's sites are with `positions`, or how many with `sites`."
_SHOWN = 256
_REACH = 0.15  # Of the distance between sites: spectra this close to a site are averaged.


def evenly_chosen(count: int, most: int, log: Log) -> list[int]:
    """All the indices, or an even sample of them if there are too many to show."""
    if count <= most:
        return list(range(count))
    shown = max(1, min(most, _SHOWN))
    log.notes.append(f"Showing {shown} of the {count} spectra, evenly chosen.")
    return np.linspace(0, count - 1, shown).round().astype(int).tolist()


def locate_sites(
    xy: Array, heights: Array, request: Request, source: str, log: Log
) -> list[list[int]]:
    """For each site asked for, the spectra taken there, nearest first."""
    along, across = along_main_axis(xy)
    pitch = _pitch(xy)
    is_line = np.ptp(across) <= max(0.9 * pitch, 0.02 * np.ptp(along))
    if request.positions is None:
        targets = _from_count(xy, heights, request.sites or 1, is_line, source, log)
    elif request.positions.ndim == 2:
        targets = request.positions
    elif is_line:
        xy, targets = (np.column_stack([s, 0 * s]) for s in (along, request.positions))
    else:
        raise HamfitError(f"{source} is not a straight line. Give `positions` as x:y pairs in nm.")
    groups = []
    for site, target in enumerate(targets):
        distances = np.hypot(*(xy - target).T)
        if distances.min() > max(1.5 * pitch, 0.2):
            raise HamfitError(
                f"{source} has no spectrum near site {site + 1}. Its spectra span x = "
                f"{xy[:, 0].min():.2f} to {xy[:, 0].max():.2f} nm and y = {xy[:, 1].min():.2f} to "
                f"{xy[:, 1].max():.2f} nm. Correct `positions`."
            )
        others = np.delete(np.hypot(*(targets - target).T), site)
        reach = max(_REACH * others.min() if others.size else 0, distances.min() + 1e-3 * pitch)
        near = np.flatnonzero(distances <= reach)
        groups.append(near[np.argsort(distances[near], kind="stable")].tolist())
    if len({group[0] for group in groups}) < len(groups):
        raise HamfitError(
            f"{source} has too few spectra for {len(groups)} sites: two would share one. "
            "Correct `sites` or `positions`."
        )
    return groups


def _pitch(xy: Array) -> float:
    """The usual distance between one spectrum and the next one nearest to it."""
    sample = xy[:: len(xy) // 16 + 1]
    distances = (np.hypot(*(xy - point).T) for point in sample)
    nearest = [apart.min() for each in distances if (apart := each[each > 1e-3]).size]
    return float(np.median(nearest)) if nearest else 1.0


def _from_count(
    xy: Array, heights: Array, count: int, is_line: bool, source: str, log: Log
) -> Array:
    along, across = along_main_axis(xy)
    if is_line and count == len(xy):
        return xy[np.argsort(along)]
    if (peaks := _topographic_peaks(xy, heights, count)) is not None:
        order = chain_order(peaks)
        if order is not None:
            log.notes.append(f"Placed the {count} sites at the maxima of the tip's height.")
            return peaks[order]
    if np.ptp(across) > np.ptp(along) / 3:
        raise HamfitError(
            f"The topography in {source} does not show a chain of {count} clear maxima. "
            "Give the sites with `positions`, as x:y pairs in nm."
        )
    ends = np.linspace(0, along.max(), count)
    log.warnings.append(
        f"Placed the {count} sites evenly, {along.max() / max(count - 1, 1):.3g} nm apart, with "
        "the first and last at the ends of the scan. If it overshoots the chain, give `positions`."
    )
    middle = (across.min() + across.max()) / 2
    return xy[[np.argmin(np.hypot(along - at, across - middle)) for at in ends]]


def _topographic_peaks(xy: Array, heights: Array, count: int) -> Array | None:
    """The places of the maxima, if exactly `count` of them stand out."""
    known = np.isfinite(heights)
    if known.sum() < 3 * count or not np.ptp(heights[known]):
        return None
    xy, heights = xy[known], heights[known]
    plane = np.column_stack([np.ones(len(xy)), xy - xy.mean(axis=0)])
    relief = heights - plane @ np.linalg.lstsq(plane, heights, rcond=1e-3)[0]
    # Coarser grids are enough to find a maximum, and keep this quick.
    raised = np.flatnonzero(relief > (np.percentile(relief, 10) + relief.max()) / 2)
    raised = raised[:: raised.size // 3000 + 1]
    if raised.size < count:
        return None
    points, tops = xy[raised], relief[raised]
    # Each point's distance to the nearest higher one is large only at a true maximum.
    order = np.argsort(-tops, kind="stable")
    points = points[order]
    clear = [np.hypot(*(points[:at] - points[at]).T).min() for at in range(1, len(points))]
    isolation = np.array([np.inf, *clear])
    ranked = np.argsort(-isolation, kind="stable")
    runner_up = isolation[ranked[count]] if count < len(points) else 0
    if isolation[ranked[count - 1]] < 1.8 * max(runner_up, _pitch(xy)):
        return None
    return points[ranked[:count]][np.argsort(raised[order][ranked[:count]])]
