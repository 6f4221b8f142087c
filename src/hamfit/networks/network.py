"""What every network is: a card that says what it knows, and a way to guess couplings."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hamfit import __version__
from hamfit.core.arrays import Array
from hamfit.networks.features import Cells, Maps
from hamfit.networks.residual import Weights
from hamfit.networks.stage import Stage, scouted

# Each view costs little and errs a little differently.
_VIEWS = np.exp([-0.03, 0, 0.03])
# A scout knows windows up to about 14 times the coupling.
_WIDEST = 10.0
# A closer look must hold enough points to show steps, and be clearly surer.
_FEWEST_POINTS = 30
_SURER = 0.2


@dataclass(frozen=True, kw_only=True)
class Card:
    """What a network was trained on, and how well it did on chains that it had not seen."""

    recipe: dict[str, Any]
    lengths: list[int]
    couplings: list[float] | None
    """The least and greatest J in meV, or None for a network that takes any energy scale."""
    error_scale: float = 1.0
    """The factor that puts 95% of held-out couplings within two errors."""
    scores: dict[str, float] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    hamfit_version: str = __version__

    @property
    def max_bias(self) -> float:
        return float(self.recipe["instrument"]["max_bias"])


class Guess(NamedTuple):
    """Chain × bond in meV, and chain × site."""

    couplings: Array
    errors: Array
    strangeness: Array
    """Positive where the spectra are more likely foreign than not."""


@dataclass(frozen=True, eq=False)
class Network(ABC):
    kind: ClassVar[str]
    card: Card

    @abstractmethod
    def guess(self, maps: Maps) -> Guess: ...

    @abstractmethod
    def parts(self) -> tuple[dict[str, Any], dict[str, Weights]]:
        """Settings as JSON values, and named sets of weights."""

    @classmethod
    @abstractmethod
    def from_parts(
        cls, card: Card, settings: dict[str, Any], weights: dict[str, Weights]
    ) -> "Network": ...


@dataclass(frozen=True, eq=False)
class ResidualNetwork(Network):
    """With a scout, spectra are first rescaled to the energy scale that it finds."""

    kind: ClassVar[str] = "residual"
    main: Stage
    scout: Stage | None = None

    def guess(self, maps: Maps) -> Guess:
        n_chains = len(maps.didv)
        if self.scout is None:
            maps = Maps(maps.bias, maps.didv, np.minimum(maps.spans, self.card.max_bias))
            unit = self.card.max_bias / self.main.cells.reach
            opinions = self.main.opinions(maps, np.full(n_chains, unit))
        else:
            units = np.outer(_energy_scale(self.scout, maps), _VIEWS).ravel()
            opinions = self.main.opinions(maps.repeated(len(_VIEWS)), units)
        logs, spreads, strangeness = (x.reshape(len(x), n_chains, -1, x.shape[2]) for x in opinions)
        views = (0, 2)
        variance = 2 * np.exp(2 * spreads.clip(max=5)).mean(views) + logs.var(views)
        couplings = np.exp(logs.mean(views).clip(-30, 30), dtype=float)
        errors = self.card.error_scale * couplings * np.sqrt(variance)
        return Guess(couplings, errors, strangeness.mean(views))

    def parts(self) -> tuple[dict[str, Any], dict[str, Weights]]:
        stages = {"main": self.main} | ({"scout": self.scout} if self.scout else {})
        settings = {k: [x.cells.count, x.cells.reach, x.cells.knee] for k, x in stages.items()}
        weights = {f"{k}{n}": w for k, x in stages.items() for n, w in enumerate(x.members)}
        return settings, weights

    @classmethod
    def from_parts(
        cls, card: Card, settings: dict[str, Any], weights: dict[str, Weights]
    ) -> "ResidualNetwork":
        stages = {
            name: Stage(Cells(*cells), tuple(w for k, w in weights.items() if k.startswith(name)))
            for name, cells in settings.items()
        }
        return cls(card, **stages)


def _energy_scale(scout: Stage, maps: Maps) -> Array:
    """The steps may fill only a corner of the window, so the scout looks at the corners too."""
    whole = np.full(len(maps.didv), float(maps.bias[-1]))
    (scale, doubt), window = scouted(scout, maps, whole), whole / 3
    while np.searchsorted(maps.bias, window[0]) >= _FEWEST_POINTS and window[0] > 1e-3 * whole[0]:
        closer, own_doubt = scouted(scout, maps, window)
        better = (whole > _WIDEST * closer) & (own_doubt < doubt - _SURER)
        scale, doubt = np.where(better, closer, scale), np.where(better, own_doubt, doubt)
        window = window / 3
    return scale
