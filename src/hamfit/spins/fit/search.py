"""Find the valleys that could hold the best fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.progress import Progress
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.scan import Scanner
from hamfit.spins.fit.stages import energy_scale, rough_blocks, rough_state
from hamfit.spins.unknowns import Unknowns


def search(
    unknowns: Unknowns, experiments: list[Experiment], hints: Sequence[Array], progress: Progress
) -> list[State]:
    """Distinct rough minima, best first. `hints` are tried beside the search's own starts."""
    effort = sum(experiment.solver.effort for experiment in experiments)
    n_starts = int(np.clip(800 / effort**0.65, 1, 8))
    rng = np.random.default_rng(0)
    trials = _Trials(unknowns, experiments)
    patterns = list(_patterns(unknowns, rng))[: 6 * n_starts - 5 + 2 * (not hints)]
    scored = []
    for pattern in patterns:
        progress("Finding the energy scale", 0.1 * len(scored) / len(patterns))
        scored.append(trials.at_best_scale(pattern))
    ranked = [values for _, values in sorted(scored[1:], key=lambda pair: pair[0])]
    best_trial = min(scored, key=lambda pair: pair[0])[1]
    blocks = rough_blocks(unknowns, experiments, trials.energy_scale(best_trial))

    plain = [scored[0][1]] if n_starts > 1 else [best_trial]
    starts = [*hints, *plain, *ranked][:n_starts]
    minima: list[State] = []
    for attempt in range(n_starts + n_starts // 2):
        progress("Searching", 0.1 + 0.3 * attempt / (1.5 * n_starts))
        if attempt < len(starts):
            start = starts[attempt]
        else:
            # A wrong minimum is often right but for a few bonds.
            start = minima[0].values * np.exp(0.3 * rng.normal(size=len(unknowns)))
        minima = _merged(minima, _descended(rough_state(unknowns, blocks, start), minima))
    return minima


def _descended(state: State, known: list[State]) -> State:
    for _ in range(8):
        state = state.descended(0.05, 4)
        if state.converged or any(_alike(state, x) and x.cost < state.cost for x in known):
            break
    return state


def _alike(first: State, second: State) -> bool:
    return bool(np.abs((first.values - second.values) / first.coordinates.units).max() < 0.08)


def _merged(minima: list[State], found: State) -> list[State]:
    kept: list[State] = []
    for state in sorted([*minima, found], key=lambda state: state.cost):
        if not any(_alike(state, other) for other in kept):
            kept.append(state)
    return kept[:4]


def _patterns(unknowns: Unknowns, rng: np.random.Generator) -> Iterator[Array]:
    """Trial unknowns at unit energy scale, the likeliest first."""
    names, coupling = unknowns.names, unknowns.is_coupling
    leading = coupling if coupling.any() else names == "D"
    # Not zero: the spectra are even in some terms, and a fit would never leave that point.
    plain = unknowns.neutral + np.where(leading, 1.0, 0.05)
    yield plain
    if coupling.sum() > 1:
        parity = np.array([(-1.0) ** unknown.indices[0] for unknown in unknowns.each]) * coupling
        yield from (plain * np.exp(strength * parity) for strength in (0.2, -0.2, 0.6, -0.6))
        for unit in np.eye(len(unknowns))[coupling]:
            yield plain * (1 - 0.65 * unit)
    kinds = np.unique(names, return_inverse=True)[1]
    for _ in range(40 if len(unknowns) > 1 or not coupling.any() else 0):
        shared = rng.normal(size=kinds.max() + 1)[kinds]
        others = np.select(
            [names == "E", unknowns.is_energy], [np.abs(shared) / 5, shared / 3], shared / 8
        )
        others = np.where(leading, np.sign(shared), unknowns.neutral + others)
        yield np.where(coupling, np.exp(0.3 * rng.normal(size=len(names))), others)


class _Trials:
    def __init__(self, unknowns: Unknowns, experiments: list[Experiment]) -> None:
        self._unknowns, self._experiments = unknowns, experiments
        self._scanners = [Scanner(experiment.folded) for experiment in experiments]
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

    def energy_scale(self, values: Array) -> float:
        return energy_scale(self._experiments[0].solve(values, np.abs(values).max(), cold=True))

    def _scaled(self, pattern: Array, factor: float) -> Array:
        given = self._unknowns.given
        values = np.where(self._unknowns.is_energy, factor * pattern, pattern)
        return np.where(np.isnan(given), values, given)

    def _misfits(self, values: Array, factors: Array, resolution: float) -> Array:
        pairs = zip(self._experiments, self._scanners, strict=True)
        parts = [s.misfits(e.solve(values, resolution, cold=True), factors) for e, s in pairs]
        return np.sum(parts, axis=0)
