"""What the rules look at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from pathlib import PurePath

import numpy as np

from hamfit.core.checks import Finding
from hamfit.spins.fit.alignment import Alignment
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.posterior import BlockPoint
from hamfit.spins.fit.readings import Readings
from hamfit.spins.fit.rebuild import Comparison, rebuild
from hamfit.spins.fit.refine import Solution

MISFITS = "The model does not describe the data:"
UNFIXED = "The data do not fix the answer:"


@dataclass(frozen=True, eq=False)
class Case:
    answer: Answer
    alone: Sequence[Answer] = ()
    """In a joint fit, each measurement's own fit."""
    agreement: float = np.nan
    alignment: Alignment | None = None
    weighed: Readings | None = None
    """Given where the readings are known already."""

    @property
    def solution(self) -> Solution:
        return self.answer.solution

    @cached_property
    def readings(self) -> Readings:
        return self.weighed or Readings.of(self.answer)

    @cached_property
    def seen(self) -> list[Comparison]:
        """Each measurement beside its rebuilt spectra."""
        state = self.solution.state
        return [rebuild(state, index) for index in range(len(state.points))]

    def name(self, index: int) -> str:
        source = self.solution.problem.experiments[index].data.source
        return f"Measurement {index + 1}" + (f" ({PurePath(source).name})" if source else "")

    def worst(self, findings: Sequence[Finding | None]) -> Finding | None:
        """Of one finding for each measurement. In a joint fit it says which that is."""
        found = [(x, index) for index, x in enumerate(findings) if x]
        if not found:
            return None
        worst, index = max(found, key=lambda pair: np.nan_to_num(pair[0].statistic, nan=np.inf))
        if len(findings) == 1:
            return worst
        return replace(worst, cause=f"{self.name(index)}: {worst.cause}", remedy={})


def each_measurement(
    measure: Callable[[BlockPoint, Comparison], Finding | None],
) -> Callable[[Case], Finding | None]:
    @wraps(measure)
    def of_all(case: Case) -> Finding | None:
        return case.worst(list(map(measure, case.solution.state.points, case.seen)))

    return of_all
