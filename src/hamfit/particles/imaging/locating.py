"""Where in a picture the cloud is, and several shots laid on top of each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.special import ndtri

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError

Window = tuple[slice, ...]

# The search runs on this many cells along an axis, smoothed over each of these widths.
_CELLS, _WIDTHS = 256, (1, 3)
# Fringes have heavier tails than white noise: those of real empty frames reach 4 to 5.
_PEAK_ERRORS, _EDGE_ERRORS = 7, 3
# A cloud only adds, so these low quantiles show the background even if it fills most of the frame.
_LOW_QUANTILES = (0.025, 0.25)
# The border that is kept round a cloud, as a share of its size. It holds faint wings.
_MARGIN = 0.45
# Shots whose sizes scatter by more than this are not one cloud.
_SHOT_SCATTER = 0.1


def find_cloud(values: Array, error: Array | None, worst_fringes: float = np.inf) -> Array:
    """The points of every patch that stands out of both the noise and the fringes."""
    steps = [-(-n // _CELLS) for n in values.shape]
    present = np.isfinite(values)
    weights = np.where(present, 1.0 if error is None else error**-2.0, 0)
    cells = tuple(slice(step // 2, None, step) for step in steps)
    total, weight = (
        ndimage.uniform_filter(part, steps)[cells]
        for part in (np.nan_to_num(values) * weights, weights)
    )
    seen = present[cells]
    found = np.zeros(seen.shape, bool)
    if not seen.any():
        return np.zeros(values.shape, bool)
    # A median leaves no trace of a hot pixel.
    mean = ndimage.median_filter(total / np.where(seen, weight, np.inf), 3)
    for width in _WIDTHS:
        share = np.where(seen, ndimage.gaussian_filter(weight, width), np.nan)
        smooth = ndimage.gaussian_filter(mean * weight, width) / share
        low, high = np.nanquantile(smooth, _LOW_QUANTILES)
        spread = min((high - low) / np.ptp(ndtri(_LOW_QUANTILES)), worst_fringes)
        level = high - ndtri(_LOW_QUANTILES[1]) * spread
        points = np.prod(steps) * (2 * np.sqrt(np.pi) * width) ** values.ndim
        noise = np.maximum(spread, 0 if error is None else (share * points) ** -0.5)
        labels = ndimage.label(smooth - level > _EDGE_ERRORS * noise)[0]
        found |= np.isin(labels, labels[smooth - level > _PEAK_ERRORS * noise])
    nearest = (np.arange(n) // step for n, step in zip(values.shape, steps, strict=True))
    return np.pad(found, (0, 1), "edge")[np.ix_(*nearest)]


def surroundings(cloud: Array) -> Window:
    """The box round the cloud, with a border."""
    pairs = zip(ndimage.find_objects(cloud.astype(np.int8))[0], margins(cloud), strict=True)
    return tuple(slice(max(span.start - m, 0), span.stop + m) for span, m in pairs)


def margins(cloud: Array) -> list[int]:
    spans = ndimage.find_objects(cloud.astype(np.int8))[0]
    return [round(_MARGIN * (span.stop - span.start)) + 4 for span in spans]


def cropped(data: Density, window: Window) -> Density:
    if len(window) != data.values.ndim or min(data.values[window].shape) < 2:
        size = " × ".join(map(str, data.values.shape))
        raise HamfitError(f"`region` does not lie within this picture of {size} pixels.")
    return replace(
        data,
        x=tuple(axis[part] for axis, part in zip(data.axes, window, strict=True)),
        values=data.values[window],
        error=None if data.error is None else data.error[window],
    )


def recentred_mean(shots: Sequence[Density], clouds: Sequence[Array]) -> Density:
    """The mean, with each cloud moved by whole pixels to their mean centre.

    Moving by less would blur the picture and make neighbours share their noise.
    """
    first = shots[0]
    if len(shots) == 1:
        return first
    heights = [
        np.nan_to_num(shot.values - np.nanquantile(shot.values[cloud], 0.1)).clip(0) * cloud
        for shot, cloud in zip(shots, clouds, strict=True)
    ]
    centres = np.array([ndimage.center_of_mass(height) for height in heights])
    shifts = np.round(centres.mean(axis=0) - centres)

    def moved(fields: Sequence[Array]) -> Array:
        pairs = zip(fields, shifts, strict=True)
        return np.array([ndimage.shift(f, by, order=0, cval=np.nan) for f, by in pairs])

    values = moved([shot.values for shot in shots])
    count = np.isfinite(values).sum(axis=0)
    count = np.where(count, count, np.nan)
    errors = [shot.error for shot in shots if shot.error is not None]
    stated = len(errors) == len(shots)
    common = np.logical_or.reduce(moved([1.0 * cloud for cloud in clouds]) == 1)
    sizes = np.nansum(values[:, common], axis=1)
    scatter = np.std(sizes, ddof=1) / np.mean(sizes)
    warning = (
        f"The shots' atom numbers scatter by {scatter:.0%}. The mean of unequal clouds has the "
        "shape of none, unless the gas is classical."
    )
    note = f"{len(shots)} shots were recentred, by up to {np.abs(shifts).max():.0f} pixels."
    return replace(
        first,
        values=np.nansum(values, axis=0) / count,
        error=np.sqrt(np.nansum(moved(errors) ** 2, axis=0)) / count if stated else None,
        counts=False,
        samples=None,
        notes=(*first.notes, note),
        warnings=(*first.warnings, *[warning] * bool(scatter > _SHOT_SCATTER)),
        assumptions=(*first.assumptions, "The trap moved with the cloud from shot to shot."),
    )


def combined(shots: Sequence[Density], clouds: Sequence[Array]) -> Density:
    """The mean of those shots that hold a cloud."""
    kept = [index for index, cloud in enumerate(clouds) if cloud.any()]
    if not kept:
        raise HamfitError(
            "There are no atoms in the picture: nothing stands out of its noise and fringes."
        )
    mean = recentred_mean([shots[i] for i in kept], [clouds[i] for i in kept])
    empty = ", ".join(str(i + 1) for i in range(len(shots)) if i not in kept)
    warning = f"Shots with no atoms were left out: {empty}."
    return replace(mean, warnings=(*mean.warnings, *[warning] * bool(empty)))
