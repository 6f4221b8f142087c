"""The numeric arrays in NumPy, HDF5, MATLAB, FITS, TIFF and Igor files.

A reader yields its arrays unread where it can, so that their size is checked first.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.arrays import igor, tiff
from hamfit.formats.kinds import file_kind
from hamfit.formats.messages import MAX_VALUES, check_size
from hamfit.formats.text import reading

MAX_ARRAYS = 2000
Named = Iterator[tuple[str, Any]]


def read_arrays(path: Path) -> dict[str, Array]:
    """By name, such as 'group/bias (mV)', in the stored type and indexed as their program does.

    An array with no name is arr_0, arr_1 and so on.
    """
    return read_contents(path)[0]


def read_contents(path: Path) -> tuple[dict[str, Array], tuple[str, ...]]:
    """The arrays, and each single value as a remark, such as 'B (T) = 5'."""
    found: dict[str, Array] = {}
    remarks = []
    kind, total = file_kind(path), 0
    with reading(path, kind):
        for name, stored in _READERS[kind](path):
            check_size(total := total + stored.size, MAX_VALUES, "values", path.name)
            array = np.array(stored)
            if array.size == 1:
                remarks.append(f"{name} = {_text(array.item())}"[:500])
                continue
            if array.dtype.names == ("real", "imag"):
                array = array["real"] + 1j * array["imag"]
            columns = {f"{name}/{column}": array[column] for column in array.dtype.names or ()}
            found |= columns or {name: array}
            check_size(len(found), MAX_ARRAYS, "arrays", path.name)
    found = {name: a for name, a in found.items() if a.size > 1 and a.dtype.kind in "iufc"}
    if not found:
        raise HamfitError(f"{path.name} holds no plain array of numbers. Save the data as one.")
    return found, tuple(remarks)


def as_numbers(array: Array) -> Array:
    """In double precision, without the axes of length 1 that MATLAB gives every vector."""
    return np.squeeze(array).astype(complex if np.iscomplexobj(array) else float)


def _numpy(path: Path) -> Named:
    """A ValueError is NumPy's refusal of a pickle."""
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"PK":
            with suppress(ValueError):
                yield "arr_0", np.load(path, mmap_mode="r")
            return
        archive = np.load(file)
        unpacked = sum(each.file_size - 128 for each in archive.zip.infolist())
        check_size(unpacked // 8, MAX_VALUES, "values", path.name)
        for name in archive:
            with suppress(ValueError):
                yield name, np.asarray(archive[name])


def _hdf5(path: Path) -> Named:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        names: list[str] = []
        file.visit(names.append)
        for name in ["/", *names]:
            item = file[name]
            if not name.startswith("#"):
                yield from _single_attributes(item)
            # External and virtual data sets would read other files than the one given.
            if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
                continue
            # MATLAB keeps text as integers, and the contents of its cells under #refs#.
            if not item.size or name[0] == "#" or _text(item.attrs.get("MATLAB_class")) == "char":
                continue
            unit = _text(item.attrs.get("units", item.attrs.get("unit", "")))
            yield f"{name} ({unit})" if unit else name, item


def _single_attributes(item: Any) -> Named:
    for key in item.attrs:
        with suppress(TypeError, OSError):  # HDF5 has types that NumPy lacks.
            if item.attrs.get_id(key).shape in ((), (1,)):
                yield key, np.array(_text(np.ravel(item.attrs[key])[0]))


def _text(attribute: Any) -> str:
    return attribute.decode(errors="replace") if isinstance(attribute, bytes) else str(attribute)


def _matlab(path: Path) -> Named:
    from scipy.io import matlab

    if matlab.matfile_version(path)[0] == 2:  # Version 7.3 is HDF5, with the axes reversed.
        for name, item in _hdf5(path):
            check_size(item.size, MAX_VALUES, "values", path.name)
            yield name, np.array(item).T
        return
    sizes = [np.prod(shape, dtype=float) for _, shape, _ in matlab.whosmat(path)]
    check_size(int(sum(sizes)), MAX_VALUES, "values", path.name)
    variables = matlab.loadmat(path, simplify_cells=True)
    for name in variables:
        if not name.startswith("__"):
            yield from _flattened(name, variables[name])


def _flattened(name: str, value: Any) -> Named:
    """The arrays in MATLAB's structures and cells."""
    if isinstance(value, dict):
        for field, item in value.items():
            yield from _flattened(f"{name}/{field}", item)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, item in enumerate(value, 1):
            yield from _flattened(f"{name} {number}", item)
    elif isinstance(value, np.ndarray | float | int | str):
        yield name, np.asarray(value)


def _fits(path: Path) -> Named:
    from astropy.io import fits

    with fits.open(path) as units:
        names = [unit.name for unit in units]
        for at, unit in enumerate(units):
            check_size(int(np.prod(getattr(unit, "shape", 0))), MAX_VALUES, "values", path.name)
            if unit.data is not None:
                name = unit.name if names.count(unit.name) == 1 else f"{unit.name} {at}"
                yield f"arr_{at}" if unit.name in ("", "PRIMARY") else name, unit.data


_READERS: dict[str, Callable[[Path], Named]] = {
    "NumPy": _numpy,
    "HDF5": _hdf5,
    "MATLAB": _matlab,
    "FITS": _fits,
    "TIFF": tiff.images,
    "Igor": igor.binary_wave,
    "Igor text": igor.text_waves,
}
ARRAY_KINDS = tuple(_READERS)
