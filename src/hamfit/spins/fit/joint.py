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
from hamfit.spins.fit.problem import Placement, Problem, posed
from hamfit.spins.fit.readings import best_reading
from hamfit.spins.fit.refine import solve, solve_near
from hamfit.spins.fit.summary import added_terms, fitted_fields, summarise
from hamfit.spins.joint import JointFit

# A drift is worth a sentence from this many errors on.
_CLEAR_DRIFT = 3.0


def fit_placed(problem: Problem, progress: Progress) -> JointFit:
    """Where each measurement's sites are known."""
    answer, alone = Answer.of(best_reading(problem, (), within(progress, 0, 0.7))), []
    named = answer.named
    for index in range(len(problem.experiments)):
        progress("Fitting each alone", 0.6 + 0.3 * index / len(problem.experiments))
        alone.append(Answer.of(solve_near(named.problem.alone(index), [named.state.values])))
    return _result(Case(answer, alone, series.agreement(answer, alone)))


def fit_aligned(
    problem: Problem, hints_for: Callable[[Problem], Sequence[Array]], progress: Progress
) -> JointFit:
    """Where the measurements are pieces of the longest, at places that their couplings show."""
    alone, count = [], len(problem.experiments)
    for index, (part, experiment) in enumerate(
        zip(problem.parts, problem.experiments, strict=True)
    ):
        own = posed(part.model.replace(J=Free()), [experiment], None, problem.solver)
        share = within(progress, 0.7 * index / count, 0.7 * (index + 1) / count)
        alone.append(Answer.of(solve(own, hints_for(own), share)))
    progress("Fitting all together", 0.7)
    bonds = problem.unknowns.incidence["J"]
    found = align([series.couplings_alone(x) for x in alone], bonds.argmax(axis=1).tolist())
    pairs = zip(found.sites, problem.placements or (), strict=True)
    placements = [Placement(sites, old.field) for sites, old in pairs]
    experiments = [x.named.problem.experiments[0] for x in alone]
    problem = posed(problem.model, experiments, placements, problem.solver)
    longest = max(alone, key=lambda x: x.named.problem.model.n_sites).named
    start = longest.problem.unknowns.spread(longest.state.values) | {"J": found.couplings}
    answer = Answer.of(solve_near(problem, [problem.unknowns.gather(start)]))
    mean = np.linalg.pinv(answer.solution.problem.unknowns.incidence["J"])
    answer = replace(answer, covariance=answer.covariance + mean @ found.scatter @ mean.T)
    return _result(Case(answer, alone, series.agreement(answer, alone), found))


def _result(case: Case) -> JointFit:
    answer, problem, checks = case.answer, case.solution.problem, run_checks(RULES, case)
    fits = tuple(summarise(case, checks, index) for index in range(len(problem.parts)))
    sites = tuple(x.sites for x in problem.placements or ())
    is_length_series = len(set(map(len, sites))) > 1 and problem.unknowns.is_coupling.any()
    drift = series.drift(problem, case.alone) if is_length_series else None
    news = [
        f"One Hamiltonian describes all {len(fits)} measurements, each to "
        f"{max(fit.map_error for fit in fits):.1%} of its spectra's rise or better.",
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
