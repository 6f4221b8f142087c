"""What the recipes of all commands share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from hamfit.api.options import options_of
from hamfit.api.recipes.site_advice import on_top_of
from hamfit.core.errors import HamfitError
from hamfit.core.options import Group
from hamfit.core.progress import Progress
from hamfit.core.results import Result
from hamfit.core.wording import Wording
from hamfit.runtime.batch import Analysis

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass(frozen=True)
class Recipe:
    """A command's options as they were typed, and what it does with them."""

    verb: ClassVar[str]
    typed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def given(self) -> dict[str, Any]:
        """The command's own options, where they differ from their defaults."""
        given = {}
        for name, option in options_of(self.verb).items():
            value = self.typed.get(name)
            if value is not False and value not in (None, (), [], option.default):
                given[name] = value
        return given

    def keywords(self, group: Group) -> dict[str, Any]:
        """The values of those options of `group` that were given."""
        given = self.given
        return {
            x.name: x.parse(given[x.name]) for x in group.taken_by(self.verb) if x.name in given
        }

    def mismatches(self, **implied: str) -> list[str]:
        """A sentence for each option that its `only_with` choice rules out, or needs and lacks."""
        given, faults = self.given | implied, []
        for name, option in options_of(self.verb).items():
            for choice, values in option.only_with.items():
                if name in given and given.get(choice) not in values:
                    wanted = " or ".join(f"`{choice}={value}`" for value in values)
                    faults.append(f"`{name}` goes with {wanted} and no other {choice}.")
                elif option.required and name not in given and given.get(choice) in values:
                    faults.append(f"`{name}` is needed with `{choice}={given[choice]}`.")
        return faults


class FileRecipe(Recipe, ABC):
    """The recipe of a command that reads files and gives a result."""

    @abstractmethod
    def read(self, path: Path) -> Any: ...

    @abstractmethod
    def solve(self, data: Any, progress: Progress) -> Result: ...

    def check(self, data: Any) -> None:
        """Refuse, quickly and all at once, what `solve` would find missing."""
        if faults := self.mismatches():
            raise HamfitError(" ".join(faults))

    def analysis(self, wording: Wording) -> Analysis:
        flags = {options_of(self.verb)[name].flag: value for name, value in self.given.items()}
        return Analysis(self.verb, self._read_all, self._solve_and_advise, flags, wording)

    def portable(self, data: Any) -> Self:
        """With the files that its options name read, for a machine that does not have them."""
        return self

    def _read_all(self, *paths: Path) -> tuple[Self, Any]:
        data = self.read(*paths)
        return self.portable(data), data

    def _solve_and_advise(self, read: tuple[Self, Any], progress: Progress) -> Result:
        recipe, data = read
        return on_top_of(self.given, recipe.solve(data, progress))
