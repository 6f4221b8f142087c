"""What a fit would make of one more measurement.

Its spectra are the fitted model's own, with the line shape, the noise and the model discrepancy
that the fit has learnt. They pass through the fit's linearised error analysis, so the instrument's
nuisance parameters and the terms that the model does not name count as they would in a real fit.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.discrepancy import variance_model
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.posterior import Block, BlockPoint, State
from hamfit.spins.fit.problem import Placement, Problem
from hamfit.spins.fit.refine import Solution, combined
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.planning.result import Measurement
from hamfit.spins.stm.grid import Grid
from hamfit.spins.stm.layout import Layout
from hamfit.spins.stm.signal import Signal

# Steps in which a rival may adapt to the new spectra, and the gain in cost at which it stops.
_RIVAL_STEPS, _RIVAL_SETTLED = 6, 0.3


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The best fit so far, and the rivals that the data have not ruled out."""

    solution: Solution
    values: Array
    """The unknowns that the next spectra are expected to show."""
    rivals: dict[str, Solution]
    is_measured: bool = True
    """False where the fit was to simulated spectra, which teach only the instrument."""

    @cached_property
    def placements(self) -> list[Placement]:
        model = self.solution.problem.model
        whole = Placement(tuple(range(1, model.n_sites + 1)), model.field)
        return self.solution.problem.placements or [whole]

    @cached_property
    def template(self) -> int:
        """The last of the measurements with the most sites. The next is made like it."""
        return max(enumerate(self.placements), key=lambda x: (len(x[1].sites), x[0]))[0]

    @property
    def point(self) -> BlockPoint:
        return self.solution.state.points[self.template]

    @cached_property
    def last(self) -> Measurement:
        placement, data = self.placements[self.template], self.point.block.experiment.data
        sites = np.compress(self.point.block.data.observed.any(axis=1), placement.sites)
        field = np.asarray(placement.field, float).tolist()
        return Measurement(
            tuple(field) if np.ndim(field) else field,
            tuple(sorted(sites.tolist())),
            float(np.abs(data.bias).max()),
            data.temperature,
            data.modulation,
        )


def errors_of(answer: Answer) -> dict[str, float]:
    """By label, and NaN where a result would give no number."""
    unknowns = answer.solution.problem.unknowns
    found = answer.estimates(unknowns)
    return {x.label: float(found[x.name].error[x.indices[0]]) for x in unknowns.each}


class Forecast:
    def __init__(self, known: Knowledge, measurement: Measurement) -> None:
        self._known = known
        sites = known.placements[known.template].sites
        self._placement = Placement(sites, measurement.field_t)
        self._block, self._effects = self._expected(measurement)
        self._problem, self._state = self._joined(known.solution, known.values)

    @cached_property
    def together(self) -> Answer:
        return _answer(self._problem, self._state)

    @cached_property
    def alone(self) -> Answer:
        if not self._known.is_measured:
            return self.together
        state = State(
            self._state.coordinates, [self._block], np.append(self._state.unknown, self._effects)
        )
        return _answer(self._problem.alone(len(self._problem.parts) - 1), state)

    @cached_property
    def separations(self) -> dict[str, float]:
        """√Δχ² that the new spectra would add against each rival, once it has adapted to them."""
        rises = {
            name: self._rise(rival, self._joined(rival, rival.state.values)[1])
            for name, rival in self._known.rivals.items()
        }
        own = self._rise(self._known.solution, self._state) if rises else 0
        return {name: float(np.sqrt(2 * max(rise - own, 0))) for name, rise in rises.items()}

    def best_sites(self, count: int) -> tuple[int, ...]:
        """Chosen one by one, each for the least product of the unknowns' errors."""
        point, n = self._state.points[-1], len(self._state.unknown)
        block, n_shared = point.block, point.design.n_shared
        white = block.noise.whiten(point.design.columns)
        grams, prior = white @ white.transpose(0, 2, 1), 1 / block.prior_variance
        shared, own = np.split(prior, [n_shared - n])
        local = grams[:, n_shared:, n_shared:]
        local = local + own.reshape(len(grams), 1, -1) * np.eye(local.shape[1])
        absorbed = grams[:, :n_shared, n_shared:] @ np.linalg.solve(
            local, grams[:, n_shared:, :n_shared]
        )
        by_site = dict(
            zip(self._placement.sites, grams[:, :n_shared, :n_shared] - absorbed, strict=True)
        )
        total = np.diag(np.append(np.zeros(n), shared))
        total[:n, :n] = self._state.coordinates.precision
        if self._known.is_measured:
            total[:n, :n] += self._known.solution.state.information()[0]

        def spread(site: int) -> float:
            return np.log(np.diag(np.linalg.inv(total + by_site[site]))[:n]).sum()

        chosen = []
        for _ in range(count):
            chosen.append(min(by_site, key=spread))
            total += by_site.pop(chosen[-1])
        return tuple(sorted(chosen))

    def _rise(self, solution: Solution, joined: State) -> float:
        before = solution.state.cost * self._known.is_measured
        return joined.descended(_RIVAL_SETTLED, _RIVAL_STEPS).cost - before

    def _expected(self, measurement: Measurement) -> tuple[Block, Array]:
        """The last measurement's block under the new conditions, and its effects."""
        known, old = self._known, self._known.point.block
        ratio = measurement.max_bias_mv / known.last.max_bias_mv
        first = min(old.data.bias[0], ratio * old.data.bias[-1] / 2)
        bias = np.interp(old.data.bias, old.data.bias[[0, -1]], [first, ratio * old.data.bias[-1]])
        conditions = replace(
            old.grid.conditions,
            least_width=ratio * old.grid.conditions.least_width,
            temperature=measurement.temperature_k or 0.0,
            modulation=measurement.modulation_mv or 0.0,
        )
        grid = Grid(bias, conditions)
        layout = Layout(replace(old.layout.setting, grid=grid))
        # The background's waves span the bias range, so they do not carry over to another.
        effects = {name: x for name, x in known.point.effects.items() if name != "background"}
        was_seen = old.data.observed.any(axis=1, keepdims=True)
        effects["gain"] = np.where(was_seen, effects["gain"], np.median(effects["gain"][was_seen]))
        vector = layout.pack(effects)

        data = replace(
            old.experiment.data,
            temperature=measurement.temperature_k,
            modulation=measurement.modulation_mv,
        )
        symmetrised = replace(old.data, bias=bias, measured=None)
        block = replace(old, experiment=replace(old.experiment, data=data, symmetrised=symmetrised))
        block = self._under(known.solution.problem, block)
        signal = Signal(grid, layout, layout.unpack(vector), *block.solve(known.values))
        is_seen = np.isin(self._placement.sites, measurement.sites)[:, None]
        symmetrised = replace(
            symmetrised, values=np.where(is_seen, signal.spectra(0 * bias), np.nan)
        )
        variances = variance_model(symmetrised, layout, len(known.values), conditions.scale)[0]
        # Each source of error keeps its mean size. Its growth with bias is too vague to extend.
        before, after = (np.trace(x.kernels, axis1=1, axis2=2) for x in (old.variances, variances))
        variances = replace(variances, kernels=variances.kernels * (before / after)[:, None, None])
        block = replace(
            block, experiment=replace(block.experiment, symmetrised=symmetrised), data=symmetrised
        )
        return replace(
            block, grid=grid, layout=layout, variances=variances, gain_penalty=0.0
        ), vector

    def _part(self, problem: Problem) -> Unknowns:
        return problem.unknowns.part(self._placement.sites, self._placement.field)

    def _under(self, problem: Problem, block: Block) -> Block:
        """The new measurement, as that problem's model explains it."""
        part, old = self._part(problem), block.experiment
        experiment = Experiment.of(
            part.model, old.data, part.coefficients, problem.solver, old.symmetrised, old.stated
        )
        return replace(block, experiment=experiment)

    def _joined(self, solution: Solution, values: Array) -> tuple[Problem, State]:
        """That solution's problem and state, with the new measurement as their last."""
        problem, state = solution.problem, solution.state
        block = self._under(problem, self._block)
        n_before = len(state.blocks) * self._known.is_measured
        effects = [point.vector for point in state.points[:n_before]]
        x = np.concatenate([state.coordinates.of(values), *effects, self._effects])
        wider = replace(
            problem,
            parts=[*problem.parts[:n_before], self._part(problem)],
            experiments=[*problem.experiments[:n_before], block.experiment],
            placements=[*self._known.placements[:n_before], self._placement],
        )
        return wider, State(state.coordinates, [*state.blocks[:n_before], block], x)


def _answer(problem: Problem, state: State) -> Answer:
    return Answer.of(combined(problem, [(0.0, state)]), may_add=False)
