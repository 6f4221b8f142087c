"""Whether what a fit leaves over is noise."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.core.checks import Check, Finding, rule, run_checks
from hamfit.fitting.field_fit import FieldFit, Problem
from hamfit.fitting.grid_noise import GridNoise

_ADVICE = "The potential may have steps or fine detail, or the regime or the blur may be wrong."


@dataclass(frozen=True)
class Residuals:
    values: Array
    signal: Array
    inside: Array
    """Where the cloud is."""
    noise: GridNoise
    """As it was learnt, so that a bad fit shows as noise that is large and smooth in the cloud."""
    scatter: Array
    """The noise that the differences between neighbours show."""
    problem: Problem
    converged: bool


def misfit(fit: FieldFit, problem: Problem, scatter: Array) -> tuple[Check, ...]:
    """The checks of any fit to data on a grid."""
    signal = np.abs(fit.prediction.signal) / problem.floor
    values = np.nan_to_num(problem.data - fit.prediction.values)
    given = values, fit.prediction.signal, signal > 0.02 * signal.max(), fit.noise, scatter
    rules = converged, stated_errors, residuals_in_cloud, wild_points, residual_ripple
    return run_checks(rules, Residuals(*given, problem, fit.converged))


@rule("potential_converged", 0)
def converged(left: Residuals) -> Finding:
    """1 if the fit for a potential stopped before it had converged."""
    advice = "Check the regime, the blur and the state."
    return Finding(not left.converged, "The fit did not converge.", advice)


@rule("stated_errors", 3)
def stated_errors(left: Residuals) -> Finding | None:
    """The residuals in the cloud, over the errors that came with the data."""
    if left.problem.stated is None:
        return None
    ratio = _rms((left.values / np.maximum(left.problem.stated, left.problem.floor))[left.inside])
    return Finding(ratio, f"The residuals are {ratio:.1f} times the stated errors.", _ADVICE)


@rule("residuals_in_cloud", 3)
def residuals_in_cloud(left: Residuals) -> Finding:
    """The residuals in the cloud, over the point-to-point noise or over those outside if larger."""
    used, scaled = np.isfinite(left.noise.sd), left.values / left.scatter
    outside = ~left.inside & used
    ratio = _rms(scaled[left.inside & used]) / max(
        1, _rms(scaled[outside]) * (outside.mean() >= 0.1)
    )
    return Finding(ratio, f"The residuals in the cloud are {ratio:.0f} times the noise.", _ADVICE)


@rule("wild_points", 0.02)
def wild_points(left: Residuals) -> Finding:
    """The share of the cloud's points, beyond the first two, that were left out as wild."""
    wild = left.inside & np.isinf(left.noise.sd) & np.isfinite(left.problem.data)
    share = max(wild.sum() - 2, 0) / max(left.inside.sum(), 1)
    return Finding(share, "Many points in the cloud lie far from the fit.", _ADVICE)


@rule("residual_ripple", 8)
def residual_ripple(left: Residuals) -> Finding:
    """The strongest line in the residuals' spectrum, beyond the strongest that noise would give."""
    weights, n_inside = left.signal / left.noise.sd, max(left.inside.sum(), 1)
    power = np.abs(np.fft.rfftn(weights * left.values / left.noise.sd)) ** 2
    level = (weights**2).sum()
    if left.noise.correlated:
        span = max(9, round(12 * left.inside.size / n_inside)) if power.ndim == 1 else 9
        level = np.maximum(ndimage.median_filter(power, span) / np.log(2), level)
    excess = (power / level).max() - np.log(n_inside)
    return Finding(excess, "The residuals hold a ripple that the fit cannot follow.", _ADVICE)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2))) if values.size else 0.0
