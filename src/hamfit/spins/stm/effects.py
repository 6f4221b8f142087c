"""Everything besides the Hamiltonian that shapes a spectrum, with its prior.

Spectra are scaled to rise by about one, and energies count in units of the measurement's own
energy scale, so that no prior prefers a unit or a range.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hamfit.core.arrays import Array

# Where the free corrections to the step's transform sit, as time × step width.
SHAPE_TIMES = np.array([0.06, 0.15, 0.38, 0.9, 2.0])
# Where shifts of the upper levels sit, in the energy coordinate: 1.3 to 2.8 times the scale.
LEVEL_KNOTS = np.array([0.25, 0.5, 0.75, 0.95])
BACKGROUND_WAVES = np.arange(1, 25)
_ANY = 30.0
# Random effects whose size in the spectrum grows with the site's gain.
TIMES_GAIN = ("shape", "site_width", "site_overshoot", "site_pickup")

Detail = Literal["rough", "physical", "full"]
"""The few effects that a search needs; all with a physical meaning; and free corrections too."""


@dataclass(frozen=True)
class Effect:
    spread: ArrayLike
    """The prior's standard deviation for each of its numbers, or its ceiling if `learnt`."""
    mean: ArrayLike = 0.0
    max_step: float = 0.5
    """Infinite where it is solved in closed form."""
    learnt: bool = False
    """Whether the data decide how much of `spread` is used."""
    at_each_site: bool = False


def effects(
    detail: Detail, *, elastic: bool, third_order: bool, span: float, offset: float
) -> dict[str, Effect]:
    """`elastic` says that a zero-bias peak can occur, and `span` is the bias range.

    `offset` is the likely size of an unknown bias offset, in step widths, or 0 to learn it.

    Effects with several numbers are polynomials in the level's energy.
    """
    table = {
        "width": Effect([1.5, 0.5, 0.25], mean=[np.log(0.05), 0.2, 0]),
        "lorentz": Effect([0.6, 0.3], mean=[0.4, 0]),
        "peak_overshoot": Effect([0.15, 0.05], mean=[0.08, 0]),
        "energy_gain": Effect([0.15, 0.07]),
        "gain": Effect(_ANY, max_step=np.inf, at_each_site=True),
        "offset": Effect(_ANY, max_step=np.inf, at_each_site=True),
        "slope": Effect(0.15, max_step=np.inf, at_each_site=True),
    }
    learnt = detail == "full"
    if elastic:
        table["peak_width"] = Effect(1.0, mean=np.log(0.06))
        table["peak"] = Effect(1.0, max_step=np.inf, learnt=learnt, at_each_site=True)
    if detail == "rough":
        return table
    table |= {
        "log_overshoot": Effect([0.06, 0.02]),
        "short_overshoot": Effect([0.15, 0.05]),
        "kurtosis": Effect(0.15, max_step=0.2),
        "pickup": Effect(0.04),
        "dip_edge": Effect(0.4, mean=np.log(0.09)),
        "common_dip": Effect(0.1),
        "dip": Effect(0.05, max_step=np.inf, learnt=learnt, at_each_site=True),
        "site_width": Effect(0.4, learnt=learnt, at_each_site=True),
    }
    if third_order:
        empirical = ("log_overshoot", "short_overshoot", "peak", "peak_width")
        table = {name: effect for name, effect in table.items() if name not in empirical}
        table["peak_overshoot"] = Effect([0.3, 1e-6], mean=[0.08, 0])
    if detail == "physical":
        return table
    waves = 1 / (1 + (BACKGROUND_WAVES * np.pi / span * 0.25) ** 2) / np.sqrt(span)
    return table | {
        # In step widths: a bias offset on one polarity, or a small peak on every threshold.
        "shift": Effect(max(0.1, offset), learnt=not offset),
        # A model is least sure of its upper levels.
        "level_shift": Effect(0.4 * LEVEL_KNOTS, learnt=True),
        "shape": Effect(np.outer(np.ones(2 * len(SHAPE_TIMES)), [0.1, 0.06, 0.03]), learnt=True),
        "background": Effect(0.05 * waves, max_step=5, learnt=True),
        "site_overshoot": Effect(0.1, learnt=True, at_each_site=True),
        "site_pickup": Effect([0.05, 0.05], learnt=True, at_each_site=True),
    }


class Layout:
    """The effects as one vector: those that sites share, then each site's own."""

    def __init__(self, table: dict[str, Effect], n_sites: int) -> None:
        self.table, self.n_sites = table, n_sites
        self.names = sorted(table, key=lambda name: table[name].at_each_site)
        sizes = [np.size(table[name].spread) for name in self.names]
        self._slices = {
            name: slice(end - size, end)
            for name, size, end in zip(self.names, sizes, np.cumsum(sizes), strict=True)
        }
        self.n_columns = sum(sizes)
        self.n_shared = sum(np.size(x.spread) for x in table.values() if not x.at_each_site)
        self.mean = self.pack({name: x.mean for name, x in table.items()})
        self.variance = self.pack({name: np.ravel(x.spread) ** 2 for name, x in table.items()})
        self.max_step = self.pack({name: x.max_step for name, x in table.items()})
        self.learnt = [name for name in self.names if table[name].learnt]

    def columns(self, name: str) -> slice:
        return self._slices[name]

    def pack(self, values: dict[str, ArrayLike]) -> Array:
        """Effects that `values` lacks are zero."""
        grid = np.zeros((self.n_sites, self.n_columns))
        for name in values.keys() & self._slices.keys():
            grid[:, self._slices[name]] = values[name]
        return np.concatenate([grid[0, : self.n_shared], grid[:, self.n_shared :].ravel()])

    def unpack(self, vector: Array) -> dict[str, Array]:
        """Shared effects as flat arrays, and the others as site × number."""
        shared = np.broadcast_to(vector[: self.n_shared], (self.n_sites, self.n_shared))
        grid = np.hstack([shared, vector[self.n_shared :].reshape(self.n_sites, -1)])
        return {
            name: grid[:, where] if self.table[name].at_each_site else grid[0, where]
            for name, where in self._slices.items()
        }
