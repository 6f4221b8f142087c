"""The microscope, and the spectra that it would record."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arguments import is_number, number, wrong
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.stm.effect import MAX_STATED_GAP, Values, check_condition
from hamfit.spins.stm.effects import EFFECTS
from hamfit.spins.stm.effects.asymmetry import magnetoresistance
from hamfit.spins.stm.effects.pickup import WeightedSum, log_shares
from hamfit.spins.stm.elements import Elements
from hamfit.spins.stm.grid import Conditions, Grid
from hamfit.spins.stm.signal import Signal
from hamfit.spins.stm.steps import blur_width

MAX_POINTS = 100_000
# With these numbers alone the steps have a closed form.
_NO_BLUR = {"lifetime", "gain", "weights"}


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
    scattering: float = 0.0
    """U in the amplitude U + ½ σ·S. It adds an elastic 4U²/3, and with `kondo` an asymmetry."""
    polarisation: float = 0.0
    """The tip's, from −1 to 1: positive if it is magnetised along the field, or else along z."""
    pumping: float = 0.0
    """The conductance from tip to sample over that from the sample to itself. 0 is equilibrium."""
    tip_gap: float = 0.0
    """A superconducting tip's gap, in meV."""
    sample_gap: float = 0.0
    dynes: float = 0.02
    """The broadening of both gaps, in meV."""
    weights: ArrayLike | None = None
    """Each site's share in the one spectrum that is then recorded."""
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
        for name, limit in (("scattering", 1000), ("polarisation", 1)):
            check_condition(f"size of {name}", abs(number(name, getattr(self, name))), limit, "")
        for name in ("tip_gap", "sample_gap", "dynes"):
            check_condition(name, getattr(self, name), MAX_STATED_GAP, "meV")
        check_condition("pumping", self.pumping, 1e6, "")
        check_condition("noise", self.noise, 1000, "")

    @cached_property
    def window(self) -> Window:
        reach = float(np.abs(np.asarray(self.bias)).max())
        resolution = self.width + blur_width(self.temperature, self.modulation)
        return Window(reach, max(resolution, 1e-4 * reach), self.temperature)

    def record(self, excitations: Excitations, elements: Elements) -> Spectra:
        bias, values = np.asarray(self.bias, dtype=float), self._values(len(excitations.weights))
        excitations = self._with_elastic_channel(excitations, elements)
        energies, weights = excitations.energies, excitations.weights
        if self.weights is not None:
            weights = WeightedSum().value(weights, values)
        # Far above the window a level shows only its Lorentzian tail, which no blur changes.
        far = self.window.max_energy + 30 * self.window.resolution
        is_plain = not (self.temperature or self.modulation or values.keys() - _NO_BLUR)
        closed = is_plain | (np.abs(energies) >= far)
        didv = self._lorentzian(bias, energies[closed], weights[:, closed])
        if not is_plain:
            grid = self._grid(bias, np.abs(energies[~closed]).max(initial=0), far)
            didv += Signal(grid, EFFECTS, values, excitations, elements).spectra(np.sign(bias))
            # Euler and Maclaurin's correction for the kink of exp(−Γ|t|) at zero.
            heights = 1 - energies * self.width * grid.transform.spacing**2 / (12 * np.pi)
            didv += (weights @ (heights * ~closed))[:, None]
        didv = didv if self.weights is None else didv[:1]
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

    def _values(self, n_sites: int) -> Values:
        """The numbers of the effects that act."""
        numbers: dict[str, ArrayLike] = {"lifetime": self.width, "gain": np.ones((n_sites, 1))}
        if self.kondo:
            numbers |= {"kondo": self.kondo, "cutoff": self.cutoff}
        if self.kondo and self.scattering:
            numbers["scattering"] = self.kondo * self.scattering
        if self.polarisation:
            numbers["polarisation"] = self.polarisation
        if self.pumping:
            product = self.scattering * self.polarisation
            numbers |= {"pumping": np.log(self.pumping), "pumping_up": product}
        if self.tip_gap or self.sample_gap:
            numbers |= {"gap": [self.tip_gap, self.sample_gap], "dynes": np.log(self.dynes + 1e-12)}
        if self.weights is not None:
            numbers["weights"] = log_shares(self.weights, n_sites)
        return {name: np.atleast_1d(np.asarray(x, dtype=float)) for name, x in numbers.items()}

    def _with_elastic_channel(self, excitations: Excitations, elements: Elements) -> Excitations:
        weights = np.full(len(excitations.weights), 4 / 3 * self.scattering**2)
        tip = self.scattering * self.polarisation * elements.tip_axis
        for site, states in enumerate(elements.under_tip if tip.any() else ()):
            weights[site] += magnetoresistance(states, site, tip) @ states.populations
        return replace(
            excitations,
            energies=np.append(excitations.energies, 0),
            weights=np.column_stack([excitations.weights, weights]),
        )

    def _grid(self, bias: Array, highest: float, far: float) -> Grid:
        window, gaps = self.window, self.tip_gap + self.sample_gap
        conditions = Conditions(1.0, window.resolution, 0.0, self.temperature, self.modulation)
        # The tails of lifetimes and gaps must have died away before a step's image begins.
        period = 3 * (window.max_energy + highest) + 60 * (window.resolution + gaps)
        return Grid(np.abs(bias), conditions, np.array([1 - 1e-12, 1]) * far, period)
