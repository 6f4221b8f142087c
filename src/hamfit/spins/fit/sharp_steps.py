"""Steps that fall between two points, as in a simulation with no temperature and no width.

No line shape fits those, and each level is known only to within the spacing of the points.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hamfit.core.arrays import Array

# The share of a step that the two intervals beside its steepest one hold, for a Gaussian whose
# standard deviation is about half the spacing.
_LEAST_FLANKS = 0.4
_KERNEL = np.array([1, 4, 6, 4, 1]) / 16
_POINTS_A_STEP = 4


def unresolved_spacing(bias: Array, values: Array) -> float:
    """The spacing in mV at the tallest steps if they are sharper than it, and otherwise 0.

    `values` have no gaps, and rise by about one.
    """
    jumps = np.diff(values, axis=1)
    before, at, after = jumps[:, :-2], jumps[:, 1:-1], jumps[:, 2:]
    heights = np.abs(at)
    tall = (heights > max(0.4 * heights.max(), 0.1, 10 * np.median(heights))) & (
        heights >= np.maximum(np.abs(before), np.abs(after))
    )
    # A sharp step that happens to lie on a point is shared by two intervals, so look at the rest.
    if not tall.any() or np.quantile((before + after)[tall] / at[tall], 0.2) > _LEAST_FLANKS:
        return 0.0
    return float(np.median(np.diff(bias)[1:-1][np.nonzero(tall)[1]]))


def blurred(values: Array) -> Array:
    """By one spacing. A gap takes its neighbours' weight with it, and stays a gap."""
    padded = np.pad(values, ((0, 0), (2, 2)), mode="edge")
    windows = sliding_window_view(padded, len(_KERNEL), axis=1)
    weights = np.where(np.isfinite(values), np.isfinite(windows) @ _KERNEL, np.nan)
    return np.nan_to_num(windows) @ _KERNEL / weights


def sampling_variance(bias: Array, values: Array, spacing: float) -> Array:
    """At each point of blurred spectra, from not knowing where between two points a level lies.

    A level is off alike at all sites and over the blurred step's points. Independent errors weigh
    as little if they are summed over the sites, and multiplied by that number of points.
    """
    slopes = np.nan_to_num(np.gradient(values, bias, axis=1))
    return _POINTS_A_STEP * np.sum(slopes**2, axis=0) * spacing**2 / 12
