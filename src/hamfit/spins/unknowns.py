"""The free parameters of a model, as one vector."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.spins.model import NEUTRAL, UNITS, Chain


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

    def spread(self, vector: Array) -> dict[str, Array]:
        """Every parameter at each of its places."""
        return {name: fixed + self.incidence[name] @ vector for name, fixed in self._fixed.items()}

    def fixed_at(self, vector: Array) -> Chain:
        values = self.spread(vector)
        return self.model.replace(**{str(name): values[name].tolist() for name in self.names})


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
