"""One chain's couplings from a network, and whether the network should be believed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Check, Finding, rule, run_checks
from hamfit.networks.features import Maps
from hamfit.networks.network import Card, Network

# From this length on, a site sees no more of a longer chain.
_BULK = 40
# The median square of a second difference of white noise, in units of its variance.
_SECOND_DIFFERENCE = 6 * 0.455
# A variance below which even noiseless spectra, each scaled to order one, show nothing.
_FLAT = 1e-5
# One site of many looks odd by chance, so alone it needs these log odds.
_ONE_STRANGE_SITE = 1.5


@dataclass(frozen=True, eq=False)
class Prediction:
    couplings: Array
    """In meV, one per bond."""
    errors: Array
    """One standard deviation. They mean nothing if a check has failed."""
    checks: tuple[Check, ...] = ()

    @property
    def unfamiliar(self) -> str:
        """Why the data are unlike the training set, or empty."""
        return next((check.cause for check in self.checks if not check.passed), "")


class _Case(NamedTuple):
    card: Card
    didv: Array
    maps: Maps
    couplings: Array
    errors: Array
    strangeness: Array

    @property
    def scale(self) -> float:
        return float(np.sqrt(np.mean(self.couplings**2)))


def prediction(network: Network, bias: Array, didv: Array) -> Prediction:
    """`didv` is site × bias, with NaN gaps, on one rising axis of |bias| in mV."""
    maps = Maps.with_gaps(bias, didv)
    case = _Case(network.card, didv, maps, *(x[0] for x in network.guess(maps)))
    return Prediction(case.couplings, case.errors, run_checks(RULES, case))


def _unlike(statistic: float, reason: str) -> Finding:
    cause = f"The data are unlike the network's training set: {reason}."
    return Finding(statistic, cause, "Use `method=fit`.", {"method": "fit"})


@rule("network_featureless", 0.5)
def _featureless(case: _Case) -> Finding:
    """The share of noise in what a parabola through each spectrum leaves."""
    maps = case.maps
    measured = np.diff(maps.spans[0])[:, 0] > 0
    bins = min(24, len(maps.bias) // 3)
    edges = np.linspace(maps.bias[0], maps.bias[-1], bins + 1)
    coarse = maps.averages(edges[None])[0, measured]
    parabolas = np.linalg.qr(np.vander(np.linspace(-1, 1, bins), 3))[0]
    left = float(np.mean((coarse - coarse @ parabolas @ parabolas.T) ** 2))
    noise = np.median(np.diff(maps.didv[0, measured], 2) ** 2) / _SECOND_DIFFERENCE
    return _unlike(
        (noise * bins / len(maps.bias) + _FLAT / 2) / max(left, _FLAT / 2),
        "a parabola through each spectrum leaves only noise, so no spin excitations are seen",
    )


@rule("network_length", 0)
def _other_length(case: _Case) -> Finding:
    """The sites by which the chain lies outside the trained lengths of its own parity."""
    n_sites, lengths = len(case.didv), case.card.lengths
    alike = [n for n in lengths if n % 2 == n_sites % 2] or lengths[:1]
    outside = max(alike[0] - n_sites, min(n_sites, _BULK) - alike[-1], (n_sites - alike[0]) % 2)
    known = ", ".join(map(str, lengths))
    return _unlike(outside, f"the chain has {n_sites} sites, and the network knows {known}")


@rule("network_energies", 1)
def _other_energies(case: _Case) -> Finding:
    """The factor by which the bias window or the couplings pass what the network has seen.

    One for any energy scale needs 0.3 J to 0.7 J. A lab's own needs 10% to 95% of its window, and
    couplings within 5% of its range.
    """
    card, (first, last) = case.card, case.maps.bias[[0, -1]]
    covered = f"the bias covers only {first:.3g} to {last:.3g} mV"
    if card.couplings is None:
        factor = max(first / (0.3 * case.scale), 0.7 * case.scale / last)
        return _unlike(factor, f"{covered}, for couplings near {case.scale:.3g} meV")
    window = max(first / (0.1 * card.max_bias), 0.95 * card.max_bias / last)
    if window > 1:
        return _unlike(window, f"{covered}, and the network knows 0 to {card.max_bias:g}")
    low, high = card.couplings
    least = max(case.couplings.min(), 1e-3 * low)
    factor = max(window, 0.95 * low / least, case.couplings.max() / (1.05 * high))
    return _unlike(factor, f"the couplings lie outside its {low:.3g} to {high:.3g} meV")


@rule("network_grid", 0.2)
def _too_coarse(case: _Case) -> Finding:
    """The widest gap between points below 2 J, where the steps are, in units of J."""
    known = [case.maps.bias[np.isfinite(row)] for row in case.didv]
    gaps = np.array([np.diff(x)[x[:-1] < 2 * case.scale].max(initial=0) for x in known])
    reason = f"site {gaps.argmax() + 1} has {gaps.max():.3g} mV between two points, among its steps"
    return _unlike(gaps.max() / case.scale, reason)


@rule("network_strange", 0)
def _strange(case: _Case) -> Finding:
    """The log odds of an output trained on shuffled or missing sites and on false levels."""
    odds = case.strangeness
    where = "" if odds.mean() > 0 else f" around site {odds.argmax() + 1}"
    statistic = max(odds.mean(), odds.max() - _ONE_STRANGE_SITE)
    return _unlike(statistic, f"the spectra{where} do not look like a chain's")


@rule("network_uninformed", 0.22)
def _uninformed(case: _Case) -> Finding | None:
    """The mean error as a share of a lab's own range of couplings. A blind guess has 0.29."""
    if case.card.couplings is None:
        return None
    reason = "the network reads little more from them than the range that it was trained on"
    return _unlike(case.errors.mean() / (np.ptp(case.card.couplings) or np.nan), reason)


RULES = _featureless, _other_length, _other_energies, _too_coarse, _strange, _uninformed
