"""The figures of a fit for a potential."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hamfit.core.arrays import Array
from hamfit.core.waves import Wigner
from hamfit.particles.result import PotentialFit
from hamfit.report.style import ACCENT, DATA, MODEL, MUTED, RULE, add_axes, label_axes, new_figure

Named = list[tuple[str, Array]]


def draw_potential(result: PotentialFit) -> Figure:
    axes = _labelled(result, result.coordinates)
    energy = _with_unit("V", result.model.energy_unit)
    if len(axes) == 1:
        return _curve(result, result.potential, result.error, energy)
    shown = np.where(result.reliable, result.potential, np.nan)
    centre: Any = np.unravel_index(np.nanargmin(shown), shown.shape)
    plane = (slice(None), slice(None), *centre[2:])
    figure = new_figure(4.9)
    for column, (title, values) in enumerate(
        [(energy, shown), ("Error", result.error + 0 * shown)]
    ):
        panel = add_axes(figure, 0.6 + 3.45 * column, 2.55, 2.3, 2.1)
        _image(panel, axes, values[plane], title, "viridis" if column == 0 else "magma")
    width = 6.9 / len(axes)
    for index, (name, axis) in enumerate(axes):
        cut = (*centre[:index], slice(None), *centre[index + 1 :])
        panel = add_axes(figure, 0.6 + width * index, 0.45, width - 0.65, 1.5)
        _band(panel, axis, result.potential[cut], result.error[cut], result.reliable[cut])
        label_axes(panel, f"{energy} through the lowest point" if index == 0 else "", name)
    return figure


def draw_exchange_correlation(result: PotentialFit) -> Figure:
    assert result.xc_potential is not None and result.xc_error is not None
    return _curve(result, result.xc_potential, result.xc_error, "Exchange-correlation (hartree)")


def draw_data(result: PotentialFit) -> Figure:
    data, held = result.data, vars(result.data)
    space = _labelled(result, dict(zip(result.coordinates, data.axes, strict=False)))
    values, rebuilt, noise = data.values, result.rebuilt, result.noise
    if isinstance(data, Wigner):
        frames = [0, len(data.t) // 2, -1]
        panels = [(f"t = {data.t[i]:.3g}", values[i], "RdBu_r") for i in frames]
        return _row([space[0], ("p", data.p)], panels)
    if np.iscomplexobj(values):
        values = np.abs(values) if rebuilt is None else values.real
    layers = [("Data", values, "viridis")]
    if rebuilt is not None and noise is not None:
        layers += [
            ("Model", rebuilt, "viridis"),
            ("Residual", (values - rebuilt) / noise, "RdBu_r"),
        ]
    if held.get("t") is not None:
        space = [*space, (_with_unit("t", held["time_unit"]), held["t"])]
        layers = [(title, np.moveaxis(layer, 0, -1), colours) for title, layer, colours in layers]
    if len(space) > 1:
        top: Any = np.unravel_index(np.nanargmax(layers[0][1]), layers[0][1].shape)
        return _row(space, [(title, v[:, :, *top[2:]], colours) for title, v, colours in layers])
    name, x = space[0]
    figure = new_figure(3.3 if len(layers) > 1 else 2.4)
    upper = add_axes(figure, 0.65, 1.35 if len(layers) > 1 else 0.45, 6.2, 1.7)
    upper.plot(x, values, ".", color=DATA, markersize=2.5, label="data", rasterized=len(x) > 2000)
    label_axes(upper, "", "" if len(layers) > 1 else name)
    if len(layers) > 1:
        upper.plot(x, layers[1][1], color=MODEL, label="model")
        upper.legend(loc="upper right")
        lower = add_axes(figure, 0.65, 0.45, 6.2, 0.6)
        lower.axhspan(-2, 2, color=RULE, linewidth=0)
        lower.plot(x, layers[2][1], ".", color=DATA, markersize=2, rasterized=len(x) > 2000)
        label_axes(lower, "", name, "residual")
    return figure


def _with_unit(name: str, unit: str | None) -> str:
    return f"{name} ({'µm' if unit == 'um' else unit})" if unit else name


def _labelled(result: PotentialFit, coordinates: dict[str, Array]) -> Named:
    length = result.model.length_unit
    return [(_with_unit(k, None if k == "t" else length), v) for k, v in coordinates.items()]


def _curve(result: PotentialFit, values: Array, error: Array, title: str) -> Figure:
    ((name, x),) = _labelled(result, result.coordinates)
    figure = new_figure(2.9)
    panel = add_axes(figure, 0.65, 0.45, 6.2, 2.2)
    _band(panel, x, values, error, result.reliable)
    label_axes(panel, title, name)
    return figure


def _band(panel: Axes, x: Array, values: Array, error: Array, reliable: Array) -> None:
    known = np.where(reliable, values, np.nan)
    low, high = known - 1.96 * error, known + 1.96 * error
    panel.fill_between(x, low, high, color=ACCENT, alpha=0.22, linewidth=0)
    panel.plot(x, values, "--", color=MUTED, linewidth=0.7)
    panel.plot(x, known, color=ACCENT)
    # Points are weighted by their spacing, so that a nucleus does not set the scale.
    even = np.linspace(x[reliable][0], x[reliable][-1], 200)
    bottom, top = (np.interp(even, x[reliable], edge[reliable]) for edge in (low, high))
    floor = max(bottom.min(), top.max() - 4 * (top.max() - np.quantile(bottom, 0.1)))
    margin = 0.12 * (top.max() - floor) + 1e-12 * abs(floor) + 1e-300
    reach = 0.2 * np.ptp(even) + np.diff(x).min()
    panel.set_ylim(floor - margin, top.max() + margin)
    panel.set_xlim(max(x[0], even[0] - reach), min(x[-1], even[-1] + reach))


def _row(axes: Named, panels: list[tuple[str, Array, str]]) -> Figure:
    figure = new_figure(2.3)
    for column, (title, values, colours) in enumerate(panels):
        _image(
            add_axes(figure, 0.5 + 2.27 * column, 0.45, 1.35, 1.55), axes, values, title, colours
        )
    return figure


def _image(panel: Axes, axes: Named, values: Array, title: str, colours: str) -> None:
    (across, x), (up, y) = axes[:2]
    limit = np.nanmax(np.abs(values)) if colours == "RdBu_r" else None
    mesh = panel.pcolormesh(
        x, y, values.T, cmap=colours, vmin=limit and -limit, vmax=limit, rasterized=True
    )
    label_axes(panel, title, across, up)
    panel.figure.colorbar(mesh, cax=panel.inset_axes((1.03, 0, 0.04, 1)))
