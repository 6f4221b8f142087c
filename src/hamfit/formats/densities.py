"""Densities, wave functions, Wigner functions and films from files."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import check_size
from hamfit.core.waves import Film, Measurement, WaveFunction, Wigner
from hamfit.formats import densities_binary as binary
from hamfit.formats.headings import name_and_unit
from hamfit.formats.table import Table, read_table

_NAMES = {
    "t": "t time times",
    "x": "x position positions pos grid grids xposition",
    "y": "y",
    "z": "z",
    "r": "r radius",
    "p": "p k momentum",
    "density": "density densities rho ρ n probability prob probabilitydensity od opticaldensity "
    "opticaldepth intensity signal columndensity linedensity image value values psi2 ψ2",
    "counts": "counts count hits events histogram",
    "psi": "psi ψ wavefunction re real psire psireal repsi realpsi reψ",
    "imaginary": "im imag imaginary psiim psiimag impsi imagpsi imψ",
    "wigner": "w wigner",
    "error": "error errors err sigma σ sd std stderr uncertainty densityerror",
    "samples": "samples",
}
ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_EXTERNAL = "v vext potential external externalpotential"
_AXES = "txyzrp"
_SIGNALS = ("wigner", "psi", "counts", "density")
_NO_UNIT = ("", "px", "pixel", "pixels", "1", "-")


@dataclass
class Fields:
    """Arrays by their role, as a file holds them."""

    arrays: dict[str, Array] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_measurement(path: Path, column: str | None, pixel_size: float | None) -> Measurement:
    """`pixel_size` spaces the axes of a file that has none."""
    suffix = path.suffix.lower()
    if suffix in (".cube", ".cub"):
        return replace(binary.read_cube(path), source=path.name)
    if suffix in (".tif", ".tiff"):
        fields = _of_image(binary.read_tiff(path), "Columns are x and rows are y.")
    elif suffix in (".npy", ".npz"):
        fields = _of_arrays(binary.read_numpy(path), column, path.name)
    else:
        fields = _of_table(read_table(path), column)
    try:
        return _measurement(fields, pixel_size, path.name)
    except HamfitError as error:
        raise HamfitError(f"{path.name}: {error}") from None


def read_curve(path: Path) -> tuple[Array, Array]:
    """The two columns, position and value, of an external potential."""
    if path.suffix.lower() in (".npy", ".npz"):
        items = [(key, row) for key, a in binary.read_numpy(path).items() for row in _as_rows(a)]
    else:
        items = [(column.heading, column.values) for column in read_table(path).numeric]
    named = [(name_and_unit(heading)[0].replace(" ", ""), values) for heading, values in items]
    positions = [values for name, values in named if _role(name) in ("x", "r")]
    others = [(name, values) for name, values in named if _role(name) not in ("x", "r")]
    potentials = [v for name, v in others if len(others) == 1 or name in _EXTERNAL.split()]
    columns = positions + potentials
    if not len(positions) == len(potentials) == 1:
        columns = [values for _, values in items]
    if len(columns) != 2 or columns[0].shape != columns[1].shape:
        raise HamfitError(
            f"{path.name} must hold two columns, position and potential, and has {len(columns)}."
        )
    return columns[0], columns[1]


def _as_rows(array: Array) -> Array:
    array = np.atleast_2d(array)
    return array.T if array.shape[0] > array.shape[1] else array


def _role(name: str) -> str | None:
    return ROLES.get(name.replace(" ", "").replace("²", "2"))


def _named(
    items: list[tuple[str, Array]], column: str | None, source: str, *, listed: bool
) -> Fields:
    """`listed` means that the arrays are the columns of one table."""
    fields, unnamed = Fields(), []
    if column is not None and column not in [heading for heading, _ in items]:
        raise HamfitError(f"{source} has no {column!r}, only {', '.join(h for h, _ in items)}.")
    for heading, values in items:
        name, unit = name_and_unit(heading)
        role = "density" if "|" in heading and ("2" in heading or "²" in heading) else _role(name)
        if heading == column and role not in _SIGNALS:
            role = "density"
        elif column not in (None, heading) and role in _SIGNALS:
            continue
        if role in fields.arrays:
            raise HamfitError(f"{source} has two columns for {role}. Choose one with --column.")
        if role:
            fields.arrays[role], fields.units[role] = values, unit
        elif heading and values.size > 1:
            unnamed.append((heading, values))
    if not set(fields.arrays) & set(_SIGNALS):
        if len(unnamed) == 1 and fields.arrays:
            fields.arrays["density"] = unnamed[0][1]
            fields.notes.append(f"{unnamed[0][0]!r} was taken as the density.")
        elif listed and set(fields.arrays) == {"x", "y"} and _is_axis(fields.arrays["x"]):
            fields.arrays["density"] = fields.arrays.pop("y")
            fields.notes.append("x is ordered, so y was taken as the density.")
        elif unnamed or not fields.arrays:
            raise HamfitError(
                f"{source} has {', '.join(repr(h) for h, _ in items[:8])}. Name the positions x "
                "(or r) and the values density, counts, psi or wigner, or pass --column."
            )
    return fields


def _is_axis(values: Array) -> bool:
    steps = np.diff(values.real[np.isfinite(values)])
    return bool((steps > 0).all() or (steps < 0).all())


def _of_table(table: Table, column: str | None) -> Fields:
    if table.has_headings:
        items = [(each.heading, each.values) for each in table.numeric]
        fields = _named(items, column, table.source, listed=True)
    else:
        fields = _of_bare(np.array([each.values for each in table.numeric]).T)
    fields.warnings += table.warnings
    return fields


def _of_arrays(arrays: dict[str, Array], column: str | None, source: str) -> Fields:
    if all(name.startswith("arr_") for name in arrays):
        if len(arrays) == 1:
            return _of_bare(next(iter(arrays.values())))
        if len(arrays) == 2:
            arrays = dict(zip(("x", "density"), arrays.values(), strict=True))
    return _named(list(arrays.items()), column, source, listed=False)


def _of_image(values: Array, note: str) -> Fields:
    return Fields({"psi" if np.iscomplexobj(values) else "density": values}, notes=[note])


def _of_bare(array: Array) -> Fields:
    """Numbers with no names: an image, a table whose first column is x, or detections."""
    array = np.squeeze(array)
    if array.ndim > 2 or (array.ndim == 2 and min(array.shape) > 3):
        return _of_image(array, "The array's axes are x, y and z, in that order.")
    rows = _as_rows(array)
    if len(rows) > 1 and _is_axis(rows[0]):
        roles = "x", "psi" if np.iscomplexobj(rows) else "density", "error"
        note = f"The columns have no names, and were taken as {', '.join(roles[: len(rows)])}."
        return Fields(dict(zip(roles, [rows[0].real, *rows[1:]], strict=False)), notes=[note])
    ordered = np.nanstd(np.diff(rows[0])) < np.nanstd(rows[0])
    if len(rows) == 1 and ordered and not (np.diff(rows[0].real) >= 0).all():
        return _of_image(rows[0], "The values vary smoothly, so they were taken as a profile.")
    if len(rows) == 3 and np.prod([len(np.unique(row)) for row in rows[:2]]) == rows.shape[1]:
        note = "The columns have no names, and were taken as x, y, density."
        return Fields(dict(zip(("x", "y", "density"), rows, strict=True)), notes=[note])
    return Fields(dict(zip("xyz", rows, strict=False)))


def _measurement(fields: Fields, pixel_size: float | None, source: str) -> Measurement:
    arrays = dict(fields.arrays)
    if "samples" in arrays:
        arrays = dict(zip("xyz", _as_rows(arrays["samples"]), strict=False))
    names = [name for name in _AXES if name in arrays]
    signal = next((role for role in _SIGNALS if role in arrays), None)
    lengths = {_unit(fields.units.get(name, "")) for name in names if name not in "tp"} or {None}
    if len(lengths) > 1:
        raise HamfitError("The coordinates have different units. Convert them to one.")
    length = lengths.pop()
    if ("r" in names and len(names) > 1) or ("p" in names) != (signal == "wigner"):
        raise HamfitError(
            f"The coordinates {', '.join(names)} do not suit a {signal or 'list of positions'}. "
            "A Wigner function has t, x and p, and r stands alone."
        )
    if signal is None:
        positions = np.stack([arrays[name].ravel() for name in names if name != "t"], axis=-1)
        found = Density.from_positions(positions, radial="r" in names, length_unit=length)
        return replace(found, source=source, warnings=tuple(fields.warnings))

    values = arrays[signal] + 1j * arrays["imaginary"] if "imaginary" in arrays else arrays[signal]
    layers = [values, *([arrays["error"]] if "error" in arrays else [])]
    if not set(names) - {"t"}:
        axes = {name: arrays[name] for name in names}
        for name, n in zip("xyz", values.shape[len(names) :], strict=False):
            axes[name] = np.arange(n) * (pixel_size or 1.0)
        if pixel_size is None:
            fields.warnings.append(
                "The file has no positions, so lengths are in pixels. Pass --pixel-size."
            )
    elif pixel_size is not None and length:
        raise HamfitError(f"Its positions are already in {length}. Leave out --pixel-size.")
    else:
        axes, layers = _gridded({name: arrays[name] for name in names}, layers, fields.notes)
        axes = {k: v * (1 if k in "tp" else pixel_size or 1) for k, v in axes.items()}
    space = tuple(axis for name, axis in axes.items() if name not in "tp")
    labels = {"source": source, "notes": tuple(fields.notes), "warnings": tuple(fields.warnings)}
    common: dict[str, Any] = {"length_unit": length, **labels}
    if signal in ("density", "counts") and "t" not in axes:
        # Whole numbers under another heading may be a camera's levels, which are not per bin.
        counts = signal == "counts" or (None if "r" not in axes and _is_even(space) else False)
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


def _is_even(axes: tuple[Array, ...]) -> bool:
    return all(np.ptp(np.diff(np.sort(a))) < 0.05 * np.ptp(a) / len(a) for a in axes if len(a) > 1)


def _unit(text: str) -> str | None:
    """Arbitrary units and pixels are no units. Neither is a.u.: atomic units have ħ = m = 1."""
    plain = text.lower().replace(".", "").replace(" ", "")
    return None if plain in (*_NO_UNIT, "au") or plain.startswith("arb") else text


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
