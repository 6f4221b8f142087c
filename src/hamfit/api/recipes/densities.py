"""The command that takes densities."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import hamfit
from hamfit.api.frames import is_one_shot
from hamfit.api.options.densities import CAMERA, READING
from hamfit.api.options.regimes import IMAGING, PARTICLE, REGIME
from hamfit.api.potentials import fit_potential
from hamfit.api.recipes.recipe import EXAMPLES, FileRecipe
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.core.waves import Measurement


class DensityRecipe(FileRecipe):
    verb = "potential"
    # A million detections in the ground state of (x² − 2)²/2 + 0.1x.
    example = EXAMPLES / "simulated-double-well.csv"

    def read(self, *paths: Path) -> Measurement:
        return hamfit.read_density(paths, **self.keywords(READING), **self.keywords(CAMERA))

    def joins(self, paths: Sequence[Path]) -> bool:
        """Whether these files give one result, and not one each."""
        return bool(self.keywords(CAMERA).get("average")) or is_one_shot(paths)

    def check(self, data: Measurement) -> None:
        from hamfit.particles.fit import settled

        settled(self.particle(), data)

    def solve(self, data: Measurement, progress: Progress) -> Result:
        return fit_potential(self.particle(), data, progress=progress, **self.keywords(IMAGING))

    def particle(self) -> Any:
        particle = self.keywords(PARTICLE)
        return hamfit.Particle(**particle | {"regime": self._regime(particle.get("regime"))})

    def _regime(self, stated: str | None) -> Any:
        from hamfit.formats.densities.measurement import read_curve
        from hamfit.particles.regimes.kinds import REGIMES

        own = self.keywords(REGIME)
        if stated is None and not own:
            return None
        name = "electrons" if "electrons" in own and stated in (None, "single") else stated
        kind = REGIMES[name or "single"]
        # A regime tells what it lacks itself, together with what the data's units ask for.
        told_later = {field.name: "" for field in fields(kind)}
        if faults := self.mismatches(regime=kind.name, **told_later):
            raise HamfitError(" ".join(faults))
        if "external" in own:
            own["external"] = read_curve(own["external"])
        if name == "electrons":
            own["count"] = own.pop("electrons")
        return kind(**own)
