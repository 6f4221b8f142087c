"""The commands that take spectra."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import hamfit
from hamfit.api.options.reading import READING
from hamfit.api.options.spin_fit import FIT, MODEL, SERIES
from hamfit.api.recipes.recipe import EXAMPLES, FileRecipe
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.core.spectra import Spectra

PERIODS = {"free": None, "uniform": 1, "alternating": 2}


@dataclass(frozen=True)
class SpinRecipe(FileRecipe):
    verb = "fit"
    example = EXAMPLES / "simulated_chain.csv"
    model: Any = None
    """That of the model file, once it is read."""

    def read(self, path: Path) -> Any:
        """Spectra, or a list of them if the files were taken at several fields."""
        each = self._read_by_field(path)
        return each if len(each) > 1 else each[0]

    def _read_by_field(self, path: Path) -> list[Spectra]:
        return hamfit.read_by_field(path, **self.keywords(READING))

    def portable(self, data: Any) -> Self:
        if "model" not in self.given:
            return self
        return replace(self, model=self._model_for(data if isinstance(data, Spectra) else data[0]))

    def solve(self, data: Any, progress: Progress) -> Result:
        from hamfit.api.fitting import fit_spins

        if isinstance(data, Spectra):
            return fit_spins(self._model_for(data), data, progress=progress, **self._fit_keywords())
        if own := self.given.keys() & {"field", "method", "network"}:
            raise HamfitError(
                f"The files have several fields and get a joint fit. Drop `{min(own)}`."
            )
        model = self._model_for(data[0])
        return hamfit.fit_jointly(model, data, progress=progress, **self._fit_keywords())

    def _fit_keywords(self) -> dict[str, Any]:
        keywords = self.keywords(FIT)
        if "skip_sites" in keywords:
            keywords["skip_sites"] = [site for part in keywords["skip_sites"] for site in part]
        return keywords

    def _model_for(self, data: Spectra) -> Any:
        # With no model, the fit itself explains why these data are no chain.
        if data.not_a_chain or (data.n_sites == 1 and "model" not in self.given):
            return None
        return self.model or self._model_of(data.n_sites)

    def _model_of(self, n_sites: int) -> Any:
        from hamfit.spins.model.chain import MAX_SITES

        given = self.keywords(MODEL)
        if n_sites > MAX_SITES:
            raise HamfitError(
                f"The data have {n_sites} sites, and a model has at most {MAX_SITES}. If they are "
                "a dense line of spectra, pick one per site with `sites`, `positions` or `order`."
            )
        if "model" not in given and n_sites == 1:
            raise HamfitError("Each measurement is one spectrum. Describe the spin with `model`.")
        if "model" not in given:
            model = hamfit.Chain(n_sites, J=Free(period=PERIODS[given.get("bonds", "free")]))
        elif "bonds" in given:
            raise HamfitError(
                f'With `model`, drop `bonds` and write J = "{given["bonds"]}" in the file.'
            )
        else:
            model = hamfit.read_model(given["model"], n_sites=n_sites)
        return model.replace(field=given["field"]) if "field" in given else model


class InspectRecipe(SpinRecipe):
    verb = "inspect"

    def solve(self, data: Any, progress: Progress) -> Result:
        return hamfit.inspect(data)


class CompareRecipe(SpinRecipe):
    verb = "compare"

    def read(self, path: Path) -> Spectra:
        return hamfit.read(path, **self.keywords(READING))

    def solve(self, data: Spectra, progress: Progress) -> Result:
        model = self._model_for(data)
        return hamfit.compare(data, model, progress=progress, **self._fit_keywords())


class JointRecipe(SpinRecipe):
    verb = "joint"

    def read(self, *paths: Path) -> list[Spectra]:
        return [data for path in paths for data in self._read_by_field(path)]

    def portable(self, data: list[Spectra]) -> Self:
        """A joint fit runs where its files are."""
        return self

    def solve(self, data: list[Spectra], progress: Progress) -> Result:
        series = self.keywords(SERIES)
        sites, fields = series.get("covers"), series.get("fields")
        length = max(map(max, sites)) if sites else max(each.n_sites for each in data)
        return hamfit.fit_jointly(
            self._model_of(length),
            data,
            sites=sites,
            fields=fields * len(data) if fields and len(fields) == 1 else fields,
            progress=progress,
            **self._fit_keywords(),
        )
