"""From spectra as measured to what the fit sees: one polarity, no spikes, rises near one."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.fit.sharp_steps import blurred, unresolved_spacing

MIN_POINTS = 12
# A polarity that covers less of the other's range says too little about their asymmetry.
_LEAST_OVERLAP = 0.6
# How much the odd part must grow on either side of a bias offset.
_SHARP = 3.0


@dataclass(frozen=True, eq=False)
class Folded:
    """The part of the spectra that is even in the bias, as site × |bias|."""

    bias: Array
    values: Array
    counts: Array
    """How many measured points each column averages."""
    offset: float
    """The bias in mV about which the spectra are symmetric."""
    warnings: tuple[str, ...]
    start: float = 0.0
    """Measured points nearer to zero bias than this, in mV, were left out."""
    offset_unknown: bool = False
    """Whether the data could neither show a bias offset nor cancel it."""
    unresolved: float = 0.0
    """The points' spacing in mV, where the steps were sharper than that and have been blurred."""

    @property
    def observed(self) -> Array:
        return np.isfinite(self.values)

    def beyond(self, start: float) -> "Folded":
        """Without the points below `start`, and scaled to the rise of what is left."""
        kept = self.bias >= start
        if kept.all():
            return self
        values = _normalised(self.values[:, kept], upright=True)
        return replace(
            self, bias=self.bias[kept], values=values, counts=self.counts[kept], start=start
        )

    def binned(self, max_points: int, knee: float) -> "Folded":
        """At most `max_points` bins, of even width up to `knee` and growing beyond it."""
        if len(self.bias) <= max_points:
            return self
        stretched = np.arcsinh(self.bias / knee)
        edges = np.linspace(stretched[0], stretched[-1], max_points, endpoint=False)
        starts = np.unique(np.searchsorted(stretched, edges))
        sizes = np.diff(starts, append=len(self.bias))
        # A bin that is partly empty would sit at another bias than its neighbours' do.
        filled = _bridged(self.bias, self.values)
        seen = np.add.reduceat(self.observed.astype(int), starts, axis=1)
        values = np.where(
            2 * seen >= sizes, np.add.reduceat(filled, starts, axis=1) / sizes, np.nan
        )
        bias = np.add.reduceat(self.bias, starts) / sizes
        return replace(self, bias=bias, values=values, counts=np.add.reduceat(self.counts, starts))


def fold(data: Spectra) -> Folded:
    """Averaging the polarities cancels their asymmetry and, to first order, a bias offset."""
    values, warnings = _usable(data)
    found = _bias_offset(data.bias, values)
    shorter, longer = sorted((-data.bias[0], data.bias[-1]))
    unknown = found is None and shorter < _LEAST_OVERLAP * longer
    if unknown and shorter > 0.02 * longer:
        warnings += (
            "No step is seen on both polarities, so the bias offset was taken as zero. "
            "Each mV of it moves the couplings by up to 1 meV, and a trimer's by 4.",
        )
    offset = found or 0.0
    bias = data.bias - offset
    if -bias[0] > bias[-1] * (1 + 1e-9):
        bias, values = -bias[::-1], values[:, ::-1]
    kept = bias >= -1e-9 * bias[-1]
    folded = values[:, kept]
    for row, (site, near) in enumerate(zip(values, folded, strict=True)):
        far = np.interp(-bias[kept], bias, site, left=np.nan)
        folded[row] = _even_part(bias[kept], near, far)
    if kept.sum() < MIN_POINTS:
        raise HamfitError(_too_few(int(kept.sum())))
    used = np.isfinite(folded).any(axis=0)
    bias, values = np.abs(bias[kept][used]), _normalised(folded[:, used])
    if spacing := unresolved_spacing(bias, _bridged(bias, values)):
        values = blurred(values)
        warnings += (
            f"The steps are sharper than the {spacing:.2g} mV between points, which limits the "
            "precision. The fit blurs them by that spacing.",
        )
    return Folded(
        bias,
        values,
        np.ones(len(bias)),
        offset,
        warnings,
        offset_unknown=unknown,
        unresolved=spacing,
    )


def without_spikes(values: Array) -> Array:
    """NaN at lone points far from both sides. A running median leaves a sharp step alone."""
    if values.shape[1] < 2 * MIN_POINTS:
        return values
    filled = _bridged(np.arange(values.shape[1]), values)
    windows = sliding_window_view(np.pad(filled, ((0, 0), (2, 2)), mode="reflect"), 5, axis=1)
    medians = np.median(windows, axis=2)
    scatter = np.quantile(np.abs(np.diff(filled, axis=1)), 0.75, axis=1, keepdims=True)
    limit = np.maximum(6 * scatter, 0.08 * np.ptp(medians, axis=1, keepdims=True))
    return np.where(np.abs(filled - medians) > limit, np.nan, values)


def _usable(data: Spectra) -> tuple[Array, tuple[str, ...]]:
    if np.isnan(data.didv).all():
        raise HamfitError("No site has a spectrum left to fit. Skip fewer with --skip-site.")
    values, warnings = without_spikes(data.didv).copy(), []
    if spikes := int(np.isnan(values).sum() - np.isnan(data.didv).sum()):
        warnings.append(f"{spikes} lone spike{'s were' if spikes > 1 else ' was'} left out.")
    if (most := int(np.isfinite(values).sum(axis=1).max())) < MIN_POINTS:
        raise HamfitError(_too_few(most))
    for site, row in enumerate(values, 1):
        if not len(known := row[np.isfinite(row)]):
            continue
        if len(known) < MIN_POINTS or np.ptp(known) <= 1e-12 * np.abs(known).max():
            row[:] = np.nan
            warnings.append(
                f"Site {site} is flat or has too few points; its couplings come from the others."
            )
    if np.isnan(values).all():
        raise HamfitError("Every spectrum is a flat line, with no step to fit. Check the channel.")
    return values, tuple(warnings)


def _too_few(count: int) -> str:
    return (
        f"The spectra have {count} points on a polarity, and a fit needs {MIN_POINTS}. "
        "Raise --max-bias, or measure on a finer grid."
    )


def _bridged(axis: Array, values: Array) -> Array:
    """Gaps closed by straight lines, and empty rows by zeros."""
    rows = [(np.isfinite(row), row) for row in values]
    return np.array(
        [np.interp(axis, axis[k], row[k]) if k.any() else np.zeros(len(row)) for k, row in rows]
    )


def _normalised(values: Array, *, upright: bool = False) -> Array:
    """Each site from about 0 to 1, rising with the bias whichever sign its lock-in had."""
    filled = _bridged(np.arange(values.shape[1]), values)
    low, level, high = np.quantile(filled, [0.02, 0.5, 0.98], axis=1)
    trend = filled @ np.linspace(-1, 1, values.shape[1])
    # Only a site whose level and trend are both against the majority's has a reversed lock-in.
    reversed_ = (level * np.median(level) < 0) & (trend * np.median(trend) < 0) & (not upright)
    rise = np.where(high > low, high - low, np.ptp(filled, axis=1) + 1e-300)
    return (values - level[:, None]) / np.where(reversed_, -rise, rise)[:, None]


def _even_part(bias: Array, near: Array, far: Array) -> Array:
    both = np.isfinite(near) & np.isfinite(far)
    longer = max(near, far, key=lambda side: np.isfinite(side).sum())
    if both.sum() < max(_LEAST_OVERLAP * np.isfinite(longer).sum(), MIN_POINTS):
        return longer
    even = (near + far) / 2
    for side in (near, far):
        # Where one polarity stands alone, it is mapped onto the mean as it is elsewhere.
        alone = np.isfinite(side) & ~both
        shape = (side - side[both].mean()) / (np.ptp(side[both]) or 1)
        columns = np.column_stack([np.ones(len(bias)), bias / bias[-1], shape])
        even[alone] = columns[alone] @ np.linalg.lstsq(columns[both], even[both])[0]
    return even


def _bias_offset(bias: Array, values: Array) -> float | None:
    """The shift with the least odd part beyond a tilt and unequal heights, if it is clear."""
    overlap = min(-bias[0], bias[-1])
    if overlap < 0.1 * np.abs(bias).max():
        return None
    grid = np.linspace(-overlap, overlap, 401)
    filled = _bridged(bias, values[np.isfinite(values).any(axis=1)])
    # Averaging over cells keeps the noise the same for every trial shift.
    areas = np.cumsum(np.diff(bias) * (filled[:, 1:] + filled[:, :-1]) / 2, axis=1)
    areas = np.array([np.interp(grid, bias, np.append(0, row)) for row in areas])
    cells, smooth = grid[4:-4], areas[:, 8:] - areas[:, :-8]
    smooth /= np.ptp(smooth, axis=1, keepdims=True) + 1e-300
    distance = np.linspace(0.02, 0.88, 120) * overlap
    lines = np.linalg.qr(np.vander(distance, 2))[0]

    def odd_part(shift: float) -> float:
        up, down = (
            np.array([np.interp(shift + sign * distance, cells, row) for row in smooth])
            for sign in (1, -1)
        )
        even, odd = (part - part @ lines @ lines.T for part in (up + down, up - down))
        # Without a bound, a step on one side alone would pass for unequal heights.
        unequal = np.sum(even * odd, axis=1) / (np.sum(even**2, axis=1) + 1e-300)
        return float(np.sum((odd - unequal.clip(-0.5, 0.5)[:, None] * even) ** 2))

    best = 0.0
    for reach, count in ((0.25, 51), (0.01, 11), (0.002, 11)):
        best = min(best + np.linspace(-1, 1, count) * reach * overlap, key=odd_part)
    # Noise, or the mere foot of a step, has a least odd part too, but no sharp one.
    aside = min(odd_part(best + sign * 0.04 * np.abs(bias).max()) for sign in (1, -1))
    if aside <= _SHARP * odd_part(best):
        return None
    return float(best) if odd_part(best) < 0.8 * odd_part(0.0) - 1e-12 else 0.0
