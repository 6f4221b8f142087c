"""Read a regime's options in units with ħ²/m = 1, and tell all that is wrong at once."""

from collections.abc import Callable

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.particles.units import Units, split

_EXAMPLES = {
    "temperature": "such as 100nK, or kT with no units",
    "atoms": "counted within the picture",
    "scattering_length": "such as 100a0",
    "transverse_frequency": "that of the trap along the directions that were integrated over",
}


class Given:
    """Within `with`, a missing or unusable option reads as 1. They are all raised at its end."""

    def __init__(self, regime: object, units: Units, dimensions: int = 3) -> None:
        self.regime, self.units, self.hidden = regime, units, 3 - dimensions
        self.faults: list[str] = []

    def __enter__(self) -> "Given":
        return self

    def __exit__(self, *_: object) -> None:
        if self.faults:
            raise HamfitError(" ".join(self.faults))

    def temperature(self) -> float:
        return self._energy("temperature")

    def transverse_frequency(self) -> float:
        """Zero if no axis is hidden."""
        return self._energy("transverse_frequency") if self.hidden else 0.0

    def atoms(self) -> float:
        return self._read("atoms", _number)

    def scattering_length(self) -> float:
        return self._read("scattering_length", self._atomic_length, least=-np.inf)

    def _energy(self, name: str) -> float:
        return (
            self._read(name, lambda v: self.units.convert(v, "energy", name.replace("_", " ")))
            / self.units.kinetic
        )

    def _atomic_length(self, value: float | str) -> float:
        number, unit = split(value, "length")
        if number and not unit and self.units.length not in (None, "bohr"):
            raise HamfitError(
                f"Give the scattering length with its unit, such as {number:g}a0 or {number:g}nm."
            )
        return self.units.convert(value, "length", "scattering length")

    def _read(self, name: str, convert: Callable[[float | str], float], least: float = 0) -> float:
        if (given := getattr(self.regime, name)) is None:
            self.faults.append(f"Pass `{name}`, {_EXAMPLES[name]}.")
            return 1.0
        try:
            if least < (value := convert(given)) < np.inf:
                return value
            self.faults.append(f"The `{name}` must be positive, not {given!r}.")
        except HamfitError as fault:
            self.faults.append(f"`{name}`: {fault}")
        return 1.0


def _number(value: float | str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise HamfitError(f"{value!r} is not a number.") from None
