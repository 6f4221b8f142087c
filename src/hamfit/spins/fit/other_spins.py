"""The same measurement under each spin, screened on simple line shapes before any full fit."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.core.progress import silent
from hamfit.spins.fit import few_levels
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.patterns import plain_pattern
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.refine import Solution
from hamfit.spins.fit.scan import Trials
from hamfit.spins.fit.search import search, search_near
from hamfit.spins.fit.stages import rough_blocks, rough_state
from hamfit.spins.fit.valleys import descended, misfits
from hamfit.spins.model.chain import ANGLES, G_AXES, SPINS, STEVENS, Chain
from hamfit.spins.model.unknowns import Unknowns

# A stated spin is tested against those whose solver is this quick, or no slower than its own.
# Where it misfits, the user can spare the time for slower ones, as with a free spin.
_QUICK, _AFFORDABLE = 600, 5000
# A term that the model does not name is added to a candidate if it leaves this share of the cost,
# less what one more number could gain from a background.
_CLEARLY_BETTER, _BY_CHANCE = 0.6, 10.0
# A full fit cannot make up for a rough cost beyond this factor and margin over the best.
_FACTOR, _MARGIN = 1.3, 6.0
# The same curve's rough cost can differ by this factor between two energy scales.
_BY_SCALE = 3.0
# A rival that fails on this many of the measurements fails on all.
_SCREENED = 3
# Blurred spectra do not show a splitting below this share of the energy scale.
_UNRESOLVED = 0.1
# A linear step finds a tilt of up to this many degrees.
_SMALL_TILT = 15.0

Candidate = tuple[Problem, list[State]]
"""With its rough minima, best first."""


def with_spin(model: Chain, spin: float) -> Chain:
    """Without the terms that this spin cannot have. A lone spin needs one that gives a step."""
    idle = list(STEVENS) if spin < 2 else []
    if spin == 0.5:
        idle += ["D", "E", "beta", *(() if any(map(model.states, G_AXES)) else ANGLES)]
    model, needed = model.without(*idle).replace(spin=spin), "g" if spin == 0.5 else "D"
    if model.n_sites == 1 and not model.states(needed):
        return model.replace(**{needed: Free()})
    return model


def free_candidates(
    problem: Problem, *, every_spin: bool
) -> tuple[list[Candidate], tuple[float, ...]]:
    """The spins that might fit best, and all that are small enough to try."""
    problems = list(_each_spin(problem, SPINS))
    quick = [x for x in problems if x.effort <= _AFFORDABLE] or problems[:1]
    if not quick:
        raise HamfitError("No solver takes this model with any spin. Use fewer sites.")
    found: list[Candidate] = []
    for group in [[x] for x in quick] if every_spin else [quick]:
        each = _surveyed(group) or [
            (x, search(x.unknowns, x.experiments, [], silent)) for x in group
        ]
        found += _within_reach(each)
    return found, tuple(spin for spin in SPINS if spin <= quick[-1].model.spins[0])


def rival_candidates(solution: Solution) -> list[Candidate]:
    """Other spins, or a field that was not stated, that might fit as well as this solution."""
    problem = solution.problem
    others = list(_each_spin(problem, [x for x in SPINS if x != problem.model.spins[0]]))
    is_small = few_levels.suits(problem.experiments)
    found = _surveyed(others, solution) if is_small else []
    # Any spin imitates a spin 1/2 if its anisotropy is too weak to see, which few are.
    found = [(x, [y for y in minima if not is_isotropic_atom(y)]) for x, minima in found]
    found = [(x, minima) for x, minima in found if minima]
    if is_small and not found:
        return []
    own = search_near(problem.unknowns, problem.experiments, [solution.state.values])[0]
    limit = max(_AFFORDABLE if misfits(own) else _QUICK, problem.effort)
    for other in [] if is_small else [x for x in others if x.effort <= limit]:
        with suppress(HamfitError):  # It may have more occupied levels than the solver takes.
            starts = _starts(other, solution)
            found.append((other, search_near(other.unknowns, other.experiments, starts)))
    return _within_reach(found, own)


def tilted_minima(solution: Solution, wider: Problem) -> list[State]:
    """Those of the model with a tilt that beat the solution, and lie beyond a step from it."""
    if not few_levels.suits(wider.experiments):
        return []
    own = _survey(solution.problem, _SCREENED, known=solution.state.values)
    found = _survey(wider, _SCREENED, to_beat=own.soft_cost)
    is_far = np.abs(found.values[0, wider.unknowns.names == "theta"]).max() > _SMALL_TILT
    if not is_far or found.costs[0] > own.costs[0] / _FACTOR**0.5 - 1:
        return []
    return search_near(wider.unknowns, wider.experiments, found.near(found.costs[0]))


def _survey(
    problem: Problem, most: int, known: Array | None = None, to_beat: float = np.inf
) -> few_levels.Survey:
    """On at most this many of the measurements."""
    experiments = problem.experiments[:: -(-len(problem.experiments) // most)]
    return few_levels.survey(problem.unknowns, experiments, known=known, to_beat=to_beat)


def is_isotropic_atom(state: State) -> bool:
    unknowns = state.coordinates.unknowns
    sizes = np.abs(state.values * unknowns.leverage)[np.isin(unknowns.names, ("D", "E"))]
    is_weak = sizes.max(initial=0) < _UNRESOLVED * state.coordinates.scale
    return bool(unknowns.model.n_sites == 1 and len(sizes) and is_weak)


def _each_spin(problem: Problem, spins: list[float] | tuple[float, ...]) -> Iterator[Problem]:
    in_field = any(x.model.field_vector.any() for x in problem.experiments)
    for spin in spins:
        if spin > 0.5 or problem.model.n_sites > 1 or in_field:
            with suppress(HamfitError):  # No solver takes it.
                yield problem.recast(with_spin(problem.model, spin))


def _surveyed(problems: list[Problem], stated: Solution | None = None) -> list[Candidate]:
    """Those that a survey puts near the best, or none if they have too many levels for one."""
    every = [x for x in problems if few_levels.suits(x.experiments)]
    if not stated and len(every) < len(problems):
        return []
    surveys: list[tuple[Problem, few_levels.Survey]] = []

    def survey(problem: Problem) -> few_levels.Survey:
        return _survey(
            problem,
            _SCREENED if stated else len(problem.experiments),
            known=stated.state.values if stated and problem is stated.problem else None,
            to_beat=min((x.soft_cost for _, x in surveys), default=np.inf),
        )

    own = stated and stated.problem
    for problem in [own, *every] if own else every:
        best = problem, survey(problem)
        for wider in _widened(problem, is_stated=problem is own):
            found = survey(wider)
            if found.costs[0] < _CLEARLY_BETTER * best[1].costs[0] - _BY_CHANCE:
                best = wider, found
        surveys.append(best)
    least = min((x.costs[0] for _, x in surveys), default=0)
    return [
        (x, search_near(x.unknowns, x.experiments, found.near(least)))
        for x, found in surveys
        if found.near(least) and x is not own
    ]


def _widened(problem: Problem, *, is_stated: bool) -> Iterator[Problem]:
    """A lone spin's missing E, or forgotten field, would pass for another spin."""
    model = problem.model
    if model.n_sites > 1:
        return
    if model.spins[0] > 0.5 and not model.states("E"):
        yield problem.recast(model.replace(E=Free()))
    has_field = model.states("field") or model.states("tip_field") or problem.placements
    if is_stated and not has_field:
        yield problem.recast(model.replace(tip_field=Free()))


def _starts(other: Problem, solution: Solution) -> list[Array]:
    """The solution's own shape or the plain one, whichever suits the other spin better."""
    unknowns, own = other.unknowns, solution.problem.unknowns
    values = own.spread(solution.state.values)
    # The first step of an easy axis lies at (2S − 1) D.
    ratio = max(2 * own.model.spins[0] - 1, 1) / max(2 * other.model.spins[0] - 1, 1)
    shape = unknowns.gather(values | {name: ratio * values[name] for name in "DE"})
    size = np.abs(shape[unknowns.is_energy]).max(initial=1e-9)
    shapes = [np.where(unknowns.is_energy, shape / size, shape), plain_pattern(unknowns)]
    return Trials(unknowns, other.experiments).ranked(shapes)[:1]


def blurred_cost(
    unknowns: Unknowns, experiments: list[Experiment], values: Array, scale: float
) -> float:
    """The rough cost near `values`. It depends on the energy scale, so rivals must share one."""
    return descended(
        rough_state(unknowns, rough_blocks(unknowns, experiments, scale), values), []
    ).cost


def _within_reach(found: list[Candidate], *others: State) -> list[Candidate]:
    best = min([*others, *(minima[0] for _, minima in found)], key=lambda state: state.cost)
    reach = _FACTOR * best.cost + _MARGIN

    def is_near(state: State) -> bool:
        if not reach < state.cost < _BY_SCALE * reach:
            return state.cost <= reach
        own = state.coordinates.unknowns, [block.experiment for block in state.blocks]
        return blurred_cost(*own, state.values, best.coordinates.scale) < reach

    near = [(problem, list(filter(is_near, minima))) for problem, minima in found]
    return [(problem, minima) for problem, minima in near if minima]
