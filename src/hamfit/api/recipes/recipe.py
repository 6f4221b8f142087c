"""What the recipes of both halves share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, get_args, get_type_hints

from hamfit.core.progress import Progress
from hamfit.core.results import Result

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """How to read one kind of measurement, and how to fit it."""

    example: ClassVar[Path]
    """A simulated measurement that ships with the package."""

    @classmethod
    def option_types(cls) -> dict[str, Any]:
        """The type of each option's value, where one is given."""
        hints = get_type_hints(cls)
        del hints["example"]
        return {k: get_args(x)[0] if type(None) in get_args(x) else x for k, x in hints.items()}

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """From all of a command's options, of which the recipe takes its own."""
        own = {k: kind for k, kind in cls.option_types().items() if options.get(k) is not None}
        return cls(**{k: Path(options[k]) if x is Path else options[k] for k, x in own.items()})

    @abstractmethod
    def read(self, path: Path) -> Any: ...

    @abstractmethod
    def solve(self, data: Any, progress: Progress) -> Result: ...
