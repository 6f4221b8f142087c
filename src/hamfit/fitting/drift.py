"""Allow for a slow background that a fit may have taken for signal.

Such a drift leaves little in the residuals. So the fit is linearised and averaged again with drifts
of several lengths and sizes, each weighted by its evidence.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, outer
from hamfit.fitting.field_fit import FieldFit, Problem, held_spread, whitened_residual
from hamfit.fitting.prior_averaging import Posterior, Priors, average

# By dimension: the waves along one axis, and the orders beyond which a drift's waves fade.
_N_WAVES = (28, 9, 4)
_CUTOFFS = ((2.5, 5.5, 11), (1.5, 4), (1.5,))
# In units of the least noise of a point.
_SIZES = (0.3, 0.8, 2, 6, 18)
_ODDS = 0.3
# A fit that took a drift for signal has learnt a prior under which that drift loses up to this.
_PREJUDICE = 12


def allowing_for_drift(
    problem: Problem, fit: FieldFit, axes: Axes, priors: Callable[[Array], Priors]
) -> Posterior:
    """`priors(sizes)` are the fit's, followed by parameters of these standard deviations."""
    assert fit.posterior is not None
    waves, orders = _waves(axes)
    drifts = fit.noise.whiten(fit.noise.sd.min() * waves)
    residual = whitened_residual(problem, fit.prediction, fit.noise)
    gradient = np.r_[fit.prediction.gradient(fit.noise, residual), residual @ drifts]
    cross = fit.prediction.gradient(fit.noise, drifts)
    curvature = np.block(
        [[fit.prediction.curvature(fit.noise), cross.T], [cross, drifts.T @ drifts]]
    )
    x, n = np.r_[fit.x, np.zeros(len(orders))], len(fit.x)
    candidates = _candidates(_screen(fit, gradient, curvature), orders, len(axes))
    found = [fit.posterior, *(average(priors(c), x, gradient, curvature) for c in candidates)]
    weights = softmax([each.log_evidence + np.log(_ODDS) * (i > 0) for i, each in enumerate(found)])
    means = np.array([each.mean[:n] for each in found])
    mean = weights @ means
    band = sum(weight * each.band[:n, :n] for weight, each in zip(weights, found, strict=True))
    return replace(
        fit.posterior, mean=mean, band=band + (means - mean).T * weights @ (means - mean)
    )


def _waves(axes: Axes) -> tuple[Array, Array]:
    """Cosines over a little more than the window, as (*grid, wave), and their orders."""
    orders = np.array(list(product(range(_N_WAVES[len(axes) - 1]), repeat=len(axes))))
    phases = [np.pi * np.interp(axis, axis[[0, -1]], (0.1, 0.9)) for axis in axes]
    waves = [outer([np.cos(n * x) for n, x in zip(row, phases, strict=True)]) for row in orders]
    return np.stack(waves, axis=-1), np.linalg.norm(orders, axis=1)


def _screen(fit: FieldFit, gradient: Array, curvature: Array) -> Callable[[Array], float]:
    """A quick log evidence for waves of given sizes, with the prior held as the fit learnt it."""
    n, spread = len(fit.x), held_spread(fit)
    overlaps = spread.T @ curvature[:n, n:]
    # The best fit under that prior is spread @ spread.T @ (curvature @ x - gradient).
    target = curvature[:, :n] @ fit.x - gradient
    pull = target[n:] - target[:n] @ spread @ overlaps
    left = curvature[n:, n:] - overlaps.T @ overlaps

    def log_evidence(sizes: Array) -> float:
        strengths, modes = np.linalg.eigh(sizes * left * sizes[:, None])
        gains = 1 + np.maximum(strengths, 0)
        return float(((sizes * pull @ modes) ** 2 / gains - np.log(gains)).sum() / 2)

    return log_evidence


def _candidates(screen: Callable[[Array], float], orders: Array, dimensions: int) -> list[Array]:
    """The drifts worth a full average: the likeliest, and on a line the largest allowed."""
    shapes = np.exp(-((orders / np.array(_CUTOFFS[dimensions - 1])[:, None]) ** 2) / 4)
    shapes *= np.sqrt(2**dimensions) / np.linalg.norm(shapes, axis=1, keepdims=True)
    logs = np.array([[screen(size * shape) for size in _SIZES] for shape in shapes])
    chosen = (logs == logs.max()) & (logs > 1)
    if dimensions == 1:
        # One of the noise's own size would not change the band.
        allowed = (logs > max(logs.max(), 0) - _PREJUDICE) & np.greater(_SIZES, 1)
        chosen |= allowed & (np.cumsum(allowed[:, ::-1], axis=1)[:, ::-1] <= 2)
    return [_SIZES[size] * shapes[shape] for shape, size in np.argwhere(chosen)]
