"""Krylov methods on a Hermitian matrix, for a whole block of vectors at once."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.sparse import csr_array

from hamfit.core.arrays import Array
from hamfit.core.pulse import pulse

Operator = Callable[[Array], Array]
"""Multiplies the columns of its argument by a Hermitian matrix."""

_LOSS = 6.0
"""Overlaps of a few times the square root of the precision leave the Ritz values as they are."""
_SKETCHES = 4
"""The number of random sums of a Lanczos basis by which its orthogonality is watched."""
# The search for the lowest levels: its first and largest spaces, and the residuals that it accepts.
_FIRST_STEPS, _MOST_VECTORS, _CONVERGED, _MENDED = 30, 600, 1e-8, 1e-6


def adjoint(matrix: Array) -> Array:
    return matrix.conj().mT


class Lanczos:
    """The Krylov space of the columns of `start`, which can be carried on up to `most_steps`.

    One space for all sites converges the low levels that they share far sooner than one for each.
    """

    def __init__(self, apply: Operator, start: Array, most_steps: int) -> None:
        self._apply, self.steps, self.size = apply, 0, 0
        self._block = orthonormal(start, np.vecdot(start.T, start.T).real.max())
        self._on_start = adjoint(self._block) @ start
        # Rows that are never written take no memory.
        room = min(len(start), most_steps * self._block.shape[1])
        self._rows = np.empty((room, len(start)), start.dtype)
        self._projected = self._overlaps = np.zeros((0, 0), start.dtype)
        self._image = start[:, :0]
        self._sketch = np.zeros((_SKETCHES, len(start)), start.dtype)
        self._loss = _LOSS * np.sqrt(_SKETCHES * np.finfo(start.dtype).eps)
        self._is_half_mended, self.is_pristine = False, True

    @property
    def basis(self) -> Array:
        return self._rows[: self.size].T

    def advance(self, steps: int) -> "Lanczos":
        """Up to that many steps in all, or fewer if the space is exhausted."""
        room = min(len(self._rows), steps * len(self._on_start))
        known, self._projected = self._projected, np.zeros((room, room), self._rows.dtype)
        self._projected[: len(known), : len(known)] = known
        signs = _signs(1 << room.bit_length(), self._rows.dtype)
        while self.steps < steps:
            pulse()
            previous = self.size - self._block.shape[1] if self.steps else 0
            block = (self._next_block() if self.steps else self._block)[:, : room - self.size]
            if not block.size:
                break
            new = slice(self.size, self.size + block.shape[1])
            self._rows[new] = block.T
            self._sketch += signs[new].T @ self._rows[new].conj()
            self._block, self._image = block, self._apply(block)
            self._overlaps = self._rows[previous : new.stop].conj() @ self._image
            self._projected[previous : new.stop, new] = self._overlaps
            self.size, self.steps = new.stop, self.steps + 1
        return self

    def ritz(self, share: float = 1.0) -> tuple[Array, Array, Array]:
        """From that share of the basis: energies, their rotation, and the start's amplitudes.

        The Ritz vectors are `basis @ rotation`.
        """
        size = max(int(share * self.size), len(self._on_start))
        energies, rotation = np.linalg.eigh(self._projected[:size, :size], UPLO="U")
        # In double precision from here on, since the slopes divide by small energy differences.
        rotation = rotation.astype(np.result_type(rotation, float), copy=False)
        amplitudes = adjoint(rotation[: len(self._on_start)]) @ self._on_start
        return energies.astype(float), rotation, amplitudes

    def _next_block(self) -> Array:
        rows, scale = self._rows[: self.size], np.abs(self._overlaps).max() ** 2
        image = self._image - rows[-len(self._overlaps) :].T @ self._overlaps
        # Rounding brings converged levels back as ghosts, but slowly. Random sums of the basis show
        # when, and the recurrence is clean again once two blocks in a row have lost all of it.
        if not self._is_half_mended:
            block = orthonormal(image, scale)
            if np.linalg.norm(self._sketch @ block) < self._loss:
                return block
        self._is_half_mended, self.is_pristine = not self._is_half_mended, False
        image -= rows.T @ (rows.conj() @ image)
        return orthonormal(image, scale)


@cache
def _signs(count: int, dtype: np.dtype) -> Array:
    return np.random.default_rng(0).choice([-1, 1], (count, _SKETCHES)).astype(dtype)


def lowest_levels(
    matrix: csr_array, reach: float, floor: float, most: int
) -> tuple[Array, Array] | None:
    """Up to `most` eigenpairs, to `reach` above `floor` or above the lowest if that is lower.

    None if they are too many or too close. A block finds as many members of a degenerate level as
    it has columns, so it is widened until it has a column to spare.
    """
    size, width = matrix.shape[0], min(most, 2)
    room = min(_MOST_VECTORS, size // 2)
    while (steps := _FIRST_STEPS) * width <= room:
        start = np.random.default_rng(0).standard_normal((size, width)).astype(matrix.dtype)
        lanczos = Lanczos(matrix.__matmul__, start, room // width)
        while True:
            energies, rotation, _ = lanczos.advance(steps).ritz()
            ceiling, scale = min(floor, energies[0]) + reach, np.abs(energies).max()
            count = min(most, int(np.searchsorted(energies, ceiling + _CONVERGED * scale, "right")))
            vectors = lanczos.basis @ rotation[:, : count + 1]
            misses = np.linalg.norm(matrix @ vectors - vectors * energies[: count + 1], axis=0)
            # The next Ritz value may still sink by some multiple of its residual.
            is_whole = count in (most, len(energies)) or energies[count] - 3 * misses[-1] > ceiling
            # Once rounding has had to be mended, the vectors stay as inexact as it had become.
            allowed = _CONVERGED if lanczos.is_pristine else _MENDED
            if is_whole and misses[:count].max(initial=0) <= allowed * scale:
                break
            if steps == room // width:
                return None
            steps = min(round(1.4 * steps), room // width)
        near = np.abs(energies[:count, None] - energies[:count]) <= 100 * _CONVERGED * scale
        if width >= most or near.sum(axis=0).max(initial=0) < width:
            return energies[:count], vectors[:, :count]
        width *= 2
    return None


def orthonormal(block: Array, squared_scale: float) -> Array:
    """An orthonormal basis of the directions in `block` that stand above rounding."""
    # Cholesky with pivots finds the rank as an eigendecomposition would, in a fifth of the time.
    factorise, invert, rounding = _cholesky_routines(block.dtype)
    factor, order, rank, _ = factorise(adjoint(block) @ block, tol=rounding * squared_scale)
    largest = abs(factor[0, 0]) ** 2
    if not rank or largest <= rounding * squared_scale:  # LAPACK takes the first pivot unseen.
        return block[:, :0]
    mixture = np.zeros((block.shape[1], rank), block.dtype)
    mixture[order[:rank] - 1] = invert(factor[:rank, :rank] * _upper(rank))[0]
    if abs(factor[rank - 1, rank - 1]) ** 2 < 1e-4 * largest:
        return orthonormal(block @ mixture, 1.0)  # The Gram matrix lost digits; this restores them.
    return block @ mixture


@cache
def _cholesky_routines(dtype: np.dtype) -> tuple[Callable, Callable, float]:
    factorise, invert = get_lapack_funcs(("pstrf", "trtri"), dtype=dtype)
    return factorise, invert, max(1e-11, 10 * float(np.finfo(dtype).eps))


@cache
def _upper(size: int) -> Array:
    return np.tri(size, dtype=bool).T


def conjugate_gradients(apply: Operator, right: Array, tolerance: float = 1e-5) -> Array:
    """Solve apply(x) = right for every column, with a positive operator."""

    def dots(first: Array, second: Array) -> Array:
        return np.einsum("ij,ij->j", first.conj(), second).real

    solution, residual, direction = np.zeros_like(right), right.copy(), right.copy()
    norms = dots(residual, residual)
    goal = tolerance**2 * norms.max() + 1e-26
    for _ in range(1000):
        if norms.max() <= goal:
            break
        pulse()
        image = apply(direction)
        length = norms / np.maximum(dots(direction, image), 1e-300) * (norms > goal)
        solution += length * direction
        residual -= length * image
        norms, before = dots(residual, residual), norms
        direction = residual + norms / np.maximum(before, 1e-300) * direction
    return solution


def mixing(energies: Array, perturbations: Array) -> tuple[Array, Array]:
    """First-order perturbation theory for a stack of matrices in an eigenbasis.

    Returns h_fg / (E_f − E_g) between distinct levels, and h_fg within degenerate ones.
    """
    differences = energies[:, None] - energies
    degenerate = np.abs(differences) <= 1e-7 * np.abs(energies).max(initial=0)
    differences[degenerate] = np.inf
    return perturbations / differences, perturbations * degenerate
