"""A linear fit averaged over many Gaussian priors, each weighted by its evidence.

One prior, however well chosen, gives bands that are too narrow wherever the truth is rougher than
that prior expects. Here a prior is a trend plus a shape times an amplitude, and all three are
summed over. One eigendecomposition per trend and shape serves every amplitude.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.special import logsumexp

from hamfit.core.arrays import Array

_AMPLITUDES = np.geomspace(1e-6, 300, 44)
# Even in the logarithm around 1, with a slow fall towards nothing and a fast one above.
_AMPLITUDE_ODDS = 1 / (1 + (0.05 / _AMPLITUDES) ** 0.7) / (1 + (_AMPLITUDES / 20) ** 2)
_LOG_AMPLITUDE_PRIOR = np.log(_AMPLITUDE_ODDS / _AMPLITUDE_ODDS.sum())
_MAX_MEMBERS = 48
# Detail that is not seen is taken to be as large as the data allow, but not far above 1.
_UNSEEN = np.log(_AMPLITUDES / (1 + _AMPLITUDES**4))
_CAUTION = 0.3
# A direction whose share of its own curvature is under this is not seen by the data.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Shapes:
    """Priors of equal rank: the parameters are amplitude × `factors[i]` @ white noise."""

    factors: Array
    weight: float
    """The prior probability of them all together."""
    cautious: bool = False
    """Whether these also stand for detail that the data cannot see."""


@dataclass(frozen=True)
class Priors:
    trends: Sequence[Array]
    """Factors of the part whose size is not learnt. One of them is added to each shape."""
    shapes: Sequence[Shapes]


@dataclass(frozen=True)
class Posterior:
    mean: Array
    covariance: Array
    band: Array
    """Mean square distance of the truth from `mean`, allowing for detail that is not seen."""
    prior: Array
    """The covariance of the priors, weighted by their evidence."""
    log_evidence: float
    """Relative to the likelihood at the point about which the problem was linearised."""


class _Trend:
    """The problem `target = design @ x + white noise` with one trend integrated out."""

    def __init__(self, design: Array, target: Array, factor: Array) -> None:
        left, sizes, right = np.linalg.svd(design @ factor, full_matrices=False)
        shrink = left * (1 - 1 / np.sqrt(1 + sizes**2))
        self.design = design - shrink @ (left.T @ design)
        self.target = target - shrink @ (left.T @ target)
        self.log_evidence = -0.5 * (self.target @ self.target + np.log1p(sizes**2).sum())
        gain = factor @ right.T * (sizes / (1 + sizes**2))
        self.mean = gain @ (left.T @ target)
        self.leak = gain, left.T @ design
        self.prior = factor @ factor.T
        explained = factor @ right.T * (sizes / np.sqrt(1 + sizes**2))
        if len(sizes) == factor.shape[1]:
            spread = factor @ right.T / np.sqrt(1 + sizes**2)
            self.covariance = spread @ spread.T
        else:
            self.covariance = self.prior - explained @ explained.T


class _Batch:
    """One trend with one set of shapes, at every amplitude."""

    def __init__(self, trend: _Trend, shapes: Shapes, log_weight: float) -> None:
        self.trend, self.shapes = trend, shapes
        seen = trend.design @ shapes.factors
        strengths, self.rotations = np.linalg.eigh(seen.mT @ seen)
        self.pulls = ((trend.target @ seen)[:, None] @ self.rotations)[:, 0]
        # A strength lost to rounding would let a large amplitude gain evidence for free.
        strengths = np.maximum(strengths, 0) + 2e-15 * strengths[:, -1:]
        gains = 1 + _AMPLITUDES[:, None] ** 2 * strengths[:, None]
        self.variances = _AMPLITUDES[:, None] ** 2 / gains
        fit = (self.variances * self.pulls[:, None] ** 2 - np.log(gains)).sum(axis=2) / 2
        log_weight += np.log(shapes.weight / len(seen))
        self.log_weights = fit + trend.log_evidence + log_weight + _LOG_AMPLITUDE_PRIOR

    def moments(self, member: int, weights: Array) -> tuple[Array, Array]:
        """Posterior mean and covariance of one shape, with these weights on the amplitudes."""
        modes = self.shapes.factors[member] @ self.rotations[member]
        modes = modes - self.trend.leak[0] @ (self.trend.leak[1] @ modes)
        means = self.variances[member] * self.pulls[member]
        mean = weights @ means
        scatter = (means - mean).T * np.sqrt(weights)
        spread = np.hstack([modes * np.sqrt(weights @ self.variances[member]), modes @ scatter])
        return self.trend.mean + modes @ mean, self.trend.covariance + spread @ spread.T


def average(priors: Priors, x: Array, gradient: Array, curvature: Array) -> Posterior:
    """The posterior for a misfit (half of χ²) with this gradient and curvature at `x`."""
    scale = np.sqrt(np.maximum(np.diag(curvature), 1e-300))
    upper, pivots, rank, _ = dpstrf(curvature / scale / scale[:, None], tol=_ROUNDING)
    upper, order = np.triu(upper[:rank]), pivots - 1
    design = upper[:, np.argsort(order)] * scale
    residual = -solve_triangular(upper[:, :rank], (gradient / scale)[order[:rank]], trans="T")
    target = design @ x + residual
    trends = [_Trend(design, target, factor) for factor in priors.trends]
    log_weight = -np.log(len(trends) * sum(shapes.weight for shapes in priors.shapes))
    batches = [_Batch(trend, shapes, log_weight) for trend in trends for shapes in priors.shapes]

    mean, covariance, prior = _mixture(batches, 0)
    band = covariance
    if cautious := [shapes for shapes in priors.shapes if shapes.cautious]:
        # On top of all that was found, how much more detail do the data still allow?
        variances, rotation = principal_axes(prior)
        kept = variances > 1e-15 * variances[-1]
        found = _Trend(design, target, rotation[:, kept] * np.sqrt(variances[kept]))
        other, spread, _ = _mixture([_Batch(found, shapes, 0) for shapes in cautious], _UNSEEN)
        band = band + _CAUTION * (spread + np.outer(other - mean, other - mean) - band)
    total = logsumexp(np.concatenate([batch.log_weights.ravel() for batch in batches]))
    return Posterior(mean, covariance, band, prior, float(total + residual @ residual / 2))


def principal_axes(prior: Array) -> tuple[Array, Array]:
    """Rising variances and their directions. The priors of an image are already diagonal."""
    if np.count_nonzero(prior) > np.count_nonzero(np.diag(prior)):
        return np.linalg.eigh(prior)
    order = np.argsort(np.diag(prior))
    return np.diag(prior)[order], np.eye(len(prior))[:, order]


def _mixture(batches: list[_Batch], lean: Array | float) -> tuple[Array, Array, Array]:
    """Mean, covariance and prior covariance over the members that carry the weight."""
    logs = [batch.log_weights + lean for batch in batches]
    top = max(log.max() for log in logs)
    weights = np.exp(np.concatenate(logs) - top)
    members = [(batch, i) for batch in batches for i in range(len(batch.log_weights))]
    # Systematic resampling keeps the share of the many light members, at a bounded cost.
    shares = weights.sum(axis=1) / weights.sum()
    heavy = shares >= 1 / _MAX_MEMBERS
    light = np.where(heavy, 0, shares)
    kept = np.where(heavy, shares, 0)
    if light.sum() > 1e-3:
        n_draws = int(np.ceil(light.sum() * _MAX_MEMBERS))
        marks = (np.arange(n_draws) + 0.5) / n_draws * light.sum()
        np.add.at(kept, np.searchsorted(np.cumsum(light), marks), light.sum() / n_draws)
    kept /= kept.sum()
    means, covariance, prior = [], np.zeros(()), np.zeros(())
    for index in np.flatnonzero(kept):
        batch, member = members[index]
        on_amplitudes = weights[index] / weights[index].sum()
        mean, spread = batch.moments(member, on_amplitudes)
        factor = batch.shapes.factors[member] * np.exp(on_amplitudes @ np.log(_AMPLITUDES))
        means.append(mean)
        covariance = covariance + kept[index] * spread
        prior = prior + kept[index] * (batch.trend.prior + factor @ factor.T)
    kept = kept[kept > 0]
    mean = kept @ means
    return mean, covariance + ((means - mean).T * kept) @ (means - mean), prior
