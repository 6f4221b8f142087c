"""The page's form, as one of the API's recipes."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from hamfit.api.model_controls import control_text, model_file_text
from hamfit.api.models import read_model
from hamfit.api.options import options_of
from hamfit.api.preview import preview
from hamfit.core.errors import HamfitError
from hamfit.core.results import Result
from hamfit.runtime.batch import failure
from hamfit.web.catalogue import RECIPES, Refusal, page_wording, remarks
from hamfit.web.workspace import Workspace

# A chain of spins 1/2 needs no model file, which keeps the command that repeats it short.
_BONDS = {"free": "free", "shared": "uniform", "alternating": "alternating"}


@dataclass(frozen=True)
class Form:
    """All that the page holds for one fit. Files are references into the workspace."""

    verb: str
    inputs: list[str] = field(default_factory=list)
    options: dict[str, str | list[str]] = field(default_factory=dict)
    model: dict[str, str] = field(default_factory=dict)

    @property
    def is_of_a_model(self) -> bool:
        """A simulation, or a plan before anything is measured, starts from the model alone."""
        return self.verb == "simulate" or (self.verb == "plan" and not self.inputs)

    @classmethod
    def from_json(cls, given: dict[str, Any]) -> Self:
        try:
            form = cls(**given)
            typed = [x if isinstance(x, list) else [x] for x in form.options.values()]
            texts = [[form.verb], form.inputs, list(form.model.values()), *typed]
            if not all(type(x) is list and all(type(y) is str for y in x) for x in texts):
                raise TypeError
        except (TypeError, AttributeError):
            raise HamfitError("A form has a verb, inputs, options and a model, as text.") from None
        if form.verb not in RECIPES:
            raise HamfitError(f"The verb is one of {', '.join(RECIPES)}, not {form.verb!r}.")
        if unknown := set(form.options) - set(options_of(form.verb)):
            raise HamfitError(f"{form.verb} has no option {min(unknown)!r}.")
        return form

    @classmethod
    def from_command(cls, command: str, workspace: Workspace) -> Self:
        """The form of a result that has only the command that repeats it."""
        _, verb, path, *words = shlex.split(command)
        flags = {option.flag: option for option in options_of(verb).values()}
        options: dict[str, Any] = {}
        while words:
            option = flags[words.pop(0)]
            text = "true" if option.type is bool else words.pop(0)
            options[option.name] = workspace.reference(text) if option.type is Path else text
            # The command infers the regime from its options, and the page needs it chosen.
            for choice, values in option.only_with.items():
                if options.get(choice) not in values:
                    options[choice] = values[0]
        model = {"J": control_text(options.pop("bonds"))} if "bonds" in options else {}
        if "model" in options:
            model = workspace.model_controls(options.pop("model"))
        return cls.from_json(
            {
                "verb": verb,
                "inputs": [workspace.reference(path)],
                "options": options,
                "model": model,
            }
        )


class Task:
    """A form with its files found and its options parsed. Faults are gathered, not raised."""

    def __init__(self, form: Form, workspace: Workspace) -> None:
        self.form, self._workspace = form, workspace
        self.faults: list[str] = []
        typed = {name: self._attempt(self._value, name) for name in form.options}
        self.recipe = RECIPES[form.verb](typed | self._model())
        listed = (
            x for value in typed.values() for x in (value if type(value) is list else [value])
        )
        others = [x for x in listed if isinstance(x, Path)]
        self._files = [workspace.measurement(x, others) for x in form.inputs]
        if not self._files and not form.is_of_a_model:
            raise HamfitError("There is nothing to read. Drop a file or a folder on the page.")
        if len(self._files) > 1 and form.verb != "joint":
            raise HamfitError("Only a series has several measurements.")
        self.paths = [path for files in self._files for path in _paths(form.verb, files)]
        if form.verb == "plan" and "model" in self.recipe.given:
            self.paths = [self.recipe.given["model"]]
        self.source = ", ".join(_paths("fit", x)[0].name for x in self._files) or "model"
        self.wording = page_wording(form.verb).sparing([*self.paths, *others])

    def check(self) -> None:
        """Refuse now, and all at once, whatever can be seen to be wrong before the work."""
        data = None if self.form.is_of_a_model else self._attempt(self._read)
        if self.form.verb == "plan" and isinstance(data, Result):
            self.source = data.source
        if data is not None:
            self._attempt(self.recipe.check, data)
        if model := self.recipe.given.get("model"):
            try:
                read_model(model, n_sites=getattr(data, "n_sites", None))
            except HamfitError as error:
                self.faults.append(f"`model`: {str(error).removeprefix(f'{model.name}: ')}")
        self._refuse()

    def preview(self) -> dict[str, Any]:
        self._refuse()
        data = self._attempt(self._read)
        if self.faults:
            self._refuse(**self._other_readings())
        shown = self._attempt(preview, data)
        self._refuse()
        notes = [x for text in shown.pop("notes") for x in self.remarks(text)]
        warnings = [x for text in shown["warnings"] for x in self.remarks(text)]
        return shown | {"notes": notes, "warnings": warnings}

    def remarks(self, message: str) -> list[dict[str, Any]]:
        return remarks(self._workspace.plain(message), self.form.verb, self.wording)

    def _read(self) -> Any:
        is_several = self.form.verb == "potential" and len(self.paths) > 1
        if is_several and not self.recipe.joins(self.paths):
            raise HamfitError(
                f"These are {len(self.paths)} files, and one density is fitted at a time. If some "
                "are a camera's frames without the cloud, tick them under `light` and `dark`. If "
                "one is an external potential, pass `regime=electrons` and pick it as `external`. "
                "If they are shots of one cloud, pass `average=True`."
            )
        return self.recipe.read(*self.paths)

    def _attempt(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            self.faults.append(failure("", error).message)
            return None

    def _refuse(self, **hints: Any) -> None:
        if self.faults:
            found = (x for fault in dict.fromkeys(self.faults) for x in self.remarks(fault))
            raise Refusal(list(found), **hints)

    def _value(self, name: str) -> Any:
        option, typed = options_of(self.form.verb)[name], self.form.options[name]
        if isinstance(typed, list) and not option.repeated:
            raise HamfitError(f"`{name}` takes one value.")
        # A path from the page is a reference to an uploaded file, never a place on the disk.
        if option.type is Path:
            files = list(map(self._workspace.file, typed if isinstance(typed, list) else [typed]))
            return files if option.repeated else files[0]
        if isinstance(typed, list) and not all(map(str.strip, typed)):
            raise HamfitError(f"Fill in `{name}` for each measurement, or for none.")
        if option.repeated and option.type is str and isinstance(typed, str):
            typed = typed.replace(",", " ").split()
        value = option.parse(typed)
        return value if option.type in (bool, int, float) and not option.repeated else typed

    def _model(self) -> dict[str, Any]:
        controls, options = self.form.model, options_of(self.form.verb)
        if self.form.is_of_a_model and controls.get("n_sites", "").strip() != "1":
            controls = {"J": ""} | controls
        if not controls or "model" not in options:
            return {}
        if blank := [key for key, text in controls.items() if not text.strip()]:
            self.faults.append(f"In `model`, fill in {' and '.join(map(repr, blank))}.")
            return {}
        if list(controls) == ["J"] and controls["J"] in _BONDS and "bonds" in options:
            return {"bonds": _BONDS[controls["J"]]}
        return {"model": self._workspace.keep_model(model_file_text(controls))}

    def _other_readings(self) -> dict[str, bool]:
        """Whether the files were dropped on the wrong side, or are a measurement each."""

        def can_read(verb: str, files: list[Path]) -> bool:
            analysis = RECIPES[verb]().analysis(self.wording)
            return not isinstance(analysis.try_read(_paths(verb, files)), Result)

        (files, *_), verb = self._files, self.form.verb
        return {
            "other_side": can_read("fit" if verb == "potential" else "potential", files),
            "one_by_one": len(files) > 1 and all(can_read(verb, [file]) for file in files),
        }


def _paths(verb: str, files: list[Path]) -> list[Path]:
    """What the command would be given. Spectra in several files are read as their folder."""
    return files if len(files) == 1 or verb == "potential" else [files[0].parent]
