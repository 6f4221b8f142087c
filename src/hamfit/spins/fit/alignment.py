"""Where the shorter chains of a length series lie in the longest, from their own couplings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from hamfit.core.arrays import Array

# Prior chances. A series is most often grown from one end, which then all its chains share.
_LAYOUTS = {"first": 0.25, "last": 0.25, "anywhere": 0.2, "unrelated": 0.3}
# The chance that one file of a true series is of another chain.
_STRAY = 0.02
# The bonds of one sample are taken to differ by at least this fraction.
_LEAST_SPREAD = 0.03
# At most this many partial alignments are followed, within this log weight of the best.
_BEAM, _HOPELESS = 40, 8.0

Piece = tuple[Array, Array]
"""A chain's couplings and their covariance."""
_Sites = tuple[int, ...]
"""In the longest chain, in the order of a piece's spectra. Empty for an unrelated piece."""


@dataclass(frozen=True, eq=False)
class Alignment:
    sites: list[_Sites]
    probability: float
    same_bonds: float
    """The same with the alignments that only mirror a piece, or move it among tied bonds."""
    unrelated: float
    """The probability that some measurement is no piece of the longest."""
    couplings: Array
    scatter: Array
    """The covariance of the couplings between the alignments of the same bonds."""


@dataclass(frozen=True, eq=False)
class _Guess:
    sites: dict[int, _Sites]
    log_weight: float
    mean: Array
    covariance: Array

    def with_piece(self, index: int, piece: Piece, sites: _Sites, chance: float) -> "_Guess":
        bonds = np.minimum(sites[1:], sites[:-1]) - 1
        total = piece[1] + self.covariance[np.ix_(bonds, bonds)]
        apart, gain = piece[0] - self.mean[bonds], np.linalg.solve(total, self.covariance[bonds]).T
        return _Guess(
            self.sites | {index: sites},
            self.log_weight + np.log(chance) + _log_density(apart, total),
            self.mean + gain @ apart,
            self.covariance - gain @ self.covariance[bonds],
        )


def align(pieces: Sequence[Piece], kinds: Sequence[int]) -> Alignment:
    """`kinds` numbers the longest chain's bonds, alike where the model ties them."""
    guesses = [guess for layout in _LAYOUTS for guess in _guesses(pieces, layout)]
    weights = softmax([guess.log_weight for guess in guesses])
    chances: dict[tuple[_Sites, ...], float] = defaultdict(float)
    means = {}
    for guess, weight in zip(guesses, weights, strict=True):
        key = tuple(guess.sites[index] for index in range(len(pieces)))
        chances[key] += weight
        means[key] = guess.mean

    def held(key: tuple[_Sites, ...]) -> list[list[int]]:
        runs = [[kinds[site - 1] for site in sorted(sites)[:-1]] for sites in key]
        return [min(run, run[::-1]) for run in runs]

    related = [key for key in chances if all(key)]
    best = max(related, key=chances.__getitem__)
    alike = [key for key in related if held(key) == held(best)]
    shares = np.array([chances[key] for key in alike]) + 1e-300
    apart = np.array([means[key] - means[best] for key in alike])
    return Alignment(
        list(best),
        float(chances[best]),
        float(shares.sum()),
        float(1 - sum(chances[key] for key in related)),
        means[best],
        (apart.T * shares / shares.sum()) @ apart,
    )


def _guesses(pieces: Sequence[Piece], layout: str) -> list[_Guess]:
    """The likeliest alignments, built from the longest piece to the shortest."""
    longest, *others = sorted(range(len(pieces)), key=lambda index: -len(pieces[index][0]))
    values, n_bonds = np.concatenate([piece[0] for piece in pieces]), len(pieces[longest][0])
    mean, variance = values.mean(), max(values.var(), (_LEAST_SPREAD * values.mean()) ** 2)
    prior = _Guess({}, 0.0, np.full(n_bonds, mean), variance * np.eye(n_bonds))
    whole = tuple(range(1, n_bonds + 2))
    guesses = [prior.with_piece(longest, pieces[longest], whole, _LAYOUTS[layout])]
    related = _STRAY if layout == "unrelated" else 1 - _STRAY
    for index in others:
        own, covariance = piece = pieces[index]
        room = range(n_bonds - len(own) + 1)
        starts = {"first": room[:1], "last": room[-1:]}.get(layout, room)
        places = [whole[x : x + len(own) + 1][::way] for x, way in product(starts, (1, -1))]
        apart = np.log(1 - related) + _log_density(
            own - mean, covariance + variance * np.eye(len(own))
        )
        placed = [
            x.with_piece(index, piece, sites, related / len(places))
            for x in guesses
            for sites in places
        ]
        left = [
            _Guess(x.sites | {index: ()}, x.log_weight + apart, x.mean, x.covariance)
            for x in guesses
        ]
        guesses = sorted(placed + left, key=lambda x: -x.log_weight)
        n_kept = sum(x.log_weight > guesses[0].log_weight - _HOPELESS for x in guesses[:_BEAM])
        # The best whole alignment is kept however unlikely, since a result must show one.
        guesses = guesses[:n_kept] + [x for x in guesses[n_kept:] if all(x.sites.values())][:1]
    return guesses


def _log_density(apart: Array, covariance: Array) -> float:
    return -0.5 * float(
        apart @ np.linalg.solve(covariance, apart) + np.linalg.slogdet(covariance)[1]
    )
