"""Does the model describe the data, do the data fix it, and must the bonds differ?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.posterior import BlockPoint
from hamfit.spins.fit.rebuild import Comparison
from hamfit.spins.fit.refine import Solution

MAX_MISFIT = 0.03
MAX_SITE_MISFIT = 0.055
# Errors, as fractions of the energy scale, past which a value is poorly fixed or not at all.
POOR, UNDETERMINED = 0.3, 0.7
UNEQUAL_LEVEL = 0.001
# The size of the model's shortfall is itself uncertain, which fattens the tail of χ².
_CHI2_ALLOWANCE = 1.3


@dataclass(frozen=True)
class Uniformity:
    p_value: float = np.nan
    unequal: bool | None = None


def uniformity(values: Array, covariance: Array) -> Uniformity:
    """Wald's test that all `values` are equal."""
    from scipy.special import chdtrc

    if len(values) < 2:
        return Uniformity()
    differences = np.diff(np.eye(len(values)), axis=0)
    apart = differences @ values
    chi2 = apart @ np.linalg.solve(differences @ covariance @ differences.T, apart)
    p_value = float(chdtrc(len(apart), chi2 / _CHI2_ALLOWANCE))
    return Uniformity(p_value, p_value < UNEQUAL_LEVEL)


def misfit_fault(point: BlockPoint, comparison: Comparison) -> str | None:
    """Why the model does not describe this measurement, or None."""
    # Noise adds to both squared errors, so many points make a smaller gain significant.
    if not comparison.against_parabola < np.clip(
        1 - 250 / np.isfinite(comparison.rebuilt).sum(), 0.8, 0.88
    ):
        return (
            "The model does not describe the data: a parabola through each spectrum fits about "
            "as well, so no spin excitations are seen. Check the channel, the bias range and "
            "the model."
        )
    misfits = comparison.misfits
    worst, typical = int(np.nanargmax(misfits)), np.sqrt(np.nanmean(misfits**2))
    gains = point.effects["gain"][:, 0] * np.sign(point.effects["gain"].sum())
    upside_down = np.flatnonzero(np.isfinite(misfits) & (gains < 0))
    # A nearly free spin has next to no steps, and its own rise is too small a yardstick.
    least = comparison.least_misfits / np.maximum(0.3 * point.step_shares, 1)
    if np.sqrt(np.nanmean(least**2)) > MAX_MISFIT or np.nanmax(least) > MAX_SITE_MISFIT:
        return (
            f"The model does not describe the data: beyond the noise it misses the spectra by "
            f"{typical:.1%} of their rise, and site {worst + 1} by {misfits[worst]:.1%}. Check the "
            "order and number of the sites (--order, --sites), the model and any stated "
            "temperature or modulation, or try --skip-site or --max-bias."
        )
    if len(upside_down):
        return (
            f"The model does not describe the data: site {upside_down[0] + 1} has no steps, or "
            f"steps of the opposite sign to the others'. Try --skip-site {upside_down[0] + 1}."
        )
    return None


def looseness(solution: Solution, turn: Array) -> Array:
    """Each unknown's error from the data alone, after `turn`, over its natural size."""
    variances = np.diag(turn @ solution.data_covariance @ turn.T)
    return np.sqrt(variances) / solution.state.coordinates.units


def listed(labels: Sequence[str]) -> str:
    return ", ".join(labels[:6]) + (f" and {len(labels) - 6} more" if len(labels) > 6 else "")


def precision_fault(solution: Solution, looseness: Array, reasons: dict[str, str]) -> str | None:
    """Why the data do not fix the answer, or None. `reasons` are those known before any fit."""
    state = solution.state
    unknowns = state.coordinates.unknowns
    faults = [f"The data cannot fix {name}: {reason}." for name, reason in reasons.items()]
    loose = (looseness > POOR) & ~np.isin(unknowns.names, list(reasons))
    if loose.any():
        faults.append(
            f"The data do not fix {listed(list(compress(unknowns.labels, loose)))}. "
            "Measure to a higher bias or at more sites, or fix or share some parameters."
        )
    elif faults:
        faults.append("Give it a fixed value." if len(faults) == 1 else "Give them fixed values.")
    if faults:
        return " ".join(faults)
    if state.lacks_steps:
        return (
            "The data do not fix the answer: the window holds too few steps. Measure to a higher "
            "bias, or fix or share some parameters."
        )
    if solution.rival is not None:
        apart = np.argsort(-np.abs(solution.rival - state.values) / state.coordinates.units)
        other = [f"{unknowns.labels[n]} = {solution.rival[n]:.3g}" for n in sorted(apart[:4])]
        return f"The data do not fix the answer: one with {listed(other)} fits about as well."
    if not state.converged:
        return "The data do not fix the answer: the fit was still drifting when it was stopped."
    return None
