"""What a spectrum shows besides its steps."""

from functools import lru_cache

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import ANY, Curve, Prior, Setting, Values
from hamfit.spins.stm.grid import Conditions, Grid

_WAVES = np.arange(1, 25)
# The background is smooth over this length, in units of the energy scale.
_SMOOTH = 0.25
# A lower peak, in rises, has no width to speak of.
_VISIBLE = 0.1
FROTA_HALF_WIDTH = 2.542
"""Of Re (1 − iV/Γ)^(−1/2) at half its height, in units of Γ."""


class Baseline(Curve):
    name, numbers, least_detail = "baseline", ("offset", "slope", "bend"), "rough"
    is_needed = True

    def priors(self, setting: Setting) -> dict[str, Prior]:
        spreads = {"offset": ANY, "slope": 0.15}
        if setting.few_levels and setting.detail != "rough":
            # A slope on both polarities makes a cusp, which would pass for a Kondo peak.
            spreads |= {"slope": 0.015, "bend": 0.05}
        return {name: Prior(x, max_step=np.inf, at_each_site=True) for name, x in spreads.items()}

    def shapes(self, grid: Grid, values: Values) -> Values:
        return {
            name: grid.scaled**power for power, name in enumerate(self.numbers) if name in values
        }


class KondoPeak(Curve):
    """Frota's shape of a Kondo resonance."""

    name, numbers, least_detail = "kondo_peak", ("peak", "peak_width"), "rough"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        if not setting.peak or (setting.stated.third_order and setting.detail != "rough"):
            return {}
        return {
            "peak_width": Prior(1.0, mean=np.log(0.06)),
            "peak": Prior(
                setting.peak, max_step=np.inf, learnt=setting.detail == "full", at_each_site=True
            ),
        }

    def shapes(self, grid: Grid, values: Values) -> Values:
        return {"peak": ((1 - 1j * grid.scaled / np.exp(values["peak_width"])) ** -0.5).real}

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        if values["peak"].max() < _VISIBLE:
            return {}
        width = FROTA_HALF_WIDTH * conditions.scale * np.exp(values["peak_width"][0])
        return {"Kondo peak's half-width": (width, "meV")}


class Dip(Curve):
    """The measured chains have a zero-bias dip, with an edge near a tenth of J."""

    name, numbers = "dip", ("dip", "common_dip", "dip_edge")

    def priors(self, setting: Setting) -> dict[str, Prior]:
        # With few levels a negative dip must not pass for the Kondo peak that tells the spin.
        common, own = (Prior(0.025, 0.025), 0.01) if setting.few_levels else (Prior(0.1), 0.05)
        return {
            "dip_edge": Prior(0.4, mean=np.log(0.09)),
            "common_dip": common,
            "dip": Prior(own, max_step=np.inf, learnt=setting.detail == "full", at_each_site=True),
        }

    def shapes(self, grid: Grid, values: Values) -> Values:
        return dict.fromkeys(("dip", "common_dip"), dip(grid.scaled / np.exp(values["dip_edge"])))

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        depth = values["common_dip"][0] + values["dip"].mean()
        return {"zero-bias dip": (100 * depth, "% of the amplitude")}


def dip(in_edges: Array) -> Array:
    return -np.exp(-in_edges * in_edges * in_edges)


class Background(Curve):
    """A smooth curve that all sites share, such as the tip's density of states."""

    name, numbers, least_detail = "background", ("background",), "full"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        span = setting.grid.scaled.max()
        waves = 1 / (1 + (_WAVES * np.pi / span * _SMOOTH) ** 2) / np.sqrt(span)
        return {"background": Prior(0.05 * setting.leeway * waves, max_step=5, learnt=True)}

    def shapes(self, grid: Grid, values: Values) -> Values:
        return {"background": _waves(grid)}


@lru_cache(maxsize=16)
def _waves(grid: Grid) -> Array:
    return np.cos(np.pi * _WAVES[:, None] * grid.bias / grid.reach)
