"""Krylov methods on a Hermitian matrix, for a whole block of vectors at once."""

from collections.abc import Callable

import numpy as np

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
    block = _orthonormal(start, np.sum(np.abs(start) ** 2, axis=0).max())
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
            block = _orthonormal(image, np.abs(overlaps).max() ** 2)
    values, rotation = np.linalg.eigh(projected[:end, :end], UPLO="U")
    return values, rows[:end].T, rotation


def _orthonormal(block: Array, squared_scale: float) -> Array:
    """An orthonormal basis of the directions in `block` that stand above rounding."""
    norms, axes = np.linalg.eigh(adjoint(block) @ block)
    kept = norms > max(1e-11, 10 * np.finfo(block.dtype).eps) * squared_scale
    block = block @ (axes[:, kept] / np.sqrt(norms[kept]))
    if kept.any() and norms[kept][0] < 1e-4 * norms[-1]:
        return _orthonormal(block, 1.0)  # The Gram matrix lost digits; a second pass restores them.
    return block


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
