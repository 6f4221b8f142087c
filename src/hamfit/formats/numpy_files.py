"""NumPy's npy and npz files. Their headers are checked before any array is read."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from numpy.lib import format as npy

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import check_size
from hamfit.formats.text import opened

MAX_VALUES = 2**26
MAX_ARRAYS = 2000


@contextmanager
def reading(path: Path, kind: str) -> Iterator[IO[bytes]]:
    """The open file. Whatever a library raises on it becomes a message that names it."""
    with opened(path) as file:
        try:
            yield file
        except HamfitError as error:
            raise HamfitError(f"{path.name}: {error}") from None
        except Exception as error:  # zipfile, zlib, NumPy, tifffile and ASE each have their own.
            raise HamfitError(
                f"{path.name} is not a whole {kind} file ({str(error)[:120]}). Save it again."
            ) from error


def read_numpy(path: Path) -> dict[str, Array]:
    """The numeric arrays by name. That of an npy file is arr_0. Nothing is unpickled."""
    with reading(path, "NumPy") as file:
        members: dict[str, tuple[Callable[[], IO[bytes]], int]]
        if zipfile.is_zipfile(file):
            archive = zipfile.ZipFile(file)
            members = {
                each.filename.removesuffix(".npy"): (partial(archive.open, each), each.file_size)
                for each in archive.infolist()
                if each.filename.endswith(".npy")
            }
        else:
            members = {"arr_0": (lambda: path.open("rb"), path.stat().st_size)}
        check_size(len(members), MAX_ARRAYS, "arrays", "It")
        counts = {name: _count_values(*member) for name, member in members.items()}
        check_size(sum(counts.values()), MAX_VALUES, "values", "It")
        if not any(counts.values()):
            raise HamfitError("It holds no plain array of numbers. Save one with numpy.save.")
        return {name: _read_array(members[name][0]) for name, count in counts.items() if count}


def _count_values(open_member: Callable[[], IO[bytes]], size: int) -> int:
    """0 for what is not an array of numbers."""
    with open_member() as file:
        old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    count = math.prod(shape) if shape and dtype.kind in "iufc" else 0
    if not 0 <= count * dtype.itemsize <= size:
        raise ValueError("an array is cut short")
    return count


def _read_array(open_member: Callable[[], IO[bytes]]) -> Array:
    with open_member() as file:
        array = npy.read_array(file)
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)
