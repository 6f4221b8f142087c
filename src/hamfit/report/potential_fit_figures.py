"""The figures of a fit for a potential."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.waves import Wigner
from hamfit.particles.regimes.kinds import Electrons
from hamfit.particles.result import WALLS, PotentialFit
from hamfit.report.style import ACCENT, DATA, MODEL, MUTED, RULE, add_axes, label_axes, new_figure

Named = list[tuple[str, Array]]


def is_atom(result: PotentialFit) -> bool:
    """Whether the potential is too singular at the centre of a sphere to be drawn as it is."""
    regime = result.model.regime
    if not isinstance(regime, Electrons) or "r" not in result.coordinates:
        return False
    return bool(np.nanmin(result.potential) < -10 or regime.nuclear_charge)


def draw_potential(result: PotentialFit) -> Figure:
    axes = _labelled(result, result.coordinates)
    energy = _with_unit("V", _units(result)[1])
    if is_atom(result):
        (r,) = result.axes
        return _curve(result, r * result.potential, r * result.error, "r V (hartree bohr)")
    if len(axes) == 1:
        figure = _curve(result, result.potential, result.error, energy)
        _mark_level_and_walls(figure.axes[0], result)
        return figure
    shown = np.where(result.reliable, result.potential, np.nan)
    centre: Any = np.unravel_index(np.nanargmin(shown), shown.shape)
    plane = (slice(None), slice(None), *centre[2:])
    figure = new_figure(5.1)
    maps = (
        (energy, shown, "viridis"),
        (_with_unit("Error, 1σ", _units(result)[1]), result.error + 0 * shown, "magma"),
    )
    for column, (title, values, colours) in enumerate(maps):
        panel = add_axes(figure, 0.6 + 3.45 * column, 2.7, 2.15, 2.15)
        _image(panel, axes, values[plane], title, colours)
        _frame_cloud(panel, result, 0.08)
    width = 6.9 / len(axes)
    for index, (name, axis) in enumerate(axes):
        cut = (*centre[:index], slice(None), *centre[index + 1 :])
        panel = add_axes(figure, 0.6 + width * index, 0.45, width - 0.65, 1.5)
        _band(panel, axis, result.potential[cut], result.error[cut], result.reliable[cut])
        label_axes(panel, f"{energy} through the lowest point" if index == 0 else "", name)
    _legend(panel)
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
    title = _quantity(result)
    if is_atom(result) and isinstance(data, Density) and not data.counts:
        title, area = (
            "4πr² × density (1/bohr)",
            4 * np.pi * np.where(data.x > 0, data.x, np.nan) ** 2,
        )
        values, rebuilt, noise = area * values, _scaled(rebuilt, area), _scaled(noise, area)
    layers = [(title, values, "viridis")]
    if rebuilt is not None and noise is not None:
        layers += [
            ("Model", rebuilt, "viridis"),
            ("Residual / noise", (values - rebuilt) / noise, "RdBu_r"),
        ]
    if held.get("t") is not None:
        space = [*space, (_with_unit("t", held["time_unit"]), held["t"])]
        layers = [(title, np.moveaxis(layer, 0, -1), colours) for title, layer, colours in layers]
    if len(space) > 1:
        top: Any = np.unravel_index(np.nanargmax(layers[0][1]), layers[0][1].shape)
        figure = _row(space, [(name, v[:, :, *top[2:]], colours) for name, v, colours in layers])
        if len(layers) > 1:
            figure.axes[1].collections[0].set_clim(figure.axes[0].collections[0].get_clim())
        if held.get("t") is None and result.reliable.any():
            for panel in figure.axes:
                _frame_cloud(panel, result, 0.4)
        return figure
    name, x = space[0]
    figure = new_figure(3.45 if len(layers) > 1 else 2.4)
    upper = add_axes(figure, 0.65, 1.5 if len(layers) > 1 else 0.45, 6.2, 1.7)
    upper.plot(x, values, ".", color=DATA, markersize=2.5, label="data", rasterized=len(x) > 2000)
    label_axes(upper, title, "" if len(layers) > 1 else name)
    if len(layers) > 1:
        upper.plot(x, layers[1][1], color=MODEL, label="model")
        _legend(upper)
        lower = add_axes(figure, 0.65, 0.45, 6.2, 0.6)
        lower.axhspan(-2, 2, color=RULE, linewidth=0, label="±2σ")
        _legend(lower)
        lower.plot(x, layers[2][1], ".", color=DATA, markersize=2, rasterized=len(x) > 2000)
        label_axes(lower, "Residual / noise", name)
    if is_atom(result):
        for panel in figure.axes:
            panel.set(xscale="log", xlim=(max(x[x > 0][0], 1e-4 * x[-1]), x[-1]))
            panel.xaxis.set_major_formatter("{x:g}")
    return figure


def _with_unit(name: str, unit: str | None) -> str:
    return f"{name} ({'µm' if unit == 'um' else unit})" if unit else name


def _scaled(values: Array | None, factor: Array) -> Array | None:
    return None if values is None else factor * values


def _quantity(result: PotentialFit) -> str:
    if isinstance(result.data, Density):
        return "Counts" if result.data.counts else "Density (as given)"
    return "|ψ|" if result.rebuilt is None else "Re ψ"


def _units(result: PotentialFit) -> tuple[str | None, str | None]:
    """Of length and of energy."""
    if isinstance(result.model.regime, Electrons):
        return "bohr", "hartree"
    return result.model.length_unit, result.model.energy_unit or "ħ = 1"


def _labelled(result: PotentialFit, coordinates: dict[str, Array]) -> Named:
    length, time = _units(result)[0], getattr(result.data, "time_unit", None)
    return [(_with_unit(k, time if k == "t" else length), v) for k, v in coordinates.items()]


def _mark_level_and_walls(panel: Axes, result: PotentialFit) -> None:
    for name in ("energy", "chemical_potential", "highest_level"):
        if name in result.parameters:
            level, (low, high) = result[name].value, panel.get_ylim()
            panel.axhline(level, color=MODEL, linewidth=0.7, label=name.replace("_", " "))
            panel.set_ylim(low, max(high, level + 0.15 * (high - low)))
    for name, end in zip(WALLS[:2], (limits := panel.get_xlim()), strict=True):
        if name in result.parameters:
            label = "" if "hard wall" in panel.get_legend_handles_labels()[1] else "hard wall"
            panel.axvspan(result[name].value, end, color=RULE, linewidth=0, zorder=3, label=label)
    panel.set_xlim(limits)
    _legend(panel)


def _legend(panel: Axes) -> None:
    """In one row above the panel, where it hides nothing."""
    panel.legend(
        loc="lower right", bbox_to_anchor=(1, 0.98), borderpad=0, ncols=5, columnspacing=1.2
    )


def _frame_cloud(panel: Axes, result: PotentialFit, margin: float) -> None:
    """Show the reliable region and this share more, undistorted unless it is very long."""
    limits = []
    for axis, at in zip(result.axes[:2], np.nonzero(result.reliable), strict=False):
        ends = axis[[at.min(), at.max()]]
        reach = margin * np.ptp(ends) + np.diff(axis).min()
        limits.append(np.clip(ends + reach * np.array([-1, 1]), axis[0], axis[-1]))
    panel.set(xlim=limits[0], ylim=limits[1])
    if "t" not in result.coordinates and 0.5 < np.ptp(limits[0]) / np.ptp(limits[1]) < 2:
        panel.set_aspect("equal")


def _curve(result: PotentialFit, values: Array, error: Array, title: str) -> Figure:
    ((name, x),) = _labelled(result, result.coordinates)
    figure = new_figure(2.9)
    panel = add_axes(figure, 0.65, 0.45, 6.2, 2.2)
    _band(panel, x, values, error, result.reliable, logarithmic=is_atom(result))
    label_axes(panel, title, name)
    _legend(panel)
    return figure


def _band(
    panel: Axes,
    x: Array,
    values: Array,
    error: Array,
    reliable: Array,
    *,
    logarithmic: bool = False,
) -> None:
    known = np.where(reliable, values, np.nan)
    low, high = known - 1.96 * error, known + 1.96 * error
    panel.fill_between(x, low, high, color=ACCENT, alpha=0.22, linewidth=0, label="95% band")
    panel.plot(x, values, "--", color=MUTED, linewidth=0.7, label="continued")
    panel.plot(x, known, color=ACCENT, label="fitted")
    if logarithmic:
        shown = reliable & (x > 0)
        panel.set(xscale="log", xlim=x[shown][[0, -1]])
        panel.xaxis.set_major_formatter("{x:g}")
        margin = 0.08 * (high[shown].max() - low[shown].min()) + 1e-12
        panel.set_ylim(low[shown].min() - margin, high[shown].max() + margin)
        return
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
        panel = add_axes(figure, 0.5 + 2.27 * column, 0.45, 1.4, 1.55)
        _image(panel, axes, values, title, colours)
        if column:
            panel.set_ylabel("")
    return figure


def _image(panel: Axes, axes: Named, values: Array, title: str, colours: str) -> None:
    (across, x), (up, y) = axes[:2]
    limit = np.nanmax(np.abs(values)) if colours == "RdBu_r" else None
    mesh = panel.pcolormesh(
        x, y, values.T, cmap=colours, vmin=limit and -limit, vmax=limit, rasterized=True
    )
    label_axes(panel, title, across, up)
    panel.figure.colorbar(mesh, cax=panel.inset_axes((1.03, 0, 0.04, 1)))
