"""One polarity's conductance on a grid of energies, for processes that have no simple transform."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.stm.effects.gap import edges, empty_states, tip_and_sample
from hamfit.spins.stm.signal import Signal

CUTOFF = 2.0
"""Where a fit's third-order logarithms end, in units of the energy scale."""
# Distances from a threshold at which its functions are tabulated, in grid steps.
_NODES = 0.5 * np.sinh(0.04 * np.arange(-400, 401))
# A simulated gap gets this many cells to Dynes' Γ, up to this many in all.
_CELLS_A_TIME, _CELLS_A_DYNES, _MOST_CELLS = 3.2, 6, 2**17


class Sweep:
    """In a simulation the sample's edge, with any gap, acts on Θ and on F, each on its own.

    That is the golden rule with the sample's states as final and as intermediate ones. A fit
    applies the edge to their product afterwards, which differs by 0.5% of a step for a metal.
    """

    def __init__(self, signal: Signal) -> None:
        self._signal, grid, values = signal, signal.grid, signal.values
        self._tip, self._sample = tip_and_sample(grid.conditions, values)
        self._is_simulated = "lifetime" in values
        cells = _CELLS_A_TIME * len(signal.times)
        if self._is_simulated and "gap" in values:
            finest = _CELLS_A_DYNES * grid.transform.period / self._sample[1]
            cells = max(cells, min(finest, _MOST_CELLS))
        # Five, six, seven or eight times a power of two is quick to transform.
        unit = 2 ** int(np.log2(cells / 4 + 16))
        energies = grid.transform.energies(unit * (int(cells / unit) + 1))
        # Beyond the bias range the curves fade out, since the transform is periodic.
        start, end = grid.fade[0], min(energies[-1], 2 * grid.fade[0])
        self._within = np.abs(energies) < end
        self.energies, self.step = energies[self._within], energies[1] - energies[0]
        beyond = np.clip((np.abs(self.energies) - start) / (end - start), 0, 1)
        self._window = np.cos(np.pi / 2 * beyond) ** 2

        cutoff = values["cutoff"][0] if "cutoff" in values else CUTOFF * grid.conditions.scale
        edge = (values["lifetime"][0], *self._sample) if self._is_simulated else (0, 0, 0, 0)
        self._nodes, logs = _tabulated(self.step, len(self.energies), *edge)
        self._gate = 1 - logs.imag / np.pi
        self._logarithm = np.log(cutoff + np.abs(self._nodes)) - logs.real

    def gate(self, levels: Array) -> Array:
        """Θ(v − E), as level × energy."""
        return np.interp(self.energies - levels[:, None], self._nodes, self._gate)

    def logarithm(self, levels: Array) -> Array:
        """F(v − E), where F(ε) = ln[(ω₀ + |ε|) / √(ε² + Γ²)] for a cold metal."""
        return np.interp(self.energies - levels[:, None], self._nodes, self._logarithm)

    def under_edges(self, curves: Array) -> Array:
        """Under those that the tables lack."""
        for electrode in (self._tip, self._sample)[: 2 - self._is_simulated]:
            rise = np.diff(empty_states(self.energies, *electrode))
            beyond = np.clip(np.arange(2 * len(rise)) - len(rise) // 2, 0, len(rise))
            curves = _convolved(curves[..., beyond], rise)[..., len(rise) - 1 : len(beyond)]
        return curves

    def gap_factor(self, *, across: bool) -> Callable[[Array], Array | float]:
        """On the rate of a process that frees some energy, across the junction or in the sample."""
        pair = self._tip if across else self._sample, self._sample
        if not any(gap for gap, *_ in pair):
            return lambda _: 1.0
        count = len(self.energies)
        gapped, normal = (
            _convolved(*(empty_states(self.energies, on * gap, *rest) for gap, *rest in pair))
            for on in (1, 0)
        )
        factors = (gapped / normal.clip(1e-9))[count - 1 :][: count // 2].clip(0)
        return lambda energy: np.interp(np.abs(energy) / self.step, range(len(factors)), factors)

    def transform(self, curves: Array, *, complete: bool = False) -> Array:
        """Less the edges that the curves have had, both if `complete`, since kernels bring those.

        They get the levels' mean line shape, unless they have had it from the tables.
        """
        signal, padded = self._signal, np.zeros((*curves.shape[:-1], len(self._within)))
        padded[..., self._within] = curves * self._window
        transforms = signal.grid.transform.of(padded, signal.times)
        if not (complete or self._is_simulated):
            return transforms * signal.mean_line
        tip, sample = edges(signal.grid, signal.times, signal.values)
        return transforms / sample * (signal.mean_line / tip if complete else 1)


@lru_cache(maxsize=32)
def _tabulated(
    step: float, count: int, width: float, gap: float, dynes: float, temperature: float
) -> tuple[Array, Array]:
    """Some ε, and the means of ln(ε + iΓ) over cells around them, under the sample's edge."""
    even = np.arange(-count, count) + 0.5
    nodes = step * (np.union1d(_NODES[np.abs(_NODES) > count], even) if gap else _NODES)
    ends = nodes + step * np.array([[0.5], [-0.5]]) + 1j * (width + 1e-9 * step)
    logs = np.subtract(*_integral_of_logarithm(ends, BOLTZMANN * temperature)) / step
    if gap:
        gapped, normal = (empty_states(step * even, x, dynes, temperature) for x in (gap, 0))
        poles = np.diff(np.log(even + 1j * (width / step + 1e-9)))
        added = [1, 1j] @ _convolved(gapped - normal, np.array([poles.real, poles.imag]))
        logs += np.interp(nodes, step * even, added[count - 1 : 3 * count - 1], 0, 0)
    return nodes, logs


def _convolved(first: Array, second: Array) -> Array:
    count = first.shape[-1] + second.shape[-1] - 1
    size = 1 << count.bit_length()
    return np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size))[..., :count]


def _integral_of_logarithm(z: Array, kt: float) -> Array:
    """Of ln z under a Fermi edge. Its differences give means over cells, which may exceed Γ."""
    if not kt:
        return z * (np.log(z) - 1)
    from scipy.special import loggamma

    unit = 2j * np.pi * kt
    return z * np.log(unit) + unit * loggamma(0.5 + z / unit)
