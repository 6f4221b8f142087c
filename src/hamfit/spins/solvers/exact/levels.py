"""The eigenstates of a Hamiltonian's sectors, and which of them are occupied."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dsyevr, zheevr
from scipy.sparse import csr_array

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.pulse import pulse
from hamfit.spins.solvers.exact.sectors import DENSE_UP_TO, Basis
from hamfit.spins.solvers.krylov import lowest_levels

# LAPACK finds a few levels of this many states sooner than Lanczos does.
DIRECT_UP_TO = 300
# Where Lanczos cannot tell the levels apart, a sector of this size is diagonalised whole.
_WHOLE_UP_TO = 2500
_FEW = 4


@dataclass(frozen=True)
class OccupiedLevels:
    """The occupied eigenstates of one sector."""

    label: int
    energies: Array
    vectors: Array
    populations: Array


class Blocks:
    """A Hamiltonian as one matrix for each sector of a basis."""

    def __init__(self, basis: Basis, coefficients: Array) -> None:
        self.basis, self.coefficients = basis, coefficients
        self.scale = float(np.abs(coefficients).max(initial=0))
        self.tolerance = 1e-8 * self.scale + 1e-300
        """Levels this close are degenerate."""
        self.diagonalised: dict[int, tuple[Array, Array]] = {}
        self._matrices: dict[int, csr_array | Array] = {}

    def matrix(self, label: int) -> csr_array | Array:
        pulse()
        if label not in self._matrices:
            self._matrices[label] = self.basis.sector(label).matrix(self.coefficients)
        return self._matrices[label]

    def dense(self, label: int) -> Array:
        matrix = self.matrix(label)
        return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()

    def whole(self, label: int) -> tuple[Array, Array]:
        """Every energy and vector of the sector."""
        if label not in self.diagonalised:
            self.diagonalised[label] = np.linalg.eigh(self.dense(label))
        return self.diagonalised[label]

    def lowest(
        self, label: int, reach: float, floor: float = np.inf, most: int = 2**30
    ) -> tuple[Array, Array]:
        """The levels up to `reach` above `floor` or above the sector's lowest, whichever is lower.

        With `most`, only so many of them.
        """
        size = self.basis.size(label)
        if size <= DENSE_UP_TO or label in self.diagonalised:
            energies, vectors = self.whole(label)
        elif size <= DIRECT_UP_TO:
            # SciPy's eigh spends a fifth of this on choosing the routine and sizing its workspace.
            solve = zheevr if np.iscomplexobj(matrix := self.dense(label)) else dsyevr
            count = most if most < size else _FEW
            energies, vectors, *_ = solve(matrix, range="I", iu=count)
            energies = energies[:count]
            if count < most and energies[-1] <= min(floor, energies[0]) + reach:
                energies, vectors = self.whole(label)
        elif found := lowest_levels(self.matrix(label), reach, floor, most):
            return found
        elif size <= _WHOLE_UP_TO:
            energies, vectors = self.whole(label)
        else:
            raise HamfitError(
                f"More levels are occupied than the exact solver can follow among {size:,} states "
                "of one symmetry. Lower `temperature`."
            )
        count = min(most, int(np.searchsorted(energies, min(floor, energies[0]) + reach, "right")))
        return energies[:count], vectors[:, :count]

    def ground_level(self, label: int) -> list[OccupiedLevels]:
        """For models whose ground multiplet is known to be single, and to lie in this sector."""
        return [OccupiedLevels(label, *self.lowest(label, np.inf, most=1), np.ones(1))]

    def occupied(self, kt: float, reach: float, ordered_from: float) -> list[OccupiedLevels]:
        """Every level up to `reach` kT. Sectors beyond the label `ordered_from` lie ever higher."""
        found, floor, reach = {}, np.inf, reach * kt + self.tolerance
        for label in self.basis.labels:
            energies, vectors = self.lowest(label, reach, floor)
            if len(energies):
                found[label], floor = (energies, vectors), min(floor, energies[0])
            elif label >= ordered_from:
                break
        levels = []
        for label, (energies, vectors) in found.items():
            if count := np.count_nonzero(energies <= floor + reach):
                boltzmann = np.exp((floor - energies[:count]) / kt) if kt else np.ones(count)
                weights = self.basis.multiplicity(label) * boltzmann
                levels.append(OccupiedLevels(label, energies[:count], vectors[:, :count], weights))
        total = sum(level.populations.sum() for level in levels)
        return [replace(level, populations=level.populations / total) for level in levels]
