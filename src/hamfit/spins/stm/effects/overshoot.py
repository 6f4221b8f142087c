"""Empirical corrections to a step's shape."""

from collections.abc import Callable

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import Correction, Kernel, Prior, Setting, Values
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.signal import Signal
from hamfit.spins.stm.sweep import CUTOFF

# No correction changes the step's height as seen at this time × width, which leaves it to the gain.
_GAIN_TIME = 0.25
# Where the free corrections sit, as time × step width.
_SHAPE_TIMES = np.array([0.06, 0.15, 0.38, 0.9, 2.0])


def _anchored(shape: Callable[[Array], Array], conditions: Conditions, times: Array) -> Array:
    """`shape` takes the time in units of the inverse energy scale."""
    functions = np.atleast_2d(
        shape(conditions.scale * np.append(times, _GAIN_TIME / conditions.width))
    )
    return functions[:, :-1] - functions[:, -1:].real


def _empirical(
    setting: Setting, name: str, spread: list[float], mean: float = 0.0
) -> dict[str, Prior]:
    """Beside third-order theory it only makes up for that theory's faults."""
    if not setting.has_third_order:
        return {name: Prior(spread, [mean, 0])}
    return {} if setting.stated.third_order else {name: Prior(setting.leeway * np.array(spread))}


def _threshold_peak(conditions: Conditions, times: Array) -> Array:
    return -1j * np.expm1(-CUTOFF * conditions.scale * times)


class ThresholdPeak(Correction):
    """A logarithmic peak on each threshold, as third-order tunnelling gives."""

    name, numbers, least_detail = "overshoot", ("peak_overshoot",), "rough"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return _empirical(setting, "peak_overshoot", [0.15, 0.05], mean=0.08)

    def functions(self, conditions: Conditions, times: Array) -> Array:
        return _threshold_peak(conditions, times)[None]


class LongOvershoot(Correction):
    """Begins at the threshold, as spin pumping's does, and falls as a logarithm."""

    name, numbers = "overshoot", ("log_overshoot",)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return _empirical(setting, "log_overshoot", [0.06, 0.02])

    def functions(self, conditions: Conditions, times: Array) -> Array:
        return _anchored(lambda t: np.log1p(0.7j * t), conditions, times)


class ShortOvershoot(Correction):
    """Begins at the threshold, and decays over a fifth of the energy scale."""

    name, numbers = "overshoot", ("short_overshoot",)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return _empirical(setting, "short_overshoot", [0.15, 0.05])

    def functions(self, conditions: Conditions, times: Array) -> Array:
        return _anchored(lambda t: 1 - 1 / (1 + 0.2j * t), conditions, times)


class SiteOvershoot(Kernel):
    """Each site has its own coupling to the substrate."""

    name, numbers, least_detail = "overshoot", ("site_overshoot",), "full"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"site_overshoot": Prior(0.1 * setting.leeway**2, learnt=True, at_each_site=True)}

    def value(self, at: Signal, values: Values) -> Array:
        return 1 + values["site_overshoot"] * _threshold_peak(at.grid.conditions, at.times)


class EnergyGain(Correction):
    """Tunnelling need not be equally strong at all energies."""

    name, numbers, least_detail, powers = "energy_gain", ("energy_gain",), "rough", slice(1, 3)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"energy_gain": Prior([0.15, 0.07])}

    def functions(self, conditions: Conditions, times: Array) -> Array:
        return np.ones((1, len(times)))


class FreeShape(Correction):
    """Free corrections at five scales, for whatever the named shapes lack."""

    name, numbers, least_detail, powers = "shape", ("shape",), "full", slice(3)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        spreads = np.tile([0.1, 0.06, 0.03], 2 * len(_SHAPE_TIMES))
        return {"shape": Prior(setting.leeway * spreads, learnt=True)}

    def functions(self, conditions: Conditions, times: Array) -> Array:
        def bumps(scaled: Array) -> Array:
            logs = np.log(conditions.width / conditions.scale * scaled / _SHAPE_TIMES[:, None])
            heights = np.exp(-0.5 * (logs / 0.6) ** 2)
            return np.vstack([heights, 1j * heights])

        return _anchored(bumps, conditions, times)
