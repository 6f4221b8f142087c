"""The exchange and correlation potentials of the usual density functionals, in atomic units."""

import numpy as np

from hamfit.core.arrays import Array

# Of Chachiyo's formula for the uniform gas's correlation energy.
_A, _B = (np.log(2) - 1) / (2 * np.pi**2), 20.4562557
# Of Perdew, Burke and Ernzerhof's gradient corrections.
_KAPPA, _MU, _BETA, _GAMMA = 0.804, 0.21951, 0.066725, 0.031091
# Relative, for the derivatives of an energy density.
_STEP = 1e-6


def local_exchange(density: Array) -> Array:
    return -((3 * density / np.pi) ** (1 / 3))


def local_correlation(density: Array) -> Array:
    energy, nudged = (_uniform_correlation(density * factor) for factor in (1, 1 + _STEP))
    return energy + (nudged - energy) / _STEP


def gradient_corrections(r: Array, density: Array) -> Array:
    """What PBE adds to local exchange, and to local correlation, in a sphere. Two rows."""
    slope = np.gradient(np.log(density), r) * density
    energy = _gradient_energies(density, slope)
    by_density = (_gradient_energies(density * (1 + _STEP), slope) - energy) / (_STEP * density)
    by_slope = (_gradient_energies(density, slope * (1 + _STEP)) - energy) / (_STEP * slope)
    return by_density - np.gradient(r**2 * by_slope, r, axis=1) / r**2


def _uniform_correlation(density: Array) -> Array:
    inverse_radius = (4 * np.pi * density / 3) ** (1 / 3)
    return _A * np.log1p(_B * inverse_radius * (1 + inverse_radius))


def _gradient_energies(density: Array, slope: Array) -> Array:
    fermi = (3 * np.pi**2 * density) ** (1 / 3)
    s2 = (slope / (2 * fermi * density)) ** 2
    exchange = 0.75 * local_exchange(density) * _MU * s2 / (1 + _MU * s2 / _KAPPA)
    t2 = s2 * np.pi * fermi / 4
    at2 = t2 * _BETA / _GAMMA / np.expm1(-_uniform_correlation(density) / _GAMMA)
    correlation = _GAMMA * np.log1p(_BETA / _GAMMA * t2 * (1 + at2) / (1 + at2 + at2**2))
    return density * np.array([exchange, correlation])
