"""What a training set holds: a model, families of chains, and an instrument."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from statistics import fmean
from typing import Any, Self, TypeVar

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.spins.model.chain import MAX_SITES, Chain

MAX_CHAINS = 10_000_000
KINDS = ("lab", "varied", "paper", "ideal")
MODEL_KEYS = ("spin", "J2", "J3", "delta", "beta", "D", "E", "g", "field")

Range = tuple[float, float]
Table = TypeVar("Table")


@dataclass(frozen=True, kw_only=True)
class Family:
    """`count` chains, shared evenly between the lengths in `sites`.

    Each chain picks one range of `J` (meV) and draws every bond from it. `weak_links` and
    `dimerised` are the fractions of chains that have them.
    """

    count: int
    sites: Any
    J: Any
    weak_links: float = 0.0
    dimerised: float = 0.0
    resolution: float | None = None
    """The half-width in meV down to which the solver must be right. By default the instrument's."""

    def __post_init__(self) -> None:
        _whole("count", self.count, 1, MAX_CHAINS)
        sites = tuple(_whole("sites", n, 2, MAX_SITES) for n in _listed("sites", self.sites))
        ranges = _listed("J", self.J)
        ranges = ranges if isinstance(ranges[0], list | tuple) else [self.J]
        object.__setattr__(self, "sites", sites)
        object.__setattr__(self, "J", tuple(_range("J", each, 1e-4, 1e4) for each in ranges))
        _number("weak_links", self.weak_links, 0, 1)
        _number("dimerised", self.dimerised, 0, 1)
        if self.resolution is not None:
            _number("resolution", self.resolution, 1e-6, 1e4)


@dataclass(frozen=True, kw_only=True)
class Instrument:
    """How the chains are measured. A pair is a range, from which each measurement draws.

    Only "lab" takes the keys after `points`. Its defaults describe nanographene chains at 4.5 K.
    Heights are fractions of a site's full step.
    """

    kind: str = "lab"
    max_bias: float = 100.0
    points: int = 200
    temperature: float = 0.0
    modulation: float = 0.0
    width: Any = (1.0, 3.0)
    widening: Any = (0.0, 0.06)
    overshoot: Any = (0.0, 0.4)
    noise: Any = (0.002, 0.012)
    background: Any = (0.0, 0.03)
    pick_up: Any = (0.0, 0.08)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise HamfitError(f"kind is {self.kind!r}; choose one of {', '.join(KINDS)}.")
        _number("max_bias", self.max_bias, 1e-3, 100 if self.kind in ("paper", "ideal") else 1e5)
        _whole("points", self.points, 24, 4096)
        _number("temperature", self.temperature, 0, 1000)
        _number("modulation", self.modulation, 0, 1000)
        for name in ("width", "widening", "overshoot", "noise", "background", "pick_up"):
            low, high = {"width": (0, 1000), "pick_up": (-0.3, 0.5)}.get(name, (0, 1))
            object.__setattr__(self, name, _range(name, getattr(self, name), low, high))
        for key in fields(self)[3:]:
            if self.kind != "lab" and getattr(self, key.name) != key.default:
                raise HamfitError(f'{key.name} belongs to kind = "lab", not to "{self.kind}".')

    @property
    def bias(self) -> np.ndarray:
        return np.linspace(0, self.max_bias, self.points)


@dataclass(frozen=True, kw_only=True)
class TrainingRecipe:
    chains: tuple[Family, ...]
    instrument: Instrument = field(default_factory=Instrument)
    model: dict[str, float] = field(default_factory=dict)
    """Fixed arguments of `Chain`, the same at every bond or site."""
    seed: int = 0

    def __post_init__(self) -> None:
        _whole("seed", self.seed, 0, 2**63)
        _whole("The sum of the counts", self.count, 1, MAX_CHAINS)
        _known_keys("[model]", self.model, MODEL_KEYS)
        for name, value in self.model.items():
            _number(name, value, -1e4, 1e4)
        if self.instrument.kind == "varied" and self.model.keys() - {"spin", "delta", "beta"}:
            raise HamfitError(
                'kind = "varied" covers every energy scale, so [model] can fix no energy or '
                'field. Use kind = "lab".'
            )
        self.chain([1.0])

    @property
    def count(self) -> int:
        return sum(family.count for family in self.chains)

    @property
    def lengths(self) -> list[int]:
        return sorted({n for family in self.chains for n in family.sites[: family.count]})

    def total(self, of_one: Callable[[Self, int], float]) -> float:
        """The sum over all chains of what depends only on a chain's length."""
        each = {n: of_one(self, n) for family in self.chains for n in set(family.sites)}
        return sum(x.count * fmean(map(each.__getitem__, x.sites)) for x in self.chains)

    def chain(self, couplings: Any) -> Chain:
        arguments: dict[str, Any] = self.model
        return Chain(len(couplings) + 1, J=couplings, **arguments)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "TrainingRecipe":
        _known_keys("The recipe", stored, [key.name for key in fields(cls)])
        families = _listed("[[chains]]", stored.get("chains", []))
        parts: dict[str, Any] = {
            "chains": tuple(_built(Family, "[[chains]]", table) for table in families),
            "instrument": _built(Instrument, "[instrument]", stored.get("instrument", {})),
        }
        return cls(**stored | parts)

    @classmethod
    def read(cls, path: Path) -> "TrainingRecipe":
        try:
            return cls.from_dict(tomllib.loads(path.read_text("utf-8-sig")))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise HamfitError(f"{path} is not a TOML recipe: {error}.") from None
        except HamfitError as error:
            raise HamfitError(f"{path}: {error}") from None


def presets() -> dict[str, Path]:
    """The recipes that ship with the package."""
    return {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}


def _built(kind: type[Table], heading: str, table: Any) -> Table:
    keys = [key.name for key in fields(kind)]  # type: ignore[arg-type]
    _known_keys(heading, table, keys)
    if kind is Family and (missing := [key for key in keys[:3] if key not in table]):
        raise HamfitError(f"{heading} needs {' and '.join(missing)}.")
    return kind(**table)


def _known_keys(heading: str, table: Any, keys: Any) -> None:
    if not isinstance(table, dict):
        raise HamfitError(f"{heading} must be a table of keys and values, not {table!r}.")
    if unknown := table.keys() - set(keys):
        raise HamfitError(f"{heading} has no key {min(unknown)!r}. It takes {', '.join(keys)}.")


def _listed(name: str, value: Any) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    if not values:
        raise HamfitError(f"{name} is missing or empty.")
    return values


def _number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise HamfitError(f"{name} holds {value!r}; it must be a number from {low:g} to {high:g}.")
    return float(value)


def _whole(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise HamfitError(f"{name} is {value!r}; it must be a whole number from {low} to {high:,}.")
    return value


def _range(name: str, value: Any, low: float, high: float) -> Range:
    ends = [_number(name, end, low, high) for end in _listed(name, value)]
    if len(ends) > 2 or ends[0] > ends[-1]:
        raise HamfitError(f"{name} is {value!r}; it must be a number or a range, [low, high].")
    return ends[0], ends[-1]
