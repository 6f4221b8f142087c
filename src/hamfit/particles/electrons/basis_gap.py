"""The marks that a Gaussian basis leaves on the potential of one orbital."""

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.fitting.least_squares import least_squares
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.problem import Inversion

# One orbital spans no more nuclei than this, each of whose peaks has this share of the highest.
_MAX_NUCLEI, _PEAK = 4, 0.2
# Screened nuclei leave less than this share of an atom's or a molecule's potential unexplained.
_COULOMBIC = 0.4
# The charge within a radius, r²V′, turns this often or more where a basis ripples.
_TURNS = 4
_FITTED_POINTS = 3000
# The range of the screening's exponent, over the cloud's radius, and a basis's weighted swing.
_EXPONENTS, _SWING = (0.5, 4), 0.03


def basis_gap(found: Inversion, picture: Picture, core: Array) -> Array | float:
    """How far one orbital's potential swings about that of screened nuclei, if it is like theirs.

    The swings are the basis's, or no more than a correlation potential would add.
    """
    density, grids = found.density, np.meshgrid(*picture.axes, indexing="ij")
    if picture.radial:
        r = grids[0][core]
        if len(r) < 2 * _TURNS:
            return 0.0
        within = np.gradient(found.potential[core], 1 / r)
        changes = np.diff(within)
        changes = changes[np.abs(changes) > np.median(np.abs(within)) * np.diff(np.log(r)) / 100]
        if np.count_nonzero(np.diff(np.sign(changes))) < _TURNS:
            return 0.0
        nuclei = np.zeros((1, 1))
    else:
        peaks = (density == ndimage.maximum_filter(density, 3)) & (density > _PEAK * density.max())
        labels, n_peaks = ndimage.label(peaks, np.ones((3,) * density.ndim))
        if density.ndim < 3 or n_peaks > _MAX_NUCLEI:
            return 0.0
        nuclei = np.array([ndimage.mean(g, labels, 1 + np.arange(n_peaks)) for g in grids]).T
    points, potential = np.stack(grids, axis=-1), found.potential
    # Both the derivatives and the basis fail beside a nucleus, where the density is highest.
    used = np.flatnonzero(core & (density < density.max() / 2))[:: core.sum() // _FITTED_POINTS + 1]
    if len(used) < 4 * (1 + nuclei.size):
        return 0.0
    sample, values = points.reshape(-1, len(grids))[used], potential.flat[used]
    weights = 1 / (found.error.flat[used] + np.median(np.abs(values)) / 10)

    size = 1 / np.median(np.linalg.norm(sample - nuclei.mean(axis=0), axis=1))

    def terms(x: Array, at: Array) -> Array:
        """A constant, and for each nucleus its pull and the push of a 1s cloud round it."""
        exponent = size * np.clip(np.exp(x[0]), *_EXPONENTS)
        centres = nuclei + x[1:].reshape(nuclei.shape) / size * (not picture.radial)
        r = np.linalg.norm(at[..., None, :] - centres, axis=-1) + 1e-9
        push = (1 - (1 + exponent * r) * np.exp(-2 * exponent * r)) / r
        return np.concatenate([np.ones_like(r[..., :1]), -1 / r, push], axis=-1)

    def amounts(x: Array) -> Array:
        return np.linalg.lstsq(weights[:, None] * terms(x, sample), weights * values)[0]

    def misses(x: Array) -> Array:
        return weights * (terms(x, sample) @ amounts(x) - values)

    x = least_squares(lambda x: np.r_[misses(x) / _SWING, x], np.zeros(1 + nuclei.size))[1]
    charges, screens = amounts(x)[1:].reshape(2, -1)
    spread = np.linalg.norm(weights * (values - np.average(values, weights=weights**2)))
    attracts = (charges > 0).all() and screens.sum() > -0.2 * charges.sum()
    if not attracts or np.linalg.norm(misses(x)) > _COULOMBIC * spread:
        return 0.0
    gap = np.nan_to_num(potential - terms(x, points) @ amounts(x))
    return np.hypot(gap - gap[core].mean(), np.std(gap[core]))
