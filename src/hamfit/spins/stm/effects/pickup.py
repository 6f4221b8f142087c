"""A spectrum that shows more than one spin."""

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.spins.stm.effect import Mixing, Prior, Setting, Values
from hamfit.spins.stm.grid import Conditions


class WeightedSum(Mixing):
    """A molecule with several spins gives one spectrum. The shares count by their logarithms."""

    name, numbers, least_detail, is_needed = "weights", ("weights",), "rough", True

    def priors(self, setting: Setting) -> dict[str, Prior]:
        if (stated := setting.stated.weights) is None:
            return {}
        if isinstance(stated, str):
            return {"weights": Prior(np.ones(setting.n_sites))}
        return {
            "weights": Prior(np.full(setting.n_sites, 1e-6), log_shares(stated, setting.n_sites))
        }

    def value(self, at: Array, values: Values) -> Array:
        return np.repeat(_shares(values)[None] @ at, at.shape[-2], axis=-2)

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {f"share of site {n}": (100 * x, "%") for n, x in enumerate(_shares(values), 1)}


def log_shares(weights: ArrayLike, n_sites: int) -> Array:
    shares = np.asarray(weights, dtype=float)
    if shares.shape != (n_sites,) or not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise HamfitError(
            f"`weights` needs {n_sites} numbers, one for each site, none negative and not all zero."
        )
    return np.log(shares / shares.sum() + 1e-12)


def _shares(values: Values) -> Array:
    return np.exp(values["weights"]) / np.exp(values["weights"]).sum()


class Pickup(Mixing):
    """The tip also tunnels through the sites beside its own, which may add or take away."""

    name, numbers = "pickup", ("pickup", "site_pickup")

    def priors(self, setting: Setting) -> dict[str, Prior]:
        if setting.n_sites == 1 or setting.stated.weights is not None:
            return {}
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
