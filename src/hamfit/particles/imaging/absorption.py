"""From the camera's frames to an optical density, with each pixel's noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import check_size
from hamfit.particles.imaging.cloud import MEDIAN_DEVIATION
from hamfit.particles.imaging.locating import (
    Window,
    combined,
    cropped,
    find_cloud,
    margins,
    surroundings,
)

# The logarithm of fewer counts than this many times their noise is biased, and says little.
_LIT, _OPAQUE = 3, 1.5
# A beam with fewer counts than this many times the read noise is binned, up to so many a side.
_DIM, _WIDEST_BIN = 8, 4
# Light that leaks round a beam is under this share of it, and does not pass through the cloud.
_STRAY_LIGHT = 0.03
# In optical density. A smooth hump far above this is a cloud, even if it fills the frame.
_WORST_FRINGES = 0.1
# With fewer empty pixels for each light frame, matching them would add noise of its own.
_PIXELS_PER_FRAME = 100
# More pixels than this fix the light frames' weights no better.
_MATCHED_PIXELS = 2**17
_MIN_SIDE = 16
# Frames that were made with no noise still get this share of their counts as an error.
_LEAST_NOISE = 1e-4
# One pixel at the highest value is chance. This many are a camera at the end of its range.
_CLIPPED_PIXELS = 8


def absorption_density(
    atoms: Sequence[Array],
    light: Sequence[Array],
    dark: Sequence[Array],
    saturation: float | None,
    region: Window | None,
) -> Density:
    """Frames are [row, column], and the result is [x, y] in pixels, cropped to the cloud."""
    _check(atoms, light, dark)
    probe = _Probe(light, dark, saturation or np.inf)
    if (side := probe.bin_side) > 1:
        atoms, light, dark = ([_binned(f, side) for f in each] for each in (atoms, light, dark))
        probe = _Probe(light, dark, probe.saturation)
        region = region and tuple(slice(x.start // side, x.stop // side) for x in region)
    if probe.lit.sum() < _MIN_SIDE**2:
        raise HamfitError("The light frame is hardly brighter than the dark. Check their order.")
    pairs = [probe.shot(frame, n % len(light)) for n, frame in enumerate(atoms)]
    shots, clouds = [shot for shot, _ in pairs], [cloud for _, cloud in pairs]
    if region:
        shots, clouds = [cropped(s, region) for s in shots], [cloud[region] for cloud in clouds]
    if not any(c.any() for c in clouds) and find_cloud(-shots[0].values, shots[0].error).any():
        raise HamfitError("The light frame holds the shadow. Swap it with the atoms frame.")
    data = combined(shots, clouds)
    if not region:
        data = cropped(data, surroundings(np.logical_or.reduce(clouds)))
    notes = [
        f"Optical density from frames: atoms {len(atoms)}, light {len(light)}, dark {len(dark)}."
    ]
    if side > 1:
        data = replace(data, x=tuple(side * axis + (side - 1) / 2 for axis in data.axes))
        notes.append(f"The probe is dim, so the pixels were binned {side} × {side}.")
    if masked := int(np.isnan(data.values).sum()):
        notes.append(f"{masked:,} pixels were unlit, opaque or clipped, and are left out.")
    assumptions = [
        *["The probe is far below saturation. If not, give `saturation`."] * (not saturation),
        *["The camera counts nothing in the dark. If it does, give `dark`."] * (not dark),
        "All the probe's light can be absorbed: it is resonant, and none goes round the cloud.",
    ]
    return replace(data, notes=(*notes, *data.notes), assumptions=(*assumptions, *data.assumptions))


def _check(atoms: Sequence[Array], light: Sequence[Array], dark: Sequence[Array]) -> None:
    if not atoms or not light:
        raise HamfitError("An absorption image needs an atoms frame and a `light` frame.")
    shapes = sorted({frame.shape for frame in (*atoms, *light, *dark)})
    if len(shapes) > 1 or len(shapes[0]) != 2 or min(shapes[0]) < _MIN_SIDE:
        sizes = " and ".join(" × ".join(map(str, shape)) for shape in shapes)
        raise HamfitError(
            f"The frames have {sizes} pixels. All need one size, from {_MIN_SIDE} × {_MIN_SIDE}."
        )
    check_size(shapes[0])
    if not all(np.isfinite(frame).any() for frame in (*atoms, *light, *dark)):
        raise HamfitError("A frame holds no numbers.")


def _binned(frame: Array, side: int) -> Array:
    rows, columns = (n // side for n in frame.shape)
    return frame[: rows * side, : columns * side].reshape(rows, side, columns, side).mean((1, 3))


def _counts(frame: Array) -> Array:
    """As [x, y], with NaN where the camera clipped. It may have fewer bits than the file."""
    counts = np.where(np.isfinite(frame), frame, np.nan).T.astype(np.float32)
    top = np.nanmax(counts, initial=-np.inf)
    piled = (counts == top).sum() > _CLIPPED_PIXELS + (counts == top - 1).sum()
    return (
        np.where(counts == top, np.nan, counts)
        if piled and np.log2(abs(top) + 1) % 1 == 0
        else counts
    )


def _local_mean(counts: Array) -> Array:
    """Of each pixel's eight neighbours, so that its weight does not depend on its own noise."""
    ring = np.ones((3, 3)) - np.pad([[1]], 1)
    present = ndimage.correlate(np.isfinite(counts) * 1.0, ring)
    return ndimage.correlate(np.nan_to_num(counts), ring) / np.where(present, present, np.nan)


def _variance(noise: Array) -> float:
    """Of the part that changes from pixel to pixel, whatever smooth picture lies under it."""
    jitter = np.abs(np.diff(np.diff(noise, 2, axis=0), 2, axis=1)) / 6
    jitter = jitter[np.isfinite(jitter)]
    return float(np.median(jitter) / MEDIAN_DEVIATION) ** 2 if jitter.size else 0.0


@dataclass(frozen=True)
class _Probe:
    light_frames: Sequence[Array]
    dark_frames: Sequence[Array]
    saturation: float

    @cached_property
    def dark(self) -> Array | float:
        return np.mean([f.T for f in self.dark_frames], axis=0) if self.dark_frames else 0.0

    @cached_property
    def lights(self) -> Array:
        return np.array([_counts(frame) - self.dark for frame in self.light_frames], np.float32)

    @cached_property
    def read_variance(self) -> float:
        return _variance(1.0 * self.dark_frames[0]) if self.dark_frames else 0.0

    @cached_property
    def level(self) -> Array:
        return ndimage.uniform_filter(np.nan_to_num(_local_mean(self.lights.mean(axis=0))), 3)

    @property
    def bin_side(self) -> int:
        """Binning n × n pixels cuts their noise n times."""
        peak = np.quantile(self.level, 1 - _MIN_SIDE**2 / self.level.size)
        wanted = _DIM * np.sqrt(self.read_variance) / peak if peak > 0 else 1
        return int(np.clip(np.ceil(wanted), 1, _WIDEST_BIN))

    @cached_property
    def lit(self) -> Array:
        stray = _STRAY_LIGHT * np.quantile(self.level, 0.99)
        least = max(stray, _LIT * np.sqrt(2 * self.read_variance))
        # At the rim of an aperture a pixel's neighbours say nothing of its own light.
        return ndimage.minimum_filter(self.level > least, 7)

    def shot(self, frame: Array, own: int) -> tuple[Density, Array]:
        """The optical density and where its cloud is. `own` is the shot's light frame."""
        atoms, weights = _counts(frame) - self.dark, np.eye(len(self.lights))[own]
        values, error = self._optical_density(atoms, weights)
        cloud = find_cloud(values, error, _WORST_FRINGES)
        empty = self.lit & np.isfinite(values + self.lights.sum(axis=0))
        if cloud.any():
            empty &= ~ndimage.maximum_filter(cloud, margins(cloud))
        if empty.sum() > _PIXELS_PER_FRAME * len(weights):
            # The mix of light frames that matches the empty pixels has this shot's fringes.
            used = np.flatnonzero(empty)[:: empty.sum() // _MATCHED_PIXELS + 1]
            columns = self.lights.reshape(len(weights), -1)[:, used].T.astype(float)
            weights = np.linalg.lstsq(columns, atoms.flat[used])[0]
            values, error = self._optical_density(atoms, weights)
            cloud = find_cloud(values, error, _WORST_FRINGES)
        axes = tuple(np.arange(float(n)) for n in values.shape)
        return Density(axes, values, error=error, counts=False, length_unit="px"), cloud

    @np.errstate(all="ignore")
    def _optical_density(self, atoms: Array, weights: Array) -> tuple[Array, Array]:
        """−ln(a/l) + (l − a)/I_sat. The variance of n counts is the read noise's + gain × n."""
        light = np.tensordot(weights, self.lights, 1)
        means, shares = [_local_mean(atoms), _local_mean(light)], (1, weights @ weights)
        # Both frames have the same dark frame taken off, so its noise cancels in their difference.
        total = means[0] + shares[1] * means[1]
        read = self.read_variance * (1 + shares[1]) / np.nanmedian(total[self.lit])
        gain = _variance(np.where(self.lit, (atoms - light) / np.sqrt(total), np.nan)) - read
        gain = max(gain, _LEAST_NOISE**2 * np.nanmax(light))
        variances = [
            s * (self.read_variance + gain * m) for s, m in zip(shares, means, strict=True)
        ]
        slopes = [1 / mean + 1 / self.saturation for mean in means]
        variance = slopes[0] ** 2 * variances[0] + slopes[1] ** 2 * variances[1]
        variance += (
            (slopes[0] - slopes[1]) ** 2 * self.read_variance / max(len(self.dark_frames), 1)
        )
        # Noise raises the mean of −ln n by half its relative variance.
        bias = (variances[0] / means[0] ** 2 - variances[1] / means[1] ** 2) / 2
        values = np.log(light / np.maximum(atoms, means[0] / 5)) - bias
        values += (light - atoms) / self.saturation
        usable = self.lit & (means[0] > _OPAQUE * np.sqrt(variances[0])) & np.isfinite(values)
        return np.where(usable, values, np.nan), np.where(usable, np.sqrt(variance), np.nan)
