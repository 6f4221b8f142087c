"""Noise on a grid that may grow with the signal and be correlated along each axis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from hamfit.core.arrays import Array
from hamfit.core.grids import transform

_MAX_ORDER = 8


@dataclass(frozen=True)
class GridNoise:
    sd: Array
    """Infinite at points that are left out."""
    reflections: tuple[Array, ...] = ()
    """Partial autocorrelations along each axis, which define an autoregressive process."""

    @property
    def correlated(self) -> bool:
        return any(len(values) for values in self.reflections)

    @cached_property
    def _filters(self) -> list[sparse.csr_array | None]:
        pairs = zip(self.reflections, self.sd.shape, strict=False)
        return [_whitening(values, n) if len(values) else None for values, n in pairs]

    def whiten(self, values: Array) -> Array:
        """Rows of unit, independent noise. Axes beyond the grid's become columns."""
        scaled = values.reshape(*self.sd.shape, -1) / self.sd[..., None]
        return transform(self._filters, scaled).reshape(self.sd.size, -1)

    @property
    def log_determinant(self) -> float:
        """Half the log determinant of the covariance."""
        used = np.isfinite(self.sd)
        filters = [matrix for matrix in self._filters if matrix is not None]
        gain = sum(np.log(matrix.diagonal()).mean() for matrix in filters)
        return float(np.log(self.sd[used]).sum() - used.sum() * gain)


def variance_law(squares: Array, signal: Array, floor: Array | float) -> Array:
    """The likeliest a + b·signal + c·signal² for squared residuals, of which NaN are missing."""
    level = np.abs(signal) / max(np.abs(signal).max(), 1e-300)
    used = np.isfinite(squares)
    powers = level[..., None] ** np.arange(3)
    variance = np.maximum(np.full(squares.shape, squares[used].mean()), floor**2)
    for _ in range(8):
        rows = powers[used] / variance[used, None]
        norms = np.linalg.norm(rows, axis=0) + 1e-300
        # A wild point counts as a five-sigma one, so that it cannot set the noise for the rest.
        ratios = np.minimum(squares[used] / variance[used], 25)
        variance = np.maximum(powers @ (nnls(rows / norms, ratios)[0] / norms), floor**2)
    return variance


def correlations(standardised: Array) -> tuple[Array, ...]:
    """Burg's partial autocorrelations along each axis, as far as they are significant.

    The last axis holds repeated draws of the same residuals.
    """
    found = []
    for axis in range(standardised.ndim - 1):
        squares = standardised**2
        n_points = 3 * squares.sum() ** 2 / max((squares**2).sum(), 1e-300) / squares.shape[-1]
        forward = backward = np.moveaxis(standardised, axis, 0)
        values: list[float] = []
        while len(values) < min(_MAX_ORDER, standardised.shape[axis] // 8):
            forward, backward = forward[1:], backward[:-1]
            power = (forward**2).sum() + (backward**2).sum() + 1e-300
            value = float(np.clip(2 * (forward * backward).sum() / power, -0.995, 0.995))
            forward, backward = forward - value * backward, backward - value * forward
            values.append(value)
            if np.prod(1 - np.square(values)) < 1e-4:
                break
        scores = np.cumsum(-n_points * np.log1p(-np.square(values)) - np.log(n_points + 1))
        significant = len(values) and scores.max() > 1 and values[0] > 0
        found.append(np.array(values[: np.argmax(scores) + 1] if significant else []))
    return tuple(found)


def _whitening(reflections: Array, n: int) -> sparse.csr_array:
    """Each point minus its prediction from those before it, by Levinson's recursion."""
    taps = np.zeros((len(reflections) + 1, n))
    row, variance = np.ones(1), 1.0
    taps[0] = 1
    for order, value in enumerate(reflections, 1):
        row = np.r_[row, 0] - value * np.r_[0, row[::-1]]
        variance *= 1 - value**2
        taps[: order + 1, order:] = row[:, None] / np.sqrt(variance)
    diagonals = [tap[lag:] for lag, tap in enumerate(taps)]
    return sparse.diags_array(diagonals, offsets=-np.arange(len(taps)), format="csr")
