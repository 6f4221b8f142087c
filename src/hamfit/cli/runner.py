"""PATHs in; a table or JSON, result folders and an exit status out."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from hamfit.api import storage
from hamfit.api.batch import Analysis, command_line, distinct_names, failure, try_render
from hamfit.api.parallel import core_count, map_in_order
from hamfit.api.rendering import renderer_on_standby
from hamfit.cli.terminal import aligned, progress_display, say, tell
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.core.results import Result, Table

NOT_REPEATED = {"--out", "--force", "--json", "--jobs", "--scheduler", "--example"}

Targets = Sequence[tuple[Path, Path | None]]
"""Each path, and the folder for its result if there is to be one."""


def run(
    context: typer.Context,
    paths: Sequence[Path],
    *,
    read: Callable[[Path], Any],
    solve: Callable[[Any, Progress], Result],
    table: Callable[[Any], Table],
    summary: Callable[[Any], dict[str, Any]],
    out: Path | None,
    force: bool,
    as_json: bool,
    jobs: int | None = None,
    scheduler: str | None = None,
    suffix: str = "hamfit",
    keys: Sequence[str] = (),
) -> NoReturn:
    """Read and solve each path, show and save the results, and exit with their status.

    `table(result)` is shown for a single path, and `summary(result)` is a path's row among
    several. Neither is called on a failure. The options in `context` go into each report.
    `keys` are null in a failure's JSON, so that scripts find them on every line.
    """
    analysis = Analysis(context.info_name or "", read, solve, _given_flags(context))
    folders = _folders(paths, out, suffix) if out or not as_json else [None] * len(paths)
    targets = list(zip(paths, folders, strict=True))
    print_json = partial(_print_json, missing=keys)
    if len(paths) == 1 and scheduler is None:
        show = print_json if as_json else partial(_print_answer, table)
        statuses = [_run_one(analysis, *targets[0], force, show).status]
    else:
        rows = []
        with closing(_run_many(analysis, targets, force, jobs, scheduler)) as results:
            for result in results:
                if as_json:
                    print_json(result)
                _tell_troubles(result, verdict=not as_json)
                numbers = {} if result.status == "error" else summary(result)
                rows.append({"source": result.source, "status": result.status, **numbers})
        statuses = [row["status"] for row in rows]
        if not as_json:
            say(aligned(_as_table(rows)))
        if folders[0] and set(statuses) != {"error"}:
            if out and len(paths) > 1:
                storage.store_summary(_as_table(rows), out, force=force)
            tell(f"Reports: {out or f'the folders named *-{suffix}'}")
    _exit(statuses)


def run_together(
    context: typer.Context,
    paths: Sequence[Path],
    *,
    read: Callable[[Path], Any],
    solve: Callable[[list[Any], Progress], Result],
    table: Callable[[Any], Table],
    out: Path | None,
    force: bool,
    as_json: bool,
) -> NoReturn:
    """As `run`, where all the paths give one result."""
    verb, flags = context.info_name or "", _given_flags(context)
    analysis = _Together(verb, lambda _: [read(path) for path in paths], solve, flags, paths)
    folder = _folders(paths[:1], out, f"hamfit-{verb}")[0] if out or not as_json else None
    show = _print_json if as_json else partial(_print_answer, table)
    _exit([_run_one(analysis, paths[0], folder, force, show).status])


@dataclass(frozen=True)
class _Together(Analysis):
    paths: Sequence[Path] = ()

    def try_solve(self, path: Path, data: Any, progress: Progress = silent) -> Result:
        result = super().try_solve(path, data, progress)
        prefix = f"hamfit {self.verb}"
        first = command_line(self.verb, path, {})
        every = "".join(command_line(self.verb, x, {}).removeprefix(prefix) for x in self.paths)
        command = prefix + every + command_line(self.verb, path, self.flags).removeprefix(first)
        settings = result.settings and result.settings | {"command": command}
        return replace(result, source=", ".join(map(str, self.paths)), settings=settings)


def _exit(statuses: Sequence[str]) -> NoReturn:
    raise typer.Exit(2 if "error" in statuses else 3 if "unreliable" in statuses else 0)


def _run_one(
    analysis: Analysis, path: Path, folder: Path | None, force: bool, show: Callable[[Result], None]
) -> Result:
    with ExitStack() as stack:
        render = stack.enter_context(renderer_on_standby()) if folder else storage.render
        with progress_display(path.name) as progress:
            progress("reading", 0)
            result = analysis.try_solve(path, _read(analysis, path, folder, force), progress)
        show(result)
        _tell_troubles(result, verdict=False)
        if folder and result.status != "error":
            storage.store(result, render(result), folder, force=force)
            tell(f"Report: {folder / storage.REPORT}")
    return result


def _run_many(
    analysis: Analysis, targets: Targets, force: bool, jobs: int | None, scheduler: str | None
) -> Generator[Result, None, None]:
    """Workers fit and draw. Only this process touches files, so a cluster needs no shared disk."""
    tasks = ((path, _read(analysis, path, folder, force)) for path, folder in targets)
    work = partial(_solve_and_render, analysis, targets[0][1] is not None)
    jobs = min(jobs or core_count(), len(targets))
    with (
        closing(map_in_order(work, tasks, jobs=jobs, scheduler=scheduler)) as answers,
        progress_display(analysis.verb) as progress,
    ):
        progress(f"0 of {len(targets)} done", 0)
        for done, ((result, files), (_, folder)) in enumerate(zip(answers, targets, strict=True)):
            if folder and files:
                try:
                    storage.store(result, files, folder, force=force)
                except HamfitError as error:
                    result = failure(result.source, error)
            progress(f"{done + 1} of {len(targets)} done", (done + 1) / len(targets))
            yield result


def _read(analysis: Analysis, path: Path, folder: Path | None, force: bool) -> Any:
    try:
        if folder:
            storage.check_folder(folder, force=force)
    except (HamfitError, OSError) as error:
        return failure(str(path), error)
    return analysis.try_read(path)


def _solve_and_render(
    analysis: Analysis, rendered: bool, task: tuple[Path, Any]
) -> tuple[Result, storage.Files]:
    result = analysis.try_solve(*task)
    return try_render(result) if rendered else (result, {})


def _given_flags(context: typer.Context) -> dict[str, Any]:
    return {
        parameter.opts[0]: context.params[parameter.name]
        for parameter in context.command.params
        if parameter.name in context.params
        and parameter.opts[0].startswith("--")
        and parameter.opts[0] not in NOT_REPEATED
        and context.params[parameter.name] != parameter.default
    }


def _folders(paths: Sequence[Path], out: Path | None, suffix: str) -> Sequence[Path | None]:
    if out and len(paths) == 1:
        return [out]
    return [out / name if out else Path(f"{name}-{suffix}") for name in distinct_names(paths)]


def _print_json(result: Result, missing: Sequence[str] = ()) -> None:
    nulls = dict.fromkeys(missing if result.status == "error" else ())
    print(storage.as_json(result, **nulls), flush=True)


def _print_answer(table: Callable[[Any], Table], result: Result) -> None:
    if result.status != "error":
        say(f"{result.source}: {result.status}. {result.message}\n{aligned(table(result))}")


def _tell_troubles(result: Result, verdict: bool) -> None:
    if result.status == "error" or (verdict and result.status != "ok"):
        tell(f"{result.source}: {result.status}. {result.message}")
    for warning in result.warnings:
        tell(f"{result.source}: warning. {warning}")


def _as_table(rows: list[dict[str, Any]]) -> Table:
    headings = dict.fromkeys(heading for row in rows for heading in row)
    return {heading: [row.get(heading, "") for row in rows] for heading in headings}
