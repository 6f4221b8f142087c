"""Krylov methods on a Hermitian matrix, for a whole block of vectors at once."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.linalg import get_lapack_funcs

from hamfit.core.arrays import Array

Operator = Callable[[Array], Array]
"""Multiplies the columns of its argument by a Hermitian matrix."""


def adjoint(matrix: Array) -> Array:
    swapped = np.swapaxes(matrix, -1, -2)
    return swapped.conj() if np.iscomplexobj(matrix) else swapped


def block_lanczos(apply: Operator, start: Array, steps: int) -> tuple[Array, Array, Array]:
    """Ritz values from the Krylov space of the columns of `start`, its basis, and their rotation.

    The Ritz vectors are `basis @ rotation`. One space for all sites converges the low levels
    that they share far sooner than a space for each.
    """
    block = orthonormal(start, np.vecdot(start.T, start.T).real.max())
    size = min(len(start), steps * block.shape[1])
    rows = np.empty((size, len(start)), dtype=start.dtype)
    projected = np.zeros((size, size), dtype=start.dtype)
    previous = begin = end = 0
    for step in range(steps):
        block = block[:, : size - end]
        if not block.size:
            break
        previous, begin, end = begin, end, end + block.shape[1]
        rows[begin:end] = block.T
        image = apply(block)
        near = rows[previous:end]
        overlaps = projected[previous:end, begin:end] = near.conj() @ image
        if step + 1 < steps:
            image -= near.T @ overlaps
            # Rounding brings converged levels back as ghosts unless all of the basis is removed.
            image -= rows[:end].T @ (rows[:end].conj() @ image)
            block = orthonormal(image, np.abs(overlaps).max() ** 2)
    values, rotation = np.linalg.eigh(projected[:end, :end], UPLO="U")
    return values, rows[:end].T, rotation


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
    inverse = np.divide(1, differences, out=np.zeros_like(differences), where=~degenerate)
    return perturbations * inverse, perturbations * degenerate
