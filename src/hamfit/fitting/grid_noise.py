"""Noise on a grid that may grow with the signal and be correlated along each axis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.fft import irfft, rfft
from scipy.optimize import nnls

from hamfit.core.arrays import Array
from hamfit.core.grids import transform


@dataclass(frozen=True, eq=False)
class GridNoise:
    sd: Array
    """Infinite at points that are left out."""
    memory: tuple[float, ...] = ()
    """The correlation of neighbours along each axis, which falls exponentially with distance."""
    independent: Array | bool = False
    """Points that share nothing with their neighbours."""

    @property
    def correlated(self) -> bool:
        return any(self.memory)

    @cached_property
    def _filters(self) -> list[sparse.csr_array | None]:
        pairs = zip(self.memory, self.sd.shape, strict=False)
        return [_whitening(memory, n) if memory else None for memory, n in pairs]

    def whiten(self, values: Array) -> Array:
        """Rows of unit, independent noise. Axes beyond the grid's become columns."""
        scaled = values.reshape(*self.sd.shape, -1) / self.sd[..., None]
        if self.correlated:
            kept = (self.independent | np.isinf(self.sd))[..., None]
            scaled = np.where(kept, scaled, transform(self._filters, scaled))
        return scaled.reshape(self.sd.size, -1)

    def pull(self, whitened: Array) -> Array:
        """The transpose of `whiten`, for one column or several."""
        values = whitened.reshape(*self.sd.shape, -1)
        if self.correlated:
            kept = (self.independent | np.isinf(self.sd))[..., None]
            transposed = [None if matrix is None else matrix.T for matrix in self._filters]
            values = values * kept + transform(transposed, values * ~kept)
        return (values / self.sd[..., None]).reshape(whitened.shape)

    @property
    def log_determinant(self) -> float:
        """Half the log determinant of the covariance."""
        used = np.isfinite(self.sd)
        shared = (used & np.logical_not(self.independent)).sum()
        return float(
            np.log(self.sd[used]).sum() + shared * np.log1p(-np.square(self.memory)).sum() / 2
        )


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


def memories(standardised: Array) -> tuple[float, ...]:
    """Along each axis, the memory that matches the residuals' correlation length, or else 0.

    The last axis holds repeated draws of the residuals. Matching the length, and not the first
    lag, errs on the safe side for smoothed noise: a fit gets no credit for the absence of jitter,
    which would otherwise let it take slow noise for signal.
    """
    squares = standardised**2
    n_points = 3 * squares.sum() ** 2 / max((squares**2).sum(), 1e-300) / squares.shape[-1]
    found = []
    for axis, n in enumerate(standardised.shape[:-1]):
        power = np.abs(rfft(np.moveaxis(standardised, axis, 0), 2 * n, axis=0)) ** 2
        lags = irfft(power.reshape(len(power), -1).sum(axis=1))[: n // 4 + 2]
        lags /= max(lags[0], 1e-300)
        if n < 8 or lags[1] * np.sqrt(n_points) < 2:
            found.append(0.0)
            continue
        last = max(int(np.argmax(np.r_[lags[1:-1], 0] < 0.4)), 1)
        found.append(float(min(lags[last] ** (1 / last), 0.98)))
    return tuple(found)


def _whitening(memory: float, n: int) -> sparse.csr_array:
    """Each point minus what the one before it predicts."""
    gain = np.full(n - 1, 1 / np.sqrt(1 - memory**2))
    return sparse.diags_array([np.r_[1, gain], -memory * gain], offsets=[0, -1], format="csr")
