"""What a kind of result puts in the frame.

The module `report/<result.kind>.py` has a function `describe(result) -> Content`. All text is
plain: the frame escapes it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from hamfit.core.results import Result, Table

if TYPE_CHECKING:
    from hamfit.report.sketch import Sketch


@dataclass(frozen=True)
class Plot:
    """A figure, shown in the report and saved as `name`.png and `name`.pdf."""

    name: str
    draw: Callable[[], "Sketch"]
    caption: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    plots: Sequence[Plot] = ()
    table: Table | None = None
    """Cells are shown as they are, so format the numbers."""


@dataclass(frozen=True)
class Content:
    title: str
    """Such as "Spin chain of 12 sites"."""
    headline: dict[str, str]
    """A few figures by label, shown with the verdict."""
    sections: Sequence[Section]
    texts: Mapping[str, str] = field(default_factory=dict)
    """Further files of the result's folder, by name."""

    @property
    def plots(self) -> list[Plot]:
        return [plot for section in self.sections for plot in section.plots]


def describe(result: Result) -> Content:
    if result.kind == Result.kind:
        return Content("No result", {}, ())
    return import_module(f"hamfit.report.{result.kind}").describe(result)
