"""Kohn-Sham electrons."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.particles.electrons.law import KohnShamLaw
from hamfit.particles.regimes.law import Law, Regime
from hamfit.particles.units import Units


@dataclass(frozen=True, eq=False)
class Electrons(Regime):
    """Kohn-Sham electrons in 1D or in a sphere, in atomic units.

    The external potential is a nucleus at the origin, plus `external`: a function, or a pair of
    positions and values. `interaction` is "coulomb" (the default in a sphere), "exponential",
    "soft-coulomb" or "none". An `ionisation_energy` fixes the potential's constant exactly.
    """

    name: ClassVar[str] = "electrons"
    meaning: ClassVar[str] = "Kohn-Sham electrons"
    count: int
    _: KW_ONLY
    nuclear_charge: float | None = None
    external: Callable[[Array], Array] | tuple[Any, Any] | None = None
    interaction: str | None = None
    ionisation_energy: float | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.count <= 60 and self.count == int(self.count)):
            raise HamfitError(f"The electrons number from 1 to 60, not {self.count}.")
        object.__setattr__(self, "count", int(self.count))
        if self.nuclear_charge is not None and not 0 <= self.nuclear_charge <= 120:
            raise HamfitError(f"The nuclear charge is 0 to 120, not {self.nuclear_charge}.")

    @property
    def particles(self) -> float:
        return self.count

    def law(self, units: Units, dimensions: int) -> Law:
        return KohnShamLaw(self.count)

    def to_dict(self) -> dict[str, Any]:
        """The result holds the external potential as an array."""
        return Regime.to_dict(replace(self, external=None))
