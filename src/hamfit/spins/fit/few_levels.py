"""A search of all the values that an atom, or a few small spins, could have.

Their matrices are so small that a thousand cost little more than one. So trials are drawn from the
whole range, and the best descend together on a simple model of the spectra.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial, reduce
from math import prod
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.fitting.noise import matern, scatter
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.fit.conventions import Conventions
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.patterns import drawn
from hamfit.spins.fit.scan import site_shares
from hamfit.spins.fit.symmetrisation import Symmetrised
from hamfit.spins.hamiltonian import OPERATORS, Term, site_matrix
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.stm.steps import blur_width

MAX_LEVELS = 36
"""Two spins 5/2."""
# Draws and descents for each unknown, up to this many levels. Larger matrices get fewer.
_DRAWS, _DESCENTS, _CHEAP_LEVELS = 250, 6, 8
# Steps are this wide, as a fraction of their energy, for so many iterations. Wide ones draw a
# trial in from afar, and narrow ones tell near steps apart.
_STAGES = ((0.1, 5), (0.025, 5))
# Points of a spectrum, tabulated steps, occupied levels, and minima that are handed on.
_POINTS, _NODES, _OCCUPIED, _KEPT = 80, 160, 4, 4
# Tabulated steps spread out from this many resolutions on, and end at this multiple of the range.
_KNEE, _BEYOND = 8, 1.5
# What the simple model leaves out, in units of the amplitude: at single points, and smoothly over a
# third of the range. Steps get a typical overshoot.
_ROUGHNESS, _BACKGROUND, _SMOOTH_OVER, _OVERSHOOT = 0.02, 0.08, 0.35, 0.12
_OFFSET, _SLOPE = 10.0, 0.33
# A better line shape cannot make up for a cost beyond this factor and margin over the best.
_FACTOR, _MARGIN = 1.4, 5.0
# One level could be put on any step and the rest out of sight, so that costs up to this much.
_UNSEEN = 3.0
# A weak pull to neutral values keeps what the data leave open from drifting. g is near 2.
_PULL, _PULL_ON_G = 0.5, 2.0


@dataclass(frozen=True, eq=False)
class Survey:
    """The distinct minima of the simple model, best first. Costs compare between models."""

    values: Array
    costs: Array
    soft_cost: float
    """The least with the widest steps."""

    def near(self, least: float) -> list[Array]:
        """Those that a better line shape might bring level with the cost `least`."""
        return list(self.values[self.costs < _FACTOR * least + _MARGIN])


def suits(experiments: list[Experiment]) -> bool:
    """With no field a longer chain's spectrum scales with J, which a scan makes better use of."""
    models = [experiment.model for experiment in experiments]
    n_levels = max(prod(2 * spin + 1 for spin in model.spins) for model in models)
    in_field = any(model.field_vector.any() for model in models)
    return n_levels <= MAX_LEVELS and (in_field or all(model.n_sites <= 2 for model in models))


def survey(
    unknowns: Unknowns,
    experiments: list[Experiment],
    *,
    known: Array | None = None,
    to_beat: float = np.inf,
) -> Survey:
    """A `known` minimum spares the draws. `to_beat` is the `soft_cost` of a rival model."""
    spectra = [_Spectra(experiment) for experiment in experiments]
    reach = max(experiment.symmetrised.bias[-1] for experiment in experiments)
    share = len(unknowns) * min(1, _CHEAP_LEVELS / max(x.n_levels for x in spectra)) ** 0.5
    finest = min(x.resolution for x in spectra)
    values = drawn(unknowns, int(_DRAWS * share), finest, reach) if known is None else known[None]
    is_g = unknowns.neutral == 2
    pull = np.where(is_g, _PULL_ON_G, _PULL) / unknowns.units(reach / 2)

    def residuals(values: Array, softness: float) -> Array:
        parts = [each.residuals(values, softness) for each in spectra]
        return np.hstack([*parts, pull * (values - unknowns.neutral)])

    costs = np.sum(residuals(values, _STAGES[0][0]) ** 2, axis=1) / 2
    count = int(_DESCENTS * share) + 4
    least: list[float] = []
    for softness, iterations in _STAGES:
        values = values[_distinct(unknowns, values, costs, count)]
        units = unknowns.units(_size(unknowns, values)[:, None])
        values, costs = _descended(partial(residuals, softness=softness), values, units, iterations)
        # A start fixes the sign of its term.
        signed = np.isin(unknowns.names, ("J", "D"))
        costs += 1e6 * (signed & (values * unknowns.given < 0)).any(axis=1)
        count, least = count // 2 + 2, [*least, costs.min()]
        if least[0] > _FACTOR**2 * to_beat + 2 * _MARGIN:
            return Survey(values[:1], np.full(1, np.inf), least[0])
    best = _distinct(unknowns, values, costs, _KEPT + 2)
    conventions, costs = Conventions(unknowns, experiments), costs[best]
    values = np.array([conventions.canonical(row)[0] for row in values[best]])
    best = _distinct(unknowns, values, costs, _KEPT)
    best = best[np.argsort(costs[best])]
    return Survey(values[best], costs[best], least[0])


def _size(unknowns: Unknowns, values: Array) -> Array:
    return np.abs(values / unknowns.sizes * unknowns.is_energy).max(axis=1) + 1e-6


def _distinct(unknowns: Unknowns, values: Array, costs: Array, count: int) -> Array:
    """The best rows, but no two alike, and the best of either sign of J or D among them."""
    order = np.argsort(costs)[: 20 * count]
    leading = values[:, np.argmax(np.isin(unknowns.names, ("J", "D")))]
    first = [np.argmin(costs + 1e9 * (sign * leading < 0)) for sign in (1, -1)]
    reach = 0.06 * unknowns.units(_size(unknowns, values)[:, None])
    kept: list[Any] = []
    for row in [*sorted(first, key=costs.__getitem__), *order]:
        if len(kept) < count and not (np.abs(values[kept] - values[row]) < reach[row]).all(1).any():
            kept.append(row)
    return np.array(kept)


def _descended(
    residuals: Callable[[Array], Array], values: Array, units: Array, iterations: int
) -> tuple[Array, Array]:
    """Levenberg-Marquardt on every row at once, with derivatives by differences."""
    count, size = values.shape
    nudges = 2e-3 * np.vstack([np.zeros(size), np.eye(size)])

    def around(points: Array) -> Array:
        trials = points[:, None] + nudges * units[:, None]
        return residuals(trials.reshape(-1, size)).reshape(count, size + 1, -1)

    here, radius = around(values), np.full((count, 1), 0.3)
    for _ in range(iterations):
        slopes = (here[:, 1:] - here[:, :1]) / nudges.max()
        gradient = np.einsum("cur,cr->cu", slopes, here[:, 0])
        damping = np.linalg.norm(gradient, axis=1, keepdims=True) / radius + 1e-9
        curvature = slopes @ slopes.transpose(0, 2, 1) + damping[..., None] * np.eye(size)
        moved = values - units * np.linalg.solve(curvature, gradient[..., None])[..., 0]
        there = around(moved)
        better = (np.sum(there[:, 0] ** 2, axis=1) < np.sum(here[:, 0] ** 2, axis=1))[:, None]
        values, here = np.where(better, moved, values), np.where(better[..., None], there, here)
        radius = radius * np.where(better, 1.5, 0.2)
    return values, np.sum(here[:, 0] ** 2, axis=1) / 2


class _Spectra:
    """One measurement against steps of one shape, a zero-bias peak and a smooth background."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, model = experiment, experiment.model
        self._terms, spin = _dense_operators(model.spins, model.terms)
        self.n_levels = spin.shape[-1]
        blur = blur_width(experiment.temperature, experiment.modulation)
        self._tables = _tables(experiment.symmetrised, blur)
        self.resolution, shares = (
            self._tables.resolution,
            site_shares(experiment)[self._tables.rows],
        )
        self._sites = np.flatnonzero(shares.any(axis=0))
        self._shares, self._spin = shares[:, self._sites], spin[self._sites]

    def residuals(self, values: Array, softness: float) -> Array:
        """Trial × point, in units of the expected misfit, with the best gain and peak."""
        tables, (energies, weights) = self._tables, self._transitions(values)
        # Each step is shared between the two nearest tabulated ones. One down is one up, negated.
        lower, part = np.divmod(tables.place(energies), 1)
        shape = (*weights.shape[:2], _NODES)
        slots = (lower + _NODES * np.arange(shape[0] * shape[1]).reshape(*shape[:2], 1)).astype(int)
        signed = weights * np.sign(energies)
        heights = sum(
            np.bincount((slots + n).ravel(), (signed * share).ravel(), prod(shape))
            for n, share in enumerate((1 - part, part))
        )
        curves = np.tensordot(self._shares, np.reshape(heights, shape), 1) @ tables.steps[softness]
        miss = np.hstack(list(_left_over(tables.target, curves, tables.peak)))
        inelastic = weights * (energies > self.resolution)
        beyond = np.clip(4 * (energies / tables.reach - 0.9), 0, 1)
        unseen = np.sum(inelastic * beyond, axis=(0, 2)) / (inelastic.sum(axis=(0, 2)) + 1e-9)
        return np.column_stack([miss, (2 * _UNSEEN) ** 0.5 * unseen])

    def _transitions(self, values: Array) -> tuple[Array, Array]:
        """Energies and weights, as seen site × trial × transition."""
        coefficients, terms = self._experiment.coefficients(values), self._experiment.model.terms
        if any(term.from_tip for term in terms):
            acting = np.array([[term.acts_under(int(n)) for term in terms] for n in self._sites])
            coefficients = coefficients * acting[:, None]
        matrices = np.tensordot(coefficients.reshape(-1, len(values), len(terms)), self._terms, 1)
        levels, states = np.linalg.eigh(matrices)
        kt = max(BOLTZMANN * self._experiment.temperature, 0.1 * self.resolution)
        shares = np.exp((levels[..., :1] - levels[..., :_OCCUPIED]) / kt)
        shares /= shares.sum(axis=-1, keepdims=True)
        bras, kets = states.conj().swapaxes(-1, -2), states[..., :_OCCUPIED]
        strengths = sum(np.abs(bras @ (s[:, None] @ kets)) ** 2 for s in self._spin.swapaxes(0, 1))
        weights = strengths * shares[..., None, :]
        energies = np.broadcast_to(levels[..., None] - levels[..., None, :_OCCUPIED], weights.shape)
        return energies.reshape(*weights.shape[:2], -1), weights.reshape(*weights.shape[:2], -1)


class _Tables:
    """Unit steps, the zero-bias peak and the data, whitened for each site and each softness."""

    def __init__(self, symmetrised: Symmetrised, blur: float) -> None:
        data = symmetrised.binned(_POINTS, symmetrised.bias[-1] / 4)
        self.rows, self.reach, v = data.observed.any(axis=1), data.bias[-1], data.bias
        self.resolution = float(max(blur, np.diff(v).min()))
        self._knee = _KNEE * self.resolution
        self._spacing = np.arcsinh(_BEYOND * self.reach / self._knee) / (_NODES - 1)
        position, values = v / self.reach, data.values[self.rows]
        smooth = _BACKGROUND**2 * matern(position, _SMOOTH_OVER)
        smooth += _OFFSET**2 + _SLOPE**2 * np.outer(position, position)
        whiteners = []
        for row, seen in zip(values, data.observed[self.rows], strict=True):
            variances = np.where(seen, scatter(row[seen]) ** 2 + _ROUGHNESS**2, 1e6)
            whiteners.append(np.linalg.inv(np.linalg.cholesky(smooth + np.diag(variances))).T)
        whiten = np.array(whiteners)
        self.peak = -np.log(np.hypot(v, 0.7 * self.resolution))[None] @ whiten
        self.target = np.nan_to_num(values)[:, None] @ whiten
        nodes = self._knee * np.sinh(self._spacing * np.arange(_NODES))[:, None]
        above, self.steps = np.array([v, -v])[:, None] - nodes, {}
        for softness, _ in _STAGES:
            width = np.hypot(self.resolution, softness * nodes)
            overshoot = _OVERSHOOT * np.log1p(nodes**2 / (above**2 + width**2))
            self.steps[softness] = np.mean(np.tanh(0.9 * above / width) + overshoot, 0) @ whiten

    def place(self, energies: Array) -> Array:
        """Among the tabulated steps."""
        place = np.arcsinh(np.abs(energies) / self._knee) / self._spacing
        return np.minimum(place, _NODES - 1 - 1e-9)


_tables = lru_cache(maxsize=8)(_Tables)
"""All spins share them."""


def _left_over(target: Array, curves: Array, peak: Array) -> Array:
    """After the best gain and peak. All share one sign, which is the lock-in's."""
    # The small term keeps a faint step from being blown up to the size of the data.
    norms = np.vecdot(curves, curves) + 0.1
    gains, alike = np.vecdot(curves, target) / norms, np.vecdot(curves, peak) / norms
    # The peak counts only for what the steps cannot do.
    rest = np.vecdot(peak, peak) - alike**2 * norms + 0.1
    heights = (np.vecdot(peak, target) - gains * alike * norms) / rest
    sign = np.where(np.sum(gains * np.abs(gains) * norms, axis=0) < -1e-6, -1, 1)
    gains, heights = (np.where(sign * x > 0, x, 0) for x in (gains, heights))
    return target - (gains - heights * alike)[..., None] * curves - heights[..., None] * peak


@cache
def _dense_operators(spins: tuple[float, ...], terms: tuple[Term, ...]) -> tuple[Array, Array]:
    """The matrix of each term, and of each site's spin components, up to a phase."""

    def embedded(words: dict[int, str]) -> Array:
        parts = (
            site_matrix(spin, words[n]) if n in words else np.eye(round(2 * spin) + 1)
            for n, spin in enumerate(spins)
        )
        return reduce(np.kron, parts)

    matrices = [
        sum(
            c * embedded(dict(zip(x.sites, words, strict=True)))
            for c, words in OPERATORS[x.operator]
        )
        for x in terms
    ]
    components = np.array([[embedded({n: axis}) for axis in "xyz"] for n in range(len(spins))])
    return np.real_if_close(np.array(matrices)), components.real + components.imag
