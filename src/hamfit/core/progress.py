"""How long jobs say where they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the stage's name and the fraction of the job done. It may raise to cancel."""


def silent(stage: str, fraction: float) -> None:
    """The default listener."""
