"""The result of a joint fit to several measurements."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.parameters import Estimate
from hamfit.core.results import Table
from hamfit.spins.result import FittedModel, SpinFit

_GAPS = ("measured", "uniform", "resolved", "separate")


@dataclass(frozen=True, eq=False)
class GapSeries:
    """The gap of each measurement, in meV."""

    lengths: Array
    measured: Array
    """The steepest point of the first step in the site-averaged spectrum. NaN if there is none."""
    uniform: Array
    """With one coupling, fitted to all measurements."""
    resolved: Array
    """With the joint fit's couplings."""
    separate: Array
    """With the couplings that each measurement gives when it is fitted alone."""
    uniform_coupling: float

    @property
    def columns(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in _GAPS}

    @property
    def mean_errors(self) -> dict[str, float]:
        """Mean |model − measured| for "uniform", "resolved" and "separate"."""
        seen = np.isfinite(self.measured)
        return {
            name: float(np.abs(gaps - self.measured)[seen].mean()) if seen.any() else np.nan
            for name, gaps in self.columns.items()
            if name != "measured"
        }

    def table(self) -> Table:
        return {"sites": self.lengths} | {f"{name}_meV": x for name, x in self.columns.items()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "sites": self.lengths.tolist(),
            **{f"{name}_mev": to_json(gaps) for name, gaps in self.columns.items()},
            "uniform_coupling_mev": self.uniform_coupling,
            "mean_errors_mev": {name: to_json(x) for name, x in self.mean_errors.items()},
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "GapSeries":
        gaps = {name: from_json(stored[f"{name}_mev"]) for name in _GAPS}
        return cls(
            np.array(stored["sites"]), uniform_coupling=stored["uniform_coupling_mev"], **gaps
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class JointFit(FittedModel):
    """One Hamiltonian for several measurements. `result["J"]` follows the whole model's bonds."""

    kind: ClassVar[str] = "joint_fit"

    fits: tuple[SpinFit, ...]
    """The shared answer as each measurement sees it, with sites counted as in its data."""
    sites: tuple[tuple[int, ...], ...]
    """The model's sites that each measurement holds."""
    alignment_probability: float = np.nan
    """Of `sites`, where they were found from the data."""
    separate: tuple[Estimate | None, ...] = ()
    """The couplings that each measurement gives when it is fitted alone."""
    drift: Estimate | None = None
    """In a length series, by how much those exceed the same bonds in the longest chain."""
    agreement: float = np.nan
    """The chance that one Hamiltonian would give separate fits that differ as much as these."""
    gaps: GapSeries | None = None
    """Given where the measurements differ in length."""

    def tables(self) -> dict[str, Table]:
        tables = super().tables()
        if self.gaps:
            tables["gaps"] = self.gaps.table()
        spectra = (fit.tables()["spectra"] for fit in self.fits)
        return tables | {f"spectra_{number}": table for number, table in enumerate(spectra, 1)}

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "sites": [list(sites) for sites in self.sites],
            "alignment_probability": to_json(self.alignment_probability),
            "separate": [x and x.to_dict() for x in self.separate],
            "drift": self.drift and self.drift.to_dict(),
            "agreement": to_json(self.agreement),
            "gaps": self.gaps.to_dict() if self.gaps else None,
            "fits": [fit.to_dict() for fit in self.fits],
        }

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        # A piece's labels count the whole model's sites, so its levels cannot be added later.
        whole = list(range(1, stored["hamiltonian"]["n_sites"] + 1))
        pairs = zip(stored["fits"], stored["sites"], strict=True)
        fits = (fit if sites == whole else {"levels": None} | fit for fit, sites in pairs)
        return super()._fields_from(stored) | {
            "fits": tuple(map(SpinFit.from_dict, fits)),
            "sites": tuple(map(tuple, stored["sites"])),
            "alignment_probability": float(from_json(stored.get("alignment_probability"))),
            "separate": tuple(x and Estimate.from_dict(x) for x in stored.get("separate", ())),
            "drift": stored.get("drift") and Estimate.from_dict(stored["drift"]),
            "agreement": float(from_json(stored["agreement"])),
            "gaps": GapSeries.from_dict(stored["gaps"]) if stored["gaps"] else None,
        }
