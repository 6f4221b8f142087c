"""From the levels of each probe to one `Excitations`."""

from dataclasses import replace
from itertools import compress

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Excitations, Slopes, Window
from hamfit.spins.solvers.mps.ground import Ground
from hamfit.spins.solvers.mps.slopes import Response
from hamfit.spins.solvers.mps.spectrum import VISIBLE, ProbedLevels
from hamfit.spins.solvers.mps.symmetry import FULL, NONE
from hamfit.spins.solvers.symmetry import invariance

# In units of the resolution, the splittings that truncation alone can give: any level of the ground
# multiplet, and a Kramers partner, which the tangent space holds less well.
_ELASTIC, _KRAMERS = 1e-4, 0.1


def collect(
    ground: Ground, found: list[ProbedLevels], window: Window, *, is_ground: bool
) -> Excitations:
    levels = [
        replace(x, energies=_with_ground_multiplet(ground, x, window, is_ground))
        for x in found
        if len(x.energies)
    ]
    energies = np.concatenate([x.energies for x in levels])
    weights = np.hstack([x.weights for x in levels])
    inelastic = np.where((energies > 0) & (weights.max(axis=0) > VISIBLE), energies, np.inf)
    lowest = int(np.argmin(inelastic))

    def slopes(along: Array | None = None) -> Slopes:
        parts = zip(*map(Response(ground, window, along).slopes, levels), strict=True)
        weight_slopes, shifts, moves = (np.concatenate(part, axis=-1) for part in parts)
        return Slopes(weight_slopes, shifts, moves[:, lowest])

    name = f"mps (bond dimension {ground.bond_dimension})"
    return Excitations(energies, weights, float(inelastic[lowest]), name, slopes)


def _with_ground_multiplet(
    ground: Ground, levels: ProbedLevels, window: Window, is_ground: bool
) -> Array:
    """The energies, with zero for the levels that only the truncation sets apart from zero."""
    hamiltonian, symmetry = ground.hamiltonian, ground.symmetry
    distances = levels.energies if is_ground else np.abs(levels.energies)
    energies = np.where(distances < _ELASTIC * window.resolution, 0, levels.energies)
    acting = compress(hamiltonian.terms, hamiltonian.coefficients)
    in_field = not invariance(hamiltonian.spins, acting).time_even
    is_kramers = symmetry is not FULL and not in_field and round(2 * sum(hamiltonian.spins)) % 2
    if is_kramers and levels.probe.charge == 2 * ground.state.charge:
        partner = slice(2 if symmetry is NONE else 1)
        energies[partner] *= distances[partner] > _KRAMERS * window.resolution
    return energies
