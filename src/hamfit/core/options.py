"""What an option is. The command line, the page and the manual are all made from declarations."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from hamfit.core.errors import HamfitError

# 0,125 and 4,5 are decimals, but 29,000 may as well be thousands.
DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d*,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Option:
    """One option, named as its keyword in Python."""

    name: str
    type: Callable[[str], Any]
    """str, int, float, bool, Path, or a parser whose ValueError says what it takes."""
    label: str
    """Beside its control on the page, and for its name in the page's messages."""
    help: str
    unit: str = ""
    metavar: str = ""
    """Stands for the value in `--help`, where the unit or the choices do not."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The label of each value."""
    default: Any = None
    """What the Python verb assumes. It is only shown, never passed."""
    least: int | None = None
    most: int | None = None
    verbs: tuple[str, ...] = ()
    """The commands that take it, if not all those of its group."""
    only_with: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The choices that it goes with, such as {"regime": ("thermal",)}."""
    required: bool = False
    """Whether those choices need it."""
    repeated: bool = False
    """Its flag may be given several times, and its value is then a list."""
    advanced: bool = False
    """The page folds it away until it is used."""
    spelling: str = ""
    """Its flag, if that does not follow from the name."""

    @property
    def flag(self) -> str:
        return self.spelling or f"--{self.name.replace('_', '-')}"

    @property
    def placeholder(self) -> str:
        return self.metavar or "|".join(self.choices) or self.unit.upper() or "N"

    def parse(self, typed: Any) -> Any:
        """The keyword's value, from text as it was typed."""
        if self.repeated and isinstance(typed, list | tuple):
            return [self._parse_one(text) for text in typed]
        return [self._parse_one(typed)] if self.repeated else self._parse_one(typed)

    def _parse_one(self, typed: Any) -> Any:
        text = str(typed)
        try:
            if self.choices and text not in self.choices:
                raise ValueError(" or ".join(self.choices))
            if self.type is bool:
                return text.lower() == "true"
            return self._number(text.strip()) if self.type in (int, float) else self.type(text)
        except ValueError as wanted:
            raise HamfitError(f"`{self.name}` takes {wanted}, not {text!r}.") from None

    def _number(self, text: str) -> float:
        wanted = "a whole number" if self.type is int else "a number"
        try:
            value = self.type(text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text)
        except ValueError:
            value = math.nan
        if not -math.inf < value < math.inf:
            raise ValueError(f"{wanted} in {self.unit}" if self.unit else wanted)
        if self.least is not None and value < self.least:
            raise ValueError(f"{wanted} from {self.least} up")
        if self.most is not None and value > self.most:
            raise ValueError(f"{wanted} up to {self.most}")
        return value


class Group:
    """Options that go to one function together, and stand together on the page."""

    def __init__(self, title: str, verbs: tuple[str, ...], *options: Option) -> None:
        self.title, self.verbs, self.options = title, verbs, options

    def __getitem__(self, name: str) -> Option:
        return {option.name: option for option in self.options}[name]

    def taken_by(self, verb: str) -> list[Option]:
        return [x for x in self.options if verb in self.verbs and verb in (x.verbs or self.verbs)]
