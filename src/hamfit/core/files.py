"""Writing files: whole or not at all, one run at a time, and never over an input."""

import errno
import glob
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hamfit.core.errors import HamfitError
from hamfit.core.interrupts import tidied_by


class DiskFullError(HamfitError):
    """Nothing more can be written, so there is no point in going on."""


class Inputs:
    """The files that a run reads, a folder's among them, under whatever name they are reached."""

    def __init__(self, paths: Iterable[Path | None] = ()) -> None:
        files = (file for path in paths if path for file in files_of(path))
        self._identities = set(map(_identity, files)) - {None}

    def __contains__(self, path: Path) -> bool:
        return _identity(path) in self._identities

    def protect(self, output: Path) -> None:
        if output in self:
            raise HamfitError(
                f"{output} is an input of this run, and is never overwritten. "
                "Name another place with `out`."
            )


def files_of(path: Path) -> list[Path]:
    """The file itself, or the visible files of a folder."""
    with suppress(OSError):
        return sorted(x for x in path.iterdir() if x.is_file() and not x.name.startswith("."))
    return [path]


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


@contextmanager
def output_file(
    target: Path, *, inputs: Iterable[Path | None] = (), force: bool = False
) -> Iterator[Path]:
    """A scratch path that becomes `target`. Enter it before the work, so that it refuses early."""
    with claimed(target, inputs):
        if not force and is_taken(target):
            raise HamfitError(f"{target} exists. Pass `force` to replace it, or name another file.")
        with atomic_path(target) as scratch:
            yield scratch


def is_taken(target: Path) -> bool:
    """An empty file, such as `mktemp` makes, holds nothing to lose."""
    return target.exists() and target.stat().st_size > 0


@contextmanager
def claimed(target: Path, inputs: Iterable[Path | None] = ()) -> Iterator[None]:
    """Be the only run that writes the file `target`."""
    Inputs(inputs).protect(target)
    with writing(target):
        if target.exists() and not target.is_file():
            raise HamfitError(f"`out` names a file, and {target} is not one.")
        with locked(target.with_name(f".{target.name}.lock"), target):
            for left_by_a_kill in target.parent.glob(f".{glob.escape(target.name)}.????????.part"):
                left_by_a_kill.unlink()
            yield


@contextmanager
def locked(lock_file: Path, target: Path, wait_seconds: float = 0) -> Iterator[None]:
    """The system frees the lock however its holder ends, so none is ever stale."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file, timeout=wait_seconds)

    def release() -> None:
        if lock.is_locked:
            # Removed while held: a run that had opened it notices, and makes another.
            with suppress(OSError):
                lock_file.unlink()
            lock.release()

    with tidied_by(release):
        try:
            lock.acquire()
        except Timeout:
            raise HamfitError(
                f"Another run is writing {target}. Wait for it, or name another place with `out`."
            ) from None
        yield


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Put the system's refusals into a line that names `target`."""
    try:
        yield
    except OSError as error:
        cause = f"Cannot write {target}: {os.strerror(error.errno) if error.errno else error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DiskFullError(
                f"{cause} What was finished is kept: make room, and run this again."
            ) from None
        raise HamfitError(f"{cause} Name another place with `out`.") from None


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A scratch path beside `target`, which takes its name only if the block finishes."""
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    with tidied_by(lambda: scratch.unlink(missing_ok=True)):
        yield scratch
        scratch.replace(target)
