"""A chain at several lengths: the same bonds side by side, and the gap against length."""

from functools import partial
from itertools import cycle

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import plus_minus
from hamfit.report.chain_figure import bond_names, bond_scale
from hamfit.report.content import Plot, Section
from hamfit.report.sketch import Panel, Scale, Sketch
from hamfit.report.style import ACCENT, INK, MODEL, MUTED, SERIES
from hamfit.spins.joint import GapSeries, JointFit

_LOOKS = {
    "uniform": ("Uniform J", MODEL, "s", "--"),
    "resolved": ("Joint fit", ACCENT, "D", "-"),
    "separate": ("Each length fitted alone", MUTED, "^", ":"),
}


def length_sections(result: JointFit) -> list[Section]:
    if not result.gaps:
        return []
    return [*([_bond_by_bond(result)] if result.separate else []), _gaps(result.gaps)]


def lined_up(result: JointFit) -> dict[str, Array]:
    """Each measurement's own couplings, as (value, error) × the whole model's bond."""
    rows, lined = {frozenset(bond): n for n, bond in enumerate(result.model.bonds)}, {}
    each = zip(result.fits, result.sites, result.separate, strict=True)
    for number, (fit, sites, own) in enumerate(each, 1):
        if own is not None:
            at = [rows[frozenset(sites[n - 1] for n in bond)] for bond in fit.model.bonds]
            lined[name := f"{number}: {len(sites)} sites"] = np.full((2, len(rows)), np.nan)
            lined[name][:, at] = own.value, own.error
    return lined


def _bond_by_bond(result: JointFit) -> Section:
    text = "Each measurement was also fitted alone, and is shown at its place in the whole chain."
    if np.isfinite(chance := result.alignment_probability):
        text += f" Those places were found from the data, with probability {chance:.0%}."
    lined = lined_up(result)
    table = {"Bond": bond_names(result.model)} | {
        f"{name} (meV)": [plus_minus(*pair) if np.isfinite(pair[0]) else "" for pair in own.T]
        for name, own in lined.items()
    }
    if result.drift and len(lined) == len(result.fits):
        text += " The drift is how far they lie above the same bonds of the longest chain."
        drifts = map(plus_minus, result.drift.value, result.drift.error)
        for cells, last in zip(table.values(), ["Drift", *drifts], strict=True):
            cells.append(last)
    plot = Plot("lengths", partial(_sketch_bonds, result, lined), "Bars are ±1σ.")
    return Section("The same bonds at each length", text, [plot], table)


def _sketch_bonds(result: JointFit, lined: dict[str, Array]) -> Sketch:
    bonds = Panel(bond_scale(bond_names(result.model)), Scale("Coupling J (meV)"), 2.3, 4.8)
    x = np.arange(1, len(result.model.bonds) + 1)
    bonds.plot(x[:, None] + [-0.4, 0.4], result.couplings.value[:, None], INK, label="Joint fit")
    looks = zip(np.linspace(-0.3, 0.3, len(lined)), cycle(SERIES), cycle("osD^v"))
    for (name, (values, errors)), (shift, colour, marker) in zip(lined.items(), looks, strict=True):
        bonds.dots(x + shift, values, colour, marker, ms=3, label=name.split(": ")[1])
        bonds.bars(x + shift, values, errors, colour, lw=0.8)
    if not result.drift:
        return [[bonds]]
    lengths = np.array(list(map(len, result.sites)))
    drift = Panel(_length_scale(lengths), Scale("ΔJ from the longest chain (meV)"), 2.3, 1.7)
    drift.plot(drift.limits[0], 0, MUTED, lw=0.5)
    drift.dots(lengths, result.drift.value, INK, label="Mean of bonds")
    drift.bars(lengths, result.drift.value, result.drift.error, INK, lw=0.8)
    return [[bonds, drift]]


def _length_scale(lengths: Array) -> Scale:
    ticks = {n: str(n) for n in np.unique(lengths)}
    return Scale("Number of sites", (lengths.min() - 0.7, lengths.max() + 0.7), ticks)


def _gaps(gaps: GapSeries) -> Section:
    text = (
        "The measured gap is the steepest point of the first step in the site-averaged spectrum. "
        f"The uniform model has J = {gaps.uniform_coupling:.3g} meV, fitted to all lengths. "
        "Every model is fitted to the whole spectra, not to these gaps."
    )
    table = {"Sites": [*map(str, gaps.lengths), "Mean error"]}
    for name, values in gaps.columns.items():
        heading = _LOOKS[name][0] if name in _LOOKS else "Measured"
        cells = (*values, gaps.mean_errors.get(name, np.nan))
        table[f"{heading} (meV)"] = [f"{x:.2f}" if np.isfinite(x) else "" for x in cells]
    plot = Plot("gaps", partial(_sketch_gaps, gaps), "The gap against the number of sites.")
    return Section("Gap against length", text, [plot], table)


def _sketch_gaps(gaps: GapSeries) -> Sketch:
    panel, order = (
        Panel(_length_scale(gaps.lengths), Scale("Gap (meV)"), 2.2),
        gaps.lengths.argsort(),
    )
    panel.dots(gaps.lengths, gaps.measured, INK, ms=5, label="Measured", zorder=3)
    for name, (label, colour, marker, line) in _LOOKS.items():
        values = gaps.columns[name][order]
        panel.plot(gaps.lengths[order], values, colour, marker=marker, ls=line, ms=3.5, label=label)
    panel.y = panel.y._replace(limits=(0, panel.limits[1][1]))
    return [[panel]]
