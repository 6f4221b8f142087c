"""A linear model of rows, with parameters that all rows share and others local to each row.

The sizes of the noise, and of groups of parameters, are learnt by marginal likelihood.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.least_squares import Positive, minimise
from hamfit.fitting.noise import RowNoise

# A row's noise variance is expected within this factor, as a logarithm, of the common one.
_ROW_SPREAD = 0.7


class Design:
    """Derivatives as row × column × point. The first `n_shared` columns are common to all rows.

    Parameters are ordered as the shared ones, then each row's local ones.
    """

    def __init__(self, columns: Array, n_shared: int) -> None:
        self.columns, self.n_shared = columns, n_shared
        n_rows, n_local = len(columns), columns.shape[1] - n_shared
        self.size = n_shared + n_rows * n_local
        local = np.arange(n_shared, self.size).reshape(n_rows, n_local)
        self.index = np.hstack([np.tile(np.arange(n_shared), (n_rows, 1)), local])

    def gram(self) -> Array:
        blocks, n = self.columns @ self.columns.transpose(0, 2, 1), self.n_shared
        gram = np.zeros((self.size, self.size))
        gram[self.index[:, :, None], self.index[:, None]] = blocks
        gram[:n, :n] = blocks[:, :n, :n].sum(axis=0)
        return gram

    def project(self, rows: Array) -> Array:
        """Row × point × case, onto parameter × case."""
        parts, n = self.columns @ rows, self.n_shared
        return np.vstack([parts[:, :n].sum(axis=0), parts[:, n:].reshape(-1, rows.shape[-1])])

    def apply(self, parameters: Array) -> Array:
        """Parameter × case, to row × point × case."""
        return self.columns.transpose(0, 2, 1) @ parameters[self.index]


@dataclass(frozen=True, eq=False)
class VarianceModel:
    """Which variances are learnt. They are held as logarithms: kernels, groups, then rows."""

    kernels: Array
    """Noise correlations, kernel × point × point."""
    floor: Array | float
    """A white variance that is always present, so that noiseless data stay solvable."""
    observed: Array
    groups: Array
    """Parameter × group: true where the group's variance multiplies the parameter's prior one."""
    ceilings: Array
    """For each kernel and group, the variance beyond which it is implausible."""
    row_means: Array | float = 0.0
    """Where each row's log scale is expected."""

    def split(self, logs: Array) -> list[Array]:
        """The rows' scales are relative, or together they would undo the floor."""
        sizes, rows = np.split(logs, [len(self.ceilings)])
        measured = self.observed.any(axis=1)
        return [*np.split(np.exp(sizes), [len(self.kernels)]), np.exp(rows - rows[measured].mean())]

    def noise(self, logs: Array) -> RowNoise:
        variances, _, scales = self.split(logs)
        covariance = np.tensordot(variances, self.kernels, 1)
        # The second term keeps smooth kernels positive against rounding.
        covariance[np.diag_indices_from(covariance)] += self.floor + 1e-11 * np.diag(covariance)
        return RowNoise(covariance, scales, self.observed)

    def prior_factors(self, logs: Array) -> Array:
        return np.exp(self.groups @ logs[len(self.kernels) : len(self.ceilings)])


@dataclass(frozen=True, eq=False)
class Linearised:
    """A fit's residuals and derivatives at one point, and its Gaussian prior."""

    design: Design
    residual: Array
    deviation: Array
    """Each parameter less its prior mean."""
    prior_variance: Array


class Evidence:
    """Minus the log marginal likelihood of the variances, with their own prior.

    That prior is flat in each standard deviation up to its ceiling. At the bare maximum a weakly
    seen source of error is often put at exactly zero, and error bars then come out too small.
    """

    def __init__(self, fit: Linearised, model: VarianceModel, logs: Array) -> None:
        self._model, self._logs = model, logs
        self._noise = noise = model.noise(logs)
        self._design = design = Design(noise.whiten(fit.design.columns), fit.design.n_shared)
        self._variance = variance = fit.prior_variance * model.prior_factors(logs)
        residual = noise.whiten(fit.residual[:, None]).transpose(0, 2, 1)
        self._curvature = Positive(design.gram() + np.diag(1 / variance))
        pull = design.project(residual) - (fit.deviation / variance)[:, None]
        step = self._curvature.solve(pull)
        self._misfit = (residual - design.apply(step))[..., 0]
        self.deviation = fit.deviation + step[:, 0]

        sizes, rows = np.split(logs, [len(model.ceilings)])
        self._crowding = np.exp(sizes) / model.ceilings
        self.cost = 0.5 * float(
            np.sum(self._misfit**2)
            + self.deviation**2 @ (1 / variance)
            + noise.log_determinant
            + np.log(variance).sum()
            + self._curvature.log_determinant
            + np.sum(self._crowding - sizes)
            + np.sum(((rows - model.row_means) / _ROW_SPREAD) ** 2)
        )

    @cached_property
    def posterior(self) -> Array:
        return self._curvature.inverse()

    @property
    def determined(self) -> Array:
        """How far the data fix each parameter: from 0, left to its prior, to 1."""
        return 1 - np.diag(self.posterior) / self._variance

    def normal_equations(self) -> tuple[Array, Array]:
        """The exact gradient, and the average-information curvature of Gilmour and co-authors."""
        model, design, misfit = self._model, self._design, self._misfit
        variances = model.split(self._logs)[0]
        (n_rows, n_points), n_kernels = misfit.shape, len(variances)
        posterior = self.posterior
        spread = posterior[design.index[:, :, None], design.index[:, None]] @ design.columns

        by_kernel = np.zeros(n_kernels)
        effects = np.zeros((n_rows, n_points, len(self._logs)))
        for rows, whitener in self._noise.groups:
            columns = design.columns[rows].reshape(-1, n_points)
            explained = columns.T @ spread[rows].reshape(-1, n_points)
            left = len(rows) * np.eye(n_points) - explained - misfit[rows].T @ misfit[rows]
            by_kernel += variances * np.tensordot(model.kernels, whitener.T @ left @ whitener, 2)
            coloured = (misfit[rows] @ whitener) @ model.kernels @ whitener.T
            effects[rows, :, :n_kernels] = coloured.transpose(1, 2, 0) * variances
        by_group = (1 - (np.diag(posterior) + self.deviation**2) / self._variance) @ model.groups
        fitted = np.einsum("rkp,rkp->r", spread, design.columns)
        by_row = model.observed.sum(axis=1) - fitted - np.sum(misfit**2, axis=1)
        n_sizes = len(model.ceilings)
        effects[:, :, n_kernels:n_sizes] = design.apply(self.deviation[:, None] * model.groups)
        measured = model.observed.any(axis=1)
        relative = np.eye(n_rows) - measured / measured.sum()
        effects[:, :, n_sizes:] = misfit[:, :, None] * relative[:, None]

        flat, projected = effects.reshape(-1, len(self._logs)), design.project(effects)
        information = flat.T @ flat - projected.T @ posterior @ projected
        # Where the model explains nearly everything, rounding takes that difference below zero.
        sizes, axes = np.linalg.eigh(information)
        information = axes * np.maximum(sizes, 0) @ axes.T
        gradient = np.concatenate([by_kernel, by_group, by_row @ relative])
        prior_slope = np.concatenate(
            [self._crowding - 1, 2 * (self._logs[n_sizes:] - model.row_means) / _ROW_SPREAD**2]
        )
        prior_bend = np.concatenate([self._crowding + 0.05, np.full(n_rows, 2 / _ROW_SPREAD**2)])
        bend = np.maximum(gradient, 0) + prior_bend
        return (gradient + prior_slope) / 2, (information + np.diag(bend)) / 2


def learn_variances(
    fit: Linearised, model: VarianceModel, logs: Array, tolerance: float
) -> tuple[Array, Evidence]:
    """The most probable log variances, starting from `logs`, and their evidence."""
    best = minimise(
        lambda trial: Evidence(fit, model, trial),
        logs,
        max_step=3.0,
        tolerance=tolerance,
        max_evaluations=30,
    )
    return best.x, best.point
