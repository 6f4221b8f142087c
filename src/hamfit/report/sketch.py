"""A figure as plain data, laid out for any width.

`editable.py` turns a sketch into ordinary Matplotlib axes. `flat.py` draws the same several times
faster, for the reports.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arrays import Array
from hamfit.report.glyphs import width_of
from hamfit.report.style import INK

FONT, SMALL = 8.0, 7.0
"""In points."""
# In inches: a tick, a line of text, a legend's sample with its spaces, and a colour scale.
TICK, LINE, SAMPLE, KEY = 0.035, 0.16, 0.42, 0.5


@dataclass(frozen=True, eq=False)
class Line:
    x: Array
    y: Array
    style: dict[str, Any]
    """The keywords of Matplotlib's `Line2D`. With a `label`, it has an entry in the legend."""


class Text(NamedTuple):
    x: float
    y: float
    text: str
    size: float = SMALL
    colour: str = INK
    align: str = "center"


class Image(NamedTuple):
    """It fills its panel, with the first row on top."""

    values: Array
    colours: str
    limits: tuple[float, float]
    has_key: bool = True


class Scale(NamedTuple):
    label: str = ""
    limits: tuple[float, float] | None = None
    """By default, a little more than the lines need."""
    ticks: Mapping[Any, str] | None = None
    """By default, round numbers. Those that would collide are thinned out."""


@dataclass(eq=False)
class Panel:
    x: Scale
    y: Scale
    height: float
    """Of the plotting area, in inches."""
    width: float = 3.0
    """The least, with its labels. Panels share a row while they fit, in this proportion."""
    title: str = ""
    image: Image | None = None
    has_axes: bool = True
    widest: float = np.inf
    """Of the plotting area, for a map that must keep its shape."""
    lines: list[Line] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    bands: list[Line] = field(default_factory=list)
    """Outlines to fill, beneath the lines."""

    def plot(self, x: ArrayLike, y: ArrayLike, color: str, **style: Any) -> None:
        """Rows of `x` and `y` are separate curves of one style."""
        both = np.array(np.broadcast_arrays(np.atleast_2d(x), np.atleast_2d(y)), float)
        apart = np.pad(both, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan).reshape(2, -1)
        self.lines.append(Line(apart[0, :-1], apart[1, :-1], {"color": color} | style))

    def dots(self, x: ArrayLike, y: ArrayLike, color: str, marker: str = "o", **style: Any) -> None:
        self.plot(x, y, color, linestyle="", marker=marker, **{"ms": 3.5} | style)

    def bars(self, x: ArrayLike, y: ArrayLike, error: ArrayLike, color: str, **style: Any) -> None:
        """From y − error to y + error."""
        ends = np.reshape(y, (-1, 1)) + np.reshape(error, (-1, 1)) * [-1, 1]
        self.plot(np.reshape(x, (-1, 1)), ends, color, solid_capstyle="butt", **style)

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, color: str, label: str) -> None:
        """With gaps at NaN."""
        edges = np.array(np.broadcast_arrays(x, low, high), float)
        for run in np.ma.clump_unmasked(np.ma.masked_invalid(edges.sum(axis=0))):
            x, low, high = edges[:, run]
            outline = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
            self.bands.append(Line(*outline, {"color": color, "linewidth": 0}))
        self.plot(np.nan, np.nan, color, linewidth=5, solid_capstyle="butt", label=label)

    @property
    def legend(self) -> list[Line]:
        return [line for line in self.lines if line.style.get("label")]

    @property
    def limits(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return (
            self.x.limits or _around([line.x for line in self.lines]),
            self.y.limits or _around([line.y for line in self.lines + self.bands]),
        )


Sketch = Sequence[Sequence[Panel]]
"""Rows of panels. A row that is too wide for the figure wraps."""


class Placed(NamedTuple):
    """In inches from the figure's lower left corner."""

    panel: Panel
    left: float
    bottom: float
    width: float
    x_ticks: dict[float, str]
    y_ticks: dict[float, str]
    legend_columns: int

    @property
    def top(self) -> float:
        return self.bottom + self.panel.height

    @property
    def y_label_at(self) -> float:
        return self.left - _tick_room(self.y_ticks) - LINE / 2

    @property
    def texts(self) -> list[Text]:
        """Without those that would run into an earlier one."""
        kept: list[Text] = []
        boxes, inches = np.empty((0, 4)), (self.width, self.panel.height)
        scale = inches / np.abs(np.diff(self.panel.limits)[:, 0])
        for text in self.panel.texts:
            half = np.array([width_of(text.text, text.size) / 2, 0.36 * text.size / 72]) + 0.005
            centre = scale * text[:2] + (half[0] * {"left": 1, "right": -1}.get(text.align, 0), 0)
            if not (np.abs(boxes[:, :2] - centre) < boxes[:, 2:] + half).all(axis=1).any():
                boxes = np.vstack([boxes, [*centre, *half]])
                kept.append(text)
        return kept


def lay_out(sketch: Sketch, width: float) -> tuple[float, list[Placed]]:
    """The figure's height, and the place of each panel."""
    placed, height = [], 0.0
    for row in reversed([line for wide in sketch for line in _wrapped(wide, width)]):
        bottom = height + 0.04 + max(_below(panel) for panel in row)
        y_ticks = [_ticks(x.y, x.limits[1], x.height, upright=True) for x in row]
        margins = [
            0.1 + x.has_axes * (_tick_room(ticks) + LINE * bool(x.y.label) - 0.06)
            for x, ticks in zip(row, y_ticks, strict=True)
        ]
        unit = (width - sum(margins) - 0.12 * len(row)) / sum(x.width for x in row)
        left, tops = 0.0, []
        for panel, ticks, margin in zip(row, y_ticks, margins, strict=True):
            span, left = min(unit * panel.width, panel.widest), left + margin
            x_ticks = _ticks(panel.x, panel.limits[0], span, upright=False)
            columns = _legend_columns(panel, span)
            placed.append(Placed(panel, left, bottom, span, x_ticks, ticks, columns))
            n_lines = -(-len(panel.legend) // columns) + bool(panel.title or panel.image)
            tops.append(bottom + panel.height + LINE * n_lines + 0.1)
            left += unit * panel.width + 0.12
        height = max(tops)
    order = [panel for row in sketch for panel in row]
    return height, sorted(placed, key=lambda x: order.index(x.panel))


def column_widths(labels: Sequence[str], columns: int) -> list[float]:
    """Of a legend that is filled column by column, as Matplotlib's is."""
    groups = np.array_split([width_of(label, SMALL) for label in labels], columns)
    return [SAMPLE + group.max(initial=0) for group in groups]


def number(value: float) -> str:
    return f"{value + 0:.6g}".replace("-", "−")


def counted(label: str, last: int, *, downwards: bool = False) -> Scale:
    """For sites or levels that count from 1."""
    limits = (last + 0.5, 0.5) if downwards else (0.5, last + 0.5)
    step = next(x for x in (1, 2, 5, 10, 20, 50, 100, 1000, 10_000) if last <= 12 * x)
    return Scale(label, limits, {n: str(n) for n in range(step, last + 1, step)})


def _wrapped(row: Sequence[Panel], width: float) -> Iterator[list[Panel]]:
    if sum(panel.width for panel in row) <= width:
        yield list(row)
    else:
        yield from ([panel] for panel in row)


def _below(panel: Panel) -> float:
    return panel.has_axes * LINE * (1.2 + bool(panel.x.label))


def _tick_room(ticks: dict[float, str]) -> float:
    return 3 * TICK + max((width_of(text, SMALL) for text in ticks.values()), default=0)


def _legend_columns(panel: Panel, span: float) -> int:
    labels = [line.style["label"] for line in panel.legend]
    fitting = (n for n in range(len(labels), 1, -1) if sum(column_widths(labels, n)) < span + 0.2)
    return next(fitting, 1)


def _around(values: list[Array]) -> tuple[float, float]:
    every = np.concatenate([[], *values])
    if not (every := every[np.isfinite(every)]).size:
        return 0.0, 1.0
    low, high = every.min(), every.max()
    # Values that differ by rounding alone are drawn as equal.
    margin = 0.06 * (high - low if high - low > 1e-5 * abs(high) else abs(high) or 1)
    return low - margin, high + margin


def _ticks(
    scale: Scale, limits: tuple[float, float], span: float, *, upright: bool
) -> dict[float, str]:
    low, high = sorted(limits)
    if scale.ticks is None:
        least = (high - low) * (0.3 if upright else 0.45) / span
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        values = np.arange(np.ceil(low / step - 1e-9), high / step + 1e-9) * step
        return {value: number(value) for value in values.tolist()}
    ticks = {at: text for at, text in scale.ticks.items() if low <= at <= high}
    if len(ticks) < 2:
        return ticks
    needed = 0.11 if upright else 0.06 + max(width_of(x, SMALL) for x in ticks.values())
    spacing = np.abs(np.diff(list(ticks))).min() * span / (high - low)
    return dict(list(ticks.items())[:: int(np.ceil(needed / spacing))])
