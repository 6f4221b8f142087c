"""Drawing a report in a second process, which loads Matplotlib while the fit runs."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from hamfit.runtime.pool import Pool, WorkerLostError

if TYPE_CHECKING:
    from hamfit.core.results import Result


class Renderer:
    """Makes the files of `storage.render`. It loads no NumPy, so that it can be started first."""

    def __init__(self) -> None:
        self._pool = Pool(1, warm_up) if _cores() != 1 else None
        if self._pool:
            self._pool.prepare()

    def render(self, result: "Result") -> dict[str, bytes]:
        from hamfit.runtime.storage import drawn, written_out

        report = self._pool and self._pool.submit(drawn, result)
        tables = written_out(result)
        try:
            return (report.result() if report else drawn(result)) | tables
        except WorkerLostError:
            return drawn(result) | tables

    def close(self) -> None:
        if self._pool:
            self._pool.close()


def warm_up() -> None:
    """Load all that drawing needs."""
    import_module("hamfit.report.spin_fit")
    import_module("hamfit.report.frame").warm_up()


def _cores() -> int | None:
    """Not joblib's count, since importing joblib would spend a tenth of what is saved here."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
