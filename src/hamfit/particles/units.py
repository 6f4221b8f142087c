"""Laboratory units, and the factors that turn them into units with ħ²/m = 1."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import constants as si

from hamfit.core.density import PIXELS
from hamfit.core.errors import HamfitError
from hamfit.core.options import DECIMAL_COMMA

Quantity = float | str
"""A bare number in the units of the data, or text such as "100 nK"."""

# Errors are carried to first order.
_MAX_ERROR = 0.5
# In kg. It stands in where none is given, and is so heavy that the particle is classical.
_BEAD_MASS = 1e-15
_BOHR = si.value("Bohr radius")
_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}


def _prefixed(base: str, size: float, prefixes: str) -> dict[str, float]:
    return {prefix + base: _PREFIXES[prefix] * size for prefix in ("", *prefixes)}


SIZES = {
    "length": _prefixed("m", 1, "pnum") | {"cm": 0.01, "angstrom": 1e-10, "bohr": _BOHR},
    "energy": _prefixed("K", si.k, "pnum")
    | _prefixed("Hz", si.h, "kMG")
    | _prefixed("eV", si.e, "pnum")
    | {"hartree": si.value("Hartree energy"), "J": 1.0},
    "mass": {"kg": 1.0, "u": si.atomic_mass, "me": si.m_e},
    "time": _prefixed("s", 1, "pnum") | {"fs": 1e-15},
}
_ALIASES = {
    **dict.fromkeys(("å", "ang", "angstroms", "ångström"), "angstrom"),
    **dict.fromkeys(("a0", "a_0", "bohrs"), "bohr"),
    **dict.fromkeys(("micron", "microns", "micrometre", "micrometer", "mum"), "um"),
    **dict.fromkeys(("ha", "eh", "hartrees"), "hartree"),
    **dict.fromkeys(("amu", "da"), "u"),
    **dict.fromkeys(("m_e", "m0", "electron"), "me"),
}
# In u. Any other isotope is given by its mass.
_ATOMS = {
    "H1": 1.007825, "He3": 3.016029, "He4": 4.002603, "Li6": 6.015123, "Li7": 7.016003,
    "Na23": 22.98977, "K39": 38.96371, "K40": 39.96400, "K41": 40.96183, "Cr52": 51.94051,
    "Rb85": 84.91179, "Rb87": 86.90918, "Sr84": 83.91342, "Sr87": 86.90888, "Sr88": 87.90561,
    "Cs133": 132.9055, "Dy162": 161.9268, "Dy164": 163.9292, "Er166": 165.9303,
    "Er168": 167.9324, "Yb171": 170.9363, "Yb174": 173.9389,
}  # fmt: skip
_FERMIONS = "He3", "Li6", "K40", "Sr87", "Yb171"


def unit_name(text: str, kind: str) -> str:
    """The usual spelling of a unit of this kind."""
    plain = re.sub("[µμ]", "u", text.strip())
    plain = _ALIASES.get(plain.lower(), plain)
    matches = [name for name in SIZES[kind] if name.lower() == plain.lower()]
    if plain in SIZES[kind] or (matches and plain[0] not in "mM"):
        return plain if plain in SIZES[kind] else matches[0]
    raise HamfitError(f"{text!r} is not a unit of {kind}. Use one of {', '.join(SIZES[kind])}.")


def common_length(own: str | None, *stated: str | None) -> str | None:
    """The data's own unit of length, or the one stated for them."""
    if own == PIXELS:
        if any(stated):
            raise HamfitError("The positions are in pixels. Pass `pixel_size`, such as 2.5um.")
        return own
    units = sorted({unit_name(name, "length") for name in (own, *stated) if name})
    if len(units) > 1:
        raise HamfitError(f"There are two units of length, {' and '.join(units)}. Keep one.")
    return next(iter(units), None)


def split(quantity: Quantity, kind: str) -> tuple[float, str | None]:
    """The number, and its unit if it has one."""
    text = str(quantity).strip()
    if kind == "mass":
        atom = re.sub(r"^(\d+)([A-Za-z]+)$", r"\2\1", re.sub(r"[-\s]", "", text)).capitalize()
        if atom in _ATOMS or text.lower() == "electron":
            return (_ATOMS[atom], "u") if atom in _ATOMS else (1.0, "me")
    if (number := re.match(r"[-+\d,]+", text)) and DECIMAL_COMMA.fullmatch(number[0]):
        text = text.replace(",", ".", 1)
    found = re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d]\w*)?", text)
    if not found or abs(float(found[1])) == float("inf"):
        examples = {"mass": "Rb87, electron or 0.067me", "energy": "100nK or 200Hz"}
        raise HamfitError(
            f"{text!r} is not a valid {kind}. Write a number, with its unit if it has one, "
            f"such as {examples.get(kind, '2.5um')}."
        )
    return float(found[1]), found[2] and unit_name(found[2], kind)


@dataclass(frozen=True)
class Units:
    """The units of one fit. With no `length`, ħ = 1 and all numbers are bare."""

    mass: float
    """In kg, or bare."""
    length: str | None = None
    energy: str | None = None
    thermal_energy: float = np.nan
    """In J, if the unit of energy is kT."""

    @classmethod
    def classical(cls, length: str, energy: str | None, temperature: Quantity | None) -> "Units":
        """For a particle of no stated mass."""
        value, unit = split(temperature or "1nK", "energy")
        thermal_energy = (value if value > 0 else 1) * SIZES["energy"][unit or "K"]
        energy = "kT" if energy in (None, "kT") else unit_name(str(energy), "energy")
        return cls(_BEAD_MASS, unit_name(length, "length"), energy, thermal_energy)

    def size(self, kind: str, unit: str) -> float:
        return self.thermal_energy if unit == "kT" else SIZES[kind][unit]

    @classmethod
    def of(cls, mass: Quantity | None, length: str | None, energy: str | None) -> "Units":
        value, unit = (1.0, None) if mass is None else split(mass, "mass")
        if not value > 0:
            raise HamfitError(f"The mass must be positive, not {mass}.")
        if length is None:
            if unit or energy:
                raise HamfitError(
                    "The positions have no unit, so the energy cannot have one. Pass "
                    "`length_unit`, or head the column like x_um."
                )
            return cls(value)
        length = unit_name(length, "length")
        atomic = length in ("bohr", "angstrom")
        if not unit and not atomic:
            raise HamfitError(
                f"The positions are in {length}, so the mass needs a unit too. "
                "Pass `mass`, such as Rb87, electron, 0.067me or 23u."
            )
        kilograms = value * SIZES["mass"][unit or "me"]
        default = "hartree" if atomic else "meV" if kilograms < 100 * si.m_e else "Hz"
        return cls(kilograms, length, unit_name(energy or default, "energy"))

    @property
    def kinetic(self) -> float:
        """ħ²/m, in energy × length²."""
        if self.length is None or self.energy is None:
            return 1 / self.mass
        area = SIZES["length"][self.length] ** 2
        return si.hbar**2 / self.mass / area / self.size("energy", self.energy)

    @property
    def hertz(self) -> float:
        """The frequency, in Hz, of one unit of energy. With no units, the angular frequency."""
        return 1.0 if self.energy is None else self.size("energy", self.energy) / si.h

    def convert(self, quantity: Quantity, kind: str, name: str) -> float:
        """A length or an energy in this fit's units."""
        value, unit = split(quantity, kind)
        own = self.length if kind == "length" else self.energy
        if unit and not own:
            raise HamfitError(
                f"The {name} is in {unit}, but the positions have no unit. Pass `length_unit`, "
                "or give bare numbers throughout."
            )
        if own and not unit and kind == "energy" and own != "hartree":
            raise HamfitError(
                f"Give the {name} with its unit, such as {value:g}nK, {value:g}K or {value:g}Hz."
            )
        return value * SIZES[kind][unit] / self.size(kind, own) if unit and own else value

    def relative_error(self, error: Quantity, value: Quantity, kind: str, name: str) -> float:
        """`error` is a percentage, such as "5%", or a quantity like `value`."""
        text = str(error).strip()
        if text.endswith("%") or kind == "number":
            number, unit = split(text.removesuffix("%"), "length")
            share = np.nan if unit else number / (100 if text.endswith("%") else float(value))
        else:
            share = self.convert(error, kind, name) / self.convert(value, kind, name)
        if not 0 <= share <= _MAX_ERROR:
            raise HamfitError(
                f"`{name}_error` runs from 0 to {_MAX_ERROR:.0%} of the value, not {error!r}."
            )
        return share

    @property
    def of_atoms(self) -> bool:
        """Whether these are the units of a cloud of atoms."""
        return self.length is not None and 0.9 < self.mass / si.atomic_mass < 300

    @property
    def of_fermions(self) -> bool | None:
        """None unless the isotope was named."""
        named = {mass * si.atomic_mass: name in _FERMIONS for name, mass in _ATOMS.items()}
        return named.get(self.mass)

    def clock(self, time_unit: str | None) -> float:
        """ħ/m, in length² per unit of time."""
        if (self.length is None) != (time_unit is None):
            raise HamfitError(
                "Positions and times need units together, or neither. Pass `length_unit` and "
                "`time_unit`."
            )
        if self.length is None or time_unit is None:
            return 1 / self.mass
        seconds = SIZES["time"][unit_name(time_unit, "time")]
        return si.hbar / self.mass * seconds / SIZES["length"][self.length] ** 2
