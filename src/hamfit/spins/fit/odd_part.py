"""What the difference between the polarities says, once the even part is fitted.

The levels stand in both parts at the same places, so the Hamiltonian gains little from this one.
It is linear in what it does show, such as potential scattering and the tip's polarisation.
"""

from dataclasses import dataclass, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.mixed_model import Design, Linearised, VarianceModel, learn_variances
from hamfit.fitting.noise import matern
from hamfit.spins.fit.posterior import BlockPoint
from hamfit.spins.fit.symmetrisation import MIN_POINTS, Folded, mirrored
from hamfit.spins.stm.effect import Values
from hamfit.spins.stm.grid import Grid

_MAX_POINTS = 100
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
    data = Folded(signed[used], odd[:, used], np.ones(used.sum()), 0.0, ())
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

    def spectra_with(values: Values, sign: int = 1) -> Array:
        return point.signal_on(grid, point.effects | values).spectra(np.array(sign))

    even = spectra_with({}, 0)
    steps, across = even - even[:, :1], data.bias / block.grid.reach
    trials = [{name: np.array([spread])} for name, spread in spreads.items()]
    shared = [(spectra_with(x) - spectra_with(x, -1)) / 2 for x in trials]
    shared.append(_OFFSET * conditions.width * np.gradient(even, data.bias, axis=1))
    own = [_UNEQUAL * steps, _GROWING * across * steps, _TILTED * across + 0 * steps]
    design = Design(np.stack(shared + own, axis=1), len(shared))

    kernels = [np.diag(data.counts.min() / data.counts)]
    kernels += [matern(data.bias, length * conditions.scale) for length in _LENGTHS]
    ceilings, groups = np.array([0.3, *[_CEILING] * len(_LENGTHS)]) ** 2, np.zeros((design.size, 0))
    model = VarianceModel(np.array(kernels), 1e-8, data.observed, groups, ceilings)
    fit = Linearised(
        design, np.nan_to_num(data.values), np.zeros(design.size), np.ones(design.size)
    )
    start = np.append(np.log(1e-3 * ceilings), np.zeros(len(even)))
    evidence, sizes = learn_variances(fit, model, start, 0.2)[1], np.array(list(spreads.values()))
    values = dict(zip(spreads, (evidence.deviation[: len(sizes)] * sizes)[:, None], strict=True))
    return OddPart(values, evidence.posterior[: len(sizes), : len(sizes)] * np.outer(sizes, sizes))
