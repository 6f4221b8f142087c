"""A fitted model's parameters, in words."""

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.parameters import Estimate, plus_minus
from hamfit.spins.joint import JointFit
from hamfit.spins.model.chain import UNITS, Chain
from hamfit.spins.result import FittedModel

TERMS = {
    "J2": "J2 couples sites two bonds apart.",
    "J3": "J3 couples sites three bonds apart.",
    "delta": "delta multiplies the z part of each bond.",
    "beta": "beta adds J beta (S·S′)² to each bond.",
    **{f"DM{axis}": f"DM{axis} multiplies the {axis} part of S × S′." for axis in "xyz"},
    "D": "D multiplies Sz².",
    "E": "E multiplies Sx² − Sy².",
    **{f"B4{q}": f"B4{q} multiplies Stevens' operator O₄{'⁰ ² ⁴'[q]}." for q in (0, 2, 4)},
    "g": "g multiplies μB B·S.",
    **{f"g{axis}": f"g{axis} is the g factor along {axis}." for axis in "xyz"},
    "theta": "theta is the polar angle of the laboratory's z in the axes of the anisotropy.",
    "phi": "phi is the azimuth of the laboratory's z.",
    "psi": "psi turns the laboratory about its z.",
    "tip_field": "tip_field adds to the field on the site under the tip.",
}


def terms_in_words(model: Chain) -> str:
    return " ".join(meaning for name, meaning in TERMS.items() if model.has(name))


def other_parameters(result: FittedModel) -> dict[str, Estimate]:
    """Those that were fitted, besides J."""
    return {name: x for name, x in result.rows().items() if name.split()[0] not in ("J", "gap")}


def model_error(result: FittedModel, label: str) -> float:
    """The model's part of the error of one of `other_parameters`."""
    name, *place = label.split()
    if name not in result.model_errors:
        return np.nan
    places = ["-".join(map(str, x)) for x in result.model.places[name]]
    return float(result.model_errors[name][places.index(place[0]) if place else 0])


def held_fixed(result: FittedModel) -> dict[str, str]:
    """Where the model was told to differ from a spin-1/2 Heisenberg chain."""
    plain, units = Chain(2, J=1).to_dict(), UNITS | {"field": "T"}
    listed_elsewhere = ["n_sites", "bonds", "J", *result.parameters]
    listed_elsewhere += ["field"] * isinstance(result, JointFit)
    listed_elsewhere += ["spin"] * bool(result.spin_probabilities)
    return {
        name: f"{_numbers(value)} {units.get(name, '')}".rstrip()
        for name, value in result.model.to_dict().items()
        if name not in listed_elsewhere and np.any(np.not_equal(value, plain.get(name, np.nan)))
    }


def unnamed_terms(result: FittedModel) -> str:
    """Those that the errors allow for, such as "J2 = 0 ± 1.3 meV"."""
    sizes = (
        f"{name} = {x.value:g} ± {x.error:.2g} {x.unit}".rstrip()
        for name, x in result.unnamed.items()
    )
    return ", ".join(sizes).replace(" °", "°")


def error_parts(errors: ArrayLike, by_model: ArrayLike) -> dict[str, list[str]]:
    """Two columns, or none for a result that does not have them."""
    if not np.isfinite(by_model).any():
        return {}
    measured = np.sqrt(np.maximum(np.square(errors) - np.square(by_model), 0))
    return {
        heading: list(map(two_digits, np.ravel(part)))
        for heading, part in {"Error: measurement": measured, "Error: model": by_model}.items()
    }


def two_digits(error: float) -> str:
    """With no exponent, and empty for NaN."""
    if not np.isfinite(error):
        return ""
    return plus_minus(0, error).rpartition(" ")[2] if error > 1e-7 else "0"


def _numbers(value: float | list[float]) -> str:
    numbers = np.ravel(value)
    return ", ".join(f"{number:g}" for number in (numbers if np.ptp(numbers) else numbers[:1]))
