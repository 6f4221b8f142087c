"""Spectra made ready to draw: on one even grid, on one scale, and differentiated."""

from dataclasses import dataclass, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.spectra import Spectra

MAX_POINTS = 800
"""More than a figure can show. Denser spectra are averaged down to it."""
MAX_SITES = 500
"""Of a dense line or a grid, only this many spectra are drawn, evenly spread."""


@dataclass(frozen=True, eq=False)
class Curves:
    """Site × bias, each site scaled to run from about 0 to 1. NaN where nothing was measured."""

    sites: Array
    """The number of each row's site."""
    bias: Array
    data: Array
    model: Array | None

    @classmethod
    def of(cls, spectra: Spectra, rebuilt: Array | None = None) -> "Curves":
        grid = _even_grid(spectra.bias)
        rows = np.arange(0, spectra.n_sites, -(-spectra.n_sites // MAX_SITES))
        data = np.array([_resampled(spectra.bias, spectra.didv[row], grid) for row in rows])
        low, span = np.transpose([_range(row) for row in data])[..., None]
        if rebuilt is None:
            return cls(rows + 1, grid, (data - low) / span, None)
        model = np.array([_resampled(spectra.bias, rebuilt[row], grid) for row in rows])
        # With no data there is no gain, so a site's model has no scale to share.
        model[np.isnan(data).all(axis=1)] = np.nan
        return cls(rows + 1, grid, (data - low) / span, (model - low) / span)

    @classmethod
    def together(cls, each: list["Curves"]) -> "Curves":
        """A row for each of these single spectra, on a grid that spans them all."""
        ends = np.concatenate([x.bias[[0, -1]] for x in each])
        count = min(round(np.ptp(ends) / min(x.step for x in each)) + 1, MAX_POINTS)
        grid = np.linspace(ends.min(), ends.max(), count)
        data = np.array([_resampled(x.bias, x.data[0], grid) for x in each])
        models = [_resampled(x.bias, x.model[0], grid) for x in each if x.model is not None]
        return cls(np.arange(1, len(each) + 1), grid, data, np.array(models) if models else None)

    def mean(self) -> "Curves":
        """Over the sites that were measured."""
        seen = np.isfinite(self.data).any(axis=1)
        data, model = (
            x if x is None else np.ma.masked_invalid(x[seen]).mean(axis=0).filled(np.nan)[None]
            for x in (self.data, self.model)
        )
        return replace(self, sites=self.sites[:1], data=np.asarray(data), model=model)

    @property
    def step(self) -> float:
        return float(self.bias[1] - self.bias[0]) if self.bias.size > 1 else 1.0

    @property
    def smoothing(self) -> float:
        """The standard deviation in mV of the Gaussian that tames the derivative's noise."""
        return max(self.step, 0.008 * float(np.abs(self.bias).max()))

    def derivative(self) -> "Curves":
        """d²I/dV², with data and model smoothed alike and all sites on one scale."""
        width = self.smoothing / self.step
        data = np.array([_local_slope(row, width) for row in self.data])
        finite = np.abs(data[np.isfinite(data)])
        scale = (np.percentile(finite, 99.7) if finite.size else 0.0) or 1.0
        if self.model is None:
            return replace(self, data=data / scale)
        model = np.where(np.isnan(self.data), np.nan, self.model)
        model = np.array([_local_slope(row, width) for row in model])
        return replace(self, data=data / scale, model=model / scale)


def _even_grid(bias: Array) -> Array:
    if bias.size < 2:
        return bias
    points = np.ptp(bias) / np.median(np.diff(bias)) + 1
    return np.linspace(bias[0], bias[-1], round(min(points, MAX_POINTS)))


def _resampled(bias: Array, values: Array, grid: Array) -> Array:
    known = np.isfinite(values)
    if known.sum() < 2:
        return np.full(grid.size, np.nan)
    step = grid[1] - grid[0]
    _, cell, count = np.unique(
        np.rint((bias[known] - grid[0]) / step), return_inverse=True, return_counts=True
    )
    x, y = np.bincount(cell, bias[known]) / count, np.bincount(cell, values[known]) / count
    resampled = np.interp(grid, x, y)
    resampled[(grid < x[0] - step / 2) | (grid > x[-1] + step / 2)] = np.nan
    # Bridge a site's own spacing, but leave a real gap in its sweep open.
    spacing = np.diff(x, append=x[-1])
    for left in np.flatnonzero(spacing > max(4 * np.median(spacing), 0.02 * np.ptp(grid))):
        resampled[(grid > x[left] + step / 2) & (grid < x[left + 1] - step / 2)] = np.nan
    return resampled


def _range(values: Array) -> tuple[float, float]:
    """The low end and the span, which a few spikes do not change."""
    if np.isnan(values).all():
        return 0.0, 1.0
    low, high = np.percentile(values[np.isfinite(values)], [1, 99])
    return low, (high - low) or 1.0


def _local_slope(values: Array, width: float) -> Array:
    """The slope of a Gaussian-weighted line through each point's neighbours: right at edges too."""
    reach = int(np.ceil(3 * width))
    offsets = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * (offsets / width) ** 2)
    known = np.isfinite(values)

    def moment(of: Array, power: int) -> Array:
        return np.correlate(np.pad(of, reach), weights * offsets**power)

    present, filled = known.astype(float), np.where(known, values, 0)
    total, mean = moment(present, 0), moment(present, 1)
    spread = total * moment(present, 2) - mean**2
    rise = total * moment(filled, 1) - mean * moment(filled, 0)
    return rise / np.where(known & (spread > 1e-9), spread, np.nan)
