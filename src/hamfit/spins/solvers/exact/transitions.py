"""Transitions from the occupied levels of one sector into another, and their derivatives."""

from functools import cached_property
from math import ceil

import numpy as np
from scipy.linalg import solve

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Window
from hamfit.spins.solvers.exact.levels import OccupiedLevels
from hamfit.spins.solvers.exact.sectors import Basis
from hamfit.spins.solvers.krylov import Lanczos, adjoint, conjugate_gradients, mixing


class Origin:
    """Occupied levels, and how each term perturbs them."""

    def __init__(self, basis: Basis, coefficients: Array, levels: OccupiedLevels) -> None:
        self.basis, self.coefficients, self.levels = basis, coefficients, levels
        self._sector = basis.sector(levels.label)

    @cached_property
    def perturbations(self) -> Array:
        return self._sector.project_terms(self.levels.vectors)

    @cached_property
    def drift(self) -> Array:
        """The part of dψ_i/dc_k that leaves the occupied levels, as state × term × level."""
        vectors, energies = self.levels.vectors, self.levels.energies
        matrix = self._sector.matrix(self.coefficients)
        pushed = self._sector.apply_terms(vectors) - vectors @ self.perturbations
        # Lifting the occupied levels makes H − E_i positive and leaves the solution alone.
        lift = np.ptp(energies) + (np.abs(self.coefficients).max() or 1.0)
        drifts = []
        for energy, right in zip(energies, pushed.T, strict=True):
            if len(vectors) <= 200:
                dense = matrix.toarray() + lift * vectors @ adjoint(vectors)
                dense[np.diag_indices_from(dense)] -= energy
                drifts.append(solve(dense, -right, assume_a="gen", check_finite=False))
                continue

            def shifted(block: Array, energy: float = energy) -> Array:
                return matrix @ block - energy * block + vectors @ (lift * adjoint(vectors) @ block)

            drifts.append(conjugate_gradients(shifted, np.ascontiguousarray(-right)))
        return np.stack(drifts, axis=-1)


class Transitions:
    """Poles are indexed by final level and then by initial level."""

    def __init__(self, origin: Origin, target: int, window: Window) -> None:
        self._origin, self._target = origin, target
        basis, levels = origin.basis, origin.levels
        self._sector = basis.sector(target)
        matrix = self._sector.matrix(origin.coefficients)
        probed = basis.probe(levels.label, target, levels.vectors)
        start = probed.reshape(len(probed), -1).astype(
            np.result_type(probed, matrix.dtype), copy=False
        )
        steps = _lanczos_steps(origin, window)
        if len(start) < max(50, 1.4 * steps * start.shape[1]):
            self._levels, self._space = np.linalg.eigh(matrix.toarray())
            self._rotation, amplitudes = None, adjoint(self._space) @ start
        else:
            lanczos = Lanczos(matrix.__matmul__, start, steps).advance(steps)
            self._space = lanczos.basis
            self._levels, self._rotation, amplitudes = lanczos.ritz()
        self._amplitudes = amplitudes.reshape(-1, *probed.shape[1:])
        self.energies = (self._levels[:, None] - levels.energies).ravel()
        self.weights = self._paired(self._amplitudes[None])[0]

    def steps_from(self, ground: float, tolerance: float) -> Array:
        """Each pole's energy if it is a visible step up from `ground`, and else infinity."""
        levels = self._origin.levels
        # Lanczos leaves the elastic pole slightly above zero.
        elastic = tolerance * (1e4 if self._target == levels.label else 1)
        is_step = (self.energies > elastic) & (self.weights.max(axis=0) > 1e-10)
        is_step = is_step.reshape(len(self._levels), -1) & (levels.energies < ground + tolerance)
        return np.where(is_step.ravel(), self.energies, np.inf)

    def finals(self) -> tuple[Array, Array]:
        """The energies and vectors of the final levels."""
        return self._levels, self._space if self._rotation is None else self._space @ self._rotation

    def slopes(self, kt: float, mean_shift: Array) -> tuple[Array, Array, Array]:
        """`Slopes.weights`, `Slopes.shifts` and the derivative of each pole's energy."""
        origin, amplitudes = self._origin, self._amplitudes
        levels, n_terms = origin.levels, len(origin.coefficients)
        finals = self.finals()[1]
        perturbations = self._sector.project_terms(finals)
        final_mixing, final_shift = mixing(self._levels, perturbations)
        initial_mixing, initial_shift = mixing(levels.energies, origin.perturbations)

        flat, shape = amplitudes.reshape(len(amplitudes), -1), (n_terms, *amplitudes.shape)
        by_level = amplitudes.reshape(-1, len(levels.energies))
        change = (final_mixing @ flat).reshape(shape) - (by_level @ initial_mixing).reshape(shape)
        # A few terms at a time, since each takes as much memory as a block of the Krylov space.
        batch = max(1, 2_000_000 // (len(finals) * flat.shape[1]))
        for first in range(0, n_terms, batch):
            drift = origin.drift[:, first : first + batch]
            probed = origin.basis.probe(levels.label, self._target, drift.reshape(len(drift), -1))
            moved = adjoint(finals) @ probed.reshape(len(probed), -1)
            moved = moved.reshape(*amplitudes.shape[:3], *drift.shape[1:])
            change[first : first + batch] += np.moveaxis(moved, 3, 0)

        weights = 2 * self._paired(change)
        lifted = self._paired((by_level @ initial_shift).reshape(shape))
        if kt:
            weights -= (lifted - mean_shift[:, None, None] * self.weights) / kt
        shifts = self._paired((final_shift @ flat).reshape(shape)) - lifted
        moves = _diagonal(perturbations)[:, :, None] - _diagonal(origin.perturbations)[:, None]
        return weights, shifts, moves.reshape(n_terms, -1)

    def _paired(self, others: Array) -> Array:
        """p_i Re Σ_α conj(amplitude) × other, as stack × site × pole."""
        products = (others * self._amplitudes.conj()).real.sum(axis=3)
        weighted = (products * self._origin.levels.populations).transpose(0, 2, 1, 3)
        return weighted.reshape(*weighted.shape[:2], -1)


def _diagonal(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=1, axis2=2).real


def _lanczos_steps(origin: Origin, window: Window) -> int:
    """Enough for 0.1% of a full step: the need grows with the bandwidth and the sharpness."""
    sharpness = np.abs(origin.coefficients).max() / max(window.resolution, 1e-300)
    return max(5, ceil(0.34 * (origin.basis.quanta - 3) * min(sharpness, 1000) ** 0.3))
