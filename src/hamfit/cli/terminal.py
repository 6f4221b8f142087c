"""Tables on standard output; progress and messages on standard error."""

import os
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO

from hamfit.core.errors import HamfitError
from hamfit.core.interrupts import tidied_by
from hamfit.core.progress import Forecast, Progress

LOG_INTERVAL_SECONDS = 4.0


def printable(text: str) -> str:
    """File names and headers may hold control codes, which a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def say(text: str) -> None:
    emit(printable(text))


def emit(text: str) -> None:
    """Print text that is known to be safe, such as JSON."""
    if error := _print(text, sys.stdout):
        raise HamfitError(
            f"Cannot write to standard output: {error.strerror}. Finished results are kept."
        )


def tell(text: str) -> None:
    _print(printable(text), sys.stderr)


def _print(text: str, stream: TextIO) -> OSError | None:
    try:
        # In one write, so that a reader such as `head` cannot leave before the line's end.
        print(f"{text}\n", end="", file=stream, flush=True)
    except OSError as error:
        # Python would try the same bytes again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None


def aligned(table: Mapping[str, Iterable[object]]) -> str:
    columns = [[heading, *map(str, cells)] for heading, cells in table.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True))


def parameter_table(result: Any) -> dict[str, list[str]]:
    rows = result.rows()
    return {"parameter": list(rows), "value": [str(estimate) for estimate in rows.values()]}


@contextmanager
def progress_display(name: str) -> Iterator[Progress]:
    """A bar on a terminal. In a log, a line every few seconds once the job has proved long."""
    with (_bar if sys.stderr.isatty() else _log)(printable(name)) as show:

        def progress(stage: str, fraction: float) -> None:
            if isinstance(stage, Forecast):
                tell(f"{name}: {stage}")
            else:
                show(stage, fraction)

        yield progress


@contextmanager
def _bar(name: str) -> Iterator[Progress]:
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
        # A bar that is quite full stops its clock.
        task = bar.add_task(name, total=1 + 1e-9)
        yield lambda stage, fraction: bar.update(
            task, completed=fraction, description=printable(f"{name}: {stage}")
        )


@contextmanager
def _log(name: str) -> Iterator[Progress]:
    """A thread writes the lines, so they keep coming through one long step."""
    start, ended, latest = time.monotonic(), threading.Event(), ("starting", 0.0)

    def hear(stage: str, fraction: float) -> None:
        nonlocal latest
        latest = stage, fraction

    def tick() -> None:
        while not ended.wait(LOG_INTERVAL_SECONDS):
            stage, fraction = latest
            tell(f"{name}: {stage}, after {time.monotonic() - start:.0f} s ({fraction:.0%})")

    threading.Thread(target=tick, daemon=True).start()
    with tidied_by(ended.set):
        yield hear
