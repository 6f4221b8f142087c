"""A Dask cluster in the place of the pool."""

import logging
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any

import cloudpickle

from hamfit import __version__
from hamfit.core.errors import HamfitError
from hamfit.runtime.pool import WorkerLostError

CONNECT_SECONDS = 10
WORKER_SECONDS = 20
"""How long a cluster may have no worker: enough for one to start, or to start again."""


class ClusterError(HamfitError):
    """The cluster can do no more of the work."""


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ClusterError("`scheduler` needs Dask: pip install 'hamfit[cluster]'.") from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {address} ({error}). Check the address, "
                "or leave out `scheduler` to run on this machine."
            ) from None
        self._address, self._last_worker_seen = address, time.monotonic()
        # Dask drops a task once nothing refers to it.
        self._unfinished: set[Any] = set()
        self._fetching = threading.Lock()
        # It would log a lost scheduler as tracebacks, which `_dropped` says in a line.
        logging.getLogger(Client.__module__).disabled = True

    @property
    def size(self) -> int:
        """Counted anew each time, since a batch queue's workers arrive one by one."""
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:
            raise self._dropped(error) from None
        if threads:
            self._last_worker_seen = time.monotonic()
        elif time.monotonic() > self._last_worker_seen + WORKER_SECONDS:
            raise ClusterError(
                f"The cluster at {self._address} has no workers. Start some, and run this again."
            )
        return max(threads, 1)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        # A local function travels as code and the call as bytes, so the scheduler needs no hamfit.
        def hamfit_task(call: bytes, version: str) -> Any:
            import hamfit

            if hamfit.__version__ != version:
                raise ImportError(f"it has hamfit {hamfit.__version__}")
            return pickle.loads(call)()

        call, task = cloudpickle.dumps(partial(function, *arguments)), Future[Any]()
        remote = self._client.submit(hamfit_task, call, __version__, pure=False)
        self._unfinished.add(remote)
        remote.add_done_callback(partial(self._fetch, task))
        return task

    def close(self) -> None:
        # A fetch from a closing client never returns, and would keep the process from ending.
        with self._fetching:
            self._unfinished.clear()
        self._client.close()
        logging.getLogger(type(self._client).__module__).disabled = False

    def _fetch(self, task: Future[Any], remote: Any) -> None:
        from distributed import KilledWorker

        try:
            with self._fetching:
                if remote in self._unfinished:
                    task.set_result(remote.result())
        except KilledWorker:
            task.set_exception(WorkerLostError())
        except ImportError as error:
            remedy = f"Install hamfit {__version__} on every worker."
            cause = f"A worker of the cluster at {self._address} cannot run this ({error})."
            task.set_exception(ClusterError(f"{cause} {remedy}"))
        except (CancelledError, OSError) as error:
            task.set_exception(self._dropped(error))
        except Exception as error:
            task.set_exception(error)
        self._unfinished.discard(remote)

    def _dropped(self, error: BaseException) -> ClusterError:
        return ClusterError(
            f"The cluster at {self._address} dropped the work ({type(error).__name__}). Check "
            "its logs, and run this again."
        )
