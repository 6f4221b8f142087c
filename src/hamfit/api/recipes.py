"""The choices that the command line and the web page offer, and what they mean.

A field `max_bias` is the option `--max-bias`, so a recipe knows the command that repeats it.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import hamfit
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.core.spectra import Spectra

PERIODS = {"free": None, "uniform": 1, "alternating": 2}


@dataclass(frozen=True, kw_only=True)
class SpinRecipe:
    """How to read and fit dI/dV spectra. `positions` and `order` are text, as typed."""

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
    skip_site: Sequence[int] = ()
    method: str = "fit"
    network: Path | None = None
    solver: str = "auto"
    overshoot: str = "empirical"

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "SpinRecipe":
        """From all of a command's options, of which the recipe takes its own."""
        own = {x.name: options[x.name] for x in fields(cls) if options.get(x.name) is not None}
        own |= {name: Path(own[name]) for name in own.keys() & {"reference", "model", "network"}}
        return cls(**own)

    @staticmethod
    def example() -> Path:
        from hamfit.api.simulation import example_path

        return example_path()

    def read(self, path: Path) -> Spectra:
        return hamfit.read(
            path,
            bias_unit=self.bias_unit,
            channel=self.channel,
            reference=self.reference,
            sites=self.sites,
            positions=None if self.positions is None else _positions(self.positions),
            order=None if self.order is None else site_numbers(self.order, "--order"),
        )

    def solve(self, data: Spectra, progress: Progress) -> Result:
        from hamfit.api.fitting import fit_spins

        return fit_spins(
            self._model_for(data),
            data,
            skip_sites=tuple(self.skip_site),
            method=self.method,
            network=self.network,
            overshoot=self.overshoot,
            progress=progress,
            **self._conditions(),
        )

    def compare(self, data: Spectra, progress: Progress) -> Result:
        model, skipped = self._model_for(data), tuple(self.skip_site)
        return hamfit.compare(
            data, model, skip_sites=skipped, progress=progress, **self._conditions()
        )

    def solve_jointly(
        self, covers: Sequence[str], tesla: Sequence[str], data: list[Spectra], progress: Progress
    ) -> Result:
        """`covers` and `tesla` are text, as typed: one for each measurement, or none."""
        sites = [site_ranges(text, "--covers") for text in covers]
        length = max(map(max, sites)) if sites else max(each.n_sites for each in data)
        applied = [field_vector(text) for text in tesla]
        return hamfit.fit_jointly(
            self._model_of(length),
            data,
            sites=sites or None,
            fields=(applied * len(data) if len(applied) == 1 else applied) or None,
            progress=progress,
            **self._conditions(),
        )

    def _conditions(self) -> dict[str, Any]:
        names = ("max_bias", "temperature", "modulation", "solver")
        return {name: getattr(self, name) for name in names}

    def _model_for(self, data: Spectra) -> Any:
        # With no model, the fit itself explains why these data are no chain.
        if data.not_a_chain or (data.n_sites == 1 and self.model is None):
            return None
        return self._model_of(data.n_sites)

    def _model_of(self, n_sites: int) -> Any:
        from hamfit.spins.model import MAX_SITES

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
        return model if self.field is None else model.replace(field=field_vector(self.field))


def field_vector(text: str) -> float | list[float]:
    """A field typed as 3, which is along z, or as 3,0,0."""
    values = numbers(text, "--field")
    if len(values) not in (1, 3):
        raise HamfitError(
            f"--field takes one number in tesla, along z, or three as x,y,z, not {text!r}. "
            "In a joint fit, repeat the option for each measurement."
        )
    return values[0] if len(values) == 1 else values


def site_ranges(text: str, flag: str) -> list[int]:
    """Sites typed as 3-6, as 6-3 for the reverse order, or as 1,2,5-7."""
    sites: list[int] = []
    for part in text.split(","):
        if not (match := re.fullmatch(r"\s*(\d{1,3})\s*(?:[-–]\s*(\d{1,3})\s*)?", part)):
            raise HamfitError(f"{flag} takes site numbers, such as 3-6 or 1,2,5, not {text!r}.")
        first, last = int(match[1]), int(match[2] or match[1])
        sites += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return sites


def numbers(text: str, flag: str) -> list[float]:
    """A list typed as 36,41,38."""
    try:
        values = [float(word) for word in re.split(r"\s*,\s*|\s+", text.strip(" ,[]"))]
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise HamfitError(f"{flag} takes numbers separated by commas, such as 1,2,3, not {text!r}.")
    return values


def site_numbers(text: str, flag: str) -> list[int]:
    values = numbers(text, flag)
    if not all(value.is_integer() for value in values):
        raise HamfitError(f"{flag} takes whole site numbers, such as 3,1,2, not {text!r}.")
    return [int(value) for value in values]


def _positions(text: str) -> list[float] | list[list[float]]:
    """Distances typed as 0,1.2,2.4, or points typed as 0:0,1.2:0.1."""
    values = numbers(text.replace(":", ","), "--positions")
    if ":" not in text:
        return values
    if not all(point.count(":") == 1 for point in text.strip(" ,").split(",")):
        raise HamfitError(f"--positions takes points as x:y,x:y in nm, not {text!r}.")
    return [list(point) for point in zip(values[::2], values[1::2], strict=True)]
