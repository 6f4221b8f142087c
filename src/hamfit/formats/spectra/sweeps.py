"""From sweeps on any bias grids to one spectrum per site on one grid."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log, check_size, listed

MAX_SITES = 1000
MAX_POINTS = 20_000
MAX_SWEEPS = 20_000
_SAME_BIAS = 0.02  # Of a step: wide enough for bias values that were rounded when saved.


@dataclass(frozen=True, eq=False)
class Sweep:
    """One pass over the bias, in mV and strictly rising."""

    bias: Array
    signal: Array


@dataclass(frozen=True, eq=False)
class Site:
    """The sweeps taken at one place. A site with none was not measured."""

    label: str
    sweeps: Sequence[Sweep] = ()


def split_sweeps(bias: Array, signal: Array, source: str) -> list[Sweep]:
    """The sweeps in a run of points: in any order, repeated, or up and then down."""
    if not np.isfinite(bias @ signal):
        known = np.isfinite(bias)
        bias, signal = bias[known], np.where(np.isfinite(signal), signal, np.nan)[known]
    if not (np.abs(signal) > 0).any():  # Nothing but zeros is how some programs write no data.
        return []
    if bias.size <= MAX_POINTS and (bias[1:] > bias[:-1]).all():
        return [Sweep(bias, signal)]
    passes = _passes(bias)
    check_size(int(passes.max()) + 1, MAX_SWEEPS, "sweeps at one site", source)
    order = np.lexsort((bias, passes))
    parts = np.split(order, np.flatnonzero(np.diff(passes[order])) + 1)
    check_size(max(map(len, parts)), MAX_POINTS, "bias points in a sweep", source)
    return [Sweep(bias[part], signal[part]) for part in parts if np.isfinite(signal[part]).any()]


def _passes(bias: Array) -> Array:
    """The number of the sweep that each point belongs to."""
    order = np.argsort(bias, kind="stable")
    is_new = np.diff(bias[order], prepend=-np.inf) > 0
    repeat = np.empty(bias.size, dtype=int)
    repeat[order] = np.arange(bias.size) - np.flatnonzero(is_new)[np.cumsum(is_new) - 1]
    steps = np.diff(bias)
    if steps.size:
        steps[np.abs(steps) < 0.1 * np.median(np.abs(steps))] = 0  # The bias rests at a turn.
    turns = np.flatnonzero(steps[1:] * steps[:-1] <= 0) + 2
    turns = turns[np.diff(turns, prepend=-2) > 1]
    if 0 < len(turns) < bias.size / 8:
        # A measured bias never repeats exactly, so full passes are told by their turning points.
        runs = np.split(bias, turns)
        full = all(np.ptp(run) > 0.8 * np.ptp(bias) for run in runs[:-1])
        if full and all(np.unique(run).size == run.size for run in runs):
            return np.repeat(np.arange(len(runs)), [run.size for run in runs])
    return repeat


def combine(sites: Sequence[Site], source: str, log: Log) -> tuple[Array, Array, Array | None]:
    """The common bias axis, each site's mean sweep on it, and that mean's standard error."""
    check_size(len(sites), MAX_SITES, "sites", source)
    sweeps = [sweep for site in sites for sweep in site.sweeps]
    if not sweeps:
        raise HamfitError(f"{source} holds no measured values: its signal is empty, zero or NaN.")
    check_size(len(sweeps), MAX_SWEEPS, "sweeps", source)
    axes = Counter(sweep.bias.tobytes() for sweep in sweeps)
    grid = _common_grid(axes, source)
    signal = np.full((len(sites), grid.size), np.nan)
    noise = np.full(len(sites), np.nan)
    for row, site in enumerate(sites):
        resampled = [resample(each, grid) for each in site.sweeps]
        if len(resampled) == 1:
            signal[row] = resampled[0]
        elif resampled:
            repeats = np.array(resampled)
            signal[row], noise[row] = _average(repeats)
            if _disagree(repeats, noise[row]):
                log.warnings.append(
                    f"The sweeps averaged at site {row + 1} ({site.label}) differ by far more than "
                    "their noise. Check that they were taken at one place with one tip."
                )
    if len(axes) > 1 and not all(_on_grid(np.frombuffer(key), grid)[1].all() for key in axes):
        log.notes.append(
            f"The sweeps have different bias values, and were interpolated onto {grid.size} points."
        )
    if np.isfinite(noise).any():
        most = max(len(site.sweeps) for site in sites)
        log.notes.append(f"Averaged up to {most} sweeps at a site; their scatter gives the noise.")
    _report_gaps(grid, signal, log)
    return grid, signal, noise if np.isfinite(noise).any() else None


def _common_grid(counts: Counter[bytes], source: str) -> Array:
    """The commonest grid, extended by the others' points where it has none."""
    longest = max(map(len, counts))
    ranked = sorted(counts, key=lambda key: (len(key) > longest / 2, counts[key], len(key), key))
    grid = np.frombuffer(ranked.pop())
    if grid.size < 2:
        raise HamfitError(f"{source} has only one bias value at a site, which is not a spectrum.")
    for key in reversed(ranked):
        bias = np.frombuffer(key)
        distance = np.abs(bias - grid[_on_grid(bias, grid)[0]])
        apart = distance > 0.5 * np.diff(grid).min()
        if (new := apart & ~_covered(bias, grid)).any():
            grid = np.union1d(grid, bias[new])
            check_size(grid.size, MAX_POINTS, "different bias values", source)
    return grid.copy()


def _on_grid(points: Array, grid: Array) -> tuple[Array, Array]:
    """The nearest grid point to each point, and whether the two are the same bias."""
    right = np.clip(np.searchsorted(grid, points), 1, grid.size - 1)
    nearest = right - (points - grid[right - 1] < grid[right] - points)
    steps = np.diff(grid)
    finest = np.minimum(np.r_[steps[0], steps], np.r_[steps, steps[-1]])
    return nearest, np.abs(points - grid[nearest]) <= _SAME_BIAS * finest[nearest]


def _covered(points: Array, grid: Array) -> Array:
    """Whether each point lies within the grid, and not in a stretch that the grid skips."""
    steps = np.diff(grid)
    around = np.pad(steps, 2, mode="reflect") if steps.size > 2 else np.pad(steps, 2, mode="edge")
    usual = np.maximum(np.minimum(around[:-4], around[1:-3]), np.minimum(around[3:-1], around[4:]))
    skips = steps > 1.75 * usual
    interval = np.clip(np.searchsorted(grid, points) - 1, 0, steps.size - 1)
    return (points >= grid[0]) & (points <= grid[-1]) & ~skips[interval]


def resample(sweep: Sweep, grid: Array) -> Array:
    """The sweep's signal on the grid; NaN beyond its ends and inside its gaps."""
    if np.array_equal(sweep.bias, grid):
        return sweep.signal
    nearest, same = _on_grid(sweep.bias, grid)
    signal = np.full(grid.size, np.nan)
    if not same.all() and sweep.bias.size > 1:
        covered = _covered(grid, sweep.bias)
        signal[covered] = np.interp(grid[covered], sweep.bias, sweep.signal)
    signal[nearest[same]] = sweep.signal[same]
    return signal


def _average(repeats: Array) -> tuple[Array, float]:
    counts = np.isfinite(repeats).sum(axis=0)
    mean = np.nansum(repeats, axis=0) / np.where(counts, counts, np.nan)
    repeated = counts > 1
    if repeated.sum() < max(2, np.count_nonzero(counts) / 4):
        return mean, np.nan
    variance = np.nansum((repeats - mean)[:, repeated] ** 2, axis=0) / (counts[repeated] - 1)
    # Identical copies of a sweep say nothing about the noise.
    return mean, float(np.sqrt(variance.mean() * np.mean(1 / counts[counts > 0]))) or np.nan


def _disagree(repeats: Array, error: float) -> bool:
    """Whether repeats differ by much of the spectrum's own size, and smoothly, unlike noise."""
    if np.isnan(error):
        return False
    jitter = np.diff(repeats, axis=1)
    jitter = jitter[np.isfinite(jitter)]
    scatter = error * np.sqrt(len(repeats))
    return jitter.size > 0 and scatter > max(2 * jitter.std(), 0.3 * np.nanstd(repeats))


def _report_gaps(grid: Array, signal: Array, log: Log) -> None:
    measured = np.isfinite(signal)
    if measured.all():
        return
    if empty := [str(row + 1) for row in np.flatnonzero(~measured.any(axis=1))]:
        subject = f"Site {empty[0]} has" if len(empty) == 1 else f"Sites {listed(empty)} have"
        log.warnings.append(f"{subject} no spectrum: kept in the chain, unmeasured.")
    partial = [
        f"site {row + 1} has {kept.sum()}, from {grid[kept][0]:g} to {grid[kept][-1]:g} mV"
        for row, kept in enumerate(measured)
        if 0 < kept.sum() < 0.9 * grid.size
    ]
    if partial:
        log.warnings.append(f"Of {grid.size} bias points, {listed(partial, '; ', 4)}.")
    elif missing := int((~measured[measured.any(axis=1)]).sum()):
        log.notes.append(f"Missing points, left out: {missing}.")
