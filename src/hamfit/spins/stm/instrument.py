"""The microscope, and the spectra that it would record."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arguments import is_number, number, wrong
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.excitations import Excitations, Triples, Window
from hamfit.spins.stm.effect import check_condition
from hamfit.spins.stm.effects import EFFECTS
from hamfit.spins.stm.grid import Conditions, Grid
from hamfit.spins.stm.signal import Signal
from hamfit.spins.stm.steps import blur_width

MAX_POINTS = 100_000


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

    @property
    def third_order(self) -> bool:
        return bool(self.kondo)

    def record(self, excitations: Excitations, triples: list[Triples] | None = None) -> Spectra:
        bias, energies = np.asarray(self.bias, dtype=float), excitations.energies
        # Far above the window a level shows only its Lorentzian tail, which no blur changes.
        far = self.window.max_energy + 30 * self.window.resolution
        is_plain = not (self.temperature or self.modulation or self.kondo)
        closed = is_plain | (np.abs(energies) >= far)
        didv = self._lorentzian(bias, energies[closed], excitations.weights[:, closed])
        if not is_plain:
            didv += self._composed(bias, excitations, triples, far)
        if self.noise:
            didv += np.random.default_rng(self.seed).normal(0, self.noise, didv.shape)
        return Spectra(bias, didv, source="simulated", notes=(f"Solver: {excitations.solver}.",))

    def _lorentzian(self, bias: Array, energies: Array, weights: Array) -> Array:
        # The two polarities' arctangents, added as the argument of one product.
        levels, width = energies[:, None], max(self.width, 1e-100)
        pieces = [
            weights @ np.arctan2(-2 * width * levels, piece**2 + (width**2 - levels**2))
            for piece in np.array_split(bias, 1 + len(bias) * len(levels) // 1_000_000)
        ]
        return weights.sum(axis=1, keepdims=True) + np.hstack(pieces) / np.pi

    def _composed(
        self, bias: Array, excitations: Excitations, triples: list[Triples] | None, far: float
    ) -> Array:
        window, near = self.window, np.abs(excitations.energies) < far
        energies, weights = excitations.energies[near], excitations.weights[:, near]
        conditions = Conditions(1.0, window.resolution, 0.0, self.temperature, self.modulation)
        period = 3 * (window.max_energy + np.abs(energies).max(initial=0)) + 60 * window.resolution
        grid = Grid(np.abs(bias), conditions, np.array([1 - 1e-12, 1]) * far, period)
        numbers = {"kondo": self.kondo, "cutoff": self.cutoff} if self.kondo else {}
        values = {name: np.array([x]) for name, x in (numbers | {"lifetime": self.width}).items()}
        values["gain"] = np.ones((len(weights), 1))
        steps = Signal(grid, EFFECTS, values, excitations, triples).spectra(np.sign(bias))
        # Euler and Maclaurin's correction for the kink of exp(−Γ|t|) at zero.
        heights = 1 - energies * self.width * grid.transform.spacing**2 / (12 * np.pi)
        return steps + (weights @ heights)[:, None]
