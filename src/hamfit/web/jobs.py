"""Fits in processes of their own, so that cancelling is immediate and a crash is contained."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hamfit.core.errors import HamfitError
from hamfit.core.results import Result
from hamfit.runtime import storage
from hamfit.runtime.batch import Analysis, failure, try_render
from hamfit.runtime.parallel import core_count, deaf_children
from hamfit.runtime.rendering import warm_up
from hamfit.web.workspace import Missing, Workspace, new_identifier


@dataclass
class Worker:
    """A process that loads the libraries, waits for one job, does it and ends."""

    process: Any
    connection: Any

    @classmethod
    def start(cls) -> "Worker":
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, name="hamfit worker", args=(theirs,), daemon=True)
        if os.name == "posix":
            resource_tracker.ensure_running()
        with deaf_children():
            process.start()
        theirs.close()
        return cls(process, ours)


class Jobs:
    """The fits that are running, and those that left no result. Finished ones are on disk."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._entries: dict[str, dict[str, Any]] = {}
        self._running: dict[str, Worker] = {}
        self._spare: Worker | None = None
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Have a worker ready, so that the next fit need not wait for imports."""
        if self._spare is None or not self._spare.process.is_alive():
            self._spare = Worker.start()

    def start(self, analysis: Analysis, path: Path) -> str:
        if len(self._running) >= max(core_count(), 2):
            raise HamfitError("Every core is busy with a fit. Wait for one, or cancel one.")
        self.prepare()
        worker, self._spare = self._spare, None
        assert worker is not None
        identifier = new_identifier()
        entry = {"source": path.name, "status": "running", "message": "starting", "fraction": 0}
        with self._lock:
            self._entries[identifier] = {"id": identifier, **entry}
            self._running[identifier] = worker
        task = identifier, worker, analysis, path
        threading.Thread(target=self._follow, args=task, daemon=True).start()
        return identifier

    def cancel(self, identifier: str) -> None:
        with self._lock:
            if identifier not in self._running:
                raise Missing("This fit has already ended.")
            self._running.pop(identifier).process.kill()
            self._entries[identifier] |= {
                "status": "cancelled",
                "message": "The fit was cancelled.",
            }

    def close(self) -> None:
        for identifier in list(self._running):
            with suppress(Missing):
                self.cancel(identifier)
        if self._spare:
            self._spare.process.kill()
            self._spare.process.join()

    def entries(self) -> list[dict[str, Any]]:
        """Running, failed and stored results together, newest first."""
        with self._lock:
            entries = [*map(dict, self._entries.values()), *self._workspace.entries()]
        return sorted(entries, key=lambda entry: entry["id"], reverse=True)

    def _follow(self, identifier: str, worker: Worker, analysis: Analysis, path: Path) -> None:
        try:
            worker.connection.send((analysis, path))
            while not isinstance((message := worker.connection.recv())[0], Result):
                with self._lock:
                    if identifier in self._running:
                        self._entries[identifier] |= {"message": message[0], "fraction": message[1]}
            result, files = message
        except (EOFError, OSError):
            died = HamfitError("The fit's process died, perhaps for lack of memory.")
            result, files = failure(path.name, died), {}
        with self._lock:
            if self._running.pop(identifier, None):
                self._finish(identifier, result, files)
        worker.connection.close()
        worker.process.kill()
        worker.process.join()

    def _finish(self, identifier: str, result: Result, files: storage.Files) -> None:
        try:
            if result.status == "error":
                raise HamfitError(result.message)
            storage.store(files, self._workspace.result_folder(identifier))
            del self._entries[identifier]
        except (HamfitError, OSError) as error:
            message = self._workspace.plain(str(error))
            self._entries[identifier] |= {"status": "error", "message": message}


def _work(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_module("hamfit.api.fitting")
    warm_up()

    def progress(stage: str, fraction: float) -> None:
        connection.send((stage, float(fraction)))

    # Both errors mean that the server has gone.
    with suppress(EOFError, OSError):
        analysis, path = connection.recv()
        result = analysis.try_solve([path], analysis.try_read([path]), progress)
        progress("drawing the report", 1)
        connection.send(try_render(replace(result, source=path.name)))
