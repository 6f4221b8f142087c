"""Third-order tunnelling: the overshoot of each step, and the Kondo peak.

The second-order T-matrix has a direct term, where the electron scatters through the level m at its
own energy, and an exchange term, where the outgoing electron comes first. With energies counted
from the initial level they add to dI/dV, for each polarity v = ±eV,

    −Jρ Σ_fm Θ(v − E_f) Y_fm [F(v − E_m) + F(v − E_f + E_m)],  F(ε) = ln[(ω₀ + |ε|) / √(ε² + Γ²)].

Ternes (New J. Phys. 17, 063016) has F(v + E_m) for the exchange term, which is the same for an
elastic process.
"""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Triples
from hamfit.spins.stm.effect import Prior, Process, Setting, Values
from hamfit.spins.stm.effects.broadening import half_width
from hamfit.spins.stm.effects.overshoot import CUTOFF
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.signal import Signal

_NEGLIGIBLE = 1e-5


class Sweep:
    """The energies at which a process is worked out, for one polarity."""

    def __init__(self, signal: Signal, values: Values) -> None:
        self._transform, self._times = signal.grid.transform, signal.times
        self._conditions, self._values = signal.grid.conditions, values
        energies = self._transform.energies(4 * len(signal.times) + 16)
        # Beyond the bias range the curves fade out, since the transform is periodic.
        start, end = signal.grid.fade[0], min(energies[-1], 2 * signal.grid.fade[0])
        self._within = np.abs(energies) < end
        self.energies = energies[self._within]
        beyond = np.clip((np.abs(self.energies) - start) / (end - start), 0, 1)
        self._window, self.step = np.cos(np.pi / 2 * beyond) ** 2, energies[1] - energies[0]
        self._cutoff = (
            values["cutoff"][0] if "cutoff" in values else CUTOFF * self._conditions.scale
        )

    def gate(self, levels: Array) -> Array:
        """Θ(v − E), as level × energy."""
        return 1 - self._logs(levels, levels).imag / np.pi

    def logarithm(self, centres: Array, levels: Array) -> Array:
        """F(v − centre) with the widths of `levels`, as centre × energy."""
        apart = np.abs(self.energies - centres[:, None])
        return np.log(self._cutoff + apart) - self._logs(centres, levels).real

    def _logs(self, centres: Array, levels: Array) -> Array:
        """ln(v − centre + iΓ), averaged over each cell, since Γ may be less than one."""
        widths = half_width(levels, self._conditions, self._values)[:, None] + 1e-9 * self.step
        edges = np.append(self.energies, self.energies[-1] + self.step) - self.step / 2
        apart = edges - centres[:, None]
        logs = 0.5 * np.log(apart**2 + widths**2) + 1j * np.arctan2(widths, apart)
        return np.diff((apart + 1j * widths) * logs) / self.step - 1

    def transform(self, curves: Array) -> Array:
        padded = np.zeros((*curves.shape[:-1], len(self._within)))
        padded[..., self._within] = curves * self._window
        return self._transform.of(padded, self._times)


class ThirdOrder(Process):
    """The sum above, times the number −Jρ."""

    name, numbers = "third_order", ("kondo",)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"kondo": Prior(0.1, mean=0.03, max_step=0.1)} if setting.stated.third_order else {}

    def value(self, at: Signal, values: Values) -> Array:
        sweep = Sweep(at, values)
        curves = sum(_conductance(part, sweep) for part in at.triples or ())
        return values["kondo"] * np.array([sweep.transform(np.asarray(curves))] * 2)

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"Kondo coupling −Jρ": (values["kondo"][0], "")}


def _conductance(part: Triples, sweep: Sweep) -> Array:
    didv = np.zeros((len(part.strengths), len(sweep.energies)))
    finals, middles = np.nonzero(np.abs(part.strengths).max(axis=0) > _NEGLIGIBLE)
    n_batches = 1 + len(finals) * len(sweep.energies) // 500_000
    for batch in np.array_split(np.arange(len(finals)), n_batches):
        f, m = finals[batch], middles[batch]
        final, middle = part.final_energies[f], part.middle_energies[m]
        both = sweep.logarithm(middle, middle) + sweep.logarithm(final - middle, middle)
        didv += part.strengths[:, f, m] @ (sweep.gate(final) * both)
    return didv
