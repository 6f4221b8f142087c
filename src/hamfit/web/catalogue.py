"""What the page offers, made from the declarations of the options, and its words for them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hamfit.api.model_controls import model_controls
from hamfit.api.options import GROUPS, densities, options_of, planning, reading, spin_fit, wording
from hamfit.api.recipes.densities import DensityRecipe
from hamfit.api.recipes.planning import PlanRecipe
from hamfit.api.recipes.recipe import FileRecipe
from hamfit.api.recipes.simulating import SimulateRecipe
from hamfit.api.recipes.spins import CompareRecipe, JointRecipe, SpinRecipe
from hamfit.core.errors import HamfitError
from hamfit.core.options import Option
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.core.wording import Wording


class _Simulation(SimulateRecipe, FileRecipe):
    """On the page, simulated spectra are a result like any other, which can then be fitted."""

    def read(self, *paths: Path) -> None:
        """There is nothing to read."""

    def solve(self, data: None, progress: Progress) -> Result:
        from hamfit.api.inspection import inspect

        return inspect(self.spectra(progress))


RECIPES: dict[str, Any] = {
    recipe.verb: recipe
    for recipe in (SpinRecipe, CompareRecipe, JointRecipe, _Simulation, PlanRecipe, DensityRecipe)
}
TASKS = {
    "fit": "Spectra to couplings",
    "compare": "Compare models",
    "joint": "Fit a length or field series",
    "simulate": "Simulate spectra",
    "plan": "Plan the next measurement",
    "potential": "Density to potential",
}
"""The page's name for each command that a message may advise."""
_ROLES = {
    reading.READING: "reading",
    densities.READING: "reading",
    densities.CAMERA: "reading",
    spin_fit.MODEL: "model",
    planning.BEFORE_MEASURING: "model",
    spin_fit.SERIES: "series",
}


def catalogue() -> dict[str, Any]:
    """Each verb's groups of options, and the parts of a spin model."""
    verbs = {
        verb: [
            {
                "title": x.title,
                "role": _ROLES.get(x),
                "options": [_described(y, verb) for y in options],
            }
            for x in GROUPS
            if (options := x.taken_by(verb))
        ]
        for verb in RECIPES
    }
    return {"verbs": verbs, "model": model_controls()}


def _described(option: Option, verb: str) -> dict[str, Any]:
    kinds: dict[Any, str] = {bool: "switch", Path: "file", int: "number", float: "number"}
    kind = "choice" if option.choices else kinds.get(option.type, "text")
    text = page_wording(verb).text(option.help)
    return vars(option) | {"type": kind, "help": text, "choices": list(option.choices.items())}


def page_wording(verb: str) -> Wording:
    words = {f"hamfit {name}": task for name, task in TASKS.items()}
    for name, option in options_of(verb).items():
        words[name] = words[f"{name}=True"] = option.label
        words |= {f"{name}={x}": f"{option.label}: {y}" for x, y in option.choices.items()}
    return wording(words, alone="“{}”", with_value="“{}: {}”", imperative="set")


def remarks(message: str, verb: str, words: Wording) -> list[dict[str, Any]]:
    """Each sentence, the controls that it belongs beside, and the changes that it offers."""
    options = options_of(verb)

    def offers(marks: list[tuple[str, str | None]]) -> Iterator[dict[str, str]]:
        # In free text, as in `mass=Rb87`, a value is an example and not advice.
        for name, value in marks:
            if value and (x := options.get(name)) and (x.choices or x.type in (int, bool)):
                yield {name: value.lower() if x.type is bool else value}

    return [
        {
            "text": text,
            "options": [name for name, _ in marks],
            "offers": list(offers(marks)),
        }
        for text, marks in words.sentences(message)
    ]


class Refusal(HamfitError):
    """A form that cannot be carried out, with every cause that was found."""

    def __init__(self, found: list[dict[str, Any]], **hints: Any) -> None:
        super().__init__(" ".join(remark["text"] for remark in found))
        self.details = {"remarks": found, **hints}
