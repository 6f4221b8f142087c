"""The options of a spin fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hamfit
from hamfit.api.recipes import lists
from hamfit.api.recipes.recipe import EXAMPLES, Recipe
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.core.spectra import Spectra

PERIODS = {"free": None, "uniform": 1, "alternating": 2}


@dataclass(frozen=True, kw_only=True)
class SpinRecipe(Recipe):
    """How to read and fit dI/dV spectra. Lists are text, as typed."""

    bias_unit: str | None = None
    channel: str | None = None
    reference: Path | None = None
    sites: int | None = None
    positions: str | None = None
    order: str | None = None
    bonds: str = "free"
    model: Path | None = None
    field: str | None = None
    max_bias: float | None = None
    temperature: float | None = None
    modulation: float | None = None
    skip_site: Sequence[str] = ()
    method: str = "fit"
    network: Path | None = None
    solver: str = "auto"
    overshoot: str = "empirical"

    example = EXAMPLES / "simulated_chain.csv"

    def read(self, path: Path) -> Spectra:
        return hamfit.read(
            path,
            bias_unit=self.bias_unit,
            channel=self.channel,
            reference=self.reference,
            sites=self.sites,
            positions=None if self.positions is None else lists.positions(self.positions),
            order=None if self.order is None else lists.site_numbers(self.order, "--order"),
        )

    def solve(self, data: Spectra, progress: Progress) -> Result:
        from hamfit.api.fitting import fit_spins

        return fit_spins(
            self._model_for(data),
            data,
            skip_sites=self._skipped(),
            method=self.method,
            network=self.network,
            overshoot=self.overshoot,
            progress=progress,
            **self._conditions(),
        )

    def compare(self, data: Spectra, progress: Progress) -> Result:
        model, skipped = self._model_for(data), self._skipped()
        return hamfit.compare(
            data, model, skip_sites=skipped, progress=progress, **self._conditions()
        )

    def solve_jointly(
        self, covers: Sequence[str], tesla: Sequence[str], data: list[Spectra], progress: Progress
    ) -> Result:
        """`covers` and `tesla` are text, as typed: one for each measurement, or none."""
        sites = [lists.site_ranges(text, "--covers") for text in covers]
        length = max(map(max, sites)) if sites else max(each.n_sites for each in data)
        applied = [lists.field_vector(text) for text in tesla]
        return hamfit.fit_jointly(
            self._model_of(length),
            data,
            sites=sites or None,
            fields=(applied * len(data) if len(applied) == 1 else applied) or None,
            progress=progress,
            **self._conditions(),
        )

    def _skipped(self) -> list[int]:
        return [site for text in self.skip_site for site in lists.site_ranges(text, "--skip-site")]

    def _conditions(self) -> dict[str, Any]:
        names = ("max_bias", "temperature", "modulation", "solver")
        return {name: getattr(self, name) for name in names}

    def _model_for(self, data: Spectra) -> Any:
        # With no model, the fit itself explains why these data are no chain.
        if data.not_a_chain or (data.n_sites == 1 and self.model is None):
            return None
        return self._model_of(data.n_sites)

    def _model_of(self, n_sites: int) -> Any:
        from hamfit.spins.model.chain import MAX_SITES

        if self.bonds not in PERIODS:
            raise HamfitError(f"--bonds is one of {', '.join(PERIODS)}, not {self.bonds!r}.")
        if n_sites > MAX_SITES:
            raise HamfitError(
                f"The data have {n_sites} sites, and a model has at most {MAX_SITES}. If they are "
                "a dense line of spectra, pick one per site with --sites, --positions or --order."
            )
        if self.model is None and n_sites == 1:
            raise HamfitError("Each measurement is one spectrum. Describe the spin with --model.")
        if self.model is None:
            model = hamfit.Chain(n_sites, J=Free(period=PERIODS[self.bonds]))
        elif self.bonds != "free":
            raise HamfitError(
                f'With --model, drop --bonds and write J = "{self.bonds}" in the file.'
            )
        else:
            model = hamfit.read_model(self.model, n_sites=n_sites)
        return model if self.field is None else model.replace(field=lists.field_vector(self.field))
