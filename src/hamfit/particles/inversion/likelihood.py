"""Run the likelihood fit at a resolution that the data accept, and combine its rivals."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.checks import Check
from hamfit.core.progress import Progress
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.any_shape import fit_any_shape, is_hollow
from hamfit.particles.inversion.departures import against_departures
from hamfit.particles.inversion.measured import RESOLUTIONS, Scene, Trial, contenders
from hamfit.particles.inversion.misfit import misfit
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.readout import read_off
from hamfit.particles.inversion.regions import core_of
from hamfit.particles.inversion.walls import curved_wall
from hamfit.particles.regimes.law import Law

# The log evidence by which a finer fit must gain if it still misfits, and within which a rival
# enters the band.
_GAIN = 5.0
_CLOSE = 12.0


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
    if gas and is_hollow(scenes[0].cloud.smooth):
        return fit_any_shape(scenes[0], gas, progress)
    trials: list[Trial] = []
    checks: tuple[Check, ...] = ()
    for index, resolution in enumerate(RESOLUTIONS[len(picture.axes) - 1]):
        finer = contenders(
            scenes, resolution, progress, walled=not trials or trials[0].model.walled
        )
        fit = finer[0].fit
        assert fit is not None and fit.posterior is not None
        left = misfit(fit, finer[0].problem, scenes[0].cloud.noise)
        fits, fitted = (all(check.passed for check in each) for each in (left, checks))
        if trials and not fits and (fitted or fit.log_evidence < trials[0].log_evidence + _GAIN):
            break
        trials, checks = finer, left
        if (
            gas
            and len(blur) > 1
            and not fits
            and (other := fit_any_shape(scenes[0], gas, progress)).sound
        ):
            return against_departures(other, trials[0], gas) if of_atoms else other
        if fits and (index or not finer[0].model.basis.is_strained(fit.posterior)):
            break
    progress("Working out the band", 0.9)
    found = _combined([t for t in trials if t.log_evidence > trials[0].log_evidence - _CLOSE])
    found = replace(found, checks=(*found.checks, *checks))
    if gas and of_atoms:
        found = against_departures(found, trials[0], gas)
    walls = [t.model.walls(t.fit.x[: t.n_model]) for t in trials if t.model.walled and t.fit]
    return found.checked([curved_wall], (picture.axes, found.density, walls))


def _combined(trials: list[Trial]) -> Inversion:
    """The best fit, with a band that also reaches the other states as far as they are likely."""
    logs = np.array([trial.log_evidence for trial in trials])
    weights = softmax(logs / 2)
    fits = [
        read_off(t, with_drift=w > 0.2 * weights[0]) for t, w in zip(trials, weights, strict=True)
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
        if weight > 0.1 and other.state != best.state:
            warnings.append(
                f"State {other.state} fits nearly as well as state {best.state}, and the band "
                "allows for both. If you know which it is, pass `state`."
            )
    return replace(best, error=np.sqrt(variance), warnings=(*best.warnings, *warnings))
