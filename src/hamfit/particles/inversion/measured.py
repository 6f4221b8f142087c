"""Noisy densities: a likelihood fit through a forward solver, averaged over smoothness priors."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import ndtr

from hamfit.core.arrays import Array
from hamfit.core.checks import Check
from hamfit.core.errors import HamfitError
from hamfit.core.grids import cell_edges
from hamfit.core.progress import Progress
from hamfit.fitting.field_fit import FieldFit, Prediction, Problem, refine
from hamfit.fitting.grid_noise import GridNoise
from hamfit.fitting.prior_averaging import Priors
from hamfit.particles.imaging.camera import Camera, camera_for, reduced
from hamfit.particles.imaging.cloud import Cloud, Picture, ramps, survey
from hamfit.particles.inversion.misfit import misfit
from hamfit.particles.numerics.basis import Box
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.regimes.forward import Forward, Stage
from hamfit.particles.regimes.law import Law

# Waves in the potential and nodes in the solver along one axis, by dimension, in rising order.
RESOLUTIONS: tuple[tuple[tuple[int, int], ...], ...] = (
    ((64, 108), (120, 184), (200, 300)),
    ((18, 30), (26, 38), (34, 54)),
    ((8, 15),),
)
# Of the solver's domain beyond the cloud, as a share of its width, by dimension.
_MARGINS = (0.22, 0.12, 0.06)
# An image is binned while this many bins are left on the mean chord of its dense part, which is
# more than the finest waves resolve.
_DENSE, _ACROSS = 0.3, 9
# The log evidence that an unfinished fit cannot make up.
_HOPELESS = 25.0
# The rounds of a fit under the quick priors and under all, and how far a wall may trail before
# each. One beyond the cloud fits about as well as none, and a real one soon leads.
_STEPS = ((8, False, 4.0), (4, True, 1.0))
# Of the gain before the data are seen, in units of its first estimate.
_GAIN_SIZE = 30.0
# Precise data are approached through this much noise, since a looser fit's valley is less narrow.
_FIRST_NOISE = 1e-3
# Noise begins with this correlation where empty parts scatter so much more than neighbours do.
_FIRST_MEMORY, _SLOW_SCATTER = (0.8, 0.7, 0.7), 1.5
# The lead that a wall needs in a profile; in counts, whose nearly empty bins flatter a model of
# zero; and in an image, whose priors hold no steep slope to rival it.
_DECISIVE = (2.0, 10.0, 25.0)


@dataclass(frozen=True)
class Scene:
    """The data, made ready for fits."""

    original: Picture
    picture: Picture
    gathers: list[sparse.csr_array]
    cloud: Cloud
    law: Law
    blur: Array
    background: float | None

    @classmethod
    def readings(
        cls,
        original: Picture,
        law: Law,
        blur: Array,
        background: float | None,
        *,
        coarse: bool = True,
    ) -> list["Scene"]:
        """One scene, or two if what looks like a background may be cloud."""
        cloud = survey(original, pedestal=background is None)
        support = survey(original, pedestal=False).support if cloud.doubtful else cloud.support
        bins: tuple[int, ...] = 1, 1, 1
        # Fringes that outweigh a bin's noise would be taken for correlated noise, and blur the fit.
        plain = not cloud.clipped and cloud.scatter < np.median(cloud.noise) / 2
        if coarse and original.values.ndim == 2 and plain:
            dense = np.abs(cloud.smooth) > _DENSE * np.abs(cloud.smooth).max()
            chords = [np.count_nonzero(np.diff(dense, axis=i, prepend=0) > 0) for i in (0, 1)]
            bins = tuple(max(int(dense.sum() / n / _ACROSS), 1) for n in chords)
        picture, gathers = reduced(original, support, bins)
        if picture.values.shape != original.values.shape:
            cloud = survey(picture, pedestal=background is None)
        clouds = [cloud, survey(picture, pedestal=False)] if cloud.doubtful else [cloud]
        scenes = []
        for each in clouds:
            look = replace(picture, values=each.smooth)
            suited = law.adapted(look)
            reach = suited.reach(look, each.smooth[each.smooth > 0].min() / each.smooth.max())
            wider = replace(each, support=_stretched(each.support, reach, picture))
            scenes.append(cls(original, picture, gathers, wider, suited, blur, background))
        return scenes

    @property
    def look(self) -> Picture:
        """The smoothed density."""
        return replace(self.picture, values=self.cloud.smooth)

    def lines(self, n_nodes: int) -> tuple[Line, ...]:
        """The solver's domain: the support and a margin, but no more than the window shows."""
        picture, lines = self.original, []
        for axis, (low, high), blur in zip(
            picture.axes, self.cloud.support, self.blur, strict=True
        ):
            margin = _MARGINS[len(self.blur) - 1] * (high - low) * (1 + picture.radial)
            low, high = low - margin, high + margin
            window = (axis if picture.exposure is None else cell_edges(axis))[[0, -1]]
            first, last = window + 3 * blur * np.array([-1, 1])
            ends = (bool(low < first), bool(high > last))
            if self.law.cropped:
                low, high = max(low, first), min(high, last)
            else:
                ends = (False, False)
            if picture.radial:
                low, ends = 0.0, (False, ends[1])
            lines.append(Line(low, high, n_nodes, ends, even=not picture.radial))
        return tuple(lines)

    def staged(self, n_waves: int, n_nodes: int) -> tuple[Stage, Camera]:
        picture, n_nodes = self.picture, n_nodes + self.law.extra_nodes
        mesh = Mesh(self.lines(n_nodes), picture.radial)
        domain = tuple((line.low, line.high) for line in mesh.lines)
        if not self.law.has_kinetic_energy:
            # A gas's density is as fine as the picture, and no solver's mesh limits it.
            n_nodes = max(n_nodes, round(0.8 * max(picture.values.shape)) * (len(domain) == 2))
        camera = camera_for(
            self.original, self.gathers, picture.exposure, domain, self.blur, n_nodes
        )
        core = ((0.0, self.cloud.core[0][1]),) if picture.radial else self.cloud.core
        basis = self.law.basis(core, domain, n_waves, picture.radial)
        given = self.original, picture, self.cloud, bool(self.blur.any())
        return Stage(*given, mesh, basis, camera.axes), camera


@dataclass(frozen=True)
class Trial:
    """One forward model with its camera. Parameters: the model's, then gain, then background."""

    scene: Scene
    model: Forward
    camera: Camera
    backdrop: Array
    """The background for each of its parameters, as (*grid, parameter)."""
    unit: float
    fit: FieldFit | None = None

    @property
    def n_model(self) -> int:
        return self.model.basis.size + len(self.model.edge_sizes)

    def predict(self, x: Array) -> Prediction:
        n = self.n_model
        profile = self.model.solve(x[:n])
        shape = self.unit * self.camera.record(profile.density)
        values, slope = x[n] * shape + self.backdrop @ x[n + 1 :], None
        if noise := self.scene.cloud.clipped:
            # The mean of a noisy value that is never let below zero.
            z = values / noise
            slope = ndtr(z)
            values = values * slope + noise * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)

        def derive() -> Array:
            rows = np.empty((*shape.shape, len(x)))
            np.multiply(self.camera.record(profile.derive()), self.unit * x[n], out=rows[..., :n])
            rows[..., n], rows[..., n + 1 :] = shape, self.backdrop
            return rows if slope is None else rows * slope[..., None]

        return Prediction(values, x[n] * shape, derive)

    @property
    def problem(self) -> Problem:
        picture = self.scene.picture
        return Problem(self.predict, picture.values, self.scene.cloud.floor, picture.error)

    def priors(self, more: ArrayLike = (), *, thorough: bool = True) -> Priors:
        """`more` are the standard deviations of parameters beyond the trial's own."""
        extra = np.r_[self.model.edge_sizes, _GAIN_SIZE, np.ones(self.backdrop.shape[-1]), more]
        return self.model.basis.priors(extra, thorough=thorough)

    def at(self, x: Array, noise: GridNoise) -> "Trial":
        return replace(self, fit=FieldFit(x, self.predict(x), noise))

    def refined(self, rounds: int, *, thorough: bool) -> "Trial":
        assert self.fit is not None
        trial, fit = self, self.fit
        # A round takes long on an image, so there a settled fit is left as it is.
        hurried = fit.settled and len(self.scene.blur) > 1
        if hurried and not thorough:
            return self
        if fit.posterior and (model := self.model.renewed(fit.x)) is not self.model:
            trial = replace(self, model=model)
            fit = replace(fit, prediction=trial.predict(fit.x))
        priors = trial.priors(thorough=thorough)
        return replace(
            trial, fit=refine(trial.problem, priors, fit, rounds=rounds, hurried=hurried)
        )

    @cached_property
    def misfit(self) -> tuple[Check, ...]:
        assert self.fit is not None
        return misfit(self.fit, self.problem, self.scene.cloud.noise)

    @property
    def lost_memory(self) -> bool:
        """Whether the noise was allowed to be correlated, and turned out not to be."""
        return bool(self.fit and self.fit.noise.memory and not self.fit.noise.correlated)

    @property
    def log_evidence(self) -> float:
        return self.fit.log_evidence + self.model.log_odds if self.fit else -np.inf


def contenders(
    scenes: list[Scene], resolution: tuple[int, int], progress: Progress, *, walled: bool
) -> list[Trial]:
    """A finished fit for each state and kind of noise that the data allow, the best first."""
    trials: list[Trial] = []
    for index, scene in enumerate(scenes):
        stage, camera = scene.staged(*resolution)
        for model in scene.law.models(stage):
            progress("Finding the state", 0.1 + 0.4 * index / len(scenes))
            trials += _begun(scene, model, camera)
            if walled and not _ends_softly(trials):
                density = scene.cloud.smooth ** (1 + scene.picture.signed)
                for other in scene.law.with_walls(model, density):
                    trials += _begun(scene, other, camera)
    if not trials:
        raise HamfitError(
            "No stationary state resembles this density. Check the regime and the column."
        )
    for step, (rounds, thorough, lag) in enumerate(_STEPS):
        progress("Fitting the potential", 0.5 + 0.2 * step)
        best = {
            t.model.family: t.log_evidence for t in sorted(trials, key=lambda t: t.log_evidence)
        }
        hopeful = [
            t for t in trials if t.log_evidence > best[t.model.family] - _HOPELESS * (2 - step)
        ]
        lead = max(t.log_evidence for t in hopeful) - lag
        hopeful = [t for t in hopeful if not t.model.walled or t.log_evidence > lead]
        if len(scenes[0].blur) == 1:
            hopeful = [t for t in hopeful if not t.lost_memory] or hopeful
        trials = [trial.refined(rounds, thorough=thorough) for trial in hopeful]
    # A steep trap often looks a little more like a wall. That wall only widens the band.
    picture = scenes[0].picture
    margin = _DECISIVE[2 if len(picture.axes) > 1 else picture.exposure is not None]
    return sorted(trials, key=lambda t: margin * t.model.walled - t.log_evidence)


def _stretched(box: Box, factor: float, picture: Picture) -> Box:
    """About its centre, but not beyond the window."""
    ends = np.array(box) + (factor - 1) * np.diff(box) * [-0.5, 0.5] * (1 + picture.radial)
    return tuple(
        tuple(np.clip(pair, *x[[0, -1]])) for pair, x in zip(ends, picture.axes, strict=True)
    )


def _ends_softly(trials: list[Trial]) -> bool:
    """Fringes make an image's cloud seem to end abruptly, but not the model fitted to it."""
    best = max(trials, key=lambda t: t.log_evidence, default=None)
    if best is None or best.fit is None or best.model.walled or len(best.scene.blur) == 1:
        return False
    picture = best.scene.picture
    signal = best.fit.prediction.signal / (1 if picture.exposure is None else picture.exposure)
    return not best.scene.law.with_walls(best.model, np.nan_to_num(signal) ** (1 + picture.signed))


def is_computed(noise: Array, cloud: Cloud) -> bool:
    """Whether the noise is hardly above the least that is believed."""
    return bool(np.median(noise / cloud.floor) < 1.5)


def backdrop(scene: Scene, picture: Picture) -> Array:
    """An offset and a tilt along each axis, scaled to unit priors."""
    tilts = ramps(picture.axes, scene.picture.axes) * scene.cloud.tilts
    offset = np.full((*picture.values.shape, 1), scene.cloud.background_sd)
    exposure = 1 if picture.exposure is None else picture.exposure[..., None]
    return np.concatenate([offset, tilts], axis=-1) * exposure * (scene.background is None)


def _begun(scene: Scene, model: Forward, camera: Camera) -> list[Trial]:
    """A rough fit for each variant of the model and each kind of noise."""
    picture, cloud = scene.picture, scene.cloud
    start = model.start()
    shape = camera.record(model.solve(start).density)
    if not np.isfinite(shape).all() or not shape.any():
        return []
    signal = cloud.smooth * (1 if picture.exposure is None else picture.exposure)
    unit = float(np.linalg.norm(signal) / np.linalg.norm(shape))
    trial = Trial(scene, model, camera, backdrop(scene, picture), unit)
    rest = np.r_[1, cloud.background / cloud.background_sd, [cloud.tilted] * len(cloud.tilts)]
    starts = [(variant, np.r_[x, rest]) for variant, x in model.variants(start)]
    sd = np.maximum(cloud.noise, _FIRST_NOISE * cloud.floor / cloud.floor.max())
    sd = np.where(np.isnan(picture.values) | cloud.spikes, np.inf, sd)
    memory = (_FIRST_MEMORY[sd.ndim - 1],) * sd.ndim
    noises = [GridNoise(sd, (0.0,) * sd.ndim)]
    if cloud.scatter > _SLOW_SCATTER * np.median(sd):
        noises = [GridNoise(np.maximum(sd, cloud.scatter), memory)]
    if sd.ndim == 1:
        # With few points, a fit that begins by taking slow noise for signal never lets go of it.
        noises = [GridNoise(sd), GridNoise(np.maximum(2 * sd, cloud.scatter), memory)]
    if len(starts) > 1 and is_computed(cloud.noise, cloud):
        # A computed density has no noise, and its smooth residuals would pass for a slow kind.
        noises = noises[:1]
    return [
        replace(trial, model=copy(variant)).at(x, noise).refined(2, thorough=False)
        for (variant, x), noise in product(starts, noises)
    ]
