"""Steps that lie beside their levels."""

from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.stm.effect import Candidates, Kernel, Prior, Profile, Setting, Values
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.signal import Lines, Signal
from hamfit.spins.stm.steps import phases

# How far one polarity's bias axis may be off, over the energy scale: 1.7 mV for nanographene.
_OFFSET = 0.045
# Where shifts of the upper levels sit, in the energy coordinate: 1.3 to 2.8 times the scale.
_KNOTS, _KNOT_WIDTH = np.array([0.25, 0.5, 0.75, 0.95]), 0.2


class BiasOffset(Profile):
    """In mV. On one polarity it moves all steps alike, which a larger J cannot imitate.

    Elastic tunnelling has no step to move: an odd chain's level at zero must stay where it is.
    """

    name, numbers, odds = "bias_offset", ("bias_offset",), 0.2

    def priors(self, setting: Setting) -> dict[str, Prior]:
        spread, step = _OFFSET * setting.grid.conditions.scale, setting.grid.conditions.width / 2
        return {"bias_offset": Prior(spread, max_step=step)} if self.is_in(setting.found) else {}

    def value(self, at: Lines, values: Values) -> Array:
        return phases(values["bias_offset"] * _outwards(at), at.times)

    def log_slopes(self, at: Lines, values: Values) -> dict[str, tuple[Array, Array]]:
        return {"bias_offset": (_outwards(at)[None], -1j * at.times)}

    def candidates(self, signal: Signal, setting: Setting) -> Candidates | None:
        if not setting.offset_unknown:
            return None
        moved = signal.summed(signal.weights * _outwards(signal.lines), signal.lines)
        curves = signal.steps_from(-1j * signal.times * moved)
        spread = _OFFSET * signal.grid.conditions.scale
        return Candidates(curves[:, None], spread, self.odds, lambda *_: {self.name: np.zeros(1)})

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"outward shift of all steps": (values["bias_offset"][0], "mV")}

    def note(self, estimates: dict[str, Estimate]) -> str:
        shift = estimates["outward shift of all steps"]
        if shift.value < 0:
            return (
                f"All steps lie {replace(shift, value=-shift.value)} further in than their levels, "
                "as a bias offset on one polarity would put them. The fit allows for it."
            )
        return (
            f"All steps lie {shift} further out than their levels, as a bias offset on one "
            "polarity or an unseen superconducting gap would put them. The fit allows for it."
        )


def _outwards(at: Lines) -> Array:
    return np.tanh(at.energies / at.conditions.width)


class Shift(Kernel):
    """Where in a skewed step its level lies is uncertain. It counts in step widths."""

    name, numbers, least_detail = "shift", ("shift",), "full"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"shift": Prior(0.1 * setting.leeway, learnt=True)}

    def value(self, at: Signal, values: Values) -> Array:
        return np.exp(-1j * at.grid.conditions.width * values["shift"] * at.times)


class LevelShift(Profile):
    """A model is least sure of its upper levels."""

    name, numbers, least_detail = "level_shift", ("level_shift",), "full"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"level_shift": Prior(0.4 * setting.leeway * _KNOTS, learnt=True)}

    def value(self, at: Lines, values: Values) -> Array:
        return phases(at.conditions.width * values["level_shift"] @ _near_knots(at), at.times)

    def log_slopes(self, at: Lines, values: Values) -> dict[str, tuple[Array, Array]]:
        near, slope = _near_knots(at), -1j * at.conditions.width * at.times
        drift = values["level_shift"] @ (near * (_KNOTS[:, None] - at.position)) / _KNOT_WIDTH**2
        return {"level_shift": (near, slope), "position": (drift, slope)}


def _near_knots(at: Lines) -> Array:
    return np.exp(-0.5 * ((at.position - _KNOTS[:, None]) / _KNOT_WIDTH) ** 2)
