"""The outcome of the paper's experiments."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.results import Result, Table


@dataclass(frozen=True, eq=False)
class Outcome:
    """One experiment. The dictionaries are by method: "fast", "rk4" and "recipe"."""

    name: str
    title: str
    axes: list[Array]
    truth: Array
    true_energy: float
    potentials: dict[str, Array]
    seconds: dict[str, float]
    energies: dict[str, list[float]]
    """The mean and the spread of the local energy."""

    def rmse(self, method: str = "fast") -> float:
        """Wherever the truth is given. No constant is removed: the anchor has set it."""
        miss = self.potentials.get(method, np.nan) - self.truth
        return float(np.sqrt(np.mean(miss[np.isfinite(self.truth)] ** 2)))

    def row(self) -> dict[str, Any]:
        return {
            "experiment": self.name,
            "rmse": self.rmse(),
            "seconds": self.seconds["fast"],
            "rk4_rmse": self.rmse("rk4"),
            "recipe_rmse": self.rmse("recipe"),
            "recipe_seconds": self.seconds.get("recipe", np.nan),
            "energy": self.energies["fast"][0],
            "energy_spread": self.energies["fast"][1],
            "true_energy": float(self.true_energy),
        }

    def to_dict(self) -> dict[str, Any]:
        numbers = {key: to_json(value) for key, value in self.row().items() if key != "experiment"}
        return numbers | {
            "name": self.name,
            "title": self.title,
            "axes": [to_json(axis) for axis in self.axes],
            "truth": to_json(self.truth),
            "potentials": {key: to_json(value) for key, value in self.potentials.items()},
            "seconds": self.seconds,
            "energies": {key: to_json(value) for key, value in self.energies.items()},
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Outcome":
        return cls(
            stored["name"],
            stored["title"],
            [from_json(axis) for axis in stored["axes"]],
            from_json(stored["truth"]),
            float(from_json(stored["true_energy"])),
            {key: from_json(value) for key, value in stored["potentials"].items()},
            stored["seconds"],
            {key: from_json(value).tolist() for key, value in stored["energies"].items()},
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PaperRun(Result):
    kind: ClassVar[str] = "qpnn"

    outcomes: tuple[Outcome, ...]

    def tables(self) -> dict[str, Table]:
        rows = [outcome.row() for outcome in self.outcomes]
        return {"experiments": {key: [row[key] for row in rows] for key in rows[0]}}

    def summary(self) -> Table:
        """The table as text, without the columns that are empty."""
        table: Table = {"experiment": [outcome.title for outcome in self.outcomes]}
        for key, column in list(self.tables()["experiments"].items())[1:]:
            style = "z.6f" if key.endswith("energy") else ".2f" if "seconds" in key else ".1e"
            heading = key.replace("_", " ").replace("rmse", "RMSE").replace("rk4", "RK4")
            if np.isfinite(column).any():
                table[heading] = [format(v, style) if np.isfinite(v) else "" for v in column]
        return table

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"experiments": [each.to_dict() for each in self.outcomes]}

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        outcomes = tuple(map(Outcome.from_dict, stored["experiments"]))
        return super()._fields_from(stored) | {"outcomes": outcomes}
