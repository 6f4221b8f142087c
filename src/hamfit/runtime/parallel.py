"""Many independent tasks: in this process, on the pool, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import closing, suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from hamfit.runtime.cluster import Cluster
from hamfit.runtime.pool import Pool, WorkerLostError, core_count

Item = TypeVar("Item")
Answer = TypeVar("Answer")

ATTEMPTS = 2
"""A worker may be killed for another's use of memory. A task that loses two is the cause itself."""


def as_finished(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[tuple[Item, Answer | WorkerLostError], None, None]:
    """Yield each item with `function(item)`, or with the loss of its worker, as soon as it ends.

    Items are drawn only a little ahead of the workers. `jobs` limits the local processes, by
    default to one per core; `scheduler` is the address of a Dask scheduler to use instead.
    Closing the generator stops the work.
    """
    if scheduler is None and (jobs or core_count()) == 1:
        yield from ((item, function(item)) for item in items)
        return
    waiting, finished = iter(items), SimpleQueue[Future[Any]]()
    running: dict[Future[Any], tuple[Item, int]] = {}

    def start(item: Item, attempt: int) -> None:
        running[task := pool.submit(function, item)] = item, attempt
        task.add_done_callback(finished.put)

    pool: Pool | Cluster = Pool(jobs) if scheduler is None else Cluster(scheduler)
    with closing(pool):
        while True:
            for item in islice(waiting, max(2 * pool.size - len(running), 0)):
                start(item, 1)
            if not running:
                return
            with suppress(Empty):  # Wakes to count a cluster's workers again.
                task = finished.get(timeout=1)
                (item, attempt), error = running.pop(task), task.exception()
                if not isinstance(error, WorkerLostError):
                    yield item, task.result()
                elif attempt < ATTEMPTS:
                    start(item, attempt + 1)
                else:
                    yield item, error
