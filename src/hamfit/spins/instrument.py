"""The microscope, and the spectra that it would record."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.steps import StepTransform, blur, blur_width

MAX_POINTS = 100_000


def check_condition(name: str, value: float, limit: float, unit: str) -> None:
    if not 0 <= value <= limit:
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
    noise: float = 0.0
    """The standard deviation of white noise."""
    seed: int = 0

    def __post_init__(self) -> None:
        bias = np.asarray(self.bias, dtype=float)
        if bias.ndim != 1 or not 1 < bias.size <= MAX_POINTS or not np.isfinite(bias).all():
            raise HamfitError(f"The bias must be a list of 2 to {MAX_POINTS:,} finite numbers.")
        check_condition("temperature", self.temperature, 1000, "K")
        check_condition("modulation", self.modulation, 1000, "mV")
        check_condition("width", self.width, 1000, "meV")
        check_condition("noise", self.noise, 1000, "")

    @property
    def window(self) -> Window:
        reach = float(np.abs(np.asarray(self.bias)).max())
        resolution = self.width + blur_width(self.temperature, self.modulation)
        return Window(reach, max(resolution, 1e-4 * reach), self.temperature)

    def record(self, excitations: Excitations) -> Spectra:
        bias = np.asarray(self.bias, dtype=float)
        visible = excitations.weights.max(axis=0) > 1e-10
        energies, weights = excitations.energies[visible], excitations.weights[:, visible]
        steps = self._blurred if self.temperature or self.modulation else self._lorentzian
        pieces = np.array_split(bias, 1 + len(bias) // 2000)
        didv = np.hstack([steps(piece, energies, weights) for piece in pieces])
        if self.noise:
            didv += np.random.default_rng(self.seed).normal(0, self.noise, didv.shape)
        return Spectra(bias, didv, source="simulated")

    def _lorentzian(self, bias: Array, energies: Array, weights: Array) -> Array:
        angles = sum(np.arctan2(sign * bias - energies[:, None], self.width) for sign in (1, -1))
        return weights @ (1 + angles / np.pi)

    def _blurred(self, bias: Array, energies: Array, weights: Array) -> Array:
        window = self.window
        period = 3 * (window.max_energy + np.abs(energies).max()) + 60 * window.resolution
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
