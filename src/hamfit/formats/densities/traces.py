"""Whether numbers with no name are a particle's positions in time, or a density along a line."""

import numpy as np

from hamfit.core.arrays import Array

_FEWEST_POSITIONS = 200


def is_monotonic(values: Array) -> bool:
    """As a clock or a counter is, even if it was rounded."""
    steps = np.diff(values.real[np.isfinite(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def is_trace(values: Array) -> bool:
    """A trace wanders from side to side throughout, and zero is no floor for it."""
    values = values[np.isfinite(values)]
    if values.size < _FEWEST_POSITIONS or np.iscomplexobj(values) or is_monotonic(values):
        return False
    low, high = np.quantile(values, [0.02, 0.98])
    span, steps = high - low, np.diff(values)
    if low < -0.3 * span:  # No density is this negative, and a wave function is smooth.
        return bool(np.corrcoef(steps[1:], steps[:-1])[0, 1] < 0.9) or _wanders(values, low, span)
    return _diffuses(values) or (abs(low) > 0.1 * span and _wanders(values, low, span))


def _diffuses(values: Array) -> bool:
    """Whether it moves as the root of the lag, as a slow trace does.

    Noise is the same at every lag, and a smooth profile changes in proportion to it.
    """
    moves = np.array([np.std(values[lag:] - values[:-lag]) for lag in (1, 4, 16)])
    growth = moves[1:] / moves[:-1]
    # A sharp edge also grows as the root, but in a few large steps.
    is_steady = moves[0] < 1.5 * np.abs(np.diff(values)).mean()
    return bool(is_steady and 1.5 < growth[0] < 2.3 and 1.4 < growth[1] < 1.2 * growth[0])


def _wanders(values: Array, low: float, span: float) -> bool:
    """Whether it crosses its middle third all along, and less regularly than a lattice does."""
    outer = np.flatnonzero(np.abs(values - low - span / 2) > span / 6)
    passages = outer[1:][np.diff(values[outer] > low + span / 2)]
    drift = np.std([part.mean() for part in np.array_split(values, 8)])
    if passages.size < 8 or drift > 0.5 * values.std():
        return False
    periods = np.diff(passages[::2])
    return bool(periods.std() > 0.25 * periods.mean())
