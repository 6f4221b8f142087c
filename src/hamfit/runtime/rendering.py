"""Drawing a report in a second process, which loads Matplotlib while the fit runs."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from hamfit.core.results import Result
from hamfit.runtime.pool import Pool, WorkerLostError
from hamfit.runtime.storage import Files, drawn, render, written_out


@contextmanager
def renderer_on_standby() -> Iterator[Callable[[Result], Files]]:
    """Yield a stand-in for `storage.render`."""
    if _cores() == 1:
        yield render
        return

    def render_there(result: Result) -> Files:
        drawing = pool.submit(drawn, result)
        files = written_out(result)
        try:
            return drawing.result() | files
        except WorkerLostError:
            return drawn(result) | files

    with closing(Pool(1, warm_up)) as pool:
        pool.prepare()
        yield render_there


def warm_up() -> None:
    """Load all that drawing needs."""
    from hamfit.report import frame

    frame.warm_up()


def _cores() -> int | None:
    """Not joblib's count, since importing joblib would spend a tenth of what is saved here."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
