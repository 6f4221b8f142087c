"""Maps and stacked curves of dI/dV."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.report.content import Plot
from hamfit.report.curves import Curves
from hamfit.report.sketch import Image, Panel, Scale, Sketch, Text, counted
from hamfit.report.style import ACCENT, DATA, INK, MEASURED, MODEL, RULE

SITES_PER_FIGURE = 20
MAX_FIGURES = 5
# Steps nearer than this fraction of the bias range share one label.
_CROWDED = 0.045

Steps = Sequence[tuple[float, int]]
"""The bias in mV of each visible step of one spectrum, rising, and the level that it reaches."""


def maps_plot(curves: Curves) -> Plot:
    caption = "dI/dV by site and bias. Each site is scaled so that its data run from 0 to 1."
    if curves.model is not None:
        caption += " The residual is data minus model."
    if np.isnan(curves.data).any():
        caption += " Grey was not measured."
    return Plot("maps", partial(_maps, curves), caption)


def overlay_plots(curves: Curves, steps: Sequence[Steps] = ()) -> list[Plot]:
    """Page-sized figures that together show every site of a chain, or a sample of a grid."""
    n_sites, caption = len(curves.data), stack_caption(curves, steps)
    groups = np.array_split(np.arange(n_sites), -(-n_sites // SITES_PER_FIGURE))
    if len(groups) > MAX_FIGURES:
        groups = [np.linspace(0, n_sites - 1, SITES_PER_FIGURE).astype(int)]
        caption += f" Only {SITES_PER_FIGURE} of the spectra are shown."
    names = [f"Site {site}" for site in curves.sites]
    return [
        Plot(
            "sites" if len(groups) == 1 else f"sites-{rows[0] + 1}-{rows[-1] + 1}",
            partial(sketch_stack, curves, rows, names, steps),
            caption,
        )
        for rows in groups
    ]


def stack_caption(curves: Curves, steps: Sequence[Steps]) -> str:
    return (
        "Each spectrum is scaled to run from 0 to 1. The derivative is numerical, smoothed by a "
        f"Gaussian with σ = {curves.smoothing:.2g} mV."
    ) + " A number marks the step from the ground level to that level." * any(steps)


def bias_scale(curves: Curves) -> Scale:
    return Scale("Bias (mV)", (curves.bias[0] - curves.step / 2, curves.bias[-1] + curves.step / 2))


def _maps(curves: Curves) -> Sketch:
    images = {"Measured dI/dV": Image(curves.data, "viridis", (0, 1))}
    if curves.model is not None:
        residual = curves.data - curves.model
        sizes = np.abs(residual[np.isfinite(residual)])
        limit = max(float(f"{np.percentile(sizes, 99):.1g}") if sizes.any() else 1.0, 1e-3)
        images["Model"] = Image(curves.model, "viridis", (0, 1))
        images["Residual"] = Image(residual, "RdBu_r", (-limit, limit))
    n_sites = int(curves.sites[-1])
    height, sites = float(np.clip(0.13 * n_sites, 1, 3)), counted("Site", n_sites, downwards=True)
    return [[Panel(bias_scale(curves), sites, height, 2.2, *titled) for titled in images.items()]]


def sketch_stack(curves: Curves, rows: Array, names: list[str], steps: Sequence[Steps]) -> Sketch:
    """dI/dV beside its derivative, with the first of `rows` on top."""
    count, bias, derivative = len(rows), bias_scale(curves), curves.derivative()
    height, offsets = float(np.clip(0.4 * count + 0.8, 2.0, 8.2)), np.arange(count)[::-1, None]
    limits, suffix = (-0.25, count + 0.3), ", offset" * (count > 1)
    # Ticks at every offset would be taken for the sites' numbers.
    left = Panel(bias, Scale(f"dI/dV (normalised{suffix})", limits, {0: "0", 1: "1"}), height, 1.6)
    right = Panel(bias, Scale(f"d²I/dV² (arb. units{suffix})", limits), height, 1.6)
    # With both polarities the derivative is odd, and needs as much room below as above.
    zero = 0.5 if curves.bias[0] < -0.1 * np.ptp(curves.bias) else 0.0
    right.y = right.y._replace(ticks={x + zero: "0" for x in range(count)})
    for panel, shown, base, scale in (left, curves, 0, 1), (right, derivative, zero, 1.05 - zero):
        panel.plot(panel.limits[0], offsets + base, RULE, lw=0.5)
        named, raised = panel is left, offsets + base
        look = {"color": DATA, "lw": 0.8} if shown.model is None else MEASURED
        panel.plot(shown.bias, scale * shown.data[rows] + raised, label="Data" * named, **look)
        if shown.model is not None:
            model = scale * shown.model[rows] + raised
            panel.plot(shown.bias, model, MODEL, lw=0.7, label="Model" * named)
    stop = left.limits[0][1]
    for row, offset in zip(rows, offsets[:, 0], strict=True):
        name = names[row] + ", not measured" * bool(np.isnan(curves.data[row]).all())
        # Just under the end of its own curve.
        end = np.fmin.reduce(curves.data[row, -curves.bias.size // 4 :], initial=1)
        above = max(end - 0.09 * count / height, 0.13 * count / height)
        left.texts.append(Text(stop, offset + above, name, 7, INK, "right"))
    if any(steps):
        _mark(right, [steps[row] for row in rows], offsets[:, 0] + zero, height / count)
    return [[left, right]]


def _mark(panel: Panel, steps: list[Steps], zeros: Array, inches: float) -> None:
    """`inches` is the height of one spectrum."""
    nearest, points = _CROWDED * np.ptp(panel.limits[0]), []
    for own, zero in zip(steps, zeros, strict=True):
        points += [(bias, zero) for bias, _ in own]
        starts = np.flatnonzero(np.diff([bias for bias, _ in own]) > nearest) + 1
        for group in np.split(np.array(own), starts) if own else ():
            first, *others = np.unique(group[:, 1]).astype(int)
            text = f"{first}{'–' if others[1:] else ','}{others[-1]}" if others else str(first)
            # On the side that the step's peak leaves free.
            bias = group[:, 0].mean()
            panel.texts.append(
                Text(bias, zero - np.copysign(0.075 / inches, bias), text, 5.5, ACCENT)
            )
    x, y = np.reshape(points, (-1, 2)).T
    panel.dots(x, y, ACCENT, ms=2, label="Step to level n")
