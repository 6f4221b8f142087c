"""The checks on a potential, whichever route found it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import between, core_of

# The points across a cloud that show its potential's shape, by dimension, and for each node.
_MIN_POINTS = (12, 8, 7)
_PER_NODE = 3


@dataclass(frozen=True)
class Outcome:
    found: Inversion
    core: Array
    """The cloud proper."""
    share: float
    """Of the cloud, where the data fix the potential."""


@rule("coarse_grid", 1)
def coarse_grid(case: Outcome) -> Finding:
    """The points that are needed across the cloud, over those that there are."""
    spans = ndimage.find_objects(between(case.core).astype(np.int8))[0]
    across = min(span.stop - span.start for span in spans)
    nodes = (case.found.state or 0) * (len(spans) == 1)
    needed = _MIN_POINTS[min(len(spans), 3) - 1] + _PER_NODE * nodes
    return Finding(
        needed / across,
        f"The grid is too coarse: {across} points lie across the cloud, and at least {needed} "
        "are needed to see the potential's shape.",
    )


@rule("unknown_share", 0.3)
def unknown_share(case: Outcome) -> Finding:
    """The share of the cloud over which the data do not fix the potential."""
    return Finding(
        1 - case.share,
        f"The data fix the potential over only {case.share:.0%} of the cloud.",
        "Use a finer grid." if case.found.method == "direct" else "Average more measurements.",
    )


@rule("no_empty_region", 0.3)
def no_empty_region(case: tuple[Inversion, Picture, bool]) -> Finding | None:
    """The lowest density over the highest, where the background had to be fitted."""
    found, picture, background_stated = case
    if background_stated or picture.signed:
        return None
    return Finding(
        found.density.min() / max(found.density.max(), 1e-300),
        "The density never falls far, so a cloud cannot be told from noise on a background.",
        "Widen the window, or state the level as `background`.",
    )


@rule("smoothed_noise", 1)
def smoothed_noise(case: tuple[Inversion, Picture, bool]) -> Finding | None:
    """How fast the potential's ripples grow as the density falls, over what chance allows.

    Smoothed noise leaves no residuals. But the ripples that it adds grow in this way, which those
    of a lattice or of disorder do not.
    """
    found, core = case[0], core_of(case[0].density, case[1])
    *rows, _ = np.unravel_index(np.argmax(found.density), core.shape)
    kept = (core & np.isfinite(found.potential + found.error))[*rows]
    potential, error, density = (
        part[*rows][kept] for part in (found.potential, found.error, found.density)
    )
    if len(potential) < 16:
        return None
    # The trap's own slope would hide the ripples.
    places = np.flatnonzero(kept)
    potential = potential - np.polynomial.Polynomial.fit(places, potential, 2)(places)
    turns = 1 + np.flatnonzero(np.diff(np.diff(potential) > 0))
    swings = np.abs(np.diff(potential[turns]))
    clear = swings > np.maximum(error[turns][1:] + error[turns][:-1], 1e-3 * found.scale)
    if clear.sum() < 6:
        return None
    heights = np.log(density[turns])
    heights = (heights[1:] + heights[:-1])[clear] / 2
    if np.ptp(heights) < 1:
        return None
    (slope, _), covariance = np.polyfit(heights, np.log(swings[clear]), 1, cov=True)
    return Finding(
        -slope / max(0.5, 2.5 * np.sqrt(covariance[0, 0])),
        "The potential has ripples that grow as the density falls, as smoothed noise gives.",
        "Fit the data as they were before any smoothing or interpolation.",
    )
