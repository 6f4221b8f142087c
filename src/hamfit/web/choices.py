"""The page's form, as one of the API's recipes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hamfit.api.recipes.densities import DensityRecipe
from hamfit.api.recipes.recipe import Recipe
from hamfit.api.recipes.spins import SpinRecipe
from hamfit.core.errors import HamfitError
from hamfit.runtime.batch import Analysis
from hamfit.web.workspace import Workspace

RECIPES: dict[str, type[Recipe]] = {"fit": SpinRecipe, "potential": DensityRecipe}


@dataclass(frozen=True)
class Choices:
    analysis: Analysis
    path: Path


def choices_from(form: dict[str, str], workspace: Workspace) -> Choices:
    """`form` holds the verb, the upload, and each option as text. Empty means the default."""
    given = {name: text for name, text in form.items() if text.strip()}
    verb, upload = given.pop("verb", ""), given.pop("upload", "")
    if verb not in RECIPES:
        raise HamfitError(f"The verb is one of {', '.join(RECIPES)}, not {verb!r}.")
    types = RECIPES[verb].option_types()
    values, flags = {}, {}
    for name, text in given.items():
        flag = f"--{name.replace('_', '-')}"
        if name not in types:
            raise HamfitError(f"hamfit {verb} has no option {flag}.")
        # A path from the page is the name of an uploaded file, never a place on the disk.
        is_file = types[name] is Path
        value = workspace.file(upload, text) if is_file else _parsed(text, types[name], flag)
        values[name] = flags[flag] = value
    recipe = RECIPES[verb](**values)
    path = workspace.measurement(upload, [v for v in values.values() if isinstance(v, Path)])
    return Choices(Analysis(verb, recipe.read, recipe.solve, flags), path)


def _parsed(text: str, convert: Any, flag: str) -> Any:
    if convert == Sequence[str]:
        return [text.strip()]
    try:
        return convert(text.strip())
    except ValueError:
        wanted = "number" if convert is float else "whole number"
        raise HamfitError(f"{flag} takes a {wanted}, not {text!r}.") from None
