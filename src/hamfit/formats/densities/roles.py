"""Which of a file's columns or arrays hold the coordinates, and which the density."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.densities.traces import is_monotonic, is_trace
from hamfit.formats.messages import listed, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.roles import is_bias
from hamfit.formats.tables.columns import (
    Column,
    Table,
    counts_up,
    heading_numbers,
    is_even,
    is_ordered,
    make_column,
    refuse_numbers_as_text,
)

_NAMES = {
    "t": "t time times timestamp",
    "x": "x position positions pos grid grids xposition xpos positionx displacement pixel px",
    "y": "y yposition ypos positiony",
    "z": "z zposition zpos positionz",
    "r": "r radius",
    "p": "p k momentum",
    "density": "density densities rho ρ n probability prob probabilitydensity od opticaldensity "
    "opticaldepth intensity signal columndensity linedensity image value values psi2 ψ2 grayvalue",
    "counts": "counts count hits events histogram",
    "psi": "psi ψ wavefunction re real psire psireal repsi realpsi reψ",
    "imaginary": "im imag imaginary psiim psiimag impsi imagpsi imψ",
    "wigner": "w wigner",
    "error": "error errors err sigma σ sd std stderr uncertainty densityerror",
    "samples": "samples",
    "left": "left binleft leftedge lower binlow binstart xlow xmin",
    "right": "right binright rightedge upper binhigh binend xhigh xmax",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_RADIAL = re.compile(r"(?i)(?<![^\W_])(?:r|radius|radii|radial(?:ly)?)(?![^\W_]|\s*=)")
AXES = "txyzrp"
SIGNALS = ("wigner", "psi", "counts", "density")


@dataclass
class Fields:
    """Arrays by their role, as a file holds them."""

    arrays: dict[str, Array] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def as_rows(array: Array) -> Array:
    array = np.atleast_2d(array)
    return array.T if array.shape[0] > array.shape[1] else array


def role_of(column: Column) -> str | None:
    if "|" in column.heading and ("2" in column.heading or "²" in column.heading):
        return "density"
    return _ROLES.get(column.name.replace(" ", "").replace("²", "2"))


def of_table(table: Table, chosen: str | None) -> Fields:
    columns = list(table.numeric)
    if chosen is None:
        _refuse_spectra(table)
    _refuse_columns_without_numbers(table, columns)
    if not columns:
        raise HamfitError(f"{table.source} holds no finite numbers. Export it again.")
    numbers = heading_numbers(columns[1:]) if not (columns[0].heading or chosen) else None
    if numbers and counts_up(numbers[0]) and counts_up(columns[0].values):
        fields = _of_bare(_matrix(columns[1:]))  # pandas has numbered the rows and columns.
    elif numbers and len(numbers[0]) > 3 and not counts_up(numbers[0]):
        fields = Fields(
            {"x": columns[0].values, "y": numbers[0], "density": _matrix(columns[1:])},
            notes=["The first column was taken as x, and the headings as y."],
        )
    elif any(column.heading for column in columns):
        fields = _named(_varying(columns, chosen), chosen, table.source, in_a_table=True)
    else:
        fields = _of_bare(_without_counters(_matrix(columns)))
    _refuse_radii_as_x(table, fields.arrays)
    _refuse_thousands(fields.arrays, table.source)
    return replace(fields, warnings=[*fields.warnings, *table.warnings])


def _refuse_radii_as_x(table: Table, arrays: dict[str, Array]) -> None:
    """Positions that no heading calls x, under words that speak of a radius."""
    if "x" not in arrays or "y" in arrays or (arrays["x"].real < 0).any():
        return
    lines = [title for _, title in table.titles] + [each.heading for each in table.columns]
    if "x" in map(role_of, table.columns) or any(re.match(r"\W*x\b", line) for line in lines):
        return
    if line := next(filter(_RADIAL.search, lines), None):
        raise HamfitError(
            f"{table.source} says {quoted(line)}, and no column is named r or x. Put one heading "
            "per column above the numbers: `r density` for a radial density, `x density` for 1D."
        )


def holds_spectra(source: str, evidence: str) -> HamfitError:
    return HamfitError(
        f"{source} {evidence}: it holds spectra, and not a density. "
        "Fit it as a spin chain, with `hamfit fit`."
    )


def _refuse_spectra(table: Table) -> None:
    has_didv = any("didv" in column.name.replace(" ", "") for column in table.columns)
    has_places = any(role_of(column) in ("x", "y", "z", "r") for column in table.columns)
    in_volts = any(role_of(each) == "x" and millivolts_per(each.unit) for each in table.columns)
    if (any(map(is_bias, table.columns)) and (has_didv or not has_places)) or (
        in_volts and has_didv
    ):
        raise holds_spectra(table.source, f"has {table.describe()}")


def _refuse_columns_without_numbers(table: Table, numeric: list[Column]) -> None:
    """Without its density a table would pass for detections, and without its x for pixels."""
    roles = set(map(role_of, numeric))
    lacking = [role for kind in (SIGNALS, ("x", "r")) if roles.isdisjoint(kind) for role in kind]
    for column in table.columns:
        if role_of(column) in lacking:
            refuse_numbers_as_text([column], table.source)
            raise HamfitError(
                f"{table.source}: the column {quoted(column.heading)} holds no numbers. "
                "Fill it or remove it."
            )


def _matrix(columns: list[Column]) -> Array:
    return np.array([column.values for column in columns]).T


def _varying(columns: list[Column], chosen: str | None) -> list[Column]:
    """A cut through a volume or a film keeps its fixed coordinates as columns."""
    fixed = {
        each
        for each in columns
        if role_of(each) in ("t", "x", "y", "z")
        and each.heading != chosen
        and np.nanmin(each.values) == np.nanmax(each.values)
    }
    return [each for each in columns if each not in fixed] or columns


def _without_counters(matrix: Array) -> Array:
    """Programs number the rows and columns of a table that has no names."""
    if len(matrix) > 4 and matrix.shape[1] > 1 and counts_up(matrix[0]):
        starts_an_axis = is_ordered(matrix[1:, 0]) and not is_ordered(matrix[:, 0])
        matrix = matrix[1:] if matrix.shape[1] > 3 or starts_an_axis else matrix
    if len(matrix) > 3 and matrix.shape[1] > 2 and counts_up(matrix[:, 0]):
        matrix = matrix[:, 1:] if matrix.shape[1] > 4 or is_even(matrix[:, 1]) else matrix
    return matrix


def _refuse_thousands(arrays: dict[str, Array], source: str) -> None:
    """850 beside 1.234 is how whole numbers look with points between the thousands."""
    values = arrays.get("counts", arrays.get("density", np.empty(0)))
    values = values.real[np.isfinite(values)]
    broken = values != np.round(values)
    if broken.sum() < 5 or values[broken].min() < 1:
        return
    three_digits = np.allclose(values[broken], np.round(values[broken], 3), rtol=1e-12, atol=0)
    if three_digits and np.count_nonzero(values > max(100, 1.5 * values[broken].max())) > 1:
        raise HamfitError(
            f"{source}: the point in {values[broken][0]:.3f} could be a decimal mark or a "
            "thousands separator. Save the table with no thousands separators."
        )


def _named(columns: list[Column], chosen: str | None, source: str, *, in_a_table: bool) -> Fields:
    fields, unnamed = Fields(), []
    headings = listed([quoted(column.heading) for column in columns], most=8)
    if chosen is not None and chosen not in [column.heading for column in columns]:
        raise HamfitError(f"{source} has no {chosen!r}, only {headings}.")
    for column in columns:
        role = role_of(column)
        if column.heading == chosen and role not in SIGNALS:
            role = "density"
        elif chosen not in (None, column.heading) and role in SIGNALS:
            continue
        if role in fields.arrays:
            raise HamfitError(f"{source} has two columns for {role}. Choose one with `column`.")
        if role:
            fields.arrays[role] = column.values
            fields.units[role] = "px" if column.name in ("pixel", "px") else column.unit
        elif column.values.size > 1:
            unnamed.append(column)
    unclear = HamfitError(
        f"{source} has {headings}. Name the positions x (or r) and the values density, counts, "
        "psi or wigner. Or pass `column`. For single detections, keep only their positions."
    )
    arrays = fields.arrays
    left, right = arrays.pop("left", None), arrays.pop("right", None)
    if arrays.keys().isdisjoint("xyzr") and left is not None:
        if right is None or left.shape != right.shape:
            raise unclear
        arrays["x"], fields.units["x"] = (left + right) / 2, fields.units["left"]
    elif set(arrays) == {"t"} and len(unnamed) == 1 and is_trace(unnamed[0].values):
        arrays["x"], fields.units["x"] = unnamed[0].values, unnamed[0].unit
        fields.notes.append(f"The column {quoted(unnamed.pop().heading)} was taken as x.")
    elif in_a_table and arrays and arrays.keys().isdisjoint("xyzr") and unnamed:
        # Its positions have a name that is not known here, and must not give way to pixels.
        axes = [each for each in unnamed if not counts_up(each.values)]
        if len(axes) > 1 or not all(is_ordered(each.values) for each in axes):
            raise unclear
        for each in axes:
            arrays["x"], fields.units["x"] = each.values, each.unit
            fields.notes.append(f"The column {quoted(each.heading)} was taken as x.")
    if arrays.keys().isdisjoint(SIGNALS):
        _find_density(fields, [each for each in unnamed if each.heading], in_a_table, unclear)
    return fields


def _find_density(
    fields: Fields, unnamed: list[Column], in_a_table: bool, unclear: HamfitError
) -> None:
    """With none, the coordinates are those of single detections."""
    arrays = fields.arrays
    axes = [values for role, values in arrays.items() if role in AXES]
    places = [values for role, values in arrays.items() if role in AXES and role != "t"]
    if places and not any(map(is_monotonic, places)):  # Beside a trace, what only rises is a clock.
        unnamed = [each for each in unnamed if not is_ordered(each.values)]
    scattered = len(axes) == 1 and not is_ordered(axes[0]) and not is_even(np.sort(axes[0], None))
    if len(unnamed) == 1 and axes and not (in_a_table and scattered):
        if any(unnamed[0].values is axis for axis in axes):
            raise unclear
        arrays["density"] = unnamed[0].values
        fields.notes.append(f"{unnamed[0].heading!r} was taken as the density.")
    elif in_a_table and set(arrays) == {"x", "y"} and is_ordered(arrays["x"]):
        arrays["density"] = arrays.pop("y")
        fields.notes.append("x is ordered, so y was taken as the density.")
    elif (unnamed and "samples" not in arrays) or not arrays:
        raise unclear


def of_arrays(arrays: dict[str, Array], chosen: str | None, source: str) -> Fields:
    short = {name.rpartition("/")[2]: values for name, values in arrays.items()}
    arrays = short if len(short) == len(arrays) and chosen in (None, *short) else arrays
    if len(arrays) == 2 and all(name.startswith("arr_") for name in arrays) and chosen is None:
        first, second = arrays.values()
        arrays = arrays if first.ndim > 1 else {"x": first, "density": second}
    columns = [make_column(name, values) for name, values in arrays.items()]
    if chosen is None:
        _refuse_spectra(Table(source, tuple(columns)))
    if len(columns) == 1 and not role_of(columns[0]):
        return _of_bare(columns[0].values)
    return _named(columns, chosen, source, in_a_table=False)


def _of_image(values: Array, note: str) -> Fields:
    return Fields({"psi" if np.iscomplexobj(values) else "density": values}, notes=[note])


def _of_trace(rows: Array) -> Fields | None:
    """Positions in the order of time. A clock or a counter beside them is no axis."""
    places = [row for row in rows if not is_monotonic(row)]
    clock_follows = len(places) < len(rows) and not is_monotonic(rows[0])
    on_a_grid = len(rows) == 3 and np.prod([np.unique(r).size for r in rows[:2]]) == rows.shape[1]
    if not 0 < len(places) <= 3 or on_a_grid or not (clock_follows or all(map(is_trace, places))):
        return None
    if not all(map(is_trace, places)):
        raise HamfitError(
            "The columns have no names, and could hold a trace or a density. "
            "Put headings above them: t and x, or x and density."
        )
    clock = " What only rises was taken as the time." * (len(places) < len(rows))
    note = f"The columns have no names, and were taken as a particle's positions.{clock}"
    return Fields(dict(zip("xyz", places, strict=False)), notes=[note])


def _of_bare(array: Array) -> Fields:
    """Numbers with no names: an image, a table whose first column is x, or detections."""
    array = np.squeeze(array)
    if array.ndim <= 2 and len(rows := as_rows(array)) <= 5 and (trace := _of_trace(rows)):
        return trace
    if array.ndim > 2 or (array.ndim == 2 and min(array.shape) > 3):
        return _of_image(array, "The array's axes are x, y and z, in that order.")
    if len(rows) > 1 and is_ordered(rows[0]):
        roles = "x", "psi" if np.iscomplexobj(rows) else "density", "error"
        note = f"The columns have no names, and were taken as {', '.join(roles[: len(rows)])}."
        return Fields(dict(zip(roles, [rows[0].real, *rows[1:]], strict=False)), notes=[note])
    smooth = rows.shape[1] > 1 and np.nanstd(np.diff(rows[0])) < np.nanstd(rows[0])
    if len(rows) == 1 and smooth and not (np.diff(rows[0].real) >= 0).all():
        return _of_image(rows[0], "The values vary smoothly, so they were taken as a profile.")
    if len(rows) == 3 and np.prod([len(np.unique(row)) for row in rows[:2]]) == rows.shape[1]:
        note = "The columns have no names, and were taken as x, y, density."
        return Fields(dict(zip(("x", "y", "density"), rows, strict=True)), notes=[note])
    return Fields(dict(zip("xyz", rows, strict=False)))
