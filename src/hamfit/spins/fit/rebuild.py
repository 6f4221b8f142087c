"""The physical model on the measured grid, and how far it lies from the data."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.posterior import BlockPoint
from hamfit.spins.fit.sharp_steps import blurred
from hamfit.spins.fit.symmetrisation import without_spikes
from hamfit.spins.stm.signal import Grid

_MAX_POINTS = 1500


@dataclass(frozen=True, eq=False)
class Comparison:
    """Sizes are fractions of a spectrum's rise, and NaN at unmeasured sites."""

    rebuilt: Array
    map_error: float
    noise: float
    misfits: Array
    """Each site's RMS departure from the model, beyond its noise."""
    least_misfits: Array
    """The same if the noise is as large as the scatter of its estimate allows."""
    against_parabola: float
    """The model's squared error over that of a parabola through each spectrum."""


def compare(point: BlockPoint) -> Comparison:
    data, folded = point.block.experiment.data, point.block.experiment.folded
    signed = data.bias - folded.offset
    distance = np.abs(signed)
    curves = physical_curves(point, distance)
    rebuilt = np.full(data.didv.shape, np.nan)
    measured = np.flatnonzero(folded.observed.any(axis=1))
    errors, squares = np.full((2, 2, data.n_sites), np.nan)
    fitted = distance >= folded.start
    spectra = np.where(fitted, without_spikes(data.didv[measured]), np.nan)
    if folded.unresolved:
        spectra = blurred(spectra)
    for site, values in zip(measured, spectra, strict=True):
        rebuilt[site] = _scaled_to(values, curves[site], signed)
        rise = np.ptp(rebuilt[site, fitted]) or np.inf
        parabola = _scaled_to(values, distance**2, signed)
        residual = (values - rebuilt[site]) / rise
        errors[:, site] = np.nanmean(np.abs(residual)), _noise(residual)
        squares[:, site] = np.nanmean(residual**2), np.nanmean(((values - parabola) / rise) ** 2)
    misfits = np.sqrt(np.maximum(squares[0] - errors[1] ** 2, 0))
    ratio = np.nansum(squares[0]) / max(np.nansum(squares[1]), 1e-300)
    # From N points, the estimate of the noise's variance scatters by about 3/√N of itself.
    counts = np.isfinite(data.didv[:, fitted]).sum(axis=1).clip(100)
    least = np.sqrt(np.maximum(misfits**2 - 8 / np.sqrt(counts) * errors[1] ** 2, 0))
    map_error, noise = np.nanmean(errors, axis=1)
    return Comparison(rebuilt, map_error, noise, misfits, least, ratio)


def physical_curves(point: BlockPoint, distance: Array) -> Array:
    """Steps, dip and peak at these |bias| values."""
    block = point.block
    nodes = np.unique(distance)
    nodes = np.union1d(nodes[:: 1 + len(nodes) // _MAX_POINTS], nodes[-1:])
    effects = point.effects
    signal = point.signal_on(Grid(nodes, block.grid.conditions))
    curves = signal.common + sum(effects[name] * curve for name, curve in signal.linear.items())
    return np.array([np.interp(distance, nodes, curve) for curve in curves])


def _scaled_to(values: Array, curve: Array, signed: Array) -> Array:
    """The curve with its best offset, and its best gain and slope on each polarity."""
    centred = (curve - curve[np.argmin(np.abs(signed))]) / (np.ptp(curve) or 1)
    columns = [np.ones(len(curve)), centred, np.abs(signed) / np.abs(signed).max()]
    if min(-signed[0], signed[-1]) > 0.1 * np.abs(signed).max():
        columns += [column * np.sign(signed) for column in columns[1:]]
    basis, known = np.column_stack(columns), np.isfinite(values)
    return basis @ np.linalg.lstsq(basis[known], values[known])[0]


def _noise(residual: Array) -> float:
    """From differences three points apart, which see most of a lock-in's correlated noise."""
    known = residual[np.isfinite(residual)]
    bends = known[6:] - 2 * known[3:-3] + known[:-6]
    return float(np.median(np.abs(bends)) / 0.6745 / np.sqrt(6))
