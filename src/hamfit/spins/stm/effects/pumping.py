"""Spin pumping: the current fills excited levels, which conduct differently.

The populations solve rate equations with the second-order strengths, for electrons that cross the
junction and for those that return to the sample.
"""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.stm.effect import Candidates, Prior, Process, Setting, Values
from hamfit.spins.stm.effects.asymmetry import handedness, magnetoresistance
from hamfit.spins.stm.elements import Occupied
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.signal import Signal
from hamfit.spins.stm.steps import fermi_edge
from hamfit.spins.stm.sweep import Sweep

# The ratios that a fit tries, and the prior odds for any of them.
_RATIOS, _ODDS = np.array([0.1, 0.8]), 0.3
# In a field it tries a tip of this polarisation, with these values of U.
_POLARISED, _POTENTIALS = 0.25, (-0.5, 0.0, 0.5)
# Beyond this many levels the rate equations would take longer than the rest of a fit.
_MOST_FITTED = 16
# Levels that nothing connects to the rest still relax, at this fraction of the fastest rate.
_SLOWEST = 1e-12


class Pumping(Process):
    """Its numbers: the logarithm of the tip's conductance over the sample's to itself; P and UP.

    The even part cannot show the sign of P, so a third number scales the odd part.
    """

    name, numbers = "pumping", ("pumping", "pumping_tip", "pumping_odd")

    def priors(self, setting: Setting) -> dict[str, Prior]:
        if not self.is_in(setting.found):
            return {}
        tip = {"pumping_tip": Prior([0.15, 0.3], [_POLARISED, 0], max_step=0.15)}
        return {"pumping": Prior(2.0, np.log(_RATIOS).mean())} | (
            tip if "pumping_tip" in setting.found else {}
        )

    def odd_priors(self, signal: Signal, setting: Setting) -> dict[str, float]:
        return {"pumping_odd": 1.0} if "pumping_tip" in signal.values else {}

    def candidates(self, signal: Signal, setting: Setting) -> Candidates | None:
        elements = signal.elements
        if not setting.few_levels or elements.n_states > _MOST_FITTED or "gap" in signal.values:
            return None
        trials = [{"pumping": np.log([ratio])} for ratio in _RATIOS]
        if elements.field.any():
            tips = [{"pumping_tip": _POLARISED * np.array([1, u])} for u in _POTENTIALS]
            trials = [trial | tip for trial in trials for tip in tips]
        curves = [signal.steps_from(signal.mixed(self.value(signal, x)[0])) for x in trials]
        return Candidates(np.stack(curves, axis=1), 0.4, _ODDS, lambda n, _: trials[n], mean=1.0)

    def value(self, at: Signal, values: Values) -> Array:
        sweep, temperature = Sweep(at), at.grid.conditions.temperature
        kt, ratio = max(BOLTZMANN * temperature, sweep.step / 2), np.exp(values["pumping"][0])
        tips = np.outer(values.get("pumping_tip", np.zeros(2)), at.elements.tip_axis)
        edges = np.append(sweep.energies, sweep.energies[-1] + sweep.step) - sweep.step / 2
        # With no polarisation the negative polarity mirrors the positive one.
        bias = edges if tips.any() else edges[len(edges) // 2 :]
        sites = enumerate(at.elements.under_tip)
        currents = np.array([_extra_current(x, site, bias, kt, ratio, *tips) for site, x in sites])
        currents = currents if tips.any() else np.hstack([-currents[:, :0:-1], currents])
        halves = np.diff(currents) / sweep.step / 2
        even, odd = (halves + halves[:, ::-1]) / 2, (halves - halves[:, ::-1]) / 2
        odd *= values.get("pumping_odd", 0)
        # The rates have the temperature in them already, and every process is given it again.
        transforms = sweep.transform(np.array([even + odd, even - odd]), gated=False)
        return transforms / fermi_edge(at.times, temperature) ** 2

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"pumping": (np.exp(values["pumping"][0]), "")}

    def note(self, estimates: dict[str, Estimate]) -> str:
        return (
            "The current pumps the spins into excited levels, and the fit allows for it: the tip "
            f"conducts {estimates['pumping']} times as well as the sample does to itself."
        )


def _extra_current(
    states: Occupied,
    site: int,
    bias: Array,
    kt: float,
    ratio: float,
    tip: Array,
    interference: Array,
) -> Array:
    """Over that at thermal populations. `tip` is the vector P, and `interference` is UP."""

    def phase_space(energy: Array) -> Array:
        x = np.maximum(energy / kt, -200) + 1e-12
        return kt * x / -np.expm1(-x)

    weights = np.sum(np.abs(states.spins) ** 2, axis=-1) / 3
    costs, handed = states.energies[:, None] - states.energies, handedness(states, site, tip)
    forth, back = (
        (weights[site] + sign * handed) * phase_space(sign * bias[:, None, None] - costs)
        for sign in (1, -1)
    )
    thermal, identity = np.exp(-states.energies / kt), np.eye(len(costs))
    thermal /= thermal.sum()
    rates = (ratio * (forth + back) + weights.sum(axis=0) * phase_space(-costs)) * (1 - identity)
    rates += (_SLOWEST * rates.max() + 1e-300) * thermal[:, None]
    balance = rates - identity * rates.sum(axis=1, keepdims=True)
    balance[:, 0] = 1
    populations = np.linalg.solve(balance, identity[0])
    elastic = np.outer(bias, magnetoresistance(states, site, interference))
    return np.sum((populations - thermal) * ((forth - back).sum(axis=1) + elastic), axis=1)
