"""Drawing a report in a second process, which loads Matplotlib while the fit runs."""

import gc
import io
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from zipfile import BadZipFile, ZipFile

from hamfit.core.results import Result
from hamfit.runtime.parallel import deaf_children
from hamfit.runtime.storage import RECORD, Files, as_json, drawn, from_json, render, tabulated


@contextmanager
def renderer_on_standby() -> Iterator[Callable[[Result], Files]]:
    """Yield a stand-in for `storage.render` that may be called once."""
    if _cores() == 1:
        yield render
        return
    with deaf_children():
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )

    def render_there(result: Result) -> Files:
        record = as_json(result).encode()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(record)
        files = tabulated(result) | {RECORD: record}
        content = process.stdout.read()
        with suppress(BadZipFile), ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()} | files
        # Whatever stopped it either does not happen here, or is raised where the user sees it.
        return drawn(result) | files

    with process:
        try:
            yield render_there
        finally:
            process.kill()


def warm_up() -> None:
    """Load all that drawing needs."""
    # Libraries make many objects and no garbage, so collecting among them is wasted time.
    gc.disable()
    from hamfit.report import frame

    frame.warm_up()
    gc.freeze()
    gc.enable()


def _cores() -> int | None:
    """Not joblib's count, since importing joblib would spend a tenth of what is saved here."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()


def _stand_by() -> None:
    warm_up()
    files, answer = drawn(from_json(sys.stdin.buffer.read())), io.BytesIO()
    with ZipFile(answer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    sys.stdout.buffer.write(answer.getvalue())
    sys.stdout.buffer.flush()
    # Unloading Matplotlib in good order takes as long as drawing a figure.
    os._exit(0)


if __name__ == "__main__":
    _stand_by()
