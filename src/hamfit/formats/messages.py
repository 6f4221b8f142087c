"""What the readers tell the user."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hamfit.core.errors import HamfitError

MAX_VALUES = 2**26


@dataclass
class Log:
    """What a reader chose, and what it doubts."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    not_a_chain: str = ""
    """Why the spectra can be shown, but not fitted as they are."""


def check_size(count: int, limit: int, what: str, source: str) -> None:
    if count > limit:
        raise HamfitError(
            f"{source} holds {count} {what}, and the limit is {limit}. "
            "Export only the part that you need."
        )


def listed(items: Sequence[str], separator: str = ", ", most: int = 12) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest


def quoted(text: str) -> str:
    """A piece of a file, short and printable enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
