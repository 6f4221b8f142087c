"""Densities in TIFF and Gaussian cube files. Sizes are checked before any array is read."""

import io
from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import check_size
from hamfit.formats.text import reading


def read_tiff(path: Path) -> Array:
    """One grey image as [x, y]."""
    import tifffile

    with reading(path, "TIFF") as file, tifffile.TiffFile(file) as tiff:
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

    with reading(path, "Gaussian cube") as file:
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
