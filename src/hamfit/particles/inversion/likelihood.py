"""Run the likelihood fit at a resolution that the data accept, and combine its rivals."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.progress import Progress
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.any_shape import fit_any_shape, is_hollow
from hamfit.particles.inversion.departures import departure, weighed
from hamfit.particles.inversion.measured import RESOLUTIONS, Scene, Trial, contenders
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.readout import read_off
from hamfit.particles.inversion.regions import core_of
from hamfit.particles.inversion.rivals import Rivals
from hamfit.particles.inversion.walls import curved_wall
from hamfit.particles.regimes.law import Law
from hamfit.particles.regimes.local import Gas

# The log evidence by which a finer fit must gain if it still misfits, and within which a rival
# enters the band.
_GAIN = 5.0
_CLOSE = 12.0
# The evidence of a linearised fit overstates the odds between two states, so its log is halved.
_TEMPERING = 2.0
# A rival with this share of the best one's weight is worth the time that a drift's average takes.
_WEIGHTY = 0.2


def fit_picture(
    picture: Picture,
    law: Law,
    blur: Array,
    background: float | None,
    progress: Progress,
    *,
    of_atoms: bool,
) -> Inversion:
    """`picture` is without any stated `background`. Clouds `of_atoms` have usual departures."""
    scenes = Scene.readings(picture, law, blur, background)
    gas = law.as_gas(scenes[0].look)

    def of_any_shape(gas: Gas) -> Inversion:
        scene = Scene.readings(picture, law, blur, background, coarse=False)[0]
        return fit_any_shape(scene, gas, progress, of_atoms=of_atoms)

    if gas and is_hollow(scenes[0].cloud.smooth):
        return of_any_shape(gas)
    coarsest, *finer = RESOLUTIONS[len(blur) - 1]
    trials = contenders(scenes, coarsest, progress, walled=True)
    rivals = Rivals(trials[0], gas) if gas and of_atoms else None
    if rivals:
        trials[0] = rivals.restarted(trials[0])
    # No finer fit would save a regime that a departure has beaten.
    if not (rivals and rivals.beat(trials[0])) and _wants_finer(trials[0]):
        if gas and len(blur) > 1 and not _fits(trials[0]):
            found = of_any_shape(gas)
            if all(check.passed or check.code == departure.code for check in found.checks):
                return found
        trials = _climbed(trials, scenes, finer, progress)
    progress("Working out the band", 0.9)
    found = _combined([t for t in trials if t.log_evidence > trials[0].log_evidence - _CLOSE])
    found = weighed(
        found, rivals.against(trials[0]) if rivals else [], core_of(found.density, picture)
    )
    found = replace(found, checks=(*found.checks, *trials[0].misfit))
    walls = [t.model.walls(t.fit.x[: t.n_model]) for t in trials if t.model.walled and t.fit]
    return found.checked([curved_wall], (picture.axes, found.density, walls))


def _fits(trial: Trial) -> bool:
    return all(check.passed for check in trial.misfit)


def _wants_finer(trial: Trial) -> bool:
    assert trial.fit is not None and trial.fit.posterior is not None
    return not _fits(trial) or trial.model.basis.is_strained(trial.fit.posterior)


def _climbed(
    trials: list[Trial], scenes: list[Scene], resolutions: list[tuple[int, int]], progress: Progress
) -> list[Trial]:
    """The fits at the first resolution that leaves only noise, or at the last that gains."""
    for resolution in resolutions:
        finer = contenders(scenes, resolution, progress, walled=trials[0].model.walled)
        if _fits(finer[0]):
            return finer
        if _fits(trials[0]) or finer[0].log_evidence < trials[0].log_evidence + _GAIN:
            break
        trials = finer
    return trials


def _combined(trials: list[Trial]) -> Inversion:
    """The best fit, with a band that also reaches the other states as far as they are likely."""
    logs = np.array([trial.log_evidence for trial in trials])
    weights = softmax(logs / _TEMPERING)
    fits = [
        read_off(t, with_drift=w > _WEIGHTY * weights[0])
        for t, w in zip(trials, weights, strict=True)
    ]
    chosen, weights = trials[0].scene.law.weighed(weights, fits)
    found, best = [fit.found for fit in fits], fits[chosen].found
    core = core_of(best.density, trials[0].scene.original)
    variance, warnings = np.zeros(()), []
    for other, weight in zip(found, weights, strict=True):
        shift = other.potential - best.potential
        variance = variance + weight * (
            other.error**2 / weights.sum() + (shift - shift[core].mean()) ** 2
        )
        if weight > _WEIGHTY / 2 and other.state != best.state:
            warnings.append(
                f"State {other.state} fits nearly as well as state {best.state}, and the band "
                "allows for both. If you know which it is, pass `state`."
            )
    return replace(best, error=np.sqrt(variance), warnings=(*best.warnings, *warnings))
