"""The numbers of all effects in one fit, as one vector."""

from collections.abc import Iterator, Mapping
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import Detail, Effect, Prior, Setting, Values
from hamfit.spins.stm.effects import EFFECTS, check_names


class Layout:
    """Numbers that sites share come first, and then each site's own. Iterates over the effects."""

    def __init__(self, setting: Setting) -> None:
        details = get_args(Detail)[: get_args(Detail).index(setting.detail) + 1]
        self.setting, self.n_sites = setting, setting.n_sites
        check_names(setting.stated.without)
        self._effects = [x for x in EFFECTS if x.name not in setting.stated.without]
        self.table: dict[str, Prior] = {}
        for effect in self._effects:
            self.table |= effect.priors(setting) if effect.least_detail in details else {}
        table = self.table
        self.names = sorted(table, key=lambda name: table[name].at_each_site)
        sizes = [np.size(table[name].spread) for name in self.names]
        self._slices = {
            name: slice(end - size, end)
            for name, size, end in zip(self.names, sizes, np.cumsum(sizes).tolist(), strict=True)
        }
        self.n_columns = sum(sizes)
        self.n_shared = sum(np.size(x.spread) for x in table.values() if not x.at_each_site)
        self.mean = self.pack({name: x.mean for name, x in table.items()})
        self.variance = self.pack({name: np.ravel(x.spread) ** 2 for name, x in table.items()})
        self.max_step = self.pack({name: x.max_step for name, x in table.items()})
        self.learnt = [name for name in self.names if table[name].learnt]

    def __iter__(self) -> Iterator[Effect]:
        return iter(self._effects)

    def columns(self, name: str) -> slice:
        return self._slices[name]

    def pack(self, values: Mapping[str, ArrayLike]) -> Array:
        """Numbers that `values` lacks are zero."""
        grid = np.zeros((self.n_sites, self.n_columns))
        for name in values.keys() & self._slices.keys():
            grid[:, self._slices[name]] = values[name]
        return np.concatenate([grid[0, : self.n_shared], grid[:, self.n_shared :].ravel()])

    def starting(self, values: Values) -> Array:
        """Numbers that `values` lacks are at their prior's mean."""
        return self.pack(self.unpack(self.mean) | values)

    def at_sites(self, vector: Array, names: list[str]) -> Array:
        """Site × name, for effects of one number a site."""
        own = vector[self.n_shared :].reshape(self.n_sites, -1)
        return own[:, [self._slices[name].start - self.n_shared for name in names]]

    def unpack(self, vector: Array) -> Values:
        own, first = vector[self.n_shared :].reshape(self.n_sites, -1), self.n_shared
        return {
            name: own[:, at.start - first : at.stop - first] if at.start >= first else vector[at]
            for name, at in self._slices.items()
        }
