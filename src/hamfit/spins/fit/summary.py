"""A finished fit, checked, as the result that users get."""

from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np

from hamfit.core.checks import Check, listed, run_checks, verdict
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate
from hamfit.spins.checks.case import Case
from hamfit.spins.checks.readings import assumptions
from hamfit.spins.checks.rules import RULES
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.equality import UNEQUAL_LEVEL, chance_in_words, uniformity
from hamfit.spins.fit.weak_terms import WEAK_TERMS
from hamfit.spins.model.chain import NEUTRAL, UNITS, Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.planning.advice import advised
from hamfit.spins.result import SpinFit
from hamfit.spins.solvers.choice import Solver
from hamfit.spins.solvers.propagation import states_of
from hamfit.spins.states import States


def checked_fit(answer: Answer, *, with_plan: bool = True) -> SpinFit:
    """The result of a fit to one measurement. `with_plan` lets advice name the next one."""
    case = Case(answer)
    checks = run_checks(RULES, case)
    return summarise(case, advised(checks, case) if with_plan else checks)


def _states(answer: Answer, unknowns: Unknowns, solver: Solver | None) -> States | None:
    """The levels and the ground state, or None if no solver reaches them."""
    model = unknowns.fixed_at(answer.values)
    with suppress(HamfitError):
        return states_of(model, (), answer.covariance, incidence=unknowns.incidence, solver=solver)
    return None


def summarise(case: Case, checks: tuple[Check, ...], index: int = 0) -> SpinFit:
    """The result as seen from one of the fit's measurements."""
    answer, solution, seen = case.answer, case.solution, case.seen[index]
    part, point = solution.problem.parts[index], solution.state.points[index]
    experiment, fields = (
        point.block.experiment,
        fitted_fields(case, part, point.block.experiment.solver),
    )
    is_ok = all(check.passed for check in checks)
    p_value = uniformity(answer, part.is_coupling & part.acting) if is_ok else np.nan
    unequal = None if np.isnan(p_value) else bool(p_value < UNEQUAL_LEVEL)
    # The gap is seen directly, so what the model does not name leaves it alone.
    gap_error = float(np.sqrt(point.gap_rates @ solution.covariance @ point.gap_rates))
    fields["parameters"]["gap"] = Estimate(point.excitations.gap, gap_error, "meV")
    news = [
        f"The model describes the data to {seen.map_error:.1%} of each spectrum's amplitude.",
        *added_terms(answer),
        *_signs(fields["model"]),
        *assumptions(case.readings),
    ]
    if unequal is not None:
        chance, shape = chance_in_words(p_value), part.model.shape
        news.append(
            f"The data need unequal bonds ({chance} for equal ones)."
            if unequal
            else f"These data cannot tell the {shape} from a uniform one ({chance})."
        )
    warnings = experiment.data.warnings + experiment.symmetrised.warnings + seen.notes
    return SpinFit(
        **verdict(checks, " ".join(news)),
        **fields,
        source=experiment.data.source,
        warnings=warnings + answer.warnings,
        data=experiment.data,
        rebuilt=seen.rebuilt,
        map_error=seen.map_error,
        unequal_bonds=unequal,
        uniform_p_value=p_value,
        instrument=seen.estimates,
        stm=seen.stm,
        solver=point.excitations.solver,
    )


def fitted_fields(case: Case, part: Unknowns, solver: Solver | None = None) -> dict[str, Any]:
    """The fields of a `FittedModel`, for this part of the model."""
    answer = case.answer
    kept = part.acting & answer.is_named
    by_model = answer.estimates(part, answer.model_covariance)
    return {
        "parameters": answer.estimates(part),
        "model": part.fixed_at(answer.values),
        "labels": tuple(compress(part.labels, kept)),
        "covariance": answer.covariance[np.ix_(kept, kept)],
        "states": _states(answer, part, solver),
        "spin_probabilities": case.readings.of_each_spin(),
        "model_errors": {name: estimate.error for name, estimate in by_model.items()},
        "unnamed": {
            x.term.name: Estimate(NEUTRAL[x.term.name], x.bound, UNITS[x.term.name])
            for x in answer.allowances
        },
    }


def added_terms(answer: Answer) -> list[str]:
    """A sentence for each weak term that the data needed."""
    names, meanings = (
        answer.solution.problem.unknowns.names,
        {x.name: x.meaning for x in WEAK_TERMS},
    )
    return [
        f"The data need {meanings[names[n]]}, which was fitted: {names[n]} = "
        f"{Estimate(answer.values[n], answer.covariance[n, n] ** 0.5, UNITS[names[n]])}."
        for n in np.flatnonzero(~answer.is_named)
    ]


def _signs(model: Chain) -> list[str]:
    couplings = zip(model.bonds, model.entries["J"], strict=True)
    reversed_ = [f"{first}-{second}" for (first, second), value in couplings if value < 0]
    return [f"Ferromagnetic bonds: {listed(reversed_)}."] * (0 < len(reversed_) < len(model.bonds))
