"""PATHs in; a table or JSON, result folders and an exit status out."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import typer

from hamfit.api.recipes.recipe import FileRecipe
from hamfit.cli.options import flag_wording
from hamfit.cli.terminal import aligned, progress_display, say, tell
from hamfit.core.errors import HamfitError
from hamfit.core.results import Result, Table
from hamfit.runtime import storage
from hamfit.runtime.batch import Analysis, distinct_names, failure, source_of, try_render
from hamfit.runtime.parallel import as_finished
from hamfit.runtime.pool import WorkerLostError, core_count
from hamfit.runtime.rendering import renderer_on_standby


@dataclass(frozen=True)
class _Delivery:
    """The options that say where results go and where the work is done."""

    out: Path | None
    force: bool
    as_json: bool
    jobs: int | None
    scheduler: str | None

    @classmethod
    def of(cls, context: typer.Context) -> "_Delivery":
        given: dict[str, Any] = {
            field.name: context.params.get(field.name) for field in fields(cls)
        }
        given["out"] = Path(given["out"]) if given["out"] else None
        return cls(**given)

    def folders(self, paths: Sequence[Path], suffix: str) -> Sequence[Path | None]:
        if self.as_json and not self.out:
            return [None] * len(paths)
        if self.out and len(paths) == 1:
            return [self.out]
        return [self.out / x if self.out else Path(f"{x}-{suffix}") for x in distinct_names(paths)]


def run(
    context: typer.Context,
    paths: Sequence[Path],
    recipe: FileRecipe,
    *,
    table: Callable[[Any], Table],
    summary: Callable[[Any], dict[str, Any]],
    keys: Sequence[str],
    suffix: str = "hamfit",
    is_quick: bool = False,
) -> NoReturn:
    """Read and solve each path, show and save the results, and exit with their status.

    `table(result)` is shown for a single path, and `summary(result)` is a path's row among
    several. Neither is called on a failure.
    `keys` are null in a failure's JSON, so that scripts find them on every line. Where `solve`
    `is_quick`, workers are started only to draw.
    """
    analysis = recipe.analysis(flag_wording(context.command, context.params))
    delivery = _Delivery.of(context)
    folders = delivery.folders(paths, suffix)
    if len(paths) == 1 and delivery.scheduler is None:
        _run_one(analysis, paths, folders[0], delivery, table, keys)
    if is_quick and not folders[0]:
        delivery = replace(delivery, jobs=1)
    rows = []
    with closing(_run_many(analysis, paths, folders, delivery)) as results:
        for result in results:
            if delivery.as_json:
                _print_json(result, keys)
            _tell_troubles(result, verdict=not delivery.as_json)
            numbers = {} if result.status == "error" else summary(result)
            rows.append({"source": result.source, "status": result.status, **numbers})
    statuses = [row["status"] for row in rows]
    if not delivery.as_json:
        say(aligned(_as_table(rows)))
    if folders[0] and set(statuses) != {"error"}:
        if delivery.out and len(paths) > 1:
            storage.store_summary(_as_table(rows), delivery.out, force=delivery.force)
        tell(f"Reports: {delivery.out or f'the folders named *-{suffix}'}")
    _exit(statuses)


def run_together(
    context: typer.Context,
    paths: Sequence[Path],
    recipe: FileRecipe,
    *,
    table: Callable[[Any], Table],
    keys: Sequence[str],
) -> NoReturn:
    """As `run`, where all the paths give one result."""
    delivery = _Delivery.of(context)
    analysis = recipe.analysis(flag_wording(context.command, context.params))
    (folder,) = delivery.folders(paths[:1], f"hamfit-{recipe.verb}")
    _run_one(analysis, paths, folder, delivery, table, keys)


def _exit(statuses: Sequence[str]) -> NoReturn:
    raise typer.Exit(2 if "error" in statuses else 3 if "unreliable" in statuses else 0)


def _run_one(
    analysis: Analysis,
    paths: Sequence[Path],
    folder: Path | None,
    delivery: _Delivery,
    table: Callable[[Any], Table],
    keys: Sequence[str],
) -> NoReturn:
    with ExitStack() as stack:
        render = stack.enter_context(renderer_on_standby()) if folder else storage.render
        with progress_display(paths[0].name) as progress:
            progress("reading", 0)
            data = _read(analysis, paths, folder, delivery.force)
            result = analysis.try_solve(paths, data, progress)
        if delivery.as_json:
            _print_json(result, keys)
        elif result.status != "error":
            say(f"{result.source}: {result.status}. {result.message}\n{aligned(table(result))}")
        _tell_troubles(result, verdict=False)
        if folder and result.status != "error":
            storage.store(render(result), folder, force=delivery.force)
            tell(f"Report: {folder / storage.REPORT}")
    _exit([result.status])


def _run_many(
    analysis: Analysis, paths: Sequence[Path], folders: Sequence[Path | None], delivery: _Delivery
) -> Generator[Result, None, None]:
    """Workers fit and draw. Only this process touches files, so a cluster needs no shared disk."""
    tasks = (
        (n, [x], _read(analysis, [x], folders[n], delivery.force)) for n, x in enumerate(paths)
    )
    work = partial(_solve_and_render, analysis, folders[0] is not None)
    jobs = min(delivery.jobs or core_count(), len(paths))
    early: dict[int, Result] = {}
    shown = 0
    with (
        closing(as_finished(work, tasks, jobs=jobs, scheduler=delivery.scheduler)) as answers,
        progress_display(analysis.verb) as progress,
    ):
        progress(f"0 of {len(paths)} done", 0)
        for done, ((n, *_), answer) in enumerate(answers, 1):
            try:
                if isinstance(answer, WorkerLostError):
                    raise answer
                early[n], files = answer
                if (folder := folders[n]) and files:
                    storage.store(files, folder, force=delivery.force)
            except HamfitError as error:
                early[n] = analysis.wording.record(failure(str(paths[n]), error))
            progress(f"{done} of {len(paths)} done", done / len(paths))
            while shown in early:
                yield early.pop(shown)
                shown += 1


def _read(analysis: Analysis, paths: Sequence[Path], folder: Path | None, force: bool) -> Any:
    try:
        if folder:
            storage.check_folder(folder, force=force)
    except (HamfitError, OSError) as error:
        return failure(source_of(paths), error)
    return analysis.try_read(paths)


def _solve_and_render(
    analysis: Analysis, rendered: bool, task: tuple[int, Any, Any]
) -> tuple[Result, storage.Files]:
    result = analysis.try_solve(*task[1:])
    return try_render(result) if rendered else (result, {})


def _print_json(result: Result, keys: Sequence[str]) -> None:
    nulls = dict.fromkeys(keys if result.status == "error" else ())
    print(storage.as_json(result, **nulls), flush=True)


def _tell_troubles(result: Result, verdict: bool) -> None:
    if result.status == "error" or (verdict and result.status != "ok"):
        tell(f"{result.source}: {result.status}. {result.message}")
    for warning in result.warnings:
        tell(f"{result.source}: warning. {warning}")


def _as_table(rows: list[dict[str, Any]]) -> Table:
    headings = dict.fromkeys(heading for row in rows for heading in row)
    return {heading: [row.get(heading, "") for row in rows] for heading in headings}
