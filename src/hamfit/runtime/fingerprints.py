"""Telling whether a run repeats an earlier one."""

import hashlib
from pathlib import Path
from typing import Any

from hamfit import __version__
from hamfit.core.files import files_of

# A larger file is known by its size and date, so that one past a reader's limit is refused quickly.
_HASHED_BYTES = 2**30


def fingerprint_of(*settings: Any) -> str:
    """Of the version and the settings, where a path stands for its content.

    It is empty if a path is a pipe, or cannot be read.
    """
    try:
        whole = [__version__, *(_content(x) if isinstance(x, Path) else x for x in settings)]
    except OSError:
        return ""
    return hashlib.sha256(ascii(whole).encode()).hexdigest()


def _content(path: Path) -> list[tuple[str, Any]]:
    """Names in a folder give the order of the sites. Of a lone file's, only the suffix matters."""
    return [(x.suffix if x == path else x.name, _digest(x)) for x in files_of(path)]


def _digest(file: Path) -> Any:
    if not file.is_file():
        raise OSError("reading a pipe would empty it")
    if (status := file.stat()).st_size > _HASHED_BYTES:
        return status.st_size, status.st_mtime_ns
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
