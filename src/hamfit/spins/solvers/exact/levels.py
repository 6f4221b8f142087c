"""The occupied levels."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dsyevr, zheevr
from scipy.sparse import csr_array

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.spins.solvers.exact.sectors import Basis

# OccupiedLevels this many kT up hold under 0.02% of the ground state's population.
THERMAL_REACH = 9.0
_MAX_SPARSE_LEVELS = 32


@dataclass(frozen=True)
class OccupiedLevels:
    """The occupied eigenstates of one sector."""

    label: int
    energies: Array
    vectors: Array
    populations: Array


def degeneracy_tolerance(coefficients: Array) -> float:
    return 1e-8 * float(np.abs(coefficients).max(initial=0)) + 1e-300


def ground_level(basis: Basis, coefficients: Array) -> list[OccupiedLevels]:
    """The lowest state of the first sector, for models where it is known to be the ground state."""
    label = basis.labels[0]
    energies, vectors = _lowest(basis.sector(label).matrix(coefficients), 1)
    return [OccupiedLevels(label, energies, vectors, np.ones(1))]


def occupied_levels(
    basis: Basis, coefficients: Array, kt: float, ordered: bool
) -> list[OccupiedLevels]:
    """Every level in thermal reach. `ordered` says that later sectors can only lie higher."""
    reach = THERMAL_REACH * kt + degeneracy_tolerance(coefficients)
    found, floor = {}, np.inf
    for label in basis.labels:
        energies, vectors = _below(basis.sector(label).matrix(coefficients), floor, reach)
        if ordered and energies[0] > floor + reach:
            break
        found[label], floor = (energies, vectors), min(floor, energies[0])
    levels = []
    for label, (energies, vectors) in found.items():
        kept = energies <= floor + reach
        boltzmann = np.exp((floor - energies[kept]) / kt) if kt else np.ones(kept.sum())
        if kept.any():
            weights = basis.multiplicity(label) * boltzmann
            levels.append(OccupiedLevels(label, energies[kept], vectors[:, kept], weights))
    total = sum(level.populations.sum() for level in levels)
    return [OccupiedLevels(x.label, x.energies, x.vectors, x.populations / total) for x in levels]


def _below(matrix: csr_array, floor: float, reach: float) -> tuple[Array, Array]:
    size = matrix.shape[0]
    count = size if size <= 400 else 3
    while True:
        energies, vectors = _lowest(matrix, count)
        if count == size or energies[-1] > min(floor, energies[0]) + reach:
            return energies, vectors
        if count >= _MAX_SPARSE_LEVELS and size > 2500:
            raise HamfitError(
                f"More than {_MAX_SPARSE_LEVELS} levels of one symmetry are occupied, which is too "
                "many for a model of this size. Lower the temperature or use fewer sites."
            )
        count = size if count >= _MAX_SPARSE_LEVELS else min(3 * count, _MAX_SPARSE_LEVELS)


def _lowest(matrix: csr_array, count: int) -> tuple[Array, Array]:
    size = matrix.shape[0]
    if count == size or not matrix.count_nonzero():
        return np.linalg.eigh(matrix.toarray())
    if size <= 200:
        # SciPy's eigh spends a fifth of this on choosing the routine and sizing its workspace.
        lowest = zheevr if np.iscomplexobj(matrix) else dsyevr
        energies, vectors, *_ = lowest(matrix.toarray(), range="I", iu=count)
        return energies[:count], vectors
    from scipy.sparse.linalg import eigsh

    start = np.random.default_rng(0).standard_normal(size)
    energies, vectors = eigsh(matrix, count, which="SA", v0=start, tol=1e-10 if count == 1 else 0)
    order = np.argsort(energies)
    # For complex matrices ARPACK does not orthogonalise within a degenerate level.
    return energies[order], np.linalg.qr(vectors[:, order])[0]
