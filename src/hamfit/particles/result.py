"""The result of a fit for a potential."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.density import Density
from hamfit.core.grids import Axes
from hamfit.core.parameters import Estimate
from hamfit.core.results import Result, Table
from hamfit.core.waves import Measurement, measurement_from_dict
from hamfit.particles.inversion.regions import between
from hamfit.particles.model import Particle
from hamfit.particles.numerics.potential import Potential

if TYPE_CHECKING:
    import xarray

WALLS = "left_wall", "right_wall", "bottom_wall", "top_wall"
_OPTIONAL = ("rebuilt", "noise", "xc_potential", "xc_error", "hartree", "external")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PotentialFit(Result):
    """A potential on the data's grid. `result.model.potential(x)` gives it anywhere."""

    kind: ClassVar[str] = "potential_fit"

    model: Particle
    data: Measurement
    coordinates: dict[str, Array]
    """The axes of `potential` by name: x, y and z, or r; and t where it changes in time."""
    potential: Array
    error: Array
    """One standard deviation, with the mean over the cloud removed. NaN where nothing is known."""
    reliable: Array
    """True where the data fix the value. Elsewhere the potential is only continued."""
    method: str
    constant: str
    """How the potential's free constant was set."""
    assumptions: tuple[str, ...] = ()
    """What the result rests on, and no picture can check."""
    state: int | None = None
    rebuilt: Array | None = None
    """What the fitted model says was measured, on the grid and scale of the data."""
    noise: Array | None = None
    xc_potential: Array | None = None
    xc_error: Array | None = None
    hartree: Array | None = None
    external: Array | None = None

    @property
    def axes(self) -> Axes:
        return tuple(self.coordinates.values())

    @property
    def x(self) -> Array | Axes:
        return self.axes[0] if len(self.axes) == 1 else self.axes

    @property
    def typical_error(self) -> float:
        return float(np.median(self.error[self.reliable])) if self.reliable.any() else np.nan

    def facts(self) -> dict[str, str]:
        """The main findings, as text."""
        facts = {"regime": self.model.regime.name if self.model.regime else ""}
        if self.state is not None:
            facts["state"] = str(self.state)
        if self.reliable.any():
            spans = zip(self.coordinates.items(), np.nonzero(self.reliable), strict=True)
            facts["reliable within"] = (
                ", ".join(
                    f"{name} = {axis[at.min()]:.3g} to {axis[at.max()]:.3g}"
                    for (name, axis), at in spans
                )
                + f" {self.model.length_unit or ''}".rstrip()
            )
            facts["typical error"] = (
                f"{self.typical_error:.2g} {self.model.energy_unit or ''}".strip()
            )
        shown = dict(self.parameters)
        if "background" in shown:
            # A computed density has none, and only the solver's rounding would be printed.
            size = np.hypot(shown["background"].value, shown["background"].error)
            if size < 1e-7 * np.nanmax(np.abs(self.data.values)):
                del shown["background"]
        facts |= {name.replace("_", " "): str(v) for name, v in shown.items()}
        if "trap frequency" in facts and len(self.axes) > 1:
            facts["trap frequency"] += f" (the axes nearest to {', '.join(self.coordinates)})"
        return facts

    def _fields(self) -> dict[str, Array]:
        """Everything that lies on the potential's grid."""
        fields = {"potential": self.potential, "error": self.error, "reliable": self.reliable}
        if isinstance(self.data, Density):
            fields["data"] = self.data.values
        optional = {name: getattr(self, name) for name in _OPTIONAL}
        shape = self.potential.shape
        return fields | {k: v for k, v in optional.items() if v is not None and v.shape == shape}

    def tables(self) -> dict[str, Table]:
        length, energy = (
            f"_{unit}" if unit else "" for unit in (self.model.length_unit, self.model.energy_unit)
        )
        grids = np.meshgrid(*self.axes, indexing="ij")
        table = {
            name + length * (name != "t"): grid.ravel()
            for name, grid in zip(self.coordinates, grids, strict=True)
        }
        for name, values in self._fields().items():
            bare = name in ("reliable", "data", "rebuilt", "noise")
            table[name + energy * (not bare)] = values.ravel()
        return {"potential": table}

    def to_xarray(self) -> "xarray.Dataset":
        import xarray

        fields = {name: (tuple(self.coordinates), v) for name, v in self._fields().items()}
        attrs = {"source": self.source, "status": self.status, "message": self.message}
        units = {"length_unit": self.model.length_unit, "energy_unit": self.model.energy_unit}
        return xarray.Dataset(
            fields, self.coordinates, attrs | {k: v or "" for k, v in units.items()}
        )

    def to_dict(self) -> dict[str, Any]:
        optional = {name: getattr(self, name) for name in _OPTIONAL}
        particle = self.model.to_dict()
        return super().to_dict() | {
            "regime": particle["regime"]["name"],
            "state": self.state,
            "method": self.method,
            "constant": self.constant,
            "assumptions": list(self.assumptions),
            "length_unit": self.model.length_unit,
            "energy_unit": self.model.energy_unit,
            "particle": particle,
            "axes": list(self.coordinates),
            **{name: to_json(axis) for name, axis in self.coordinates.items()},
            "potential": to_json(self.potential),
            "error": to_json(self.error),
            "reliable": self.reliable.tolist(),
            **{name: None if v is None else to_json(v) for name, v in optional.items()},
            "measurement": self.data.to_dict(),
        }

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        coordinates = {name: from_json(stored[name]) for name in stored["axes"]}
        values, reliable = from_json(stored["potential"]), np.array(stored["reliable"], bool)
        common = super()._fields_from(stored)
        potential = as_function(coordinates, values, reliable, common["parameters"])
        return common | {
            "model": Particle.from_dict(stored["particle"], potential),
            "data": measurement_from_dict(stored["measurement"]),
            "coordinates": coordinates,
            "potential": values,
            "error": from_json(stored["error"]),
            "reliable": reliable,
            "assumptions": tuple(stored.get("assumptions", ())),
            **{name: stored[name] for name in ("method", "constant", "state")},
            **{
                name: None if stored[name] is None else from_json(stored[name])
                for name in _OPTIONAL
            },
        }


def as_function(
    coordinates: dict[str, Array], values: Array, reliable: Array, found: Mapping[str, Estimate]
) -> Potential | None:
    if not reliable.any():
        return None
    ends = zip(WALLS, 2 * (-np.inf, np.inf), strict=True)
    at = [float(found[name].value) if name in found else none for name, none in ends]
    walls = ((at[0], at[1]), (at[2], at[3]))[: len(coordinates)]
    axes, known = tuple(coordinates.values()), between(reliable)
    return Potential(axes, values, known, "r" in coordinates, "t" in coordinates, walls)
