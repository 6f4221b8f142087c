"""Figures with ordinary Matplotlib axes and text, at a journal's width."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hamfit.report.glyphs import width_of
from hamfit.report.sketch import FONT, KEY, LINE, SMALL, TICK, Placed, Sketch, lay_out, number
from hamfit.report.style import DPI, RULE


def editable_figure(drawn: Sketch, width: float) -> Figure:
    """`width` is in inches."""
    height, panels = lay_out(drawn, width)
    figure = Figure((width, height), DPI)
    for placed in panels:
        box = np.divide((*placed[1:4], placed.panel.height), 2 * (width, height))
        _fill(figure.add_axes(tuple(box)), placed)
    return figure


def _fill(axes: Axes, placed: Placed) -> None:
    panel, (x_limits, y_limits) = placed.panel, placed.panel.limits
    if panel.image:
        _draw_image(axes, placed)
    for band in panel.bands:
        axes.fill(band.x, band.y, **band.style)
    for line in panel.lines:
        axes.plot(line.x, line.y, **line.style)
    for x, y, text, size, colour, align in placed.texts:
        axes.text(x, y, text, size=size, color=colour, ha=align, va="center_baseline")
    axes.set_xticks(list(placed.x_ticks), placed.x_ticks.values(), size=SMALL)
    axes.set_yticks(list(placed.y_ticks), placed.y_ticks.values(), size=SMALL)
    axes.tick_params(pad=2)
    axes.set(xlim=x_limits, ylim=y_limits, xlabel=panel.x.label, ylabel=panel.y.label)
    axes.xaxis.set_label_coords(0.5, -1.4 * LINE / panel.height)
    axes.yaxis.set_label_coords((placed.y_label_at + 0.06 - placed.left) / placed.width, 0.5)
    for label in axes.xaxis.label, axes.yaxis.label:
        label.set_fontsize(FONT)
    n_rows = -(-len(panel.legend) // placed.legend_columns)
    axes.set_title(panel.title, size=FONT, pad=4 + 72 * LINE * n_rows)
    if panel.legend:
        spacing = {"borderpad": 0, "borderaxespad": 0, "columnspacing": 1.4, "handletextpad": 0.5}
        place = 0, 1 + 0.05 / panel.height
        axes.legend(loc=place, ncols=placed.legend_columns, fontsize=SMALL, **spacing)
    if not panel.has_axes:
        axes.set_axis_off()


def _draw_image(axes: Axes, placed: Placed) -> None:
    panel = placed.panel
    assert panel.image
    values, colours, (low, high), has_key = panel.image
    extent = (*panel.limits[0], *panel.limits[1])
    axes.set_facecolor(RULE)
    shown = {"aspect": "auto", "interpolation": "none", "vmin": low, "vmax": high}
    axes.imshow(values, colours, extent=extent, **shown)  # type: ignore[arg-type]
    if has_key:
        start = 1 - (KEY + TICK + width_of(number(high), SMALL)) / placed.width
        above = 1 + (0.65 * LINE - TICK) / panel.height
        key = axes.inset_axes((start, above, KEY / placed.width, 2 * TICK / panel.height))
        key.imshow(np.linspace(low, high, 64)[None], colours, **shown)  # type: ignore[arg-type]
        key.set_axis_off()
        for x, limit, side in (-TICK / KEY, low, "right"), (1 + TICK / KEY, high, "left"):
            text = number(limit)
            key.text(
                x, 0.5, text, size=SMALL, ha=side, va="center_baseline", transform=key.transAxes
            )
