"""From paths to results, where a failure is a result too."""

import shlex
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

from hamfit.core.errors import HamfitError
from hamfit.core.files import DiskFullError, Inputs
from hamfit.core.progress import Progress, silent
from hamfit.core.results import Result
from hamfit.core.wording import Wording
from hamfit.runtime.fingerprints import fingerprint_of
from hamfit.runtime.parallel import as_finished
from hamfit.runtime.pool import WorkerLostError, core_count
from hamfit.runtime.storage import Destination, Files, load, render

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

    @property
    def option_files(self) -> list[Path]:
        """The model, the reference and whatever else an option names."""
        return [x for _, x in _flat(self.flags) if isinstance(x, Path)]

    def fingerprint(self, paths: Sequence[Path]) -> str:
        return fingerprint_of(self.verb, *paths, *chain(*_flat(self.flags)))


@dataclass(frozen=True)
class Task:
    """The way from the paths of one result to its folder, if it has one."""

    analysis: Analysis
    paths: Sequence[Path]
    folder: Path | None
    force: bool
    inputs: Inputs
    """Those of the whole batch."""

    @cached_property
    def destination(self) -> Destination:
        assert self.folder
        fingerprint = self.analysis.fingerprint(self.paths)
        return Destination(self.folder, self.force, self.inputs, fingerprint)

    def settled(self) -> Result | None:
        """What needs no work: the stored result of the same run, or the folder's refusal."""
        try:
            if self.folder and self.destination.check():
                return replace(load(self.folder), source=source_of(self.paths))
        except HamfitError as error:
            return self.failure(error)
        return None

    def failure(self, error: Exception) -> Result:
        return self.analysis.wording.record(failure(source_of(self.paths), error))


def run_batch(
    tasks: Sequence[Task], *, jobs: int | None, scheduler: str | None, progress: Progress
) -> Generator[Result, None, None]:
    """Yield the results in order. Each is stored as soon as it is ready, so a rerun resumes.

    Workers fit and draw. Only this process touches files, so a cluster needs no shared disk.
    """
    finished: dict[int, Result] = {}
    yielded = 0

    def finish(number: int, result: Result) -> None:
        finished[number] = result
        done = yielded + len(finished)
        progress(f"{done} of {len(tasks)} done", done / len(tasks))

    def unsettled() -> Iterator[tuple[int, Sequence[Path], Any]]:
        for number, task in enumerate(tasks):
            if result := task.settled():
                finish(number, result)
            else:
                yield number, task.paths, task.analysis.try_read(task.paths)

    progress(f"0 of {len(tasks)} done", 0)
    work = partial(_solve_and_render, tasks[0].analysis, tasks[0].folder is not None)
    jobs = min(jobs or core_count(), len(tasks))
    with closing(as_finished(work, unsettled(), jobs=jobs, scheduler=scheduler)) as answers:
        for (number, *_), answer in answers:
            finish(number, _stored(tasks[number], answer))
            while yielded in finished:
                yield finished.pop(yielded)
                yielded += 1
    yield from (finished[number] for number in sorted(finished))


def _solve_and_render(
    analysis: Analysis, is_rendered: bool, item: tuple[int, Sequence[Path], Any]
) -> tuple[Result, Files]:
    result = analysis.try_solve(item[1], item[2])
    return try_render(result) if is_rendered else (result, {})


def _stored(task: Task, answer: tuple[Result, Files] | WorkerLostError) -> Result:
    if isinstance(answer, WorkerLostError):
        return task.failure(answer)
    result, files = answer
    try:
        if files:
            task.destination.write(files)
    except DiskFullError:
        raise
    except HamfitError as error:
        return task.failure(error)
    return result


def _flat(flags: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for flag, given in flags.items():
        yield from ((flag, x) for x in (given if isinstance(given, list | tuple) else [given]))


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
        message = "There is not enough memory. Free some. Or run fewer at once with `jobs`."
    else:
        message = f"hamfit itself failed ({error!r}). Please report this, with the file."
    return Result(status="error", message=message, source=source)


def command_line(verb: str, paths: Sequence[Path], flags: Mapping[str, Any]) -> str:
    """The shell command, quoted. A flag whose value is None or False is left out."""
    words = ["hamfit", verb, *(f"./{x}" if str(x).startswith("-") else str(x) for x in paths)]
    for flag, value in _flat(flags):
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
