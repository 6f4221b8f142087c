"""From rough minima to the full fit and its covariance."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, forecast, silent, within
from hamfit.spins.excitations import Window
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.posterior import Block, State
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.search import plain_start, search, search_near
from hamfit.spins.fit.stages import detailed_state
from hamfit.spins.fit.trials import extended, has_foreign, other_readings, smoother, unproven
from hamfit.spins.fit.valleys import misfits
from hamfit.spins.hamiltonian import Hamiltonian

# Rough minima are refined while their cost is within this factor and margin of the best one's.
_CLOSE_FACTOR, _CLOSE_MARGIN = 1.25, 6.0
# Learning the variances and descending take turns, until a turn gains less than `_SETTLED`.
_MOST_TURNS, _MOST_RECHECKS, _SETTLED = 10, 3, 0.3
# A descent ends when a full step would gain less than this.
_LOOSE, _CLOSE = 1.0, 0.02
# A minimum this far behind in log evidence cannot catch up.
_HOPELESS = 30.0
# Between minima the likelihood's tails decide, which are heavier than a Gaussian's by this power.
TEMPERING = 3.0
# A bond of the other sign than the rest loses a tie, but keeps its weight as an alternative.
_ODD_SIGN = 3.0
# Another minimum is an alternative answer from this many errors away.
_DISTANT = 4.0
# The precision of a prior that only keeps the unknowns finite.
_VAGUE = 0.25
# A solver of less effort than this needs no forecast at any temperature.
_QUICK_EFFORT = 1500

_Minima = list[tuple[float, State]]
"""Each with its cost."""


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    state: State
    cost: float
    """Minus the log evidence."""
    covariance: Array
    """Of the unknowns, in their own units, with the pull of other minima."""
    data_values: Array
    data_covariance: Array
    """The same from the data alone, without the prior that bonds are alike."""
    disagreement: Array
    """The part of both covariances that comes from other minima."""
    others: _Minima
    readings: tuple["Solution", ...] = ()
    """Other readings of the model, such as the other sign of an atom's D."""
    spins_tried: tuple[float, ...] = ()
    """Where the spin was free."""

    @property
    def alternative(self) -> tuple[float, Array]:
        """The probability and values of the likeliest distant minimum; 0 if there is none."""
        minima = [(self.cost, self.state), *self.others]
        distant = _shares(minima) * [_distance(x, self.state) > _DISTANT for _, x in minima]
        return float(distant.max()), minima[int(np.argmax(distant))][1].values


def solve(problem: Problem, hints: Sequence[Array] = (), progress: Progress = silent) -> Solution:
    """Search for the best fit, trying `hints` first."""
    _announce(problem, hints, progress)
    minima = search(problem.unknowns, problem.experiments, hints, progress)
    finished = _finished(minima[:1], within(progress, 0.4, 0.6), [])
    best, rest = _best(finished), _contenders(minima)[1:]
    if misfits(minima[0]) and has_foreign(best):
        # A tall feature misleads a search, but even a wrong valley shows where it is.
        seen = list(map(_as_seen, best.blocks))
        rest = _contenders(search(problem.unknowns, seen, [*hints, best.values], silent))
    return reconsidered(problem, _finished(rest, within(progress, 0.6, 0.8), finished))


def _announce(problem: Problem, hints: Sequence[Array], progress: Progress) -> None:
    """The temperature's cost depends on the couplings, so they are guessed first."""
    if problem.effort < _QUICK_EFFORT:
        return
    values = hints[0] if hints else plain_start(problem.unknowns, problem.experiments)
    costs = []
    for each in problem.experiments:
        model = Hamiltonian(each.model.spins, each.model.terms, each.coefficients(values))
        window = Window(float(each.symmetrised.bias[-1]), np.inf, each.temperature)
        with suppress(HamfitError):  # The guess may be too warm, where the answer is not.
            costs.append(each.solver.fit_cost(model, window, is_guided=bool(hints)))
    seconds, memory = np.sum([(0, 0), *costs], axis=0)
    forecast(progress, "This fit", seconds=seconds, memory=memory, remedy="Use fewer sites.")


def reconsidered(problem: Problem, finished: _Minima) -> Solution:
    """The best of these minima, and of other readings of its measurement."""
    for start in other_readings(_best(finished)):
        finished = finished + _settled(start, finished, silent)
    return combined(problem, finished)


def solve_near(problem: Problem, starts: Sequence[Array]) -> Solution:
    """For a model that an earlier fit has all but solved."""
    return refine(problem, search_near(problem.unknowns, problem.experiments, starts))


def refine(
    problem: Problem,
    minima: list[State],
    progress: Progress = silent,
    like: State | None = None,
    scale: float = 0.0,
) -> Solution:
    """`like` is a fit of as many unknowns, whose grids and variances these start from.

    Without one, `scale` can replace the minima's own energy scale.
    """
    share = within(progress, 0.4, 0.8)
    return combined(problem, _finished(_contenders(minima), share, [], like, scale))


def _contenders(minima: list[State]) -> list[State]:
    # Where even the best misfits, a missing effect rules the rough costs and their ranking is void.
    limit = np.inf if misfits(minima[0]) else _CLOSE_FACTOR * minima[0].cost + _CLOSE_MARGIN
    return [minima[0], *(x for x in minima[1:] if x.cost < limit)]


def _finished(
    roughs: list[State],
    progress: Progress,
    known: _Minima,
    like: State | None = None,
    scale: float = 0.0,
) -> _Minima:
    """The `known` minima, and those of the full fit below these rough ones."""
    finished = list(known)
    for done, rough in enumerate(roughs):
        start = detailed_state(rough, _best(finished) if finished else like, scale)
        share = within(progress, done / len(roughs), (done + 1) / len(roughs))
        finished += _settled(start, finished, share)
    if not known or _best(finished) is not _best(known):
        for start in smoother(_best(finished)):
            finished += _settled(start, finished, silent)
    return finished


def _best(minima: _Minima) -> State:
    return min(minima, key=lambda pair: pair[0])[1]


def _settled(start: State, known: _Minima, progress: Progress) -> _Minima:
    """The minimum below `start`, unless it is known."""
    state = start.descended(2 * _LOOSE, 8)
    for turn in range(_MOST_TURNS):
        progress("Fitting", min(turn / 4, 0.95))
        cost, before = state.learn(0.2), state
        wider = state if turn else extended(state)
        # While the variances or the effects still change, a close descent would be wasted.
        state = wider.descended(_CLOSE if turn else _LOOSE, 12)
        if any(_repeats(state, other) for _, other in known):
            return []
        if turn and known and cost > min(x for x, _ in known) + _HOPELESS:
            break
        if turn and before.cost - state.cost < _SETTLED:
            if turn + 2 >= _MOST_TURNS or (wider := extended(state)) is state:
                break
            state = wider.descended(_LOOSE, 12)
    # A costly model has been followed by short cuts so far, at whose limits a descent can stall.
    for _ in range(_MOST_RECHECKS):
        if not any([block.experiment.solver.recheck() for block in state.blocks]):  # noqa: C419
            break
        before = State(state.coordinates, state.blocks, state.x)
        cost = before.learn(0.2)
        if (state := before.descended(_CLOSE, 12)).converged or _distance(before, state) < 0.3:
            break
    state.converged |= _distance(before, state) < 0.3
    return [(cost, state)]


def _repeats(state: State, other: State) -> bool:
    """Whether it is the same minimum, with no effect that the other lacks and the same gaps."""
    pairs = [
        (x.effects.keys(), y.effects.keys())
        for x, y in zip(state.points, other.points, strict=True)
    ]
    return (
        all(x <= y and ("gap" in x) == ("gap" in y) for x, y in pairs)
        and _distance(state, other) < 1
    )


def unshrunk(state: State) -> tuple[Array, Array]:
    """Where the data alone put the unknowns, by one linear step, and their covariance."""
    information, pull = state.information()
    rates, covariance = state.coordinates.rates(state.unknown), _covariance(state, alike=False)
    return state.values + covariance @ ((pull - information @ state.unknown) / rates), covariance


def _odd_signs(state: State) -> int:
    couplings = state.values[state.coordinates.unknowns.is_coupling]
    return int(min(np.sum(couplings < 0), np.sum(couplings > 0)))


def _distance(first: State, second: State) -> float:
    errors = np.sqrt(np.diag(_covariance(second)))
    return float(np.max(np.abs(first.values - second.values) / errors))


def _covariance(state: State, *, alike: bool = True) -> Array:
    coordinates = state.coordinates
    rates = coordinates.rates(state.unknown)
    # A prior on log J would claim to know a weak bond to a fraction of its own small size.
    loosened = np.minimum(np.abs(rates) / coordinates.units * 1.5, 1)
    prior = coordinates.precision if alike else _VAGUE * np.eye(len(rates))
    precision = state.information()[0] + prior * np.outer(loosened, loosened)
    return np.linalg.inv(precision) * np.outer(rates, rates)


def _shares(minima: _Minima) -> Array:
    return softmax([-cost / TEMPERING for cost, _ in minima])


def combined(problem: Problem, finished: _Minima) -> Solution:
    finished = sorted(finished, key=lambda pair: pair[0] + _ODD_SIGN * _odd_signs(pair[1]))
    least, best = finished[0]
    apart = np.array([state.values - best.values for _, state in finished])
    disagreement = (apart.T * _shares(finished)) @ apart
    doubt = disagreement + unproven(best)
    values, alone = unshrunk(best)
    return Solution(
        replace(problem, experiments=list(map(_as_seen, best.blocks))),
        best,
        least,
        _covariance(best) + doubt,
        values,
        alone + doubt,
        disagreement,
        finished[1:],
    )


def _as_seen(block: Block) -> Experiment:
    """With the points and effects that this fit saw, so that a later fit's evidence compares."""
    symmetrised = block.experiment.symmetrised
    seen = symmetrised if symmetrised.measured else replace(block.data, found=symmetrised.found)
    return replace(block.experiment, symmetrised=seen)
