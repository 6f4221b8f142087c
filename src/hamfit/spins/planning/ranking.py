"""The measurements that a lab could make, from the most telling to the least."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.refine import TEMPERING
from hamfit.spins.model.chain import ANGLES, G_AXES
from hamfit.spins.planning.forecast import Forecast, Knowledge, errors_of
from hamfit.spins.planning.result import Measurement, Proposal, mean_errors, vector
from hamfit.spins.solvers.symmetry import invariance
from hamfit.spins.stm.steps import blur_width

DEFAULT_FIELD = 5.0
"""In T: what most magnets of low-temperature STMs reach."""
# Sweeps end this factor and these widths above the steps that hold these shares of all weight.
_MARGIN, _WIDTHS, _SHARES = 1.15, 4.0, (0.6, 0.9, 0.995)
# Sweeps that differ by less than this factor count as one.
_ALIKE = 1.2
# A field that moves a spin 1/2 by less than this share of a step's width shows nothing new.
_VISIBLE = 0.5
# A rival at these odds is ruled out.
_RULED_OUT = 0.05


@dataclass(frozen=True)
class Limits:
    """What the lab can do. Each is described in `plan`."""

    max_field: float | None = None
    field_axes: str = "xyz"
    max_bias: float | None = None
    max_sites: int | None = None
    min_temperature: float | None = None
    min_modulation: float | None = None


def ranked(
    known: Knowledge, limits: Limits, progress: Progress = silent, most: int = 8
) -> list[Proposal]:
    """The `most` best, and the repeat. Those that leave no rival come first, by their errors."""
    forecasts: dict[Measurement, Forecast] = {}
    scores: dict[Measurement, tuple[float, ...]] = {}

    def weigh(measurements: list[Measurement], start: float, share: float) -> None:
        for done, measurement in enumerate(measurements):
            progress("Weighing measurements", start + share * done / len(measurements))
            with suppress(HamfitError):  # No solver takes the model in that field.
                measurement = _within_sites(known, measurement, limits.max_sites)
                if measurement not in scores:
                    forecasts[measurement] = Forecast(known, measurement)
                    scores[measurement] = _score(forecasts[measurement])

    weigh(list(_candidates(known, limits)), 0.0, 0.7)
    if not scores:
        raise HamfitError("No solver takes this model within these limits. Lower `max_field`.")
    weigh(_sharper(min(scores, key=scores.__getitem__), limits), 0.7, 0.2)
    return [
        Proposal(
            **vars(x),
            expected_errors=errors_of(forecasts[x].together),
            expected_errors_alone=errors_of(forecasts[x].alone),
            separations=forecasts[x].separations,
            is_repeat=known.is_measured and x == known.last,
        )
        for rank, x in enumerate(sorted(scores, key=scores.__getitem__))
        if rank < most or x == known.last
    ]


def promise(proposal: Proposal, now: dict[str, float]) -> str:
    """What it would bring, in a sentence or two."""
    before, after = mean_errors(now), mean_errors(proposal.expected_errors)
    changes = [
        f"{after[name]} for {name}" + ("" if before[name] == "open" else f" (now {before[name]})")
        for name in after
        if after[name] != "open"
    ]
    sentences = [f"Expect errors of {', '.join(changes)}."] if changes else []
    if still_open := [name for name in after if after[name] == "open"]:
        sentences.append(f"It would not fix {', '.join(still_open)}.")
    if proposal.separations:
        rival, least = min(proposal.separations.items(), key=lambda pair: pair[1])
        sentences.append(f"The nearest rival, {rival}, would be {least:.1f} errors away.")
    return " ".join(sentences)


def _score(forecast: Forecast) -> tuple[float, ...]:
    """The rivals' odds, the number of parameters that stay open, and the others' log errors."""
    odds = np.exp(-0.5 * np.square(list(forecast.separations.values())) / TEMPERING).sum()
    answer = forecast.together
    errors = np.array(list(errors_of(answer).values())) / answer.solution.state.coordinates.units
    return round(odds / _RULED_OUT), int(np.isnan(errors).sum()), float(np.nansum(np.log(errors)))


def _candidates(known: Knowledge, limits: Limits) -> Iterator[Measurement]:
    last, block = known.last, known.point.block
    sites = tuple(sorted(known.placements[known.template].sites))
    # One spectrum that sums over the sites stays one.
    everywhere = last if block.experiment.stated.weights else replace(last, sites=sites)
    for field in _fields(known, limits):
        if field == last.field_t and last.max_bias_mv <= (limits.max_bias or np.inf):
            yield last
        with suppress(HamfitError):  # No solver takes the model in that field.
            for reach in _reaches(known, field, limits.max_bias or np.inf):
                yield replace(everywhere, field_t=field, max_bias_mv=reach)


def _step_width(known: Knowledge) -> float:
    conditions = known.point.block.grid.conditions
    return max(conditions.width, blur_width(conditions.temperature, conditions.modulation))


def _fields(known: Knowledge, limits: Limits) -> list[float | tuple[float, ...]]:
    """The last one, none, and the largest along each axis that differs from the others."""
    unknowns, last = known.solution.problem.unknowns, known.last.field_t
    used = max(float(np.linalg.norm(x.field)) for x in known.placements)
    largest = max(DEFAULT_FIELD, used) if limits.max_field is None else limits.max_field
    axes = {"xyz"[axis] for axis in np.flatnonzero(vector(last))}
    is_allowed = np.linalg.norm(last) <= largest and axes <= set(limits.field_axes)
    fields = {vector(0): 0.0} | ({vector(last): last} if is_allowed else {})
    needs_field = np.isin(unknowns.names, ("g", *G_AXES, *ANGLES)).any() or known.rivals
    if needs_field or 2 * BOHR_MAGNETON * largest > _VISIBLE * _step_width(known):
        model = unknowns.model.replace(field=0.0)
        terms = tuple(x for x in model.terms if not x.operator.startswith("spin_"))
        symmetry, has_g_axes = invariance(model.spins, terms), any(map(model.states, G_AXES))
        alike = {"y": "x"} if symmetry.axial else {}
        alike = {"x": "z", "y": "z"} if symmetry.isotropic else alike
        alike = {} if has_g_axes or model.is_tilted else alike
        distinct = {alike.get(x, x): x for x in sorted(limits.field_axes, key="yxz".index)}
        for axis in distinct.values():
            field = tuple(largest * (axis == x) for x in "xyz")
            fields.setdefault(field, largest if axis == "z" else field)
    return list(fields.values())


def _reaches(known: Knowledge, field: float | tuple[float, ...], most: float) -> list[float]:
    """The present range, and those that just take in the first, the main and all steps."""
    block, last = known.point.block, known.last.max_bias_mv
    part = known.solution.problem.unknowns.part(known.placements[known.template].sites, field)
    far = replace(block.data, bias=np.array([0, 4 * max(last, block.grid.conditions.scale)]))
    experiment = Experiment.of(
        part.model, block.experiment.data, part.coefficients, known.solution.problem.solver, far
    )
    found = experiment.solve(known.values, _step_width(known), cold=True)
    order = np.argsort(found.energies)
    energies = found.energies[order]
    heights = np.cumsum(found.weights.sum(axis=0)[order] * (energies > 1e-3 * last))
    steps = energies[np.searchsorted(heights, heights[-1] * np.array(_SHARES))]
    gaps = np.abs(known.point.effects.get("gap", 0)).sum()
    reaches = [min(last, most)]
    for reach in (_MARGIN * steps + _WIDTHS * _step_width(known) + gaps)[::-1]:
        reach = min(float(f"{reach:.2g}"), most)
        if all(max(reach / x, x / reach) > _ALIKE for x in reaches):
            reaches.append(reach)
    return reaches


def _within_sites(known: Knowledge, measurement: Measurement, most: int | None) -> Measurement:
    if most is None or len(measurement.sites) <= most:
        return measurement
    every = replace(measurement, sites=known.placements[known.template].sites)
    return replace(measurement, sites=Forecast(known, every).best_sites(most))


def _sharper(best: Measurement, limits: Limits) -> list[Measurement]:
    """The best so far with each resolution that the limits offer."""
    temperatures = {best.temperature_k, limits.min_temperature or best.temperature_k}
    modulations = {best.modulation_mv, limits.min_modulation or best.modulation_mv}
    return [
        replace(best, temperature_k=x, modulation_mv=y) for x in temperatures for y in modulations
    ]
