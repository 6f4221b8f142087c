"""Putting files into a folder so that, whenever the process is killed, old and new never mix."""

import ctypes
import json
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hamfit.core.interrupts import tidied_by

RECORD = "result.json"
"""Lists the other files. It is the first to leave and the last to come, so it vouches for them."""
LOCK = ".hamfit.lock"
READY = ".hamfit-new"
"""A whole result that is on its way into the folder around it."""

_RETIRED = ".retired.json"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # From renameat2(2).

Files = dict[str, bytes]
"""Contents by file name."""


def listed_in(record: Path) -> set[str]:
    """The names of the files that a record lists. A damaged one has none."""
    try:
        # They come last, after what may be millions of numbers.
        ending = record.read_bytes().rpartition(b'"files":')[2]
        return set(json.loads(b'{"files":' + ending)["files"])
    except (OSError, ValueError, TypeError):
        return set()


def swap_in(files: Files, folder: Path, replaced: set[str]) -> bool:
    """Make or replace the folder in one step. False where that cannot be done.

    It cannot if the folder holds anything but `replaced`, or is the current directory, and only
    Linux can exchange two folders.
    """
    folder = folder.resolve()

    def is_all_ours() -> bool:
        names = {path.name for path in folder.iterdir()}
        return bool(replaced) and names == replaced and not folder.samefile(".")

    if not folder.exists():
        with _staged(files, folder.parent) as staging, suppress(OSError):  # Another run came first.
            return bool(staging.rename(folder))
    elif sys.platform == "linux" and is_all_ours():
        # The parent may be closed to us or on another disk, and the C library old.
        with suppress(OSError, AttributeError), _staged(files, folder.parent) as staging:
            shutil.copymode(folder, staging)
            new, old = (_AT_FDCWD, bytes(staging)), (_AT_FDCWD, bytes(folder))
            return is_all_ours() and ctypes.CDLL(None).renameat2(*new, *old, _RENAME_EXCHANGE) == 0
    return False


def move_in(files: Files, folder: Path) -> None:
    """Replace the result among the user's own files. The caller holds the folder's lock."""
    for left_by_a_kill in folder.glob(".hamfit-moving.part"):
        shutil.rmtree(left_by_a_kill)
    with _staged(files, folder, "moving") as staging, tidied_by(lambda: finish_moving(folder)):
        staging.rename(folder / READY)


def finish_moving(folder: Path) -> None:
    """Take out all of the old result, then bring in the new. It carries on after a kill."""
    ready = folder / READY
    if not ready.is_dir():
        return
    if (ready / RECORD).exists() and (folder / RECORD).exists():
        (folder / RECORD).replace(ready / _RETIRED)
    retired = listed_in(ready / _RETIRED)
    for file in list(folder.iterdir()):
        if file.name in retired and file.is_file():
            file.unlink()
    (ready / _RETIRED).unlink(missing_ok=True)
    for file in sorted(ready.iterdir(), key=lambda file: file.name == RECORD):
        file.replace(folder / file.name)
    ready.rmdir()


@contextmanager
def _staged(files: Files, place: Path, name: str = "") -> Iterator[Path]:
    staging = place / f".hamfit-{name or secrets.token_hex(4)}.part"
    with tidied_by(lambda: shutil.rmtree(staging, ignore_errors=True)):
        staging.mkdir(parents=True)
        for file, content in files.items():
            (staging / file).write_bytes(content)
        yield staging
