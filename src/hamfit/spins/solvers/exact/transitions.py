"""Transitions from the occupied levels of one sector into another, and their derivatives."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.pulse import pulse
from hamfit.spins.excitations import Slopes
from hamfit.spins.solvers.exact.levels import Blocks, OccupiedLevels
from hamfit.spins.solvers.exact.sectors import DENSE_UP_TO, Basis
from hamfit.spins.solvers.krylov import Lanczos, adjoint, conjugate_gradients, mixing

# Up to this many states a direct solve is quicker than conjugate gradients.
_DIRECT_UP_TO = 200
# The most numbers in the probed derivatives at one time.
_AT_ONCE = 2_000_000


class Response:
    """How occupied levels follow the coefficients, in the directions that are rows of `along`."""

    def __init__(self, blocks: Blocks, levels: OccupiedLevels, along: Array) -> None:
        self.along, vectors = along, levels.vectors
        pushed = blocks.basis.sector(levels.label).apply(along, vectors)
        self.perturbations = adjoint(vectors) @ pushed
        self.drift = _drift(blocks, levels, pushed - vectors @ self.perturbations)
        """The part of each level's derivative that leaves them all: state × direction × level."""


def _drift(blocks: Blocks, levels: OccupiedLevels, pushed: Array) -> Array:
    vectors, energies = levels.vectors, levels.energies
    if levels.label in blocks.diagonalised:
        higher, others = (x[..., len(energies) :] for x in blocks.whole(levels.label))
        return (others @ (adjoint(others) @ pushed / (energies - higher[:, None]))).swapaxes(0, 1)
    # Lifting the occupied levels makes H − E_i positive and leaves the solution alone.
    lifted = (np.ptp(energies) + (blocks.scale or 1.0)) * adjoint(vectors)
    if len(vectors) <= _DIRECT_UP_TO:
        dense, identity = blocks.dense(levels.label) + vectors @ lifted, np.eye(len(vectors))
        return np.linalg.solve(energies[:, None, None] * identity - dense, pushed.T).transpose(
            1, 2, 0
        )
    matrix, shifts = blocks.matrix(levels.label), np.tile(energies, len(pushed))
    drift = conjugate_gradients(
        lambda block: matrix @ block - shifts * block + vectors @ (lifted @ block),
        -pushed.swapaxes(0, 1).reshape(len(vectors), -1),
    )
    return drift.reshape(len(vectors), len(pushed), -1)


class Transitions:
    """Poles are indexed by final level and then by initial level."""

    def __init__(self, blocks: Blocks, levels: OccupiedLevels, target: int, steps: int) -> None:
        self._blocks, self.levels, self._target = blocks, levels, target
        probed = blocks.basis.probe(levels.label, target, levels.vectors)
        start, matrix = probed.reshape(len(probed), -1), blocks.matrix(target)
        if len(start) <= max(DENSE_UP_TO, 1.4 * steps * start.shape[1]):
            self._finals, self._space = blocks.whole(target)
            self._rotation, amplitudes = None, adjoint(self._space) @ start
        else:
            start = start.astype(np.result_type(start, matrix.dtype), copy=False)
            lanczos = Lanczos(matrix.__matmul__, start, steps).advance(steps)
            self._space = lanczos.basis
            self._finals, self._rotation, amplitudes = lanczos.ritz()
        self._amplitudes = amplitudes.reshape(-1, *probed.shape[1:])
        self._weighted = self._amplitudes.conj() * levels.populations
        self.energies = (self._finals[:, None] - levels.energies).ravel()
        self.weights = self._paired(self._amplitudes[None])[0]

    def first_step(self, ground: float) -> tuple[float, int]:
        """The energy and index of the lowest pole that is a visible step up from `ground`."""
        levels, tolerance = self.levels, self._blocks.tolerance
        # Lanczos leaves the elastic pole slightly above zero.
        elastic = tolerance * (1e4 if self._target == levels.label else 1)
        is_step = (self.energies > elastic) & (self.weights.max(axis=0) > 1e-10)
        is_step = is_step.reshape(len(self._finals), -1) & (levels.energies < ground + tolerance)
        steps = np.where(is_step.ravel(), self.energies, np.inf)
        return float(steps.min()), int(steps.argmin())

    def finals(self) -> tuple[Array, Array]:
        """The energies and vectors of the final levels."""
        return self._finals, self._space if self._rotation is None else self._space @ self._rotation

    def slopes(self, origin: Response, kt: float, mean_shift: Array, pole: int) -> Iterator[Slopes]:
        """For a few directions at a time. The `gap` of each is the energy of `pole`."""
        basis, levels, amplitudes = self._blocks.basis, self.levels, self._amplitudes
        finals, (final, initial) = self.finals()[1], divmod(pole, len(levels.energies))
        between = basis.sector(self._target).project(origin.along, finals)
        flat = amplitudes.reshape(len(amplitudes), -1)
        by_level, shape = amplitudes.reshape(-1, len(levels.energies)), (-1, *amplitudes.shape)
        batch = max(1, _AT_ONCE // (len(finals) * flat.shape[1]))
        for some in (slice(first, first + batch) for first in range(0, len(between), batch)):
            pulse()
            final_mixing, final_shift = mixing(self._finals, between[some])
            initial_mixing, initial_shift = mixing(levels.energies, origin.perturbations[some])
            change = (final_mixing @ flat).reshape(shape)
            change -= (by_level @ initial_mixing).reshape(shape)
            if len(levels.energies) < len(levels.vectors):
                drift = origin.drift[:, some]
                probed = basis.probe(levels.label, self._target, drift.reshape(len(drift), -1))
                moved = adjoint(finals) @ probed.reshape(len(probed), -1)
                moved = moved.reshape(*amplitudes.shape[:3], *drift.shape[1:])
                change += moved.transpose(3, 0, 1, 2, 4)
            lifted = self._paired((by_level @ initial_shift).reshape(shape))
            weights = 2 * self._paired(change)
            if kt:
                weights -= (lifted - mean_shift[some, None, None] * self.weights) / kt
            shifts = self._paired((final_shift @ flat).reshape(shape)) - lifted
            move = between[some, final, final] - origin.perturbations[some, initial, initial]
            yield Slopes(weights, shifts, move.real)

    def _paired(self, others: Array) -> Array:
        """p_i Re Σ_α conj(amplitude) × other, as stack × site × pole."""
        products = np.einsum("kfnai,fnai->knfi", others, self._weighted).real
        return products.reshape(*products.shape[:2], -1)


def diagonal(matrices: Array) -> Array:
    return matrices.diagonal(axis1=1, axis2=2).real


def lanczos_steps(basis: Basis, sharpness: float) -> int:
    """Enough for 0.1% of a full step, where the largest coefficient is so many resolutions."""
    return max(5, ceil(0.34 * (basis.quanta - 3) * min(sharpness, 1000) ** 0.3))
