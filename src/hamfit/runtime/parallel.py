"""The one parallel map: local processes through joblib, or a Dask cluster."""

import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import Any, TypeVar

from hamfit.core.errors import HamfitError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

CONNECT_SECONDS = 10


class WorkerLostError(HamfitError):
    """A local worker was killed."""


def core_count() -> int:
    """The cores that this process may use, counting a container's or a batch queue's limits."""
    from joblib import cpu_count

    return cpu_count()


def map_in_order(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[Answer, None, None]:
    """Yield `function(item)` for each item, in order, as soon as each is ready.

    Items are drawn only a little ahead of the workers. `jobs` limits the local processes, by
    default to one per core; `scheduler` is the address of a Dask scheduler to use instead.
    Closing the generator, or Ctrl-C, stops the work.
    """
    workers = jobs or core_count()
    if isinstance(items, Sized):
        workers = min(workers, len(items))
    if scheduler is not None:
        yield from _map_on_cluster(function, items, scheduler)
    elif workers <= 1:
        yield from map(function, items)
    else:
        try:
            yield from _map_with_joblib(function, items, workers)
        except BrokenExecutor:
            raise WorkerLostError(
                "A worker was killed, perhaps for lack of memory. Run the command again, with "
                "fewer --jobs."
            ) from None


def _map_with_joblib(
    function: Callable[[Item], Answer], items: Iterable[Item], workers: int
) -> Iterator[Answer]:
    from multiprocessing import resource_tracker

    from joblib import Parallel, delayed

    # joblib warns of unused results when the caller stops early, which here is on purpose.
    warnings.filterwarnings("ignore", r".*tasks (have been|which were)", module="joblib")
    if os.name == "posix":
        resource_tracker.ensure_running()
    with Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None) as pool:
        with deaf_children():
            started = pool([delayed(int)()])
        list(started)
        with closing(pool(delayed(function)(item) for item in items)) as answers:
            yield from answers


@contextmanager
def deaf_children() -> Iterator[None]:
    """Processes started here never hear Ctrl-C, which reaches them all, and leave it to this one.

    One that is pressed meanwhile takes effect afterwards. Start multiprocessing's resource tracker
    beforehand if they need it, since its start unblocks the signal.
    """
    if os.name != "posix":
        yield
        return
    with ExitStack() as undo:
        afterwards = undo.enter_context(ExitStack())
        if threading.current_thread() is threading.main_thread():
            # The mask is this thread's alone, and any other may take the signal.
            handler = signal.signal(
                signal.SIGINT, lambda number, _: afterwards.callback(signal.raise_signal, number)
            )
            undo.callback(signal.signal, signal.SIGINT, handler)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _map_on_cluster(
    function: Callable[[Item], Answer], items: Iterable[Item], scheduler: str
) -> Iterator[Answer]:
    """Without joblib, whose backend counts the workers once and runs on the client if it finds one.

    A batch queue's workers arrive late and one by one.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise HamfitError("--scheduler needs Dask: pip install 'hamfit[cluster]'.") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise HamfitError(
            f"No Dask scheduler answers at {scheduler} ({error}). Check the address, "
            "or leave out --scheduler to run on this machine."
        ) from None
    with client:
        waiting, running = iter(items), deque[Any]()
        try:
            while True:
                room = 2 * max(1, sum(client.nthreads().values())) - len(running)
                running.extend(
                    client.submit(function, x, pure=False) for x in islice(waiting, max(room, 0))
                )
                if not running:
                    return
                yield running.popleft().result()
        except (KilledWorker, CancelledError, OSError) as error:
            raise HamfitError(
                f"The cluster at {scheduler} dropped the work ({type(error).__name__}). Check "
                "its logs and its workers' memory, and run the command again."
            ) from None
