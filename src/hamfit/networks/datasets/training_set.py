"""A training set in memory, which measures its chains anew at every draw."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hamfit.core.arrays import Array
from hamfit.networks.datasets.chains import Solved
from hamfit.networks.datasets.impostors import false_levels, featureless
from hamfit.networks.datasets.measuring import Measured, measure, measure_anyhow
from hamfit.networks.datasets.recipe import Instrument, TrainingRecipe
from hamfit.networks.features import Maps
from hamfit.networks.network import Card
from hamfit.networks.supply import SITES_A_DRAW, Drawn

# The share of draws that teach the network what to refuse.
_IMPOSTORS = 0.08


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """It meets `networks.supply.Supply`, which says what each method does."""

    recipe: TrainingRecipe
    groups: list[Solved]
    """One for each length."""

    def __len__(self) -> int:
        return sum(map(len, self.groups))

    @cached_property
    def card(self) -> Card:
        couplings = np.concatenate([group.couplings.ravel() for group in self.groups])
        ends = [float(couplings.min()), float(couplings.max())]
        return Card(
            recipe=asdict(self.recipe),
            lengths=[group.n_sites for group in self.groups],
            couplings=None if self.recipe.instrument.kind == "varied" else ends,
        )

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[Self, Self]:
        rest, held, before = [], [], 0
        for group in self.groups:
            # Rounded on the running total, so that many small groups still give their share.
            count = round(fraction * (before + len(group))) - round(fraction * before)
            order, before = rng.permutation(len(group)), before + len(group)
            rest += [group[order[count:]]] if count < len(group) else []
            held += [group[order[:count]]] if count else []
        return replace(self, groups=rest), replace(self, groups=held)

    def draw(self, rng: np.random.Generator, *, hard: bool = True) -> Drawn:
        group = self.groups[rng.choice(len(self.groups), p=self._shares)]
        chains = group[rng.integers(len(group), size=SITES_A_DRAW // group.n_sites)]
        genuine = not hard or rng.random() >= _IMPOSTORS
        found = self._measured(chains, rng) if genuine else self._impostors(chains, rng)
        maps = _with_losses(found, rng) if hard else Maps.whole(found.bias, found.didv)
        return Drawn(maps, found.couplings, genuine)

    def every_chain(self, rng: np.random.Generator) -> Drawn:
        (group,) = self.groups
        parts = [self._measured(group[n : n + 256], rng) for n in range(0, len(group), 256)]
        didv = np.concatenate([part.didv for part in parts])
        return Drawn(Maps.whole(parts[0].bias, didv), group.couplings)

    def measured_with(self, kind: str, max_bias: float) -> Self:
        instrument = Instrument(kind=kind, max_bias=max_bias, points=self.recipe.instrument.points)
        return replace(self, recipe=replace(self.recipe, instrument=instrument))

    @cached_property
    def _shares(self) -> Array:
        # Rare lengths are drawn more often than their share, since they are the costly ones.
        shares = np.array([len(group) * group.n_sites for group in self.groups]) ** 0.8
        return shares / shares.sum()

    def _measured(self, chains: Solved, rng: np.random.Generator) -> Measured:
        if self.recipe.instrument.kind == "varied":
            return measure_anyhow(chains, rng)
        return measure(chains, self.recipe.instrument, rng)

    def _impostors(self, chains: Solved, rng: np.random.Generator) -> Measured:
        instrument, choice = self.recipe.instrument, rng.random()
        if instrument.kind != "varied" and choice < 0.2:
            factors = rng.uniform(1.5, 4, len(chains)) ** rng.choice([-1, 1], len(chains))
            return measure(chains.stretched(factors), instrument, rng)
        if instrument.kind != "varied" and choice < 0.4:
            other = measure_anyhow(chains, rng)
            factor = float(np.mean(chains.couplings) / np.mean(other.couplings))
            return Measured(other.bias * factor, other.didv, chains.couplings)
        if rng.random() < 0.65:
            return self._measured(false_levels(chains, rng), rng)
        found = self._measured(chains, rng)
        return Measured(found.bias, featureless(found.didv.shape, rng), found.couplings)


def _with_losses(found: Measured, rng: np.random.Generator) -> Maps:
    """Now and then a site is not measured, or a sweep begins late or ends early."""
    maps = Maps.whole(found.bias, found.didv)
    n_chains, n_sites, _ = found.didv.shape
    top = found.bias[-1]

    def sometimes(chance: float, low: float, high: float, sites: int = 1) -> Array:
        return (rng.random((n_chains, 1)) < chance) * rng.uniform(low, high, (n_chains, sites))

    maps.spans[..., 0] = top * sometimes(0.06, 0, 0.3) ** 2
    maps.spans[..., 1] *= 1 - sometimes(0.03, -1, 0.5, n_sites).clip(0)
    lost = rng.random((n_chains, n_sites)) < sometimes(0.12, 0.2, 0.75) ** 2
    lost[np.arange(n_chains), rng.integers(n_sites, size=n_chains)] = False
    maps.spans[lost] = 0
    return maps
