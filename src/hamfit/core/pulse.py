"""Progress from inside long computations, which know nothing of the job that they serve."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import expm1
from time import monotonic

from hamfit.core.progress import LONG_SECONDS, Forecast, Progress

# Seconds of silence after which a pulse reaches the listener.
_INTERVAL = 0.5
# Time alone never takes a job further than this.
_NEARLY = 0.95


class _Pulsing:
    """Passes reports on. Between them the fraction rises with time, at the forecast's pace."""

    def __init__(self, progress: Progress, stage: str) -> None:
        self._progress, self._stage, self._fraction = progress, stage, 0.0
        self._expected, self._last = float(LONG_SECONDS), monotonic()

    def __call__(self, stage: str, fraction: float) -> None:
        if isinstance(stage, Forecast):
            self._expected = max(stage.seconds, LONG_SECONDS)
        else:
            self._stage = stage
        self._fraction, self._last = max(self._fraction, fraction), monotonic()
        self._progress(stage, self._fraction)

    def beat(self) -> None:
        if (waited := monotonic() - self._last) >= _INTERVAL:
            left = max(_NEARLY - self._fraction, 0)
            self(self._stage, self._fraction - left * expm1(-waited / self._expected))


_LISTENER: ContextVar[_Pulsing | None] = ContextVar("listener", default=None)


@contextmanager
def pulsing(progress: Progress, stage: str) -> Iterator[Progress]:
    """A listener to use in place of `progress`, which also hears every `pulse` meanwhile."""
    token = _LISTENER.set(listener := _Pulsing(progress, stage))
    try:
        yield listener
    finally:
        _LISTENER.reset(token)


def pulse() -> None:
    """For each turn of a long loop. The listener may raise, to cancel the job."""
    if listener := _LISTENER.get():
        listener.beat()
