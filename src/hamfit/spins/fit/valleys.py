"""Descents on blurred spectra, and the distinct minima that they reach."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.conventions import Conventions
from hamfit.spins.fit.coordinates import Coordinates
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.stages import energy_scale, rough_blocks, rough_state
from hamfit.spins.model.unknowns import Unknowns

# A rough cost per point that right models of measured spectra stay below.
_MISFIT = 0.7
# Blurred spectra cannot rank two minima whose costs differ by less than this.
MARGIN = 3.0
# Minima nearer than this, in the unknowns' natural units, are one.
_ALIKE = 0.08
# Each minimum that is kept may cost a full fit.
_KEPT = 4
# A descent pauses after this many steps, to see whether it has entered a known valley.
_STEPS, _PAUSES, _TOLERANCE = 4, 8, 0.05


class Valleys:
    """The best few minima so far, each in its canonical form. `near` sets the energy scale."""

    def __init__(self, unknowns: Unknowns, experiments: list[Experiment], near: Array) -> None:
        self._unknowns, self._conventions = unknowns, Conventions(unknowns, experiments)
        first, top = experiments[0], float(experiments[0].symmetrised.bias[-1])
        scale = energy_scale(first.solve(near, np.abs(near).max(), cold=True), 0.2 * top)
        # Other terms can send levels far beyond the bias range, which must not blur those in it.
        reach = np.inf if unknowns.is_coupling.all() else 0.5 * top
        self._blocks = rough_blocks(unknowns, experiments, float(min(scale, reach)))
        self.minima: list[State] = []

    @property
    def best(self) -> State:
        return self.minima[0]

    def explore(self, start: Array, *, below: float = np.inf) -> bool:
        """Descend from `start`. Returns whether it led to the best minimum known before."""
        state = descended(rough_state(self._unknowns, self._blocks, start), self.minima)
        if state.cost >= below:
            return False
        state = self.moved(state, self._conventions.canonical(state.values)[0])
        confirms = bool(self.minima) and alike(state, self.best)
        kept: list[State] = []
        for each in sorted([*self.minima, state], key=lambda state: state.cost):
            # Minima that show too few steps lie all along one flat valley, and one stands for them.
            if not any(alike(each, x) or (each.lacks_steps and x.lacks_steps) for x in kept):
                kept.append(each)
        self.minima = kept[:_KEPT]
        return confirms

    def moved(self, state: State, values: Array) -> State:
        if np.array_equal(values, state.values):
            return state
        coordinates = Coordinates.around(self._unknowns, state.coordinates.scale, values)
        x = np.append(coordinates.of(values), state.x[len(values) :])
        return State(coordinates, self._blocks, x)


def descended(state: State, known: list[State]) -> State:
    for _ in range(_PAUSES):
        state = state.descended(_TOLERANCE, _STEPS)
        if state.converged or any(alike(state, x) and x.cost < state.cost for x in known):
            break
    return state


def misfits(state: State) -> bool:
    return state.cost > _MISFIT * sum(block.data.observed.sum() for block in state.blocks)


def alike(first: State, second: State) -> bool:
    return bool(np.abs((first.values - second.values) / first.coordinates.units).max() < _ALIKE)
