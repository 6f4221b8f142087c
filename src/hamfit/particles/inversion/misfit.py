"""Whether what a fit leaves over is noise."""

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.fitting.field_fit import FieldFit, Problem
from hamfit.particles.inversion.problem import Inversion


def misfit(fit: FieldFit, problem: Problem, scatter: Array) -> str:
    """Why the fit does not describe the data, or nothing if it does.

    The noise is learnt, so a bad fit shows as noise that is larger and smoother inside the cloud
    than the `scatter` between neighbours explains, or as a line in the residuals' spectrum.
    """
    if not fit.converged:
        return "The fit did not converge. Check the regime, the blur and the state."
    signal = np.abs(fit.prediction.signal) / problem.floor
    inside = signal > 0.02 * signal.max()
    residual = np.nan_to_num(problem.data - fit.prediction.values)
    advice = "The potential may have steps or fine detail, or the regime or the blur may be wrong."

    if problem.stated is not None:
        ratio = _rms(residual[inside] / np.maximum(problem.stated, problem.floor)[inside])
        if ratio > 3:
            return f"The residuals are {ratio:.1f} times the stated errors. {advice}"
    used = np.isfinite(fit.noise.sd)
    scaled = residual / scatter
    ratio = _rms(scaled[inside & used])
    outside = ~inside & used
    if ratio > 3 and (outside.mean() < 0.1 or ratio > 3 * _rms(scaled[outside])):
        return f"The residuals in the cloud are {ratio:.0f} times the noise. {advice}"
    if (inside & ~used & np.isfinite(problem.data)).sum() > 2 + 0.02 * inside.sum():
        return f"Many points in the cloud lie far from the fit. {advice}"

    weights = fit.prediction.signal / fit.noise.sd
    power = np.abs(np.fft.rfftn(weights * residual / fit.noise.sd)) ** 2
    if fit.noise.correlated:
        span = max(9, round(12 * inside.size / inside.sum())) if power.ndim == 1 else 9
        level = np.maximum(ndimage.median_filter(power, span) / np.log(2), (weights**2).sum())
    else:
        level = (weights**2).sum()
    if (power / level).max() > np.log(inside.sum()) + 8:
        return f"The residuals hold a ripple that the fit cannot follow. {advice}"
    return ""


def echoes_noise(found: Inversion, core: Array) -> bool:
    """Whether the potential is made of smoothed noise, along the line through the cloud's peak.

    Smoothed noise leaves no residuals. But the ripples that it adds to the potential grow as the
    density falls, which those of a lattice or of disorder do not.
    """
    *rows, _ = np.unravel_index(np.argmax(found.density), core.shape)
    kept = (core & np.isfinite(found.potential + found.error))[*rows]
    potential, error, density = (
        part[*rows][kept] for part in (found.potential, found.error, found.density)
    )
    if len(potential) < 16:
        return False
    # The trap's own slope would hide the ripples.
    places = np.flatnonzero(kept)
    potential = potential - np.polynomial.Polynomial.fit(places, potential, 2)(places)
    turns = 1 + np.flatnonzero(np.diff(np.diff(potential) > 0))
    swings = np.abs(np.diff(potential[turns]))
    clear = swings > np.maximum(error[turns][1:] + error[turns][:-1], 1e-3 * found.scale)
    if clear.sum() < 6:
        return False
    heights = np.log(density[turns])
    heights = (heights[1:] + heights[:-1])[clear] / 2
    if np.ptp(heights) < 1:
        return False
    (slope, _), covariance = np.polyfit(heights, np.log(swings[clear]), 1, cov=True)
    return bool(slope < -max(0.5, 2.5 * np.sqrt(covariance[0, 0])))


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2))) if values.size else 0.0
