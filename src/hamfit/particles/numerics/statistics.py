"""Quantum statistics, and sums over momenta and unseen axes. Units have ħ = m = 1."""

from math import gamma

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import factorial, zeta

from hamfit.core.arrays import Array

# A table starts this many kT below zero. Its sums lack what lies lower, so it is used from the
# second number on.
_FIRST, _TRUSTED = 22, 13
_N_POINTS = 1536
_ORDERS = np.arange(24)
_NEAR_ONE = zeta(1.5 - _ORDERS) / factorial(_ORDERS)


def table_points(thermal_energy: float, top: float) -> tuple[Array, Array]:
    """Evenly spaced local chemical potentials, and those at which their sums can be trusted."""
    points = np.linspace(-_FIRST * thermal_energy, top, _N_POINTS)
    return points, points > -_TRUSTED * thermal_energy


def integrated(potentials: Array, values: Array, n_axes: int, frequency: float = 0) -> Array:
    """∫ f(μ − ω²r²/2) dⁿr over the axes of a round harmonic trap, from f on a table.

    A momentum, ∫ f(μ − p²/2) dp/2π, is such an axis with ω = 2π. The rule is exact for an f that
    is linear between the points.
    """
    if not n_axes:
        return values
    power, steps = n_axes / 2, np.arange(-1, len(values) + 1).clip(0)
    weights = np.diff(steps ** (power + 1), 2) / gamma(power + 2)
    size = (2 * np.pi * (potentials[1] - potentials[0]) / frequency**2) ** power
    return size * np.convolve(values, weights)[: len(values)]


def bose_function(exponent: Array) -> Array:
    """Li_{3/2}(exp(−|exponent|)), by its series in the fugacity, or Robinson's near 1."""
    depth = np.abs(exponent)
    near = polyval(-np.minimum(depth, 1), _NEAR_ONE) - 2 * np.sqrt(np.pi * depth)
    fugacity = np.exp(-depth)
    return np.where(depth < 1, near, fugacity * polyval(fugacity, (_ORDERS + 1) ** -1.5))
