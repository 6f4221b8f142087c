"""A fitted model's levels and ground state, as results hold them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.parameters import Estimate
from hamfit.core.results import Table

_ERROR_KEYS = {
    "spin_correlations": "spin_correlation_errors",
    "moments": "moment_errors",
    "entanglement": "entanglement_errors",
    "dimerisation": "dimerisation_error",
    "string_order": "string_order_error",
}


@dataclass(frozen=True, eq=False)
class Level:
    energy_mev: float
    """Above the ground state."""
    error_mev: float
    degeneracy: int
    total_spin: float | None
    """Where the model is isotropic."""
    sz: float | None
    """Where it is symmetric about z alone. Without a field, the level holds both signs."""
    weights: Array
    """Its step's height at each site, from the ground level. They would sum to S(S + 1)/3."""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"error_mev": to_json(self.error_mev), "weights": to_json(self.weights)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Level":
        fields: dict[str, Any] = stored | {"error_mev": float(from_json(stored["error_mev"]))}
        fields["weights"] = from_json(stored["weights"])
        return cls(**fields)


@dataclass(frozen=True, eq=False)
class States:
    """Errors follow to first order from the covariance of the fitted parameters.

    Correlations are averaged over a degenerate ground level. Moments, entanglement and string
    order are those that a slight field along z leaves: of the member with the largest S^z, or the
    even mixture of several, as on a uniform odd ring.
    """

    levels: tuple[Level, ...]
    """The lowest, in rising order from the ground level."""
    has_dark_levels: bool
    """False for long chains, which list only levels that tunnelling reaches from the ground."""
    spin_correlations: Estimate
    """⟨S_i·S_j⟩, as site × site."""
    moments: Estimate
    """⟨S_n⟩, as site × (x, y, z)."""
    entanglement: Estimate
    """−tr ρ ln ρ of the sites up to each one but the last. A singlet that is cut gives ln 2."""
    dimerisation: Estimate | None
    """The mean ⟨S_n·S_{n+1}⟩ of the bonds 2-3, 4-5, … less that of 1-2, 3-4, …"""
    string_order: Estimate | None
    """−⟨S_i^z exp(iπ Σ S^z) S_j^z⟩ across the middle half of a chain of spins 1."""

    def tables(self) -> dict[str, Table]:
        names = {"energy_meV": "energy_mev", "error_meV": "error_mev"}
        names |= {name: name for name in ("degeneracy", "total_spin", "sz")}
        levels = {
            heading: ["" if (value := getattr(x, name)) is None else value for x in self.levels]
            for heading, name in names.items()
        }
        for site, weights in enumerate(np.transpose([x.weights for x in self.levels]), 1):
            levels[f"weight_site_{site}"] = weights
        rows: list[tuple[Any, ...]] = []
        for name, (value, error) in self._estimates().items():
            for place in np.ndindex(np.shape(value)):
                sites: list[Any] = [n + 1 for n in place]
                label = name
                if name == "moments":
                    label, sites = f"moment_{'xyz'[place[1]]}", sites[:1]
                elif name == "entanglement":
                    sites.append(sites[0] + 1)
                if list(sites) == sorted(set(sites)):
                    rows.append((label, *[*sites, "", ""][:2], value[place], error[place]))
        headings = ("quantity", "first_site", "second_site", "value", "error")
        ground_state = dict(zip(headings, map(list, zip(*rows, strict=True)), strict=True))
        return {"levels": levels, "ground_state": ground_state}

    def to_dict(self) -> dict[str, Any]:
        stored = dict.fromkeys([*_ERROR_KEYS, *_ERROR_KEYS.values()])
        for name, (value, error) in self._estimates().items():
            stored |= {name: to_json(value), _ERROR_KEYS[name]: to_json(error)}
        levels = [level.to_dict() for level in self.levels]
        return {"levels": levels, "has_dark_levels": self.has_dark_levels, **stored}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "States":
        estimates: dict[str, Any] = dict.fromkeys(_ERROR_KEYS)
        for name, errors in _ERROR_KEYS.items():
            if stored[name] is not None:
                estimates[name] = Estimate.from_dict(
                    {"value": stored[name], "error": stored[errors], "unit": ""}
                )
        levels = tuple(map(Level.from_dict, stored["levels"]))
        return cls(levels, stored["has_dark_levels"], **estimates)

    def _estimates(self) -> dict[str, tuple[Array, Array]]:
        present = {name: x for name in _ERROR_KEYS if (x := getattr(self, name))}
        return {name: (np.asarray(x.value), np.asarray(x.error)) for name, x in present.items()}
