"""The page's form, as one of the API's recipes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hamfit.api.options import options_of
from hamfit.api.recipes.densities import DensityRecipe
from hamfit.api.recipes.spins import SpinRecipe
from hamfit.core.errors import HamfitError
from hamfit.core.wording import Wording
from hamfit.runtime.batch import Analysis
from hamfit.web.workspace import Workspace

RECIPES: dict[str, Any] = {"fit": SpinRecipe, "potential": DensityRecipe}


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
    options = options_of(verb)
    values: dict[str, Any] = {}
    for name, text in given.items():
        name = {"skip_site": "skip_sites"}.get(name, name)
        if name not in options:
            raise HamfitError(f"hamfit {verb} has no option {name}.")
        # A path from the page is the name of an uploaded file, never a place on the disk.
        values[name] = workspace.file(upload, text) if options[name].type is Path else text.strip()
    recipe: Any = RECIPES[verb](values)
    path = workspace.measurement(upload, [v for v in values.values() if isinstance(v, Path)])
    return Choices(recipe.analysis(Wording()), path)
