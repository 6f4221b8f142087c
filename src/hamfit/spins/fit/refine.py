"""From rough minima to the full fit and its covariance."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.progress import Progress
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.stages import detailed_state

# Evidence from a model that is never quite right overstates its case by about this power.
_DOUBT = 3.0
# A bond of the other sign than the rest loses a tie, but keeps its weight as a rival.
_ODD_SIGN = 3.0


@dataclass(frozen=True, eq=False)
class Solution:
    state: State
    covariance: Array
    """Of the unknowns, in their own units, with the pull of rival minima."""
    data_covariance: Array
    """The same from the data alone, without the prior that bonds are alike."""
    data_values: Array
    rival: Array | None
    """Other values that describe the data about as well."""


def refine(minima: list[State], progress: Progress) -> Solution:
    close = [x for x in minima if x.cost < 1.25 * minima[0].cost + 6]
    finished: list[tuple[float, State]] = []
    for done, rough in enumerate(close):

        def report(fraction: float, done: int = done) -> None:
            progress("Fitting", 0.4 + 0.55 * (done + fraction) / len(close))

        state = detailed_state(rough, finished[0][1] if finished else None).descended(1.0, 8)
        for round_ in range(8):
            report(min(round_ / 4, 0.95))
            cost, before = state.learn(0.2), state
            state = state.descended(0.01, 12)
            repeats = any(_distance(state, other) < 1 for _, other in finished)
            hopeless = round_ and finished and cost > min(x for x, _ in finished) + 30
            if repeats or hopeless or before.cost - state.cost < 0.15:
                break
        state.converged |= _distance(before, state) < 0.3
        if not repeats:
            finished.append((cost, state))
    return _combined(sorted(finished, key=lambda pair: pair[0] + _ODD_SIGN * _odd_signs(pair[1])))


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
    prior = coordinates.precision if alike else 0.25 * np.eye(len(rates))
    precision = state.information()[0] + prior * np.outer(loosened, loosened)
    return np.linalg.inv(precision) * np.outer(rates, rates)


def _threshold_doubt(state: State) -> Array:
    """Where in a skewed step the level lies is a convention that no spectrum can check.

    If that shift grows with the energy it rescales the Hamiltonian. It is taken as a fraction of
    the steps' width, larger the more correction their shape needed.
    """
    shifts = [
        block.grid.conditions.width * (0.005 + 0.05 * block.learnt_size("shape"))
        for block in state.blocks
    ]
    energies = state.values * state.coordinates.unknowns.is_energy
    return np.outer(energies, energies) * (np.mean(shifts) / state.coordinates.scale) ** 2


def _combined(finished: list[tuple[float, State]]) -> Solution:
    least, best = finished[0]
    shares = np.array([np.exp((least - cost) / _DOUBT) for cost, _ in finished])
    shares /= shares.sum()
    apart = np.array([state.values - best.values for _, state in finished])
    disagreement = (apart.T * shares) @ apart
    rivals = [
        state.values
        for share, (_, state) in zip(shares, finished, strict=True)
        if share > 0.1 and _distance(state, best) > 4
    ]
    information, pull = best.information()
    rates, alone = best.coordinates.rates(best.unknown), _covariance(best, alike=False)
    unshrunk = best.values + alone @ ((pull - information @ best.unknown) / rates)
    covariance = _covariance(best) + disagreement + _threshold_doubt(best)
    return Solution(best, covariance, alone + disagreement, unshrunk, next(iter(rivals), None))
