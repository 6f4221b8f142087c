"""PATHs in; a table or JSON, result folders and an exit status out."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import typer

from hamfit.api.recipes.recipe import FileRecipe
from hamfit.cli.options import flag_wording, renderer_of
from hamfit.cli.terminal import aligned, emit, progress_display, say, tell
from hamfit.core.files import Inputs
from hamfit.core.progress import Progress
from hamfit.core.results import Result, Table
from hamfit.runtime import storage
from hamfit.runtime.batch import Analysis, Task, distinct_names, run_batch
from hamfit.runtime.fingerprints import fingerprint_of
from hamfit.runtime.rendering import Renderer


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

    def tasks(self, analysis: Analysis, groups: list[list[Path]], suffix: str) -> list[Task]:
        """One for each group of paths, whose first names the folder."""
        inputs = Inputs([*chain(*groups), *analysis.option_files])
        # A stored result goes by its folder's name.
        names = distinct_names(x.parent if x.name == storage.RECORD else x for x, *_ in groups)
        folders: Sequence[Path | None]
        if self.out:
            folders = [self.out / name for name in names] if len(names) > 1 else [self.out]
        else:
            folders = [None if self.as_json else _folder(name, suffix) for name in names]
        return [Task(analysis, *x, self.force, inputs) for x in zip(groups, folders, strict=True)]


def _folder(name: str, suffix: str) -> Path:
    """What follows from the result in chain-hamfit is in chain-hamfit-plan."""
    return Path(f"{name}-{suffix.removeprefix('hamfit-') if '-hamfit' in name else suffix}")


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
    pooled: Callable[[list[Result]], str] | None = None,
) -> NoReturn:
    """Read and solve each path, show and save the results, and exit with their status.

    `table(result)` is shown for a single path, and `summary(result)` is a path's row among
    several. Neither is called on a failure. `pooled(results)` is said of several together.
    `keys` are null in a failure's JSON, so that scripts find them on every line. Where `solve`
    `is_quick`, workers are started only to draw.
    """
    analysis = recipe.analysis(flag_wording(context.command, context.params))
    delivery = _Delivery.of(context)
    tasks = delivery.tasks(analysis, [[path] for path in paths], suffix)
    if len(tasks) == 1 and delivery.scheduler is None:
        _run_one(context, tasks[0], table, keys)
    jobs = 1 if is_quick and not tasks[0].folder else delivery.jobs
    batch = partial(run_batch, tasks, jobs=jobs, scheduler=delivery.scheduler)
    rows, kept = [], []
    with progress_display(analysis.verb) as progress, closing(batch(progress=progress)) as results:
        for result in results:
            if delivery.as_json:
                _print_json(result, keys)
            _tell_troubles(result, verdict=not delivery.as_json)
            numbers = {} if result.status == "error" else summary(result)
            rows.append({"source": result.source, "status": result.status, **numbers})
            kept += [result] if pooled else []
    statuses = [row["status"] for row in rows]
    is_stored = tasks[0].folder and set(statuses) != {"error"}
    if is_stored and delivery.out and len(tasks) > 1:
        place = storage.Destination(delivery.out, delivery.force, tasks[0].inputs)
        place.write_summary(_as_table(rows))
    if not delivery.as_json:
        say(aligned(_as_table(rows)))
    if pooled and (text := pooled(kept)):
        (tell if delivery.as_json else say)(text)
    if is_stored:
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
    (task,) = delivery.tasks(analysis, [list(paths)], f"hamfit-{recipe.verb}")
    _run_one(context, task, table, keys)


def run_study(
    context: typer.Context, work: Callable[[Progress], Result], text: Callable[[Any], str]
) -> None:
    """As `run`, for a command that reads no file. `text(result)` is shown."""
    verb, delivery = context.info_name or "", _Delivery.of(context)
    settings = sorted(x for x in context.params.items() if not hasattr(delivery, x[0]))
    folder = delivery.out or (None if delivery.as_json else Path(f"{verb}-hamfit"))
    fingerprint = fingerprint_of(verb, settings)
    place = folder and storage.Destination(folder, delivery.force, fingerprint=fingerprint)
    if place and place.check():
        result = storage.load(place.folder)
    else:
        with progress_display(verb) as progress:
            result = work(progress)
            if place:
                place.write(storage.render(result))
    emit(storage.as_json(result) if delivery.as_json else text(result))
    if folder:
        tell(f"Report: {folder / storage.REPORT}")


def _exit(statuses: Sequence[str]) -> NoReturn:
    raise typer.Exit(2 if "error" in statuses else 3 if "unreliable" in statuses else 0)


def _run_one(
    context: typer.Context, task: Task, table: Callable[[Any], Table], keys: Sequence[str]
) -> NoReturn:
    def show(result: Result) -> None:
        if as_json := context.params["as_json"]:
            _print_json(result, keys)
        if len(task.paths) > 2:  # Every line would begin with all of them.
            result = replace(result, source=f"{task.paths[0]} and {len(task.paths) - 1} more")
        if not as_json and result.status != "error":
            say(f"{result.source}: {result.status}. {result.message}\n{aligned(table(result))}")
        _tell_troubles(result, verdict=False)

    if stored := task.settled():
        show(stored)
        result = stored
    else:
        result = _solve_one(task, show, renderer_of(context) if task.folder else None)
    if task.folder and result.status != "error":
        origin = " (stored by an earlier run; --force repeats it)" if stored else ""
        tell(f"Report: {task.folder / storage.REPORT}{origin}")
    _exit([result.status])


def _solve_one(task: Task, show: Callable[[Result], None], renderer: Renderer | None) -> Result:
    with progress_display(task.paths[0].name) as progress:
        progress("reading", 0)
        data = task.analysis.try_read(task.paths)
        result = task.analysis.try_solve(task.paths, data, progress)
    # The answer is shown before the report is drawn, and stored even if nobody reads it.
    try:
        show(result)
    finally:
        if renderer and result.status != "error":
            with progress_display(task.paths[0].name) as progress:
                progress("drawing the report", 1)
                task.destination.write(renderer.render(result))
    return result


def _print_json(result: Result, keys: Sequence[str]) -> None:
    nulls = dict.fromkeys(keys if result.status == "error" else ())
    emit(storage.as_json(result, **nulls))


def _tell_troubles(result: Result, verdict: bool) -> None:
    if result.status == "error" or (verdict and result.status != "ok"):
        tell(f"{result.source}: {result.status}. {result.message}")
    for warning in result.warnings:
        tell(f"{result.source}: warning. {warning}")


def _as_table(rows: list[dict[str, Any]]) -> Table:
    headings = dict.fromkeys(heading for row in rows for heading in row)
    return {heading: [row.get(heading, "") for row in rows] for heading in headings}
