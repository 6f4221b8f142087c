"""Atomic writes."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hamfit.core.interrupts import tidied_by


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A scratch path beside `target`, which takes its name only if the block finishes."""
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    with tidied_by(lambda: scratch.unlink(missing_ok=True)):
        yield scratch
        scratch.replace(target)
