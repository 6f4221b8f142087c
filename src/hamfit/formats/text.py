"""Files as bytes and as lines, with the errors that a user can act on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hamfit.core.errors import HamfitError

MAX_FILE_BYTES = 128 * 2**20
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_TYPOGRAPHY = {"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\ufeff": "", "\u200b": ""}
_TYPOGRAPHY |= dict(zip("－＋．，", "-+.,", strict=True))


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file, open for reading bytes."""
    try:
        if path.exists() and not path.is_file():
            raise HamfitError(f"{path} is not a file. Give the path of a file.")
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise HamfitError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_bytes(path: Path) -> bytes:
    with opened(path) as stream:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise HamfitError(
                f"{path.name} holds {size / 2**20:.0f} MB, and the limit is "
                f"{MAX_FILE_BYTES // 2**20} MB. Export only the part that you need."
            )
        if size == 0:
            raise HamfitError(f"{path.name} is empty. Export it again.")
        return stream.read()


def decode_lines(content: bytes, name: str) -> list[str]:
    """The lines of a text, with typographic minus signs and spaces made plain."""
    from charset_normalizer import from_bytes

    # Columns of numbers hold no language to judge by, so the first encoding that fits is taken.
    fits = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    text = str(min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=""))
    if not text or "\0" in text.rstrip("\0"):
        raise HamfitError(
            f"{name} is not a text table or a known instrument file. "
            "If it is a spreadsheet, save it as CSV."
        )
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.rstrip("\0\x1a").split("\n")


def read_lines(path: Path) -> list[str]:
    return decode_lines(read_bytes(path), path.name)


def natural_key(name: str) -> list[str | int]:
    """Sorts site_2 before site_10."""
    parts = re.split(r"(\d{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def quoted(text: str) -> str:
    """A piece of a file, short and printable enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
