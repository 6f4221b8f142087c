"""Broadened steps, summed through their Fourier transforms.

A level at E whose peak in d²I/dV² has the transform φ(t) adds, over both polarities,

    1 + (2/π) ∫₀^∞ Im[φ(t) exp(−iEt)] cos(Vt) dt / t.

Lifetime, temperature, modulation and overshoot are all factors of φ, so any mixture of them
costs the same, on any bias grid.
"""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.constants import BOLTZMANN


class StepTransform:
    """The midpoint rule for that integral. Each step has an image `period` away."""

    def __init__(self, bias: Array, period: float) -> None:
        self._bias, self.spacing = bias, 2 * np.pi / period
        self._cosines = np.empty((0, len(bias)))

    def times(self, until: float) -> Array:
        return (np.arange(int(until / self.spacing) + 1) + 0.5) * self.spacing

    def __call__(self, transform: Array, first: int = 0) -> Array:
        """The integral for Im[...] on the last axis, sampled at `times` from index `first` on."""
        count = transform.shape[-1]
        if first or count > len(self._cosines):
            times = (first + np.arange(count)[:, None] + 0.5) * self.spacing
            cosines = np.cos(times * self._bias) * (2 * self.spacing / np.pi / times)
            if first:
                return transform @ cosines
            self._cosines = cosines
        flat = np.ascontiguousarray(transform).reshape(-1, count) @ self._cosines[:count]
        return flat.reshape(*transform.shape[:-1], -1)


def blur(times: Array, temperature: float, modulation: float) -> Array:
    """φ of the thermal step, 5.44 kT wide, and of a lock-in's semicircle of that peak amplitude."""
    x = np.clip(np.pi * BOLTZMANN * temperature * times, 1e-8, 300)
    factor = (x / np.sinh(x)) ** 2
    if modulation:
        from scipy.special import j1

        factor *= 2 * j1(modulation * times) / (modulation * times)
    return factor


def blur_width(temperature: float, modulation: float) -> float:
    """The standard deviation of that blur, in meV."""
    return float(np.hypot(np.pi * BOLTZMANN * temperature * (2 / 3) ** 0.5, modulation / 2))
