"""One length of a series whose levels all lie a little above or below the shared chain's."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import Prior, Profile, Setting, Values
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.signal import Lines
from hamfit.spins.stm.steps import phases


class Drift(Profile):
    """Without it the shortest chain, whose steps are sharpest, would set the scale for all."""

    name, numbers = "drift", ("drift",)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        spread = setting.found.get("likely_drift")
        return {} if spread is None else {"drift": Prior(spread, max_step=0.03)}

    def value(self, at: Lines, values: Values) -> Array:
        return phases(values["drift"] * at.energies, at.times)

    def log_slopes(self, at: Lines, values: Values) -> dict[str, tuple[Array, Array]]:
        scale, slope = at.conditions.scale, -1j * at.times
        by_position = np.sign(at.energies) * (np.abs(at.energies) + scale) ** 2 / (4 * scale)
        return {
            "drift": (at.energies[None], slope),
            "position": (values["drift"] * by_position, slope),
        }

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"levels above the shared chain's": (100 * values["drift"][0], "%")}
