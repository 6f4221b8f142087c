"""A spectrum that shows more than one spin."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import Mixing, Prior, Setting, Values
from hamfit.spins.stm.grid import Conditions


class Pickup(Mixing):
    """The tip also tunnels through the sites beside its own, which may add or take away."""

    name, numbers = "pickup", ("pickup", "site_pickup")

    def priors(self, setting: Setting) -> dict[str, Prior]:
        own = {"site_pickup": Prior([0.05, 0.05], learnt=True, at_each_site=True)}
        return {"pickup": Prior(0.04)} | (own if setting.detail == "full" else {})

    def value(self, at: Array, values: Values) -> Array:
        shares = values["pickup"] + values.get(
            "site_pickup", np.zeros((at.shape[-2], 2), at.real.dtype)
        )
        mixed = at.copy()
        mixed[..., 1:, :] += shares[..., 1:, :1] * at[..., :-1, :]
        mixed[..., :-1, :] += shares[..., :-1, 1:] * at[..., 1:, :]
        return mixed

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"pick-up from neighbours": (100 * values["pickup"][0], "%")}
