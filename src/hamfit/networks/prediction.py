"""One chain's couplings from a network, and whether the network should be believed."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.networks.features import Maps
from hamfit.networks.network import Card, Network

# From this length on, a site sees no more of a longer chain.
_BULK = 40


@dataclass(frozen=True, eq=False)
class Prediction:
    couplings: Array
    """In meV, one per bond."""
    errors: Array
    """One standard deviation."""
    unfamiliar: str = ""
    """Why the data are unlike the training set, in which case the errors mean nothing."""
    is_no_chain: bool = False
    """Whether that is because they look like sites out of order, missing or of another kind."""


def prediction(network: Network, bias: Array, didv: Array) -> Prediction:
    """`didv` is site × bias, with NaN gaps, on one rising axis of |bias| in mV."""
    maps = Maps.with_gaps(bias, didv)
    couplings, errors, strangeness = (x[0] for x in network.guess(maps))
    scale = float(np.sqrt(np.mean(couplings**2)))
    reason = (
        _featureless(maps)
        or _other_length(network.card, len(didv))
        or _other_energies(network.card, bias, couplings, scale)
        or _too_coarse(bias, didv, scale)
        or _strange(strangeness)
        or _uninformed(network.card, errors)
    )
    return Prediction(couplings, errors, reason, bool(reason) and reason == _strange(strangeness))


def _featureless(maps: Maps) -> str:
    """Whether parabolas leave nothing but noise, which takes no training to see."""
    measured = np.diff(maps.spans[0])[:, 0] > 0
    bins = min(24, len(maps.bias) // 3)
    edges = np.linspace(maps.bias[0], maps.bias[-1], bins + 1)
    coarse = maps.averages(edges[None])[0, measured]
    parabolas = np.linalg.qr(np.vander(np.linspace(-1, 1, bins), 3))[0]
    left = np.mean((coarse - coarse @ parabolas @ parabolas.T) ** 2)
    noise = np.median(np.diff(maps.didv[0, measured], 2) ** 2) / (6 * 0.455)
    if left > 2 * noise * bins / len(maps.bias) + 1e-5:
        return ""
    return "a parabola through each spectrum leaves only noise, so no spin excitations are seen"


def _other_length(card: Card, n_sites: int) -> str:
    alike = [n for n in card.lengths if n % 2 == n_sites % 2]
    if alike and alike[0] <= n_sites and (n_sites <= alike[-1] or alike[-1] >= _BULK):
        return ""
    known = ", ".join(map(str, card.lengths))
    return f"the chain has {n_sites} sites, and the network was trained on {known}"


def _other_energies(card: Card, bias: Array, couplings: Array, scale: float) -> str:
    if card.couplings is None:
        if bias[-1] < 0.7 * scale:
            return f"the bias ends at {bias[-1]:.3g} mV, well below the couplings"
        if bias[0] > 0.3 * scale:
            return f"the bias begins only at {bias[0]:.3g} mV"
        return ""
    if bias[-1] < 0.95 * card.max_bias or bias[0] > 0.1 * card.max_bias:
        return (
            f"the bias covers {bias[0]:.3g} to {bias[-1]:.3g} mV, and the network was trained on "
            f"0 to {card.max_bias:g}"
        )
    low, high = card.couplings
    if couplings.min() < 0.95 * low or couplings.max() > 1.05 * high:
        return f"the couplings lie outside the {low:.3g} to {high:.3g} meV that it was trained on"
    return ""


def _too_coarse(bias: Array, didv: Array, scale: float) -> str:
    for site, row in enumerate(didv, 1):
        known = bias[np.isfinite(row)]
        widest = np.diff(known)[known[:-1] < 2 * scale].max(initial=0)
        if widest > 0.2 * scale:
            return f"site {site} has {widest:.3g} mV between two points, among its steps"
    return ""


def _strange(strangeness: Array) -> str:
    if strangeness.mean() > 0:
        return "the spectra do not look like those of the chains that it knows"
    if strangeness.max() > 1.5:
        return f"the spectra around site {strangeness.argmax() + 1} do not look like a chain's"
    return ""


def _uninformed(card: Card, errors: Array) -> str:
    """Faced with foreign data, a network falls back on the middle of its range."""
    if card.couplings is None or errors.mean() < 0.22 * np.ptp(card.couplings):
        return ""
    return "the network reads little more from them than the range that it was trained on"
