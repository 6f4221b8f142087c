"""An endless supply of freshly measured chains, packed into batches of one shape."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hamfit.core.arrays import Array
from hamfit.networks.features import Cells, Maps, places, spectral_features
from hamfit.networks.supply import SITES_A_DRAW, Drawn, Supply

_DRAWS_A_SHUFFLE = 600

Units = Callable[[Maps, np.random.Generator], Array]
"""Chooses the unit of energy in which a network sees each chain."""


class Batch(NamedTuple):
    """Row × slot. A spare slot is a chain of one site."""

    features: Array
    sites: Array
    lengths: Array
    log_couplings: Array
    genuine: Array


def batches(
    source: Supply,
    cells: Cells,
    units: Units,
    sites_a_batch: int,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Each measurement is used twice from either end. About `count` batches are needed."""
    draws = min(_DRAWS_A_SHUFFLE, (count + 1) * sites_a_batch // SITES_A_DRAW + 1)
    slots = max(48, source.card.lengths[-1])
    while True:
        parts = [_example(source.draw(rng), cells, units, rng) for _ in range(draws)]
        features, to_next, genuine, lengths = map(np.concatenate, zip(*parts, strict=True))
        del parts
        starts = np.cumsum(lengths) - lengths
        for backwards in (False, True) * 2:
            chains, sites = _packed(lengths, slots, rng)
            sizes = np.where(chains < 0, 1, lengths[chains]).astype(np.int32)
            rows = starts[chains] + (sizes - 1 - sites if backwards else sites)
            per_batch = max(1, sites_a_batch // slots)
            for first in range(0, len(rows) - per_batch + 1, per_batch):
                part = slice(first, first + per_batch)
                seen = features[rows[part]], places(sites[part], sizes[part])
                yield Batch(
                    np.concatenate(seen, axis=2),
                    sites[part],
                    sizes[part],
                    to_next[rows[part] - backwards],
                    genuine[rows[part]],
                )


def _example(
    drawn: Drawn, cells: Cells, units: Units, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    unit = units(drawn.maps, rng)
    features = spectral_features(drawn.maps, cells, unit)
    n_chains, n_sites = features.shape[:2]
    to_next = np.zeros((n_chains, n_sites), np.float32)
    to_next[:, :-1] = np.log(drawn.couplings / unit[:, None])
    return (
        features.reshape(n_chains * n_sites, -1),
        to_next.ravel(),
        np.full(n_chains * n_sites, drawn.genuine),
        np.full(n_chains, n_sites),
    )


def _packed(lengths: Array, slots: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Row × slot: the chain, or −1, and the site. Each chain goes to the row that it fills best."""
    order = rng.permutation(len(lengths))
    with_room: list[list[int]] = [[] for _ in range(slots + 1)]
    offsets, n_rows = [], 0
    for length in lengths[order].tolist():
        room = next((room for room in range(length, slots) if with_room[room]), slots)
        row = with_room[room].pop() if room < slots else n_rows
        n_rows += room == slots
        offsets.append((row + 1) * slots - room)
        with_room[room - length].append(row)
    sizes = lengths[order]
    within = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chains, sites = np.full(n_rows * slots, -1), np.zeros(n_rows * slots, np.int32)
    filled = np.repeat(offsets, sizes) + within
    chains[filled], sites[filled] = np.repeat(order, sizes), within
    shuffled = rng.permutation(n_rows)
    return chains.reshape(-1, slots)[shuffled], sites.reshape(-1, slots)[shuffled]
