"""PATHs in; a table or JSON, result folders and an exit status out."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from hamfit.api import storage
from hamfit.api.batch import Analysis, distinct_names, failure
from hamfit.api.parallel import map_in_order
from hamfit.cli.terminal import aligned, progress_display, say, tell
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.results import Result, Table

NOT_REPEATED = {"--out", "--force", "--json", "--jobs", "--scheduler", "--example"}


def run(
    context: typer.Context,
    paths: Sequence[Path],
    *,
    read: Callable[[Path], Any],
    solve: Callable[[Any, Progress], Result],
    table: Callable[[Any], Table],
    summary: Callable[[Any], dict[str, str]],
    out: Path | None,
    force: bool,
    as_json: bool,
    jobs: int | None = None,
    scheduler: str | None = None,
    suffix: str = "hamfit",
) -> NoReturn:
    """Read and solve each path, show and save the results, and exit with their status.

    `table(result)` is shown for a single path, and `summary(result)` is a path's row among
    several. Neither is called on a failure. The options in `context` go into each report.
    """
    analysis = Analysis(context.info_name or "", read, solve, _given_flags(context))
    folders = _folders(paths, out, suffix) if out or not as_json else [None] * len(paths)

    def read_one(path: Path, folder: Path | None) -> Any:
        if folder:
            storage.check_folder(folder, force=force)
        return read(path)

    def read_all() -> Any:
        for path, folder in zip(paths, folders, strict=True):
            yield path, replace(analysis, read=partial(read_one, folder=folder)).try_read(path)

    results = []
    if len(paths) == 1 and scheduler is None:
        with progress_display(paths[0].name) as progress:
            path, data = next(read_all())
            result = analysis.try_solve(path, data, progress)
        _announce(result, as_json, table)
        if folders[0] and result.status != "error":
            storage.save(result, folders[0], force=force)
            tell(f"Report: {folders[0] / storage.REPORT}")
        results.append(result)
    else:
        work = partial(_solve_and_render, analysis, folders[0] is not None)
        answers = map_in_order(work, read_all(), jobs=jobs, scheduler=scheduler)
        with closing(answers):
            for (result, files), folder in zip(answers, folders, strict=True):
                if folder and files:
                    try:
                        storage.store(result, files, folder, force=force)
                    except HamfitError as error:
                        result = failure(result.source, error)
                _announce(result, as_json, None)
                results.append(result)
        if not as_json:
            say(aligned(_summary_table(results, summary)))
    statuses = {result.status for result in results}
    raise typer.Exit(2 if "error" in statuses else 3 if "unreliable" in statuses else 0)


def _solve_and_render(
    analysis: Analysis, rendered: bool, job: tuple[Path, Any]
) -> tuple[Result, storage.Files]:
    result = analysis.try_solve(*job)
    return result, storage.render(result) if rendered and result.status != "error" else {}


def _given_flags(context: typer.Context) -> dict[str, Any]:
    return {
        parameter.opts[0]: context.params[parameter.name]
        for parameter in context.command.params
        if parameter.name in context.params
        and parameter.opts[0].startswith("--")
        and parameter.opts[0] not in NOT_REPEATED
        and context.params[parameter.name] != parameter.default
    }


def _folders(paths: Sequence[Path], out: Path | None, suffix: str) -> list[Any]:
    if out and len(paths) == 1:
        return [out]
    return [out / name if out else Path(f"{name}-{suffix}") for name in distinct_names(paths)]


def _announce(result: Result, as_json: bool, table: Callable[[Any], Table] | None) -> None:
    if as_json:
        print(storage.as_json(result), flush=True)
    if result.status == "error":
        tell(f"{result.source}: error. {result.message}")
    elif table and not as_json:
        say(f"{result.source}: {result.status}. {result.message}\n{aligned(table(result))}")
    for warning in result.warnings:
        tell(f"{result.source}: warning. {warning}")


def _summary_table(results: list[Result], summary: Callable[[Any], dict[str, str]]) -> Table:
    rows = [
        {"source": r.source, "status": r.status} | ({} if r.status == "error" else summary(r))
        for r in results
    ]
    headings = dict.fromkeys(heading for row in rows for heading in row)
    return {heading: [row.get(heading, "") for row in rows] for heading in headings}
