"""The command that ranks measurements."""

from pathlib import Path

import numpy as np

import hamfit
from hamfit.api.models import bias_reach
from hamfit.api.options.planning import BEFORE_MEASURING, LIMITS
from hamfit.api.recipes.recipe import FileRecipe
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.planning.knowledge import guessed


class PlanRecipe(FileRecipe):
    verb = "plan"

    def read(self, path: Path) -> Result | Chain:
        is_model = "model" in self.given or path.suffix == ".toml"
        return hamfit.read_model(path) if is_model else hamfit.load(path)

    def solve(self, known: Result | Chain, progress: Progress) -> Result:
        limits, instrument = self.keywords(LIMITS), self.keywords(BEFORE_MEASURING)
        if isinstance(known, Result):
            if instrument:
                raise HamfitError(f"A result brings its own instrument. Drop `{min(instrument)}`.")
            return hamfit.plan(known, progress=progress, **limits)
        if "noise" not in instrument:
            raise HamfitError(
                "Give the `noise` that you expect. A spin 1/2's steps add up to 0.25."
            )
        model, values = guessed(known)
        reach = min(bias_reach(Unknowns(model).fixed_at(values)), limits.get("max_bias", np.inf))
        bias = np.linspace(0, reach, instrument.pop("points", BEFORE_MEASURING["points"].default))
        instrument.pop("model", None)
        return hamfit.plan(known, hamfit.STM(bias, **instrument), progress=progress, **limits)
