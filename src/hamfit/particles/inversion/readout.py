"""Read the potential, its band and the rebuilt data off one finished fit."""

from copy import copy
from dataclasses import replace

import numpy as np
from scipy import ndimage, sparse
from scipy.linalg import eigvalsh

from hamfit.core.arrays import Array
from hamfit.core.grids import point_volumes
from hamfit.fitting.drift import allowing_for_drift
from hamfit.fitting.prior_averaging import Posterior
from hamfit.particles.imaging.camera import camera_for
from hamfit.particles.inversion.bands import banded, within
from hamfit.particles.inversion.measured import Trial, backdrop
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import core_of
from hamfit.particles.inversion.walls import Walled
from hamfit.particles.regimes import forward


def read_off(trial: Trial, *, with_drift: bool) -> Inversion:
    assert trial.fit is not None and trial.fit.posterior is not None
    scene, model, fit, posterior = trial.scene, trial.model, trial.fit, trial.fit.posterior
    if with_drift and _may_drift(trial):
        posterior = allowing_for_drift(trial.problem, fit, scene.picture.axes, trial.priors)
    picture, basis, n = scene.original, model.basis, trial.n_model
    axes = picture.axes
    profile = model.solve(fit.x[:n], axes)
    density = profile.density ** (1 + picture.signed) * within(basis, axes)
    core = core_of(density, picture)
    shown, faults = _without_cusp_error(trial, posterior)
    found = banded("likelihood", basis, model.energy, shown, axes, density, core)
    if len(axes) == 1 and not scene.physics.electrons:
        missing = model.energy * basis.unresolved(axes[0], shown.mean)
        found = replace(found, error=np.hypot(found.error, missing))

    every = [sparse.eye_array(len(axis), format="csr") for axis in axes]
    n_nodes = model.mesh.lines[0].n
    camera = camera_for(picture, every, picture.exposure, basis.domain, scene.blur, n_nodes)
    signal = trial.unit * fit.x[n] * camera.record(model.solve(fit.x[:n], camera.axes).density)
    # The level was found in the best fit, and the potential shown is the posterior's mean.
    mass = density * point_volumes(axes, picture.radial)
    shift = basis.sums(axes, mass / mass.sum()) @ (posterior.mean - fit.x)[: basis.size]
    off_centre = (np.maximum(axes[0], 1e-9 * axes[0][-1]),) if picture.radial else axes
    size = scene.cloud.background_sd
    background = size * posterior.mean[n + 1], size * np.sqrt(posterior.band[n + 1, n + 1])
    return replace(
        found,
        potential=found.potential + model.reference(off_centre),
        rebuilt=signal + backdrop(scene, picture) @ fit.x[n + 1 :],
        noise=_point_noise(trial),
        level=profile.level + model.energy * shift,
        state=state_index(trial),
        background=background if scene.background is None else None,
        flawless=_flawless(trial),
        walls=_walls(trial, posterior),
        faults=faults,
        warnings=_noise_warnings(trial),
    )


def _may_drift(trial: Trial) -> bool:
    """Not if the background was stated, or the data were computed, or some bins count nothing."""
    assert trial.fit is not None
    scene, picture = trial.scene, trial.scene.picture
    computed = np.median(trial.fit.noise.sd / scene.cloud.floor) < 1.5
    dark = picture.exposure is not None and np.nanmin(picture.values) == 0
    return scene.background is None and not computed and not dark


def _flawless(trial: Trial) -> Array | None:
    assert trial.fit is not None
    if not isinstance(trial.model, forward.KohnSham) or not trial.n_flaws:
        return None
    model, x = copy(trial.model), trial.fit.x[: trial.model.basis.size]
    model.flaws = ()
    return model.solve(x, trial.scene.original.axes).density


def _walls(trial: Trial, posterior: Posterior) -> dict[int, tuple[float, float]]:
    model, n = trial.model, trial.n_model
    if not isinstance(model, Walled):
        return {}
    errors = model.reach * np.sqrt(np.diag(posterior.band)[n - len(model.sides) : n])
    places = model.walls(posterior.mean[:n])
    return {side: (places[side], error) for side, error in zip(places, errors, strict=True)}


def _without_cusp_error(trial: Trial, posterior: Posterior) -> tuple[Posterior, tuple[str, ...]]:
    """A density from a grid solver has a slightly wrong cusp, which the fit takes up as 1/r.

    With the charge stated, that term is the solver's error and no part of the potential.
    """
    physics, basis = trial.scene.physics, trial.model.basis
    if not physics.charge_stated:
        return posterior, ()
    last, size = basis.size - 1, trial.model.energy * basis.coulomb_reach
    excess, doubt = -size * posterior.mean[last], size * np.sqrt(posterior.band[last, last])
    kept = np.arange(len(posterior.mean)) != last
    shown = replace(
        posterior, mean=posterior.mean * kept, band=posterior.band * np.outer(kept, kept)
    )
    if abs(excess) < 0.02 * physics.charge + 3 * doubt:
        return shown, ()
    return shown, (
        f"The density's cusp is that of a nuclear charge of {physics.charge + excess:.2f}, not "
        f"{physics.charge:g}. Check --nuclear-charge.",
    )


def _point_noise(trial: Trial) -> Array:
    """The noise of the data as they came, before any binning."""
    assert trial.fit is not None
    scene, sd = trial.scene, trial.fit.noise.sd
    sd = np.where(np.isfinite(sd), sd, ndimage.minimum_filter(sd, 5))
    sd = np.where(np.isfinite(sd), sd, np.median(sd[np.isfinite(sd)]))
    per_bin = np.prod([gather.nnz / gather.shape[0] for gather in scene.gathers])
    return np.sqrt(per_bin) * forward.resampled(scene.picture.axes, sd, scene.original.axes)


def _noise_warnings(trial: Trial) -> tuple[str, ...]:
    assert trial.fit is not None
    noise, warnings = trial.fit.noise, []
    if noise.correlated:
        warnings.append(
            "Neighbouring points share their noise, and the band allows for it. If the data were "
            "smoothed, fit them raw, or pass the smoothing's width as --blur."
        )
    if n_wild := int((np.isinf(noise.sd) & np.isfinite(trial.scene.picture.values)).sum()):
        warnings.append(f"Left out {n_wild} wild point{'s' * (n_wild > 1)}.")
    return tuple(warnings)


def state_index(trial: Trial) -> int | None:
    model = trial.model
    if not isinstance(model, forward.OneOrbital) or not trial.scene.physics.may_have_nodes:
        return None
    assert trial.fit is not None
    if len(model.axes) == 1:
        return model.n_nodes
    if np.ptp(np.sign(model.state[np.abs(model.state) > 0.05 * np.abs(model.state).max()])) == 0:
        return 0
    x = trial.fit.x[: trial.n_model]
    level, potential = model.solve(x).level, model.columns @ x[: model.columns.shape[1]]
    potential = np.where(model.beyond, np.maximum(potential, level), potential)
    return int(np.argmin(np.abs(eigvalsh(model.mesh.kinetic + np.diag(potential)) - level)))
