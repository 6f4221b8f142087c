"""The one setting of the process that a fit's many small matrices need."""

from threadpoolctl import threadpool_limits


def small_matrices() -> threadpool_limits:
    """A context with one BLAS thread, since more would only wait for one another."""
    return threadpool_limits(1)
