"""NumPy's npy and npz files."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import check_size
from hamfit.formats.text import reading

MAX_VALUES = 2**26
MAX_ARRAYS = 2000


def read_numpy(path: Path) -> dict[str, Array]:
    """The numeric arrays by name. That of an npy file is arr_0. Nothing is unpickled."""
    found = {}
    with reading(path, "NumPy") as file:
        if file.read(2) == b"PK":
            file.seek(0)
            archive = np.load(file)
            check_size(len(archive), MAX_ARRAYS, "arrays", path.name)
            unpacked = sum(each.file_size - 128 for each in archive.zip.infolist())
            check_size(unpacked // 8, MAX_VALUES, "values", path.name)
            for name in archive:
                with suppress(ValueError):  # NumPy's refusal of a pickle.
                    found[name] = np.asarray(archive[name])
        else:
            with suppress(ValueError):
                found["arr_0"] = np.load(path, mmap_mode="r")
    found = {name: a for name, a in found.items() if a.ndim and a.size and a.dtype.kind in "iufc"}
    check_size(sum(a.size for a in found.values()), MAX_VALUES, "values", path.name)
    if not found:
        raise HamfitError(f"{path.name} holds no plain array of numbers. Save one with numpy.save.")
    return {name: np.array(a, np.result_type(a, float)) for name, a in found.items()}
