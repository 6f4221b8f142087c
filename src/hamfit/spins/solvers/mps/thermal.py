"""Temperature: the Boltzmann average over a few multiplets, and what the others would change."""

from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Excitations, Slopes, Window
from hamfit.spins.solvers.mps.ground import DEGENERATE, Ground
from hamfit.spins.solvers.mps.terms import act_on_ground

Member = tuple[Ground, Excitations]
"""The lowest multiplet of one charge, with its own spectrum. The ground multiplet comes first."""


def _populations(members: list[Member], kt: float) -> Array:
    energies = np.array([ground.state.energy for ground, _ in members])
    counts = [ground.symmetry.multiplicity(ground.state.charge) for ground, _ in members]
    weights = counts * np.exp((energies.min() - energies) / kt)
    return weights / weights.sum()


def neglected(members: list[Member], window: Window) -> float:
    """Roughly the fraction of a step by which levels outside `members` would change the map.

    Each level's weight moves to zero energy and below in proportion to its occupation, which
    shows as far as the level is resolved. The factor comes from comparison with the exact solver.
    """
    if not (kt := BOLTZMANN * window.temperature):
        return 0.0
    known = np.array([ground.state.energy for ground, _ in members])
    change = np.zeros(len(members[0][1].weights))
    for population, own, (_, x) in zip(_populations(members, kt), known, members, strict=True):
        distances = np.abs(x.energies[:, None] + own - known).min(axis=1)
        outside = (distances > DEGENERATE * window.resolution) | (len(members) == 1)
        occupied = (1 - np.tanh(x.energies / (2 * kt))) / 2
        resolved = 2 / np.pi * np.arctan(np.abs(x.energies) / window.resolution)
        change += population * x.weights @ (outside * occupied * resolved) / x.weights.sum(axis=1)
    return 3 * change.max()


def average(members: list[Member], window: Window) -> Excitations:
    if len(members) == 1:
        return members[0][1]
    kt = BOLTZMANN * window.temperature
    populations, spectra = _populations(members, kt), [x for _, x in members]

    def slopes(along: Array | None = None) -> Slopes:
        means = np.array([act_on_ground(ground)[0] for ground, _ in members])
        means = means if along is None else means @ along.T
        rates = (populations @ means - means)[:, :, None, None] / kt
        parts = list(
            zip(populations, rates, spectra, [x.slopes(along) for x in spectra], strict=True)
        )
        weights = [p * (own.weights + rate * x.weights) for p, rate, x, own in parts]
        shifts = [p * own.shifts for p, _, _, own in parts]
        return Slopes(np.dstack(weights), np.dstack(shifts), parts[0][3].gap)

    energies = np.concatenate([x.energies for x in spectra])
    weights = np.hstack([p * x.weights for p, x in zip(populations, spectra, strict=True)])
    return replace(spectra[0], energies=energies, weights=weights, slopes=slopes)
