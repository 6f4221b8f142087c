"""From spectra as measured to what the fit sees: one polarity, no spikes, rises near one."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.fit.bias_offset import bias_offset
from hamfit.spins.fit.sharp_steps import blurred, unresolved_spacing
from hamfit.spins.fit.superconductor import MAX_GAP, FoundGap, find_gap, undone
from hamfit.spins.stm.effect import Stated, Values
from hamfit.spins.stm.grid import Conditions

MIN_POINTS, MAX_POINTS = 12, 240
# A fit's time goes as the square of its points, and wide steps lose nothing in bins.
_POINTS_A_WIDTH, _FEWEST_BINS = 2.0, 100
# A polarity that covers less of the other's range says too little about their asymmetry.
_LEAST_OVERLAP = 0.6
# A spike departs by this many times the scatter between points and this share of the spectrum's
# range, and a peak's flanks rise by this share of its own excess.
_SPIKE_SCATTER, _SPIKE_SHARE, _FLANK = 6.0, 0.08, 0.15
LEAST_BLUR_UNDER_GAP = 0.15
"""In spacings of the points. Coherence peaks are often narrower than one."""


@dataclass(frozen=True, eq=False)
class Symmetrised:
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
    rises: Array | float = 1.0
    """What each site was divided by, as site × 1."""
    noise: Array = field(default_factory=lambda: np.full((1, 1), np.nan))
    """The standard error of a measured point from repeated sweeps, as site × 1, or NaN."""
    is_final: bool = False
    """Whether a fit has settled on these points, so that its rivals must see the same."""
    found: Values = field(default_factory=dict)
    """First values of the effects that these data have shown, such as a superconducting gap."""
    measured: "Symmetrised | None" = None
    """The spectra with those effects, where `values` have had them undone for the search."""
    in_gap: tuple[float, float] = (0.0, 0.0)
    """Points between these biases, in mV, were left out for states inside the gap."""
    is_doubtful: bool = False
    """Whether a low step of the spins might explain the gap's feature as well."""

    @property
    def observed(self) -> Array:
        return np.isfinite(self.values)

    @property
    def bridged(self) -> Array:
        return _bridged(self.bias, self.values)

    def beyond(self, start: float) -> "Symmetrised":
        """Without the points below `start`, and scaled to the amplitude of what is left."""
        kept = self.bias >= start
        if kept.all():
            return self
        levels, rises = _scales(self.values[:, kept], upright=True)
        return replace(self._at(kept), start=start)._scaled(levels, rises)

    def rows(self, rows: Array) -> "Symmetrised":
        """With the site `rows[i]` at place i, and an unmeasured one where that is negative."""
        return replace(
            self,
            values=np.where(rows[:, None] < 0, np.nan, self.values[rows]),
            rises=np.broadcast_to(self.rises, (len(self.values), 1))[rows],
            noise=np.broadcast_to(self.noise, (len(self.values), 1))[rows],
            found={name: x[rows] if x.ndim == 2 else x for name, x in self.found.items()},
            measured=self.measured and self.measured.rows(rows),
        )

    def _at(self, kept: Array) -> "Symmetrised":
        return replace(
            self, bias=self.bias[kept], values=self.values[:, kept], counts=self.counts[kept]
        )

    def _scaled(self, levels: Array, rises: Array) -> "Symmetrised":
        return replace(self, values=(self.values - levels) / rises, rises=self.rises * rises)

    def binned(self, max_points: int, knee: float) -> "Symmetrised":
        """At most `max_points` bins, of even width up to `knee` and growing beyond it."""
        if len(self.bias) <= max_points:
            return self
        stretched = np.arcsinh(self.bias / knee)
        edges = np.linspace(stretched[0], stretched[-1], max_points, endpoint=False)
        starts = np.unique(np.searchsorted(stretched, edges))
        return self._merged(starts)

    def smoothed(self, width: float) -> "Symmetrised":
        """By a Gaussian of this standard deviation in mV, and without the end that it overhangs."""
        bias, mirror = self.bias, np.array([1, -1])[:, None, None]
        kernel = np.exp(-0.5 * ((bias[:, None] - mirror * bias) / width) ** 2).sum(axis=0)
        kernel *= np.gradient(bias)[:, None] * np.where(bias > 0, 1, 0.5)[:, None]
        values = np.where(self.observed, self.bridged @ kernel / kernel.sum(axis=0), np.nan)
        return replace(self, values=values)._at(bias < bias[-1] - 2 * width)

    def resolving(self, width: float, knee: float) -> "Symmetrised":
        """With no more points than steps of this width need, and final."""
        if self.is_final:
            return self
        needed = max(_POINTS_A_WIDTH * np.ptp(self.bias) / width, _FEWEST_BINS)
        size = int(len(self.bias) / needed)
        merged = self._merged(np.arange(0, len(self.bias), size)) if size > 1 else self
        return replace(merged.binned(MAX_POINTS, knee), is_final=True)

    def _merged(self, starts: Array) -> "Symmetrised":
        sizes = np.diff(starts, append=len(self.bias))
        # A bin that is partly empty would sit at another bias than its neighbours' do.
        filled = self.bridged
        seen = np.add.reduceat(self.observed.astype(int), starts, axis=1)
        values = np.where(
            2 * seen >= sizes, np.add.reduceat(filled, starts, axis=1) / sizes, np.nan
        )
        bias = np.add.reduceat(self.bias, starts) / sizes
        return replace(self, bias=bias, values=values, counts=np.add.reduceat(self.counts, starts))


def symmetrise(
    data: Spectra, stated: Stated | None = None, tesla: float = 0.0, suspected: Values | None = None
) -> Symmetrised:
    """Averaging the polarities cancels their asymmetry and, to first order, a bias offset.

    `tesla` is the size of the magnetic field. A `suspected` gap is tried in place of any found.
    """
    clean, with_peaks = (without_spikes(data.didv, peaks=x) for x in (False, True))
    symmetrised = _averaged(data, with_peaks, tesla)
    if under_gap := _under_gap(symmetrised, data, stated or Stated(), tesla, suspected):
        return under_gap
    if not np.array_equal(clean, with_peaks, equal_nan=True):
        symmetrised = _averaged(data, clean, tesla)
    symmetrised = symmetrised._scaled(*_scales(symmetrised.values))
    if not (spacing := unresolved_spacing(symmetrised.bias, symmetrised.bridged)):
        return symmetrised
    warning = (
        f"The steps are sharper than the {spacing:.2g} mV between points, which limits the "
        "precision. The fit blurs them by that spacing."
    )
    warnings = (*symmetrised.warnings, warning)
    return replace(
        symmetrised, values=blurred(symmetrised.values), warnings=warnings, unresolved=spacing
    )


def _under_gap(
    symmetrised: Symmetrised, data: Spectra, stated: Stated, tesla: float, suspected: Values | None
) -> Symmetrised | None:
    """None for normal electrodes."""
    binned = symmetrised.binned(MAX_POINTS, min(symmetrised.bias[-1] / 3, 4 * MAX_GAP))
    filled = binned.bridged
    sites = filled[binned.observed.any(axis=1)]
    # Each site counts by its own conductance, whichever sign its lock-in had.
    sizes = np.copysign(np.abs(sites).mean(axis=1), sites.mean(axis=1))
    least = LEAST_BLUR_UNDER_GAP * np.diff(binned.bias).min()
    conditions = Conditions(1.0, 1.0, least, data.temperature or 0.0, data.modulation or 0.0)
    if suspected:
        gap: FoundGap | None = FoundGap(suspected, np.zeros(len(binned.bias), dtype=bool))
    else:
        gap = find_gap(binned.bias, (sites.T / sizes).mean(axis=1), conditions, stated, tesla)
    if not gap:
        return None
    measured = replace(binned._at(~gap.in_gap), found=gap.values, is_final=True)
    if gap.in_gap.any():
        inner, outer = np.flatnonzero(gap.in_gap)[[0, -1]]
        ends = float(binned.bias[inner - 1]) if inner else -1.0, float(binned.bias[outer + 1])
        warning = (
            f"States inside the gap were left out, from {max(ends[0], 0):.2g} to {ends[1]:.2g} mV."
        )
        measured = replace(measured, warnings=(*measured.warnings, warning), in_gap=ends)
    normal = undone(measured.bias, filled[:, ~gap.in_gap], binned.bias, conditions, gap.values)
    normal[~binned.observed.any(axis=1)] = np.nan
    levels, rises = _scales(normal)
    if gap.is_whole:
        level = {"elastic": np.nan_to_num(normal[:, :1] / rises)}
        measured = replace(measured, found=gap.values | level)
    searched = replace(measured, bias=binned.bias, values=normal, counts=binned.counts)
    measured = measured._scaled(levels, rises)
    return replace(searched._scaled(levels, rises), measured=measured, is_doubtful=gap.is_doubtful)


def _averaged(data: Spectra, cleaned: Array, tesla: float) -> Symmetrised:
    values, warnings = _usable(data, cleaned)
    sites = _bridged(data.bias, values[np.isfinite(values).any(axis=1)])
    found = bias_offset(data.bias, sites, in_field=tesla > 0)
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
    symmetrised = values[:, kept]
    for row, (site, near) in enumerate(zip(values, symmetrised, strict=True)):
        far = np.interp(-bias[kept], bias, site, left=np.nan)
        symmetrised[row] = _even_part(bias[kept], near, far)
    if kept.sum() < MIN_POINTS:
        raise HamfitError(_too_few(int(kept.sum())))
    used = np.isfinite(symmetrised).any(axis=0)
    bias, values = np.abs(bias[kept][used]), symmetrised[:, used]
    noise = np.full(data.n_sites, np.nan) if data.noise is None else np.asarray(data.noise)
    return Symmetrised(
        bias,
        values,
        np.ones(len(bias)),
        offset,
        warnings,
        offset_unknown=unknown,
        noise=noise[:, None],
    )


def without_spikes(values: Array, *, peaks: bool = False) -> Array:
    """NaN at lone points far from both sides. A running median leaves a sharp step alone.

    `peaks` keeps those that stand on flanks, as a superconductor's coherence peaks do.
    """
    if values.shape[1] < 2 * MIN_POINTS:
        return values
    filled = _bridged(np.arange(values.shape[1]), values)
    windows = sliding_window_view(np.pad(filled, ((0, 0), (2, 2)), mode="reflect"), 5, axis=1)
    medians = np.median(windows, axis=2)
    scatter = np.quantile(np.abs(np.diff(filled, axis=1)), 0.75, axis=1, keepdims=True)
    limit = np.maximum(
        _SPIKE_SCATTER * scatter, _SPIKE_SHARE * np.ptp(medians, axis=1, keepdims=True)
    )
    excess, flanks = filled - medians, windows @ [-0.5, 0.5, 0, 0.5, -0.5]
    is_peak = peaks & (flanks * excess > _FLANK * excess**2)
    return np.where((np.abs(excess) > limit) & ~is_peak, np.nan, values)


def mirrored(values: Array, signed: Array) -> Array:
    """Each row at minus its bias, and NaN where that was not measured."""
    return np.array([np.interp(-signed, signed, row, left=np.nan, right=np.nan) for row in values])


def _usable(data: Spectra, cleaned: Array) -> tuple[Array, tuple[str, ...]]:
    if np.isnan(data.didv).all():
        raise HamfitError("No site has a spectrum left to fit. Name fewer in `skip_sites`.")
    values, warnings = cleaned.copy(), []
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
        raise HamfitError("Every spectrum is a flat line, with no step to fit. Check `channel`.")
    return values, tuple(warnings)


def _too_few(count: int) -> str:
    return (
        f"The spectra have {count} points on a polarity, and a fit needs {MIN_POINTS}. "
        "Raise `max_bias`, or measure on a finer grid."
    )


def _bridged(axis: Array, values: Array) -> Array:
    """Gaps closed by straight lines, and empty rows by zeros."""
    rows = [(np.isfinite(row), row) for row in values]
    return np.array(
        [np.interp(axis, axis[k], row[k]) if k.any() else np.zeros(len(row)) for k, row in rows]
    )


def _scales(values: Array, *, upright: bool = False) -> tuple[Array, Array]:
    """Each site's level and rise, which is negative where its lock-in was reversed."""
    filled = _bridged(np.arange(values.shape[1]), values)
    low, level, high = np.quantile(filled, [0.02, 0.5, 0.98], axis=1)
    trend = filled @ np.linspace(-1, 1, values.shape[1])
    # Either alone can be negative, by an offset or a Kondo peak. A reversed lock-in turns both, at
    # one site against the others or at all sites.
    usual_level, usual_trend = np.median(level), np.median(trend)
    is_against = (level * usual_level < 0) & (trend * usual_trend < 0)
    reversed_ = (is_against != (usual_level < 0 and usual_trend < 0)) & (not upright)
    rise = np.where(high > low, high - low, np.ptp(filled, axis=1) + 1e-300)
    return level[:, None], np.where(reversed_, -rise, rise)[:, None]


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
        mapped = columns @ np.linalg.lstsq(columns[both], even[both])[0]
        # What the mapping misses nearby is carried on, or the seam would pass for a step.
        missed = sliding_window_view(np.pad((even - mapped)[both], 2, mode="reflect"), 5).mean(
            axis=1
        )
        even[alone] = mapped[alone] + np.interp(bias[alone], bias[both], missed)
    return even
