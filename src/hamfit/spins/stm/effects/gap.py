"""Superconducting electrodes.

A step is the convolution of the two electrodes' empty states, each a Dynes density times 1 − f.
So every step turns into a copy of the gap's edge, moved out by the sum of the gaps. The elastic
channel shows that same kernel at zero bias, which is how the data measure it.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.stm.effect import ANY, Curve, Kernel, Prior, Setting, Values
from hamfit.spins.stm.effects.broadening import Modulation, duration, lock_in
from hamfit.spins.stm.grid import Conditions, Grid
from hamfit.spins.stm.signal import Signal
from hamfit.spins.stm.steps import StepTransform, fermi_edge

# How well the zero-bias feature alone fixes a gap, as a fraction, and each blur, as a logarithm.
_GAP_SPREAD, _BLUR_SPREAD = 0.25, 1.0
_CELLS_A_TIME = 16
# A gap is worth stating where its error exceeds this share of it.
_WELL_SEEN = 0.05


def empty_states(energies: Array, gap: float, dynes: float, temperature: float) -> Array:
    """Of one electrode, in cells around these evenly spaced energies."""
    step = energies[1] - energies[0]
    empty = (1 + np.tanh(energies / (2 * BOLTZMANN * temperature + 1e-12))) / 2
    if not gap:
        return empty
    # The density's integral gives each cell its due, however sharp the coherence peak.
    ends = np.append(energies, energies[-1] + step) - step / 2 + 1j * dynes
    return np.abs(np.diff(np.copysign(np.sqrt(ends**2 - gap**2).real, ends.real))) / step * empty


@lru_cache(maxsize=32)
def _edge(gap: float, dynes: float, temperature: float, period: float, count: int) -> Array:
    """The transform of one electrode's empty states, at the first `count` times."""
    transform = StepTransform(np.empty(0), period)
    times = (np.arange(count) + 0.5) * transform.spacing
    if not gap:
        return fermi_edge(times, temperature)
    energies = transform.energies(2 ** round(np.log2(_CELLS_A_TIME * count)))
    gapped, normal = (empty_states(energies, x, dynes, temperature) for x in (gap, 0))
    return fermi_edge(times, temperature) + transform.of(gapped - normal, times)


def _temperature(conditions: Conditions, values: Values) -> float:
    fitted = "gap_temperature" in values
    return float(np.exp(values["gap_temperature"][0])) if fitted else conditions.temperature


def _blurs(conditions: Conditions, values: Values) -> tuple[float, Conditions]:
    """The junction's Lorentzian, and its Gaussian and an unstated modulation as a lock-in's."""
    lorentz, gauss = np.exp(values.get("gap_blur", [-np.inf] * 2))
    (modulation,) = np.exp(values.get("gap_modulation", [-np.inf]))
    return lorentz, replace(conditions, least_width=gauss, modulation=modulation)


def tip_and_sample(conditions: Conditions, values: Values) -> list[tuple[float, float, float]]:
    """The gap, Dynes' Γ and the temperature of each."""
    dynes, temperature = np.exp(values.get("dynes", [0])[0]), _temperature(conditions, values)
    return [(abs(float(gap)), float(dynes), temperature) for gap in values.get("gap", (0, 0))]


def edges(grid: Grid, times: Array, values: Values) -> list[Array]:
    """The transforms of the tip's and the sample's."""
    both = tip_and_sample(grid.conditions, values)
    return [_edge(*each, grid.transform.period, len(times)) for each in both]


def electrodes(grid: Grid, times: Array, values: Values) -> Array:
    (tip, sample), (lorentz, blur) = edges(grid, times, values), _blurs(grid.conditions, values)
    return tip * sample * np.exp(-lorentz * times) * lock_in(times, blur)


class Gap(Kernel):
    """The two gaps in meV, and the logarithms of Dynes' Γ, the blurs and unstated conditions."""

    name, numbers = "gap", ("gap", "dynes", "gap_blur", "gap_temperature", "gap_modulation")
    odds = 0.2
    depends_on = ("gap_doubt",)  # It has no effect but on the error of the reported sum.

    def priors(self, setting: Setting) -> dict[str, Prior]:
        if (gaps := setting.found.get("gap")) is None:
            return {}
        free = np.array([x is None for x in (setting.stated.tip_gap, setting.stated.sample_gap)])
        spread = (free * setting.found.get("gap_spread", _GAP_SPREAD * gaps)).clip(1e-6)
        return {
            name: Prior(np.full(len(mean), _BLUR_SPREAD), mean)
            for name, mean in setting.found.items()
            if name in self.numbers
        } | {
            "gap": Prior(spread, gaps, max_step=0.1 * gaps.sum()),
            "gap_doubt": Prior(setting.found["gap_doubt"] + 1e-6),
        }

    def value(self, at: Signal, values: Values) -> Array:
        return electrodes(at.grid, at.times, values)

    def decay(self, conditions: Conditions, values: Values) -> tuple[float, float]:
        # Dynes' Γ is left out: the states that it puts into the gap have a sharp Fermi edge.
        n_normal, (lorentz, blur) = np.sum(np.abs(values["gap"]) < 1e-4), _blurs(conditions, values)
        thermal = np.pi * BOLTZMANN * _temperature(conditions, values)
        rate = 0.6 * thermal if n_normal else min(thermal, np.exp(values["dynes"][0]))
        return float(rate + lorentz), Modulation().decay(blur, values)[1]

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {
            "superconducting gap": (np.abs(values["gap"]).sum() + values["gap_doubt"][0], "meV")
        }

    def note(self, estimates: dict[str, Estimate]) -> str:
        gap = estimates["superconducting gap"]
        advice = " If it is known, state `tip_gap`. State any `sample_gap` too."
        return (
            f"The fit allows for a superconducting gap of {gap}, in tip and sample together, which "
            f"moves every step outwards.{advice * (gap.error > _WELL_SEEN * gap.value)}"
        )


class ElasticChannel(Curve):
    """Tunnelling that leaves the spins alone, which is flat but for the gap."""

    name, numbers = "gap", ("elastic", *Gap.numbers)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        if "gap" not in setting.found:
            return {}
        # Where the signal's zero is true, the gap acts on the conductance that it leaves there.
        level = setting.found.get("elastic", np.zeros((1, 1)))
        spread = 0.3 * np.abs(level).max() + 0.02 if "elastic" in setting.found else ANY
        return {"elastic": Prior(spread, 0.9 * level, max_step=np.inf, at_each_site=True)}

    def shapes(self, grid: Grid, values: Values) -> Values:
        times = gap_times(grid, values)
        kernel = electrodes(grid, times, values) * lock_in(times, grid.conditions)
        return {"elastic": grid.transform.even(kernel)}


def gap_times(grid: Grid, values: Values) -> Array:
    rate, variance = np.sum([x.decay(grid.conditions, values) for x in (Gap(), Modulation())], 0)
    return grid.transform.times(float(duration(rate, variance)))
