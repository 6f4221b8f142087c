"""Spin pumping: the current fills excited levels, which conduct differently.

The populations solve rate equations with the second-order strengths, for electrons that cross the
junction and for those that return to the sample.
"""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.stm.effect import Candidates, Prior, Process, Setting, Values
from hamfit.spins.stm.effects.asymmetry import handedness, magnetoresistance, scattered
from hamfit.spins.stm.effects.third_order import from_level
from hamfit.spins.stm.elements import Occupied
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.signal import Signal
from hamfit.spins.stm.sweep import Sweep

# The ratios that a fit tries, and the prior odds for any of them.
_RATIOS, _ODDS = np.array([0.1, 0.8]), 0.3
# In a field it tries a tip of this polarisation, with these values of U.
_POLARISED, _POTENTIALS = 0.25, (-0.5, 0.0, 0.5)
# Beyond this many levels the rate equations would take longer than the rest of a fit.
_MOST_FITTED = 16
# Levels that nothing connects to the rest still relax, at this fraction of the fastest rate.
_SLOWEST = 1e-12
# A level whose population moves by less than this needs no third order.
_UNCHANGED = 0.003


class Pumping(Process):
    """Its numbers: the logarithm of the tip's conductance over the sample's to itself; P; UP; and
    the share of third order that follows the populations, on which theories differ.
    """

    name, numbers = "pumping", ("pumping", "pumping_p", "pumping_up", "pumping_share")
    depends_on = ("kondo",)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        if not self.is_in(setting.found):
            return {}
        tip = {
            "pumping_p": Prior(0.15, _POLARISED, max_step=0.15),
            "pumping_up": Prior(0.3, max_step=0.15),
        }
        ratio = Prior(2.0, np.log(_RATIOS).mean())
        return {"pumping": ratio, "pumping_share": Prior(0.5, 0.7)} | (
            tip if "pumping_p" in setting.found else {}
        )

    def odd_priors(self, signal: Signal, setting: Setting) -> dict[str, float]:
        """The even part fixes these only roughly, which must enter the error of P."""
        return (
            {"pumping": 0.7, "pumping_up": 0.1, "pumping_share": 0.7}
            if "pumping_p" in signal.values
            else {}
        )

    def candidates(self, signal: Signal, setting: Setting) -> Candidates | None:
        elements = signal.elements
        if not setting.few_levels or elements.n_states > _MOST_FITTED:
            return None
        trials = [{"pumping": np.log([ratio])} for ratio in _RATIOS]
        if elements.field.any():
            tips = [
                {"pumping_p": np.array([_POLARISED]), "pumping_up": np.array([_POLARISED * u])}
                for u in _POTENTIALS
            ]
            trials = [trial | tip for trial in trials for tip in tips]
        curves = [signal.steps_from(signal.mixed(self.value(signal, x)[0])) for x in trials]
        return Candidates(np.stack(curves, axis=1), 0.4, _ODDS, lambda n, _: trials[n], mean=1.0)

    def value(self, at: Signal, values: Values) -> Array:
        sweep = Sweep(at)
        kt = max(BOLTZMANN * at.grid.conditions.temperature, sweep.step / 2)
        polarisation, product = (values.get(name, [0])[0] for name in self.numbers[1:3])
        if values.keys() & {"polarisation", "scattering"}:
            # The even part shows P only faintly, and not its sign, so the odd part's value rules.
            (polarisation,) = values.get("polarisation", [0])
        tips = np.outer([polarisation, product], at.elements.tip_axis)
        sites = enumerate(at.elements.under_tip)
        currents = np.array([_extra_current(x, site, sweep, kt, tips, values) for site, x in sites])
        halves = np.diff(currents) / sweep.step / 2
        return sweep.transform(np.array([halves, halves[:, ::-1]]), complete=True)

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"pumping": (np.exp(values["pumping"][0]), "")}

    def note(self, estimates: dict[str, Estimate]) -> str:
        return (
            "The current pumps the spins into excited levels, and the fit allows for it: the tip "
            f"conducts {estimates['pumping']} times as well as the sample does to itself."
        )


def _extra_current(
    states: Occupied, site: int, sweep: Sweep, kt: float, tips: Array, values: Values
) -> Array:
    """Over that at thermal populations, between the sweep's points. `tips` are P and UP."""
    bias = np.append(sweep.energies, sweep.energies[-1] + sweep.step) - sweep.step / 2
    changes, currents = _steady(
        states, site, sweep, bias, kt, np.exp(values["pumping"][0]), tips[0]
    )
    elastic = bias * sweep.gap_factor(across=True)(bias)
    currents += np.outer(elastic, magnetoresistance(states, site, tips[1]))
    (share,) = values.get("pumping_share", [1])
    kondo, scattering = (share * values.get(name, [0])[0] for name in ("kondo", "scattering"))
    for i in np.flatnonzero(np.abs(changes).max(axis=0) > _UNCHANGED).tolist() if kondo else ():
        both = kondo * from_level(states, site, i, sweep, *tips)
        if scattering:
            weights = np.sum(np.abs(states.spins[site, None, :, i]) ** 2, axis=-1) / 3
            odd = scattered(states.energies - states.energies[i], weights, sweep)
            both += scattering * np.array([[1], [-1]]) * odd
        positive, negative = map(sweep.under_edges, both)
        current = sweep.step * np.append(0, np.cumsum(positive + negative[::-1]))
        currents[:, i] += current - current[len(bias) // 2]
    return np.sum(changes * currents, axis=1)


def _steady(
    states: Occupied, site: int, sweep: Sweep, bias: Array, kt: float, ratio: float, tip: Array
) -> tuple[Array, Array]:
    """Each level's population over its thermal one, and its current, as bias × level."""

    def phase_space(energy: Array, *, across: bool = True) -> Array:
        x = np.maximum(energy / kt, -200) + 1e-12
        return kt * x / -np.expm1(-x) * sweep.gap_factor(across=across)(energy)

    weights = np.sum(np.abs(states.spins) ** 2, axis=-1) / 3
    costs, handed = states.energies[:, None] - states.energies, handedness(states, site, tip)
    forth, back = (
        (weights[site] + sign * handed) * phase_space(sign * bias[:, None, None] - costs)
        for sign in (1, -1)
    )
    thermal, identity = np.exp(-states.energies / kt), np.eye(len(costs))
    thermal /= thermal.sum()
    within = weights.sum(axis=0) * phase_space(-costs, across=False)
    rates = (ratio * (forth + back) + within) * (1 - identity)
    rates += (_SLOWEST * rates.max() + 1e-300) * thermal[:, None]
    balance = rates - identity * rates.sum(axis=1, keepdims=True)
    balance[:, 0] = 1
    populations = np.linalg.solve(balance, identity[0])
    return populations - thermal, (forth - back).sum(axis=1)
