"""Find the valleys that could hold the best fit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.spins.fit import few_levels
from hamfit.spins.fit.anomaly import beyond_anomaly
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.patterns import both_signs, patterns, plain_pattern, reversals, weak
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.scan import Trials
from hamfit.spins.fit.stages import rough_state
from hamfit.spins.fit.valleys import MARGIN, Valleys, alike, descended, misfits
from hamfit.spins.model.unknowns import Unknowns

# Descents that a model can afford: this many, over the solver's effort to this power. That is
# eight up to 14 spins 1/2, and one at the exact solver's limit.
_BUDGET, _BY_EFFORT = 800, 0.65
# On the benchmarks no later start improved a good fit that two of the first four had agreed on,
# or that had half the cost of every other. A solver past this effort stops at two.
_MOST_STARTS, _ENOUGH_STARTS, _COSTLY = 8, 4, 300
# A trial costs about a sixth of a descent. Each kind of term beside J needs more of both.
_TRIALS_PER_START, _MORE_PER_KIND = 6, 4
# Up to this many sites, noise can hide the difference between a chain and its mirror image.
_MIRRORED_UP_TO = 6
# Blurred spectra pull an anisotropy to zero that is less than this many times a weak term.
_BLURRED_AWAY = {"delta": 3, "D": 1}
# The weakest bond of a plain chain lies this far above a zero-bias feature's edge, and above this
# share of the strong bonds. Answers within the last fraction of the energy scale agree.
_ABOVE_EDGE, _EVEN_BONDS, _AGREEING = 1.2, 0.55, 0.2


def search(
    unknowns: Unknowns, experiments: list[Experiment], hints: Sequence[Array], progress: Progress
) -> list[State]:
    """Distinct rough minima, best first. `hints` are tried before the search's own starts.

    A plain chain is also sought without a tall zero-bias feature that may have misled it.
    """
    if few_levels.suits(experiments) and not experiments[0].model.is_plain_dimer:
        progress("Searching", 0.1)
        found = few_levels.survey(unknowns, experiments)
        return search_near(unknowns, experiments, [*found.near(found.costs[0]), *hints])
    minima = _minima(unknowns, experiments, hints, progress)
    if not unknowns.is_coupling.all() or not all(x.model.is_heisenberg_chain for x in experiments):
        return minima
    without = [
        replace(x, symmetrised=beyond_anomaly(x.symmetrised) or x.symmetrised) for x in experiments
    ]
    best, edge = minima[0], max(x.symmetrised.start for x in without)
    # A long chain's smeared gap looks like such a feature, and fits plainly.
    weakest = max(_ABOVE_EDGE * edge, _EVEN_BONDS * np.quantile(best.values, 0.75))
    if not edge or (best.values.min() > weakest and not misfits(best)):
        return minima
    others = _minima(unknowns, without, [], progress)
    other = others[0]
    if misfits(best) or misfits(other):
        return minima if misfits(other) else others
    # A weak link has low levels too, so the feature stays if its answer suits the other points.
    if np.median(np.abs(best.values - other.values) / other.coordinates.units) < _AGREEING:
        return minima
    again = descended(rough_state(unknowns, other.blocks, best.values), [])
    stands = alike(again, best) and again.cost < other.cost + MARGIN
    return minima if stands and best.values.min() > 0 else others


def search_near(
    unknowns: Unknowns, experiments: list[Experiment], starts: Sequence[Array]
) -> list[State]:
    """The rough minima below `starts`, for a model that an earlier fit has all but solved."""
    valleys = Valleys(unknowns, experiments, starts[0])
    for start in starts:
        valleys.explore(start)
    return valleys.minima


def plain_start(unknowns: Unknowns, experiments: list[Experiment]) -> Array:
    """Equal bonds, at the energy scale that suits the data best."""
    return Trials(unknowns, experiments).ranked([plain_pattern(unknowns)])[0]


def _minima(
    unknowns: Unknowns, experiments: list[Experiment], hints: Sequence[Array], progress: Progress
) -> list[State]:
    effort = sum(experiment.solver.effort for experiment in experiments)
    more = _MORE_PER_KIND * len(set(unknowns.names) - {"J"})
    n_starts = int(np.clip(_BUDGET / effort**_BY_EFFORT, 1, _MOST_STARTS + more))
    trials = Trials(unknowns, experiments)
    progress("Finding the energy scale", 0.05)
    plain = [] if hints and n_starts == 1 else trials.ranked([plain_pattern(unknowns)])
    settled = False
    if hints:
        valleys = Valleys(unknowns, experiments, hints[0])
        for start in [*hints, *plain][: max(n_starts, len(hints))]:
            valleys.explore(start)
        # Independent starts that meet in a good fit leave little to search for.
        settled = not (valleys.minima[1:] or misfits(valleys.best) or valleys.best.lacks_steps)
        hints = [valleys.best.values]
    if not settled:
        in_field = any(experiment.model.field_vector.any() for experiment in experiments)
        n_trials = _TRIALS_PER_START * max(n_starts - 1, 1) + more
        ranked = trials.ranked(list(patterns(unknowns, in_field=in_field))[:n_trials])
        valleys = Valleys(unknowns, experiments, ranked[0])
        starts = _varied(unknowns, plain * (n_starts > 1) + ranked)
        starts = [*hints, *starts[: max(n_starts - len(hints), 1)]]
        for done, start in enumerate(starts, 1):
            progress("Searching", 0.1 + 0.3 * done / len(starts))
            settled |= valleys.explore(start)
            best, *rest = valleys.minima
            is_clear = settled or all(other.cost > 2 * best.cost for other in rest)
            if is_clear and done >= _ENOUGH_STARTS / (1 + (effort > _COSTLY)) and not misfits(best):
                break
    _try_mirror_image(unknowns, valleys)
    _try_other_signs(unknowns, valleys, trials, n_starts)
    for name in _BLURRED_AWAY:
        if name in unknowns.names and unknowns.model.n_sites > 1:
            _try_other_anisotropy(unknowns, valleys, name)
    return valleys.minima


def _varied(unknowns: Unknowns, ranked: list[Array]) -> list[Array]:
    """Trials that are much like a better one go last, since they would end in its valley."""
    first: list[Array] = []
    last: list[Array] = []
    for values in ranked:
        size = np.abs(values[unknowns.is_energy]).max(initial=1e-9)
        reach = np.where(unknowns.names == "g", 0.6, 0.12 * unknowns.units(size))
        repeats = any((np.abs(values - other) < reach).all() for other in first)
        (last if repeats else first).append(values)
    return first + last


def _try_mirror_image(unknowns: Unknowns, valleys: Valleys) -> None:
    model = unknowns.model
    is_free_chain = model.is_heisenberg_chain and len(unknowns) == model.n_sites - 1
    if is_free_chain and 2 < model.n_sites <= _MIRRORED_UP_TO and np.isnan(unknowns.given).all():
        valleys.explore(valleys.best.values[::-1])


def _try_other_signs(unknowns: Unknowns, valleys: Valleys, trials: Trials, n_starts: int) -> None:
    """Reverse bonds for as long as that clearly helps, up to three times."""
    for _ in range(3):
        best = valleys.best
        # A large model cannot afford to try every bond, and the verdict reports its misfit.
        misfit = n_starts > 1 and misfits(best)
        starts = reversals(unknowns, best.values, misfit=misfit)
        if misfit:
            size = np.abs(best.values[unknowns.is_energy]).max(initial=1e-9)
            shapes = [np.where(unknowns.is_energy, x / size, x) for x in starts[: 3 * n_starts]]
            starts = [*starts[:1], *trials.ranked(shapes)]
        for start in starts[: 1 + n_starts // 2]:
            # A ferromagnet has many low levels, which can be beyond the solver.
            with suppress(HamfitError):
                valleys.explore(start, below=best.cost + MARGIN)
        if valleys.best.cost > best.cost - MARGIN:
            return


def _try_other_anisotropy(unknowns: Unknowns, valleys: Valleys, name: str) -> None:
    """Either sign splits each level by about as much."""
    best, chosen = valleys.best, unknowns.names == name
    least = _BLURRED_AWAY[name] * (weak(unknowns) * best.coordinates.units)[chosen][0]
    starts = both_signs(unknowns, best.values, name, least)
    for start in starts:
        valleys.explore(start)
    if abs(np.mean((best.values - unknowns.neutral)[chosen])) < least and alike(best, valleys.best):
        # The rough stage cannot choose, so the full fit starts on both sides.
        sides = [valleys.moved(best, start) for start in starts]
        valleys.minima = sorted(sides, key=lambda state: state.cost) + valleys.minima[1:3]
