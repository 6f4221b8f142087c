"""The options that `fit`, `compare` and `fit_jointly` share, checked and applied to the data."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from hamfit.core.arguments import number, site_list
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.constants import BOHR_MAGNETON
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
    max_bias: float | None
    temperature: float | None
    modulation: float | None
    skip_sites: int | Iterable[int]
    tip_gap: float | None
    sample_gap: float | None
    overshoot: str
    without: str | Iterable[str]
    solver: str

    def __post_init__(self) -> None:
        check_choice("overshoot", self.overshoot, ("empirical", "third-order"))
        for name, unit in _LIMITS.items():
            if (value := getattr(self, name)) is not None:
                check_condition(name, value, 1000, unit)
        names = [self.without] if isinstance(self.without, str) else list(self.without)
        check_names(names)
        object.__setattr__(self, "without", names)
        object.__setattr__(
            self, "skip_sites", sorted(set(site_list("skip_sites", self.skip_sites)))
        )

    @property
    def stated(self) -> Stated:
        third_order = self.overshoot == "third-order"
        return Stated(self.tip_gap, self.sample_gap, third_order, without=tuple(self.without))

    def prepared(self, data: Spectra) -> Spectra:
        """The spectra within the window, under the stated conditions."""
        if data.not_a_chain:
            raise HamfitError(data.not_a_chain)
        if self.temperature is not None:
            data = replace(data, temperature=self.temperature)
        if self.modulation is not None:
            data = replace(data, modulation=self.modulation)
        if self.max_bias is not None:
            data = data.within(number("max_bias", self.max_bias))
        return data.skipping(site_list("skip_sites", self.skip_sites))

    def to_dict(self, data: Spectra | None = None) -> dict[str, Any]:
        """With the conditions that held for `data`."""
        held = {"temperature": data.temperature, "modulation": data.modulation} if data else {}
        return asdict(self) | held


def model_for(model: Chain | None, data: Spectra) -> Chain:
    """By default a chain with every bond free, in the field that the files state."""
    if model is None and data.n_sites < 2:
        raise HamfitError(
            "There is one spectrum, and a chain needs one per site. Give the folder or table "
            "that holds all sites. For a single spin, give a `model`."
        )
    model = (model or Chain(data.n_sites)).sized(data.n_sites)
    if model.n_sites != data.n_sites:
        raise HamfitError(
            f"The model has {model.n_sites} sites and the data have {data.n_sites}. "
            "A site that was not measured needs a row of NaN."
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
