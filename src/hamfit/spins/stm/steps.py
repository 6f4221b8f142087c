"""Broadened steps, summed through their Fourier transforms.

A level at E whose peak in d²I/dV² has the transform φ(t) adds, over both polarities,

    1 + (2/π) ∫₀^∞ Im[φ(t) exp(−iEt)] cos(Vt) dt / t.

Lifetime, temperature, modulation and overshoot are all factors of φ, so any mixture of them
costs the same, on any bias grid. Where the polarities' φ differ, their mean gives this even part,
and half their difference gives the odd part, with Re and sin.
"""

from collections.abc import Callable

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.constants import BOLTZMANN

# More times × biases than this are summed piece by piece.
_LARGEST_TABLE = 4_000_000


class StepTransform:
    """The midpoint rule for that integral. Each step has an image `period` away."""

    def __init__(self, bias: Array, period: float) -> None:
        self._bias, self.period, self.spacing = bias, period, 2 * np.pi / period
        self._cosines = np.empty((0, len(bias)))

    def times(self, until: float) -> Array:
        return (np.arange(int(until / self.spacing) + 1) + 0.5) * self.spacing

    def even(self, transform: Array) -> Array:
        """The integral, for a transform that is sampled at `times` on its last axis."""
        count = transform.shape[-1]
        if count * len(self._bias) > _LARGEST_TABLE:
            return self._in_pieces(transform.imag, np.real)
        if count > len(self._cosines):
            self._cosines = self._table(np.arange(count), np.real)
        flat = np.ascontiguousarray(transform.imag).reshape(-1, count) @ self._cosines[:count]
        return flat.reshape(*transform.shape[:-1], -1)

    def odd(self, transform: Array) -> Array:
        return self._in_pieces(transform.real, np.imag)

    def energies(self, count: int) -> Array:
        """`count` evenly spaced energies across one period, for `of`."""
        return (np.arange(count) + 0.5 - count / 2) * self.period / count

    def of(self, curves: Array, times: Array) -> Array:
        """The transform of a conductance that ends at zero, from its means around `energies`."""
        count = curves.shape[-1]
        sums = np.fft.rfft(curves, 2 * count)[..., 1 : 2 * len(times) : 2]
        step = self.period / count
        widths = step / np.sinc(times * step / (2 * np.pi))
        return sums * (1j * times * widths * np.exp(0.5j * times * (self.period - step)))

    def _table(self, indices: Array, part: Callable[[Array], Array]) -> Array:
        times = (indices + 0.5) * self.spacing
        return (part(phases(-self._bias, times)) * (2 * self.spacing / np.pi / times)).T

    def _in_pieces(self, values: Array, part: Callable[[Array], Array]) -> Array:
        count = values.shape[-1]
        pieces = np.array_split(np.arange(count), 1 + count * len(self._bias) // _LARGEST_TABLE)
        return sum((values[..., piece] @ self._table(piece, part) for piece in pieces), np.zeros(1))


def phases(energies: Array, times: Array) -> Array:
    """exp(−iEt). The times are evenly spaced, so a running product replaces most exponentials."""
    spacing = (times[-1] - times[0]) / max(len(times) - 1, 1)
    factors = np.repeat(np.exp(-1j * spacing * energies)[:, None], len(times), axis=1)
    factors[:, 0] = np.exp(-1j * times[0] * energies)
    return np.cumprod(factors, axis=1, out=factors)


def fermi_edge(times: Array, temperature: float) -> Array:
    """The transform of one metal's edge."""
    x = np.clip(np.pi * BOLTZMANN * temperature * times, 1e-8, 300)
    return x / np.sinh(x)


def blur_width(temperature: float, modulation: float) -> float:
    """The standard deviation of the blur from both, in meV."""
    return float(np.hypot(np.pi * BOLTZMANN * temperature * (2 / 3) ** 0.5, modulation / 2))
