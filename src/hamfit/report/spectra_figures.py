"""Maps and per-site curves of dI/dV."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from hamfit.core.arrays import Array
from hamfit.report.content import Plot
from hamfit.report.curves import Curves
from hamfit.report.style import (
    DATA,
    MODEL,
    MUTED,
    RULE,
    add_axes,
    colour_scale,
    counted_ticks,
    label_axes,
    new_figure,
)

SITES_PER_FIGURE = 20
MAX_FIGURES = 5
LEFT, SPAN = 0.55, 6.25


def maps_plot(curves: Curves) -> Plot:
    caption = "dI/dV by site and bias. Each site is scaled so that its data run from 0 to 1."
    if curves.model is not None:
        caption += " The residual is data minus model."
    if np.isnan(curves.data).any():
        caption += " Grey was not measured."
    return Plot("maps", partial(_draw_maps, curves), caption)


def overlay_plots(curves: Curves) -> list[Plot]:
    """Page-sized figures that together show every site of a chain, or a sample of a grid."""
    derivative = curves.derivative()
    n_sites = len(curves.data)
    caption = "Data in grey" + (", the model in red." if curves.model is not None else ".")
    caption += (
        " Sites are offset, and scaled as in the maps. The derivative is numerical, smoothed by"
        f" a Gaussian with σ = {curves.smoothing:.2g} mV."
    )
    groups = np.array_split(np.arange(n_sites), -(-n_sites // SITES_PER_FIGURE))
    if len(groups) > MAX_FIGURES:
        groups = [np.linspace(0, n_sites - 1, SITES_PER_FIGURE).astype(int)]
        caption += f" Only {SITES_PER_FIGURE} of the spectra are shown."
    return [
        Plot(
            "sites" if len(groups) == 1 else f"sites-{rows[0] + 1}-{rows[-1] + 1}",
            partial(_draw_overlays, curves, derivative, rows),
            caption,
        )
        for rows in groups
    ]


def _draw_maps(curves: Curves) -> Figure:
    n_sites = int(curves.sites[-1])
    panels = [("Data", curves.data, "viridis", (0.0, 1.0))]
    if curves.model is not None:
        residual = curves.data - curves.model
        sizes = np.abs(residual[np.isfinite(residual)])
        limit = float(f"{np.percentile(sizes, 99):.1g}") if sizes.any() else 1.0
        limit = max(limit, 1e-3)
        panels += [
            ("Model", curves.model, "viridis", (0.0, 1.0)),
            ("Residual", residual, "RdBu_r", (-limit, limit)),
        ]
    height, gap = float(np.clip(0.15 * n_sites, 1.2, 3.6)), 0.28
    width = (SPAN + gap) / len(panels) - gap
    figure = new_figure(height + 0.75)
    half = curves.step / 2
    extent = (curves.bias[0] - half, curves.bias[-1] + half, n_sites + 0.5, 0.5)
    for column, (title, values, colours, limits) in enumerate(panels):
        left = LEFT + column * (width + gap)
        axes = add_axes(figure, left, 0.45, width, height)
        axes.set_facecolor(RULE)
        image = axes.imshow(values, colours, aspect="auto", interpolation="none", extent=extent)
        image.set_clim(*limits)
        axes.set_yticks([] if column else counted_ticks(n_sites, 12))
        axes.locator_params("x", nbins=5)
        label_axes(axes, title, "Bias (mV)", "" if column else "Site")
        if title != "Model":
            colour_scale(figure, image, left + width - 0.8, height + 0.52)
    return figure


def _draw_overlays(curves: Curves, derivative: Curves, rows: Array) -> Figure:
    height, gap = float(np.clip(0.42 * len(rows) + 0.8, 2.2, 8.4)), 0.4
    width = (SPAN - gap) / 2
    figure = new_figure(height + 0.75)
    left = add_axes(figure, LEFT, 0.45, width, height)
    right = add_axes(figure, LEFT + width + gap, 0.45, width, height)
    levels = -np.arange(len(rows), dtype=float)
    _stack(left, curves, rows, levels - 0.5, 1.15)
    # With both polarities the derivative is odd, and needs as much room below as above.
    if curves.bias[0] < -0.1 * np.ptp(curves.bias):
        _stack(right, derivative, rows, levels, 0.6)
    else:
        _stack(right, derivative, rows, levels - 0.3, 1.0)
    left.set_yticks(levels, [str(site) for site in curves.sites[rows]])
    left.tick_params("y", length=0)
    right.set_yticks([])
    label_axes(left, "dI/dV", "Bias (mV)", "Site")
    label_axes(right, "d²I/dV²", "Bias (mV)")
    for level in levels[np.isnan(curves.data[rows]).all(axis=1)]:
        left.text(curves.bias.mean(), level, "not measured", color=MUTED, ha="center", va="center")
    return figure


def _stack(axes: Axes, curves: Curves, rows: Array, baselines: Array, scale: float) -> None:
    half = curves.step / 2
    start, stop = curves.bias[0] - half, curves.bias[-1] + half
    axes.set(xlim=(start, stop), ylim=(0.25 - len(rows), 0.9))
    axes.spines["left"].set_visible(False)
    axes.locator_params("x", nbins=6)
    rules = [[(start, level), (stop, level)] for level in baselines]
    axes.add_collection(LineCollection(rules, colors=RULE, linewidths=0.5), autolim=False)
    for values, colour, thickness in (curves.data, DATA, 0.8), (curves.model, MODEL, 1.0):
        if values is not None:
            raised = scale * values[rows] + baselines[:, None]
            lines = [np.column_stack([curves.bias, line]) for line in raised]
            axes.add_collection(
                LineCollection(lines, colors=colour, linewidths=thickness), autolim=False
            )
