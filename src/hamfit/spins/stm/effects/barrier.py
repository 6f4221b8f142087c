"""The tunnel barrier, which a larger bias lowers."""

import numpy as np

from hamfit.spins.stm.effect import Candidates, Curve, Prior, Setting, Values
from hamfit.spins.stm.grid import Grid
from hamfit.spins.stm.signal import Signal

# What it may add at the end of the bias range, as a fraction of the amplitude.
_RISE = 0.3


class Barrier(Curve):
    """The junction's conductance grows as the square of the bias, alike at all sites."""

    name, numbers, odds = "barrier", ("barrier",), 0.1
    least_detail = "rough"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"barrier": Prior(_spread(setting), max_step=5)} if self.is_in(setting.found) else {}

    def shapes(self, grid: Grid, values: Values) -> Values:
        return {"barrier": grid.scaled**2}

    def candidates(self, signal: Signal, setting: Setting) -> Candidates | None:
        if setting.few_levels:  # Each site's baseline bends already.
            return None
        curves = signal.grid.scaled[None, None] ** 2
        return Candidates(
            curves, _spread(setting), self.odds, lambda _, height: {"barrier": np.array([height])}
        )


def _spread(setting: Setting) -> float:
    return _RISE / setting.grid.scaled.max() ** 2
