"""The queue of fits, and the record that each leaves in the workspace."""

import json
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from hamfit.api.model_controls import control_text
from hamfit.api.preview import headline
from hamfit.api.storage import load
from hamfit.core.errors import HamfitError
from hamfit.core.files import atomic_path
from hamfit.core.progress import Forecast, Progress
from hamfit.core.results import Result
from hamfit.core.wording import Wording
from hamfit.runtime import storage
from hamfit.runtime.batch import Analysis, failure, try_render
from hamfit.runtime.pool import Pool
from hamfit.runtime.rendering import warm_up
from hamfit.web.forms import Form, Task
from hamfit.web.workspace import UPLOAD, Missing, Workspace, new_identifier

MAX_NAME = 200
Record = dict[str, Any]


class Runs:
    """A record is written when a fit is queued, so that one cut short by a restart is seen."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.pool = Pool(warm_up=_warm_up)
        self._live: dict[str, tuple[Future[Any], Record]] = {}
        self._read: dict[str, tuple[int, Record]] = {}
        self._lock = threading.RLock()

    def start(self, task: Task) -> str:
        identifier = new_identifier()
        record = {"source": task.source, "form": asdict(task.form), "status": "interrupted"}
        live: Record = {"status": "queued"}
        work = task.recipe.analysis(Wording()), task.paths, task.source, task.wording
        with self._lock:
            self._write(identifier, record)
            job = self.pool.submit(_work, *work, progress=partial(_hear, live))
            self._live[identifier] = job, live
        job.add_done_callback(partial(self._finish, identifier, task, live))
        return identifier

    def cancel(self, identifier: str) -> None:
        with self._lock:
            if identifier in self._live and self._live[identifier][0].cancel():
                self._amend(identifier, status="cancelled")

    def rename(self, identifier: str, name: str) -> None:
        self._amend(identifier, name=name.strip()[:MAX_NAME])

    def delete(self, identifier: str) -> list[str]:
        """Its uploads go with it, unless another result has them too. Returns those that went."""
        with self._lock:
            self.cancel(identifier)
            # Whoever clears away a fit that failed is about to try its data again.
            has_result = self._workspace.result_folder(identifier).exists()
            own = self._uploads_of(identifier) if has_result else set()
            self._workspace.delete(identifier)
            unused = own.difference(*map(self._uploads_of, self._workspace.identifiers()))
            for upload in unused:
                self._workspace.delete_upload(upload)
            return sorted(unused)

    def _uploads_of(self, identifier: str) -> set[str]:
        return set(UPLOAD.findall(json.dumps(self._stored(identifier).get("form"))))

    def records(self) -> list[Record]:
        """Newest first."""
        with self._lock:
            return [self._listed(x) for x in sorted(self._workspace.identifiers(), reverse=True)]

    def _listed(self, identifier: str) -> Record:
        record = {"id": identifier, **self._stored(identifier)}
        if identifier in self._live:
            record |= self._live[identifier][1]
            record["seconds"] = time.monotonic() - record.pop("started", time.monotonic())
        report = self._workspace.result_folder(identifier) / storage.REPORT
        return record | {"has_report": report.is_file()}

    def _stored(self, identifier: str) -> Record:
        file = self._workspace.record_file(identifier)
        stamp = file.stat().st_mtime_ns if file.exists() else 0
        if self._read.get(identifier, (None,))[0] != stamp:
            try:
                record = dict(json.loads(file.read_bytes()))
            except (OSError, ValueError, TypeError):
                record = self._from_result(identifier)
            self._read[identifier] = stamp, record
        return self._read[identifier][1]

    def _from_result(self, identifier: str) -> Record:
        """The record of a result that has none, as in a workspace of version 0.2.0."""
        try:
            result = load(self._workspace.result_folder(identifier))
        except HamfitError:
            message = "This result's files are damaged or missing."
            return {"source": identifier, "status": "error", "message": message}
        record = {"source": result.source, **_summary(result)}
        del record["said"]
        with suppress(ValueError, LookupError):
            record["form"] = asdict(Form.from_command(record["command"], self._workspace))
        return record

    def _write(self, identifier: str, record: Record) -> None:
        with atomic_path(self._workspace.record_file(identifier)) as scratch:
            scratch.write_text(json.dumps(record))
        self._read.pop(identifier, None)

    def _amend(self, identifier: str, **changes: Any) -> None:
        with self._lock:
            if identifier not in self._workspace.identifiers():
                raise Missing("This result is no longer in the workspace.")
            self._write(identifier, self._stored(identifier) | changes)

    def _finish(self, identifier: str, task: Task, live: Record, job: Future[Any]) -> None:
        with self._lock:
            del self._live[identifier]
            if job.cancelled() or identifier not in self._workspace.identifiers():
                return
            try:
                summary, files = job.result()
                if files:
                    storage.Destination(self._workspace.result_folder(identifier)).write(files)
            except Exception as error:
                summary = _summary(failure("", error))
            said = [x for text in summary.pop("said") for x in task.remarks(text)]
            summary["message"] = " ".join(x["text"] for x in task.remarks(summary["message"]))
            seconds = time.monotonic() - live.get("started", time.monotonic())
            self._amend(identifier, **summary, remarks=said, seconds=seconds)


def _hear(live: Record, stage: str, fraction: float) -> None:
    live.setdefault("started", time.monotonic())
    if isinstance(stage, Forecast):
        live.update(forecast=str(stage), expected=stage.seconds)
    else:
        live.update(status="running", stage=stage, fraction=float(fraction))


def _warm_up() -> None:
    import_module("hamfit.api.fitting")
    warm_up()


def _work(
    analysis: Analysis, paths: list[Path], source: str, wording: Wording, progress: Progress
) -> tuple[Record, storage.Files]:
    """The summary keeps its marks, by which the page finds the controls that it is about."""
    result = replace(analysis.try_solve(paths, analysis.try_read(paths), progress), source=source)
    progress("drawing the report", 1)
    drawn, files = try_render(wording.record(result))
    return _summary(result if files or result.status == "error" else drawn), files


def _summary(result: Result) -> Record:
    return {
        "status": result.status,
        "message": result.message,
        "said": [result.message, *result.warnings],
        "headline": headline(result),
        "remedies": [_typed(check.remedy) for check in result.checks if check.remedy],
        "command": result.settings.get("command", ""),
    }


def _typed(remedy: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _typed(value) if isinstance(value, dict) and name == "model" else _text(value)
        for name, value in remedy.items()
    }


def _text(value: Any) -> str:
    """As it would be typed. None empties a control."""
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return "" if value is None else value if isinstance(value, str) else control_text(value)
