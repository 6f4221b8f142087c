"""Fit a smooth unknown function through a nonlinear model, learning its roughness and the noise."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from hamfit.core.arrays import Array
from hamfit.fitting.grid_noise import GridNoise, memories, variance_law
from hamfit.fitting.least_squares import minimise
from hamfit.fitting.prior_averaging import Posterior, Priors, average, principal_axes

# A point is left out beyond so many standard deviations.
_WILD = 6.0
# New priors need no new descent if they move the model by less than this χ² per point.
_SLIGHT = 0.01


@dataclass(frozen=True)
class Prediction:
    values: Array
    signal: Array
    """The part of `values` with which the noise may grow."""
    derive: Callable[[], Array]
    """The derivatives of `values`, with the parameters on a last axis."""
    _curvatures: dict[GridNoise, Array] = field(default_factory=dict, init=False)

    @cached_property
    def jacobian(self) -> Array:
        return self.derive()

    def curvature(self, noise: GridNoise) -> Array:
        """Of half χ². It is kept, since on an image it is most of the work."""
        if noise not in self._curvatures:
            rows = noise.whiten(self.jacobian)
            self._curvatures[noise] = rows.T @ rows
        return self._curvatures[noise]

    def gradient(self, noise: GridNoise, residual: Array) -> Array:
        """Of half χ², for a whitened residual, or for each column of several."""
        return noise.pull(residual).T @ self.jacobian.reshape(len(residual), -1)


@dataclass(frozen=True)
class Problem:
    predict: Callable[[Array], Prediction]
    data: Array
    """NaN where missing."""
    floor: Array | float
    """The least noise that is believed."""
    stated: Array | None = None
    """Standard deviations that came with the data. They may be scaled up, never down."""


@dataclass(frozen=True)
class FieldFit:
    x: Array
    prediction: Prediction
    noise: GridNoise
    posterior: Posterior | None = None
    log_evidence: float = -np.inf
    converged: bool = False
    settled: bool = False
    """Whether another round would change nothing."""


def refine(
    problem: Problem,
    priors: Priors,
    fit: FieldFit,
    *,
    rounds: int,
    max_evaluations: int = 15,
    hurried: bool = False,
) -> FieldFit:
    """Alternate between the priors' weights, the parameters and the noise until they agree.

    The noise's correlation is learnt only if it starts with a `memory`, which may be zero.
    If `hurried`, priors that barely move the model are only weighed.
    """
    fit = _weighed(problem, priors, fit)
    assert fit.posterior is not None
    move = fit.posterior.mean - fit.x
    if hurried and move @ fit.prediction.curvature(fit.noise) @ move < _SLIGHT * problem.data.size:
        return fit
    for _ in range(rounds):
        before = fit.log_evidence
        fit = _descended(problem, fit, max_evaluations)
        fit = _weighed(problem, priors, replace(fit, noise=_learnt_noise(problem, fit)))
        gain = fit.log_evidence - before
        if (abs(gain) if fit.converged else gain) < 0.5 + 1e-3 * problem.data.size:
            return replace(fit, settled=fit.converged)
    return replace(fit, settled=False)


def with_noise_held(problem: Problem, stages: list[Priors], fit: FieldFit) -> FieldFit:
    """One descent under each of these priors in turn, and the evidence under the last."""
    for priors in stages:
        fit = _descended(problem, _weighed(problem, priors, fit), 20)
    return _weighed(problem, stages[-1], fit)


def whitened_residual(problem: Problem, prediction: Prediction, noise: GridNoise) -> Array:
    misfit = np.where(np.isnan(problem.data), 0, prediction.values - problem.data)
    return noise.whiten(misfit)[:, 0]


def _weighed(problem: Problem, priors: Priors, fit: FieldFit) -> FieldFit:
    residual = whitened_residual(problem, fit.prediction, fit.noise)
    gradient = fit.prediction.gradient(fit.noise, residual)
    posterior = average(priors, fit.x, gradient, fit.prediction.curvature(fit.noise))
    # A point that is left out costs what a wild one would, or leaving it out would pay.
    dropped = np.isinf(fit.noise.sd) & np.isfinite(problem.data)
    typical = np.log(np.median(fit.noise.sd[np.isfinite(fit.noise.sd)]))
    misfit = residual @ residual / 2 + dropped.sum() * (_WILD**2 / 2 + typical)
    misfit += np.count_nonzero(fit.noise.memory) * np.log(residual.size) / 2
    evidence = posterior.log_evidence - misfit - fit.noise.log_determinant
    return replace(fit, posterior=posterior, log_evidence=float(evidence))


@dataclass(frozen=True)
class _Point:
    """The problem in the prior's principal axes, where the prior is diagonal."""

    prediction: Prediction
    residual: Array
    noise: GridNoise
    rotation: Array
    precision: Array
    rotated: Array

    @property
    def cost(self) -> float:
        cost = (self.residual @ self.residual + self.precision @ self.rotated**2) / 2
        return cost if np.isfinite(cost) else np.inf

    def normal_equations(self) -> tuple[Array, Array]:
        gradient = self.prediction.gradient(self.noise, self.residual) @ self.rotation
        curvature = self.rotation.T @ self.prediction.curvature(self.noise) @ self.rotation
        return gradient + self.precision * self.rotated, curvature + np.diag(self.precision)


def _descended(problem: Problem, fit: FieldFit, max_evaluations: int) -> FieldFit:
    assert fit.posterior is not None
    variances, rotation = principal_axes(fit.posterior.prior)
    precision = 1 / np.maximum(variances, 1e-15 * variances[-1])
    start = rotation.T @ fit.x

    def evaluate(rotated: Array) -> _Point:
        prediction = fit.prediction if rotated is start else problem.predict(rotation @ rotated)
        residual = whitened_residual(problem, prediction, fit.noise)
        return _Point(prediction, residual, fit.noise, rotation, precision, rotated)

    found = minimise(evaluate, start, max_step=10.0, tolerance=0.1, max_evaluations=max_evaluations)
    x, prediction = rotation @ found.x, found.point.prediction
    return replace(fit, x=x, prediction=prediction, converged=found.converged)


def held_spread(fit: FieldFit) -> Array:
    """A square root of the parameters' covariance, with the prior held as the fit learnt it."""
    assert fit.posterior is not None
    variances, rotation = principal_axes(fit.posterior.prior)
    factor = rotation * np.sqrt(np.maximum(variances, 0))
    information = factor.T @ fit.prediction.curvature(fit.noise) @ factor
    # On precise data, rounding would otherwise outweigh the prior's unit diagonal.
    diagonal = 1 + 1e-13 * np.linalg.norm(information, np.inf)
    lower = cholesky(information + diagonal * np.eye(len(factor)), lower=True, check_finite=False)
    return solve_triangular(lower, factor.T, lower=True, check_finite=False).T


def loosened(problem: Problem, fit: FieldFit, sizes: Array) -> tuple[Array, Array]:
    """What the mean and the covariance gain if each parameter may also stray by these sizes."""
    assert fit.posterior is not None
    residual = whitened_residual(problem, fit.prediction, fit.noise)
    gradient = fit.prediction.gradient(fit.noise, residual)
    pull = fit.prediction.curvature(fit.noise) @ fit.x - gradient
    wider = replace(fit.posterior, prior=fit.posterior.prior + np.diag(sizes**2))
    held, freed = held_spread(fit), held_spread(replace(fit, posterior=wider))
    return freed @ (pull @ freed) - held @ (pull @ held), freed @ freed.T - held @ held.T


def _learnt_noise(problem: Problem, fit: FieldFit) -> GridNoise:
    """One step of expectation-maximisation.

    Residuals lack the noise that the fit absorbed. Draws from the posterior put it back.
    """
    spread = held_spread(fit)
    white = np.random.default_rng(0).standard_normal((len(fit.x), 4))
    draws = spread @ white
    absorbed = fit.prediction.jacobian @ np.hstack([draws, -draws])
    residual = problem.data - fit.prediction.values
    residuals = residual[..., None] + absorbed
    squares = np.where(np.isinf(fit.noise.sd), np.nan, (residuals**2).mean(axis=-1))
    sd = noise_sizes(problem, fit.prediction, squares)
    if not fit.noise.memory:
        return GridNoise(sd)
    # Where the floor holds there may be no noise at all, and a steady residual is no correlation.
    held = sd < 1.001 * problem.floor
    return GridNoise(sd, memories(np.nan_to_num(residuals) * (~held / sd)[..., None]), held)


def noise_sizes(problem: Problem, prediction: Prediction, squares: Array) -> Array:
    """Each point's noise, from estimates of its square. Wild and missing points get infinity."""
    residual = problem.data - prediction.values
    if problem.stated is None:
        sd = np.sqrt(variance_law(squares, prediction.signal, problem.floor))
    else:
        sd = np.maximum(problem.stated, problem.floor)
        sd = sd * np.sqrt(max(1, np.nanmean(np.minimum(squares / sd**2, 1e4))))
    wild = np.abs(residual) > _WILD * sd
    return np.where(np.isnan(residual) | (wild if wild.mean() < 0.02 else False), np.inf, sd)
