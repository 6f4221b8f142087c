"""Find the valleys that could hold the best fit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.spins.fit.anomaly import beyond_anomaly
from hamfit.spins.fit.conventions import Conventions
from hamfit.spins.fit.coordinates import Coordinates
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.patterns import both_signs, patterns, reversals
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.scan import Scanner
from hamfit.spins.fit.stages import energy_scale, rough_blocks, rough_state
from hamfit.spins.model.unknowns import Unknowns

# A rough cost per point that right models of measured spectra stay below.
_MISFIT = 0.7
# The rough stage cannot tell a bond's sign where it changes the cost by less than this.
_SIGN_MARGIN = 3.0


def search(
    unknowns: Unknowns, experiments: list[Experiment], hints: Sequence[Array], progress: Progress
) -> list[State]:
    """Distinct rough minima, best first. `hints` are tried before the search's own starts."""
    minima = _search(unknowns, experiments, hints, progress)
    if not unknowns.is_coupling.all() or not all(x.model.is_heisenberg_chain for x in experiments):
        return minima
    without = [replace(x, folded=beyond_anomaly(x.folded) or x.folded) for x in experiments]
    best, start = minima[0], max(x.folded.start for x in without)
    # A long chain's smeared gap looks like such a feature, and fits plainly.
    is_plain = best.values.min() > max(1.2 * start, 0.55 * np.quantile(best.values, 0.75))
    if not start or (is_plain and not _misfits(best)):
        return minima
    # A weak link has low levels too, so the feature stays unless it has led the search astray.
    others = _search(unknowns, without, [], progress)
    other = others[0]
    apart = np.median(np.abs(best.values - other.values) / other.coordinates.units)
    if _misfits(other) or (apart < 0.2 and not _misfits(best)):
        return minima
    # The first answer may be the better one on the remaining points too.
    again = _descended(rough_state(unknowns, other.blocks, best.values), [])
    stands = _alike(again, best) and again.cost < other.cost + _SIGN_MARGIN
    return minima if stands and best.values.min() > 0 and not _misfits(best) else others


def _search(
    unknowns: Unknowns, experiments: list[Experiment], hints: Sequence[Array], progress: Progress
) -> list[State]:
    effort = sum(experiment.solver.effort for experiment in experiments)
    n_kinds = len(set(unknowns.names) - {"J"})
    n_starts = int(np.clip(800 / effort**0.65, 1, 8 + 4 * n_kinds))
    rng = np.random.default_rng(0)
    trials = _Trials(unknowns, experiments)
    # A trial costs far less than a descent, and other terms than J need many.
    n_trials = max(6 * n_starts - 5, 5) + 4 * n_kinds
    in_field = any(experiment.model.field_vector.any() for experiment in experiments)
    shapes = list(patterns(unknowns, rng, in_field=in_field))[:n_trials]
    progress("Finding the energy scale", 0.05)
    scored = [trials.at_best_scale(shapes[0])]
    if hints:
        valleys = _Valleys(unknowns, experiments, _energy_scale(unknowns, experiments, hints[0]))
        for start in [*hints, scored[0][1]][: max(n_starts, len(hints))]:
            valleys.explore(start)
        # Independent starts that meet in a good fit leave little to search for.
        best, *rivals = valleys.minima
        if not (rivals or _misfits(best) or best.lacks_steps):
            valleys.mirror()
            _try_other_signs(unknowns, valleys, trials, n_starts)
            return valleys.minima
        hints = [valleys.minima[0].values]
    for pattern in shapes[1:]:
        progress("Finding the energy scale", 0.1 * len(scored) / len(shapes))
        scored.append(trials.at_best_scale(pattern))
    ranked = [values for _, values in sorted(scored[1:], key=lambda pair: pair[0])]
    best_trial = min(scored, key=lambda pair: pair[0])[1]
    valleys = _Valleys(unknowns, experiments, _energy_scale(unknowns, experiments, best_trial))

    plain = [scored[0][1]] if n_starts > 1 else [best_trial]
    others = [*plain, *(_varied(unknowns, ranked) if n_kinds else ranked)]
    starts = [*hints, *others[: max(n_starts - len(hints), 1)]]
    for attempt in range(len(starts) + n_starts // 2):
        progress("Searching", 0.1 + 0.3 * attempt / (1.5 * len(starts)))
        if attempt < len(starts):
            start = starts[attempt]
        else:
            # A wrong minimum is often right but for a few bonds.
            factors = np.exp(0.3 * rng.normal(size=len(unknowns)))
            start = unknowns.neutral + (valleys.minima[0].values - unknowns.neutral) * factors
        valleys.explore(start)
    valleys.mirror()
    _try_other_signs(unknowns, valleys, trials, n_starts)
    for name in ("delta", "D"):
        if name in unknowns.names and unknowns.model.n_sites > 1:
            valleys.reverse(name)
    return valleys.minima


def search_near(
    unknowns: Unknowns, experiments: list[Experiment], starts: Sequence[Array]
) -> list[State]:
    """The rough minima below `starts`, for a model that an earlier fit has all but solved."""
    valleys = _Valleys(unknowns, experiments, _energy_scale(unknowns, experiments, starts[0]))
    for start in starts:
        valleys.explore(start)
    return valleys.minima


def plain_start(unknowns: Unknowns, experiments: list[Experiment]) -> Array:
    """Equal bonds, at the energy scale that suits the data best."""
    plain = next(patterns(unknowns, np.random.default_rng(0)))
    return _Trials(unknowns, experiments).at_best_scale(plain)[1]


class _Valleys:
    """The best few minima so far, each in its canonical form."""

    def __init__(self, unknowns: Unknowns, experiments: list[Experiment], scale: float) -> None:
        self._unknowns, self._conventions = unknowns, Conventions(unknowns, experiments)
        self._blocks = rough_blocks(unknowns, experiments, scale)
        self.minima: list[State] = []

    def explore(self, start: Array, *, below: float = np.inf) -> None:
        state = _descended(rough_state(self._unknowns, self._blocks, start), self.minima)
        if state.cost >= below:
            return
        values = self._conventions.to_canonical(state.values) @ state.values
        self.minima = _merged(self.minima, self._moved(state, values))

    def mirror(self) -> None:
        """A short chain and its mirror image have the same levels, and noise hides the rest."""
        model, best = self._unknowns.model, self.minima[0]
        is_free_chain = model.is_heisenberg_chain and len(self._unknowns) == model.n_sites - 1
        if is_free_chain and 3 <= model.n_sites <= 6 and np.isnan(self._unknowns.given).all():
            self.explore(best.values[::-1])

    def reverse(self, name: str) -> None:
        """Try the other sign of an anisotropy, which splits each level by about as much."""
        best = self.minima[0]
        least = 0.15 if name == "delta" else 0.05 * best.coordinates.scale
        starts = both_signs(self._unknowns, best.values, name, least)
        for start in starts:
            self.explore(start)
        size = np.mean((best.values - self._unknowns.neutral)[self._unknowns.names == name])
        if abs(size) < least and _alike(best, self.minima[0]):
            # Blurred spectra pull a weak one to zero, so the full fit starts on both sides.
            sides = [self._moved(best, start) for start in starts]
            self.minima = sorted(sides, key=lambda state: state.cost) + self.minima[1:3]

    def _moved(self, state: State, values: Array) -> State:
        if np.array_equal(values, state.values):
            return state
        coordinates = Coordinates.around(self._unknowns, state.coordinates.scale, values)
        x = np.append(coordinates.of(values), state.x[len(values) :])
        return State(coordinates, self._blocks, x)


def _varied(unknowns: Unknowns, ranked: list[Array]) -> list[Array]:
    """Trials that are much like a better one go last, since they would end in its valley."""
    first: list[Array] = []
    last: list[Array] = []
    for values in ranked:
        size = np.abs(values[unknowns.is_energy]).max(initial=1e-9)
        reach = np.where(unknowns.is_energy, 0.15 * size, np.where(unknowns.names == "g", 0.6, 0.1))
        repeats = any((np.abs(values - other) < reach).all() for other in first)
        (last if repeats else first).append(values)
    return first + last


def _try_other_signs(unknowns: Unknowns, valleys: _Valleys, trials: "_Trials", effort: int) -> None:
    for _ in range(3):
        best = valleys.minima[0]
        # A large model cannot afford to try every bond, and the verdict reports its misfit.
        misfit = effort > 1 and _misfits(best)
        starts = reversals(unknowns, best.values, misfit=misfit)
        if misfit:
            size = np.abs(best.values[unknowns.is_energy]).max(initial=1e-9)
            shapes = [np.where(unknowns.is_energy, x / size, x) for x in starts[: 3 * effort]]
            ranked = sorted(map(trials.at_best_scale, shapes), key=lambda pair: pair[0])
            starts = [*starts[:1], *(values for _, values in ranked)]
        for start in starts[: 1 + effort // 2]:
            # A ferromagnet has many low levels, which can be beyond the solver.
            with suppress(HamfitError):
                valleys.explore(start, below=best.cost + _SIGN_MARGIN)
        if valleys.minima[0].cost > best.cost - _SIGN_MARGIN:
            return


def _energy_scale(unknowns: Unknowns, experiments: list[Experiment], values: Array) -> float:
    scale = energy_scale(experiments[0].solve(values, np.abs(values).max(), cold=True))
    # Other terms can send levels far beyond the bias range, which must not blur those within it.
    reach = np.inf if unknowns.is_coupling.all() else 0.5 * experiments[0].folded.bias[-1]
    return float(min(scale, reach))


def _descended(state: State, known: list[State]) -> State:
    for _ in range(8):
        state = state.descended(0.05, 4)
        if state.converged or any(_alike(state, x) and x.cost < state.cost for x in known):
            break
    return state


def _misfits(state: State) -> bool:
    return state.cost > _MISFIT * sum(block.data.observed.sum() for block in state.blocks)


def _alike(first: State, second: State) -> bool:
    return bool(np.abs((first.values - second.values) / first.coordinates.units).max() < 0.08)


def _merged(minima: list[State], found: State) -> list[State]:
    kept: list[State] = []
    for state in sorted([*minima, found], key=lambda state: state.cost):
        # Minima that show too few steps lie all along one flat valley, and one stands for them.
        if not any(_alike(state, x) or (state.lacks_steps and x.lacks_steps) for x in kept):
            kept.append(state)
    return kept[:4]


class _Trials:
    def __init__(self, unknowns: Unknowns, experiments: list[Experiment]) -> None:
        self._unknowns, self._experiments = unknowns, experiments
        wide = not unknowns.is_coupling.all()
        self._scanners = [Scanner(experiment.folded, wide=wide) for experiment in experiments]
        self._scales = self._scanners[0].scales
        # With no fixed or stated energy, a spectrum scales with the unknowns: one solution serves.
        nothing = unknowns.neutral.astype(float)
        fixed = any(experiment.coefficients(nothing).any() for experiment in experiments)
        self._scalable = not fixed and np.isnan(unknowns.given[unknowns.is_energy]).all()

    def at_best_scale(self, pattern: Array) -> tuple[float, Array]:
        if self._scalable:
            # Larger spins put their steps at several times the coupling.
            factors = np.append(self._scales[:30] / 3.3, self._scales)
            misfits = self._misfits(self._scaled(pattern, 1.0), factors, 0.3)
        else:
            small = max(experiment.solver.effort for experiment in self._experiments) < 200
            factors = np.append(self._scales[:4] / 3, self._scales[:: 4 if small else 12])
            if not np.isnan(self._unknowns.given[self._unknowns.is_energy]).any():
                factors = factors[-1:]
            one = np.ones(1)
            misfits = np.hstack([self._misfits(self._scaled(pattern, f), one, f) for f in factors])
        best = int(np.argmin(misfits))
        return float(misfits[best]), self._scaled(pattern, factors[best])

    def _scaled(self, pattern: Array, factor: float) -> Array:
        given = self._unknowns.given
        values = np.where(self._unknowns.is_energy, factor * pattern, pattern)
        return np.where(np.isnan(given), values, given)

    def _misfits(self, values: Array, factors: Array, resolution: float) -> Array:
        pairs = zip(self._experiments, self._scanners, strict=True)
        parts = [s.misfits(e.solve(values, resolution, cold=True), factors) for e, s in pairs]
        return np.sum(parts, axis=0)
