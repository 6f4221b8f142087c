"""Noisy densities: a likelihood fit through a forward solver, averaged over smoothness priors."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import ndtr

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.grids import cell_edges, point_volumes
from hamfit.core.progress import Progress
from hamfit.fitting.field_fit import FieldFit, Prediction, Problem, refine
from hamfit.fitting.grid_noise import GridNoise
from hamfit.fitting.prior_averaging import Priors
from hamfit.particles.imaging.camera import Camera, camera_for, reduced
from hamfit.particles.imaging.cloud import Cloud, Picture, ramps, survey
from hamfit.particles.inversion.nodes import sign_patterns
from hamfit.particles.inversion.problem import Physics
from hamfit.particles.inversion.walls import Walled, Walls, between_walls, possible_walls
from hamfit.particles.numerics.basis import Basis, Box
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.regimes import forward

# Waves in the potential and nodes in the solver along one axis, by dimension, in rising order.
RESOLUTIONS: tuple[tuple[tuple[int, int], ...], ...] = (
    ((64, 108), (120, 184), (200, 300)),
    ((24, 42), (34, 54)),
    ((8, 15),),
)
_HOPELESS = 25.0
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
    physics: Physics
    blur: Array
    background: float | None

    @classmethod
    def readings(
        cls, original: Picture, physics: Physics, blur: Array, background: float | None
    ) -> list["Scene"]:
        """One scene, or two if what looks like a background may be cloud."""
        cloud = survey(original, pedestal=background is None)
        support = survey(original, pedestal=False).support if cloud.doubtful else cloud.support
        picture, gathers = reduced(original, support)
        if picture.values.shape != original.values.shape:
            cloud = survey(picture, pedestal=background is None)
        clouds = [cloud, survey(picture, pedestal=False)] if cloud.doubtful else [cloud]
        return [cls(original, picture, gathers, each, physics, blur, background) for each in clouds]

    def lines(self, n_nodes: int) -> tuple[Line, ...]:
        """The solver's domain: the support and a margin, but no more than the window shows."""
        picture, lines = self.original, []
        for axis, (low, high), blur in zip(
            picture.axes, self.cloud.support, self.blur, strict=True
        ):
            margin = (0.22, 0.12, 0.06)[len(self.blur) - 1] * (high - low) * (1 + picture.radial)
            low, high = low - margin, high + margin
            window = (axis if picture.exposure is None else cell_edges(axis))[[0, -1]]
            first, last = window + 3 * blur * np.array([-1, 1])
            ends = (bool(low < first), bool(high > last))
            if self.physics.one_orbital:
                low, high = max(low, first), min(high, last)
            else:
                ends = (False, False)
            if picture.radial:
                low, ends = 0.0, (False, ends[1])
            lines.append(Line(low, high, n_nodes, ends, even=not picture.radial))
        return tuple(lines)


@dataclass(frozen=True)
class Trial:
    """One forward model with its camera. Parameters: the model's, then gain, then background."""

    scene: Scene
    model: forward.Forward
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
        extra = np.r_[self.model.edge_sizes, 30, np.ones(self.backdrop.shape[-1]), more]
        return self.model.basis.priors(extra, thorough=thorough)

    def refined(self, rounds: int, *, thorough: bool) -> "Trial":
        assert self.fit is not None
        trial, fit = self, self.fit
        if isinstance(self.model, forward.KohnSham) and self.n_flaws and fit.posterior:
            # A solver's flaws depend on the potential, which is now better known.
            grid, x = self.scene.original.axes[0], fit.x[: self.model.basis.size]
            same = [m for m in self.model.as_computed_on(grid, x) if len(m.flaws) == self.n_flaws]
            trial = replace(self, model=same[0])
            fit = replace(fit, prediction=trial.predict(fit.x))
        priors = trial.priors(thorough=thorough)
        return replace(trial, fit=refine(trial.problem, priors, fit, rounds=rounds))

    @property
    def lost_memory(self) -> bool:
        """Whether the noise was allowed to be correlated, and turned out not to be."""
        return bool(self.fit and self.fit.noise.memory and not self.fit.noise.correlated)

    @property
    def n_flaws(self) -> int:
        return len(self.model.flaws) if isinstance(self.model, forward.KohnSham) else 0

    @property
    def log_evidence(self) -> float:
        """With odds that lean to fewer nodes, no walls and a flawless solver, for close calls."""
        nodes = self.model.n_nodes if isinstance(self.model, forward.OneOrbital) else 0
        walled = isinstance(self.model, Walled)
        cost = 1.5 * min(nodes, 2) + min(self.n_flaws, 3) ** 2 + 3 * walled
        return self.fit.log_evidence - cost if self.fit else -np.inf


def contenders(
    scenes: list[Scene],
    resolution: tuple[int, int],
    progress: Progress,
    *,
    quantum_gas: bool,
    walled: bool,
) -> list[Trial]:
    """A finished fit for each state and kind of noise that the data allow, the best first."""
    starts = [
        (scene, *pair)
        for scene in scenes
        for pair in product(_guesses(scene), _walls(scene) if walled else [{}])
    ]
    trials: list[Trial] = []
    for index, start in enumerate(starts):
        progress("Finding the state", 0.1 + 0.4 * index / len(starts))
        if start[2] and trials and _is_soft_image(max(trials, key=lambda t: t.log_evidence)):
            continue
        trials += [t.refined(2, thorough=False) for t in _begun(*start, resolution, quantum_gas)]
    if not trials:
        raise HamfitError(
            "No stationary state resembles this density. Check the regime and the column."
        )
    for stage, (rounds, thorough) in enumerate([(8, False), (4, True)]):
        progress("Fitting the potential", 0.5 + 0.2 * stage)
        # Only a finished fit can tell a solver's flaws from the potential.
        best = {t.n_flaws: t.log_evidence for t in sorted(trials, key=lambda t: t.log_evidence)}
        hopeful = [t for t in trials if t.log_evidence > best[t.n_flaws] - _HOPELESS * (2 - stage)]
        # A wall beyond the cloud fits about as well as none. A real one soon leads.
        lead = max(t.log_evidence for t in hopeful) - (4, 1)[stage]
        hopeful = [t for t in hopeful if not isinstance(t.model, Walled) or t.log_evidence > lead]
        if len(scenes[0].blur) == 1:
            hopeful = [t for t in hopeful if not t.lost_memory] or hopeful
        trials = [trial.refined(rounds, thorough=thorough) for trial in hopeful]
    # A steep trap often looks a little more like a wall. That wall only widens the band.
    picture = scenes[0].picture
    margin = _DECISIVE[2 if len(picture.axes) > 1 else picture.exposure is not None]
    return sorted(trials, key=lambda t: margin * isinstance(t.model, Walled) - t.log_evidence)


def _guesses(scene: Scene) -> list[Array]:
    cloud, physics = scene.cloud, scene.physics
    if scene.picture.signed:
        return [cloud.smooth]
    root = np.sqrt(np.maximum(cloud.smooth, 0))
    if not physics.may_have_nodes:
        return [root]
    return [root * signs for signs in sign_patterns(cloud, bool(scene.blur.any()), physics.state)]


def _walls(scene: Scene) -> list[Walls]:
    picture, physics = scene.picture, scene.physics
    if len(picture.axes) > 2 or physics.thomas_fermi or physics.charge or not physics.one_orbital:
        return [{}]
    density = scene.cloud.smooth ** (1 + picture.signed)
    return [{}, *possible_walls(picture.axes, density, picture.radial, bool(physics.interaction))]


def _is_soft_image(trial: Trial) -> bool:
    """Fringes make an image's cloud seem to end abruptly, but not the model fitted to it."""
    picture = trial.scene.picture
    if len(picture.axes) == 1 or trial.fit is None or isinstance(trial.model, Walled):
        return False
    signal = trial.fit.prediction.signal / (1 if picture.exposure is None else picture.exposure)
    density = np.nan_to_num(signal) ** (1 + picture.signed)
    return not possible_walls(picture.axes, density, False, bool(trial.scene.physics.interaction))


def backdrop(scene: Scene, picture: Picture) -> Array:
    """An offset and a tilt along each axis, scaled to unit priors."""
    tilts = ramps(picture.axes, scene.picture.axes) * scene.cloud.tilts
    offset = np.full((*picture.values.shape, 1), scene.cloud.background_sd)
    exposure = 1 if picture.exposure is None else picture.exposure[..., None]
    return np.concatenate([offset, tilts], axis=-1) * exposure * (scene.background is None)


def _begun(
    scene: Scene, guess: Array, walls: Walls, resolution: tuple[int, int], quantum_gas: bool
) -> list[Trial]:
    picture, cloud = scene.picture, scene.cloud
    n_waves, n_nodes = resolution
    mesh = Mesh(scene.lines(n_nodes), picture.radial)
    domain = tuple((line.low, line.high) for line in mesh.lines)
    camera = camera_for(
        scene.original, scene.gathers, picture.exposure, domain, scene.blur, n_nodes
    )
    if walls:
        mesh = between_walls(mesh, walls)
    model = _model(scene, mesh, _basis(scene, domain, n_waves), camera, guess, quantum_gas)
    if walls:
        model = Walled(**vars(model), sides=tuple(walls))
    start = model.start()
    shape = camera.record(model.solve(start).density)
    if not np.isfinite(shape).all() or not shape.any():
        return []
    signal = cloud.smooth * (1 if picture.exposure is None else picture.exposure)
    unit = float(np.linalg.norm(signal) / np.linalg.norm(shape))
    trial = Trial(scene, model, camera, backdrop(scene, picture), unit)
    rest = np.r_[1, cloud.background / cloud.background_sd, [cloud.tilted] * len(cloud.tilts)]
    starts = [(model, np.r_[start, rest])]
    if isinstance(model, forward.KohnSham) and scene.physics.charge and picture.exposure is None:
        flawed = model.as_computed_on(scene.original.axes[0], start)
        starts += [(each, np.r_[start, 0 * each.edge_sizes, rest]) for each in flawed]
    # Precise data are approached through a looser fit, whose valley is less narrow.
    sd = np.maximum(cloud.noise, 1e-3 * cloud.floor / cloud.floor.max())
    sd = np.where(np.isnan(picture.values) | cloud.spikes, np.inf, sd)
    noises = [GridNoise(sd, (0.0,) * sd.ndim)]
    if cloud.scatter > 1.5 * np.median(sd):
        noises = [GridNoise(np.maximum(sd, cloud.scatter), (0.7,) * sd.ndim)]
    if sd.ndim == 1:
        # With few points, a fit that begins by taking slow noise for signal never lets go of it.
        noises = [GridNoise(sd), GridNoise(np.maximum(2 * sd, cloud.scatter), (0.8,))]
    if len(starts) > 1 and np.median(cloud.noise / cloud.floor) < 1.5:
        # A computed density has no noise, and its smooth residuals would pass for a slow kind.
        noises = noises[:1]
    trials = []
    for (variant, x), noise in product(starts, noises):
        each = replace(trial, model=copy(variant))
        trials.append(replace(each, fit=FieldFit(x, each.predict(x), noise)))
    return trials


def _basis(scene: Scene, domain: Box, n_waves: int) -> Basis:
    core, charge = scene.cloud.core, scene.physics.charge
    if not scene.picture.radial:
        return Basis(core, domain, n_waves)
    core = ((0.0, core[0][1]),)
    if charge:
        return Basis(core, domain, n_waves, partial(_shell_coordinate, 0.3 / charge), coulomb=True)
    return Basis(core, domain, n_waves, coulomb=scene.physics.may_have_nodes)


def _shell_coordinate(radius: float, r: Array) -> Array:
    return np.log1p(r / radius)


def _model(
    scene: Scene, mesh: Mesh, basis: Basis, camera: Camera, guess: Array, quantum_gas: bool
) -> forward.Forward:
    physics, picture, cloud = scene.physics, scene.picture, scene.cloud
    roughness = float(np.clip(np.max(cloud.noise), 5e-3, 0.1))
    rough = forward.resampled(picture.axes, guess, mesh.axes).ravel()
    shared = mesh, basis, camera.axes
    if physics.thermal_energy is not None:
        gas = forward.ThermalLevels if quantum_gas else forward.Boltzmann
        return gas(*shared, physics.thermal_energy, rough, roughness)
    energy = _kinetic_scale(picture, guess)
    if physics.interaction:
        peak = (rough**2).max() / (rough**2 @ mesh.volumes)
        energy += abs(float(physics.interaction(np.array([peak]))[0][0])) / 3
    given = *shared, energy, rough, roughness
    if physics.thomas_fermi:
        return forward.ThomasFermi(*given, physics.interaction)
    if physics.electrons and physics.known and not physics.one_orbital:
        return forward.KohnSham(*given, physics.electrons, physics.known)
    return forward.OneOrbital(*given, physics.interaction, picture.signed, physics.known)


def _kinetic_scale(picture: Picture, psi: Array) -> float:
    """Twice the kinetic energy per axis, but no less than that of a box as wide as the window."""
    volumes = point_volumes(picture.axes, picture.radial) * (psi != 0)
    slopes = sum(np.gradient(psi, axis, axis=i) ** 2 for i, axis in enumerate(picture.axes))
    energy = (slopes * volumes).sum() / (psi**2 * volumes).sum() / (psi.ndim + 2 * picture.radial)
    return float(max(energy, 1 / max(np.ptp(axis) for axis in picture.axes) ** 2))
