"""Files as bytes and as lines, with the errors that a user can act on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hamfit.core.errors import HamfitError
from hamfit.formats.messages import check_size

MAX_FILE_BYTES = 128 * 2**20
MAX_LINES = 10_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_TYPOGRAPHY = dict.fromkeys("−–‐‑－", "-") | dict(zip("＋．，（）", "+.,()", strict=True))
_TYPOGRAPHY |= dict.fromkeys("\u00a0\u202f", " ") | dict.fromkeys("\ufeff\u200b", "")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file, open for reading bytes."""
    try:
        if not path.is_file() and path.exists():
            raise HamfitError(f"{path} is not a file. Give the path of a file.")
        with path.open("rb") as stream:
            if not stream.peek(1):
                raise HamfitError(f"{path.name} is empty. Export it again.")
            yield stream
    except OSError as error:
        raise HamfitError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


@contextmanager
def reading(path: Path, kind: str) -> Iterator[BinaryIO]:
    """The open file. Whatever a parser raises on it becomes a message that names it."""
    with opened(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            yield file
        except HamfitError as error:
            named = path.name in str(error)
            raise HamfitError(str(error) if named else f"{path.name}: {error}") from None
        except Exception as error:  # Each library has its own.
            raise HamfitError(
                f"{path.name} is not a sound {kind} file: {str(error)[:120].rstrip('.')}. "
                "Copy or export it again."
            ) from error


def read_bytes(path: Path) -> bytes:
    with opened(path) as stream:
        check_size(-(-path.stat().st_size // 2**20), MAX_FILE_BYTES // 2**20, "MB", path.name)
        return stream.read()


def decode_lines(content: bytes, name: str) -> list[str]:
    """The lines of a text, with typographic minus signs and spaces made plain."""
    from charset_normalizer import from_bytes

    if len(content) > 2 * MAX_LINES:
        check_size(content.count(b"\n") or content.count(b"\r"), MAX_LINES, "lines", name)
    # Columns of numbers hold no language to judge by, so the sample is as small as it can be.
    found = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=10,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    text = str(found.best() or "").rstrip("\0\x1a")
    if not text or "\0" in text:
        raise HamfitError(
            f"{name} is neither text nor in a format that hamfit knows. "
            "Open it in its own program, and save it as CSV."
        )
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
    # The last line is empty unless the file stops in the middle of one.
    return text.splitlines() + [""] * text.endswith(("\n", "\r"))


def read_lines(path: Path) -> list[str]:
    return decode_lines(read_bytes(path), path.name)
