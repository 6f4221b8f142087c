"""From paths to results, where a failure is a result too."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.core.results import Result
from hamfit.core.wording import Wording
from hamfit.runtime.storage import Files, render

Data = TypeVar("Data")


@dataclass(frozen=True)
class Analysis(Generic[Data]):
    """What a command does with the paths of one result: one path, or those of a joint fit."""

    verb: str
    read: Callable[..., Data]
    """Takes the paths, and runs where the files are."""
    solve: Callable[[Data, Progress], Result]
    """May run in another process, or on another machine."""
    flags: Mapping[str, Any] = field(default_factory=dict)
    """The options that repeat it, such as {"--max-bias": 50}."""
    wording: Wording = field(default_factory=Wording)

    def try_read(self, paths: Sequence[Path]) -> Data | Result:
        try:
            return self.read(*paths)
        except Exception as error:
            return failure(source_of(paths), error)

    def try_solve(
        self, paths: Sequence[Path], data: Data | Result, progress: Progress = silent
    ) -> Result:
        """The result, or the failure to read or solve, in the interface's words."""
        if isinstance(data, Result):
            return self.wording.record(data)
        try:
            result = self.solve(data, progress)
        except Exception as error:
            return self.wording.record(failure(source_of(paths), error))
        settings = result.settings | {"command": command_line(self.verb, paths, self.flags)}
        return self.wording.record(replace(result, source=source_of(paths), settings=settings))


def source_of(paths: Sequence[Path]) -> str:
    return ", ".join(map(str, paths))


def try_render(result: Result) -> tuple[Result, Files]:
    """The result with the files of its folder. A failure has none."""
    try:
        return result, {} if result.status == "error" else render(result)
    except Exception as error:
        return failure(result.source, error), {}


def failure(source: str, error: Exception) -> Result:
    if isinstance(error, HamfitError | OSError):
        message = str(error)
    elif isinstance(error, MemoryError):
        message = "There is not enough memory. Run fewer at once with --jobs, or free some."
    else:
        message = f"hamfit itself failed ({error!r}). Please report this, with the file."
    return Result(status="error", message=message, source=source)


def command_line(verb: str, paths: Sequence[Path], flags: Mapping[str, Any]) -> str:
    """The shell command, quoted. A flag whose value is None or False is left out."""
    words = ["hamfit", verb, *(f"./{x}" if str(x).startswith("-") else str(x) for x in paths)]
    for flag, given in flags.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [flag, str(value).removesuffix(".0" if isinstance(value, float) else "")]
    return shlex.join(words)


def distinct_names(paths: Iterable[Path]) -> list[str]:
    """A folder name for each path: its stem, numbered where two share one."""
    names: dict[str, str] = {}
    for path in paths:
        stem = (path.resolve().name if path.is_dir() else path.stem) or "result"
        name, number = stem, 1
        # Some file systems ignore case.
        while name.casefold() in names:
            number += 1
            name = f"{stem}-{number}"
        names[name.casefold()] = name
    return list(names.values())
