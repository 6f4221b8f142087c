"""From stored levels to spectra as a microscope would give them, many chains at once.

This costs far less than solving a chain, so training measures every chain anew each time.
Pick-up and the dip are the fit's own. The steps are drawn from wider families than the fit has,
in single precision, so that a network does not inherit its line shape.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from hamfit.core.arrays import Array
from hamfit.networks.datasets import paper
from hamfit.networks.datasets.chains import Solved
from hamfit.networks.datasets.recipe import Instrument, Range
from hamfit.spins.stm.effects.backgrounds import dip
from hamfit.spins.stm.effects.pickup import Pickup
from hamfit.spins.stm.steps import blur_width

# Any scale will do for the varied instrument. This one keeps its numbers those of nanographenes.
_TYPICAL = 38.0


@dataclass(frozen=True, eq=False)
class Measured:
    bias: Array
    didv: Array
    """Chain × site × bias."""
    couplings: Array


def measure(chains: Solved, instrument: Instrument, rng: np.random.Generator) -> Measured:
    """The chains on the instrument's own grid. "varied" stands in for itself as a default lab."""
    bias = instrument.bias.astype(np.float32)
    if instrument.kind == "ideal":
        didv = paper.ideal(chains.energies, chains.weights, bias)
    elif instrument.kind == "paper":
        didv = paper.distorted(chains.energies, chains.weights, rng, bias)
    else:
        didv = _in_a_lab(chains, instrument, _Draws(rng, len(chains)))
    return Measured(bias, didv, chains.couplings)


def measure_anyhow(chains: Solved, rng: np.random.Generator) -> Measured:
    """With a random instrument, window and grid. The chains come back at another energy scale."""
    scatter = np.exp(rng.normal(0, 0.06, len(chains)))
    chains = chains.stretched(scatter * _TYPICAL / np.sqrt(np.mean(chains.couplings**2, axis=1)))
    choice = rng.random()
    if choice < 0.42:
        return measure(chains, Instrument(kind="paper", max_bias=rng.triangular(42, 50, 60)), rng)
    if choice < 0.5:
        kind = "paper" if choice < 0.46 else "ideal"
        chains = chains.stretched(np.full(len(chains), _log_uniform(rng, 0.5, 1.3)))
        return measure(chains, Instrument(kind=kind, max_bias=min(rng.uniform(45, 130), 100)), rng)
    window = _log_uniform(rng, *((1.2, 3.6) if rng.random() < 0.8 else (0.7, 14)))
    points = np.clip(window * _log_uniform(rng, 12, 160), 24, 384)
    # From textbook steps to rougher ones than any measured so far.
    roughness = rng.choice([0, 0.3, 0.6, 1], p=[0.12, 0.15, 0.25, 0.48])
    instrument = Instrument(
        max_bias=window * _TYPICAL,
        points=fft.prev_fast_len(int(points), real=True),
        width=(0.2 + 0.7 * roughness, 3 + roughness if rng.random() < 0.85 else 9),
        noise=(0.0002 + 0.001 * roughness, 0.025),
        widening=(0.0, 0.16 * roughness),
        overshoot=(0.0, 0.8 * roughness),
        pick_up=(-0.18 * roughness**2, 0.12 * roughness),
        background=(0.0, 0.04 * roughness),
    )
    return measure(chains, instrument, rng)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


class _Draws:
    """Random numbers in single precision, one for each chain unless a shape is given."""

    def __init__(self, rng: np.random.Generator, n_chains: int) -> None:
        self._rng, self._n_chains = rng, n_chains

    def within(self, ends: Range, rows: int = 1) -> Array:
        fractions = self._rng.random((self._n_chains, rows, 1), np.float32)
        return ends[0] + (ends[1] - ends[0]) * fractions

    def sized(self, ends: Range) -> Array:
        """Evenly in the logarithm, where the range allows it."""
        if not ends[0]:
            return self.within(ends)
        return np.exp(self.within((float(np.log(ends[0])), float(np.log(ends[1])))))

    def normal(self, rows: int = 1, columns: int = 1) -> Array:
        return self._rng.standard_normal((self._n_chains, rows, columns), np.float32)

    def sometimes(self, chance: float) -> Array:
        return self.within((0, 1)) < chance


def _in_a_lab(chains: Solved, instrument: Instrument, draw: _Draws) -> Array:
    bias, n_sites = instrument.bias.astype(np.float32), chains.n_sites
    scale = np.sqrt(np.mean(chains.couplings**2, axis=1))[:, None, None]
    full_step = chains.weights.sum(axis=2, keepdims=True)
    # The half-width at which the step below has the variance of that blur.
    blur = 0.97 * blur_width(instrument.temperature, instrument.modulation)
    width = np.hypot(draw.sized(instrument.width), max(blur, 0.1 * float(bias[1])))
    overshoot, background = draw.within(instrument.overshoot), draw.within(instrument.background)

    seen = (chains.weights.max(axis=(0, 1)) > 0) & (chains.energies.min(axis=0) < 2 * bias[-1])
    energies, weights = chains.energies[:, seen, None], chains.weights[..., seen] / full_step
    weights = _picked_up(weights, draw.within(instrument.pick_up), draw)
    # Tunnelling need not be equally strong at all energies, and least so on a rough background.
    tilt = background * (5 * draw.normal() + 2.5 * draw.normal(n_sites))
    weights *= np.exp(tilt * np.tanh(energies / scale - 1).transpose(0, 2, 1))
    widths = width + draw.within(instrument.widening) * np.abs(energies)
    # No line shape is known exactly, and a wrong one looks like a shift.
    shift = (0.2 * overshoot + 3 * background) * draw.normal()
    shifted = energies + shift * np.minimum(widths, energies)
    steps, overshoots = _steps(bias, shifted, widths, 1 - (blur / width) ** 2, draw)
    # Third-order tunnelling differs from site to site.
    heights = overshoot * (1 + draw.within((0, 0.3)) * draw.normal(n_sites))
    didv = weights @ steps + heights * (weights @ overshoots)

    # A Kondo peak wherever a spin is nearly free, and a zero-bias dip that is no spin excitation.
    free = weights @ np.exp(-np.minimum((energies / (0.06 * scale)) ** 2, 30))
    kondo = overshoot * draw.within((0, 5)) * draw.sometimes(0.6) * free
    didv += kondo / np.sqrt(1 + (bias / (width * draw.sized((0.5, 3)))) ** 2)
    edge = np.minimum(bias / (scale * draw.sized((0.04, 0.16))), 2.5)
    depth = 2 * background * draw.sometimes(0.5) * draw.within((-0.3, 1))
    didv += depth * (1 + 0.5 * draw.normal(n_sites)) * dip(edge)

    times = np.pi * np.arange(len(bias), dtype=np.float32) / bias[-1]
    extra = width * draw.within((0, 0.3)) * draw.within((0, 1), n_sites) * (background > 0)
    didv = fft.idct(fft.dct(didv) * np.exp(-np.minimum(extra * times, 30)))
    didv += background * _background(bias, scale, n_sites, draw)
    didv += draw.sized(instrument.noise) * _noise(len(bias), n_sites, draw)
    return full_step * (didv + draw.within((0.3, 1.2), n_sites)) * draw.within((0.7, 1.3), n_sites)


def _steps(
    bias: Array, energies: Array, widths: Array, own_share: Array, draw: _Draws
) -> tuple[Array, Array]:
    """Chain × level × bias: steps from thermal to Lorentzian, and their logarithmic overshoots."""
    # Temperature and modulation have no long tails: only the level's own width may.
    lorentzian = own_share * np.clip(draw.within((-0.3, 1.3)), 0, 1)
    near = draw.sized((0.8, 6)) ** 2
    far = near * draw.sized((0.7, 20)) ** 2
    height = 1 / np.log1p(far / near)
    # Some of the overshoot begins at the threshold, and the rest is a peak upon it.
    gated = height * np.clip(draw.within((-0.2, 1.2)), 0, 1)
    centred = 0.8 * (height - gated)
    steps = overshoots = np.zeros((), np.float32)
    for polarity in (bias, -bias):
        u = (polarity - energies) / widths
        step = lorentzian / np.pi * np.arctan(u) + (1 - lorentzian) / 2 * np.tanh(0.88 * u) + 0.5
        steps = steps + step
        overshoots = overshoots + (centred + gated * step) * np.log(1 + far / (near + u * u))
    return steps, overshoots


def _picked_up(weights: Array, share: Array, draw: _Draws) -> Array:
    """The tip also tunnels through the sites beside its own, which may add or take away."""
    sides = [share * draw.within((0.3, 1.7), weights.shape[1] - 1) for _ in range(2)]
    before, after = (
        np.pad(sides[0], ((0, 0), (1, 0), (0, 0))),
        np.pad(sides[1], ((0, 0), (0, 1), (0, 0))),
    )
    return Pickup().value(weights, {"pickup": np.concatenate([before, after], axis=2)})


def _background(bias: Array, scale: Array, n_sites: int, draw: _Draws) -> Array:
    """Smooth waves and a slope, partly the tip's and partly each site's own."""
    orders = np.arange(1, 21, dtype=np.float32)
    span = 1.3 * float(bias[-1])
    strengths = 1 / (1 + (np.pi * orders / span * scale * draw.sized((0.15, 1))) ** 2)
    strengths /= np.linalg.norm(strengths, axis=2, keepdims=True)
    waves = draw.normal(1, 20) * draw.within((0, 1.2)) + draw.normal(n_sites, 20)
    slope = (1.5 * draw.normal() + draw.normal(n_sites)) / np.maximum(scale, span / 6)
    bend = 2 * draw.normal() * draw.sometimes(0.5) / np.maximum(2.5 * scale, span / 2) ** 2
    cosines = np.cos(np.pi * orders[:, None] * bias / span)
    return (waves * strengths) @ cosines + slope * bias + 3 * bend * bias**2


def _noise(points: int, n_sites: int, draw: _Draws) -> Array:
    """Of unit size, white or smoothed by the lock-in, and changing along the bias."""
    along = np.linspace(0, 1, points, dtype=np.float32)
    response = 1 / np.sqrt(1 + (np.pi * along * draw.within((0, 3)) * draw.sometimes(0.6)) ** 2)
    response /= np.sqrt(np.mean(response**2, axis=2, keepdims=True))
    noise = fft.idct(draw.normal(n_sites, points) * response, norm="ortho")
    return noise * (1 + draw.within((-0.2, 0.9)) * (along - 0.5)) * draw.within((0.8, 1.2), n_sites)
