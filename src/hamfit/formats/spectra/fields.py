"""The magnetic field. Spectra at different fields are different measurements."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np

from hamfit.formats.tables.columns import Table

Field = float | tuple[float, float, float]
Key = TypeVar("Key")

TESLA = {"T": 1.0, "Tesla": 1.0, "tesla": 1.0, "mT": 1e-3, "kG": 0.1, "kOe": 0.1}
TESLA |= dict.fromkeys(("G", "Gs", "Gauss", "gauss", "Oe"), 1e-4)
# A supply's reading scatters by a few mT. 10 mT moves a level by 1 µeV, which no STM resolves.
_UNRESOLVED_T = 0.01
_DRIFT = 0.005
_AMOUNT = r"([+-]?\d{1,4}(?:[.,p]\d{1,6})?) ?(m?T)(?![A-Za-z\d/])"
_STATED = re.compile(rf"(?<![a-zA-Z])(?i:B_?(?P<axis>[xyz])?|field) ?[=:]? ?{_AMOUNT}")
_UNIT_FIRST = re.compile(r"[(\[](m?T)[)\]]\s?[=:,;]?\s?([+-]?\d[\d.,]*)")
_IN_A_NAME = re.compile(rf"(?<![\d.])(?!(?<=[^\W_])[+-]){_AMOUNT}")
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
    """As in site1_5T or 2p5T/site1."""
    found = _IN_A_NAME.findall(name)
    return _tesla(*found[-1]) if found else None


def field_in_words(lines: Iterable[str]) -> Field | None:
    """As in 'B = 5 T' or 'Field (T): 5', unless the lines give several."""
    lines = (_UNIT_FIRST.sub(r"= \2 \1", line[:500]) for line in lines)
    stated = {found for line in lines for found in _STATED.findall(line)}
    components = {axis.lower() or "z": _tesla(*amount) for axis, *amount in stated}
    return as_field(components) if len(components) == len(stated) else None


def field_of_table(table: Table) -> Field | None:
    """From a steady column such as B (T), or else from a title."""
    components = {}
    for column in table.numeric:
        if named := _COLUMN.fullmatch(column.name):
            scale = (
                TESLA.get(column.unit, 0) if column.unit[:1] != "G" else 0
            )  # G is a conductance.
            low, middle, high = np.nanquantile(column.values, [0, 0.5, 1]) * scale
            if scale and same_field(high, low):
                components[named[1] or "z"] = float(middle)
    return as_field(components) if components else field_in_words(t for _, t in table.titles)
