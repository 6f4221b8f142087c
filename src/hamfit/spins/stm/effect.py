"""What an effect is: anything besides the Hamiltonian that shapes a spectrum.

Site n shows the curves of every `Curve`, plus its gain times the steps whose transform is

    Π Kernel · Mixing[ Σ_f w_nf exp(−iE_f t) Π Profile_f (1 + Σ Correction_f) + Σ Process ].

Spectra are scaled to rise by about one, and energies count in units of the measurement's own
energy scale, so that no prior prefers a unit or a range.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arguments import number
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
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
MAX_STATED_GAP = 100.0
NUDGE = 1e-7
_LEEWAY_OF_THEORY = 0.3


@dataclass(frozen=True)
class Prior:
    spread: ArrayLike
    """The standard deviation for each number, or its ceiling if `learnt`."""
    mean: ArrayLike = 0.0
    max_step: ArrayLike = 0.5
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
    weights: tuple[float, ...] | Literal["free"] | None = None
    """Each site's share in a spectrum that is a sum over them."""
    without: tuple[str, ...] = ()
    """The names of effects that are switched off."""

    def __post_init__(self) -> None:
        for name in ("tip_gap", "sample_gap"):
            check_condition(name, getattr(self, name) or 0, MAX_STATED_GAP, "meV")


def check_condition(name: str, value: float, limit: float, unit: str) -> None:
    if not 0 <= number(name, value) <= limit:
        raise HamfitError(f"The {name} is {value:g} {unit}; it must be from 0 to {limit:g} {unit}.")


@dataclass(frozen=True, eq=False)
class Setting:
    """What priors may depend on."""

    detail: Detail
    grid: Grid
    n_sites: int
    stated: Stated
    peak: float
    """The likely height of a zero-bias peak, which is 0 where none can occur."""
    offset_unknown: bool = False
    """Whether the data could neither show a bias offset nor cancel it."""
    tells_foreign: bool = False
    """Whether the sites suffice to tell a foreign feature from a level that the model lacks."""
    few_levels: bool = False
    """Whether these are one or two spins, whose tunnelling is cheap to work out in full."""
    uneven_overshoot: bool = False
    """Whether steps differ in their overshoot, as large spins' do, and theory is affordable."""
    found: Values = field(default_factory=dict)
    """First values of the effects that enter only by their evidence."""

    @property
    def leeway(self) -> float:
        """The factor on free corrections, of which a full theory needs less."""
        return _LEEWAY_OF_THEORY if self.few_levels else 1.0

    @property
    def has_third_order(self) -> bool:
        wanted = self.stated.third_order or self.few_levels or self.uneven_overshoot
        return wanted and self.detail != "rough" and "third_order" not in self.stated.without


@dataclass(frozen=True, eq=False)
class Candidates:
    """The forms that an absent effect might take, each as a curve with a Gaussian prior height."""

    curves: Array
    """Site × candidate × bias. One row stands for all sites."""
    spread: float
    odds: float
    """The prior odds that any of them is there."""
    values: Callable[[int, float], Values]
    """The effect's first values, from a candidate's index and height."""
    mean: float = 0.0


class Effect:
    name: ClassVar[str]
    """As users spell it."""
    numbers: tuple[str, ...] = ()
    """Its keys in `Values`. It acts wherever the first is there."""
    depends_on: ClassVar[tuple[str, ...]] = ()
    """Other effects' numbers that it uses."""
    least_detail: ClassVar[Detail] = "physical"
    is_needed: ClassVar[bool] = False
    """Whether there would be no spectrum without it."""
    odds: ClassVar[float] = 1.0
    """Below 1 for a rare effect, which a fit drops again if its first number comes out as zero."""

    def priors(self, setting: Setting) -> dict[str, Prior]:
        """For its numbers, or none where it cannot occur."""
        return {}

    def odd_priors(self, signal: "Signal", setting: Setting) -> dict[str, float]:
        """The spreads of single numbers that are fitted to the polarities' difference."""
        return {}

    def is_in(self, values: Values) -> bool:
        return not self.numbers or self.numbers[0] in values

    def candidates(self, signal: "Signal", setting: Setting) -> Candidates | None:
        """For an effect that enters a fit only by its evidence."""
        return None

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

    def decay(self, conditions: Conditions, values: Values) -> tuple[float, float]:
        """A rate and a variance: it falls at least as exp(−rate × t − variance × t²/2)."""
        return 0.0, 0.0


class Process(Effect):
    """Tunnelling beyond the plain steps. Its transform is polarity × site × time."""

    def value(self, at: "Signal", values: Values) -> Array:
        raise NotImplementedError

    def slopes(self, at: "Signal", values: Values) -> Iterator[tuple[str, int, Array]]:
        for name, index, nudged in nudges(values, (*self.numbers, *self.depends_on)):
            yield name, index, (self.value(at, nudged) - at.processes[self]) / NUDGE


class Curve(Effect):
    """Curves that are added to the spectra, each times one of its numbers."""

    def shapes(self, grid: Grid, values: Values) -> Values:
        """By the name of their height, as bias or as number × bias."""
        raise NotImplementedError

    def odd(self, grid: Grid, values: Values) -> Array | float:
        """What it adds at positive bias and takes away at negative."""
        return 0.0

    def value(self, at: Grid, values: Values) -> Array:
        shapes = self.shapes(at, values).items()
        return sum((values[name] @ np.atleast_2d(x) for name, x in shapes), np.zeros(1))

    def slopes(self, at: Grid, values: Values) -> Iterator[tuple[str, int, Array]]:
        """By the numbers that are no heights."""
        others = tuple(set(self.numbers) - self.shapes(at, values).keys())
        here = self.value(at, values) if others else 0
        for name, index, nudged in nudges(values, others):
            yield name, index, (self.value(at, nudged) - here) / NUDGE
