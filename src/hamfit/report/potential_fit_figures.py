"""The figures of a fit for a potential."""

from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.grids import cell_edges
from hamfit.core.waves import Wigner
from hamfit.particles.numerics.basis import Box
from hamfit.particles.regimes.kinds import Electrons
from hamfit.particles.result import WALLS, PotentialFit
from hamfit.report.sketch import Image, Panel, Scale, Sketch, number
from hamfit.report.style import ACCENT, DATA, MODEL, MUTED, RULE

Named = list[tuple[str, Array]]

_BAND, _PALE = 1.96, "#bcd3ec"
# In inches: the heights of a curve and of a strip beneath one, and the sides of maps.
_CURVE, _STRIP, _MAP, _LARGE_MAP, _NARROWEST = 1.9, 0.7, 1.7, 2.4, 1.9
# A cloud this many times longer than it is wide is stretched to fill its map.
_LONG = 2
# The most cells along a map's side, and the most dots of a profile.
_MAX_CELLS, _MAX_DOTS = 400, 4000
# What is shown beyond the reliable region, as a share of it: of a curve, a potential and the data.
_BESIDE_CURVE, _BESIDE_MAP, _BESIDE_DATA = 0.2, 0.08, 0.4
# In hartree. A potential this deep at the centre of a sphere has a nucleus.
_NUCLEUS = -10


def is_atom(result: PotentialFit) -> bool:
    """Whether the potential is too singular at the centre of a sphere to be drawn as it is."""
    regime = result.model.regime
    if not isinstance(regime, Electrons) or "r" not in result.coordinates:
        return False
    return bool(np.nanmin(result.potential) < _NUCLEUS or regime.nuclear_charge)


def draw_potential(result: PotentialFit) -> Sketch:
    axes = _labelled(result, result.coordinates)
    energy, doubt = (_with_unit(name, _units(result)[1]) for name in ("V", "Error, 1σ"))
    if is_atom(result):
        (r,) = result.axes
        return [[_curve(result, r * result.potential, r * result.error, "r V (hartree bohr)")]]
    if len(axes) == 1:
        panel = _curve(result, result.potential, result.error, energy)
        _mark_level_and_walls(panel, result)
        return [[panel]]
    shown = np.where(result.reliable, result.potential, np.nan)
    centre: Any = np.unravel_index(np.nanargmin(shown), shown.shape)
    plane, window = (slice(None), slice(None), *centre[2:]), _window(result, _BESIDE_MAP)
    layers = (shown, energy, "viridis"), (result.error + 0 * shown, doubt, "magma")
    maps = [
        _map(axes, window, v[plane], title, colours, _LARGE_MAP) for v, title, colours in layers
    ]
    cuts = []
    for index, (name, axis) in enumerate(axes):
        cut = (*centre[:index], slice(None), *centre[index + 1 :])
        fields = (field[cut] for field in (result.potential, result.error, result.reliable))
        cuts.append(_banded(Scale(name), energy, axis, *fields))
    return [maps, cuts]


def draw_exchange_correlation(result: PotentialFit) -> Sketch:
    assert result.xc_potential is not None and result.xc_error is not None
    return [
        [_curve(result, result.xc_potential, result.xc_error, "Exchange-correlation (hartree)")]
    ]


def draw_data(result: PotentialFit) -> Sketch:
    data, held = result.data, vars(result.data)
    space = _labelled(result, dict(zip(result.coordinates, data.axes, strict=False)))
    values, rebuilt, noise = data.values, result.rebuilt, result.noise
    if isinstance(data, Wigner):
        plane, frames = [space[0], ("p", data.p)], (0, len(data.t) // 2, -1)
        return [[_map(plane, None, values[i], f"t = {data.t[i]:.3g}", "RdBu_r") for i in frames]]
    if np.iscomplexobj(values):
        values = np.abs(values) if rebuilt is None else values.real
    title, factor = _quantity(result), np.ones(())
    if is_atom(result) and isinstance(data, Density) and not data.counts:
        title, factor = "4πr² × density (1/bohr)", 4 * np.pi * data.x**2
    layers = [("Data", factor * values, "viridis")]
    if rebuilt is not None and noise is not None:
        layers += [
            ("Model", factor * rebuilt, "viridis"),
            ("Residual / σ", (values - rebuilt) / noise, "RdBu_r"),
        ]
    if held.get("t") is not None:
        space = [*space, (_with_unit("t", held["time_unit"]), held["t"])]
        layers = [(title, np.moveaxis(layer, 0, -1), colours) for title, layer, colours in layers]
    if len(space) == 1:
        return _profile(result, *(layer for _, layer, _ in layers), title=title)
    top: Any = np.unravel_index(np.nanargmax(layers[0][1]), layers[0][1].shape)
    is_framed = held.get("t") is None and result.reliable.any()
    window = _window(result, _BESIDE_DATA) if is_framed else None
    maps = [_map(space, window, v[:, :, *top[2:]], name, colours) for name, v, colours in layers]
    if len(maps) > 1 and maps[0].image and maps[1].image:
        maps[1].image = maps[1].image._replace(limits=maps[0].image.limits)
    return [maps]


def _profile(result: PotentialFit, values: Array, *fitted: Array, title: str) -> Sketch:
    """`fitted` are the model and the residuals, if there are any."""
    scale, x = _abscissa(result)
    dots = slice(None, None, len(x) // _MAX_DOTS + 1)
    upper = Panel(scale, Scale(title), _CURVE)
    upper.dots(x[dots], values[dots], DATA, ms=1.5, label="data")
    if not fitted:
        return [[upper]]
    upper.plot(x, fitted[0], MODEL, label="model")
    lower = Panel(scale, Scale("Residual / σ", None, {z: number(z) for z in (-2, 0, 2)}), _STRIP)
    lower.band(x, -2, 2, RULE, label="±2σ")
    lower.dots(x[dots], fitted[1][dots], DATA, ms=1.2)
    return [[upper], [lower]]


def _with_unit(name: str, unit: str | None) -> str:
    return f"{name} ({'µm' if unit == 'um' else unit})" if unit else name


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


def _abscissa(result: PotentialFit) -> tuple[Scale, Array]:
    """Of a profile, and where its points lie on it. An atom's is logarithmic."""
    name, x = _labelled(result, result.coordinates)[0]
    if not is_atom(result):
        return Scale(name), x
    x = np.log10(np.where(x > 1e-4 * x[-1], x, np.nan))
    powers = np.arange(np.ceil(np.nanmin(x)), x[-1])
    return Scale(name, None, {power: number(10**power) for power in powers}), x


def _mark_level_and_walls(panel: Panel, result: PotentialFit) -> None:
    ends, (low, high) = panel.limits
    for name in {"energy", "chemical_potential", "highest_level"} & set(result.parameters):
        level = float(result[name].value)
        panel.plot(ends, level, MODEL, linewidth=0.7, label=name.replace("_", " "))
        high = max(high, level + 0.15 * (high - low))
        panel.y = panel.y._replace(limits=(low, high))
    walls = [
        (name, end) for name, end in zip(WALLS, ends, strict=False) if name in result.parameters
    ]
    for index, (name, end) in enumerate(walls):
        label = "" if index else "hard wall"
        panel.band([result[name].value, end], low, high, RULE, label=label)


def _curve(result: PotentialFit, values: Array, error: Array, label: str) -> Panel:
    scale, x = _abscissa(result)
    return _banded(scale, label, x, values, error, result.reliable & np.isfinite(x))


def _banded(
    scale: Scale, label: str, x: Array, values: Array, error: Array, reliable: Array
) -> Panel:
    known = np.where(reliable, values, np.nan)
    low, high = known - _BAND * error, known + _BAND * error
    # Points are weighted by their spacing, so that a nucleus does not set the scale.
    even = np.linspace(x[reliable][0], x[reliable][-1], 200)
    bottom, top = (np.interp(even, x[reliable], edge[reliable]) for edge in (low, high))
    floor = max(bottom.min(), top.max() - 4 * (top.max() - np.quantile(bottom, 0.1)))
    margin = 0.12 * (top.max() - floor) + 1e-9 * abs(floor) or 1.0
    scale = scale._replace(limits=_around(x[np.isfinite(x)], even, _BESIDE_CURVE))
    panel = Panel(scale, Scale(label, (floor - margin, top.max() + margin)), _CURVE, _NARROWEST)
    panel.band(x, low, high, _PALE, label="95% band")
    panel.plot(x, values, MUTED, linestyle="--", linewidth=0.7, label="continued")
    panel.plot(x, known, ACCENT, label="fitted")
    return panel


def _around(axis: Array, points: Array, margin: float) -> tuple[float, float]:
    reach = margin * np.ptp(points) + np.diff(axis).min()
    return max(axis[0], points.min() - reach), min(axis[-1], points.max() + reach)


def _window(result: PotentialFit, margin: float) -> Box:
    """The reliable region and this share more. It is square unless the cloud is very long."""
    pairs = list(zip(result.axes[:2], np.nonzero(result.reliable), strict=False))
    sides = np.array([np.ptp(axis[at]) for axis, at in pairs])
    is_round = "t" not in result.coordinates and sides.max() < _LONG * sides.min()
    margins = (margin + 0.5) * sides.max() / sides - 0.5 if is_round else (margin, margin)
    return tuple(_around(x, x[at], each) for (x, at), each in zip(pairs, margins, strict=True))


def _map(
    axes: Named, window: Box | None, values: Array, title: str, colours: str, side: float = _MAP
) -> Panel:
    """On even cells, each of which takes the value of the point nearest to it."""
    scales = []
    for index, (name, axis) in enumerate(axes[:2]):
        first, last = window[index] if window else axis[[0, -1]]
        edges = cell_edges(axis)
        low, high = edges[np.searchsorted(edges, first) - 1], edges[np.searchsorted(edges, last)]
        n_cells = min(round((high - low) / np.diff(axis).min()), _MAX_CELLS)
        centres = low + (high - low) * (np.arange(n_cells) + 0.5) / n_cells
        values = np.take(values, np.searchsorted(edges, centres) - 1, index)
        scales.append(Scale(name, (low, high)))
    low, high = (float(f"{end:.2g}") for end in (np.nanmin(values), np.nanmax(values)))
    if colours == "RdBu_r":
        low, high = -max(-low, high), max(-low, high)
    image = Image(values.T[::-1], colours, (low, high if high > low else low + 1))
    return Panel(scales[0], scales[1], side, _NARROWEST, title, image, widest=side)
