"""A gas of any shape, such as a ring: μ − V on splines that cover only the cloud.

Each pixel depends on a few splines, so the work grows with the cloud's area and not with its
extent. The smoothness is learnt by its evidence.
"""

from functools import cached_property
from math import comb

import numpy as np
from scipy import ndimage, sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ive

from hamfit.core.arrays import Array
from hamfit.core.grids import point_volumes
from hamfit.core.progress import Progress, silent
from hamfit.fitting.field_fit import FieldFit, Prediction, Problem, noise_sizes
from hamfit.fitting.grid_noise import GridNoise, memories
from hamfit.fitting.least_squares import Positive
from hamfit.particles.imaging.cloud import CORE
from hamfit.particles.inversion.departures import ANHARMONIC_ODDS, Rival, weighed
from hamfit.particles.inversion.measured import Scene, backdrop
from hamfit.particles.inversion.misfit import misfit
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.readout import point_noise
from hamfit.particles.inversion.regions import between, core_of, resampled
from hamfit.particles.numerics.splines import ORDER, Splines, kron
from hamfit.particles.regimes.local import Departure, Gas, changes, normalised

# The most splines of a first and a second try, and the least distance between knots in pixels.
_MAX_SPLINES = {2: (1000, 2500), 3: (1500, 2500)}
_FINEST = 1.5
# The splines reach this share of the cloud's half thickness beyond its visible edge.
_MARGIN = 0.35
# Of a spline's coefficient before the data are seen, in units of the gas's energy.
_SIZE = 30.0
# The band is that of a prior this many times rougher, since one smoothness serves the whole cloud.
_CAUTION = 6.0
# The update of the smoothness falls short by about this power.
_STRIDE = 1.4
_STIFFNESSES = (1e-2, 1e7)
_MIN_ROUNDS, _RIVAL_ROUNDS, _MAX_ROUNDS = 3, 8, 25
# The fit has converged once a step would gain less χ² than this.
_TOLERANCE = 4.0
# Under this share of the peak density, as in a ring's hole, the splines only extrapolate.
_SEEN = 5e-3


def is_hollow(density: Array) -> bool:
    """Whether the cloud encloses a thin region, which functions over its box resolve poorly."""
    dense = density > 0.3 * density.max()
    return density.ndim > 1 and between(dense).sum() > 1.15 * dense.sum()


def fit_any_shape(scene: Scene, gas: Gas, progress: Progress, *, of_atoms: bool) -> Inversion:
    """Clouds `of_atoms` are also fitted with the gas's usual departures."""
    coverings = (_covering(scene, gas, most) for most in _MAX_SPLINES[len(scene.blur)])
    for splines in {each.size: each for each in coverings}.values():
        model = _Model(scene, gas, splines)
        point, converged = _descended(model, _MAX_ROUNDS, progress)
        if (found := _read_off(point, converged)).sound:
            break
    forms = [form for each in gas.departures(model.peak) for form in each.in_any_trap()]
    rivals = [_rival(point, form) for form in forms if of_atoms]
    return weighed(found, rivals, core_of(found.density, scene.original))


def _descended(model: "_Model", rounds: int, progress: Progress) -> tuple["_Point", bool]:
    """The last point, and whether it has converged."""
    point = _Point(model, model.start())
    for index in range(rounds):
        progress("Fitting the potential", 0.1 + 0.8 * index / rounds)
        # One inverse serves both the Gauss-Newton step and the smoothness's update.
        covariance = Positive(point.information + model.precision(model.stiffness)).inverse()
        step = -covariance @ point.gradient
        if -step @ point.gradient < _TOLERANCE and index >= _MIN_ROUNDS:
            return point, True
        n_fitted = float(np.vdot(covariance, point.information))
        trials = (_Point(model, point.x + step / 2**halvings) for halvings in range(8))
        point = next((trial for trial in trials if trial.cost < point.cost), point)
        model.learn(point, n_fitted)
        point = _Point(model, point.x)
    return point, False


def _rival(stated: "_Point", gas: Departure) -> Rival:
    scene, splines = stated.model.scene, stated.model.splines
    model = _Model(scene, gas, splines, stated.model)
    point = _descended(model, _RIVAL_ROUNDS, silent)[0]
    log_odds = point.log_evidence - stated.log_evidence + np.log(gas.odds * ANHARMONIC_ODDS)
    local = model.energy * splines.combine(scene.original.axes, point.x[: splines.size])
    return Rival(gas, log_odds, local)


class _Model:
    """Parameters: the splines' coefficients, the gas's unknowns, and the background."""

    def __init__(
        self, scene: Scene, gas: Gas, splines: Splines, stated: "_Model | None" = None
    ) -> None:
        """A rival keeps the noise that the `stated` gas has learnt."""
        self.scene, self.gas, picture = scene, gas, scene.picture
        self.first_look = normalised(scene.look)
        self.peak = float(self.first_look.max())
        self.energy = gas.curve(self.peak).scale(self.peak)
        self.splines, self.mask = splines, splines.mask
        self.volumes = point_volumes(picture.axes, False)[self.mask]
        self.gain = float(scene.cloud.smooth.max() / self.peak)
        exposure = np.ones(self.mask.shape) if picture.exposure is None else picture.exposure
        self.camera = (sparse.diags_array(exposure.ravel()) @ _blurring(scene))[
            :, self.mask.ravel()
        ]
        self.behind = backdrop(scene, picture).reshape(self.mask.size, -1)
        self.problem = Problem(self.predict, picture.values, scene.cloud.floor, picture.error)
        self.sd = np.where(np.isnan(picture.values) | scene.cloud.spikes, np.inf, scene.cloud.noise)
        self.stiffness, self.stated = 10.0, stated
        if stated:
            self.sd, self.stiffness = stated.sd, stated.stiffness

    def start(self) -> Array:
        curve, density = self.gas.curve(self.peak), self.first_look[self.mask]
        faint = 0.05 * self.peak
        local, slope = curve.potential(np.maximum(density, faint))
        # Beyond its edge, the cloud goes on falling as fast as it does inside.
        visible = self.first_look > faint
        outside = ndimage.distance_transform_edt(~visible)[self.mask]
        local -= np.ptp(local) * outside / ndimage.distance_transform_edt(visible).max()
        weights = np.minimum(self.energy / slope / self.peak, 1) * np.where(outside, 10, 50)
        rows = sparse.diags_array(weights) @ self.splines.design
        n, prior = self.splines.size, self.precision(self.stiffness)
        matrix = (rows.T @ rows).toarray() + prior[:n, :n]
        x = np.zeros(len(prior))
        x[:n] = cho_solve(cho_factor(matrix), rows.T @ (weights * local / self.energy))
        x[n + len(self.gas.unknowns)] = self.scene.cloud.background / self.scene.cloud.background_sd
        return x

    def precision(self, stiffness: float) -> Array:
        n, n_more = self.splines.size, len(self.gas.unknowns) + self.behind.shape[1]
        matrix = np.diag(np.r_[np.full(n, _SIZE**-2), np.ones(n_more)])
        matrix[:n, :n] += stiffness * self.splines.roughness
        return matrix

    def predict(self, x: Array) -> Prediction:
        return _Point(self, x).prediction

    def learn(self, point: "_Point", n_fitted: float) -> None:
        """The smoothness by Fellner and Schall's update, then the noise and the gain."""
        n, roughness = self.splines.size, self.splines.roughness
        n_free = len(point.x) - n + comb(self.mask.ndim + ORDER - 1, ORDER - 1)
        rough = point.x[:n] @ roughness @ point.x[:n]
        factor = max(n_fitted - n_free, 1) / rough / self.stiffness
        self.stiffness = float(np.clip(self.stiffness * factor**_STRIDE, *_STIFFNESSES))
        counted = (point.curve.counted or point.curve).density(point.local)[0]
        self.gain *= float(counted @ self.volumes)
        if self.stated:
            return
        # Residuals lack the noise that the fit absorbed.
        kept = np.where(self.mask, max(1 - n_fitted / self.mask.sum(), 0.2), 1)
        squares = (self.problem.data - point.prediction.values) ** 2 / kept
        self.sd = noise_sizes(
            self.problem, point.prediction, np.where(np.isinf(self.sd), np.nan, squares)
        )


class _Point:
    def __init__(self, model: _Model, x: Array) -> None:
        self.model, self.x, n = model, x, model.splines.size
        coefficients, self.steps, self.levels = np.split(x, [n, n + len(model.gas.unknowns)])
        self.curve = model.gas.moved(self.steps).curve(model.peak)
        self.local = model.energy * (model.splines.design @ coefficients)
        self.density, self.slope = self.curve.density(self.local)
        signal = (model.gain * (model.camera @ self.density)).reshape(model.mask.shape)
        values = signal + (model.behind @ self.levels).reshape(signal.shape)
        self.prediction = Prediction(values, signal, lambda: self.jacobian.toarray())
        self.weights = 1 / model.sd.ravel()
        self.residual = np.nan_to_num(values - model.problem.data).ravel() * self.weights
        self.pull = np.r_[
            model.stiffness * (model.splines.roughness @ coefficients) + coefficients / _SIZE**2,
            x[n:],
        ]
        self.cost = float(self.residual @ self.residual + x @ self.pull) / 2

    @cached_property
    def jacobian(self) -> sparse.csr_array:
        model = self.model
        own = changes(model.gas.nudged(self.steps, model.peak), self.local, self.density)
        shape = sparse.diags_array(model.energy * self.slope) @ model.splines.design
        cloud = model.gain * model.camera @ sparse.hstack([shape, sparse.csr_array(own)])
        return sparse.hstack([cloud, sparse.csr_array(model.behind)], "csr")

    @cached_property
    def information(self) -> Array:
        rows = sparse.diags_array(self.weights) @ self.jacobian
        return (rows.T @ rows).toarray()

    @cached_property
    def gradient(self) -> Array:
        return self.jacobian.T @ (self.weights * self.residual) + self.pull

    @cached_property
    def log_evidence(self) -> float:
        """Without the noise's own term, which rivals share."""
        prior = self.model.precision(self.model.stiffness)
        narrowing = (
            Positive(self.information + prior).log_determinant - Positive(prior).log_determinant
        )
        # The bound on each coefficient only steadies the fit, and is no belief about the trap.
        bound = np.sum((self.x[: self.model.splines.size] / _SIZE) ** 2)
        return float((bound - narrowing) / 2 - self.cost)


def _covering(scene: Scene, gas: Gas, most: int) -> Splines:
    """The finest splines that are few enough."""
    smooth, axes = scene.cloud.smooth, scene.picture.axes
    visible, pixels = smooth > 0, np.array([np.ptp(x) / (len(x) - 1) for x in axes])
    wings = gas.reach(scene.look, smooth[visible].min() / smooth.max()) - 1
    margin = 1 + (_MARGIN + wings) * ndimage.distance_transform_edt(visible).max()
    mask, spacing = ndimage.distance_transform_edt(~visible) <= margin, _FINEST
    while (splines := Splines(axes, mask, spacing * pixels)).size > most:
        spacing *= 1.08
    return splines


def _blurring(scene: Scene) -> sparse.csr_array:
    """The stated blur and that of the bins, by the discrete Gaussian, whose variance is exact."""
    factors = []
    for x, blur, gather in zip(scene.picture.axes, scene.blur, scene.gathers, strict=True):
        binned = 1 if scene.picture.exposure is not None else 1 - (len(x) / gather.nnz) ** 2
        variance = (blur / np.gradient(x)) ** 2 + binned / 12
        kernel = ive(np.subtract.outer(*2 * [np.arange(len(x))]), variance[:, None])
        factors.append(sparse.csr_array(kernel * (kernel > 2e-3 * kernel.max())))
    return kron(factors)


def _read_off(point: _Point, converged: bool) -> Inversion:
    model, scene, n = point.model, point.model.scene, point.model.splines.size
    rougher = model.precision(model.stiffness / _CAUTION)
    covariance = Positive(point.information + rougher).inverse()
    # Smoothing errs in the same way all round a ring, which no variance shows.
    bias = covariance[:n] @ ((model.precision(model.stiffness) - rougher) @ point.x)
    splines, original, binned = model.splines, scene.original, scene.picture.axes
    axes, covariance = original.axes, model.energy**2 * covariance[:n, :n]
    inside = resampled(binned, 1.0 * model.mask, axes) > 0.99
    local = model.energy * splines.combine(axes, point.x[: splines.size])
    density = point.curve.density(local)[0] * inside
    core = core_of(density, original)

    def project(weights: Array) -> Array:
        rows = np.array([splines.sums(axes, row) for row in weights])
        return rows @ covariance @ rows.T

    mean = splines.sums(axes, core / core.sum())
    variance = (splines.design * (splines.design @ covariance)).sum(axis=1)
    variance += mean @ covariance @ mean - 2 * splines.design @ (covariance @ mean)
    # Errors of one sign reach every point, through the mean that is removed.
    variance += (np.sqrt(np.abs(variance))[point.density > CORE * model.peak].mean()) ** 2
    fringes = _fringes(point) / (model.gain * np.maximum(point.slope, 0.02 * point.slope.max()))
    error, gas = np.zeros(model.mask.shape), model.gas.moved(point.steps)
    error[model.mask] = np.sqrt(np.maximum(variance, 0) + fringes**2 + gas.own_error**2)

    widths = scene.blur / [np.ptp(x) / (len(x) - 1) for x in axes]
    seen = ndimage.gaussian_filter(density, widths) * (
        1 if original.exposure is None else original.exposure
    )
    residuals = -point.residual.reshape(*model.mask.shape, 1)
    fit = FieldFit(
        point.x, point.prediction, GridNoise(model.sd, memories(residuals)), converged=converged
    )
    found = Inversion(
        method="local density",
        potential=np.where(inside, -local, np.nan),
        error=np.where(density > _SEEN * density.max(), resampled(binned, error, axes), np.nan),
        density=density,
        rebuilt=model.gain * seen + backdrop(scene, original) @ point.levels,
        noise=point_noise(scene, model.sd),
        level=0.0,
        scale=model.energy,
        project=project,
        checks=misfit(fit, model.problem, scene.cloud.noise),
    )
    return gas.judged(found.widened(gas.own_error, model.energy * splines.combine(axes, bias)))


def _fringes(point: _Point) -> float:
    """What the empty pixels share beyond their noise. As much lies under the cloud, unseen."""
    model = point.model
    empty = ~model.mask & np.isfinite(model.sd)
    left = np.where(empty, model.problem.data - point.prediction.values, 0)
    # Over about the area that one spline averages.
    size = 2 * int(model.splines.spacings[0] / np.diff(model.splines.axes[0]).mean() / 2) + 3
    whole = ndimage.minimum_filter(empty, size, mode="constant")
    if not whole.any():
        return 0.0
    shared, white = (np.mean(ndimage.uniform_filter(left, n)[whole] ** 2) for n in (size, 1))
    return float(np.sqrt(max(shared - (white - shared) / (size**left.ndim - 1), 0)))
