"""The chain with its couplings, their error bars and their correlations."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.report.sketch import Image, Panel, Scale, Sketch, Text, counted
from hamfit.report.style import ACCENT, INK, MODEL, MUTED, three_digits
from hamfit.spins.model.chain import Chain
from hamfit.spins.result import FittedModel

MAX_LABELLED_SITES = 22


def bond_names(model: Chain) -> list[str]:
    return [f"{first}–{second}" for first, second in model.bonds]


def bond_scale(names: list[str]) -> Scale:
    return Scale("Bond", (0.4, len(names) + 0.6), dict(enumerate(names, 1)))


def distinct_couplings(result: FittedModel) -> dict[str, int]:
    """A name for each coupling, and its first bond. Bonds that share a fitted J have one."""
    names, values, errors = bond_names(result.model), result.couplings.value, result.couplings.error
    groups: dict[object, list[int]] = {}
    is_tied = sum(label.split()[0] == "J" for label in result.labels) < len(names)
    for bond, (value, error) in enumerate(zip(values, errors, strict=True)):
        groups.setdefault((value, error) if is_tied and error > 0 else bond, []).append(bond)
    if len(groups) == 1 < len(names):
        return {"all": 0}
    return {
        ", ".join(names[bond] for bond in bonds[:2]) + ", …" * (len(bonds) > 2): bonds[0]
        for bonds in groups.values()
    }


def sketch_couplings(
    result: FittedModel, unmeasured: tuple[int, ...], network: Array | None = None
) -> Sketch:
    lower = [_error_bars(result, network)]
    if len(result.labels) > 1:
        lower.append(_correlations(result))
    return [[_chain(result, unmeasured)], lower]


def _chain(result: FittedModel, unmeasured: tuple[int, ...]) -> Panel:
    n_sites, values = result.model.n_sites, np.nan_to_num(result.couplings.value)
    bonds = np.reshape(result.model.bonds, (-1, 2))
    lengths, centres = np.ptp(bonds, axis=1), bonds.mean(axis=1)
    has_arcs, reach, middle = lengths.max() > 1, max(n_sites, 8) / 2, (n_sites + 1) / 2
    panel = Panel(
        Scale(limits=(middle - reach, middle + reach)),
        Scale(limits=(-0.3, 0.95 if has_arcs else 0.3)),
        height=1.15 if has_arcs else 0.55,
        has_axes=False,
    )
    size = min(11.0, 160 / n_sites)

    # A bond between sites that are not neighbours is an arc, higher the farther it reaches.
    along = np.linspace(0, np.pi, 25 if has_arcs else 2)
    heights = np.where(lengths > 1, 0.2 + 0.5 * lengths / lengths.max(), 0)
    x = centres[:, None] + np.outer(lengths / 2, np.cos(along))
    y = np.outer(heights, np.sin(along))
    widths = np.round(10 * values / (np.abs(values).max() or 1)) * size / (50 if has_arcs else 30)
    for width in np.unique(widths):
        alike, colour = widths == width, ACCENT if width >= 0 else MODEL
        label = "Ferromagnetic" if width == widths.min() < 0 else None
        panel.plot(x[alike], y[alike], colour, lw=0.4 + abs(width), label=label)

    sites = np.arange(1, n_sites + 1)
    panel.dots(sites, 0, INK, ms=size)
    if unmeasured:
        panel.dots(unmeasured, 0, INK, ms=size, mfc="white", label="Not measured")
    if n_sites > MAX_LABELLED_SITES:
        ticks = counted("", n_sites).ticks or {}
        panel.texts += [Text(site, -0.2, text) for site, text in ticks.items()]
        return panel
    for site in sites.tolist():
        colour = INK if site in unmeasured else "white"
        panel.texts.append(Text(site, 0, str(site), 0.6 * size, colour))
    for name, bond in distinct_couplings(result).items():
        value = result.couplings.value[bond]
        text = "All: " * (name == "all") + (three_digits(value) if np.isfinite(value) else "?")
        panel.texts.append(Text(centres[bond], heights[bond] + 0.16, text, 0.65 * max(size, 9)))
    return panel


def _error_bars(result: FittedModel, network: Array | None) -> Panel:
    distinct = distinct_couplings(result)
    shown = list(distinct.values())
    values, errors = result.couplings.value[shown], result.couplings.error[shown]
    x, known = np.arange(1, len(values) + 1), np.isfinite(errors)
    panel = Panel(bond_scale(list(distinct)), Scale("Coupling J (meV)"), 1.8, 4.8)
    size = 3.8 if len(values) <= 30 else 2.2
    panel.dots(x[known], values[known], ACCENT, ms=size, label="Fit", zorder=3)
    panel.bars(x, values, errors, ACCENT, lw=0.8, label="±1σ, total")
    if (by_model := result.coupling_model_errors[shown]).max() > 0:
        measured = np.sqrt(np.maximum(errors**2 - by_model**2, 0))
        label = "±1σ, measurement"
        panel.bars(x, values, measured, "#8db4e2", lw=size, label=label, zorder=1.9)
    if (np.isfinite(values) & ~known).any():
        panel.dots(x[~known], values[~known], ACCENT, mfc="white", label="No error estimate")
    if network is not None and len(network) == len(shown):
        panel.dots(x + 0.2, network, MODEL, "D", ms=0.7 * size, label="Neural network")
    if np.isfinite(values).any():
        if len(values) > 2:
            mean = np.nanmean(values)
            panel.plot(panel.limits[0], mean, MUTED, lw=0.6, dashes=(4, 3), label="Mean", zorder=1)
        # One undetermined bond must not flatten all the others.
        margin = 4 * np.median(errors[known]) if known.any() else 0
        margin += np.nanmax(np.abs(values)) / 2 + 1e-9
        low, high = panel.limits[1]
        limits = max(low, np.nanmin(values) - margin), min(high, np.nanmax(values) + margin)
        panel.y = panel.y._replace(limits=limits)
    return panel


def _correlations(result: FittedModel) -> Panel:
    with np.errstate(all="ignore"):
        image = Image(result.correlation, "RdBu_r", (-1, 1))
    count = len(result.labels)
    names = {n: label.split(",")[0].replace("-", "–") for n, label in enumerate(result.labels, 1)}
    # A name that is centred on the right edge would be cut off.
    inner = {n: name for n, name in names.items() if n <= count - count // 16}
    across = Scale("Parameter", (0.5, count + 0.5), inner)
    return Panel(across, Scale("", (count + 0.5, 0.5), names), 1.8, 2.1, "Correlation", image)
