"""A fitted model's levels and ground state."""

from fractions import Fraction
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import plus_minus
from hamfit.report.chain_figure import bond_names, bond_scale
from hamfit.report.content import Plot, Section
from hamfit.report.sketch import Image, Panel, Scale, Sketch, Text, counted
from hamfit.report.spectra_figures import Steps
from hamfit.report.style import ACCENT, INK, MODEL, MUTED
from hamfit.spins.model.chain import Chain
from hamfit.spins.planning.result import field_text
from hamfit.spins.result import FittedModel, SpinFit
from hamfit.spins.states import Level, States

# A step is visible from this share of its site's inelastic weight: for a few spins, and among
# the crowded levels of more. Below the last share a level is dark.
_VISIBLE, _VISIBLE_IN_CROWD, _DARK = 0.03, 0.07, 1e-3
# The report shows this many levels, and those above them up to the last visible one.
_LOWEST, _MOST = 8, 40


def _shares(model: Chain, level: Level) -> Array:
    spins = np.array(model.spins)
    return level.weights / (spins * (spins + 1) / 3)


def _are_visible(model: Chain, states: States) -> Array:
    """Level × site."""
    shares = np.array([_shares(model, level) for level in states.levels])
    is_elastic = np.array([[not level.energy_mev] for level in states.levels])
    least = _VISIBLE if model.n_sites <= 5 else _VISIBLE_IN_CROWD
    return ~is_elastic & (shares > _DARK + least * (1 - np.sum(shares * is_elastic, axis=0)))


def visible_steps(fit: SpinFit) -> list[Steps]:
    """For each site, on either polarity that was measured."""
    if not fit.states:
        return []
    offset, values = (fit.stm.offset, fit.stm.values) if fit.stm else (0.0, {})
    visible = _are_visible(fit.model, fit.states)
    if "weights" in values:
        visible[:] = visible.any(axis=1, keepdims=True)
    visible[:, np.array(fit.data.unmeasured_sites, int) - 1] = False
    gaps, (first, last) = np.abs(values.get("gap", 0)).sum(), fit.data.bias[[0, -1]]
    steps = sorted(
        (bias, n)
        for n, level in enumerate(fit.states.levels[:_MOST])
        for bias in offset + (level.energy_mev + gaps) * np.array([-1, 1])
        if first <= bias <= last
    )
    return [[(bias, n) for bias, n in steps if site[n]] for site in visible.T]


def state_sections(result: FittedModel) -> list[Section]:
    if not (states := result.states):
        return []
    return [_levels(result.model, states), *_ground_state(result.model, states)]


def _half(value: float | None) -> str:
    return "" if value is None else str(Fraction(value)).replace("-", "−")


def _levels(model: Chain, states: States) -> Section:
    seen = np.flatnonzero(_are_visible(model, states).any(axis=1))
    levels = states.levels[: np.clip(seen.max(initial=0) + 1, _LOWEST, _MOST)]
    table = {
        "Level": list(map(str, range(len(levels)))),
        "Energy (meV)": [plus_minus(x.energy_mev, round(x.error_mev, 9)) for x in levels],
        "Degeneracy": [str(x.degeneracy) for x in levels],
        "Total spin": [_half(x.total_spin) for x in levels],
        "Sz": [_sz(model, x) for x in levels],
        "Largest step": [_largest_step(model, x) for x in levels],
    }
    text = (
        f"Energies are at {field_text(model.field)}, from the ground level, 0. A step's weight is "
        "a share of the spin's whole, S(S + 1)/3. levels.csv has every weight. Errors "
        "follow from the parameters' whole errors, and so can exceed that of the measured gap."
    )
    if not states.has_dark_levels:
        text += " Only the lowest levels that tunnelling reaches are listed, and marked as steps."
    caption = "The levels by their quantum number, and each level's step at each site."
    plot = Plot("levels", partial(_sketch_levels, model, levels), caption)
    return Section("Levels", text, [plot], {k: x for k, x in table.items() if any(x)})


def _sz(model: Chain, level: Level) -> str:
    return "±" * bool(level.sz and not model.field_vector.any()) + _half(level.sz)


def _largest_step(model: Chain, level: Level) -> str:
    shares = _shares(model, level)
    if not level.energy_mev:
        return ""
    where = f" at site {shares.argmax() + 1}" * (len(shares) > 1)
    return f"{shares.max():.1%}{where}" if shares.max() >= _DARK else "none"


def _sketch_levels(model: Chain, levels: tuple[Level, ...]) -> Sketch:
    by_total = levels[0].total_spin is not None
    names = {
        x.total_spin if by_total else x.sz or 0: _half(x.total_spin) or _sz(model, x)
        for x in levels
    }
    x = np.array([level.total_spin if by_total else level.sz or 0 for level in levels], float)
    energies, errors = np.array([(level.energy_mev, level.error_mev) for level in levels]).T
    shares = np.array([_shares(model, level) for level in levels])
    label = "Total spin S" if by_total else "Sz" * (levels[0].sz is not None)
    ticks = dict(sorted(names.items())) if label else {}
    across = Scale(label, (x.min() - 0.55, x.max() + 0.55), ticks)
    diagram = Panel(across, Scale("Energy (meV)"), 2.6, 3.0)
    is_bright = (shares.max(axis=1) >= _DARK) & (energies > 0)
    kinds = {
        "Ground level": (energies == 0, INK),
        "Excited by tunnelling": (is_bright, ACCENT),
        "Dark": (~is_bright & (energies > 0), MUTED),
    }
    for name, (chosen, colour) in kinds.items():
        if chosen.any():
            ends = x[chosen, None] + [-0.33, 0.2]
            diagram.plot(ends, energies[chosen, None], colour, lw=1.1, label=name)
    diagram.bars(
        x - 0.3 + 0.08 * (np.arange(len(x)) % 6), energies, errors, MODEL, lw=0.7, label="±1σ"
    )
    # Numbers that would overlap move to the right, and past the third place they are left out.
    line = 0.085 / diagram.height * np.ptp(diagram.limits[1])
    spacing = min(0.13, 0.05 * np.ptp(diagram.limits[0]))
    for n, (column, energy) in enumerate(zip(x, energies, strict=True)):
        taken = {t.x for t in diagram.texts if abs(t.y - energy) < line}
        places = [
            place
            for place in column + 0.2 + spacing * np.array([0.5, 1.5, 2.5])
            if place not in taken
        ]
        diagram.texts += [Text(place, energy, str(n), 5.5) for place in places[:1]]
    if len(levels) == 1:
        return [[diagram]]
    if model.n_sites == 1:
        upright = diagram.y._replace(limits=diagram.limits[1])
        heights = Panel(Scale("Spectral weight (%)", (0, 100)), upright, 2.6, 3.0)
        ends, style = [0, 100] * shares[energies > 0], {"lw": 2.5, "solid_capstyle": "butt"}
        heights.plot(ends, energies[energies > 0, None], ACCENT, **style)
        return [[diagram, heights]]
    image = Image(100 * shares[:0:-1], "Blues", (0, float(f"{100 * shares[1:].max():.2g}") or 1))
    sites, rows = counted("Site", model.n_sites), counted("Level", len(levels) - 1)
    return [[diagram, Panel(sites, rows, 2.6, 3.0, "Spectral weight (%)", image)]]


def _ground_state(model: Chain, states: States) -> list[Section]:
    ground = states.levels[0]
    facts = {"Degeneracy": str(ground.degeneracy), "Total spin": _half(ground.total_spin)}
    facts |= {"Sz": _sz(model, ground)}
    facts |= {
        "Dimerisation, even minus odd bonds": str(states.dimerisation or ""),
        "String order": str(states.string_order or ""),
    }
    for axis, value, error in zip(
        "xyz", states.moments.value[0], states.moments.error[0], strict=True
    ):
        if model.n_sites == 1 and abs(value) > _DARK:
            facts[f"⟨S{axis}⟩"] = plus_minus(value, error)
    if model.n_sites == 2:
        pair = states.spin_correlations
        facts["⟨S₁·S₂⟩"] = plus_minus(pair.value[0, 1], pair.error[0, 1])
    facts = {name: text for name, text in facts.items() if text}
    table = {"Quantity": list(facts), "Value": list(facts.values())}
    text = "These follow from the fitted Hamiltonian, and are not measured directly."
    if ground.degeneracy > 1:
        text += (
            " Correlations are averaged over the ground level. The other quantities are those of "
            "its member with the largest Sz."
        )
    caption = "Bars are ±1σ. A cut through a singlet has an entropy of ln 2 = 0.69."
    plot = Plot("ground-state", partial(_sketch_ground_state, model, states), caption)
    return [Section("Ground state", text, [plot] * (model.n_sites > 2), table)]


def _sketch_ground_state(model: Chain, states: States) -> Sketch:
    correlations, n_sites = states.spin_correlations, model.n_sites

    def series(x: Scale, label: str, values: Array, errors: Array) -> Panel:
        panel, places = Panel(x, Scale(label), 1.55, 2.3), np.arange(1, len(values) + 1)
        panel.plot(places, values, ACCENT, lw=0.4, marker="o", ms=3 if n_sites < 30 else 2)
        panel.bars(places, values, errors, ACCENT, lw=0.9)
        return panel

    bonds = tuple(np.transpose(model.bonds) - 1)
    across = bond_scale(bond_names(model))
    row = [series(across, "⟨Sᵢ·Sⱼ⟩ (ħ²)", correlations.value[bonds], correlations.error[bonds])]
    cuts = counted("Cut after site", n_sites - 1)
    row.append(
        series(cuts, "Entanglement (nats)", states.entanglement.value, states.entanglement.error)
    )
    apart = np.where(np.eye(n_sites), np.nan, correlations.value)
    limit = float(f"{np.nanmax(np.abs(apart)):.1g}") or 1
    sites = counted("Site j", n_sites), counted("Site i", n_sites, downwards=True)
    row.append(Panel(*sites, 1.55, 2.1, "⟨Sᵢ·Sⱼ⟩", Image(apart, "RdBu_r", (-limit, limit))))
    moments, along = states.moments, counted("Site", n_sites)
    axes = np.flatnonzero(np.abs(moments.value).max(axis=0) > _DARK)
    lower = [
        series(along, f"⟨S{'xyz'[n]}⟩ (ħ)", moments.value[:, n], moments.error[:, n]) for n in axes
    ]
    return [row, lower] if lower else [row]
