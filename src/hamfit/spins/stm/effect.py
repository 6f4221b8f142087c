"""What an effect is: anything besides the Hamiltonian that shapes a spectrum.

Site n shows the curves of every `Curve`, plus its gain times the steps whose transform is

    Π Kernel · Mixing[ Σ_f w_nf exp(−iE_f t) Π Profile_f (1 + Σ Correction_f) + Σ Process ].

Spectra are scaled to rise by about one, and energies count in units of the measurement's own
energy scale, so that no prior prefers a unit or a range.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.spins.stm.grid import Conditions, Grid

if TYPE_CHECKING:
    from hamfit.spins.stm.signal import Lines, Signal

Values = dict[str, Array]
"""The effects' numbers by name: flat where sites share them, and else site × number."""
Detail = Literal["rough", "physical", "full"]
"""The few effects that a search needs; all with a physical meaning; and free corrections too."""
ANY = 30.0
"""The spread of a number that the data alone decide."""
NUDGE = 1e-7


@dataclass(frozen=True)
class Prior:
    spread: ArrayLike
    """The standard deviation for each number, or its ceiling if `learnt`."""
    mean: ArrayLike = 0.0
    max_step: float = 0.5
    """Infinite where it is solved in closed form."""
    learnt: bool = False
    """Whether the data decide how much of `spread` is used."""
    at_each_site: bool = False


@dataclass(frozen=True)
class Stated:
    """What the user says of a measurement. Gaps are in meV, and None leaves them to the data."""

    tip_gap: float | None = None
    sample_gap: float | None = None
    third_order: bool = False
    """Whether the overshoot and the zero-bias peak come from theory."""
    without: tuple[str, ...] = ()
    """The names of effects that are switched off."""


@dataclass(frozen=True, eq=False)
class Setting:
    """What priors may depend on."""

    detail: Detail
    grid: Grid
    stated: Stated
    elastic: bool
    """Whether a zero-bias peak can occur."""
    blind: bool = False
    """Whether the steps are too few to show a bias offset."""
    found: Values = field(default_factory=dict)
    """First values of the effects that enter only by their evidence."""


class Effect:
    name: ClassVar[str]
    """As users spell it."""
    numbers: ClassVar[tuple[str, ...]] = ()
    """Its keys in `Values`. It acts wherever the first is there."""
    least_detail: ClassVar[Detail] = "physical"
    is_needed: ClassVar[bool] = False
    """Whether there would be no spectrum without it."""

    def priors(self, setting: Setting) -> dict[str, Prior]:
        """For its numbers, or none where it cannot occur."""
        return {}

    def value(self, at: Any, values: Values) -> Any:
        raise NotImplementedError

    def slopes(self, at: Any, values: Values) -> Iterator[tuple[str, int, Array]]:
        """The derivative of `value` by each number: by differences, unless it knows better."""
        here = self.value(at, values)
        for name, index, nudged in nudges(values, self.numbers):
            yield name, index, (self.value(at, nudged) - here) / NUDGE

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        """What a result reports of it, with units."""
        return {}

    def note(self, estimates: dict[str, Estimate]) -> str:
        """What a user should be told of it, given its `quantities` with their errors."""
        return ""


def nudges(values: Values, names: tuple[str, ...]) -> Iterator[tuple[str, int, Values]]:
    """The values with each number moved in turn. One that sites have is moved at all of them."""
    for name in filter(values.__contains__, names):
        for index, unit in enumerate(np.eye(values[name].shape[-1])):
            yield name, index, values | {name: values[name] + NUDGE * unit}


class Mixing(Effect):
    """A linear map of the weights, as ... × site × level."""

    def value(self, at: Array, values: Values) -> Array:
        raise NotImplementedError


class Profile(Effect):
    """A factor of each level's transform, as level × time."""

    def value(self, at: "Lines", values: Values) -> Array:
        raise NotImplementedError

    def duration(self, at: "Lines", values: Values) -> float:
        """The time after which it is negligible."""
        return np.inf

    def log_slopes(self, at: "Lines", values: Values) -> dict[str, tuple[Array, Array]]:
        """Of its logarithm, as a factor for each number × level, times one for level × time.

        Under "position" comes the derivative by the levels' energy coordinate.
        """
        return {}


class Correction(Effect):
    """Functions of time that are added to the line shape, in proportion to its numbers."""

    powers: ClassVar[slice] = slice(2)
    """Each function has one number for each of these powers of the energy coordinate."""

    def functions(self, conditions: Conditions, times: Array) -> Array:
        raise NotImplementedError


class Kernel(Effect):
    """A factor that all levels share, as time or as site × time."""

    def value(self, at: "Signal", values: Values) -> Array:
        raise NotImplementedError


class Process(Effect):
    """Tunnelling beyond the plain steps. Its transform is polarity × site × time."""

    def value(self, at: "Signal", values: Values) -> Array:
        raise NotImplementedError


class Curve(Effect):
    """Curves that are added to the spectra, each times one of its numbers."""

    def shapes(self, grid: Grid, values: Values) -> Values:
        """By the name of their height, as bias or as number × bias."""
        raise NotImplementedError

    def value(self, at: Grid, values: Values) -> Array:
        shapes = self.shapes(at, values).items()
        return sum((values[name] @ np.atleast_2d(x) for name, x in shapes), np.zeros(1))

    def slopes(self, at: Grid, values: Values) -> Iterator[tuple[str, int, Array]]:
        """By the numbers that are no heights."""
        others = tuple(set(self.numbers) - self.shapes(at, values).keys())
        here = self.value(at, values) if others else 0
        for name, index, nudged in nudges(values, others):
            yield name, index, (self.value(at, nudged) - here) / NUDGE
