"""What was read from a measurement, before any fit."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hamfit.core.results import Result, Table
from hamfit.core.spectra import Spectra

MAX_LISTED_SITES = 200


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Inspection(Result):
    """Spectra as a result, so that they can be printed, saved and drawn like one."""

    kind: ClassVar[str] = "inspection"

    data: Spectra

    def site_table(self) -> Table:
        """Where each site came from and what it covers; of a grid, only the first ones."""
        data, listed = self.data, slice(MAX_LISTED_SITES)
        measured = [data.bias[np.isfinite(row)] for row in data.didv[listed]]
        table: Table = {"site": range(1, len(measured) + 1)}
        if data.site_labels:
            table["from"] = data.site_labels[listed]
        table["points"] = [bias.size for bias in measured]
        table["bias (mV)"] = [
            f"{bias[0]:.4g} to {bias[-1]:.4g}" if bias.size else "not measured" for bias in measured
        ]
        if data.noise is not None:
            table["noise"] = [f"{n:.2g}" if np.isfinite(n) else "" for n in data.noise[listed]]
        return table

    def tables(self) -> dict[str, Table]:
        return {"spectra": self.data.table()}

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self.data.to_dict()

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return super()._fields_from(stored) | {"data": Spectra.from_dict(stored)}
