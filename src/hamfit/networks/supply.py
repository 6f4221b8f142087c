"""What training asks of a set of chains."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from hamfit.core.arrays import Array
from hamfit.networks.features import Maps
from hamfit.networks.network import Card

SITES_A_DRAW = 320


@dataclass(frozen=True, eq=False)
class Drawn:
    maps: Maps
    couplings: Array
    genuine: bool = True
    """False for spectra that the network should refuse."""


class Supply(Protocol):
    @property
    def card(self) -> Card:
        """The part of a network's card that describes its set."""

    def __len__(self) -> int: ...

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """The rest, and that fraction of the chains of each length. No chain is in both."""

    def draw(self, rng: np.random.Generator, *, hard: bool = True) -> Drawn:
        """Some chains of one length, measured anew. If `hard`, with losses and impostors."""

    def every_chain(self, rng: np.random.Generator) -> Drawn:
        """One measurement of each, from a set of one length."""

    def measured_with(self, kind: str, max_bias: float) -> Self:
        """The same chains under another instrument."""
