"""The magnetic field. Spectra at different fields are different measurements."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from hamfit.formats.messages import Log, listed, quoted
from hamfit.formats.tables.columns import Column, Table, make_column

Field = float | tuple[float, float, float]
Key = TypeVar("Key")

TESLA = {"T": 1.0, "Tesla": 1.0, "tesla": 1.0, "mT": 1e-3, "kG": 0.1, "kOe": 0.1}
TESLA |= dict.fromkeys(("G", "Gs", "Gauss", "gauss", "Oe"), 1e-4)
# In a column's heading, G is a conductance.
_COLUMN_UNITS = {unit.lower(): scale for unit, scale in TESLA.items() if unit != "G"}
# A supply's reading scatters by a few mT. 10 mT moves a level by 1 µeV, which no STM resolves.
_UNRESOLVED_T = 0.01
_DRIFT = 0.005
_AMOUNT = r"([+-]?\d{1,4}(?:[.,p]\d{1,6})?) ?(m?T)(?:esla)?(?![A-Za-z\d/])"
_UNIT = rf"(?:{'|'.join(TESLA)})(?![A-Za-z\d/])"
# B = 5 T, B_z (mT): 50, Field,5,T and the like. The unit may stand on either side, or be missing.
_STATED = re.compile(
    rf"(?<![a-zA-Z])(?i:field|B|(?:[µμu]_?0 ?)?H(?= ?=))[ _]?(?P<axis>[xyz])?"
    rf"(?:[ _(\[]+(?P<before>{_UNIT})[)\]]?)?(?P<sign>[\s=:,;\"]*)"
    rf"(?P<number>[+-]?\d{{1,6}}(?:[.,p]\d{{1,9}})?(?:[eE][+-]?\d\d?)?)[\s,;\"]*(?P<after>{_UNIT})?"
)
NOT_A_READING = re.compile(r"(?i)set ?(?:point|value)|target|limit|\bmax|\bmin|\brate|\bstep")
_IN_A_NAME = re.compile(rf"(?<![\d.])(?!(?<=[^\W_])[+-]){_AMOUNT}")
_NAMED = re.compile(rf"(?:(?:B_?|(?<![A-Za-z])(?=[xyz]\d))([xyz])?[ _=]*)?{_IN_A_NAME.pattern}")
_COLUMN = re.compile(r"(?:b|(?:magnetic |magnet |b )?field) ?(?:b ?)?([xyz])?")


def as_field(components: Mapping[str, float]) -> Field | None:
    """From the components that are known, by axis. One with no axis is along z."""
    x, y, z = (components.get(axis, 0.0) for axis in "xyz")
    x, y, z = (value if abs(value) > _UNRESOLVED_T else 0.0 for value in (x, y, z))
    return None if not components else (x, y, z) if x or y else z


def _vector(field: Field) -> np.ndarray:
    return np.array(field if isinstance(field, tuple) else (0, 0, field))


def same_field(one: Field, other: Field) -> bool:
    apart = np.linalg.norm(_vector(one) - _vector(other))
    return bool(apart <= _UNRESOLVED_T + _DRIFT * np.linalg.norm(_vector(one)))


def spelt(field: Field) -> str:
    parts = field if isinstance(field, tuple) else None
    return f"({', '.join(f'{part:g}' for part in parts)}) T" if parts else f"{field:g} T"


def by_field(fields: Mapping[Key, Field | None]) -> dict[Field, list[Key]]:
    """The keys at each field, the weakest first. Those with no field are left out."""
    groups: dict[Field, list[Key]] = {}
    for key, field in fields.items():
        if field is not None:
            known = next((each for each in groups if same_field(each, field)), field)
            groups.setdefault(known, []).append(key)
    return {
        each: groups[each] for each in sorted(groups, key=lambda b: np.hypot.reduce(_vector(b)))
    }


def _tesla(number: str, unit: str) -> float:
    return float(re.sub("[,p]", ".", number)) * TESLA[unit]


def field_in_name(name: str) -> Field | None:
    """As in site1_5T, 2p5T/site1, Bx=3T or x3T."""
    found = _NAMED.findall(name)
    return as_field({found[-1][0] or "z": _tesla(*found[-1][1:])}) if found else None


def without_field(column: Column) -> Column:
    label = re.sub(rf"[ _,(]*{_NAMED.pattern}\)?", "", column.label)
    return make_column(label.strip(" _,") or "dI/dV", column.values)


def speaks_of_a_field(line: str) -> bool:
    """Whether it gives one other than zero, with or without a name or a unit."""
    amounts = [amount for amount, _ in _IN_A_NAME.findall(line)]
    amounts += re.findall(r"(?i)\bfield\b[\w ]{0,12}[(\[]m?T[)\]]\W+(\d[\d.]*)", line)
    amounts += re.findall(r"[(\[]([-\d., ]{1,60})[)\]] ?m?T\b", line)
    for found in _STATED.finditer(line):
        is_bare = not re.match(r"[^\W\d]", line[found.end() :]) and found["sign"].strip(" ,;")
        if found["before"] or found["after"] or (is_bare and not found[0].startswith(("h", "H"))):
            amounts.append(found["number"])
    return any(re.match(r"[-+0.,p ]*[1-9]", amount) for amount in amounts)


def _field_in_words(lines: Iterable[str]) -> Field | None:
    """None if the lines give several."""
    stated = {
        (found["axis"] or "z", _tesla(found["number"], unit))
        for line in lines
        for found in _STATED.finditer(line)
        if (unit := found["after"] or found["before"])
        and not NOT_A_READING.search(line[max(found.start() - 12, 0) : found.start()])
    }
    return as_field(dict(stated)) if len(dict(stated)) == len(stated) else None


def field_of_table(table: Table, log: Log) -> Field | None:
    """From a steady column such as B (T), or else from the text around the numbers."""
    components, hints = {}, []
    for column in table.numeric:
        if named := _COLUMN.fullmatch(column.name):
            low, middle, high = np.nanquantile(column.values, [0, 0.5, 1])
            scale = _COLUMN_UNITS.get(column.unit.lower(), 0)
            if scale and same_field(scale * high, scale * low):
                components[named[1] or "z"] = float(scale * middle)
            elif scale or low == high != 0:
                hints.append(column.heading)
    field = as_field(components) if components else _field_in_words(table.remarks)
    if field is None:
        doubt_field([*hints, *filter(speaks_of_a_field, table.remarks)], table.source, log)
    return field


def doubt_field(hints: Sequence[str], subject: str, log: Log) -> None:
    if hints:
        log.warnings.append(
            f"{subject} speaks of a magnetic field ({listed(list(map(quoted, hints)), most=3)}), "
            "but has no one reading in tesla, so none was used. Give `field` if there was one."
        )
