"""What every route to a potential gives, in units with ħ²/m = 1."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Case, Check, Rule, run_checks
from hamfit.particles.inversion.regions import Grid, core_of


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
    """Empty if the level means nothing to the user."""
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
    shifts: tuple[Array, ...] = ()
    """What each systematic doubt does to V − E at one standard deviation. `error` lacks them."""
    checks: tuple[Check, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def sound(self) -> bool:
        return all(check.passed for check in self.checks)

    def checked(self, rules: Iterable[Rule[Case]], case: Case) -> "Inversion":
        return replace(self, checks=(*self.checks, *run_checks(rules, case)))

    def widened(self, *shifts: Array | float) -> "Inversion":
        return replace(
            self,
            shifts=(
                *self.shifts,
                *(
                    np.nan_to_num(s + np.zeros(self.error.shape), posinf=0, neginf=0)
                    for s in shifts
                ),
            ),
        )

    def warned(self, warning: str) -> "Inversion":
        return replace(self, warnings=(*self.warnings, warning))

    def doubt(self, grid: Grid) -> float:
        """The error that four fifths of the cloud stay under."""
        errors = np.nan_to_num(self.error[core_of(self.density, grid)], nan=1e300)
        return float(np.quantile(errors, 0.8))
