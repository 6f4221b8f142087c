"""How far a sample is from being a closed spin system, judged by its upper steps.

Whatever else the spins couple to widens the upper steps and takes weight from them, and at the
same order it moves the levels. Measured nanographene chains show both, and their bonds come out a
few per cent apart at different lengths, for no known cause. The first sizes the error for that.
"""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.posterior import BlockPoint
from hamfit.spins.fit.refine import Solution
from hamfit.spins.stm.effects.broadening import half_width

# The couplings' relative error for a unit of dressing: what all share, and each bond's own. These
# are the most likely values for the scatter of repeated bonds (docs/figures/spins.md).
COMMON, OWN = 0.16, 0.1
# Line shapes alone, on simulated closed systems, pass for this much.
_HARMLESS = 0.1


def dressing(solution: Solution) -> float:
    squares = [_square(point) for point in solution.state.points]
    return float(np.sqrt(max(np.mean(squares) - _HARMLESS**2, 0)))


def _square(point: BlockPoint) -> float:
    """Of the change in height for a factor e in energy, and of the widening from J/2 to 2J.

    In a long chain one imitates the other, and only their sum is steady. It takes three sites to
    show either.
    """
    conditions, effects = point.block.grid.conditions, point.effects
    if point.block.experiment.model.n_sites < 3:
        return 0.0
    low, high = half_width(np.array([0.5, 2]) * conditions.scale, conditions, effects)
    return effects.get("energy_gain", [0])[0] ** 2 + ((high - low) / conditions.scale) ** 2


def dressing_covariance(solution: Solution, allowed: Array) -> Array:
    """What it adds to `allowed`, the covariance from weak terms, which are one of its causes."""
    couplings = solution.state.values * solution.problem.unknowns.is_coupling
    if not couplings.any():
        return np.zeros_like(allowed)
    along = couplings / (couplings @ couplings)
    common = max((COMMON * dressing(solution)) ** 2 - along @ allowed @ along, 0)
    centring = np.eye(len(along)) - np.outer(couplings, along)
    own = own_variances(solution) - np.diag(centring @ allowed @ centring.T)
    return common * np.outer(couplings, couplings) + np.diag(own.clip(0))


def own_variances(solution: Solution) -> Array:
    couplings = solution.state.values * solution.problem.unknowns.is_coupling
    n_bonds = np.array([len(unknown.indices) for unknown in solution.problem.unknowns.each])
    return (OWN * dressing(solution) * couplings) ** 2 / n_bonds
