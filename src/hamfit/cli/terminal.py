"""Tables on standard output; progress and messages on standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hamfit.core.interrupts import tidied_by
from hamfit.core.progress import Progress

QUIET_SECONDS = 2.0
LOG_INTERVAL_SECONDS = 5.0


def printable(text: str) -> str:
    """File names and headers may hold control codes, which a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def aligned(table: Mapping[str, Iterable[object]]) -> str:
    columns = [[heading, *map(str, cells)] for heading, cells in table.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True))


def parameter_table(result: Any) -> dict[str, list[str]]:
    rows = result.rows()
    return {"parameter": list(rows), "value": [str(estimate) for estimate in rows.values()]}


@contextmanager
def progress_display(name: str) -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line now and then once the job has proved long."""
    if sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        label = bars.TextColumn("{task.description}", markup=False)
        columns = label, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
        console = Console(stderr=True, soft_wrap=True)
        bar = bars.Progress(
            *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
        )
        with tidied_by(bar.stop):
            bar.start()
            task = bar.add_task(printable(name), total=1)
            yield lambda stage, fraction: bar.update(
                task, completed=fraction, description=printable(f"{name}: {stage}")
            )
        return

    due = time.monotonic() + QUIET_SECONDS

    def log(stage: str, fraction: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_INTERVAL_SECONDS
            tell(f"{name}: {stage} ({fraction:.0%})")

    yield log
