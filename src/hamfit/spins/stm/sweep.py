"""One polarity's conductance on a grid of energies, for processes that have no simple transform."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.stm.signal import Signal
from hamfit.spins.stm.steps import fermi_edge

CUTOFF = 2.0
"""Where a fit's third-order logarithms end, in units of the energy scale."""
# Distances from a threshold at which its functions are tabulated, in grid steps.
_NODES = 0.5 * np.sinh(0.04 * np.arange(-400, 401))


class Sweep:
    def __init__(self, signal: Signal) -> None:
        self._signal, grid, values = signal, signal.grid, signal.values
        from scipy.fft import next_fast_len

        energies = grid.transform.energies(2 * next_fast_len(int(1.6 * len(signal.times)) + 8))
        # Beyond the bias range the curves fade out, since the transform is periodic.
        start, end = grid.fade[0], min(energies[-1], 2 * grid.fade[0])
        self._within = np.abs(energies) < end
        self.energies, self.step = energies[self._within], energies[1] - energies[0]
        beyond = np.clip((np.abs(self.energies) - start) / (end - start), 0, 1)
        self._window = np.cos(np.pi / 2 * beyond) ** 2

        # A fit's line shape is applied afterwards, which is the same where Θ and F share a centre.
        self._is_lorentzian = "lifetime" in values
        width = values["lifetime"][0] if self._is_lorentzian else 0.0
        cutoff = values["cutoff"][0] if "cutoff" in values else CUTOFF * grid.conditions.scale
        # The sample's Fermi edge rounds Θ and F each on its own. A fit rounds their product, which
        # differs by 0.5% of a step, and so does a simulation with two gaps and no such edge.
        is_rounded = self._is_lorentzian and not np.all(values.get("gap", 0))
        self._temperature = grid.conditions.temperature * is_rounded
        ends = self.step * (_NODES + np.array([[0.5], [-0.5]]) + 1e-9j) + 1j * width
        logs = np.subtract(*_integral_of_logarithm(ends, BOLTZMANN * self._temperature)) / self.step
        self._gate = 1 - logs.imag / np.pi
        self._logarithm = np.log(cutoff + self.step * np.abs(_NODES)) - logs.real

    def gate(self, levels: Array) -> Array:
        """Θ(v − E), as level × energy."""
        return np.interp(self.energies - levels[:, None], self.step * _NODES, self._gate)

    def logarithm(self, levels: Array) -> Array:
        """F(v − E), where F(ε) = ln[(ω₀ + |ε|) / √(ε² + Γ²)]."""
        return np.interp(self.energies - levels[:, None], self.step * _NODES, self._logarithm)

    def warmed(self, curve: Array) -> Array:
        """Under the Fermi edges that the tables lack."""
        temperature = self._signal.grid.conditions.temperature
        padded = np.concatenate([curve, curve[::-1]])
        times = 2 * np.pi * np.fft.rfftfreq(len(padded), self.step)
        edges = fermi_edge(times, temperature) * fermi_edge(times, temperature - self._temperature)
        return np.fft.irfft(np.fft.rfft(padded) * edges)[: len(curve)]

    def transform(self, curves: Array, *, gated: bool = True) -> Array:
        """With the levels' mean line shape, unless `gated` curves have had it from the tables."""
        padded = np.zeros((*curves.shape[:-1], len(self._within)))
        padded[..., self._within] = curves * self._window
        transforms = self._signal.grid.transform.of(padded, self._signal.times)
        if gated and self._is_lorentzian:
            return transforms / fermi_edge(self._signal.times, self._temperature)
        return transforms * self._signal.mean_line


def _integral_of_logarithm(z: Array, kt: float) -> Array:
    """Of ln z under a Fermi edge. Its differences give means over cells, which may exceed Γ."""
    if not kt:
        return z * (np.log(z) - 1)
    from scipy.special import loggamma

    unit = 2j * np.pi * kt
    return z * np.log(unit) + unit * loggamma(0.5 + z / unit)
