"""Noise on a grid that may grow with the signal and be correlated along each axis."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse
from scipy.fft import irfft, rfft

from hamfit.core.arrays import Array
from hamfit.core.grids import transform

_REWEIGHTINGS = 8
# A wild point counts as a five-sigma one, so that it cannot set the noise for the rest.
_WILD_SQUARE = 25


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
    powers = np.array([np.ones(used.sum()), level[used], level[used] ** 2])
    squares, least = squares[used], np.broadcast_to(floor, used.shape)[used] ** 2
    variance = np.maximum(squares.mean(), least)
    for _ in range(_REWEIGHTINGS):
        terms = _non_negative(powers / variance, np.minimum(squares / variance, _WILD_SQUARE))
        variance = np.maximum(terms @ powers, least)
    return np.maximum(terms[0] + level * (terms[1] + level * terms[2]), floor**2)


def _non_negative(rows: Array, target: Array) -> Array:
    """Least squares over each subset of a few rows. Importing SciPy's `nnls` outlasts a fit."""
    gram = rows @ rows.T
    norms = np.sqrt(np.diag(gram)) + 1e-150
    kept = np.array(list(product((0, 1), repeat=len(rows)))) / norms
    pulls = kept * (rows @ target)
    inverses = np.linalg.pinv(kept[:, None] * gram * kept[..., None], hermitian=True)
    terms = np.einsum("sij,sj->si", inverses, pulls) * (kept > 0)
    return terms[np.argmax((terms * pulls).sum(axis=1) * (terms >= 0).all(axis=1))] / norms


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
