"""The choices that the command line and the web page offer, and what they mean.

A field `max_bias` is the option `--max-bias`, so a recipe knows the command that repeats it.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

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
    max_bias: float | None = None
    temperature: float | None = None
    modulation: float | None = None
    skip_site: Sequence[int] = ()
    method: str = "fit"
    network: Path | None = None
    solver: str = "auto"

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

        if self.bonds not in PERIODS:
            raise HamfitError(f"--bonds is one of {', '.join(PERIODS)}, not {self.bonds!r}.")
        # With no model, the fit itself explains why these data are no chain.
        chain = data.n_sites > 1 and not data.not_a_chain
        return fit_spins(
            hamfit.Chain(data.n_sites, J=Free(period=PERIODS[self.bonds])) if chain else None,
            data,
            max_bias=self.max_bias,
            temperature=self.temperature,
            modulation=self.modulation,
            skip_sites=tuple(self.skip_site),
            method=self.method,
            network=self.network,
            solver=self.solver,
            progress=progress,
        )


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
