"""Run the likelihood fit at a resolution that the data accept, and read the potential off it."""

from copy import copy
from dataclasses import replace

import numpy as np
from scipy import ndimage, sparse
from scipy.linalg import eigvalsh
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.grids import outer
from hamfit.core.progress import Progress
from hamfit.fitting.drift import allowing_for_drift
from hamfit.fitting.prior_averaging import Posterior
from hamfit.particles import forward
from hamfit.particles.bands import banded, within
from hamfit.particles.camera import camera_for
from hamfit.particles.cloud import Picture
from hamfit.particles.inversion import Inversion, Physics
from hamfit.particles.measured import RESOLUTIONS, Scene, Trial, backdrop, contenders
from hamfit.particles.misfit import misfit
from hamfit.particles.regions import core_of
from hamfit.particles.walls import Walled

# Below this ħω/kT the sum over levels differs from the classical density by under 0.1%.
_CLASSICAL = 0.1


def fit_picture(
    picture: Picture, physics: Physics, blur: Array, background: float | None, progress: Progress
) -> Inversion:
    """`picture` has had any stated `background` taken off."""
    scenes = Scene.readings(picture, physics, blur, background)
    resolutions = RESOLUTIONS[len(picture.axes) - 1]
    spacing = _level_spacing(scenes[0])
    quantum_gas = spacing > _CLASSICAL and len(picture.axes) == 1 and not picture.radial
    if quantum_gas or not (picture.radial or physics.one_orbital or physics.thermal_energy):
        resolutions = tuple((n_waves, n_nodes + 80) for n_waves, n_nodes in resolutions)
    best: tuple[list[Trial], str] | None = None
    for resolution in resolutions:
        trials = contenders(scenes, resolution, progress, quantum_gas=quantum_gas)
        fit, basis = trials[0].fit, trials[0].model.basis
        assert fit is not None and fit.posterior is not None
        fault = misfit(fit, trials[0].problem, scenes[0].cloud.noise)
        if best and fault and (not best[1] or fit.log_evidence < best[0][0].log_evidence + 5):
            break
        best = trials, fault
        if not fault and (resolution != resolutions[0] or not basis.is_strained(fit.posterior)):
            break
    assert best is not None
    trials, fault = best
    progress("Working out the band", 0.9)
    inversion = _combined(_of_stated_state(trials, physics.state))
    faults = [*inversion.faults, *[fault] * bool(fault)]
    if spacing > 4 * _CLASSICAL and not quantum_gas:
        faults.append(
            f"The gas is too cold for the classical formula: ħω/kT is about {spacing:.2g}. "
            "Levels are summed in 1D only; fit a profile along each axis."
        )
    return replace(inversion, faults=tuple(faults))


def _level_spacing(scene: Scene) -> float:
    """ħω/kT of the harmonic trap in which a classical gas has gradients like these."""
    if scene.physics.thermal_energy is None:
        return 0.0
    root, axes = np.sqrt(np.maximum(scene.cloud.smooth, 0)), scene.picture.axes
    clear = root**2 > 0.1 * root.max() ** 2
    steepest = max(
        (np.gradient(root, axis, axis=i)[clear] ** 2).sum() for i, axis in enumerate(axes)
    )
    return float(2.2 * np.sqrt(steepest / (root[clear] ** 2).sum() / scene.physics.thermal_energy))


def _state_index(trial: Trial) -> int | None:
    model = trial.model
    if not isinstance(model, forward.OneOrbital) or not trial.scene.physics.may_have_nodes:
        return None
    assert trial.fit is not None
    if len(model.axes) == 1:
        return model.n_nodes
    if np.ptp(np.sign(model.state[np.abs(model.state) > 0.05 * np.abs(model.state).max()])) == 0:
        return 0
    x = trial.fit.x[: trial.n_model]
    level, potential = model.solve(x).level, model.columns @ x
    potential = np.where(model.beyond, np.maximum(potential, level), potential)
    return int(np.argmin(np.abs(eigvalsh(model.mesh.kinetic + np.diag(potential)) - level)))


def _of_stated_state(trials: list[Trial], stated: int | None) -> list[Trial]:
    """The stated state settles a close call. It does not overrule the data."""
    close = [t for t in trials if t.log_evidence > trials[0].log_evidence - 12]
    if stated is None:
        return close
    return [trial for trial in close if _state_index(trial) == stated] or close


def _combined(trials: list[Trial]) -> Inversion:
    """The best fit, with a band that also reaches the other states as far as they are likely."""
    found = [_read_off(trial) for trial in trials]
    logs = np.array([trial.log_evidence for trial in trials])
    best, reach = found[0], 1.0
    if trials[0].scene.physics.charge_stated and len(trials) > 1:
        # A solver's flaw and a slightly wrong cusp fit equally well. Kato's condition decides.
        cusps = [_stray_charge(trial) for trial in trials]
        best = found[np.argmax(logs - 3 * np.log(np.abs(cusps) + 1e-12))]
        # It can decide wrongly, so the band reaches well past the loser.
        reach = 1.5
    core = core_of(best.density, trials[0].scene.original)
    variance, warnings = np.zeros(()), []
    for other, weight in zip(found, softmax(logs / 2), strict=True):
        shift = reach * (other.potential - best.potential)
        variance = variance + weight * (other.error**2 + (shift - shift[core].mean()) ** 2)
        if weight > 0.1 and other.state != best.state:
            warnings.append(
                f"State {other.state} fits nearly as well as state {best.state}, and the band "
                "allows for both. If you know which it is, pass --state."
            )
    return replace(best, error=np.sqrt(variance), warnings=(*best.warnings, *warnings))


def _stray_charge(trial: Trial) -> float:
    """The 1/r in the fitted part of an atom's potential, whichever functions make it up."""
    assert trial.fit is not None and trial.fit.posterior is not None
    (grid,), charge, basis = (
        trial.scene.original.axes,
        trial.scene.physics.charge,
        trial.model.basis,
    )
    first = grid[charge * grid >= 0.02][0]
    r = first + np.linspace(0, np.clip(8 * first, 0.3 / charge, 1 / charge), 30)
    potential = trial.model.energy * basis.combine((r,), trial.fit.posterior.mean[: basis.size])
    return float(np.polynomial.Polynomial.fit(r, r * potential, 4)(0))


def _read_off(trial: Trial) -> Inversion:
    assert trial.fit is not None and trial.fit.posterior is not None
    scene, model, fit, posterior = trial.scene, trial.model, trial.fit, trial.fit.posterior
    if _may_drift(trial):
        posterior = allowing_for_drift(trial.problem, fit, scene.picture.axes, trial.priors)
    picture, basis, n = scene.original, model.basis, trial.n_model
    axes = picture.axes
    profile = model.solve(fit.x[:n], axes)
    density = profile.density ** (1 + picture.signed) * within(basis, axes)
    core = core_of(density, picture)
    shown, faults = _without_cusp_error(trial, posterior)
    found = banded("likelihood", basis, model.energy, shown, axes, density, core)

    every = [sparse.eye_array(len(axis), format="csr") for axis in axes]
    n_nodes = model.mesh.lines[0].n
    camera = camera_for(picture, every, picture.exposure, basis.domain, scene.blur, n_nodes)
    signal = trial.unit * fit.x[n] * camera.record(model.solve(fit.x[:n], camera.axes).density)
    # The level was found in the best fit, and the potential shown is the posterior's mean.
    mass = density * outer([np.gradient(axis) * axis ** (2 * picture.radial) for axis in axes])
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
        state=_state_index(trial),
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
