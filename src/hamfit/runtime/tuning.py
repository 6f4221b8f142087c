"""Settings of the process that suit a fit's many small matrices."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def small_matrices() -> Iterator[None]:
    # glibc hands freed memory back to the system, at a fifth of a fit's time in page faults,
    # until it has seen a larger block freed. This one is never touched, and so costs nothing.
    bytes(30_000_000)
    # More threads would only wait for one another.
    with threadpool_limits(1):
        yield
