"""The energy scale, found by sliding trial spectra over the data."""

from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Excitations
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.symmetrisation import Symmetrised
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.stm.effects.pickup import log_shares

# Trial steps are this wide in log energy, about as measured ones, and slide by under half of it.
_SOFTNESS, _LOG_STEP = 0.09, 0.04
# Larger spins put their steps at up to this many times the coupling.
_STEP_OVER_COUPLING = 3.3
# Below this effort a solver is quick enough to be called at every fourth scale, not every twelfth.
_QUICK = 200


def site_shares(experiment: Experiment) -> Array:
    """Spectrum × site: what each site adds, with equal shares where they are still to be fitted."""
    weights, n_sites = experiment.stated.weights, experiment.model.n_sites
    if weights is None:
        return np.eye(n_sites)
    shares = (
        np.ones(n_sites) / n_sites if weights == "free" else np.exp(log_shares(weights, n_sites))
    )
    return np.tile(shares, (n_sites, 1))


class Trials:
    """Puts shapes of the unknowns at the energy scale that suits the data best."""

    def __init__(self, unknowns: Unknowns, experiments: list[Experiment]) -> None:
        self._unknowns, self._experiments = unknowns, experiments
        wide = not unknowns.is_coupling.all()
        self._scanners = [Scanner(experiment.symmetrised, wide=wide) for experiment in experiments]
        scales = self._scanners[0].scales
        scales = np.append(
            scales[scales < _STEP_OVER_COUPLING * scales[0]] / _STEP_OVER_COUPLING, scales
        )
        started = ~np.isnan(unknowns.given[unknowns.is_energy])
        fixed = any(experiment.coefficients(unknowns.neutral).any() for experiment in experiments)
        # With no fixed or stated energy, a spectrum scales with the unknowns: one solution serves.
        self._scalable = not (fixed or started.any())
        if not self._scalable:
            quick = max(experiment.solver.effort for experiment in experiments) < _QUICK
            scales = scales[-1:] if started.all() else scales[:: 4 if quick else 12]
        self._scales = scales

    def ranked(self, shapes: list[Array]) -> list[Array]:
        """The best first."""
        return [values for _, values in sorted(map(self._best, shapes), key=lambda pair: pair[0])]

    def _best(self, shape: Array) -> tuple[float, Array]:
        if self._scalable:
            misfits = self._misfits(self._scaled(shape, 1.0), self._scales, 0.3)
        else:
            each = [self._misfits(self._scaled(shape, x), np.ones(1), x) for x in self._scales]
            misfits = np.hstack(each)
        return float(misfits.min()), self._scaled(shape, self._scales[np.argmin(misfits)])

    def _scaled(self, shape: Array, factor: float) -> Array:
        given = self._unknowns.given
        values = np.where(self._unknowns.is_energy, factor * shape, shape)
        return np.where(np.isnan(given), values, given)

    def _misfits(self, values: Array, factors: Array, resolution: float) -> Array:
        pairs = zip(self._experiments, self._scanners, strict=True)
        parts = []
        for experiment, scanner in pairs:
            found = experiment.solve(values, resolution, cold=True)
            summed = replace(found, weights=site_shares(experiment) @ found.weights)
            parts.append(scanner.misfits(summed, factors))
        return np.sum(parts, axis=0)


class Scanner:
    """Scores trial spectra with each site's gain, offset and slope solved in closed form."""

    def __init__(self, symmetrised: Symmetrised, *, wide: bool = False) -> None:
        """In a `wide` model, with other terms than J, levels can lie at very different energies."""
        # One level could be put on any step and the rest out of sight, so that costs extra.
        self._thrift, self._reach = 3.0 if wide else 1.5, symmetrised.bias[-1]
        data = symmetrised.binned(96, symmetrised.bias[-1] / 6)
        lowest = max(2 * np.diff(data.bias).min(), data.bias[0])
        self.scales = np.exp(np.arange(np.log(lowest), np.log(1.5 * data.bias[-1]), _LOG_STEP))
        """Every energy scale that the bias axis can show."""
        # Anisotropy splits a doublet by less than any measurement resolves, which shows no step.
        self._logs = np.log(np.maximum(data.bias, 2 * lowest if wide else 1e-3 * lowest))
        self._observed = data.observed
        lines = data.observed[:, :, None] * np.vander(data.bias / data.bias[-1], 2)
        # The slope is held back a little: a free one imitates the many steps of a long chain.
        held = np.diag([0.02 * len(data.bias), 1e-9])
        self._lines = lines
        self._line_fit = np.linalg.inv(lines.transpose(0, 2, 1) @ lines + held) @ lines.transpose(
            0, 2, 1
        )
        values = np.nan_to_num(data.values)[:, None]
        self._values = self._detrended(values)[:, 0]
        self._total = float(np.sum(values[:, 0] * self._values))

    def misfits(self, trial: Excitations, factors: Array) -> Array:
        """For the trial's energies times each factor. All sites' gains share either sign."""
        seen = (np.abs(trial.weights).max(axis=0) > 1e-5) & (trial.energies > 0)
        positions = (self._logs - np.log(factors)[:, None]) / _LOG_STEP
        first = np.floor(positions.min())
        table = np.arange(first, positions.max() + 1) * _LOG_STEP
        steps = np.tanh((table - np.log(trial.energies[seen])[:, None]) / (2 * _SOFTNESS))
        curves = (trial.weights[:, seen] @ steps)[:, np.rint(positions - first).astype(int)]
        curves *= self._observed[:, None]
        overlaps = np.einsum("nsv,nv->ns", curves, self._values)
        norms = np.sum(curves * self._detrended(curves), axis=2) + 1e-3
        gains = [np.sum(np.maximum(sign * overlaps, 0) ** 2 / norms, axis=0) for sign in (1, -1)]
        heights = trial.weights[:, seen].sum(axis=0)
        beyond = np.outer(factors, trial.energies[seen]) > self._reach
        unseen = beyond @ heights / (heights.sum() or 1)
        return (self._total - np.max(gains, axis=0)) * (1 + self._thrift * unseen)

    def _detrended(self, curves: Array) -> Array:
        return curves - curves @ self._line_fit.transpose(0, 2, 1) @ self._lines.transpose(0, 2, 1)
