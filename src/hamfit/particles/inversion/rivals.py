"""Fit a cloud's usual departures: each in a harmonic trap, and those of the gas in any trap."""

from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.fft import fftfreq, fftn

from hamfit.core.arrays import Array
from hamfit.fitting.field_fit import with_noise_held
from hamfit.fitting.prior_averaging import Priors
from hamfit.particles.imaging.camera import camera_for
from hamfit.particles.inversion.departures import (
    ANHARMONIC_ODDS,
    Fringed,
    Opaque,
    Rival,
    Saturated,
    departure,
)
from hamfit.particles.inversion.measured import Trial, backdrop
from hamfit.particles.numerics.basis import Basis, Harmonic
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.regimes.local import Departure, Gas, LocalDensity, normalised

# The log evidence that a harmonic trap loses under the priors of any trap is about 3.
_FREEDOM = 4.5
# A fringe's expected height, as a share of the peak, and its most periods across the cloud.
_FRINGE_HEIGHT, _FRINGE_PERIODS = 0.03, 5
# By dimension: the nodes along an axis where a blur or binning needs them, and a trap's waves.
_N_NODES, _N_WAVES = (200, 50, 20), (64, 16, 5)


class Rivals:
    """Traps with each departure of `gas`, fitted to the data of a trial."""

    def __init__(self, best: Trial, gas: Gas) -> None:
        self.traps = traps = _Traps(best, 0)
        self.plain = plain = traps.fitted(gas)
        assert plain.fit is not None
        curve = gas.moved(plain.fit.x[traps.basis.size : plain.n_model]).curve(traps.peak)
        held = traps.fitted(Fringed(stated=curve), plain)
        # Rivals that hold the gas's unknowns where the plain trap put them still pay for them.
        # A held fit that ends worse earns them nothing.
        price = max(held.log_evidence - held.model.log_odds - plain.log_evidence, 0)
        fringed, log_choices = traps.fringed(held)
        departures = gas.departures(traps.peak)
        self.fits = [(traps.fitted(each, plain), 0.0) for each in departures]
        self.fits.append((fringed, price + log_choices))
        if best.scene.picture.exposure is None:
            cameras = Saturated(stated=curve), Opaque(stated=curve)
            self.fits += [(traps.fitted(each, plain), price) for each in cameras]
        self.as_stated = [plain]
        if plain.log_evidence < best.log_evidence and not self.beat(best):
            self._try_any_trap(best, gas, departures)

    def _try_any_trap(self, best: Trial, gas: Gas, departures: list[Departure]) -> None:
        wavy = _Traps(best, _N_WAVES[len(best.scene.blur) - 1])
        trials = [wavy.freed(form) for each in departures for form in each.in_any_trap()]
        self.fits += [(trial, -np.log(ANHARMONIC_ODDS)) for trial in trials]
        # Their lead may be that of their start, so the stated gas is given the same.
        if any(trial.log_evidence > best.log_evidence for trial in trials):
            self.as_stated.append(wavy.freed(gas))

    def beat(self, best: Trial) -> bool:
        """Whether one of them is decisive."""
        return any(log_odds > departure.threshold for _, log_odds in self._odds(best))

    def against(self, best: Trial) -> list[Rival]:
        return [_rival(trial, log_odds) for trial, log_odds in self._odds(best)]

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
        return _likeliest(best, best.at(x, best.fit.noise).refined(4, thorough=True))

    def _odds(self, best: Trial) -> list[tuple[Trial, float]]:
        # A departure gets no credit for what a plain trap explains without it.
        stated = max(trial.log_evidence for trial in (best, *self.as_stated))
        odds = [(trial, trial.log_evidence - cost - stated) for trial, cost in self.fits]
        return [pair for pair in odds if np.isfinite(pair[1])]


def _likeliest(*trials: Trial) -> Trial:
    return max(trials, key=lambda trial: np.nan_to_num(trial.log_evidence, nan=-np.inf))


def _descended(trial: Trial, *stages: Priors) -> Trial:
    assert trial.fit is not None
    return replace(trial, fit=with_noise_held(trial.problem, list(stages), trial.fit))


def _rival(trial: Trial, log_odds: float) -> Rival:
    model, fit, n = trial.model, trial.fit, trial.n_model
    assert fit and fit.posterior and isinstance(model, LocalDensity)
    assert isinstance(model.gas, Departure)

    def local(x: Array) -> Array:
        trap = model.basis.combine(trial.scene.original.axes, x[: model.basis.size])
        return model.solve(x).level - model.energy * trap

    own, x = slice(model.basis.size, n), fit.x[:n]
    covariance = fit.posterior.covariance[:n, own]
    steps = np.linalg.solve(np.linalg.cholesky(covariance[own]), covariance.T)
    middle = local(x)
    return Rival(model.gas, log_odds, middle, tuple(local(x + step) - middle for step in steps))


class _Traps:
    """Fits over the whole picture, with the noise that the best fit learnt."""

    def __init__(self, best: Trial, n_waves: int) -> None:
        self.best, scene = best, best.scene
        window = tuple(
            (x[0] - 2 * width, x[-1] + 2 * width)
            for x, width in zip(scene.original.axes, scene.blur, strict=True)
        )
        window = ((0.0, window[0][1]),) if scene.picture.radial else window
        exposure, n_nodes = scene.picture.exposure, _N_NODES[len(window) - 1]
        self.camera = camera_for(
            scene.original, scene.gathers, exposure, window, scene.blur, n_nodes
        )
        self.basis = (Basis if n_waves else Harmonic)(best.model.basis.cloud, window, n_waves)
        mesh = Mesh(tuple(Line(low, high, n_nodes) for low, high in window), scene.picture.radial)
        self.stage = replace(best.model.stage, mesh=mesh, basis=self.basis, axes=self.camera.axes)
        self.peak = float(normalised(scene.look).max())

    def fitted(self, gas: Gas, like: Trial | None = None, fringes: Array | None = None) -> Trial:
        """In a harmonic trap. `like` gives the start of the background."""
        trial = self._begun(gas, like, fringes)
        return _descended(trial, trial.priors())

    def _begun(self, gas: Gas, like: Trial | None = None, fringes: Array | None = None) -> Trial:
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
        return trial.at(x, stated.fit.noise)

    def freed(self, gas: Gas) -> Trial:
        """In any trap. Quartic terms may be needed at once, or may take the departure's place."""
        trial = self._begun(gas)
        quick, priors = trial.priors(thorough=False), trial.priors()
        stiff = Priors(priors.trends[:1], quick.shapes)
        starts = (_descended(trial, first, first) for first in (stiff, quick))
        return _descended(_likeliest(*starts), priors, priors)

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
