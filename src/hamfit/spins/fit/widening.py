"""A finished fit under a wider model: by one linear step, or fitted again."""

from dataclasses import dataclass, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.coordinates import Coordinates
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.refine import Solution, refine, unshrunk
from hamfit.spins.model.chain import Chain


@dataclass(frozen=True, eq=False)
class Widened:
    problem: Problem
    state: State
    """At the narrower fit's answer, with its noise and model discrepancy as they were learnt."""

    @classmethod
    def of(cls, solution: Solution, model: Chain, **moved: float) -> "Widened":
        """`moved` puts parameters at other values than the fit had."""
        problem, narrow = solution.problem.recast(model), solution.state
        spread = solution.problem.unknowns.spread(narrow.values)
        spread |= {name: np.full_like(spread[name], value) for name, value in moved.items()}
        values = problem.unknowns.gather(spread)
        coordinates = Coordinates.around(problem.unknowns, narrow.coordinates.scale, values)
        pairs = zip(narrow.blocks, problem.experiments, strict=True)
        blocks = [replace(block, experiment=experiment) for block, experiment in pairs]
        x = np.append(coordinates.of(values), narrow.x[len(narrow.values) :])
        return cls(problem, State(coordinates, blocks, x))

    def step(self) -> tuple[Array, Array]:
        """Where the data alone put the unknowns, and their covariance."""
        return unshrunk(self.state)

    def refitted(self) -> Solution:
        return refine(self.problem, [self.state])
