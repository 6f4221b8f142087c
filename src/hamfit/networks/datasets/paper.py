"""The maps of Lupi et al., "Learning inhomogeneous Heisenberg Hamiltonians in nanographene spin
chains": ideal ones, and the experiment-like ones that they train on. A full step is 0.25.
"""

import numpy as np
from scipy import fft

from hamfit.core.arrays import Array

BIAS = np.linspace(0, 100, 200, dtype=np.float32)
PEAK_WIDTH = 0.35
_REACH = 12


def ideal(energies: Array, weights: Array, bias: Array = BIAS) -> Array:
    """Narrow Gaussian peaks in d²I/dV², integrated by the trapezoid rule.

    `energies` is [chain ×] level, `weights` is [chain ×] site × level, and the result is
    [chain ×] site × bias.
    """
    return _resampled(_integrated(energies, weights, bias), bias)


def distorted(energies: Array, weights: Array, rng: np.random.Generator, bias: Array) -> Array:
    """Each site with its own offset, Lorentzian blur, noise and drift. The paper keeps 0-50 mV."""
    didv = _integrated(energies, weights, bias)

    def each_site(low: float, high: float) -> Array:
        return rng.uniform(low, high, (*didv.shape[:-1], 1)).astype(np.float32)

    didv = _resampled(_blurred(didv, each_site(0.5, 2)), bias) + each_site(0.009, 0.016)
    noise = 0.002 * np.linspace(0.6, 1.2, len(bias), dtype=np.float32)
    didv += noise * rng.standard_normal(didv.shape, np.float32)
    passed = didv > each_site(0.1, 1.2) * didv.mean(axis=-1, keepdims=True)
    since = np.arange(len(bias), dtype=np.float32) - passed.argmax(-1)[..., None].astype(np.float32)
    return didv + each_site(3.2e-5, 5.1e-5) * each_site(1.5, 3) * np.maximum(since, 0)


def _integrated(energies: Array, weights: Array, bias: Array) -> Array:
    """On as much of the paper's grid as `bias` and the blur reach."""
    grid = BIAS[: np.searchsorted(BIAS, bias[-1]) + _REACH + 1]
    seen = (energies < grid[-1] + 6 * PEAK_WIDTH).reshape(-1, energies.shape[-1]).any(axis=0)
    distance = (grid - energies[..., seen, None].astype(np.float32)) / PEAK_WIDTH
    # The ceiling keeps the exponential clear of slow denormal numbers.
    peaks = weights[..., seen].astype(np.float32) @ np.exp(-0.5 * np.minimum(distance**2, 60))
    area = float(grid[1] / (PEAK_WIDTH * np.sqrt(2 * np.pi)))
    return area * (np.cumsum(peaks, axis=-1) - (peaks + peaks[..., :1]) / 2)


def _blurred(didv: Array, half_widths: Array) -> Array:
    """With a Lorentzian, in grid points, cut at six half-widths."""
    offsets = np.arange(-_REACH, _REACH + 1, dtype=np.float32) / half_widths
    kernels = (np.abs(offsets) <= 6) / (1 + offsets**2)
    kernels /= kernels.sum(axis=-1, keepdims=True)
    padded = np.pad(didv, [(0, 0)] * (didv.ndim - 1) + [(_REACH, _REACH)], mode="edge")
    size = fft.next_fast_len(padded.shape[-1], real=True)
    product = fft.rfft(padded, size) * fft.rfft(kernels, size)
    return fft.irfft(product, size)[..., 2 * _REACH : padded.shape[-1]]


def _resampled(didv: Array, bias: Array) -> Array:
    places = np.asarray(bias, np.float32) / BIAS[1]
    below = np.minimum(places.astype(int), didv.shape[-1] - 2)
    above = (places - below).astype(np.float32)
    return didv[..., below] * (1 - above) + didv[..., below + 1] * above
