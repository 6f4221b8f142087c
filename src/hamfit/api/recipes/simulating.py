"""The command that makes spectra."""

import numpy as np

import hamfit
from hamfit.api.models import bias_reach
from hamfit.api.options.simulating import CHAIN, INSTRUMENT, SOLVING, SWEEP
from hamfit.api.options.spin_fit import MODEL
from hamfit.api.recipes.recipe import Recipe
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.spectra import Spectra


class SimulateRecipe(Recipe):
    verb = "simulate"

    def spectra(self, progress: Progress) -> Spectra:
        given = self.keywords(CHAIN) | self.keywords(MODEL) | self.keywords(SWEEP)
        if ("couplings" in given) == ("model" in given):
            raise HamfitError("Give either `couplings=36,41,38` or `model`.")
        if "model" in given:
            chain = hamfit.read_model(given["model"])
        else:
            chain = hamfit.Chain(len(given["couplings"]) + 1, J=given["couplings"])
        if "field" in given:
            chain = chain.replace(field=given["field"])
        conditions = self.keywords(INSTRUMENT)
        gaps = conditions.get("tip_gap", 0) + conditions.get("sample_gap", 0)
        max_bias = given["max_bias"] if "max_bias" in given else bias_reach(chain) + 2 * gaps
        if not max_bias > 0:
            raise HamfitError(f"`max_bias` must be a positive number of mV, not {max_bias:g}.")
        is_odd = conditions.get("polarisation") or (
            conditions.get("scattering") and conditions.get("kondo")
        )
        bias = np.linspace(
            -max_bias if is_odd else 0, max_bias, given.get("points", SWEEP["points"].default)
        )
        stm = hamfit.STM(bias, **conditions)
        return hamfit.simulate(chain, stm, progress=progress, **self.keywords(SOLVING))
