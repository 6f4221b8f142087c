"""What a kind of result puts in the frame.

The module `report/<result.kind>.py` has a function `describe(result) -> Content`. All text is
plain: the frame escapes it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hamfit.core.results import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure, shown in the report and saved as `name`.png and `name`.pdf."""

    name: str
    draw: Callable[[], "Figure"]
    """Called under the report's style. Begin with `style.new_figure`."""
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
