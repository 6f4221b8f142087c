"""Which spin, and which sign of D or J, the data support."""

import numpy as np

from hamfit.core.checks import run_checks
from hamfit.core.progress import Progress
from hamfit.spins.checks.case import Case
from hamfit.spins.checks.readings import name_of
from hamfit.spins.checks.rules import RULES
from hamfit.spins.comparison import ModelComparison
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.readings import Readings, best_reading
from hamfit.spins.fit.summary import summarise


def compare_readings(problem: Problem, progress: Progress) -> ModelComparison:
    """Each reading is checked against the others, so the best one's verdict is the comparison's."""
    if problem.model.n_sites == 1:
        problem = problem.recast(problem.model.replace(spin="free"))
    readings = Readings.of(Answer.of(best_reading(problem, (), progress, every_spin=True)))
    progress("Checking", 0.9)
    order, tried = np.argsort(-readings.probabilities), tuple(np.unique(readings.spins).tolist())
    fits, chances = {}, {}
    for n in order:
        rows, solution = [n, *order[order != n]], readings.solutions[n]
        weighed = Readings(
            [readings.solutions[x] for x in rows], readings.probabilities[rows], tried
        )
        case = Case(Answer.of(solution, may_add=False), weighed=weighed)
        fits[name_of(solution)] = summarise(case, run_checks(RULES, case))
        chances[name_of(solution)] = float(readings.probabilities[n])
    best = next(iter(fits.values()))
    shared = ("status", "message", "checks", "source", "warnings", "parameters")
    return ModelComparison(
        **{x: getattr(best, x) for x in shared}, fits=fits, probabilities=chances
    )
