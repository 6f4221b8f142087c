"""What a spectrum shows besides its steps."""

from functools import lru_cache

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import ANY, Curve, Prior, Setting, Values
from hamfit.spins.stm.grid import Conditions, Grid

_WAVES = np.arange(1, 25)
# The background is smooth over this length, in units of the energy scale.
_SMOOTH = 0.25


class Baseline(Curve):
    name, numbers, least_detail = "baseline", ("offset", "slope"), "rough"
    is_needed = True

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {
            "offset": Prior(ANY, max_step=np.inf, at_each_site=True),
            "slope": Prior(0.15, max_step=np.inf, at_each_site=True),
        }

    def shapes(self, grid: Grid, values: Values) -> Values:
        return {"offset": np.ones(len(grid.bias)), "slope": grid.scaled}


class KondoPeak(Curve):
    """Frota's shape of a Kondo resonance."""

    name, numbers, least_detail = "kondo_peak", ("peak", "peak_width"), "rough"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        if not setting.elastic or (setting.stated.third_order and setting.detail != "rough"):
            return {}
        return {
            "peak_width": Prior(1.0, mean=np.log(0.06)),
            "peak": Prior(1.0, max_step=np.inf, learnt=setting.detail == "full", at_each_site=True),
        }

    def shapes(self, grid: Grid, values: Values) -> Values:
        return {"peak": ((1 - 1j * grid.scaled / np.exp(values["peak_width"])) ** -0.5).real}


class Dip(Curve):
    """The measured chains have a zero-bias dip, with an edge near a tenth of J."""

    name, numbers = "dip", ("dip", "common_dip", "dip_edge")

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {
            "dip_edge": Prior(0.4, mean=np.log(0.09)),
            "common_dip": Prior(0.1),
            "dip": Prior(0.05, max_step=np.inf, learnt=setting.detail == "full", at_each_site=True),
        }

    def shapes(self, grid: Grid, values: Values) -> Values:
        return dict.fromkeys(("dip", "common_dip"), dip(grid.scaled / np.exp(values["dip_edge"])))

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        depth = values["common_dip"][0] + values["dip"].mean()
        return {"zero-bias dip": (100 * depth, "% of the rise")}


def dip(in_edges: Array) -> Array:
    return -np.exp(-in_edges * in_edges * in_edges)


class Background(Curve):
    """A smooth curve that all sites share, such as the tip's density of states."""

    name, numbers, least_detail = "background", ("background",), "full"

    def priors(self, setting: Setting) -> dict[str, Prior]:
        span = setting.grid.scaled.max()
        waves = 1 / (1 + (_WAVES * np.pi / span * _SMOOTH) ** 2) / np.sqrt(span)
        return {"background": Prior(0.05 * waves, max_step=5, learnt=True)}

    def shapes(self, grid: Grid, values: Values) -> Values:
        return {"background": _waves(grid)}


@lru_cache(maxsize=16)
def _waves(grid: Grid) -> Array:
    return np.cos(np.pi * _WAVES[:, None] * grid.bias / grid.reach)
