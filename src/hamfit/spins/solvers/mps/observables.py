"""The lowest levels that tunnelling reaches, and the ground state's correlations."""

from dataclasses import replace
from itertools import compress

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers.krylov import Lanczos, adjoint
from hamfit.spins.solvers.mps.ground import Ground
from hamfit.spins.solvers.mps.operators import total_spin_squared
from hamfit.spins.solvers.mps.plain import local_observables
from hamfit.spins.solvers.mps.search import Search, energy_scale
from hamfit.spins.solvers.mps.slopes import Response
from hamfit.spins.solvers.mps.solver import WarmStart
from hamfit.spins.solvers.mps.spectrum import ROUNDING, ProbedLevels, probed_states
from hamfit.spins.solvers.mps.symmetry import AXIAL, FULL, symmetry_of
from hamfit.spins.solvers.mps.tangent import TangentOperator
from hamfit.spins.solvers.observables import Multiplet, Observables
from hamfit.spins.solvers.symmetry import invariance

# Multiplets on a bond, under SU(2), that give correlations to 0.001. Twice as many otherwise.
_SIZE = 14
# Up to this many levels of each charge, from twice as many start vectors in so many Lanczos steps.
_LEVELS, _STEPS = 6, 24
# In the typical energy of a site: the width to which DMRG converges, and a level's accuracy.
_RESOLUTION, _ACCURACY = 0.1, 2e-3


def observables(hamiltonian: Hamiltonian, along: Array, warm: WarmStart | None) -> Observables:
    """`warm` may hold a ground state to begin from."""
    symmetry, scale = symmetry_of(hamiltonian), energy_scale(hamiltonian)
    window = Window(scale, _RESOLUTION * scale)
    search, size = Search(hamiltonian, symmetry, window), _SIZE * (1 if symmetry is FULL else 2)
    start = (warm and warm.state_near(hamiltonian)) or search.first(size // 2).state
    ground = search.relax(start.left, max(size, start.size))
    response = Response(ground, window, along)

    half = np.zeros((1 + len(along), hamiltonian.n_sites, hamiltonian.n_sites))
    by_charge: dict[int, list[ProbedLevels]] = {}
    for probe in symmetry.probes:
        space = ground.space(probe.charge)
        states = probed_states(ground, probe, space)
        probed = ProbedLevels(probe, space, np.zeros(states.shape[1]), states[:1], states)
        half[0] += 1.5 * probe.share * (adjoint(states) @ states).real
        half[1:] += 3 * probe.share * response.probe_elements(probed).real.swapaxes(0, 1)
        by_charge.setdefault(probe.charge, []).append(probed)
    found = [_multiplets(response, x, _ACCURACY * scale) for x in by_charge.values()]
    ceiling = min(top for _, top in found)
    multiplets = [x for some, _ in found for x in some if x.energy[0] <= ceiling]
    local = local_observables(ground, response)
    correlations = half + half.swapaxes(1, 2)
    return Observables(multiplets, symmetry is FULL, _ACCURACY * scale, correlations, *local)


def _multiplets(
    response: Response, probed: list[ProbedLevels], accuracy: float
) -> tuple[list[Multiplet], float]:
    """The levels that probes of one charge reach, and the energy below which none is missing."""
    ground, space, charge = response.ground, probed[0].space, probed[0].probe.charge
    own = ground.own_coordinates(space, charge)
    vectors, energies, ceiling = np.zeros((space.size, len(own)), space.dtype), np.zeros(0), np.inf
    vectors[own] = 1
    start = np.hstack([x.vectors for x in probed])
    start[own] = 0
    if np.abs(start).max() > ROUNDING:
        # The strongest patterns of fluctuation are the slowest.
        start = start @ np.linalg.eigh(adjoint(start) @ start)[1][:, -2 * _LEVELS :]
        operator = TangentOperator(ground.operators, space, ground.state.energy).without(own)
        lanczos = Lanczos(operator, start, _STEPS).advance(_STEPS)
        energies, rotation, _ = lanczos.ritz()
        earlier = lanczos.ritz(1 if lanczos.steps < _STEPS else 0.75)[0][:_LEVELS]
        count = int(np.cumprod(np.abs(earlier - energies[: len(earlier)]) < accuracy).sum())
        ceiling = energies[count] - 2 * accuracy if count < len(energies) else np.inf
        energies = energies[:count]
        vectors = np.hstack([vectors, lanczos.basis @ space.cast(rotation[:, :count])])
    energies = np.append(np.zeros(len(own)), energies)
    levels = replace(probed[0], energies=energies, vectors=vectors)
    jets = np.vstack([energies, response.term_elements(levels).diagonal(0, 1, 2).real]).T
    weights = sum(x.probe.share * np.abs(adjoint(vectors) @ x.vectors) ** 2 for x in probed)
    multiplets = [
        Multiplet(jet, *labelled, weight.astype(float))
        for jet, labelled, weight in zip(
            jets, _labels(ground, levels), np.asarray(weights), strict=True
        )
    ]
    if ground.symmetry is FULL and not own:  # No spin can act within a singlet.
        multiplets.append(Multiplet(np.zeros(jets.shape[1]), 0, 1, np.zeros(len(space.left))))
    return multiplets, max(ceiling, 0)


def _labels(ground: Ground, levels: ProbedLevels) -> list[tuple[int | None, int]]:
    """Each level's label and degeneracy."""
    hamiltonian, count = ground.hamiltonian, len(levels.energies)
    if ground.symmetry is FULL:
        squared = TangentOperator(total_spin_squared(hamiltonian.spins), levels.space).without([])
        means = np.vecdot(levels.vectors.T, squared(levels.vectors).T).real
        return [(size - 1, size) for size in np.rint(np.sqrt(4 * means + 1)).astype(int).tolist()]
    if ground.symmetry is not AXIAL:
        return [(None, 1)] * count
    own = ground.state.charge
    label = own - levels.probe.charge
    acting = compress(hamiltonian.terms, hamiltonian.coefficients)
    if not label or not invariance(hamiltonian.spins, acting).time_even:
        return [(label, 1)] * count
    # A sector counts with its mirror image, unless that is reached as well and has counted both.
    is_second = abs(own + label) <= 2 and label * (own or 1) < 0
    return [(abs(label), 0 if is_second else 2)] * count
