"""What only several measurements together can show: whether they agree, and the gap's trend."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import chdtrc

from hamfit.core.arrays import Array
from hamfit.spins.fit.folding import Folded
from hamfit.spins.fit.refine import Solution

DISAGREEMENT_LEVEL = 1e-4
# Where a level lies within its step differs between tips by about this fraction of its energy.
_CALIBRATION = 0.01


def agreement(alone: list[Solution]) -> float:
    """The chance that one Hamiltonian would give separate fits that differ this much."""
    precisions, centres, n_fixed = [], [], 0
    units = alone[0].state.coordinates.units
    for solution in alone:
        energies = solution.data_values * solution.state.coordinates.unknowns.is_energy
        covariance = solution.data_covariance + np.outer(energies, energies) * _CALIBRATION**2
        # Only combinations that a measurement fixes count: along the others it is not linear.
        variances, axes = np.linalg.eigh(covariance / np.outer(units, units))
        fixed = variances < 0.15**2
        precisions.append(axes[:, fixed].T / np.sqrt(variances[fixed])[:, None])
        centres.append(precisions[-1] @ (solution.data_values / units))
        n_fixed += int(fixed.sum())
    design, target = np.vstack(precisions), np.concatenate(centres)
    if not n_fixed:
        return np.nan
    common, _, rank, _ = np.linalg.lstsq(design, target, rcond=1e-4)
    misfit = np.sum((target - design @ common) ** 2)
    return float(chdtrc(n_fixed - rank, misfit)) if n_fixed > rank else np.nan


def first_step(data: Folded, near: Array) -> float:
    """The steepest point of the site-averaged spectrum, or NaN if there is no step.

    The models' gaps, `near`, only say where to look: a zero-bias dip also has a steep edge.
    """
    low, high = 0.6 * near.min(), 1.4 * near.max()
    spacing = near.mean() / 400
    bias = np.arange(0.3 * low, min(1.5 * high, data.bias[-1]), spacing)
    if len(bias) < 3:
        return np.nan
    sites = [(np.isfinite(row), row) for row in data.values]
    mean = np.mean([np.interp(bias, data.bias[k], row[k]) for k, row in sites if k.any()], axis=0)
    mean *= np.sign(np.nansum(data.values * np.linspace(-1, 1, len(data.bias)))) or 1
    blur = max(0.05 * near.mean(), float(np.median(np.diff(data.bias))))
    slope = gaussian_filter1d(mean, blur / spacing, order=1, mode="nearest")
    inner = np.flatnonzero((slope[1:-1] > slope[:-2]) & (slope[1:-1] >= slope[2:])) + 1
    peaks = inner[(bias[inner] > low) & (bias[inner] < high)]
    return float(bias[peaks[np.argmax(slope[peaks])]]) if len(peaks) else np.nan
