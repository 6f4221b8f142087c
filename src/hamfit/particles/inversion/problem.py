"""What every route to a potential takes and gives, in units with ħ²/m = 1."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hamfit.core.arrays import Array
from hamfit.particles.numerics.states import Interaction


@dataclass(frozen=True)
class Physics:
    """How the potential shapes the density. With nothing set, one particle in one state."""

    state: int | None = None
    thermal_energy: float | None = None
    interaction: Interaction | None = None
    thomas_fermi: bool = False
    electrons: int | None = None
    known: Callable[[Array], Array] | None = None
    """A first guess of the potential, which holds its cusps and singularities."""
    charge: float = 0.0
    """Of a nucleus at the centre of a sphere, which `known` includes."""
    charge_stated: bool = False

    @property
    def one_orbital(self) -> bool:
        return self.thermal_energy is None and (self.electrons or 1) <= 2

    @property
    def may_have_nodes(self) -> bool:
        return self.one_orbital and self.interaction is None and self.electrons is None


@dataclass(frozen=True)
class Inversion:
    """A potential on the data's grid, up to a constant."""

    method: str
    potential: Array
    error: Array
    """One standard deviation, with the mean over the cloud removed. NaN where unknown."""
    density: Array
    """Of the fitted model, before blur and background."""
    rebuilt: Array | None = None
    """What the fitted model says was measured."""
    noise: Array | None = None
    level: float = np.nan
    level_name: str = "energy"
    constant: str = ""
    """How the constant was set, if it is not free."""
    state: int | None = None
    scale: float = 0.0
    """The energy against which the error is judged."""
    project: Callable[[Array], Array] | None = None
    """Gives the covariance of weighted sums of the potential, one per row of weights."""
    background: tuple[float, float] | None = None
    flawless: Array | None = None
    """`density` without the errors of the solver that computed the data, if it made any."""
    walls: dict[int, tuple[float, float]] = field(default_factory=dict)
    """The position and error of each hard wall, by its side."""
    faults: tuple[str, ...] = ()
    """Reasons not to trust the result."""
    warnings: tuple[str, ...] = ()
