"""NumPy, TIFF and Gaussian cube files. Sizes are checked before any array is read."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import check_size
from hamfit.formats.text import opened

_MAX_LISTED = 3 * 10**7
_DAMAGE = (
    struct.error,
    ValueError,
    EOFError,
    IndexError,
    KeyError,
    OSError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[IO[bytes]]:
    with opened(path) as file:
        try:
            yield file
        except HamfitError as error:
            raise HamfitError(f"{path.name}: {error}") from None
        except _DAMAGE as error:
            raise HamfitError(
                f"{path.name} is not a whole {kind} file ({str(error)[:120]}). Save it again."
            ) from None


def read_numpy(path: Path) -> dict[str, Array]:
    """The numeric arrays by name. That of an npy file is arr_0."""
    with _reading(path, "NumPy") as file:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                names = [name for name in archive.namelist() if name.endswith(".npy")][:64]
                found = {name[:-4]: _read_array(archive.open(name)) for name in names}
        else:
            file.seek(0)
            found = {"arr_0": _read_array(file)}
        arrays = {name: array for name, array in found.items() if array is not None}
        if not arrays:
            raise HamfitError("It holds no plain array of numbers. Save one with numpy.save.")
        return arrays


def _read_array(file: IO[bytes]) -> Array | None:
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.kind not in "iufc" or not shape or 0 in shape:
        return None
    # A list of detections may be longer than any axis of a grid.
    if sum(n > 3 for n in shape) > 1 or np.prod(shape, dtype=float) > _MAX_LISTED:
        check_size(shape)
    file.seek(0)
    return npy.read_array(file).astype(complex if dtype.kind == "c" else float)


def read_tiff(path: Path) -> Array:
    """One grey image as [x, y]."""
    import tifffile

    with _reading(path, "TIFF") as file, tifffile.TiffFile(file) as tiff:
        series = tiff.series[0]
        check_size(series.shape)
        image = series.asarray()
        if series.axes.endswith("S") and (image[..., :3] == image[..., :1]).all():
            image = image[..., 0]
        if image.ndim != 2 or len(tiff.series) > 1:
            raise HamfitError(
                "It holds colours or several images. Save one grey image of the density, or "
                "an npz file with t, x and density for a film."
            )
        values = image.T.astype(float)
        if image.dtype.kind in "iu":
            # A saturated pixel says only that the density is higher.
            clipped = values == np.iinfo(image.dtype).max
            values[clipped & (clipped.sum() > 8)] = np.nan
        return values


def read_cube(path: Path) -> Density:
    """The density of a Gaussian cube file, in bohr."""
    from ase.io.cube import read_cube as parse
    from ase.units import Bohr

    with _reading(path, "Gaussian cube") as file:
        text = io.TextIOWrapper(file, errors="replace")
        counts = [
            int(text.readline().split()[0]) if row > 2 else text.readline() for row in range(6)
        ]
        shape = np.array(counts[3:])
        check_size(np.abs(shape))
        if (shape < 0).any():
            raise HamfitError("Its negative point counts mean ångströms. Write it in bohr.")
        text.seek(0)
        cube = parse(text)
        steps = cube["spacing"] / Bohr
        sizes = np.linalg.norm(steps, axis=1)
        if not np.allclose(steps @ steps.T / sizes / sizes[:, None], np.eye(3), atol=1e-4):
            raise HamfitError("Its axes are not at right angles. Write it on a rectangular grid.")
        starts = steps @ cube["origin"] / Bohr / sizes
        axes = tuple(x + h * np.arange(n) for x, h, n in zip(starts, sizes, shape, strict=True))
        values, notes = cube["data"], []
        if values.min() < -0.05 * values.max():
            values = values**2
            notes.append("The cube changes sign, so it was taken as an orbital and squared.")
        return Density(axes, values, counts=False, length_unit="bohr", warnings=tuple(notes))
