"""The one pool of processes, for batches, the page and drawing.

The pools of the standard library and of joblib cannot stop a task that has begun or hear its
progress, and lose every task when one worker dies.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import cloudpickle

from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress

# The workers fill the cores themselves.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerLostError(HamfitError):
    """The process that had this task was killed."""

    def __init__(self) -> None:
        super().__init__("Its process was killed, perhaps for lack of memory.")


def core_count() -> int:
    """The cores that this process may use, counting a container's or a batch queue's limits."""
    from joblib import cpu_count

    return cpu_count()


class Pool:
    """Runs tasks in the order given, `size` at a time, in processes that end with this one.

    Each process first calls `warm_up`, to load libraries before they are needed.
    """

    def __init__(self, size: int | None = None, warm_up: Callable[[], Any] = int) -> None:
        self.size = size or core_count()
        self._warm_up = warm_up
        self._attendants = ThreadPoolExecutor(self.size)
        self._idle: list[_Worker] = []
        self._unfinished: set[Future[Any]] = set()

    def prepare(self) -> None:
        """Have a process ready for the next task."""
        if not self._idle and len(self._unfinished) < self.size:
            self._idle.append(_Worker(self._warm_up))

    def submit(
        self, function: Callable[..., Any], *arguments: Any, progress: Progress | None = None
    ) -> Future[Any]:
        """Queue `function(*arguments)`. The future's `cancel` stops it even once it has begun.

        A listener in `progress` hears "starting" as the task leaves the queue, and then all that
        the function tells its own argument `progress`.
        """
        call = cloudpickle.dumps(partial(function, *arguments))
        task = Future[Any]()
        self._unfinished.add(task)
        task.add_done_callback(self._unfinished.discard)
        self._attendants.submit(self._attend, task, call, progress)
        return task

    def close(self) -> None:
        """Cancel all that is unfinished, and end the processes."""
        self._attendants.shutdown(wait=False, cancel_futures=True)
        for task in list(self._unfinished):
            task.cancel()
        self._attendants.shutdown()
        while self._idle:
            self._idle.pop().close()

    def _attend(self, task: Future[Any], call: bytes, progress: Progress | None) -> None:
        # The future is left pending, since one that is marked as running refuses to be cancelled.
        if task.cancelled():
            return
        worker = None
        try:
            worker = self._living_worker()
            task.add_done_callback(worker.kill_if_cancelled)
            has_failed, answer = worker.run(call, progress)
            (task.set_exception if has_failed else task.set_result)(answer)
            self._idle.append(worker)
        except Exception as error:
            if worker:
                worker.close()
            with suppress(InvalidStateError):
                task.set_exception(error)

    def _living_worker(self) -> "_Worker":
        with suppress(IndexError):
            while (worker := self._idle.pop()).process.poll() is not None:
                worker.close()
            return worker
        return _Worker(self._warm_up)


class _Worker:
    """This end of the pipes to a process that runs `hamfit.runtime.worker`."""

    def __init__(self, warm_up: Callable[[], Any]) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "hamfit.runtime.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            # Out of reach of Ctrl-C, on POSIX and on Windows: it is for the parent to hear.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        with suppress(OSError):
            self._send(cloudpickle.dumps(warm_up))

    def run(self, call: bytes, progress: Progress | None) -> tuple[bool, Any]:
        """Whether the call failed, and its error or its answer."""
        try:
            if progress:
                progress("starting", 0)
            self._send((call, progress is not None))
            while (message := pickle.load(self.process.stdout))[0] == "progress":
                if progress:
                    progress(*message[1])
        except (EOFError, OSError, pickle.UnpicklingError):
            raise WorkerLostError from None
        return message[0] == "error", message[1]

    def kill_if_cancelled(self, task: Future[Any]) -> None:
        if task.cancelled():
            self.process.kill()

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()
        self.process.wait()

    def _send(self, message: Any) -> None:
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()
