"""Correlated noise on rows of data that share one axis."""

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri

from hamfit.core.arrays import Array


def matern(axis: Array, length: float) -> Array:
    """The Matérn-3/2 correlation: curves with a slope but no curvature to speak of."""
    distance = np.sqrt(3) * np.abs(axis[:, None] - axis) / length
    return (1 + distance) * np.exp(-distance)


def scatter(curves: Array, lag: int = 1) -> float:
    """The noise between points `lag` apart, robust against steps and missing points."""
    bends = curves[..., 2 * lag :] - 2 * curves[..., lag:-lag] + curves[..., : -2 * lag]
    return float(np.nanmedian(np.abs(bends)) / 0.6745 / np.sqrt(6))


class RowNoise:
    """Independent rows whose covariance is `covariance` times each row's own scale."""

    def __init__(self, covariance: Array, scales: Array, observed: Array) -> None:
        self.scales = scales
        patterns: dict[bytes, list[int]] = {}
        for row, seen in enumerate(observed):
            patterns.setdefault(seen.tobytes(), []).append(row)
        self.groups: list[tuple[list[int], Array]] = []
        """Rows that miss the same points, and their lower-triangular whitener, zero at those."""
        self.log_determinant = float(observed.sum(axis=1) @ np.log(scales))
        for rows in patterns.values():
            seen = observed[rows[0]]
            whitener = np.zeros_like(covariance)
            if seen.any():
                kept = np.s_[:, :] if seen.all() else np.ix_(seen, seen)
                factor = cholesky(covariance[kept], lower=True, check_finite=False)
                whitener[kept] = dtrtri(factor, lower=True)[0]
                self.log_determinant += 2 * len(rows) * np.log(np.diag(factor)).sum()
            self.groups.append((rows, whitener))

    def whiten(self, columns: Array) -> Array:
        """Row × column × point, to the same with unit white noise and zero at missing points."""
        white = columns / np.sqrt(self.scales)[:, None, None]
        for rows, whitener in self.groups:
            chosen = np.s_[:] if len(self.groups) == 1 else rows
            flat = white[chosen].reshape(-1, columns.shape[-1])
            flat = dtrmm(1.0, whitener.T, flat.T, trans_a=True, overwrite_b=True).T
            white[chosen] = flat.reshape(len(rows), *columns.shape[1:])
        return white

    def whiten_alike(self, columns: Array) -> Array:
        """The same for columns that all rows share, as column × point."""
        white = np.empty((len(self.scales), *columns.shape))
        for rows, whitener in self.groups:
            white[rows] = columns @ whitener.T
        return np.divide(white, np.sqrt(self.scales)[:, None, None], out=white)
