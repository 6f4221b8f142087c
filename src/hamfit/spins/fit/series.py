"""What only several measurements together can show: whether they agree, and the gap's trend."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import chdtrc

from hamfit.core.arrays import Array
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.refine import Solution
from hamfit.spins.fit.symmetrisation import Folded

DISAGREEMENT_LEVEL = 1e-4
# Differences in χ² are divided by this, since a model is never quite right.
_DOUBT = 2.0


def agreement(together: Solution, alone: list[Solution]) -> float:
    """The chance that one Hamiltonian would give separate fits that differ this much.

    It is a likelihood ratio, with each measurement's noise and shortfall as its own fit learnt
    them: the joint fit would have learnt to excuse the disagreement.
    """
    chi2 = 0.0
    for shared, own in zip(together.state.points, alone, strict=True):
        state = own.state
        held = replace(state.blocks[0], held=(shared.excitations, shared.triples))
        forced = State(state.coordinates, [held], state.x).descended(0.05, 20)
        chi2 += 2 * max(forced.points[0].cost - state.points[0].cost, 0)
    surplus = sum(map(_n_fixed, alone)) - _n_fixed(together)
    return float(chdtrc(surplus, chi2 / _DOUBT)) if surplus > 0 else np.nan


def _n_fixed(solution: Solution) -> int:
    """How many combinations of the unknowns the data fix."""
    return int(np.sum(np.linalg.eigvalsh(solution.state.information()[0]) > 0.3**-2))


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
