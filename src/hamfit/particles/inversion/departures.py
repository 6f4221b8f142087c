"""Set the stated regime against its usual departures.

Any density is that of some potential, so a wrong regime leaves no residuals. But it leaves a
strange trap, and a harmonic one with the right departure then has the better evidence.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import ClassVar

import numpy as np
from scipy.fft import fftfreq, fftn
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.fitting.field_fit import FieldFit, with_noise_held
from hamfit.particles.imaging.camera import camera_for
from hamfit.particles.inversion.measured import Trial, backdrop
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import core_of
from hamfit.particles.numerics.basis import Harmonic
from hamfit.particles.numerics.curve import Curve
from hamfit.particles.regimes.local import Departure, Gas, LocalDensity, normalised

# A departure matters once it moves the potential by this share of its spread over the cloud.
_MATERIAL = 0.1
# Departures within this log evidence of each other are named together.
_ALIKE = 2.5
# The log evidence that a harmonic trap loses under the priors of any trap is about 3.
_FREEDOM = 4.5
# A fringe's expected height, as a share of the peak, and its most periods across the cloud.
_FRINGE_HEIGHT, _FRINGE_PERIODS = 0.03, 5
# Of the solver along each axis, where a blur or binning needs one. The camera limits it.
_N_NODES = 200


@dataclass(kw_only=True)
class _Recorded(Departure):
    """The stated gas, as a camera may have distorted it."""

    stated: Curve

    def response(self, share: Array) -> Array:
        """What is recorded for each share of the peak density."""
        return share

    def curve(self, peak: float) -> Curve:
        top = self.stated.potential(np.array(peak))[0]
        points = top + self.stated.scale(peak) * np.linspace(-10, 5, 300)
        points = np.union1d(points, self.stated.potentials)
        seen = self.response(self.stated.density(points)[0] / peak)
        return replace(Curve.through(points, peak * seen), counted=self.stated)


@dataclass(kw_only=True)
class _Saturated(_Recorded):
    # Most labs correct for it, and few profiles can rule it out.
    odds = 0.15
    cause = "a probe that saturates the atoms"
    advice = "For a saturating probe, fit the camera's frames with `saturation`."
    unknowns: ClassVar[Mapping[str, float]] = {"log_depth": 0.6, "log_intensity": 0.8}
    log_depth: float = np.log(2.5)
    """Of the true optical density at the peak."""
    log_intensity: float = 0.0
    """In units of the saturation intensity."""

    def response(self, share: Array) -> Array:
        # The inverse of OD = y + s(1 − exp(−y)).
        depth, s = np.exp([self.log_depth, self.log_intensity])
        return (1 + s) / depth * _measured_depth(depth * share, s)


def _measured_depth(true: Array, intensity: float) -> Array:
    measured = true / (1 + intensity)
    for _ in range(8):
        excess = measured - intensity * np.expm1(-measured) - true
        measured = measured - excess / (1 + intensity * np.exp(-measured))
    return measured


@dataclass(kw_only=True)
class _Opaque(_Recorded):
    cause = "a cloud so dense that stray light hides its centre"
    advice = "Against stray light, image a thinner cloud."
    unknowns: ClassVar[Mapping[str, float]] = {"log_depth": 0.5, "log_stray": 1.0}
    log_depth: float = np.log(3)
    log_stray: float = np.log(0.03)
    """Of the share of the light that is never absorbed."""

    def response(self, share: Array) -> Array:
        depth, stray = np.exp(self.log_depth), min(np.exp(self.log_stray), 0.5)
        return -np.log1p((1 - stray) * np.expm1(-depth * share)) / depth


@dataclass(kw_only=True)
class _Fringed(_Recorded):
    cause = "a slow fringe in the background"
    advice = "Fit the camera's frames with several light frames, which removes fringes."


@dataclass(frozen=True)
class Rival:
    departure: Departure
    log_odds: float
    """Against the stated regime, in any trap."""
    shift: Array
    """Of V − μ."""
    material: bool
    visible: bool
    """Whether it lies outside the stated regime's own band."""


class Rivals:
    """Harmonic traps with each departure of `gas`, fitted to the data of a trial."""

    def __init__(self, best: Trial, gas: Gas) -> None:
        self.traps = traps = _PlainTraps(best)
        self.plain = plain = traps.fitted(gas)
        assert plain.fit is not None
        curve = gas.moved(plain.fit.x[traps.basis.size : plain.n_model]).curve(traps.peak)
        held = traps.fitted(_Fringed(stated=curve), plain)
        # Rivals that hold the gas's unknowns where the plain trap put them still pay for them.
        price = held.log_evidence - held.model.log_odds - plain.log_evidence
        fringed, log_choices = traps.fringed(held)
        fits = [(traps.fitted(each, plain), 0.0) for each in gas.departures(traps.peak)]
        fits.append((fringed, price + log_choices))
        if best.scene.picture.exposure is None:
            fits += [
                (traps.fitted(kind(stated=curve), plain), price) for kind in (_Saturated, _Opaque)
            ]
        self.fits = [(t, t.log_evidence - cost) for t, cost in fits if np.isfinite(t.log_evidence)]
        self.decisive = any(log - self._stated(best) > departure.threshold for _, log in self.fits)

    def restarted(self, best: Trial) -> Trial:
        """A fit that trails the plain trap by more than its freedom costs has lost its way."""
        if (
            not isinstance(best.model, LocalDensity)
            or self.plain.log_evidence < best.log_evidence + _FREEDOM
        ):
            return best
        assert best.fit is not None and self.plain.fit is not None
        trap, rest = np.split(self.plain.fit.x, [self.traps.basis.size])
        x = np.r_[best.model.basis.harmonic(trap), rest]
        x[best.n_model] *= self.plain.unit / best.unit
        again = replace(best, fit=FieldFit(x, best.predict(x), best.fit.noise))
        return max(best, again.refined(4, thorough=True), key=lambda trial: trial.log_evidence)

    def weighed(self, found: Inversion, best: Trial) -> Inversion:
        """The band reaches each rival as far as it is likely, and a decisive one fails a check."""
        rivals = [self.traps.rival(t, log - self._stated(best), found) for t, log in self.fits]
        weights = softmax([0, *(rival.log_odds for rival in rivals)])[1:]
        found = found.widened(*(np.sqrt(w) * r.shift for w, r in zip(weights, rivals, strict=True)))
        rivals.sort(key=lambda rival: -rival.log_odds)
        found = found.checked([departure], [rival for rival in rivals if rival.material])
        likely = [rival for rival in rivals if rival.log_odds > 0 and rival.visible]
        if likely and found.checks[-1].passed:
            causes, advice = _worded(likely)
            return found.warned(
                f"{causes} explains the data as well, and the band allows for it. {advice}"
            )
        return found

    def _stated(self, best: Trial) -> float:
        """A departure gets no credit for what a plain trap explains without it."""
        return max(best.log_evidence, self.plain.log_evidence)


@rule("departure", 9)
def departure(rivals: list[Rival]) -> Finding:
    """The log odds of a harmonic trap with a usual departure, against the stated gas in any trap.

    The departures are thermal wings, degeneracy, a saturating probe, stray light and a fringe.
    """
    if not rivals:
        return Finding(0, "")
    (causes, advice), best = _worded(rivals), rivals[0]
    cause = f"{causes} explains the data far better."
    return Finding(best.log_odds, cause, advice, dict(best.departure.remedy))


def _worded(rivals: list[Rival]) -> tuple[str, str]:
    """The first rival, and those that the data cannot tell from it."""
    close = [r.departure for r in rivals if r.log_odds > rivals[0].log_odds - _ALIKE]
    causes = ", or with ".join(each.cause for each in close) + "," * (len(close) > 1)
    return f"A harmonic trap with {causes}", " ".join(each.advice for each in close)


class _PlainTraps:
    """Fits of a harmonic trap over the whole picture, with the noise that the best fit learnt."""

    def __init__(self, best: Trial) -> None:
        self.best, scene = best, best.scene
        window = tuple(
            (x[0] - 2 * width, x[-1] + 2 * width)
            for x, width in zip(scene.original.axes, scene.blur, strict=True)
        )
        window = ((0.0, window[0][1]),) if scene.picture.radial else window
        self.camera = camera_for(
            scene.original, scene.gathers, scene.picture.exposure, window, scene.blur, _N_NODES
        )
        self.basis = Harmonic(best.model.basis.cloud, window, 0)
        self.stage = replace(best.model.stage, basis=self.basis, axes=self.camera.axes)
        self.peak = float(normalised(scene.look).max())

    def fitted(self, gas: Gas, like: Trial | None = None, fringes: Array | None = None) -> Trial:
        """`like` gives the start of the background."""
        scene, stated = self.best.scene, like or self.best
        assert stated.fit is not None
        model = LocalDensity(self.stage, self.best.model.energy, self.stage.root, gas, self.peak)
        start = model.start()
        shape = self.camera.record(model.solve(start).density)
        unit = np.linalg.norm(stated.fit.prediction.signal) / np.linalg.norm(shape)
        behind = backdrop(scene, scene.picture)
        x = np.r_[start, 1, stated.fit.x[stated.n_model + 1 :][: behind.shape[-1]]]
        if fringes is not None:
            behind, x = np.concatenate([behind, fringes], -1), np.r_[x, np.zeros(fringes.shape[-1])]
        trial = Trial(scene, model, self.camera, behind, float(unit))
        fit = FieldFit(x, trial.predict(x), stated.fit.noise)
        return replace(trial, fit=with_noise_held(trial.problem, trial.priors(), fit))

    def fringed(self, plain: Trial) -> tuple[Trial, float]:
        """With the strongest slow wave in the background, and the log of the number of such."""
        assert plain.fit is not None and isinstance(plain.model, LocalDensity)
        picture, trial, n_plain = self.best.scene.picture, plain, len(plain.fit.x)
        grids = np.stack(np.meshgrid(*(x - x.mean() for x in picture.axes), indexing="ij"), -1)
        padding = (8, 3, 2)[len(picture.axes) - 1]
        waves = [fftfreq(padding * len(x), np.ptp(x) / (len(x) - 1)) for x in picture.axes]
        periods = [(k * np.ptp(ends)) ** 2 for k, ends in zip(waves, self.basis.cloud, strict=True)]
        slow = reduce(np.add.outer, periods) < _FRINGE_PERIODS**2
        # The first fit has taken part of the fringe for the cloud, and the second gives it back.
        for _ in range(2):
            assert trial.fit is not None
            n_own = len(trial.fit.x) - n_plain
            own = trial.backdrop[..., trial.backdrop.shape[-1] - n_own :] @ trial.fit.x[n_plain:]
            left = np.nan_to_num(picture.values - trial.fit.prediction.values) + own
            power = np.abs(fftn(left * np.isfinite(trial.fit.noise.sd), slow.shape)) * slow
            at = np.unravel_index(np.argmax(power), power.shape)
            phase = 2 * np.pi * grids @ [k[i] for k, i in zip(waves, at, strict=True)]
            pair = _FRINGE_HEIGHT * np.stack([np.cos(phase), np.sin(phase)], -1)
            # Linear envelopes let the wave vector settle.
            drifts = [pair * (x / np.ptp(x))[..., None] for x in np.moveaxis(grids, -1, 0)]
            trial = self.fitted(plain.model.gas, plain, np.concatenate([pair, *drifts], -1))
        return trial, float(np.log(1 + slow.sum() / padding**slow.ndim / 2))

    def rival(self, trial: Trial, log_odds: float, found: Inversion) -> Rival:
        assert trial.fit is not None and isinstance(trial.model, LocalDensity)
        assert isinstance(trial.model.gas, Departure)
        original, x = self.best.scene.original, trial.fit.x[: trial.n_model]
        potential = trial.model.energy * self.basis.combine(original.axes, x[: self.basis.size])
        shift = (
            potential - trial.model.solve(x).level - found.potential + np.nan_to_num(found.level)
        )
        core = core_of(found.density, original)
        material = np.nanstd(shift[core]) > _MATERIAL * np.nanstd(found.potential[core])
        return Rival(
            trial.model.gas,
            log_odds,
            shift,
            bool(material),
            bool(np.nanstd(shift[core]) > np.nanmedian(found.error[core])),
        )
