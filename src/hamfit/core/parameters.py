"""What goes into a fit (`Free`) and what comes out (`Estimate`)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.errors import HamfitError


@dataclass(frozen=True)
class Free:
    """A parameter to be fitted.

    `period=1` shares one value between all bonds or sites, `period=2` alternates two, and the
    default gives each its own. `start` is an optional first guess.
    """

    start: float | Sequence[float] | None = None
    period: int | None = None

    def __post_init__(self) -> None:
        if self.period is not None and (not isinstance(self.period, int) or self.period < 1):
            raise HamfitError(f"period must be a whole number from 1 up, not {self.period!r}.")


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, or an array of values, with one standard deviation. NaN means not determined."""

    value: Any
    error: Any
    unit: str = ""

    def __str__(self) -> str:
        pairs = zip(np.atleast_1d(self.value), np.atleast_1d(self.error), strict=True)
        unit = self.unit if np.isfinite(self.value).any() else ""
        return f"{', '.join(plus_minus(*pair) for pair in pairs)} {unit}".rstrip()

    def to_dict(self) -> dict[str, Any]:
        return {"value": to_json(self.value), "error": to_json(self.error), "unit": self.unit}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Estimate":
        return cls(from_json(stored["value"])[()], from_json(stored["error"])[()], stored["unit"])


def plus_minus(value: float | Array, error: float | Array) -> str:
    """The value, rounded to the two leading digits of its error."""
    if not np.isfinite(value):
        return "not determined"
    if not np.isfinite(error) or error <= 1e-12 * np.abs(value):
        return f"{value:.4g}"
    decimals = max(int(1 - np.floor(np.log10(error))), 0)
    if decimals <= 8:
        return f"{value:.{decimals}f} ± {error:.{decimals}f}"
    return f"{round(float(value), decimals):.{decimals + 3}g} ± {error:.1e}"
