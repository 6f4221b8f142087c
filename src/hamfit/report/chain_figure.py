"""The chain with its couplings, their error bars and their correlations."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from hamfit.core.arrays import Array
from hamfit.report.style import (
    ACCENT,
    INK,
    MODEL,
    MUTED,
    RULE,
    add_axes,
    colour_scale,
    counted_ticks,
    label_axes,
    new_figure,
    three_digits,
)
from hamfit.spins.result import SpinFit

MAX_LABELLED_SITES = 22


def draw_couplings(result: SpinFit) -> Figure:
    bonds = np.reshape(result.model.bonds, (-1, 2))
    has_arcs = bool((np.ptp(bonds, axis=1) > 1).any())
    chain_height = 1.25 if has_arcs else 0.65
    figure = new_figure(2.65 + chain_height)
    _draw_chain(add_axes(figure, 0.15, 2.62, 6.7, chain_height), result, bonds, has_arcs)
    correlated = len(result.labels) > 1
    _draw_error_bars(add_axes(figure, 0.55, 0.45, 3.8 if correlated else 6.3, 1.85), result)
    if correlated:
        _draw_correlations(figure, result)
    return figure


def _draw_chain(axes: Axes, result: SpinFit, bonds: Array, has_arcs: bool) -> None:
    n_sites, values = result.data.n_sites, np.nan_to_num(result.couplings.value)
    reach = max(n_sites, 8) / 2
    middle = (n_sites + 1) / 2
    axes.set(xlim=(middle - reach, middle + reach), ylim=(-0.3, 0.95 if has_arcs else 0.35))
    axes.set_axis_off()
    size = min(15.0, 230 / n_sites)
    labelled = n_sites <= MAX_LABELLED_SITES

    # A bond between sites that are not neighbours is an arc, higher the farther it reaches.
    along = np.linspace(0, np.pi, 25)
    lengths = np.ptp(bonds, axis=1)
    heights = np.where(lengths > 1, 0.2 + 0.5 * lengths / lengths.max(), 0)
    paths = [
        np.column_stack([centre + length / 2 * np.cos(along), height * np.sin(along)])
        for centre, length, height in zip(bonds.mean(axis=1), lengths, heights, strict=True)
    ]
    widths = 0.4 + (0.2 if has_arcs else 0.35) * size * np.abs(values) / (np.abs(values).max() or 1)
    colours = [ACCENT if value >= 0 else MODEL for value in values]
    axes.add_collection(LineCollection(paths, colors=colours, linewidths=widths), autolim=False)

    sites = np.arange(1, n_sites + 1)
    unmeasured = np.isin(sites, result.data.unmeasured_sites)
    faces = ["white" if hollow else INK for hollow in unmeasured]
    axes.scatter(sites, 0 * sites, size**2, faces, edgecolors=INK, linewidths=size / 18, zorder=3)
    if not labelled:
        for tick in counted_ticks(n_sites, 20):
            axes.text(tick, -0.2, str(tick), ha="center", size=7)
        return
    for site, hollow in enumerate(unmeasured, 1):
        colour = INK if hollow else "white"
        axes.text(
            site, 0, str(site), color=colour, size=size / 2, ha="center", va="center_baseline"
        )
    for centre, height, value in zip(
        bonds.mean(axis=1), heights, result.couplings.value, strict=True
    ):
        text = three_digits(value) if np.isfinite(value) else "?"
        axes.text(centre, height + (0.08 if height else 0.13), text, ha="center", size=7.5)


def _draw_error_bars(axes: Axes, result: SpinFit) -> None:
    values, errors = result.couplings.value, result.couplings.error
    x = np.arange(1, len(values) + 1)
    known = np.isfinite(errors)
    size = 4.0 if len(values) <= 30 else 2.2
    if len(values) > 1 and np.isfinite(values).any():
        axes.axhline(np.nanmean(values), color=MUTED, linewidth=0.6, linestyle=(0, (4, 3)))
    axes.vlines(x[known], (values - errors)[known], (values + errors)[known], ACCENT, lw=size / 3.5)
    axes.plot(x[known], values[known], "o", color=ACCENT, markersize=size)
    axes.plot(x[~known], values[~known], "o", color=ACCENT, markersize=size, mfc="white")
    if result.network is not None:
        axes.plot(x + 0.18, result.network.value, "D", color=MODEL, markersize=0.75 * size)
    # One undetermined bond must not flatten all the others.
    if np.isfinite(values).any():
        margin = 4 * np.median(errors[known]) if known.any() else 0
        margin += np.nanmax(np.abs(values)) / 2 + 1e-9
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, np.nanmin(values) - margin), min(high, np.nanmax(values) + margin))
    axes.set_xlim(0.4, len(values) + 0.6)
    names = [f"{first}–{second}" for first, second in result.model.bonds]
    shown = x[:: -(-len(names) * (max(map(len, names)) + 1) // 66)]
    axes.set_xticks(shown, [names[bond - 1] for bond in shown], size=7)
    axes.locator_params("y", nbins=5)
    label_axes(axes, "Coupling J (meV)", "Bond")


def _draw_correlations(figure: Figure, result: SpinFit) -> None:
    axes = add_axes(figure, 5.0, 0.45, 1.85, 1.85)
    axes.set_facecolor(RULE)
    with np.errstate(all="ignore"):
        image = axes.imshow(result.correlation, "RdBu_r", vmin=-1, vmax=1, interpolation="none")
    shown = range(0, len(result.labels), -(-len(result.labels) // 6))
    axes.set_yticks(shown, [result.labels[row] for row in shown], size=7)
    axes.set_xticks([])
    axes.spines[:].set_visible(True)
    label_axes(axes, "Correlation")
    colour_scale(figure, image, 6.22, 2.37)
