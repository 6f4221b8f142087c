"""What no parameter describes: the noise, and each site's own departure from the model."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.mixed_model import VarianceModel
from hamfit.fitting.noise import matern
from hamfit.spins.fit.sharp_steps import sampling_variance
from hamfit.spins.fit.symmetrisation import Symmetrised
from hamfit.spins.stm.layout import Layout

# No point is known better than this share of the amplitude. Below it the fit would chase the
# solver's error and the sampling of sharp steps.
_FLOOR = 1e-3
# Lengths of the smooth departures, in units of the energy scale.
_LENGTHS = (0.12, 0.35, 1.2)
# Beyond these fractions of the amplitude, noise and departures are implausible.
_MOST_NOISE, _MOST_DEPARTURE = 0.3, 0.05
# Departures and free corrections start at these small variances, or they would take on what the
# widths and overshoots should explain.
_FIRST_DEPARTURES, _FIRST_SHARE = [4e-6, 3e-5, 1e-4], 0.003
# Where nothing is learnt: the least noise, in rises, and the length of the one departure.
_PESSIMISTIC, _ROUGH_LENGTH = 0.015, 0.8


def variance_model(
    data: Symmetrised, layout: Layout, n_unknowns: int, scale: float
) -> tuple[VarianceModel, Array]:
    """The sources of error, and a first guess at their log variances.

    Noise is white or passed through the lock-in's filter, which acts on neighbouring points
    whatever their spacing. Every source comes flat and growing with the bias.
    """
    index = np.arange(len(data.bias))
    lags = np.abs(index[:, None] - index)
    per_point = np.sqrt(data.counts.min() / data.counts)
    noises = [1.0 * (lags == 0), np.exp(-0.5 * (lags / 0.9) ** 2), np.exp(-lags / 3)]
    kernels = [kernel * np.outer(per_point, per_point) for kernel in noises]
    kernels += [matern(data.bias, length * scale) for length in _LENGTHS]
    growth = data.bias / (2 * scale)
    kernels += [kernel * np.outer(growth, growth) for kernel in kernels]

    groups = np.zeros((n_unknowns + len(layout.mean), len(layout.learnt)), dtype=bool)
    for column, name in enumerate(layout.learnt):
        groups[n_unknowns:, column] = layout.pack({name: 1.0}) > 0
    # The longest departure is the junction's own, whatever the theory.
    sizes = np.append(
        np.full(3, _MOST_NOISE), _MOST_DEPARTURE * layout.setting.leeway ** np.array([1, 1, 0])
    )
    ceilings = np.append(np.tile(sizes**2, 2), np.ones(len(layout.learnt)))
    floor = _FLOOR**2 + sampling_variance(data.bias, data.values, data.unresolved)
    rows = _relative_noise(data)
    model = VarianceModel(np.array(kernels), floor, data.observed, groups, ceilings, rows)

    white = max(point_noise(data) ** 2, 1e-7)
    guess = np.tile([white / 2] * 3 + _FIRST_DEPARTURES, 2)
    shares = np.full(len(layout.learnt), _FIRST_SHARE)
    return model, np.append(np.log(np.append(guess, shares)), rows)


def _relative_noise(data: Symmetrised) -> Array:
    """Each site's log variance over the typical one's, from the scatter between its sweeps."""
    known = data.observed.any(axis=1) & (data.noise[:, 0] > 0)
    logs = np.zeros(len(known))
    logs[known] = np.log((data.noise / data.rises)[known, 0] ** 2 + _FLOOR**2)
    return np.where(known, logs - logs.sum() / max(known.sum(), 1), 0)


def fixed_variances(
    data: Symmetrised, scale: float, n_parameters: int, smooth: float
) -> tuple[VarianceModel, Array]:
    """Pessimistic white noise, which keeps the minima wide, and `smooth` departures."""
    covariance = (_PESSIMISTIC**2 + point_noise(data) ** 2) * np.eye(len(data.bias))
    covariance += smooth**2 * matern(data.bias, _ROUGH_LENGTH * scale)
    no_groups = np.zeros((n_parameters, 0), dtype=bool)
    model = VarianceModel(covariance[None], 0.0, data.observed, no_groups, np.ones(1))
    return model, np.zeros(1 + len(data.values))


def point_noise(data: Symmetrised) -> float:
    """The scatter from point to point, robust against the steps."""
    bends = np.abs(np.diff(data.values, 2, axis=1))
    bends = bends[np.isfinite(bends)]
    return float(np.median(bends) / 0.6745 / np.sqrt(6)) if bends.size else 0.01
