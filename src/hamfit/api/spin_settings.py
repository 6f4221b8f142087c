"""The options that `fit`, `compare` and `fit_jointly` share, checked and applied to the data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from hamfit.core.arguments import number, site_list
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.fit.problem import Problem
from hamfit.spins.model.chain import Chain
from hamfit.spins.stm.effect import Stated
from hamfit.spins.stm.effects import check_names
from hamfit.spins.stm.instrument import check_condition

# A header's field that moves no level by this fraction of the points' spacing is a magnet's
# remanence, and would only cost the solver its symmetry.
_REMANENCE = 0.02
_LIMITS = {"temperature": "K", "modulation": "mV", "tip_gap": "meV", "sample_gap": "meV"}


@dataclass(frozen=True)
class SpinSettings:
    max_bias: float | None = None
    temperature: float | None = None
    modulation: float | None = None
    skip_sites: int | Iterable[int] = ()
    weights: Sequence[float] | Literal["free"] | None = None
    tip_gap: float | None = None
    sample_gap: float | None = None
    overshoot: str = "empirical"
    without: str | Iterable[str] = ()
    solver: str = "auto"

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> "SpinSettings":
        """From a verb's arguments or a stored result, which also hold other things."""
        return cls(**{x.name: values[x.name] for x in fields(cls) if x.name in values})

    def __post_init__(self) -> None:
        check_choice("overshoot", self.overshoot, ("empirical", "third-order"))
        for name, unit in _LIMITS.items():
            if (value := getattr(self, name)) is not None:
                check_condition(name, value, 1000, unit)
        if isinstance(self.weights, str):
            check_choice("weights", self.weights, ("free",))
        elif self.weights is not None:
            shares = self.weights if isinstance(self.weights, Iterable) else [self.weights]
            object.__setattr__(self, "weights", [number("weights", x) for x in shares])
        names = [self.without] if isinstance(self.without, str) else list(self.without)
        check_names(names)
        object.__setattr__(self, "without", names)
        object.__setattr__(
            self, "skip_sites", sorted(set(site_list("skip_sites", self.skip_sites)))
        )

    @property
    def stated(self) -> Stated:
        third_order = self.overshoot == "third-order"
        weights: Any = tuple(self.weights) if isinstance(self.weights, list) else self.weights
        return Stated(self.tip_gap, self.sample_gap, third_order, weights, tuple(self.without))

    def posed(self, model: Chain | None, data: Spectra) -> tuple["SpinSettings", Chain, Spectra]:
        """The settings, model and spectra with which one measurement is fitted."""
        model, data = _with_default_pair(model, data)
        settings = self.suiting(model, [data])
        data = settings.prepared(data, model)
        data = data.answered("field") if model and model.states("field") else data
        return settings, _model_for(model, data), data

    def problem(self, model: Chain, data: Spectra) -> Problem:
        return Problem.of(model, data, self.solver, self.stated)

    def suiting(self, model: Chain | None, data: Sequence[Spectra]) -> "SpinSettings":
        """One spectrum of several spins is a sum over them, unless a pair's two are alike."""
        is_single = all(each.n_sites == 1 for each in data) and not self.skip_sites
        if not (model and is_single and self.weights is None and model.n_sites > 1):
            return self
        are_alike = (
            model.n_sites == 2
            and len(set(model.spins)) == 1
            and all(
                len(set(x)) == 1 and getattr(x[0], "period", 1) == 1
                for x in model.entries.values()
                if len(x) == 2
            )
        )
        return self if are_alike else replace(self, weights="free")

    def prepared(self, data: Spectra, model: Chain | None = None) -> Spectra:
        """The spectra within the window, under the stated conditions, on the sites of `model`."""
        if data.not_a_chain:
            raise HamfitError(data.not_a_chain)
        if self.weights is not None and data.n_sites - len(data.unmeasured_sites) > 1:
            raise HamfitError("The data hold several spectra, and `weights` is for a single one.")
        if model:
            data = _placed(data, model.n_sites, site_list("skip_sites", self.skip_sites))
        if self.temperature is not None:
            data = replace(data, temperature=self.temperature).answered("temperature")
        if self.modulation is not None:
            data = replace(data, modulation=self.modulation).answered("modulation")
        if self.max_bias is not None:
            data = data.within(number("max_bias", self.max_bias))
        return data.skipping(site_list("skip_sites", self.skip_sites))

    def to_dict(self, data: Spectra | None = None) -> dict[str, Any]:
        """With the conditions that held for `data`."""
        held = {"temperature": data.temperature, "modulation": data.modulation} if data else {}
        return asdict(self) | held


def _placed(data: Spectra, n_sites: int, skipped: list[int]) -> Spectra:
    """With a row of NaN for each site that the data lack, where it is clear which those are."""
    rows = [row for row in range(n_sites) if row + 1 not in skipped]
    rows = [0] if data.n_sites == 1 and not skipped else rows
    if data.n_sites >= n_sites or len(rows) != data.n_sites:
        return data
    didv, noise = np.full((n_sites, len(data.bias)), np.nan), np.full(n_sites, np.nan)
    didv[rows], noise[rows] = data.didv, np.nan if data.noise is None else data.noise
    labels = dict(zip(rows, data.site_labels, strict=False))
    return replace(
        data,
        didv=didv,
        noise=None if data.noise is None else noise,
        site_labels=tuple(labels.get(row, "") for row in range(n_sites) if labels),
    )


def _with_default_pair(model: Chain | None, data: Spectra) -> tuple[Chain | None, Spectra]:
    """One spectrum and no model is the commonest molecule: two spins 1/2."""
    if model or data.n_sites > 1:
        return model, data
    assumed = (
        "One spectrum was read as that of two spins 1/2. For a single atom, give a `model` "
        'with spin = "free".'
    )
    return Chain(2), replace(data, warnings=(*data.warnings, assumed))


def _model_for(model: Chain | None, data: Spectra) -> Chain:
    """By default a chain with every bond free, in the field that the files state."""
    model = (model or Chain(data.n_sites)).sized(data.n_sites)
    if model.n_sites != data.n_sites:
        raise HamfitError(
            f"The model has {model.n_sites} sites and the data have {data.n_sites}. "
            "Name the sites that were not measured in `skip_sites`."
        )
    return model.replace(field=field_of(model, data))


def field_of(model: Chain, data: Spectra) -> Any:
    if data.field is None or model.states("field"):
        return model.field
    zeeman = 2 * BOHR_MAGNETON * np.linalg.norm(data.field)
    return (
        data.field if zeeman > _REMANENCE * np.diff(data.bias).min(initial=np.inf) else model.field
    )


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise HamfitError(f"The {name} is {value!r}; choose {' or '.join(choices)}.")
