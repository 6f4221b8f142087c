"""One set of unknowns fitted to several measurements."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import run_checks, verdict
from hamfit.core.parameters import Free
from hamfit.core.progress import Progress, within
from hamfit.spins.checks.case import Case
from hamfit.spins.checks.readings import assumptions
from hamfit.spins.checks.rules import RULES
from hamfit.spins.fit import series
from hamfit.spins.fit.alignment import align
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.dressing import COMMON, dressing
from hamfit.spins.fit.pooling import joined
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.problem import Placement, Problem, posed
from hamfit.spins.fit.readings import best_reading
from hamfit.spins.fit.refine import combined, refine, solve, solve_near
from hamfit.spins.fit.summary import added_terms, fitted_fields, summarise
from hamfit.spins.joint import JointFit
from hamfit.spins.planning.advice import advised

# A drift is worth a sentence from this many errors on.
_CLEAR_DRIFT = 3.0
# A joint fit has learnt to excuse some disagreement, so below this chance each is fitted alone.
_WORTH_FITTING = 0.1

_Hints = Callable[[Problem], Sequence[Array]]


def fit_together(
    problem: Problem, hints_for: _Hints, progress: Progress, *, must_align: bool
) -> JointFit:
    """With `must_align`, the measurements are placed in the longest where their bonds match."""
    lengths = [part.model.n_sites for part in problem.parts]
    are_chains = min(lengths) > 1 and all(part.model.shape == "chain" for part in problem.parts)
    is_series = are_chains and np.ptp(lengths) and problem.unknowns.is_coupling.any()
    if must_align or (is_series and not problem.model.has_free_spin):
        return _result(_from_pieces(problem, hints_for, progress, must_align))
    answer = Answer.of(best_reading(problem, (), within(progress, 0, 0.7)))
    named, agreement = answer.named, series.linear_agreement(answer.solution.state)
    # Only a separate fit can show that a chain is another system, or give its own couplings.
    if not (np.ptp(lengths) or max(lengths) > 2 or agreement < _WORTH_FITTING):
        return _result(Case(answer, agreement=agreement))
    alone = []
    for index in range(len(lengths)):
        progress("Fitting each alone", 0.6 + 0.3 * index / len(lengths))
        alone.append(Answer.of(solve_near(named.problem.alone(index), [named.state.values])))
    return _result(Case(answer, alone, series.agreement(answer, alone)))


def _from_pieces(problem: Problem, hints_for: _Hints, progress: Progress, must_align: bool) -> Case:
    """Each length alone with its bonds free, and then all together from there."""
    alone: list[Answer] = []
    for part, experiment in zip(problem.parts, problem.experiments, strict=True):
        own = posed(part.model.replace(J=Free()), [experiment], None, problem.solver)
        share = 0.7 * (len(alone) + np.arange(2)) / len(problem.parts)
        alone.append(Answer.of(solve(own, hints_for(own), within(progress, *share))))
    progress("Fitting all together", 0.7)
    found, placements = None, problem.placements or []
    if must_align:
        kinds = problem.unknowns.incidence["J"].argmax(axis=1).tolist()
        found = align([series.couplings_alone(x) for x in alone], kinds)
        placements = [
            Placement(x, old.field) for x, old in zip(found.sites, placements, strict=True)
        ]
    states = [x.named.state for x in alone]
    experiments = [x.named.problem.experiments[0] for x in alone]
    problem = posed(problem.model, experiments, placements, problem.solver)
    drift = COMMON * float(np.mean([dressing(x.solution) for x in alone]))
    start = joined(problem, states, _mean_values(problem, states), drift)
    if all(x.is_named.all() for x in alone):
        # Effects that were sought again would only excuse what the pieces disagree on.
        state = start.descended(0.3, 25)
        state.coordinates = state.coordinates.learnt(*state.information())[0]
        answer = Answer.of(combined(problem, [(state.cost, state)]), may_add=False)
    else:
        answer = Answer.of(refine(problem, [start], like=start))
    if found:
        mean = np.linalg.pinv(answer.solution.problem.unknowns.incidence["J"])
        answer = replace(answer, covariance=answer.covariance + mean @ found.scatter @ mean.T)
    return Case(answer, alone, series.agreement(answer, alone), found)


def _mean_values(problem: Problem, alone: list[State]) -> Array:
    """Each unknown's mean over the separate fits. A bond that none of them holds is typical."""
    sums, counts = np.zeros((2, len(problem.unknowns)))
    for part, state in zip(problem.parts, alone, strict=True):
        for name, values in state.coordinates.unknowns.spread(state.values).items():
            sums, counts = (
                sums + values @ part.incidence[name],
                counts + part.incidence[name].sum(0),
            )
    means, is_coupling = sums / counts.clip(1), problem.unknowns.is_coupling
    typical = np.where(is_coupling, np.abs(means[is_coupling]).max(), problem.unknowns.neutral)
    return np.where(counts > 0, means, typical)


def _result(case: Case) -> JointFit:
    answer, problem, checks = (
        case.answer,
        case.solution.problem,
        advised(run_checks(RULES, case), case),
    )
    fits = tuple(summarise(case, checks, index) for index in range(len(problem.parts)))
    sites = tuple(x.sites for x in problem.placements or ())
    is_length_series = len(set(map(len, sites))) > 1 and problem.unknowns.is_coupling.any()
    drift = series.drift(problem, case.alone) if is_length_series else None
    news = [
        f"One Hamiltonian describes each measurement to "
        f"{max(fit.map_error for fit in fits):.1%} of its spectra's amplitude or better.",
        *added_terms(answer),
        *assumptions(case.readings),
    ]
    if found := case.alignment:
        news.append(
            f"Their alignment was found from the data, with probability {found.probability:.0%}."
        )
        if found.probability < 0.9 * found.same_bonds:
            news.append("The others, such as a mirrored piece, are allowed for in the errors.")
    shortest = int(np.argmin(list(map(len, sites))))
    if drift and abs(drift.value[shortest]) > _CLEAR_DRIFT * drift.error[shortest]:
        change = replace(drift, value=-drift.value[shortest], error=drift.error[shortest])
        news.append(f"From the shortest chain to the longest, the same bonds change by {change}.")
    warnings = [
        f"{case.name(index)}: {warning}"
        for index, fit in enumerate(fits)
        for warning in fit.warnings
        if warning not in answer.warnings
    ]
    separate = (x.estimates(x.solution.problem.parts[0]).get("J") for x in case.alone)
    return JointFit(
        **verdict(checks, " ".join(news)),
        **fitted_fields(case, problem.unknowns),
        source=", ".join(dict.fromkeys(fit.source for fit in fits if fit.source)),
        warnings=(*warnings, *answer.warnings),
        fits=fits,
        sites=sites,
        alignment_probability=found.probability if found else np.nan,
        agreement=case.agreement,
        separate=tuple(separate),
        drift=drift,
        gaps=series.gaps(answer, case.alone) if is_length_series else None,
    )
