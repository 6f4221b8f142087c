"""The instrument that a fit found."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.errors import HamfitError
from hamfit.core.spectra import Spectra
from hamfit.spins.excitations import Excitations, Window
from hamfit.spins.stm.effect import Values
from hamfit.spins.stm.effects import EFFECTS, OPTIONAL, check_names
from hamfit.spins.stm.elements import Elements
from hamfit.spins.stm.grid import Conditions, Grid
from hamfit.spins.stm.signal import Signal

_MAX_POINTS = 1500
# A polarity that covers less of the range than this gets no gain and slope of its own.
_LEAST_POLARITY = 0.1


@dataclass(frozen=True, eq=False)
class FittedSTM:
    """Takes the place of an `STM` in `simulate`, and records in the data's units, with no noise."""

    bias: Array
    conditions: Conditions
    values: Values
    resolution: float
    offset: float = 0.0
    """The measured bias at which the true one is zero, in mV."""
    odd: Values = field(default_factory=dict)
    """What the difference between the polarities adds to `values`, or changes in them."""
    readout: Array | None = None
    """Site × the numbers of `readout_basis`, and NaN at unmeasured sites."""

    @property
    def effects(self) -> tuple[str, ...]:
        """The names of those in it that can be switched off."""
        acting = {x.name for x in EFFECTS if x.is_in(self.values | self.odd)}
        return tuple(name for name in OPTIONAL if name in acting)

    def without(self, *names: str) -> "FittedSTM":
        """The same with these effects switched off."""
        check_names(names)
        gone = {number for x in EFFECTS if x.name in names for number in x.numbers}
        values, odd = (
            {k: y for k, y in x.items() if k not in gone} for x in (self.values, self.odd)
        )
        return replace(self, values=values, odd=odd)

    @property
    def window(self) -> Window:
        reach = float(np.abs(self.bias - self.offset).max())
        return Window(reach, self.resolution, self.conditions.temperature)

    def record(self, excitations: Excitations, elements: Elements) -> Spectra:
        if len(excitations.weights) != (n_sites := len(self.values["gain"])):
            raise HamfitError(
                f"This instrument was fitted on {n_sites} sites, each with a gain of its own, and "
                f"the model has {len(excitations.weights)}."
            )
        didv = self._curves(excitations, elements)
        if self.readout is not None:
            didv = np.einsum("nk,knv->nv", self.readout, self.readout_basis(didv))
        return Spectra(self.bias, didv, source="simulated")

    def parts(self, excitations: Excitations, elements: Elements) -> dict[str, Array]:
        names = self.effects
        stages = [self.without(*names[count:]) for count in range(len(names) + 1)]
        added = np.diff([x.record(excitations, elements).didv for x in stages], axis=0, prepend=0)
        return dict(zip(("steps", *names), added, strict=True))

    def readout_basis(self, curves: Array) -> Array:
        """An offset, and a gain and a slope for each polarity, on a new first axis."""
        signed = (self.bias - self.offset) / self.window.max_energy
        signs = np.sign(signed) * (min(-signed[0], signed[-1]) > _LEAST_POLARITY)
        centred = curves - curves[..., [np.argmin(np.abs(signed))]]
        even = [curves, np.abs(signed), np.ones(1)]
        return np.array(np.broadcast_arrays(*even, signs * centred, signs * np.abs(signed)))

    def read_out_as(
        self, spectra: Array, excitations: Excitations, elements: Elements
    ) -> tuple["FittedSTM", Array]:
        """With the readout that brings each site nearest to `spectra`, and what it then records."""
        bases = self.readout_basis(self._curves(excitations, elements))
        readout = np.full((len(spectra), len(bases)), np.nan)
        for site, known in enumerate(np.isfinite(spectra)):
            if known.any():
                readout[site] = np.linalg.lstsq(bases[:, site, known].T, spectra[site, known])[0]
        return replace(self, readout=readout), np.einsum("nk,knv->nv", readout, bases)

    def _curves(self, excitations: Excitations, elements: Elements) -> Array:
        signed = self.bias - self.offset
        nodes = np.union1d(signed[:: 1 + len(signed) // _MAX_POINTS], signed[-1:])
        grid = Grid(np.abs(nodes), self.conditions)
        curves = Signal(grid, EFFECTS, self.values, excitations, elements).spectra(np.zeros(1))
        if self.odd:
            signal = Signal(grid, EFFECTS, self.values | self.odd, excitations, elements)
            curves += np.sign(nodes) * signal.odd_part()
        return np.array([np.interp(signed, nodes, curve) for curve in curves])

    def to_dict(self) -> dict[str, Any]:
        return {
            "bias_mv": to_json(self.bias),
            "conditions": asdict(self.conditions),
            "values": {name: to_json(value) for name, value in self.values.items()},
            "odd": {name: to_json(value) for name, value in self.odd.items()},
            "resolution_mev": self.resolution,
            "offset_mv": self.offset,
            "readout": None if self.readout is None else to_json(self.readout),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "FittedSTM":
        return cls(
            from_json(stored["bias_mv"]),
            Conditions(**stored["conditions"]),
            {name: from_json(value) for name, value in stored["values"].items()},
            stored["resolution_mev"],
            stored["offset_mv"],
            {name: from_json(value) for name, value in stored["odd"].items()},
            None if stored["readout"] is None else from_json(stored["readout"]),
        )
