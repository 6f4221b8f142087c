"""A camera's frames."""

from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.formats.arrays import tiff
from hamfit.formats.arrays.containers import read_arrays
from hamfit.formats.kinds import file_kind, suffixes
from hamfit.formats.text import reading

FRAME_SUFFIXES = suffixes("TIFF", "FITS", "HDF5", "MATLAB", "NumPy")


def read_frames(path: Path) -> dict[str, Array]:
    """Each image (rows, columns) or stack (..., rows, columns) by name, in its stored type."""
    arrays = {name: np.squeeze(array) for name, array in read_arrays(path).items()}
    frames = {name: array for name, array in arrays.items() if array.ndim > 1}
    if file_kind(path) != "MATLAB":
        return frames
    # MATLAB's stacks are rows × columns × frames. Those that SciPy saved have the frames first.
    return {
        name: np.moveaxis(array, (0, 1), (-2, -1)) if array.shape[-1] <= len(array) else array
        for name, array in frames.items()
    }


def pixel_size(path: Path) -> tuple[float, float] | None:
    """A pixel's width and height in µm, if the file is calibrated."""
    kind = file_kind(path)
    with reading(path, kind):
        return {"TIFF": tiff.pixel_size, "FITS": _fits_pixel_size}.get(kind, lambda _: None)(path)


def _fits_pixel_size(path: Path) -> tuple[float, float] | None:
    """XPIXSZ is not used: it is the sensor's pixel, before the magnification."""
    from astropy.io import fits

    with fits.open(path) as units:
        header = next((unit.header for unit in units if unit.header["NAXIS"] > 1), fits.Header())
    width, height = (
        abs(header.get(f"CDELT{axis}", 0)) * (tiff.micrometres(header.get(f"CUNIT{axis}", "")) or 0)
        for axis in (1, 2)
    )
    return (width, height) if width and height else None
