"""Run the likelihood fit at a resolution that the data accept, and combine its rivals."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.progress import Progress
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.measured import RESOLUTIONS, Scene, Trial, contenders
from hamfit.particles.inversion.misfit import misfit
from hamfit.particles.inversion.problem import Inversion, Physics
from hamfit.particles.inversion.readout import read_off, state_index
from hamfit.particles.inversion.regions import core_of
from hamfit.particles.inversion.walls import Walled, cuts_corners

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
        walled = best is None or isinstance(best[0][0].model, Walled)
        trials = contenders(scenes, resolution, progress, quantum_gas=quantum_gas, walled=walled)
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
    if len(picture.axes) == 2 and any(
        cuts_corners(picture.axes, inversion.density, t.model.walls(t.fit.x[: t.n_model]))
        for t in trials
        if isinstance(t.model, Walled) and t.fit
    ):
        faults.append(
            "The cloud ends at a hard wall that is curved or slanted, and the fit rounds it into "
            "a slope. Only walls along the axes are fitted. Crop the image to the inside, and "
            "state --background."
        )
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


def _of_stated_state(trials: list[Trial], stated: int | None) -> list[Trial]:
    """The stated state settles a close call. It does not overrule the data."""
    close = [t for t in trials if t.log_evidence > trials[0].log_evidence - 12]
    if stated is None:
        return close
    return [trial for trial in close if state_index(trial) == stated] or close


def _combined(trials: list[Trial]) -> Inversion:
    """The best fit, with a band that also reaches the other states as far as they are likely."""
    logs = np.array([trial.log_evidence for trial in trials])
    weights = softmax(logs / 2)
    found = [
        read_off(t, with_drift=w > 0.2 * weights[0]) for t, w in zip(trials, weights, strict=True)
    ]
    best, reach = found[0], 1.0
    if trials[0].scene.physics.charge_stated and len(trials) > 1:
        # A solver's flaw and a slightly wrong cusp fit equally well. Kato's condition decides.
        cusps = [_stray_charge(trial) for trial in trials]
        best = found[np.argmax(logs - 3 * np.log(np.abs(cusps) + 1e-12))]
        # It can decide wrongly, so the band reaches well past the loser.
        reach = 1.5
    core = core_of(best.density, trials[0].scene.original)
    variance, warnings = np.zeros(()), []
    for other, weight in zip(found, weights, strict=True):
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
