"""Densities, wave functions, Wigner functions and films from files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import PIXELS, Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import check_size
from hamfit.core.waves import Film, Measurement, WaveFunction, Wigner
from hamfit.formats.arrays.containers import ARRAY_KINDS, as_numbers, read_arrays
from hamfit.formats.densities import frames
from hamfit.formats.densities.cubes import read_cube
from hamfit.formats.densities.roles import (
    AXES,
    SIGNALS,
    Fields,
    as_rows,
    holds_spectra,
    of_arrays,
    of_table,
    role_of,
)
from hamfit.formats.kinds import file_kind, first_bytes
from hamfit.formats.tables.columns import is_even, make_column
from hamfit.formats.tables.parsing import read_table

_EXTERNAL = "v vext potential external externalpotential"


@np.errstate(all="ignore")  # What is not finite counts as missing.
def read_measurement(path: Path, column: str | None, pixel_size: float | None) -> Measurement:
    """`pixel_size` scales positions that are pixels or have no unit, and overrides a calibration.

    Without it, the length unit of an uncalibrated image or of a column `x (px)` is `PIXELS`.
    """
    kind = file_kind(path)
    if kind == "cube":
        return read_cube(path, column)
    if kind in ARRAY_KINDS:
        fields = _of_array_file(path, kind, column, calibrated=pixel_size is None)
    elif kind in ("text", "spreadsheet") and not first_bytes(path).startswith(b"Experiment\t"):
        fields = of_table(read_table(path), column)
    else:
        raise holds_spectra(path.name, "comes from a scanning probe microscope")
    try:
        return _measurement(fields, pixel_size, path.name)
    except HamfitError as error:
        raise HamfitError(f"{path.name}: {error}") from None


def _of_array_file(path: Path, kind: str, column: str | None, *, calibrated: bool) -> Fields:
    arrays = {name: _unsaturated(array) for name, array in read_arrays(path).items()}
    fields = of_arrays(arrays, column, path.name)
    values = next((fields.arrays[role] for role in SIGNALS if role in fields.arrays), np.empty(0))
    axes = set(fields.arrays).intersection(AXES)
    if kind in ("TIFF", "FITS") and not axes and values.ndim != 2:
        raise HamfitError(
            f"{path.name} holds colours or several images. Save one grey image of the density, or "
            "an npz file with t, x and density for a film."
        )
    is_picture = not axes and kind in ("TIFF", "FITS", "HDF5", "MATLAB")
    if values.ndim == 2 and (is_picture or (kind == "MATLAB" and axes == {"x", "y"})):
        fields.arrays = {role: array.T for role, array in fields.arrays.items()}
        fields.notes = ["The array was transposed: its columns are x, and its rows are y."]
        if is_picture and calibrated and (steps := frames.pixel_size(path)):
            for name, size, step in zip("xy", values.shape[::-1], steps, strict=True):
                fields.arrays[name], fields.units[name] = step * np.arange(size), "um"
            fields.notes.append(
                f"The file gives a pixel as {steps[0]:.4g} × {steps[1]:.4g} µm. If that leaves "
                "out the magnification, pass `pixel_size`."
            )
    return fields


def _unsaturated(array: Array) -> Array:
    """A saturated pixel says only that the density is higher."""
    if array.dtype.kind in "iu" and (clipped := array == np.iinfo(array.dtype).max).sum() > 8:
        array = np.where(clipped, np.nan, array)
    return as_numbers(array)


def read_curve(path: Path) -> tuple[Array, Array]:
    """The two columns, position and value, of an external potential."""
    if file_kind(path) in ARRAY_KINDS:
        arrays = read_arrays(path).items()
        found = [make_column(key, row) for key, a in arrays for row in as_rows(as_numbers(a))]
    else:
        found = list(read_table(path).numeric)
    positions = [each for each in found if role_of(each) in ("x", "r")]
    others = [each for each in found if role_of(each) not in ("x", "r")]
    potentials = [each for each in others if each.name.replace(" ", "") in _EXTERNAL.split()]
    potentials = others if len(others) == 1 else potentials
    named = len(positions) == len(potentials) == 1
    columns = [each.values for each in (positions + potentials if named else found)]
    if len(columns) != 2 or columns[0].shape != columns[1].shape:
        raise HamfitError(
            f"{path.name} must hold two columns, position and potential, and has {len(columns)}."
        )
    return columns[0], columns[1]


def _measurement(fields: Fields, pixel_size: float | None, source: str) -> Measurement:
    arrays = dict(fields.arrays)
    if "samples" in arrays:
        arrays = dict(zip("xyz", as_rows(arrays["samples"]), strict=False))
    names = [name for name in AXES if name in arrays]
    signal = next((role for role in SIGNALS if role in arrays), None)
    lengths = {_unit(fields.units.get(name, "")) for name in names if name not in "tp"} or {None}
    if len(lengths) > 1:
        raise HamfitError("The coordinates have different units. Convert them to one.")
    length = lengths.pop()
    if pixel_size is not None and length not in (None, PIXELS):
        raise HamfitError(f"Its positions are already in {length}. Leave out `pixel_size`.")
    if pixel_size is not None:
        length = None
        arrays |= {name: arrays[name] * pixel_size for name in names if name not in "tp"}
    if ("r" in names and len(names) > 1) or ("p" in names) != (signal == "wigner"):
        raise HamfitError(
            f"The coordinates {', '.join(names)} do not suit a {signal or 'list of positions'}. "
            "A Wigner function has t, x and p, and r stands alone."
        )
    if signal is None:
        positions = _detections([arrays[name] for name in names if name != "t"])
        times = arrays.get("t", np.empty(0)).ravel()
        # Times that repeat belong to several particles or runs, which must not be interleaved.
        if np.unique(times).size == times.size == len(positions):
            positions = positions[np.argsort(times)]
        found = Density.from_positions(positions, radial="r" in names, length_unit=length)
        notes, warnings = (*fields.notes, *found.notes), (*fields.warnings, *found.warnings)
        return replace(found, source=source, notes=notes, warnings=warnings)

    values = arrays[signal] + 1j * arrays["imaginary"] if "imaginary" in arrays else arrays[signal]
    layers = [values, *([arrays["error"]] if "error" in arrays else [])]
    if not set(names) - {"t"}:
        axes = {name: arrays[name] for name in names}
        for name, n in zip("xyz", values.shape[len(names) :], strict=False):
            axes[name] = np.arange(n) * (pixel_size or 1.0)
        length = None if pixel_size else PIXELS
    elif signal == "counts" and len(names) == 1 and _has_a_hole(arrays[names[0]]):
        raise HamfitError("A bin has no position, so its neighbours' widths are unknown. Add it.")
    else:
        axes, layers = _gridded({name: arrays[name] for name in names}, layers, fields.notes)
    space = tuple(axis for name, axis in axes.items() if name not in "tp")
    labels = {"source": source, "notes": tuple(fields.notes), "warnings": tuple(fields.warnings)}
    common: dict[str, Any] = {"length_unit": length, **labels}
    if signal in ("density", "counts") and "t" not in axes:
        # Whole numbers under another heading may be a camera's levels, which are not per bin.
        even = "r" not in axes and all(is_even(np.sort(axis)) for axis in space)
        counts = signal == "counts" or (None if even else False)
        error = layers[1] if len(layers) > 1 else None
        return Density(space, layers[0], radial="r" in axes, counts=counts, error=error, **common)
    common["time_unit"] = _unit(fields.units.get("t", ""))
    if "r" in axes or (signal == "wigner" and ("t" not in axes or len(space) > 1)):
        raise HamfitError("A wave function needs x, and a Wigner function needs t, x and p.")
    if signal == "psi":
        return WaveFunction(space, layers[0], axes.get("t"), **common)
    if signal == "wigner":
        return Wigner(space[0], axes["p"], axes["t"], layers[0], **common)
    return Film(space, axes["t"], layers[0], **common)


def _detections(coordinates: list[Array]) -> Array:
    if not coordinates:
        raise HamfitError("It holds neither positions nor a density. Name them x and density.")
    first, counts = coordinates[0].ravel(), [np.unique(each).size for each in coordinates]
    is_mesh = len(counts) > 1 and min(counts) > 1 and np.prod(counts, dtype=float) == first.size
    if len({each.size for each in coordinates}) > 1 or is_even(first) or is_mesh:
        raise HamfitError("It holds the points of a grid, and no density or counts on them.")
    return np.stack([each.ravel() for each in coordinates], axis=-1)


def _has_a_hole(axis: Array) -> bool:
    return not np.trim_zeros(np.isfinite(axis).ravel()).all()


def _unit(text: str) -> str | None:
    """Arbitrary units are no units. Neither is a.u.: atomic units have ħ = m = 1."""
    plain = text.lower().replace(".", "").replace(" ", "")
    if plain in ("px", "pix", "pixel", "pixels"):
        return PIXELS
    return None if plain in ("", "1", "-", "au") or plain.startswith("arb") else text


def _gridded(
    coordinates: dict[str, Array], layers: list[Array], notes: list[str]
) -> tuple[dict[str, Array], list[Array]]:
    """Axes and the values on them, from axes, from mesh grids or from one row per point."""
    values, sizes = layers[0], [axis.size for axis in coordinates.values()]
    if len(sizes) == 1 == values.ndim and sizes[0] == values.size + 1:
        notes.append("The positions were taken as the edges of bins.")
        return {name: (edges[1:] + edges[:-1]) / 2 for name, edges in coordinates.items()}, layers
    if any(axis.shape != values.shape for axis in coordinates.values()):
        if list(values.shape) != sizes and sorted(values.shape) == sorted(sizes) == sorted(
            set(sizes)
        ):
            order = [values.shape.index(size) for size in sizes]
            return coordinates, [layer.transpose(order) for layer in layers]
        if values.ndim > 1:
            notes.append(f"The array's axes were taken as {', '.join(coordinates)}, in that order.")
        return coordinates, layers
    placed = np.isfinite(sum(coordinates.values())).ravel()
    found = [np.unique(axis.ravel()[placed], return_inverse=True) for axis in coordinates.values()]
    shape = tuple(len(axis) for axis, _ in found)
    if np.prod(shape, dtype=float) > 4 * placed.sum() or not placed.any():
        raise HamfitError("The points do not lie on a grid. Give every y at the same values of x.")
    check_size(shape)
    cells = np.ravel_multi_index([index for _, index in found], shape)
    if len(np.unique(cells)) < len(cells):
        raise HamfitError("Some positions appear twice. Average the repeats, or fit them apart.")
    grids = [np.full(shape, np.nan, np.result_type(layer, float)) for layer in layers]
    for grid, layer in zip(grids, layers, strict=True):
        grid.flat[cells] = np.broadcast_to(layer, values.shape).ravel()[placed]
    return dict(zip(coordinates, [axis for axis, _ in found], strict=True)), grids
