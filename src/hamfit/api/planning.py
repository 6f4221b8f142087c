"""The verb `plan`: what to measure next."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from hamfit.api.simulation import simulate
from hamfit.api.spin_settings import SpinSettings
from hamfit.core.arguments import listener, number, wrong
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, within
from hamfit.core.results import Result
from hamfit.runtime.tuning import small_matrices
from hamfit.spins.comparison import ModelComparison
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.problem import Placement, Problem
from hamfit.spins.fit.readings import Readings, best_reading
from hamfit.spins.fit.refine import Solution, solve_near
from hamfit.spins.joint import JointFit
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.planning.advice import CODES
from hamfit.spins.planning.forecast import Knowledge, errors_of
from hamfit.spins.planning.knowledge import LEAST_ODDS, MOST_RIVALS, after_fit, freed, guessed
from hamfit.spins.planning.ranking import Limits, promise, ranked
from hamfit.spins.planning.result import Plan
from hamfit.spins.result import SpinFit
from hamfit.spins.stm.instrument import STM

# Failures that more data can mend. After any other, the fitted values are no guide.
_TOO_FEW_DATA = {*CODES, "equal_readings", "drifting"}
_UPPER_BOUNDS = {"max_field": 100, "max_bias": 10_000, "max_sites": 1000}


def plan(
    known: Result | Chain,
    stm: STM | None = None,
    *,
    max_field: float | None = None,
    field_axes: str = "xyz",
    max_bias: float | None = None,
    max_sites: int | None = None,
    min_temperature: float | None = None,
    min_modulation: float | None = None,
    progress: Progress | None = None,
) -> Plan:
    """Rank the measurements that could be made next, by what they would teach.

    The expected covariance is (F + Jᵀ C⁻¹ J)⁻¹, where F is what the data say already, and J and C
    are the new spectra's derivatives and noise. The instrument's nuisance parameters are integrated
    out, and unnamed terms are allowed for, as in a fit. Each proposal has as many points at each
    site as the last measurement, and the same noise at each point.

    Args:
        known: The result of `fit`, `fit_jointly` or `compare`. Or a `Chain` that holds your guess:
            in the starts of its free parameters, or if it has none, in all of its numbers.
        stm: With a `Chain`, the instrument and its noise.
        max_field: In T. By default 5, or the largest so far.
        field_axes: Those of x, y and z along which the magnet can point.
        max_bias: In mV.
        max_sites: How many sites there is time for. The most telling are chosen.
        min_temperature: In K. Given this, a colder measurement is weighed too.
        min_modulation: The lock-in's peak amplitude in mV, likewise.
        progress: Called with the stage and the fraction done.

    >>> import hamfit as hf
    >>> atom = hf.Chain(1, spin=1, D=hf.Free(4), g=hf.Free(2))
    >>> stm = hf.STM(np.linspace(0, 8, 81), temperature=1, noise=0.005)
    >>> hf.plan(atom, stm, max_field=3, field_axes="z").proposals[0].field_t
    3.0
    """
    limits = _checked(
        Limits(max_field, field_axes, max_bias, max_sites, min_temperature, min_modulation)
    )
    progress, warnings = listener(progress), []
    progress("Fitting", 0)
    with small_matrices():
        if isinstance(known, Chain) and isinstance(stm, STM):
            knowledge = _before_measuring(known, stm)
            now = dict.fromkeys(knowledge.solution.problem.unknowns.labels, np.nan)
        elif isinstance(known, SpinFit | JointFit | ModelComparison) and stm is None:
            knowledge, answer = _after(known, within(progress, 0, 0.3))
            now, failed = errors_of(answer), {x.code for x in known.checks if not x.passed}
            if known.status != "ok" and not (failed and failed <= _TOO_FEW_DATA):
                warnings.append(f"The plan rests on a fit that is unreliable. {known.message}")
        else:
            raise HamfitError("plan takes the result of a spin fit, or a Chain and an STM.")
        last = knowledge.last
        for name, value in ("temperature", last.temperature_k), ("modulation", last.modulation_mv):
            if getattr(limits, f"min_{name}") and not value:
                raise HamfitError(
                    f"`min_{name}` needs the present {name}, which the fit was not told."
                )
        proposals = ranked(knowledge, limits, within(progress, 0.3, 1))
    best = proposals[0]
    advice = "Nothing within these limits beats a repeat: measure" if best.is_repeat else "Measure"
    return Plan(
        status="unreliable" if warnings else "ok",
        message=" ".join([*warnings, f"{advice} {best}.", promise(best, now)]),
        source=getattr(known, "source", ""),
        settings=asdict(limits),
        proposals=tuple(proposals),
        errors=now,
    )


def _checked(limits: Limits) -> Limits:
    axes = limits.field_axes
    if not isinstance(axes, str) or not axes or not set(axes) <= set("xyz"):
        raise wrong("`field_axes`", axes, "some of the letters x, y and z")
    numbers = {k: number(k, x) for k, x in vars(limits).items() if x is not None and x is not axes}
    for name, value in numbers.items():
        most = _UPPER_BOUNDS.get(name, 1000)
        if not 0 < value <= most and (name, value) != ("max_field", 0):
            raise wrong(f"`{name}`", value, f"a positive number up to {most}")
    if numbers.get("max_sites", 0) % 1:
        raise wrong("`max_sites`", limits.max_sites, "a whole number")
    plain: dict[str, Any] = {k: int(x) if k == "max_sites" else x for k, x in numbers.items()}
    return replace(limits, **plain)


def _before_measuring(model: Chain, stm: STM) -> Knowledge:
    model, values = guessed(model)
    data = simulate(Unknowns(model).fixed_at(values), stm)
    data = replace(data, temperature=stm.temperature or None, modulation=stm.modulation or None)
    weights = None if stm.weights is None else "free"
    settings = SpinSettings.among(
        {"weights": weights, "tip_gap": stm.tip_gap, "sample_gap": stm.sample_gap}
    )
    problem = Problem.of(model, settings.prepared(data, model), "auto", settings.stated)
    return Knowledge(solve_near(problem, [values]), values, {}, is_measured=False)


def _after(
    result: SpinFit | JointFit | ModelComparison, progress: Progress
) -> tuple[Knowledge, Answer]:
    """A result holds its answer and not the fit's inner state, so that is found again."""
    if isinstance(result, ModelComparison):
        chances, best = result.probabilities, result.best
        likely = sorted(chances.keys() - {best}, key=lambda name: (-chances[name], name))
        solutions = {
            name: solve_near(*_posed(result.fits[name], result.settings))
            for name in [best, *likely[:MOST_RIVALS]]
            if chances[name] > LEAST_ODDS * chances[best]
        }
        answer = Answer.of(solutions.pop(best), may_add=False)
        return Knowledge(answer.solution, answer.solution.state.values, solutions), answer
    problem, hints = _posed(result, result.settings)
    if result.spin_probabilities and result.status != "ok":
        solution: Solution = best_reading(problem.recast(problem.model.replace(spin="free")))
    elif result.status != "ok" or problem.model.n_sites <= 2:
        solution = best_reading(problem, hints, progress)
    else:
        solution = solve_near(problem, hints)
    answer = Answer.of(solution)
    # A fit tries no other spins while a term is idle, but the next measurement should face them.
    return after_fit(answer, Readings.of(replace(answer, unfixable={}))), answer


def _posed(result: SpinFit | JointFit, stored: dict) -> tuple[Problem, list[np.ndarray]]:
    (model, values), settings = freed(result), SpinSettings.among(stored)
    if isinstance(result, SpinFit):
        return Problem.of(model, result.data, settings.solver, settings.stated), [values]
    placements = [
        Placement(x, y.model.field) for x, y in zip(result.sites, result.fits, strict=True)
    ]
    data = [fit.data for fit in result.fits]
    return Problem.joint(model, data, placements, settings.solver, settings.stated), [values]
