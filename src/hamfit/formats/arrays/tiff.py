"""The images in a TIFF file, the way up that they are meant to be seen."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import MAX_VALUES, check_size

_MICROMETRES = {
    "nm": 1e-3,
    "um": 1.0,
    "micron": 1.0,
    "microns": 1.0,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
_UNDECODED = {"LZW", "JPEG", "ZSTD"}  # tifffile would need imagecodecs, which is 80 MB.
_FLOAT_PREDICTOR, _WHITE_IS_ZERO = 3, 0
# These say how to show or print an image, and nothing about the object in it.
_PRINTED_DPI = np.array([72, 96, 100, 120, 144, 150, 200, 240, 300, 400, 600, 1200, 2400])


def images(path: Path) -> Iterator[tuple[str, Array]]:
    """Each is (..., rows, columns). Thumbnails are left out, and colours count as frames."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        for at, series in enumerate(_main_series(file)):
            check_size(series.size, MAX_VALUES, "values", path.name)
            page = series.keyframe
            by_pillow = page.compression.name in _UNDECODED or page.predictor == _FLOAT_PREDICTOR
            values = _by_pillow(path, series) if by_pillow else _upright(series)
            # Pillow inverts 8-bit images itself.
            if page.photometric == _WHITE_IS_ZERO and not (by_pillow and page.bitspersample <= 8):
                white = 2**page.bitspersample - 1 if values.dtype.kind == "u" else np.nanmax(values)
                values = white - values
            if page.samplesperpixel in (3, 4) and (values[:3] == values[0]).all():
                values = values[0]
            yield f"arr_{at}", values


def _main_series(file: Any) -> list[Any]:
    return [series for series in file.series if not series.keyframe.is_reduced] or file.series


def _orientation(page: Any) -> int:
    return int(page.tags.valueof("Orientation", 1))


def _upright(series: Any) -> Array:
    values, orientation = series.asarray(), _orientation(series.keyframe)
    if series.keyframe.samplesperpixel > 1 and series.keyframe.axes.endswith("S"):
        values = np.moveaxis(values, -1, 0)
    values = values.swapaxes(-1, -2) if orientation > 4 else values
    values = np.flip(values, -1) if orientation in (2, 3, 6, 7) else values
    return np.flip(values, -2) if orientation in (3, 4, 7, 8) else values


def _by_pillow(path: Path, series: Any) -> Array:
    """Pillow applies the orientation itself."""
    from PIL import Image

    # Pillow has no 64-bit pixels, and swaps the bytes of big-endian signed ones.
    if series.dtype.itemsize > 4 or (series.parent.byteorder == ">" and series.dtype.kind != "u"):
        raise HamfitError(
            f"Its {series.dtype} pixels have a compression that cannot be read. "
            "Save it uncompressed."
        )
    pages = []
    with path.open("rb") as stream, Image.open(stream) as image:
        for page in series.pages:
            image.seek(page.index)
            pages.append(np.array(image))
    values = np.moveaxis(np.array(pages), -1, 0) if pages[0].ndim == 3 else np.array(pages)
    return np.squeeze(values).astype(series.dtype)


def micrometres(unit: str) -> float | None:
    """ImageJ writes the µ of µm as an escape."""
    return _MICROMETRES.get(re.sub(r"(?i)[µμ]|\\u00b5", "u", unit).strip().lower())


def pixel_size(path: Path) -> tuple[float, float] | None:
    """A pixel's width and height in µm: by OME, by ImageJ or by the resolution tags."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = _main_series(file)[0].keyframe
        ome = dict(re.findall(r'PhysicalSize(\w+)="([^"]*)"', file.ome_metadata or ""))
        per_unit = np.array(page.resolution)
        unit = {2: 25400.0, 3: 1e4}.get(page.resolutionunit)
        if "X" in ome:
            per_unit = 1 / np.array([ome["X"], ome.get("Y", ome["X"])], dtype=float)
            unit = micrometres(ome.get("XUnit", "um"))
        elif named := micrometres(str((file.imagej_metadata or {}).get("unit"))):
            unit = named
        elif unit:
            dpi = 25400 * per_unit[0] / unit
            unit = None if dpi < 72 or np.isclose(dpi, _PRINTED_DPI, rtol=0.005).any() else unit
        if not unit or not (per_unit > 0).all():
            return None
        width, height = (unit / per_unit).tolist()
        return (height, width) if _orientation(page) > 4 else (width, height)
