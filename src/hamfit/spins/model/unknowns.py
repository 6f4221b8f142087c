"""The free parameters of a model, as one vector."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.spins.model.chain import ANGLES, DM, NEUTRAL, STEVENS, UNITS, Chain

# Sizes that change a spectrum about as much as an energy of its own scale does. Stevens' operators
# have elements of ten to a hundred. The rest count as 1, or as the scale itself.
SIZES = dict.fromkeys(ANGLES, 60.0) | dict(zip(STEVENS, (0.01, 0.03, 0.1), strict=True))
SIZES["tip_field"] = 4.0


@dataclass(frozen=True)
class Unknown:
    """One fitted number, and the places of its parameter that take it."""

    name: str
    label: str
    indices: tuple[int, ...]
    start: float | None


class Unknowns:
    def __init__(self, model: Chain) -> None:
        self.model = model
        self.each = [unknown for name in UNITS for unknown in _unknowns_of(model, name)]
        self.labels = tuple(unknown.label for unknown in self.each)
        self.names = np.array([unknown.name for unknown in self.each], dtype=str)
        self.is_coupling = self.names == "J"
        self.is_energy = np.array([UNITS[name] == "meV" for name in self.names], dtype=bool)
        self.neutral = np.array([NEUTRAL[name] for name in self.names])
        self.sizes = np.array([SIZES.get(name, 1.0) for name in self.names])
        quanta = max(2 * max(model.spins) - 1, 1)
        self.leverage = np.where(np.isin(self.names, ("D", "E")), quanta, 1)
        """An easy axis's first step lies at (2S − 1) D, so a large spin's D is small."""
        self.given = np.array([unknown.start for unknown in self.each], dtype=float)
        """The users' own starts, with NaN for the rest."""
        self._fixed = {
            name: np.array([0.0 if isinstance(entry, Free) else entry for entry in entries])
            for name, entries in model.entries.items()
        }
        self.incidence = {
            name: np.zeros((len(fixed), len(self.each))) for name, fixed in self._fixed.items()
        }
        """For each parameter, place × unknown."""
        for column, unknown in enumerate(self.each):
            self.incidence[unknown.name][unknown.indices, column] = 1

    def __len__(self) -> int:
        return len(self.each)

    def units(self, scale: float | Array) -> Array:
        """Each unknown's natural size, where the spectra's typical energy is `scale`."""
        return self.sizes * np.where(self.is_energy, scale, 1.0)

    def spread(self, vector: Array) -> dict[str, Array]:
        """Every parameter at each of its places. Rows of vectors give rows of places."""
        fixed, incidence, ends = self._stacked
        values = fixed + vector @ incidence
        return {x: values[..., a:b] for x, (a, b) in zip(self._fixed, pairwise(ends), strict=True)}

    @cached_property
    def _stacked(self) -> tuple[Array, Array, list[int]]:
        fixed = list(self._fixed.values())
        incidence = np.vstack([self.incidence[name] for name in self._fixed])
        return np.concatenate(fixed), incidence.T, [0, *accumulate(map(len, fixed))]

    def gather(self, values: dict[str, Array]) -> Array:
        """The vector whose `spread` is nearest to `values`."""
        return np.array([values[x.name][..., list(x.indices)].mean(axis=-1) for x in self.each]).T

    def coefficients(self, vector: Array) -> Array:
        return self.model.coefficients(self.spread(vector))

    @property
    def acting(self) -> Array:
        """Which unknowns have a place in the model. Only a `part` can lack some."""
        return np.vstack(list(self.incidence.values())).sum(axis=0) > 0

    def part(self, sites: Sequence[int], field: float | Sequence[float]) -> "Unknowns":
        """The same vector, acting on a measurement of only these `sites`, in its own field."""
        whole, number = self.model, {site: n for n, site in enumerate(sites, 1)}
        bonds = [(number[a], number[b]) for a, b in whole.bonds if {a, b} <= number.keys()]
        if len(sites) > 1 and not bonds:
            raise HamfitError(f"No bond of the model joins the sites {', '.join(map(str, sites))}.")
        if list(sites) != sorted(sites) and not any(map(whole.has, DM)):
            # Bonds in their natural order get the fastest solver. Only DM minds their direction.
            bonds = sorted((min(bond), max(bond)) for bond in bonds)
        layout = Chain(len(sites), bonds=bonds, spin=[whole.spins[n - 1] for n in sites])
        part, entries = copy(self), {}
        part._fixed, part.incidence = {}, {}
        vars(part).pop("_stacked", None)
        for name, places in layout.places.items():
            # Sites three bonds apart here may be nearer in the whole: they get a neutral last row.
            row_of = {frozenset(place): row for row, place in enumerate(whole.places[name])}
            rows = [row_of.get(frozenset(sites[n - 1] for n in place), -1) for place in places]
            entries[name] = [[*whole.entries[name], NEUTRAL[name]][row] for row in rows]
            part._fixed[name] = np.append(self._fixed[name], NEUTRAL[name])[rows]
            part.incidence[name] = np.vstack([self.incidence[name], np.zeros(len(self))])[rows]
        stated = {name: values for name, values in entries.items() if whole.states(name)}
        part.model = layout.replace(field=field, **stated)
        return part

    def fixed_at(self, vector: Array) -> Chain:
        values = self.spread(vector)
        fitted = {str(name): values[name].tolist() for name in self.names}
        # J is Free by default, even on a single spin, where it has no place.
        bare = [name for name in UNITS if not len(values[name]) and self.model.states(name)]
        placeless = {name: NEUTRAL[name] for name in bare}
        return self.model.replace(**fitted | placeless)


def _unknowns_of(model: Chain, name: str) -> list[Unknown]:
    groups: dict[tuple[int, int], list[int]] = {}
    entries, places = model.entries[name], model.places[name]
    for index, entry in enumerate(entries):
        if isinstance(entry, Free):
            groups.setdefault((id(entry), index % (entry.period or len(entries))), []).append(index)
    unknowns = []
    for (_, phase), indices in groups.items():
        free = entries[indices[0]]
        starts = np.atleast_1d(np.array(free.start, dtype=float))
        if np.isinf(starts).any() or (name == "J" and not starts.all()):
            raise HamfitError(f"{name} cannot start from {free.start}. Leave the start out.")
        if len(starts) not in (1, free.period or len(entries)):
            raise HamfitError(
                f"{name} has {len(starts)} starting values for {free.period or len(entries)} "
                "free numbers. Give one, or one each."
            )
        where = ["-".join(map(str, places[index])) for index in indices]
        shown = ", ".join(where[:2]) + (", …" if len(where) > 2 else "")
        label = name if len(indices) == len(entries) else f"{name} {shown}"
        start = starts[phase % len(starts)]
        unknowns.append(Unknown(name, label, tuple(indices), None if np.isnan(start) else start))
    return unknowns
