"""The same spins in several fields: one waterfall, and the levels against the field."""

from dataclasses import replace
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.report.content import Plot, Section
from hamfit.report.curves import Curves
from hamfit.report.levels import visible_steps
from hamfit.report.sketch import Panel, Scale, Sketch, Text
from hamfit.report.spectra_figures import Steps, sketch_stack, stack_caption
from hamfit.report.style import ACCENT, MODEL
from hamfit.spins.joint import JointFit
from hamfit.spins.planning.result import field_text
from hamfit.spins.result import SpinFit
from hamfit.spins.solvers.exact import eigenstates
from hamfit.spins.stm.elements import MOST_STATES, count_states

_FIELDS, _MOST_LEVELS, _MOST_DIRECTIONS = 33, 24, 3


def is_field_series(result: JointFit) -> bool:
    fields = {tuple(fit.model.field_vector) for fit in result.fits}
    return len(set(result.sites)) == 1 and len(fields) > 1


def field_sections(result: JointFit) -> list[Section]:
    fits = sorted(result.fits, key=lambda fit: (_direction(fit), _strength(fit)), reverse=True)
    curves = Curves.together([Curves.of(fit.data, fit.rebuilt).mean() for fit in fits])
    steps: list[Steps] = [sorted({x for own in visible_steps(fit) for x in own}) for fit in fits]
    names = [field_text(fit.model.field).replace("along", "∥") for fit in fits]
    if len({_direction(fit) for fit in fits if _strength(fit)}) == 1:
        names = [f"{_strength(fit):.3g} T" for fit in fits]
    caption = "Averaged over the sites. " * (result.model.n_sites > 1) + stack_caption(
        curves, steps
    )
    sketch = partial(sketch_stack, curves, np.arange(len(fits)), names, steps)
    plots = [Plot("fields", sketch, caption)]
    if all(fit.states for fit in fits):
        caption = "The fitted model's levels. Points mark its visible steps in the measured fields."
        plots.append(Plot("zeeman", partial(_sketch_zeeman, fits, steps), caption))
    return [Section("Data and model in each field", plots=plots)]


def _strength(fit: SpinFit) -> float:
    return float(np.linalg.norm(fit.model.field_vector))


def _direction(fit: SpinFit) -> tuple[float, ...]:
    """A field and its reverse give the same levels."""
    unit = fit.model.field_vector / (_strength(fit) or 1)
    return tuple((np.round(unit * np.sign(unit[np.abs(unit).argmax()]), 2) + 0).tolist())


def _sketch_zeeman(fits: list[SpinFit], steps: list[Steps]) -> Sketch:
    directions = list(dict.fromkeys(_direction(fit) for fit in fits if _strength(fit)))
    reach, panels = max(np.abs(fit.data.bias).max() for fit in fits), []
    for direction in directions[:_MOST_DIRECTIONS]:
        own = [
            n for n, fit in enumerate(fits) if _direction(fit) == direction or not _strength(fit)
        ]
        top = 1.08 * max(_strength(fits[n]) for n in own)
        axis = "xyz"[direction.index(1)] if 1 in direction else direction
        across = Scale(f"Field along {axis} (T)", (-0.03 * top, 1.05 * top))
        panel = Panel(across, Scale("Energy above the ground level (meV)"), 2.5, 2.2)
        fields, energies = _levels_along([fits[n] for n in own], top)
        energies = energies[energies.min(axis=1) < reach]
        panel.plot(fields, energies, ACCENT, lw=0.9, label="Levels")
        points = [
            (_strength(fits[n]), level.energy_mev, level.error_mev)
            for n in own
            if (states := fits[n].states)
            for level in (states.levels[index] for index in {x for _, x in steps[n]})
        ]
        x, y, errors = np.reshape(points, (-1, 3)).T
        panel.dots(x, y, MODEL, ms=3, label="Fitted steps, ±1σ")
        panel.bars(x, y, errors, MODEL, lw=0.8)
        if len(energies) <= 6:
            ends = enumerate(energies[:, -1])
            panel.texts += [Text(1.025 * top, energy, str(n), 6, ACCENT) for n, energy in ends]
        panels.append(panel)
    return [panels]


def _levels_along(fits: list[SpinFit], top: float) -> tuple[Array, Array]:
    """Fields, and level × field. A large model is known only in the measured fields."""
    strongest = max(fits, key=_strength)
    if count_states(strongest.model.spins) > MOST_STATES:
        each = [
            np.repeat([x.energy_mev for x in levels], [x.degeneracy for x in levels])
            for levels in (fit.states.levels for fit in fits if fit.states)
        ]
        count = min(_MOST_LEVELS, *map(len, each))
        return np.array(list(map(_strength, fits))), np.transpose([x[:count] for x in each])
    # The Hamiltonian is linear in the field.
    model = strongest.model.without("tip_field")
    one, two = (model.replace(field=n * model.field_vector).hamiltonian() for n in (1, 2))
    fields, rate = np.linspace(0, top, _FIELDS), two.coefficients - one.coefficients
    sizes = one.coefficients + np.outer(fields / _strength(strongest) - 1, rate)
    energies = [eigenstates(replace(one, coefficients=x)).energies for x in sizes]
    return fields, np.transpose(energies)[:_MOST_LEVELS]
