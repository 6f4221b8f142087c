"""Steps that lie beside their levels. Shifts count in step widths."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import Kernel, Prior, Profile, Setting, Values
from hamfit.spins.stm.signal import Lines, Signal
from hamfit.spins.stm.steps import phases

LIKELY_OFFSET = 0.015
"""Of the bias axis, as a fraction of the energy scale: 0.6 mV for nanographene."""
# Where shifts of the upper levels sit, in the energy coordinate: 1.3 to 2.8 times the scale.
_KNOTS, _KNOT_WIDTH = np.array([0.25, 0.5, 0.75, 0.95]), 0.2


class Shift(Kernel):
    """Of all steps alike: a bias offset on one polarity, or a small peak on every threshold."""

    name, numbers, least_detail = "shift", ("shift",), "full"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        conditions = setting.grid.conditions
        offset = setting.blind * LIKELY_OFFSET * conditions.scale / conditions.width
        return {"shift": Prior(max(0.1, offset), learnt=not offset)}

    def value(self, at: Signal, values: Values) -> Array:
        return np.exp(-1j * at.grid.conditions.width * values["shift"] * at.times)


class LevelShift(Profile):
    """A model is least sure of its upper levels."""

    name, numbers, least_detail = "level_shift", ("level_shift",), "full"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"level_shift": Prior(0.4 * _KNOTS, learnt=True)}

    def value(self, at: Lines, values: Values) -> Array:
        return phases(at.conditions.width * values["level_shift"] @ _near_knots(at), at.times)

    def log_slopes(self, at: Lines, values: Values) -> dict[str, tuple[Array, Array]]:
        near, slope = _near_knots(at), -1j * at.conditions.width * at.times
        drift = values["level_shift"] @ (near * (_KNOTS[:, None] - at.position)) / _KNOT_WIDTH**2
        return {"level_shift": (near, slope), "position": (drift, slope)}


def _near_knots(at: Lines) -> Array:
    return np.exp(-0.5 * ((at.position - _KNOTS[:, None]) / _KNOT_WIDTH) ** 2)
