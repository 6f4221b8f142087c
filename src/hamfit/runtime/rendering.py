"""Drawing a report on the pool, whose workers load Matplotlib while the fit runs."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module

from hamfit.core.results import Result
from hamfit.runtime.pool import Pool, WorkerLostError
from hamfit.runtime.storage import Files, render, written_out

# The figures are dealt into shares, and each share goes to the first worker that is free.
_WORKERS, _SHARES = 2, 3


@contextmanager
def renderer_on_standby() -> Iterator[Callable[[Result], Files]]:
    """Yield a stand-in for `storage.render`."""
    if _cores() == 1:
        yield render
        return

    def render_there(result: Result) -> Files:
        shares = [pool.submit(_figures, result, share) for share in range(_SHARES)]
        files = written_out(result)
        try:
            figures = {name: x for share in shares for name, x in share.result().items()}
            return files | figures | pool.submit(_texts, result, figures).result()
        except WorkerLostError:
            return render(result)

    with closing(Pool(_WORKERS)) as pool:
        first = pool.submit(warm_up)
        # Held at its start until the first is ready, so that the fit keeps a core to itself.
        pool.submit(lambda progress: warm_up(), progress=lambda *_: first.result())
        yield render_there


def warm_up() -> None:
    """Load all that drawing needs."""
    import_module("hamfit.report.spin_fit")
    import_module("hamfit.report.frame").warm_up()


def _figures(result: Result, share: int) -> Files:
    from hamfit.report.frame import describe, figure_files

    plots = describe(result).plots
    return {name: x for plot in plots[share::_SHARES] for name, x in figure_files(plot).items()}


def _texts(result: Result, figures: Files) -> Files:
    from hamfit.report.frame import describe, text_files

    return text_files(result, describe(result), figures)


def _cores() -> int | None:
    """Not joblib's count, since importing joblib would spend a tenth of what is saved here."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
