"""Set the stated regime against its usual departures.

Any density is that of some potential, so a wrong regime leaves no residuals. But it leaves a
strange trap, and a plainer one with the right departure then has the better evidence.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import ClassVar

import numpy as np
import scipy
from scipy.special import ndtr, softmax

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.curve import Curve
from hamfit.particles.regimes.local import Departure

ANHARMONIC_ODDS = 0.1
"""For a departure in a trap that is not harmonic either. The data seldom speak against one."""
# A departure matters once it moves the potential by this share of its spread over the cloud.
_MATERIAL = 0.1
# Departures within this log evidence of each other are named together.
_ALIKE = 2.5
# The band holds this much of the probability, and is so many standard deviations wide.
_HELD, _BAND = 0.95, 1.96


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
class Saturated(_Recorded):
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
class Opaque(_Recorded):
    odds = 0.1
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
class Fringed(_Recorded):
    cause = "a slow fringe in the background"
    advice = "Fit the camera's frames with several light frames, which removes fringes."


@dataclass(frozen=True)
class Rival:
    departure: Departure
    log_odds: float
    """Against the stated regime, in any trap."""
    local: Array
    """Its μ − V."""
    doubts: tuple[Array, ...] = ()
    """What the doubt about the departure's size does to that."""


def weighed(found: Inversion, rivals: list[Rival], core: Array) -> Inversion:
    """The band reaches each rival as far as it is likely, and a decisive one fails a check."""
    if not rivals:
        return found
    rivals = sorted(rivals, key=lambda rival: -rival.log_odds)
    shifts = [np.nan_to_num(found.level) - found.potential - rival.local for rival in rivals]
    sizes = np.array([np.nanstd(shift[core]) for shift in shifts])
    doubts = [np.linalg.norm([np.std(d[core]) for d in rival.doubts]) for rival in rivals]
    own = float(np.nanmedian(found.error[core]))
    weights = softmax([0, *(rival.log_odds for rival in rivals)])
    reaches = _reaches(weights, sizes / own, np.array(doubts) / own)
    for rival, shift, reach in zip(rivals, shifts, reaches, strict=True):
        found = found.widened(*(reach * each for each in (shift, *rival.doubts)))
    material = sizes > _MATERIAL * np.nanstd(found.potential[core])
    found = found.checked([departure], list(compress(rivals, material)))
    likely = [rival for rival in compress(rivals, sizes > own) if rival.log_odds > 0]
    if not (likely and found.checks[-1].passed):
        return found
    causes, advice = _worded(likely)
    return found.warned(f"{causes} explains the data as well, and the band allows for it. {advice}")


def _reaches(weights: Array, shifts: Array, doubts: Array) -> Array:
    """How much of each rival enters the error, so that the band holds 95% of them all together.

    A variance would not: it falls short of a rival with a tenth of the weight, and is swamped by a
    far one with a thousandth. The first weight is the stated regime's, whose error is 1.
    """
    centres, widths = np.r_[0, shifts], np.hypot(1, np.r_[0, doubts])

    def excess(half: float) -> float:
        return (
            weights @ (ndtr((half - centres) / widths) - ndtr((-half - centres) / widths)) - _HELD
        )

    half = scipy.optimize.brentq(excess, 0, (centres + 3 * widths).max())
    sizes = np.hypot(shifts, doubts) + 1e-12
    reaches = np.sqrt(weights[1:]) * np.minimum(1, half / sizes)
    needed = np.sqrt(max((half / _BAND) ** 2 - 1, 0))
    return reaches * max(1, needed / (np.linalg.norm(reaches * sizes) + 1e-12))


@rule("departure", 12)
def departure(rivals: list[Rival]) -> Finding:
    """The log odds of a plainer trap with a usual departure, against the stated gas in any trap.

    The departures are thermal wings, degeneracy, a saturating probe, stray light and a fringe.
    """
    if not rivals:
        return Finding(0, "")
    (causes, advice), best = _worded(rivals), rivals[0]
    cause = f"{causes} explains the data far better."
    return Finding(best.log_odds, cause, advice, dict(best.departure.remedy))


def _worded(rivals: list[Rival]) -> tuple[str, str]:
    """The first rival, and those that the data cannot tell from it."""
    close = {
        r.departure.cause: r.departure.advice
        for r in rivals
        if r.log_odds > rivals[0].log_odds - _ALIKE
    }
    causes = ", or with ".join(close) + "," * (len(close) > 1)
    return f"A plainer trap with {causes}", " ".join(close.values())
