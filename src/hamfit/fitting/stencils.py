"""High-order finite differences on any grid, with an estimate of their error at every point."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage, sparse

from hamfit.core.arrays import Array
from hamfit.core.grids import along

# Points in a stencil and the step between them. Wide steps win on fine grids of rounded values.
_STENCILS = ((13, 1), (9, 1), (5, 1), (11, 2), (9, 4), (9, 10), (9, 30))


@dataclass(frozen=True)
class Stencil:
    """The polynomial through the `size` points around each point of an axis."""

    columns: Array
    offsets: Array
    barycentric: Array

    @classmethod
    def on(cls, axis: Array, size: int, step: int = 1) -> "Stencil":
        n, index = len(axis), np.arange(len(axis))
        before = np.clip(size // 2, size - 1 - (n - 1 - index) // step, index // step)
        columns = index[:, None] + step * (np.arange(size) - before[:, None])
        offsets = axis[columns] - axis[:, None]
        unit = offsets / np.ptp(offsets, axis=1, keepdims=True)
        gaps = unit[:, :, None] - unit[:, None, :] + np.eye(size)
        return cls(columns, offsets, 1 / gaps.prod(axis=2))

    def _matrix(self, taps: Array) -> sparse.csr_array:
        n, size = taps.shape
        return sparse.csr_array((taps.ravel(), self.columns.ravel(), size * np.arange(n + 1)))

    def _relative(self) -> tuple[Array, Array]:
        own = self.offsets == 0
        return own, self.barycentric / self.barycentric[own][:, None]

    def derivatives(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The matrices of the first and second derivative."""
        own, ratios = self._relative()
        inverse = np.where(own, 0, -1 / np.where(own, 1, self.offsets))
        first = ratios * inverse
        diagonal = -first.sum(axis=1, keepdims=True)
        second = 2 * first * (diagonal - inverse)
        second -= own * second.sum(axis=1, keepdims=True)
        return self._matrix(first + own * diagonal), self._matrix(second)

    def roughness(self) -> sparse.csr_array:
        """The highest difference, scaled so that it passes white noise unchanged."""
        return self._matrix(self.barycentric / np.linalg.norm(self.barycentric, axis=1)[:, None])

    def from_neighbours(self) -> sparse.csr_array:
        """Each point's value as the others predict it."""
        own, ratios = self._relative()
        matrix = self._matrix(np.where(own, 0, -ratios))
        matrix = matrix.copy()
        matrix.eliminate_zeros()
        return matrix


@lru_cache(maxsize=48)
def _derivatives(axis: bytes, size: int, step: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    return Stencil.on(np.frombuffer(axis), size, step).derivatives()


def local_noise(points: Array, values: Array, axis: int) -> Array:
    """How far the values near each point are from smooth. NaN beside a missing one."""
    rough = along(Stencil.on(points, min(13, len(points))).roughness(), values, axis)
    squares = ndimage.correlate1d(np.abs(rough) ** 2, np.ones(5) / 5, axis)
    # A kink is rough only nearby. Taking it for noise would favour stencils that straddle it.
    sides = np.arange(len(points)) + np.array([[-18], [18]])
    around = np.fmax(*(np.take(squares, side, axis, mode="clip") for side in sides))
    return np.sqrt(np.where(squares > 400 * around, 4 * around, squares)) + 2e-16 * np.abs(values)


def stencils_for(n_points: int) -> list[tuple[int, int]]:
    return [(n, step) for n, step in _STENCILS if n * step * (1 if step == 1 else 3) <= n_points]


def estimates(
    points: Array,
    values: Array,
    noise: Array,
    axis: int,
    formula: Callable[[Array, Array], Array],
    stencils: Iterable[tuple[int, int]] = (),
) -> Iterator[tuple[Array, Array]]:
    """`formula(first, second derivative)` and its error, by default for each stencil that fits."""
    shape = [-1 if i == axis else 1 for i in range(values.ndim)]
    for size, step in stencils or stencils_for(len(points)):
        fine, *coarser = (_derivatives(points.tobytes(), n, step) for n in range(size, 2, -2)[:3])
        first, second = (along(matrix, values, axis) for matrix in fine)
        value = formula(first, second)
        lower = [formula(*(along(matrix, values, axis) for matrix in pair)) for pair in coarser]
        truncation = np.abs(value - lower[0])
        # At a kink the orders converge slowly, and the rest of the series outweighs its last term.
        rate = truncation / (np.abs(lower[0] - lower[-1]) + 1e-300) if size > 5 else 0.5
        truncation = truncation / (1 - np.minimum(rate, 0.85))
        slope, bend = (noise * np.sqrt((m**2).sum(axis=1)).reshape(shape) for m in fine)
        spread = np.abs(formula(first + slope, second) - value)
        spread += np.abs(formula(first, second + bend) - value)
        # Two orders agree by chance wherever their difference changes sign.
        index = np.arange(len(points))
        sides = [np.take(truncation, i, axis) for i in (abs(index - 1), np.r_[index[1:], -2])]
        yield value, np.fmax(truncation, np.minimum(*sides)) + spread


def most_precise(candidates: Iterable[tuple[Array, Array]]) -> tuple[Array, Array]:
    """At each point the value with the least error; if none has one, NaN ± infinity."""
    best, least = np.full((), np.nan), np.full((), np.inf)
    for value, error in candidates:
        better = (error < least) & np.isfinite(value)
        best, least = np.where(better, value, best), np.where(better, error, least)
    return best, least


def mended(axes: tuple[Array, ...], values: Array, errors: Array) -> tuple[Array, Array]:
    """Single poor points, such as those on a node, replaced from their neighbours."""
    for axis, points in 2 * list(enumerate(axes)):
        if len(points) >= 9:
            fine, coarse = (Stencil.on(points, size).from_neighbours() for size in (9, 7))
            guess = along(fine, values, axis)
            error = np.abs(guess - along(coarse, values, axis)) + along(abs(fine), errors, axis)
            better = (10 * error < errors) & np.isfinite(guess)
            values, errors = np.where(better, guess, values), np.where(better, 2 * error, errors)
    return values, errors
