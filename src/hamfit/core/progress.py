"""How long jobs say what they will take, and where they are."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hamfit.core.errors import HamfitError

Progress = Callable[[str, float], None]
"""Called with the stage's name and the fraction of the job done. It may raise to cancel."""

# Below these, nobody wonders whether to wait, and any machine has the room.
LONG_SECONDS = 10
LARGE_BYTES = 500e6

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def silent(stage: str, fraction: float) -> None:
    """The default listener."""


class Forecast(str):
    """A stage that says what the work will take. A listener shows it at once, and keeps it."""

    seconds: float


def forecast(progress: Progress, work: str, *, seconds: float, memory: float, remedy: str) -> None:
    """Refuse work whose `memory`, in bytes, this machine lacks, and announce it if long or large.

    `work` begins a sentence, as "This fit" does, and `remedy` is one. An estimate may be rough.
    """
    if memory > LARGE_BYTES and memory > (limit := memory_limit()):
        raise HamfitError(
            f"{work} needs about {size_in_words(memory)} of memory, and this machine has "
            f"{size_in_words(limit)}. {remedy}"
        )
    if seconds > LONG_SECONDS or memory > LARGE_BYTES:
        cost = f"{time_in_words(seconds)} and {size_in_words(memory)} of memory"
        stage = Forecast(f"{work} will take about {cost}.")
        stage.seconds = seconds
        progress(stage, 0)


def memory_limit() -> int:
    """The bytes that this process may use, counting a container's limit and `ulimit -v`."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # No container, or "max".
            limits.append(int(Path(file).read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def time_in_words(seconds: float) -> str:
    units = {"years": 365 * 86400, "days": 86400, "hours": 3600, "minutes": 60}
    name = next((name for name, unit in units.items() if seconds >= 2 * unit), "s")
    return f"{max(float(f'{seconds / units.get(name, 1):.2g}'), 1):,g} {name}"


def size_in_words(size: float) -> str:
    units = {"TB": 1e12, "GB": 1e9}
    name = next((name for name, unit in units.items() if size >= unit), "MB")
    return f"{float(f'{size / units.get(name, 1e6):.2g}'):,g} {name}"


def within(progress: Progress, first: float, last: float) -> Progress:
    """For a part of a job, which runs from the fraction `first` of the whole to `last`."""
    return lambda stage, fraction: progress(stage, first + (last - first) * fraction)
