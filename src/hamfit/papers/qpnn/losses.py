"""The paper's losses. Each is a sum of squares that is linear in the network's output U.

The data's derivatives are taken once, by high-order differences, so that any Python function or
sampled array will do as input. Units have ħ = m = 1.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes, along
from hamfit.fitting.stencils import Stencil, estimates, local_noise, most_precise

N_POINTS = 3000


class Term(NamedTuple):
    """`factor` × the derivative of U of this `order` along `axis`, at `points`."""

    points: Array
    factor: Array
    axis: int = 0
    order: int = 0


@dataclass(frozen=True)
class Residual:
    """The sum of the terms, less the target, at each training point."""

    terms: tuple[Term, ...]
    target: Array
    weight: Array
    """Low where the target is poorly known, as beside a node. The paper's recipe ignores it."""


@dataclass(frozen=True)
class Loss:
    residuals: tuple[Residual, ...]
    anchor: tuple[Array, float] | None = None
    """A point and the value of U there."""

    @property
    def box(self) -> Array:
        points = np.vstack([term.points for part in self.residuals for term in part.terms])
        return np.c_[points.min(axis=0), points.max(axis=0)]


def slope(axes: Axes, values: Array, axis: int) -> tuple[Array, Array]:
    """The first derivative and its error."""
    with np.errstate(all="ignore"):
        noise = local_noise(axes[axis], values, axis)
        return most_precise(estimates(axes[axis], values, noise, axis, lambda first, _: first))


def supervised(axes: Axes, values: Array, error: Array, rng: np.random.Generator) -> Loss:
    """‖U − values‖². With Re[(iψ_t + ∇²ψ/2)/ψ] for the values, this is the time-dependent loss."""
    picked, points = _pick(axes, np.isfinite(values + error), rng)
    term = Term(points, np.ones(len(points)))
    return Loss((Residual((term,), values[picked], _weights(error[picked], values[picked])),))


def stationary(
    axes: Axes, kinetic: Array, error: Array, anchor: tuple[Array, float], rng: np.random.Generator
) -> Loss:
    """‖∇(U − ∇²a/2a)‖² + (U(x₀) − y)², where `kinetic` is ∇²a/2a."""
    slopes = [slope(axes, kinetic, axis) for axis in range(len(axes))]
    picked, points = _pick(axes, np.isfinite(error + np.sum(slopes, axis=(0, 1))), rng)
    residuals = [
        Residual(
            (Term(points, np.ones(len(points)), axis, 1),),
            value[picked],
            _weights((doubt + 100 * error / np.ptp(axes[axis]))[picked], value[picked]),
        )
        for axis, (value, doubt) in enumerate(slopes)
    ]
    return Loss(tuple(residuals), anchor)


def moyal(
    axes: Axes, wigner: Array, order: int, anchor: tuple[Array, float], rng: np.random.Generator
) -> Loss:
    """W_t + pW_x = U′W_p − U‴W_ppp/24, cut after the first term or the second. Axes: t, x, p."""
    picked, points = _pick(axes, np.isfinite(wigner), rng)
    by_t, by_x, by_p = (slope(axes, wigner, axis)[0] for axis in range(3))
    x, p = points[:, [1]], points[:, 2]
    terms = [Term(x, by_p[picked], 0, 1)]
    if order == 1:
        second = Stencil.on(axes[2], min(11, len(axes[2]))).derivatives()[1]
        terms.append(Term(x, -along(second, by_p, 2)[picked] / 24, 0, 3))
    target = by_t[picked] + p * by_x[picked]
    return Loss((Residual(tuple(terms), target, np.ones(len(p))),), anchor)


def whole_moyal(
    axes: Axes, wigner: Array, anchor: tuple[Array, float], rng: np.random.Generator
) -> Loss:
    """i r_t + r_xy = [U(x + y/2) − U(x − y/2)] r, for r = ∫ W exp(ipy) dp. Axes: t, x, p."""
    t, x, p = axes
    if np.abs(wigner[..., [0, -1]]).max() > 1e-4 * np.abs(wigner).max():
        raise HamfitError(
            "The untruncated equation couples all momenta, and the Wigner function has not died "
            "away at the ends of p. Widen them, or pass order=0 or order=1."
        )
    y = np.linspace(0.02, 1, 25) * min(np.ptp(x), np.pi / (2 * np.diff(p).max()))
    kernel = np.exp(1j * np.outer(p, y)) * np.gradient(p)[:, None]
    r, by_y = wigner @ kernel, wigner @ (1j * p[:, None] * kernel)
    left = 1j * slope((t, x, y), r, 0)[0] + slope((t, x, y), by_y, 1)[0]
    picked, points = _pick((t, x, y), np.abs(r) > 0, rng)
    size, centre, half = np.abs(r[picked]), points[:, [1]], points[:, [2]] / 2
    terms = Term(centre + half, size), Term(centre - half, -size)
    target = (left * r.conj()).real[picked] / size
    return Loss((Residual(terms, target, np.ones(len(size))),), anchor)


def _pick(axes: Axes, usable: Array, rng: np.random.Generator) -> tuple[Axes, Array]:
    """Random points of the grid: their indices and their coordinates."""
    if usable.sum() < 32:
        raise HamfitError("Too few points have usable derivatives. Use a finer grid.")
    flat = rng.permutation(np.flatnonzero(usable))[:N_POINTS]
    picked = np.unravel_index(flat, usable.shape)
    return picked, np.stack([axis[at] for axis, at in zip(axes, picked, strict=True)], axis=-1)


def _weights(error: Array, target: Array) -> Array:
    floor = 3 * np.median(error) + 1e-6 * np.median(np.abs(target)) + 1e-300
    return floor / (floor + error)
