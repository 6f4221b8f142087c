"""What the difference between the polarities says, once the even part is fitted.

The levels stand in both parts at the same places, so the Hamiltonian gains little from this one.
It does show potential scattering and the tip's polarisation, and is nearly linear in them.
"""

from dataclasses import dataclass, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.mixed_model import Design, Linearised, VarianceModel, learn_variances
from hamfit.fitting.noise import matern
from hamfit.spins.fit.posterior import BlockPoint
from hamfit.spins.fit.symmetrisation import MIN_POINTS, Symmetrised, mirrored
from hamfit.spins.stm.effect import Values
from hamfit.spins.stm.grid import Grid

_MAX_POINTS = 100
# Of Gauss and Newton's method, and of its differences in units of each prior's spread.
_PASSES, _STEP = 3, 0.1
# Priors, in rises, for what any junction has: unequal step heights, a conductance that grows
# towards one polarity, and a tilted background.
_UNEQUAL, _GROWING, _TILTED = 0.03, 0.05, 0.3
# A bias offset that is left, in step widths.
_OFFSET = 0.3
# Lengths of the smooth departures in units of the energy scale, and their ceiling in rises.
_LENGTHS, _CEILING = (0.12, 0.5), 0.05


@dataclass(frozen=True, eq=False)
class OddPart:
    values: Values
    covariance: Array
    """In the order of `values`, each of which is one number."""


def fit_odd_part(point: BlockPoint, spectra: Array, signed: Array) -> OddPart:
    """`point` has the physical effects, and `signed` is the bias less its offset."""
    block, setting = point.block, point.block.layout.setting
    odd = (spectra - mirrored(spectra, signed)) / 2 / block.data.rises
    used = (signed > 0) & np.isfinite(odd).any(axis=0)
    spreads = {k: x for y in block.layout for k, x in y.odd_priors(point.signal, setting).items()}
    if used.sum() < MIN_POINTS or not spreads or np.nanmax(np.abs(odd)) < 1e-9:
        return OddPart({}, np.empty((0, 0)))
    conditions = block.grid.conditions
    data = Symmetrised(signed[used], odd[:, used], np.ones(used.sum()), 0.0, ())
    data = data.binned(_MAX_POINTS, 2 * conditions.scale)
    # The bins blur, as the points of the even part do not.
    least = max(
        conditions.least_width, 0.3 * np.ptp(data.bias) / len(data.bias) * (data.counts.max() > 1)
    )
    grid = Grid(
        data.bias,
        replace(conditions, least_width=least),
        block.grid.fade,
        block.grid.transform.period,
    )

    signal = point.signal_on(grid)
    even = signal.spectra(np.zeros(1))
    steps, across = even - even[:, :1], data.bias / block.grid.reach
    others = [_OFFSET * conditions.width * np.gradient(even, data.bias, axis=1)]
    others += [_UNEQUAL * steps, _GROWING * across * steps, _TILTED * across + 0 * steps]
    kernels = [np.diag(data.counts.min() / data.counts)]
    kernels += [matern(data.bias, length * conditions.scale) for length in _LENGTHS]
    sizes, x = np.array(list(spreads.values())), np.zeros(len(spreads))
    ceilings = np.array([0.3, *[_CEILING] * len(_LENGTHS)]) ** 2
    logs = np.append(np.log(1e-3 * ceilings), np.zeros(len(even)))

    def values(x: Array) -> Values:
        moves = zip(spreads, (x * sizes)[:, None], strict=True)
        return {name: point.effects.get(name, 0) + move for name, move in moves}

    def odd_part(x: Array) -> Array:
        return point.signal_on(grid, point.effects | values(x)).odd_part()

    # Only numbers that the even part has too enter other than linearly.
    for _ in range(_PASSES if spreads.keys() & point.effects.keys() else 1):
        here = odd_part(x) if x.any() else signal.odd_part()
        slopes = [(odd_part(x + step) - here) / _STEP for step in _STEP * np.eye(len(x))]
        design = Design(np.stack(slopes + others, axis=1), len(x) + 1)
        groups = np.zeros((design.size, 0))
        model = VarianceModel(np.array(kernels), 1e-8, data.observed, groups, ceilings)
        deviation = np.pad(x, (0, design.size - len(x)))
        fit = Linearised(design, np.nan_to_num(data.values - here), deviation, np.ones(design.size))
        logs, evidence = learn_variances(fit, model, logs, 0.2)
        x = evidence.deviation[: len(x)]
    return OddPart(values(x), evidence.posterior[: len(x), : len(x)] * np.outer(sizes, sizes))
