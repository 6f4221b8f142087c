"""The advice of a fit whose data do not fix the answer."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from hamfit.core.checks import Check
from hamfit.core.errors import HamfitError
from hamfit.spins.checks.case import Case
from hamfit.spins.planning.forecast import errors_of
from hamfit.spins.planning.knowledge import after_fit
from hamfit.spins.planning.ranking import Limits, promise, ranked

CODES = ("unfixable", "loose", "few_steps", "alternative")
# Past this effort of the solver, planning would take many times as long as the fit.
_MOST_EFFORT = 300
# The least separation, in errors, at which a rival counts as ruled out.
_DECISIVE = 4.0
_MORE = "`hamfit plan` ranks what to measure next."


def advised(checks: tuple[Check, ...], case: Case) -> tuple[Check, ...]:
    """With the best next measurement as the first failure's advice, if that would mend it."""
    failed = next((check for check in checks if not check.passed), None)
    if not failed or failed.code not in CODES:
        return checks
    advice = f"{failed.advice} {_MORE}".lstrip()
    if sum(x.solver.effort for x in case.solution.problem.experiments) <= _MOST_EFFORT:
        with suppress(HamfitError):
            best = ranked(after_fit(case.answer, case.readings), Limits(), most=1)[0]
            is_fixed = np.isfinite(list(best.expected_errors.values())).all()
            if is_fixed and min(best.separations.values(), default=np.inf) > _DECISIVE:
                gain = promise(best, errors_of(case.answer))
                advice = f"Measure {best}. {gain} Or fix some parameters. {_MORE}"
    return tuple(replace(x, advice=advice) if x is failed else x for x in checks)
