"""Readings of the same spectra that differ in kind: by the spin, or by the sign of D or J.

One step at 14 meV is a spin 2 with D = −4.7 or +14, a spin 1, or a pair of spins 1/2. No error bar
spans those, so each is fitted on its own, and they are weighed by their evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.progress import Progress, silent
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.conventions import Conventions
from hamfit.spins.fit.even_terms import with_even_terms
from hamfit.spins.fit.other_spins import (
    Candidate,
    blurred_cost,
    free_candidates,
    is_isotropic_atom,
    rival_candidates,
)
from hamfit.spins.fit.posterior import BlockPoint, State
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.refine import Solution, combined, reconsidered, refine, solve, solve_near
from hamfit.spins.fit.suspected_gap import with_suspected_gap
from hamfit.spins.fit.weak_terms import SECOND_NEIGHBOUR
from hamfit.spins.model.chain import G_AXES
from hamfit.spins.stm.effects.foreign import Foreign

# The odds against a reading whose elastic tunnelling needs more than twice the conductance that
# was measured. They are mild, since a lock-in's zero is often lost.
_BELOW_FLOOR = 5.0
# Another theory of third order cost the right spin up to this log evidence on each measurement.
_LINE_SHAPE = 6.0
# The prior odds against a ferromagnetic pair. They are far commoner than such a bond in a chain.
_FERROMAGNETIC_PAIR = 4.0
# Most g factors lie within this of 2. The tails are Cauchy's, since orbital moments do occur.
_USUAL_G = 0.25
# Two fits of one minimum can differ by this much in log evidence.
_BY_IDLE_TERM = 2.0
# In units of the energy scale.
_LEAST_ANISOTROPY = 0.1


@dataclass(frozen=True, eq=False)
class Readings:
    """The one that is reported comes first."""

    solutions: list[Solution]
    probabilities: Array
    spins_tried: tuple[float, ...]
    """Empty where the spin was stated."""

    @classmethod
    def of(cls, answer: Answer) -> "Readings":
        named, model = answer.named, answer.named.problem.model
        solutions = [answer.solution, *named.readings]
        is_tested = len(set(model.spins)) == 1 and (model.spins[0] > 0.5 or model.n_sites == 1)
        # A free term with no effect, such as g with no field, is a likelier fault than the spin.
        if is_tested and not named.spins_tried and not answer.unfixable:
            # Rivals get the weak terms that this spin has needed, but J2 may stand in for the spin.
            has_second = answer.solution.problem.model.has("J2") and not model.has("J2")
            scale = answer.solution.state.coordinates.scale
            rivals = _fitted(rival_candidates(named if has_second else answer.solution), scale)
            solutions += [
                x
                for x in rivals
                if not is_isotropic_atom(x.state) and not _repeats(x, answer.solution)
            ]
        return cls(solutions, _probabilities(solutions), named.spins_tried)

    @property
    def is_free(self) -> bool:
        return bool(self.spins_tried)

    @property
    def spins(self) -> Array:
        return np.array([x.problem.model.spins[0] for x in self.solutions])

    @property
    def is_allowed(self) -> Array:
        """Which readings the user's model admits."""
        kinds = [set(x.problem.unknowns.names) for x in self.solutions]
        same = [kind <= kinds[0] for kind in kinds] & (self.spins == self.spins[0])
        return same | self.is_free

    def of_each_spin(self) -> dict[float, float]:
        return {
            spin: float(self.probabilities[self.spins == spin].sum()) for spin in self.spins_tried
        }


def best_reading(
    problem: Problem,
    hints: Sequence[Array] = (),
    progress: Progress = silent,
    *,
    every_spin: bool = False,
) -> Solution:
    """The best fit, with the model's other readings beside it.

    A free spin that is clearly wrong is only fitted in full for `every_spin`.
    """
    hides_peak, problem = bool(problem.experiments[0].hides_gap), with_suspected_gap(problem)
    tried: tuple[float, ...] = ()
    if problem.model.has_free_spin:
        progress("Trying each spin", 0.1)
        # A false gap would mislead the choice of spins, so they are also chosen without it.
        plain = [x.without_doubtful_gap() for x in problem.experiments]
        problems = [problem] + [replace(problem, experiments=plain)] * (
            plain != problem.experiments
        )
        each = [_of_free_spin(x, progress, every_spin) for x in problems]
        found, tried = min(each, key=lambda pair: min(x.cost for x in pair[0]))
    else:
        best = solve(problem, hints, progress)
        minima = [(best.cost, best.state), *best.others]
        groups = _by_sign([state for _, state in minima])
        found = (
            [combined(problem, [minima[n] for n in x]) for x in groups] if groups[1:] else [best]
        )
        if problem.model.is_plain_dimer and np.isnan(problem.unknowns.given).all():
            found = _singlet_and_triplet(problem, best, hides_peak)
    first, *others = (found[n] for n in np.argsort(-_probabilities(found)))
    return replace(first, readings=tuple(others), spins_tried=tried)


def _of_free_spin(
    problem: Problem, progress: Progress, every_spin: bool
) -> tuple[list[Solution], tuple[float, ...]]:
    """The readings, and the spins that were tried."""
    candidates, tried = free_candidates(problem, every_spin=every_spin)
    progress("Fitting", 0.4)
    likeliest = min((minima[0] for _, minima in candidates), key=lambda state: state.cost)
    found = _fitted(candidates, likeliest.coordinates.scale)
    # As for a stated spin, the best fit may yet need pumping.
    lead = found.pop(int(np.argmin([x.cost for x in found])))
    return [*found, reconsidered(lead.problem, [(lead.cost, lead.state), *lead.others])], tried


def deciding_term(solution: Solution | State) -> tuple[str, float]:
    """The term whose sign sets the ground state of an atom or a pair, and that sign."""
    state = solution.state if isinstance(solution, Solution) else solution
    unknowns = state.coordinates.unknowns
    name = {1: "D", 2: "J"}.get(unknowns.model.n_sites, "")
    values = state.values[unknowns.names == name]
    return (name, float(np.sign(values[0]))) if len(values) else ("", 0.0)


def _by_sign(states: list[State]) -> list[Array]:
    signs = np.array([deciding_term(state)[1] for state in states])
    return [np.flatnonzero(signs == sign) for sign in dict.fromkeys(signs)]


def _fitted(candidates: list[Candidate], scale: float) -> list[Solution]:
    """Every prior counts in the energy scale, so all share one, or their evidences would differ."""
    return [
        refine(problem, [minima[n] for n in group], scale=scale)
        for problem, minima in candidates
        for group in _by_sign(minima)
    ]


def _repeats(rival: Solution, stated: Solution) -> bool:
    """Whether it has the same spin, and a further term that gains it nothing."""
    is_same = rival.problem.model.spins == stated.problem.model.spins
    return is_same and rival.cost > stated.cost - _BY_IDLE_TERM


def _singlet_and_triplet(problem: Problem, singlet: Solution, hides_peak: bool) -> list[Solution]:
    """Only the triplet has a Kondo peak, so the two are weighed on points that include it."""
    whole = singlet
    if edge := singlet.problem.experiments[0].symmetrised.start:
        symmetrised = problem.experiments[0].symmetrised
        mean = np.nanmean(symmetrised.values[symmetrised.observed.any(axis=1)], axis=0)
        if mean[0] < np.interp(edge, symmetrised.bias, mean):
            return [singlet]  # What was left out is a dip.
        whole = solve_near(problem, [singlet.state.values])
    triplet = solve_near(whole.problem, [-singlet.state.values])
    behind = triplet.cost - whole.cost
    return [
        singlet,
        replace(triplet, cost=singlet.cost + (max(behind, 0) if hides_peak else behind)),
    ]


def _probabilities(solutions: list[Solution]) -> Array:
    """The mean of two views, so that a reading is ruled out only if both agree.

    The full fit is the keener one, but it also judges the fine shape of third order, on which even
    published theories differ. Blurred spectra show only the steps' places and heights.
    """
    if len(solutions) == 1:
        return np.ones(1)
    whole = min(solutions, key=lambda x: x.problem.experiments[0].symmetrised.start)
    priors = np.array([_prior_cost(x) for x in solutions])
    full = np.array([_full_cost(x) for x in solutions])
    if any(point.signal.acting(Foreign) for point in whole.state.points):
        return softmax(-priors - full)  # The blurred model lacks those, and would mistake them.
    beyond_doubt = np.maximum(full - full.min() - _LINE_SHAPE * len(whole.state.points), 0)
    blurred = beyond_doubt + [_blurred_cost(x, whole) for x in solutions]
    return (softmax(-priors - full) + softmax(-priors - blurred)) / 2


def _prior_cost(solution: Solution) -> float:
    is_low = any(map(_is_below_floor, solution.state.points))
    is_parallel = deciding_term(solution) == ("J", -1)
    unknowns = solution.problem.unknowns
    from_two = (solution.state.values - unknowns.neutral)[np.isin(unknowns.names, ("g", *G_AXES))]
    unusual = np.log1p(np.max(from_two**2, initial=0) / _USUAL_G**2)
    first, second = (np.abs(solution.state.values[unknowns.names == x]) for x in ("J", "J2"))
    if len(first) and len(second):
        unusual += 2 * np.log1p((second.max() / first.max() / SECOND_NEIGHBOUR.size) ** 2)
    return np.log(_BELOW_FLOOR) * is_low + np.log(_FERROMAGNETIC_PAIR) * is_parallel + unusual


def _full_cost(solution: Solution) -> float:
    state = solution.state
    gains = [x.effects["gain"][x.block.data.observed.any(axis=1), 0] for x in state.points]
    # A flat prior on the gain would favour small spins, whose steps need a larger one.
    cost = solution.cost + np.log(np.abs(np.concatenate(gains)) + 1e-3).sum()
    # Neither an atom's anisotropy nor a Kondo peak has a likely size, so their priors are even in
    # the logarithm. Else each spin would pay for how small they happen to be.
    cost += np.log([x.learnt_size("peak") or 1 for x in state.blocks]).sum()
    unknowns = solution.problem.unknowns
    if unknowns.model.n_sites == 1 and len(
        sizes := state.unknown[np.isin(unknowns.names, ("D", "E"))]
    ):
        cost += len(sizes) * np.log(max(np.abs(sizes).max(), _LEAST_ANISOTROPY))
    # A linear analysis charges nothing for a term like E at zero, however tightly it is held there.
    even = Conventions(solution.problem.unknowns, solution.problem.experiments).even
    linear, true = (np.diag(x.data_covariance) for x in (solution, with_even_terms(solution, even)))
    cost += np.log(np.maximum(linear / true, 1))[even].sum() / 2
    return cost - state.coordinates.surprise * (deciding_term(solution)[0] == "J")


def _blurred_cost(solution: Solution, like: Solution) -> float:
    """On the points and the energy scale of `like`, with a unit for each unknown."""
    unknowns = solution.problem.unknowns
    pairs = zip(solution.problem.experiments, like.problem.experiments, strict=True)
    experiments = [replace(own, symmetrised=other.symmetrised) for own, other in pairs]
    scale = like.state.coordinates.scale
    return blurred_cost(unknowns, experiments, solution.state.values, scale) + len(unknowns)


def _is_below_floor(point: BlockPoint) -> bool:
    data, levels = point.block.experiment.data, point.excitations
    rows = data.didv[np.isfinite(data.didv).any(axis=1)]
    low, high = np.nanquantile(np.abs(rows), [0.03, 0.9], axis=1).sum(axis=1)
    weights, reach = levels.weights.sum(axis=0), np.abs(data.bias).max()
    elastic = weights[levels.energies < 1e-3 * reach].sum()
    return bool(low * weights[levels.energies < reach].sum() < 0.5 * elastic * high)
