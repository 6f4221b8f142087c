"""The microscope, and the spectra that it would record."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arguments import is_number, number, wrong
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Excitations, Triples, Window
from hamfit.spins.stm.steps import StepTransform, blur, blur_width
from hamfit.spins.stm.third_order import conductance

MAX_POINTS = 100_000


def check_condition(name: str, value: float, limit: float, unit: str) -> None:
    if not 0 <= number(name, value) <= limit:
        raise HamfitError(f"The {name} is {value:g} {unit}; it must be from 0 to {limit:g} {unit}.")


@dataclass(frozen=True, eq=False)
class STM:
    """Measurement conditions. A full step of S = 1/2 is 0.25."""

    bias: ArrayLike
    """In mV."""
    _: KW_ONLY
    temperature: float = 0.0
    """In K. It broadens the steps and occupies excited levels."""
    modulation: float = 0.0
    """The lock-in's peak amplitude, in mV."""
    width: float = 0.0
    """The Lorentzian half-width of each level, in meV."""
    kondo: float = 0.0
    """The coupling to the substrate, −Jρ, for third-order tunnelling. Typically 0.02 to 0.1."""
    cutoff: float = 100.0
    """The bandwidth ω₀ in the third-order logarithm, in meV."""
    noise: float = 0.0
    """The standard deviation of white noise."""
    seed: int = 0

    def __post_init__(self) -> None:
        try:
            bias = np.asarray(self.bias, dtype=float)
        except (TypeError, ValueError):
            raise wrong("bias", self.bias, "a list of numbers") from None
        if isinstance(self.seed, str | float) or (is_number(self.seed) and self.seed < 0):
            raise wrong("seed", self.seed, "a whole number from 0 up")
        if bias.ndim != 1 or not 1 < bias.size <= MAX_POINTS or not np.isfinite(bias).all():
            raise HamfitError(f"The bias must be a list of 2 to {MAX_POINTS:,} finite numbers.")
        check_condition("temperature", self.temperature, 1000, "K")
        check_condition("modulation", self.modulation, 1000, "mV")
        check_condition("width", self.width, 1000, "meV")
        check_condition("size of kondo", abs(number("kondo", self.kondo)), 1, "")
        check_condition("cutoff", self.cutoff, 1e6, "meV")
        check_condition("noise", self.noise, 1000, "")

    @cached_property
    def window(self) -> Window:
        reach = float(np.abs(np.asarray(self.bias)).max())
        resolution = self.width + blur_width(self.temperature, self.modulation)
        return Window(reach, max(resolution, 1e-4 * reach), self.temperature)

    def record(self, excitations: Excitations, triples: list[Triples] | None = None) -> Spectra:
        bias = np.asarray(self.bias, dtype=float)
        visible = excitations.weights.max(axis=0) > 1e-10
        energies, weights = excitations.energies[visible], excitations.weights[:, visible]
        didv = np.empty((len(weights), len(bias)))
        for first in range(0, len(bias), 2000):
            piece = bias[first : first + 2000]
            didv[:, first : first + 2000] = self._steps(piece, energies, weights)
        if triples:
            didv += self.kondo * self._third_order(bias, triples)
        if self.noise:
            didv += np.random.default_rng(self.seed).normal(0, self.noise, didv.shape)
        return Spectra(bias, didv, source="simulated", notes=(f"Solver: {excitations.solver}.",))

    def _steps(self, bias: Array, energies: Array, weights: Array) -> Array:
        if not (self.temperature or self.modulation):
            return self._lorentzian(bias, energies, weights)
        # Far above the window a level shows only its Lorentzian tail, which the blur leaves alone.
        far = np.abs(energies) > self.window.max_energy + 30 * self.window.resolution
        tails = self._lorentzian(bias, energies[far], weights[:, far])
        return tails + self._blurred(bias, energies[~far], weights[:, ~far])

    def _lorentzian(self, bias: Array, energies: Array, weights: Array) -> Array:
        # The two polarities' arctangents, added as the argument of one product.
        levels, width = energies[:, None], max(self.width, 1e-100)
        angles = np.arctan2(-2 * width * levels, bias**2 + (width**2 - levels**2))
        return weights.sum(axis=1, keepdims=True) + weights @ angles / np.pi

    def _blurred(self, bias: Array, energies: Array, weights: Array) -> Array:
        window = self.window
        period = 3 * (window.max_energy + np.abs(energies).max(initial=0)) + 60 * window.resolution
        transform = StepTransform(bias, period)
        # The semicircle's transform only decays as a power, and sharper steps than 1/10,000
        # of the range are beyond any measurement.
        decay = self.width + np.pi * BOLTZMANN * self.temperature + self.modulation / 20
        times = transform.times(12 / max(decay, 1e-4 * window.max_energy))
        # The constant is Euler and Maclaurin's correction for the kink of exp(−Γ|t|) at zero.
        constant = 1 - energies * self.width * transform.spacing**2 / (12 * np.pi)
        didv = np.repeat((weights @ constant)[:, None], len(bias), axis=1)
        for first in range(0, len(times), 2048):
            t = times[first : first + 2048]
            shape = np.exp(-self.width * t) * blur(t, self.temperature, self.modulation)
            didv -= transform(weights @ np.sin(energies[:, None] * t) * shape, first)
        return didv

    def _third_order(self, bias: Array, triples: list[Triples]) -> Array:
        """On an even grid from zero, where a cosine transform applies the blur."""
        from scipy.fft import dct, idct

        spread = blur_width(self.temperature, self.modulation)
        reach = self.window.max_energy + 10 * spread
        # The logarithm needs some width to be sampled; this one changes its peak by under 2%.
        width = max(self.width, spread / 40, reach / 20_000)
        grid = (np.arange(int(3 * reach / width) + 2) + 0.5) * width / 3 if spread else bias
        curves = conductance(triples, grid, lambda energy: 0 * energy + width, self.cutoff)
        if not spread:
            return curves
        times = np.pi * (np.arange(len(grid)) + 1e-9) / (len(grid) * width / 3)
        blurred = idct(dct(curves) * blur(times, self.temperature, self.modulation))
        return np.array([np.interp(np.abs(bias), grid, curve) for curve in blurred])
