"""Spin pumping: the current fills excited levels, which conduct differently.

The populations solve rate equations with the second-order strengths, for electrons that cross the
junction and for those that return to the sample.
"""

from functools import cache, lru_cache

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.stm.effect import Candidates, Prior, Process, Setting, Values
from hamfit.spins.stm.effects.asymmetry import handedness, magnetoresistance, scattered
from hamfit.spins.stm.effects.third_order import from_level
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
        rates = _Rates(signal)
        curves = [signal.steps_from(signal.mixed(rates.transforms(x)[0])) for x in trials]
        return Candidates(np.stack(curves, axis=1), 0.4, _ODDS, lambda n, _: trials[n], mean=1.0)

    def value(self, at: Signal, values: Values) -> Array:
        return _rates(at).transforms(values)

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"pumping": (np.exp(values["pumping"][0]), "")}

    def note(self, estimates: dict[str, Estimate]) -> str:
        ratio = estimates["pumping"]
        if ratio.error > ratio.value:
            return ""  # It may as well be another theory's overshoot.
        return (
            "The current pumps the spins into excited levels, and the fit allows for it: the tip "
            f"conducts {ratio} times as well as the sample does to itself."
        )


class _Rates:
    """What the rate equations of one signal share, whatever the numbers of pumping."""

    def __init__(self, signal: Signal) -> None:
        self._sweep = sweep = Sweep(signal)
        self._states, self._axis = signal.elements.under_tip, signal.elements.tip_axis
        self._bias = np.append(sweep.energies, sweep.energies[-1] + sweep.step) - sweep.step / 2
        self._kt = max(BOLTZMANN * signal.grid.conditions.temperature, sweep.step / 2)
        self._across, self._within = (sweep.gap_factor(across=x) for x in (True, False))
        self._steady = cache(self._solved)
        self._third: dict[tuple[int, int], Array] = {}

    def transforms(self, values: Values) -> Array:
        currents = np.array([self._extra_current(n, values) for n in range(len(self._states))])
        halves = np.diff(currents) / self._sweep.step / 2
        return self._sweep.transform(np.array([halves, halves[:, ::-1]]), complete=True)

    def _extra_current(self, site: int, values: Values) -> Array:
        """Over that at thermal populations, between the sweep's points."""
        # The even part shows P only faintly, and not its sign, so the odd part's value rules.
        is_odd = values.keys() & {"polarisation", "scattering"}
        names = "polarisation" if is_odd else "pumping_p", "pumping_up", "kondo", "scattering"
        polarisation, product, kondo, scattering = (values.get(x, [0.0])[0] for x in names)
        changes, currents = self._steady(site, np.exp(values["pumping"][0]), polarisation)
        resistances = magnetoresistance(self._states[site], site, product * self._axis)
        total = np.vecdot(changes, currents)
        total += self._bias * self._across(self._bias) * (changes @ resistances)
        sizes = values.get("pumping_share", 1) * np.array([kondo, scattering])
        for i in np.flatnonzero(np.abs(changes).max(axis=0) > _UNCHANGED).tolist() if kondo else ():
            # Its own change with the tip is too small to matter to a derivative.
            if (site, i) not in self._third:
                self._third[site, i] = self._third_order(site, i, polarisation, product, scattering)
            total += changes[:, i] * (sizes @ self._third[site, i])
        return total

    def _third_order(
        self, site: int, i: int, polarisation: float, product: float, scattering: float
    ) -> Array:
        """The currents from one level, for a unit of −Jρ and of U(−Jρ)."""
        states, sweep = self._states[site], self._sweep
        plain = from_level(states, site, i, sweep, polarisation * self._axis, product * self._axis)
        curves = np.array([plain, 0 * plain])
        if scattering:
            weights = np.sum(np.abs(states.spins[site, None, :, i]) ** 2, axis=-1) / 3
            curves[1] = [[1], [-1]] * scattered(
                states.energies - states.energies[i], weights, sweep
            )
        positive, negative = sweep.under_edges(curves).swapaxes(0, 1)
        currents = sweep.step * np.cumsum(np.pad(positive + negative[:, ::-1], ((0, 0), (1, 0))), 1)
        return currents - currents[:, [len(self._bias) // 2]]

    def _solved(self, site: int, ratio: float, polarisation: float) -> tuple[Array, Array]:
        """Each level's population over its thermal one, and its current, as bias × level."""
        states, kt = self._states[site], self._kt

        def phase_space(energy: Array) -> Array:
            x = np.maximum(energy / kt, -200) + 1e-12
            return kt * x / -np.expm1(-x)

        weights = np.sum(np.abs(states.spins) ** 2, axis=-1) / 3
        costs = states.energies[:, None] - states.energies
        handed = handedness(states, site, polarisation * self._axis)
        freed = self._bias[:, None, None] - costs
        across = phase_space(freed) * self._across(freed)
        forth, back = (weights[site] + handed) * across, (weights[site] - handed) * across[::-1]
        within = weights.sum(axis=0) * phase_space(-costs) * self._within(costs)
        thermal, identity = np.exp(-states.energies / kt), np.eye(len(costs))
        thermal /= thermal.sum()
        rates = (ratio * (forth + back) + within) * (1 - identity)
        rates += (_SLOWEST * rates.max() + 1e-300) * thermal[:, None]
        balance = rates - identity * np.einsum("vfi->vi", rates)[:, None]
        balance[:, 0] = 1
        populations = np.linalg.solve(balance, identity[0])
        return populations - thermal, np.einsum("vfi->vi", forth - back)


_rates = lru_cache(maxsize=8)(_Rates)
"""A signal's value and its derivatives need the same ones."""
