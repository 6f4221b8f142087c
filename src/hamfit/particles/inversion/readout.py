"""Read the potential, its band and the rebuilt data off one finished fit."""

from dataclasses import replace

import numpy as np
from scipy import ndimage, sparse

from hamfit.core.arrays import Array
from hamfit.core.grids import point_volumes
from hamfit.fitting.drift import allowing_for_drift
from hamfit.fitting.field_fit import loosened
from hamfit.fitting.prior_averaging import Posterior
from hamfit.particles.imaging.camera import camera_for
from hamfit.particles.inversion.bands import banded, within
from hamfit.particles.inversion.measured import Scene, Trial, backdrop, is_computed
from hamfit.particles.inversion.regions import core_of, resampled
from hamfit.particles.regimes.law import Reading
from hamfit.particles.regimes.local import LocalDensity


def read_off(trial: Trial, *, with_drift: bool) -> Reading:
    assert trial.fit is not None and trial.fit.posterior is not None
    scene, model, fit, posterior = trial.scene, trial.model, trial.fit, trial.fit.posterior
    if with_drift and _may_drift(trial):
        posterior = allowing_for_drift(trial.problem, fit, scene.picture.axes, trial.priors)
    if isinstance(model, LocalDensity):
        posterior = _with_quartic_terms(trial, posterior, model.gas.anharmonicity)
    picture, basis, n = scene.original, model.basis, trial.n_model
    axes = picture.axes
    profile = model.solve(fit.x[:n], axes)
    density = profile.density ** (1 + picture.signed) * within(basis, axes)
    core = core_of(density, picture)
    shown = model.shown(posterior)
    found = banded("likelihood", basis, model.energy, shown, axes, density, core)
    if len(axes) == 1 and not np.ndim(model.reference(model.mesh.axes)):
        # A known part of the potential already holds its kinks.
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
    found = replace(
        found,
        potential=found.potential + model.reference(off_centre),
        rebuilt=signal + backdrop(scene, picture) @ fit.x[n + 1 :],
        noise=point_noise(scene, fit.noise.sd),
        level=profile.level + model.energy * shift,
        background=background if scene.background is None else None,
        warnings=_noise_warnings(trial),
    )
    return Reading(model, posterior.mean, model.completed(found, fit.x[:n], posterior))


def _with_quartic_terms(trial: Trial, posterior: Posterior, unseen: float) -> Posterior:
    """The evidence prefers waves to cubic and quartic terms, and waves fall short in faint wings.

    So terms as large as all that is not harmonic get even odds. `unseen` ones only widen the band.
    """
    assert trial.fit is not None
    degrees = trial.model.basis.degrees
    seen = np.linalg.norm(posterior.mean[: len(degrees)][degrees > 2])
    terms = np.pad(np.isin(degrees, (3, 4)), (0, len(posterior.mean) - len(degrees)))
    shift, spread = loosened(trial.problem, trial.fit, seen * terms)
    mean, band = posterior.mean + shift / 2, spread / 2 + np.outer(shift, shift) / 4
    if unseen:
        shift, spread = loosened(trial.problem, trial.fit, unseen * terms)
        miss = posterior.mean + shift - mean
        band = spread + np.outer(miss, miss)
    return replace(posterior, mean=mean, band=posterior.band + band)


def _may_drift(trial: Trial) -> bool:
    """Not if the background was stated, or the data were computed, or some bins count nothing."""
    assert trial.fit is not None
    scene, picture = trial.scene, trial.scene.picture
    computed = is_computed(trial.fit.noise.sd, scene.cloud)
    dark = picture.exposure is not None and np.nanmin(picture.values) == 0
    return scene.background is None and not computed and not dark


def point_noise(scene: Scene, sd: Array) -> Array:
    """The noise of the data as they came, before any binning."""
    sd = np.where(np.isfinite(sd), sd, ndimage.minimum_filter(sd, 5))
    sd = np.where(np.isfinite(sd), sd, np.median(sd[np.isfinite(sd)]))
    per_bin = np.prod([gather.nnz / gather.shape[0] for gather in scene.gathers])
    return np.sqrt(per_bin) * resampled(scene.picture.axes, sd, scene.original.axes)


def _noise_warnings(trial: Trial) -> tuple[str, ...]:
    assert trial.fit is not None
    noise, warnings = trial.fit.noise, []
    if noise.correlated:
        warnings.append(
            "Neighbouring points share their noise, and the band allows for it. If the data were "
            "smoothed, fit them raw, or pass the smoothing's width as `blur`."
        )
    if n_wild := int((np.isinf(noise.sd) & np.isfinite(trial.scene.picture.values)).sum()):
        warnings.append(f"Left out {n_wild} wild point{'s' * (n_wild > 1)}.")
    return tuple(warnings)
