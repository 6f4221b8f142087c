"""Spectra that are not what the network was made for, so that it learns to say so."""

from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.networks.datasets.chains import Solved


def false_levels(chains: Solved, rng: np.random.Generator) -> Solved:
    """Steps that no open chain has: sites out of order, lost or mixed up, or levels at random."""
    n_chains, n_sites, n_levels = chains.weights.shape
    # Too few sites have no wrong order.
    kind = rng.integers(5 if n_sites > 4 else 2)
    if kind == 0:
        top = chains.couplings.max(axis=1, keepdims=True)
        energies = top * rng.uniform(0.05, 3, chains.energies.shape) * np.linspace(0.4, 1, n_levels)
        weights = rng.gamma(rng.uniform(0.3, 3), size=chains.weights.shape)
        weights[..., rng.integers(2 if n_sites == 2 else 1, 12) :] = 0
        weights *= (chains.weights.sum(axis=2) / weights.sum(axis=2))[..., None]
        return Solved(chains.couplings, energies.astype(np.float32), weights.astype(np.float32))
    if kind == 1 and n_sites > 2:
        # Every site alike, as in a ring or with a tip that never moved.
        one = chains.weights[:, rng.integers(n_sites), None]
        return replace(chains, weights=np.repeat(one, n_sites, axis=1))
    if kind == 1:
        return false_levels(chains, rng)
    if kind == 4:
        weights = np.delete(chains.weights, rng.integers(n_sites), axis=1)
        return Solved(chains.couplings[:, 1:], chains.energies, weights)
    order = np.tile(np.arange(n_sites), (n_chains, 1))
    for row in order:
        if kind == 2:
            row[:] = rng.permutation(row) if rng.random() < 0.5 else _moved(row, rng)
        else:
            # One site is missing and another is there twice.
            kept = np.delete(row, rng.integers(1, n_sites - 1))
            row[:] = np.sort(np.append(kept, rng.choice(kept)))
    return replace(chains, weights=np.take_along_axis(chains.weights, order[..., None], axis=1))


def _moved(order: Array, rng: np.random.Generator) -> Array:
    """The last few sites follow the first, as when 10, 11 and 12 are sorted as text."""
    return np.append(order[0], np.roll(order[1:], rng.integers(1, len(order) - 1)))


def featureless(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Noise, ramps, parabolas, waves and random walks, as chain × site × bias."""
    n_chains, n_sites, points = shape
    along = np.linspace(0, 1, points)

    def partly_shared(columns: int) -> Array:
        own = rng.choice([0, 0.1, 1], (n_chains, 1, 1))
        shared = rng.normal(size=(n_chains, 1, columns))
        return shared + own * rng.normal(size=(n_chains, n_sites, columns))

    def each_chain(low: float, high: float) -> Array:
        return np.exp(rng.uniform(np.log(low), np.log(high), (n_chains, 1, 1)))

    makers = (
        lambda: 0 * partly_shared(1),
        lambda: partly_shared(1) * along ** each_chain(0.4, 4),
        lambda: partly_shared(2) @ np.stack([along, along**2]),
        lambda: partly_shared(1) * np.exp(-along * each_chain(1, 20)),
        lambda: np.sin(along * each_chain(5, 60) + partly_shared(1)),
        lambda: np.cumsum(partly_shared(points), axis=2) / np.sqrt(points),
        lambda: 1 / (1 + ((along - 0.5 - 0.2 * partly_shared(1)) / each_chain(0.01, 0.2)) ** 2),
    )
    curves = makers[rng.integers(len(makers))]()
    return (curves + each_chain(1e-4, 0.3) * rng.normal(size=shape)).astype(np.float32)
