"""Levenberg-Marquardt on normal equations, which each problem assembles in its own way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.lapack import dtrtri

from hamfit.core.arrays import Array


class Point(Protocol):
    """A problem evaluated at one set of parameters."""

    @property
    def cost(self) -> float:
        """Minus the log posterior: half of χ², plus priors. Infinite where not allowed."""

    def normal_equations(self) -> tuple[Array, Array]:
        """The cost's gradient and Gauss-Newton curvature. Asked for only at accepted points."""


P = TypeVar("P", bound=Point)


@dataclass(frozen=True)
class Minimum(Generic[P]):
    x: Array
    point: P
    converged: bool


class Positive:
    """A positive matrix, factorised. Its rows may differ in scale by many decades."""

    def __init__(self, matrix: Array) -> None:
        self._scale = scale = 1 / np.sqrt(np.diag(matrix))
        balanced = matrix * scale
        balanced *= scale[:, None]
        balanced.flat[:: len(scale) + 1] += 1e-13
        self._factor = cholesky(balanced.T, lower=True, overwrite_a=True, check_finite=False)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(np.diag(self._factor) / self._scale).sum())

    def solve(self, right: Array) -> Array:
        solved = cho_solve((self._factor, True), (right.T * self._scale).T, check_finite=False)
        return (solved.T * self._scale).T

    def inverse(self) -> Array:
        root = dtrtri(self._factor, lower=True)[0] * self._scale
        return root.T @ root


def solve_positive(matrix: Array, right: Array) -> Array:
    return Positive(matrix).solve(right)


def minimise(
    evaluate: Callable[[Array], P],
    start: Array,
    *,
    max_step: Array | float = np.inf,
    tolerance: float = 1e-3,
    relative: float = 0.0,
    max_evaluations: int = 50,
) -> Minimum[P]:
    """Descend until a full Gauss-Newton step would gain less than `tolerance` + `relative` × cost.

    `max_step` is how far each parameter may move at once. Damping is measured in those units
    and not by the curvature's diagonal, so parameters that enter linearly (infinite `max_step`)
    are solved exactly at every step. With no finite `max_step`, the diagonal is used.
    """
    x, point = start, evaluate(start)
    reach = np.broadcast_to(max_step, start.shape)
    radius, equations = 1.0, None
    for _ in range(max_evaluations):
        gradient, curvature = equations = equations or point.normal_equations()
        step = -solve_positive(curvature, gradient)
        if -0.5 * gradient @ step < tolerance + relative * point.cost:
            return Minimum(x, point, True)
        if np.isfinite(reach).any():
            metric = reach**-2.0
        else:
            metric = np.diag(curvature) / np.max(np.diag(curvature) * step**2)
        step = _shortened(step, gradient, curvature, metric, radius)
        trial = evaluate(x + step)
        promised = -gradient @ step - 0.5 * step @ curvature @ step
        gained = point.cost - trial.cost
        if not gained > 0.25 * promised:
            radius = 0.35 * min(radius, np.sqrt(np.max(metric * step**2)))
        elif gained > 0.7 * promised:
            radius = min(1.0, 2 * radius)
        if gained > 1.4 * promised:
            # Large residuals flatten a valley beyond what Gauss-Newton sees, so stride on.
            stride = min(1 / max(2 - gained / promised, 0.25), np.max(metric * step**2) ** -0.5)
            if stride > 1.3 and (farther := evaluate(x + stride * step)).cost < trial.cost:
                step, trial = stride * step, farther
        if gained > 0:
            x, point, equations = x + step, trial, None
        if promised < 0.1 * tolerance:
            return Minimum(x, point, True)
    return Minimum(x, point, False)


def least_squares(residuals: Callable[[Array], Array], start: Array) -> tuple[float, Array]:
    """Half the least sum of squares, and its place, for a few parameters of order one."""
    first = _Differenced(residuals, start)
    best = minimise(
        lambda x: first if x is start else _Differenced(residuals, x),
        start,
        max_step=0.5,
        tolerance=0.2,
        relative=0.01,
        max_evaluations=20,
    )
    return best.point.cost, best.x


class _Differenced:
    def __init__(self, residuals: Callable[[Array], Array], x: Array) -> None:
        self._residuals, self._x, self._here = residuals, x, residuals(x)
        self.cost = 0.5 * float(self._here @ self._here)

    def normal_equations(self) -> tuple[Array, Array]:
        nudged = [self._residuals(x) for x in self._x + 1e-5 * np.eye(len(self._x))]
        slopes = (np.array(nudged) - self._here) / 1e-5
        return slopes @ self._here, slopes @ slopes.T


def _shortened(
    step: Array, gradient: Array, curvature: Array, metric: Array, radius: float
) -> Array:
    """The least damped step that stays within `radius` in every parameter."""
    damping = float(1e-3 * abs(gradient @ step) / max(metric @ step**2, 1e-300))
    tried, shortness = 0.0, np.max(metric * step**2) ** -0.5
    while shortness < 1 / radius:
        step = -solve_positive(curvature + np.diag(damping * metric), gradient)
        before, shortness = shortness, np.max(metric * step**2) ** -0.5
        # The inverse of the step's length is nearly linear in the damping.
        rise = max(shortness - before, 1e-9 * shortness)
        further = (1.2 / radius - shortness) / rise * (damping - tried)
        tried, damping = damping, min(max(damping + further, 1.5 * damping), 100 * damping)
    return step
