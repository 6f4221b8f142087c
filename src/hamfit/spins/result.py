"""The result of a spin fit."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate, plus_minus
from hamfit.core.results import Result, Table
from hamfit.core.spectra import Spectra
from hamfit.spins.model.chain import Chain
from hamfit.spins.states import States
from hamfit.spins.stm.fitted import FittedSTM

if TYPE_CHECKING:
    import xarray

QUICK_STATES = 4000
"""Sixteen spins 1/2, which take a few hundredths of a second."""
_STATE_KEYS = ("levels", "spin_correlations", "spin_correlation_errors")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FittedModel(Result):
    """What a fit to one measurement and a fit to several both give."""

    model: Chain
    """The model with every free parameter replaced by its fitted value."""
    labels: tuple[str, ...]
    """The free parameters that were asked for, such as "J 1-2", in the order of `covariance`."""
    covariance: Array
    model_errors: dict[str, Array] = field(default_factory=dict)
    """The part of each parameter's error that comes from what the model does not name."""
    unnamed: dict[str, Estimate] = field(default_factory=dict)
    """Terms that were left at zero, each with the size that the errors allow for."""
    spin_probabilities: dict[float, float] = field(default_factory=dict)
    """Of each spin that was tried, where the spin was free."""
    states: States | None = None
    """The fitted model's levels and ground state, where a solver reaches them."""

    @property
    def correlation(self) -> Array:
        errors = np.sqrt(np.diag(self.covariance))
        return self.covariance / errors / errors[:, None]

    @property
    def couplings(self) -> Estimate:
        """J on every bond of `model.bonds`."""
        return self.parameters.get("J", Estimate(np.empty(0), np.empty(0), "meV"))

    @property
    def coupling_model_errors(self) -> Array:
        """NaN in a result that was stored without them."""
        return self.model_errors.get("J", np.full(len(self.couplings.value), np.nan))

    def coupling_range(self) -> str:
        """J in a few words: one or two values with their errors, or else the extremes."""
        values, errors = self.couplings.value, self.couplings.error
        first = np.sort(np.unique(values, return_index=True)[1])
        if len(first) <= 2:
            return " and ".join(plus_minus(values[n], errors[n]) for n in first)
        return f"{np.nanmin(values):#.3g} to {np.nanmax(values):#.3g}"

    def rows(self) -> dict[str, Estimate]:
        """Single numbers by label. A parameter other than J that is alike everywhere has one."""
        rows = {}
        for name, estimate in self.parameters.items():
            values, errors = np.atleast_1d(estimate.value, estimate.error)
            if name != "J" and len(np.unique(values)) == 1:
                rows[name] = Estimate(values[0], errors[0], estimate.unit)
                continue
            for place, value, error in zip(self.model.places[name], values, errors, strict=True):
                rows[f"{name} {'-'.join(map(str, place))}"] = Estimate(value, error, estimate.unit)
        return rows

    def tables(self) -> dict[str, Table]:
        rows = [
            (name, *(*place, "", "")[:2], float(value), float(error), estimate.unit)
            for name, estimate in self.parameters.items()
            for place, value, error in zip(
                self.model.places.get(name, [()]),
                *np.atleast_1d(estimate.value, estimate.error),
                strict=True,
            )
        ]
        headings = ("parameter", "first_site", "second_site", "value", "error", "unit")
        correlations = dict(zip(self.labels, self.correlation, strict=True))
        return {
            "parameters": dict(zip(headings, map(list, zip(*rows, strict=True)), strict=True)),
            "correlations": {"parameter": self.labels, **correlations},
            **(self.states.tables() if self.states else {}),
        }

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "couplings_mev": to_json(self.couplings.value),
            "errors_mev": to_json(self.couplings.error),
            "model_errors_mev": to_json(self.coupling_model_errors),
            "model_errors": {name: to_json(x) for name, x in self.model_errors.items()},
            "unnamed": {name: x.to_dict() for name, x in self.unnamed.items()},
            "spin_probabilities": {f"{x:g}": p for x, p in self.spin_probabilities.items()},
            "hamiltonian": self.model.to_dict(),
            "labels": list(self.labels),
            "covariance": to_json(self.covariance),
            **(self.states.to_dict() if self.states else dict.fromkeys(_STATE_KEYS)),
        }

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        model, labels = Chain.from_dict(stored["hamiltonian"]), tuple(stored["labels"])
        covariance = from_json(stored["covariance"]).reshape(len(labels), len(labels))
        states = States.from_dict(stored) if stored.get("levels") else None
        return super()._fields_from(stored) | {
            "model": model,
            "model_errors": {k: from_json(x) for k, x in stored.get("model_errors", {}).items()},
            "unnamed": {k: Estimate.from_dict(x) for k, x in stored.get("unnamed", {}).items()},
            "spin_probabilities": {
                float(x): p for x, p in stored.get("spin_probabilities", {}).items()
            },
            "labels": labels,
            "covariance": covariance,
            "states": states if "levels" in stored else quick_states(model, labels, covariance),
        }


def quick_states(model: Chain, labels: tuple[str, ...], covariance: Array) -> States | None:
    """For a result that no fit has given them, where they take a moment."""
    from hamfit.spins.solvers import exact
    from hamfit.spins.solvers.propagation import states_of

    with suppress(HamfitError):
        if exact.size(model.hamiltonian()) <= QUICK_STATES:
            return states_of(model, labels, covariance)
    return None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SpinFit(FittedModel):
    """A fitted spin Hamiltonian. `result["J"]` has one value per bond, `result["gap"]` one."""

    kind: ClassVar[str] = "spin_fit"

    data: Spectra
    """The spectra that were fitted, after the bias window and skipped sites."""
    rebuilt: Array | None
    """The physical model on the grid and scale of `data`, with no discrepancy term."""
    map_error: float = np.nan
    """Mean |data − rebuilt| as a fraction of each spectrum's amplitude."""
    unequal_bonds: bool | None = None
    """Whether the data need unequal bonds. None where the question does not arise."""
    uniform_p_value: float = np.nan
    """The chance that a uniform chain would give couplings at least this unequal."""
    instrument: dict[str, Estimate] = field(default_factory=dict)
    """What was learnt about the measurement: widths, overshoot, bias offset, noise."""
    stm: FittedSTM | None = None
    """That instrument: `simulate(result.model, result.stm)` gives the rebuilt spectra."""
    solver: str = ""
    network: Estimate | None = None
    """The network's own couplings, where one was used."""

    def tables(self) -> dict[str, Table]:
        first, second = np.reshape(self.model.bonds, (-1, 2)).T
        couplings = {
            "first_site": first,
            "second_site": second,
            "coupling_meV": self.couplings.value,
            "error_meV": self.couplings.error,
            "model_error_meV": self.coupling_model_errors,
        }
        rebuilt = {} if self.rebuilt is None else {"model": self.rebuilt.ravel()}
        return {"couplings": couplings, **super().tables(), "spectra": self.data.table() | rebuilt}

    def to_xarray(self) -> "xarray.Dataset":
        dataset = self.data.to_xarray().to_dataset()
        if self.rebuilt is not None:
            dataset["model"] = ("site", "bias"), self.rebuilt
        dataset["coupling"] = "bond", self.couplings.value, {"units": "meV"}
        dataset["coupling_error"] = "bond", self.couplings.error, {"units": "meV"}
        for name in sorted(self.parameters.keys() - {"J"}):
            estimate = self[name]
            axes, units = (f"{name}_place",) * np.ndim(estimate.value), {"units": estimate.unit}
            dataset[name] = axes, estimate.value, units
            dataset[f"{name}_error"] = axes, estimate.error, units
        dataset.attrs = {"source": self.source, "status": self.status, "message": self.message}
        return dataset.assign_coords(bond=[f"{a}-{b}" for a, b in self.model.bonds])

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "gap_mev": to_json(self["gap"].value),
            "gap_error_mev": to_json(self["gap"].error),
            "unequal_bonds": self.unequal_bonds,
            "uniform_p_value": to_json(self.uniform_p_value),
            "map_error": to_json(self.map_error),
            "solver": self.solver,
            "correlation": to_json(self.correlation),
            "instrument": {name: value.to_dict() for name, value in self.instrument.items()},
            "stm": self.stm and self.stm.to_dict(),
            "network": self.network.to_dict() if self.network else None,
            **self.data.to_dict(),
            "model": None if self.rebuilt is None else to_json(self.rebuilt),
        }

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return super()._fields_from(stored) | {
            "data": Spectra.from_dict(stored),
            "rebuilt": None if stored["model"] is None else from_json(stored["model"]),
            "map_error": float(from_json(stored["map_error"])),
            "unequal_bonds": stored["unequal_bonds"],
            "uniform_p_value": float(from_json(stored["uniform_p_value"])),
            "instrument": {k: Estimate.from_dict(v) for k, v in stored["instrument"].items()},
            "solver": stored["solver"],
            "stm": stored.get("stm") and FittedSTM.from_dict(stored["stm"]),
            "network": Estimate.from_dict(stored["network"]) if stored["network"] else None,
        }
