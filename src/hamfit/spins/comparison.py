"""The result of a comparison of spin models."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hamfit.core.arrays import to_json
from hamfit.core.parameters import Estimate
from hamfit.core.results import Result, Table
from hamfit.spins.result import SpinFit

# A model is ruled out below this fraction of the best one's probability.
RULED_OUT = 0.05

_MEANINGS = {
    "uniform": "equal bonds",
    "alternating": "alternating bonds",
    "bond by bond": "unequal bonds",
    "second neighbour": "equal bonds with a second neighbour",
    "bond by bond with second neighbour": "unequal bonds with a second neighbour",
}
# What each model has beyond equal bonds.
_FEATURES: dict[str, tuple[str, ...]] = {
    "uniform": (),
    "alternating": ("alternation",),
    "bond by bond": ("alternation", "other differences between bonds"),
    "second neighbour": ("a second neighbour",),
}
_FEATURES["bond by bond with second neighbour"] = (*_FEATURES["bond by bond"], "a second neighbour")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelComparison(Result):
    """Several models fitted to one measurement. `parameters` are those of the best."""

    kind: ClassVar[str] = "model_comparison"

    fits: dict[str, SpinFit]
    probabilities: dict[str, float]
    """Of each model, given that one of them is right."""

    @classmethod
    def of(cls, fits: dict[str, SpinFit], probabilities: dict[str, float]) -> "ModelComparison":
        best = max(probabilities, key=probabilities.__getitem__)
        fit = fits[best]
        failure = f"No model can be chosen. With {_MEANINGS[best]}, the likeliest: {fit.message}"
        return cls(
            status=fit.status,
            message=_statement(best, fits, probabilities) if fit.status == "ok" else failure,
            checks=fit.checks,
            source=fit.source,
            warnings=fit.warnings,
            parameters=fit.parameters,
            fits=fits,
            probabilities=probabilities,
        )

    @property
    def best(self) -> str:
        """The likeliest model's name. It means little unless `status` is "ok"."""
        return max(self.probabilities, key=self.probabilities.__getitem__)

    def overview(self) -> dict[str, list[str]]:
        """A row of text for each model."""
        fits = self.fits.values()
        return {
            "model": list(self.fits),
            "probability": [_percent(self.probabilities[name]) for name in self.fits],
            "parameters": [str(len(fit.labels)) for fit in fits],
            "map error": [f"{fit.map_error:.1%}" for fit in fits],
            "J (meV)": [fit.coupling_range() for fit in fits],
            "J2 (meV)": [_second(fit, "") if "J2" in fit.parameters else "" for fit in fits],
            "fit": [fit.status for fit in fits],
        }

    def tables(self) -> dict[str, Table]:
        models = {
            "model": list(self.fits),
            "probability": [self.probabilities[name] for name in self.fits],
            "parameters": [len(fit.labels) for fit in self.fits.values()],
            "map_error": [fit.map_error for fit in self.fits.values()],
            "status": [fit.status for fit in self.fits.values()],
        }
        return {"models": models} | self.fits[self.best].tables()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "best": self.best,
            "probabilities": {name: to_json(value) for name, value in self.probabilities.items()},
            "fits": {name: fit.to_dict() for name, fit in self.fits.items()},
        }

    @classmethod
    def _fields_from(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return super()._fields_from(stored) | {
            "fits": {name: SpinFit.from_dict(fit) for name, fit in stored["fits"].items()},
            "probabilities": stored["probabilities"],
        }


def _statement(best: str, fits: dict[str, SpinFit], probabilities: dict[str, float]) -> str:
    fit = fits[best]
    others = sorted(probabilities.keys() - {best}, key=lambda name: (-probabilities[name], name))
    open_ = [name for name in others if probabilities[name] >= RULED_OUT * probabilities[best]]
    values = f"J = {fit.coupling_range()} meV"
    if "J2" in fit.parameters:
        values += f", J2 = {_second(fit, 'meV')}"
    own = set(_FEATURES[best])
    rivals = [name for name in open_ if not own <= set(_FEATURES[name])]
    extras = {x for name in open_ if name not in rivals for x in _FEATURES[name]} - own
    verb = "only favour" if rivals else "support"
    text = f"The data {verb} {_MEANINGS[best]} ({values}; {_percent(probabilities[best])})."
    if rivals:
        listed = (f"{_MEANINGS[name]} ({_percent(probabilities[name])})" for name in rivals)
        text += f" They do not rule out {' or '.join(listed)}."
    if extras:
        text += f" They do not need {' or '.join(sorted(extras))}"
        text += ", though a little could hide in the errors."
    if not open_:
        text += f" Every other model is at least {1 / RULED_OUT:.0f} times less likely."
    return text


def _second(fit: SpinFit, unit: str) -> str:
    return str(Estimate(np.ravel(fit["J2"].value)[0], np.ravel(fit["J2"].error)[0], unit))


def _percent(probability: float) -> str:
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "over 99%" if probability > 0.5 else "under 1%"
