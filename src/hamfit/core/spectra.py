"""One dI/dV spectrum per site."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.errors import HamfitError
from hamfit.core.results import Table

if TYPE_CHECKING:
    import xarray


@dataclass(frozen=True, eq=False)
class Spectra:
    """dI/dV as site × bias, on one rising bias axis in mV.

    NaN marks a missing point. A row of NaN is a site that is in the chain but was not measured.
    """

    bias: Array
    didv: Array
    source: str = ""
    channel: str = "didv"
    """The signal's name in the file."""
    temperature: float | None = None
    """In K, where the file states it."""
    modulation: float | None = None
    """Peak amplitude in mV, where the file states it."""
    noise: Array | None = None
    """Standard error of a point at each site, from the scatter between repeated sweeps."""
    site_labels: tuple[str, ...] = ()
    """Where each site came from: a file, a column or a tip position."""
    notes: tuple[str, ...] = ()
    """What the reader chose."""
    warnings: tuple[str, ...] = ()
    not_a_chain: str = ""
    """Why the rows are not yet sites, as for a grid with no positions. A fit refuses with it."""
    field: float | tuple[float, float, float] | None = None
    """In T, along z or as (x, y, z), where the file states it."""

    def __post_init__(self) -> None:
        bias = np.asarray(self.bias, dtype=float)
        didv = np.atleast_2d(np.asarray(self.didv, dtype=float))
        if bias.ndim != 1 or didv.ndim != 2 or didv.shape[1] != bias.size:
            raise HamfitError(
                f"dI/dV must be site × bias, but its shape is {didv.shape} "
                f"and the bias axis has shape {bias.shape}."
            )
        order = np.argsort(bias)
        if not np.isfinite(bias).all() or (np.diff(bias[order]) == 0).any():
            raise HamfitError("The bias values must be finite and all different.")
        object.__setattr__(self, "bias", bias[order])
        object.__setattr__(self, "didv", np.where(np.isfinite(didv), didv, np.nan)[:, order])

    @property
    def n_sites(self) -> int:
        return len(self.didv)

    @property
    def unmeasured_sites(self) -> tuple[int, ...]:
        """Sites with no data, counted from 1."""
        return tuple(int(row) + 1 for row in np.flatnonzero(np.isnan(self.didv).all(axis=1)))

    def within(self, max_bias: float) -> "Spectra":
        """The points with |bias| up to `max_bias` mV."""
        kept = np.abs(self.bias) <= max_bias * (1 + 1e-9)
        if not kept.any():
            raise HamfitError(
                f"No point lies within {max_bias:g} mV: the bias runs from {self.bias[0]:g} "
                f"to {self.bias[-1]:g} mV. Raise `max_bias`."
            )
        return replace(self, bias=self.bias[kept], didv=self.didv[:, kept])

    def skipping(self, sites: Iterable[int]) -> "Spectra":
        """The same chain with these sites, counted from 1, left unmeasured."""
        didv, warnings = self.didv.copy(), self.warnings
        for site in sites:
            if not 1 <= site <= self.n_sites:
                raise HamfitError(f"Cannot skip site {site}: the sites are 1 to {self.n_sites}.")
            didv[site - 1] = np.nan
            warnings += (f"Site {site} is skipped: kept in the chain, unmeasured.",)
        return replace(self, didv=didv, warnings=warnings)

    def answered(self, option: str) -> "Spectra":
        """Without the reader's requests for an option that has been given since."""
        notes, warnings = (
            tuple(text for text in texts if f"Give `{option}`" not in text)
            for texts in (self.notes, self.warnings)
        )
        return replace(self, notes=notes, warnings=warnings)

    def table(self) -> Table:
        """One row per point, by site and then by bias."""
        return {
            "site": np.repeat(np.arange(1, self.n_sites + 1), self.bias.size),
            "bias_meV": np.tile(self.bias, self.n_sites),
            "didv": self.didv.ravel(),
        }

    def to_dict(self) -> dict[str, Any]:
        """The keys that spectra add to a result's JSON."""
        return {
            "channel": self.channel,
            "unmeasured_sites": list(self.unmeasured_sites),
            "reading": {
                "source": self.source,
                "temperature_k": self.temperature,
                "modulation_mv": self.modulation,
                "field_t": np.asarray(self.field).tolist(),
                "noise": None if self.noise is None else to_json(self.noise),
                "site_labels": list(self.site_labels),
                "notes": list(self.notes),
                "warnings": list(self.warnings),
                "not_a_chain": self.not_a_chain,
            },
            "bias_mv": to_json(self.bias),
            "data": to_json(self.didv),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Spectra":
        reading = stored["reading"]
        field = reading.get("field_t")
        return cls(
            bias=from_json(stored["bias_mv"]),
            didv=from_json(stored["data"]),
            source=reading["source"],
            channel=stored["channel"],
            temperature=reading["temperature_k"],
            modulation=reading["modulation_mv"],
            noise=None if reading["noise"] is None else from_json(reading["noise"]),
            site_labels=tuple(reading["site_labels"]),
            notes=tuple(reading["notes"]),
            warnings=tuple(reading["warnings"]),
            not_a_chain=reading["not_a_chain"],
            field=tuple(field) if isinstance(field, list) else field,
        )

    def to_xarray(self) -> "xarray.DataArray":
        import xarray

        coords = {
            "site": np.arange(1, self.n_sites + 1),
            "bias": ("bias", self.bias, {"units": "mV"}),
        }
        attrs = {"source": self.source, "channel": self.channel}
        return xarray.DataArray(self.didv, coords, ("site", "bias"), "didv", attrs)
