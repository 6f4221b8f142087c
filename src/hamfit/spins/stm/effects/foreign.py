"""Steps and peaks that are no spin excitations: a vibration, or a state of the tip."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.stm.effect import Candidates, Curve, Prior, Setting, Values
from hamfit.spins.stm.grid import Conditions, Grid
from hamfit.spins.stm.signal import Signal

# The likely height and the spread of that, as fractions of the amplitude: a new channel or state
# mostly adds conductance.
_HEIGHT, _SPREAD = 0.09, 0.09
# Half-widths that are tried, in step widths. Wider ones belong to the smooth background.
_WIDTHS = (0.5, 1.1, 2.5)
# Nearer to zero bias, in units of the energy scale, the dip and the Kondo peak take over.
_LOWEST = 0.15
# One is worth a note from this many errors of its height.
_CLEAR = 2.5


class Foreign(Curve):
    """Alike at all sites, up to a learnt scatter of its height.

    Its place has three numbers: the bias in mV, the logarithm of its half-width in mV, and the
    share of the long-tailed shape.
    """

    name, kind, odds = "foreign", "", 0.02
    least_detail = "rough"

    def __init__(self, ordinal: str = "", after: "Foreign | None" = None) -> None:
        self._label, self._after = f"{ordinal} foreign {self.kind}".strip(), after
        key = self._label.replace(" ", "_")
        self.numbers = (key, f"site_{key}", f"{key}_place", f"{key}_odd")

    def profile(self, u: Array, tails: float) -> Array:
        raise NotImplementedError

    def priors(self, setting: Setting) -> dict[str, Prior]:
        height, own, place, _ = self.numbers
        if place not in setting.found:
            return {}
        units = np.array([setting.grid.conditions.width, 1, 1])
        return {
            height: Prior(_SPREAD, _HEIGHT, max_step=5),
            own: Prior(0.05, max_step=np.inf, learnt=setting.detail == "full", at_each_site=True),
            place: Prior(units * [3, 0.5, 0.5], setting.found[place], max_step=units / 2),
        }

    def shapes(self, grid: Grid, values: Values) -> Values:
        centre, log_width, tails = values[self.numbers[2]]
        curve = self._polarities(grid, centre, np.exp(log_width), tails).sum(axis=0)
        return dict.fromkeys(self.numbers[:2], curve)

    def odd_priors(self, signal: Signal, setting: Setting) -> dict[str, float]:
        """A state of the tip lies on one polarity."""
        if not self.is_in(signal.values):
            return {}
        return {self.numbers[3]: abs(signal.values[self.numbers[0]][0]) + 1e-3}

    def odd(self, grid: Grid, values: Values) -> Array | float:
        if self.numbers[3] not in values:
            return 0.0
        centre, log_width, tails = values[self.numbers[2]]
        above, below = self._polarities(grid, centre, np.exp(log_width), tails)
        return values[self.numbers[3]] * (above - below)

    def _polarities(self, grid: Grid, centre: Array, width: Array, tails: float) -> Array:
        return np.array(
            [self.profile((v - centre) / width, tails) for v in (grid.bias, -grid.bias)]
        )

    def candidates(self, signal: Signal, setting: Setting) -> Candidates | None:
        if not setting.tells_foreign or (
            self._after and self._after.numbers[0] not in signal.values
        ):
            return None
        grid = signal.grid
        first = max(_LOWEST * grid.conditions.scale, grid.bias[0])
        spacing = (grid.reach - grid.bias[0]) / len(grid.bias)
        places = [
            (centre, width)
            for width in np.array(_WIDTHS) * max(grid.conditions.width, 2 * spacing)
            for centre in np.arange(first, grid.reach - width, 0.8 * width)
        ]
        if not places:
            return None
        centres, widths = np.transpose(places)[..., None]

        def values(index: int, height: float) -> Values:
            place = np.array([centres[index, 0], np.log(widths[index, 0]), 0.5])
            return {self.numbers[0]: np.array([height]), self.numbers[2]: place}

        curves = self._polarities(grid, centres, widths, 0.5).sum(axis=0)
        return Candidates(curves[None], _SPREAD, self.odds, values, _HEIGHT)

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        height, own, place = (values[name] for name in self.numbers[:3])
        # A second one may have taken over from the first.
        is_second = self._after and self._after.is_in(values)
        label = self._label if is_second else f"foreign {self.kind}"
        return {
            f"{label} at": (place[0], "mV"),
            f"{label}'s height": (100 * (height[0] + own.mean()), "% of the amplitude"),
            f"{label}'s half-width": (np.exp(place[1]), "mV"),
        }

    def note(self, estimates: dict[str, Estimate]) -> str:
        place, height, _ = estimates.values()
        if abs(height.value) < _CLEAR * height.error:
            return ""
        return (
            f"A {self.kind} at {place}, of {height}, is alike at all sites, and this model's steps "
            "lack it. It may be a vibration or a state of the tip, or one step's own overshoot."
        )


class ForeignStep(Foreign):
    kind = "step"

    def profile(self, u: Array, tails: float) -> Array:
        return 0.5 + (1 - tails) * np.tanh(0.881 * u) / 2 + tails * np.arctan(u) / np.pi


class ForeignPeak(Foreign):
    kind = "peak"

    def profile(self, u: Array, tails: float) -> Array:
        return (1 - tails) * np.exp2(-np.minimum(u**2, 50)) + tails / (1 + u**2)
