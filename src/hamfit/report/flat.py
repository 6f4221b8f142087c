"""A sketch drawn straight onto a figure. Axes, ticks and text are most of Matplotlib's time."""

from collections import defaultdict

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox, BboxTransform, TransformedBbox

from hamfit.core.arrays import Array
from hamfit.report.glyphs import outline, width_of
from hamfit.report.sketch import (
    FONT,
    KEY,
    LINE,
    SAMPLE,
    SMALL,
    TICK,
    Image,
    Placed,
    Sketch,
    Text,
    column_widths,
    lay_out,
    number,
)
from hamfit.report.style import DPI, INK, RULE, WIDTH


def flat_figure(sketch: Sketch) -> Figure:
    height, panels = lay_out(sketch, WIDTH)
    figure = Figure((WIDTH, height), DPI)
    canvas = _Canvas(figure)
    for placed in panels:
        _draw_contents(canvas, placed)
        if placed.panel.has_axes:
            _draw_axes(canvas, placed)
        _draw_heading(canvas, placed)
    figure.add_artist(canvas.lettering)
    return figure


class _Lettering(Artist):
    """All text, as filled outlines."""

    zorder = 10

    def __init__(self) -> None:
        super().__init__()
        self.outlines: dict[str, list[tuple[Array, Array]]] = defaultdict(list)

    def draw(self, renderer: RendererBase) -> None:
        context = renderer.new_gc()
        context.set_linewidth(0)
        context.set_snap(False)
        for colour, outlines in self.outlines.items():
            vertices, codes = map(np.concatenate, zip(*outlines, strict=True))
            path = Path(vertices, codes)
            renderer.draw_path(context, path, self.figure.dpi_scale_trans, to_rgba(colour))
        context.restore()


class _Picture(Artist):
    """Cells of one colour each, filling a box."""

    def __init__(self, image: Image, box: TransformedBbox) -> None:
        super().__init__()
        low, high = image.limits
        colours = colormaps[image.colours].with_extremes(bad=RULE)
        self._box, self._cells = box, colours((image.values[::-1] - low) / (high - low), bytes=True)

    def draw(self, renderer: RendererBase) -> None:
        left, bottom, width, height = self._box.bounds
        context, cells = renderer.new_gc(), self._cells
        if renderer.option_scale_image():
            renderer.draw_image(context, left, bottom, cells, Affine2D().scale(width, height))
        else:
            rows, columns = (
                ((np.arange(round(size)) + 0.5) * count / round(size)).astype(int)
                for size, count in zip((height, width), cells.shape[:2], strict=True)
            )
            renderer.draw_image(context, round(left), round(bottom), cells[rows].take(columns, 1))
        context.restore()


class _Canvas:
    """Positions are in inches."""

    def __init__(self, figure: Figure) -> None:
        self.figure, self.inches, self.lettering = figure, figure.dpi_scale_trans, _Lettering()

    def box(self, left: float, bottom: float, width: float, height: float) -> TransformedBbox:
        return TransformedBbox(Bbox.from_bounds(left, bottom, width, height), self.inches)

    def line(self, x: Array | list[float], y: Array | list[float], **style: object) -> None:
        self.figure.add_artist(Line2D(x, y, transform=self.inches, **style))  # type: ignore[arg-type]

    def write(self, text: Text, *, upright: bool = False) -> None:
        if text.text:
            points, codes = outline(text.text, text.size, text.align)
            points = points[:, ::-1] * [-1, 1] if upright else points
            self.lettering.outlines[text.colour].append((points + text[:2], codes))


def _to_inches(placed: Placed) -> BboxTransform:
    (left, right), (bottom, top) = placed.panel.limits
    area = Bbox.from_bounds(placed.left, placed.bottom, placed.width, placed.panel.height)
    return BboxTransform(Bbox.from_extents(left, bottom, right, top), area)


def _draw_contents(canvas: _Canvas, placed: Placed) -> None:
    panel, to_inches = placed.panel, _to_inches(placed)
    area = canvas.box(placed.left, placed.bottom, placed.width, panel.height)
    if panel.image:
        canvas.figure.add_artist(_Picture(panel.image, area))
    for band in panel.bands:
        points = to_inches.transform(np.column_stack([band.x, band.y]))
        shape = Polygon(points, transform=canvas.inches, clip_box=area, **band.style)
        canvas.figure.add_artist(shape)
    for line in panel.lines:
        points = to_inches.transform(np.column_stack([line.x, line.y]))
        canvas.line(*points.T, clip_box=area, **line.style)
    for text in placed.texts:
        x, y = to_inches.transform(text[:2])
        canvas.write(text._replace(x=x, y=y))


def _draw_axes(canvas: _Canvas, placed: Placed) -> None:
    panel, left, bottom, width = placed[:4]
    to_inches, gap = _to_inches(placed), (np.nan, np.nan)
    points = [(left, placed.top), (left, bottom), (left + width, bottom)]
    for value, text in placed.x_ticks.items():
        x = to_inches.transform((value, 0))[0]
        points += [gap, (x, bottom), (x, bottom - TICK)]
        canvas.write(Text(x, bottom - 0.72 * LINE, text))
    for value, text in placed.y_ticks.items():
        y = to_inches.transform((0, value))[1]
        points += [gap, (left, y), (left - TICK, y)]
        canvas.write(Text(left - 2 * TICK, y, text, align="right"))
    canvas.line(*np.transpose(points), color=INK, linewidth=0.6, snap=True)
    canvas.write(Text(left + width / 2, bottom - 1.75 * LINE, panel.x.label, FONT))
    label = Text(placed.y_label_at, bottom + panel.height / 2, panel.y.label, FONT)
    canvas.write(label, upright=True)


def _draw_heading(canvas: _Canvas, placed: Placed) -> None:
    """The legend, and above it the title and the colour scale."""
    panel, left, columns = placed.panel, placed.left, placed.legend_columns
    n_rows = -(-len(panel.legend) // columns)
    widths = column_widths([line.style["label"] for line in panel.legend], columns)
    for column, width in zip(
        np.array_split(range(len(panel.legend)), columns), widths, strict=True
    ):
        for row, index in enumerate(column):
            y, style = placed.top + (n_rows - row - 0.3) * LINE, panel.legend[index].style
            canvas.line(left + np.array([0, 0.1, 0.2]), [y] * 3, markevery=[1], **style)
            canvas.write(Text(left + 0.62 * SAMPLE, y, style["label"], align="left"))
        left += width
    y = placed.top + (n_rows + 0.65) * LINE
    canvas.write(Text(placed.left, y, panel.title, FONT, align="left"))
    if panel.image and panel.image.has_key:
        low, high = map(number, panel.image.limits)
        end = placed.left + placed.width - width_of(high, SMALL) - TICK
        ramp = panel.image._replace(values=np.linspace(*panel.image.limits, 64)[None])
        canvas.figure.add_artist(_Picture(ramp, canvas.box(end - KEY, y - TICK, KEY, 2 * TICK)))
        canvas.write(Text(end - KEY - TICK, y, low, align="right"))
        canvas.write(Text(end + TICK, y, high, align="left"))
