"""A first look at the data, with no physics: where the cloud is, and how noisy."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import ndimage
from scipy.fft import dctn, idctn

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes
from hamfit.fitting.grid_noise import variance_law
from hamfit.particles.numerics.basis import Box

CORE = 0.01
"""The cloud proper is where the density exceeds this fraction of its peak."""
# A part of the cloud rises this many errors above the background, and reaches down to so many.
_PEAK_ERRORS, _EDGE_ERRORS = 6, 3
# Parts with less than this share of the largest are specks, which would only widen the domain.
_SPECK = 2e-3
# Noise cannot be told from a cloud with fewer points than this: in a profile, and in an image.
_FEWEST_POINTS = (24, 12)
# With no empty border, a cloud's range is this many times the noise. That of fringes is less.
_CONTRAST = 15
# A hot pixel stands out by this share of the range, and this many times as far as its neighbours.
_SPIKE_HEIGHT, _SPIKE_CONTRAST = 0.02, 7
# Cross-validation alone follows correlated noise, so each degree of freedom costs this much more.
_SMOOTHING_PENALTY = 1.25
# A border is empty if it is flat and lies in this lowest share of the range.
_LOW_BORDER = 0.2
# In units of the noise, the offset beyond what the borders show: unless all are empty, and if so.
# A wider prior lets a negative offset and a plateau of the cloud cancel, which flattens the trap.
_OFFSETS = (3, 0.2)
# The median of |noise|, in standard deviations.
MEDIAN_DEVIATION = 0.6745


@dataclass(frozen=True)
class Picture:
    """Data on a grid, scaled to a largest value of 1."""

    axes: Axes
    values: Array
    exposure: Array | None = None
    """For counts, the relative size of each bin."""
    error: Array | None = None
    radial: bool = False
    signed: bool = False
    """The values are a real wave function and not its square."""
    precision: float = 2e-6
    """The fraction of the peak to which the forward solver is trusted."""


@dataclass(frozen=True)
class Cloud:
    smooth: Array
    """The density, smoothed and without background; zero outside the support."""
    ripple: Array
    """The noise that is left in `smooth`."""
    noise: Array
    """A first guess of each point's noise."""
    floor: Array
    background: float
    background_sd: float
    tilts: tuple[float, ...]
    """How far the background rises along each axis, judged by its two ends."""
    tilted: bool
    """Whether the borders slope that way too, so that the tilt has been taken off `smooth`."""
    support: Box
    core: Box
    scatter: float
    """Of the data where the picture is empty, or zero if it nowhere is."""
    doubtful: bool
    """Whether the background may really be part of the cloud."""
    spikes: Array
    clipped: float
    """The noise, if values below zero were set to zero."""


def survey(picture: Picture, *, pedestal: bool = True) -> Cloud:
    """Without `pedestal`, no border of the picture is taken to be empty."""
    values = _despiked(picture.values)
    smooth, passed = _smoothed(values)
    ceiling = _ceiling(picture, smooth)
    floor = np.maximum(quantum(picture.values) / 2, picture.precision * ceiling)
    noise = _point_noise(values, smooth, floor)
    background, scatter, tilts, all_round = _background(picture, smooth, noise)
    if not pedestal:
        background, scatter, tilts = 0.0, 0.0, (0.0,) * smooth.ndim
    levelled = smooth - ramps(picture.axes, picture.axes) @ tilts
    level, rest, _, _ = _background(picture, levelled, noise)
    tilted = picture.exposure is None and 0 < 4 * rest < scatter
    if tilted:
        smooth, background, scatter = levelled, level, rest
    signal = smooth - background
    ripple = np.maximum(noise * passed, scatter * ceiling)

    clear = np.abs(signal) > _EDGE_ERRORS * ripple
    labels, n_parts = ndimage.label(clear, np.ones((3,) * signal.ndim))
    parts = np.arange(1, n_parts + 1)
    strength = np.where(picture.signed, np.abs(signal), signal)
    real = np.isin(parts, labels[strength > _PEAK_ERRORS * ripple])
    if not np.any(real) or (not all_round and _is_fringes(values, smooth)):
        raw = " If this is a camera's raw frame, give its `light` frame too." * (values.ndim == 2)
        if max(values.shape) < _FEWEST_POINTS[values.ndim > 1] or not np.ptp(values):
            raise HamfitError(
                "The grid is too coarse: with so few points across it, the cloud cannot be told "
                f"from noise.{raw}"
            )
        raise HamfitError(
            "The data are noise: no cloud stands out of their jitter and fringes. "
            f"Check the column and the sign, or average more measurements.{raw}"
        )
    masses = np.array(ndimage.sum(strength / ceiling, labels, parts))
    inside = np.isin(labels, parts[real & (masses > _SPECK * masses.max())])
    signal = np.where(inside, signal, 0)
    weight = signal**2 if picture.signed else signal / ceiling
    background_sd = _OFFSETS[all_round] * np.median(noise) + abs(background) + scatter
    if not picture.signed and not scatter:
        background_sd += abs(smooth.min())
    exposure = 1 if picture.exposure is None else picture.exposure
    return Cloud(
        signal / exposure,
        ripple / exposure,
        noise,
        floor,
        background,
        float(background_sd),
        tilts,
        tilted,
        bounds(picture.axes, inside),
        bounds(picture.axes, weight > CORE * weight.max()),
        scatter,
        not all_round and background > 2 * np.median(noise) + 1e-4,
        values != filled(picture.values),
        _clipped_noise(picture),
    )


def _is_fringes(values: Array, smooth: Array) -> bool:
    """Whether the range is small beside both the jitter and the ripples of 1/24 of the width."""
    axis, steps = int(np.argmax(values.shape)), [max(n // 24, 1) for n in values.shape]
    ripples = np.moveaxis(ndimage.uniform_filter(values, steps), axis, 0)
    for _ in range(2):
        ripples = ripples[steps[axis] :] - ripples[: -steps[axis]]
    noise = min(np.median(np.abs(ripples)) / np.sqrt(6), jitter(values, axis) * MEDIAN_DEVIATION)
    return bool(np.ptp(smooth) < _CONTRAST * noise / MEDIAN_DEVIATION)


def jitter(values: Array, axis: int = -1) -> float:
    """The standard deviation of white noise, from sixth differences."""
    differences = np.abs(np.diff(values, 6, axis))
    return float(np.nanmedian(differences) / np.sqrt(924) / MEDIAN_DEVIATION)


def bounds(axes: Axes, mask: Array) -> Box:
    """The box that reaches the first point beyond the mask on every side."""
    spans = ndimage.find_objects(mask.astype(np.int8))[0]
    return tuple(
        (float(axis[max(span.start - 1, 0)]), float(axis[min(span.stop, len(axis) - 1)]))
        for axis, span in zip(axes, spans, strict=True)
    )


def ramps(axes: Axes, window: Axes) -> Array:
    """As (*grid, axis), planes that rise by 1 from one border strip of `window` to the other."""
    lines = []
    for axis, seen in zip(axes, window, strict=True):
        low, high = seen[[_strip(len(seen)), -1 - _strip(len(seen))]]
        lines.append((axis - (low + high) / 2) / (high - low))
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)


def _strip(n_points: int) -> int:
    """Half the width of a border."""
    return max(2, n_points // 14) if n_points > 5 else 1


def filled(values: Array) -> Array:
    """Missing points take the value of the nearest one that is there."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    return values[tuple(nearest)]


def _despiked(values: Array) -> Array:
    """Hot pixels replaced by what their neighbours predict."""
    values = filled(values)
    excess = ndimage.correlate1d(values, np.array([1, -4, 6, -4, 1]) / 6, mode="reflect")
    size = np.abs(excess)
    suspects = (size > _SPIKE_HEIGHT * np.ptp(values)) & (size == ndimage.maximum_filter1d(size, 5))
    suspects[..., [0, 1, -2, -1]] = False
    *rows, columns = np.nonzero(suspects)
    around = np.clip(columns[:, None] + np.r_[-9:-2, 3:10], 0, values.shape[-1] - 1)
    usual = np.quantile(size[(*(row[:, None] for row in rows), around)], 0.75, axis=1)
    suspects[suspects] = size[suspects] > _SPIKE_CONTRAST * usual + 3 * quantum(values)
    return values - excess * suspects


def _smoothed(values: Array) -> tuple[Array, float]:
    """A low-pass filter chosen by cross-validation, and the fraction of noise that it passes."""
    spectrum = dctn(values, norm="ortho")
    power = spectrum**2
    sixth = reduce(np.add.outer, [(np.arange(n) / n) ** 2 for n in values.shape]) ** 3

    def score(cutoff: float) -> float:
        removed = sixth / (sixth + cutoff**6)
        freedom = 1 - _SMOOTHING_PENALTY * (1 - removed.mean())
        return float((removed**2 * power).sum() / freedom**2)

    cutoffs = np.geomspace(min(2 / max(values.shape), 0.5), 0.62, 18)
    cutoff = min(cutoffs, key=score)
    if cutoff == cutoffs[-1]:
        return values, 1.0
    kept = cutoff**6 / (sixth + cutoff**6)
    return idctn(spectrum * kept, norm="ortho"), float(np.sqrt(np.mean(kept**2)))


def _ceiling(picture: Picture, smooth: Array) -> Array:
    """What counts as a high density at each point. Far from a centre, a low one holds as much."""
    if not picture.radial or picture.exposure is not None:
        return np.ones(smooth.shape)
    squares = np.maximum(picture.axes[0] ** 2, 1e-300)
    far = picture.values[-max(3, len(smooth) // 10) :]
    clear = np.abs(smooth) > 10 * np.sqrt(np.mean(far**2))
    if not clear.any():
        return np.ones(smooth.shape)
    return np.minimum(1, (squares * np.abs(smooth))[clear].max() / squares)


def quantum(values: Array) -> float:
    """The step between possible values, where they are counts or were rounded."""
    levels = np.unique(values[np.isfinite(values)])
    if not 2 < len(levels) < 0.95 * values.size:
        return 0.0
    # Symmetry repeats values too, but leaves them on no common ladder.
    gaps = np.sort(np.diff(levels))[:20]
    steps = gaps / gaps[0]
    return float(gaps[0]) if np.abs(steps - np.round(steps)).max() < 0.02 else 0.0


def _clipped_noise(picture: Picture) -> float:
    values = picture.values
    zero = values == 0
    if np.nanmin(values) < 0 or zero.mean() < 0.03 or picture.exposure is not None:
        return 0.0
    beside = values[ndimage.binary_dilation(zero) & (values > 0)]
    if len(beside) <= max(0.3 * zero.sum(), 8):
        return 0.0
    noise = float(np.median(beside)) / MEDIAN_DEVIATION
    return noise if noise > 3 * quantum(values[values > 0]) else 0.0


def _point_noise(values: Array, smooth: Array, floor: Array) -> Array:
    axis = int(np.argmax(values.shape))
    taps = np.array([1, -6, 15, -20, 15, -6, 1]) / np.sqrt(924)
    squares = ndimage.correlate1d(values, taps, axis, mode="constant", cval=np.nan) ** 2
    return np.sqrt(variance_law(squares, smooth, floor))


def _background(
    picture: Picture, smooth: Array, noise: Array
) -> tuple[float, float, tuple[float, ...], bool]:
    """Level, scatter and tilts from the borders that are low and flat, and whether all are."""
    exposed = smooth if picture.exposure is None or picture.radial else smooth / picture.exposure
    lowest = 0 if picture.signed else smooth.min()
    levels, scatters, tilts = [], [], []
    for axis, n in enumerate(smooth.shape):
        width, found = _strip(n), []
        for side in (-1,) if picture.radial else (1, -1):
            strip, sd = (np.moveaxis(a, axis, 0)[::side][: 2 * width] for a in (exposed, noise))
            level, scatter = float(np.median(strip)), float(np.std(strip))
            rise = strip[width:].mean() - strip[:width].mean()
            rough = np.std(np.diff(strip, 2, axis=0)) + np.median(sd)
            flat = abs(rise) < 0.1 * abs(level) + 6 * rough + 0.01 * np.ptp(smooth)
            flat &= scatter < 0.03 * np.ptp(smooth) + np.median(sd)
            if flat and abs(level - lowest) < _LOW_BORDER * np.ptp(smooth):
                found.append(level)
                scatters.append(scatter)
        levels += found
        tilts.append(found[1] - found[0] if len(found) == 2 else 0.0)
    if not levels:
        return 0.0, 0.0, tuple(tilts), False
    scatter = float(np.hypot(np.median(scatters), np.std(levels) / 2))
    all_round = len(levels) == 2 * smooth.ndim
    return float(np.median(levels)), max(scatter, 1e-300), tuple(tilts), all_round
