"""A posterior over the basis's coefficients as a potential with a band."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, outer
from hamfit.fitting.prior_averaging import Posterior
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import resampled
from hamfit.particles.numerics.basis import Basis


def within(basis: Basis, axes: Axes) -> Array:
    pairs = zip(axes, basis.domain, strict=True)
    return outer([(axis >= low) & (axis <= high) for axis, (low, high) in pairs]) > 0


def banded(
    method: str,
    basis: Basis,
    energy: float,
    posterior: Posterior,
    axes: Axes,
    density: Array,
    core: Array,
) -> Inversion:
    """The error is that of the potential minus its mean over `core`."""
    band = energy**2 * posterior.band[: basis.size, : basis.size]

    def project(weights: Array) -> Array:
        rows = np.array([basis.sums(axes, row) for row in weights])
        return rows @ band @ rows.T

    limit = (4096, 64, 24)[len(axes) - 1]
    coarse = tuple(
        axis if len(axis) <= limit else np.linspace(low, high, limit)
        for axis, (low, high) in zip(axes, basis.domain, strict=True)
    )
    rows = basis.on(coarse) - basis.sums(axes, core / core.sum())
    spread = np.sqrt(np.maximum(np.einsum("...k,...k", rows @ band, rows), 0))
    return Inversion(
        method=method,
        potential=energy * basis.combine(axes, posterior.mean[: basis.size]),
        error=np.where(within(basis, axes), resampled(coarse, spread, axes), np.nan),
        density=density,
        scale=energy,
        project=project,
    )
