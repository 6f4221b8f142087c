"""Measurements of one particle beyond a single density: wave functions, Wigner functions, films."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from hamfit.core.arrays import Array, from_json, to_json
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes, as_axes, rising


@dataclass(frozen=True, eq=False)
class _Sampled:
    kind: ClassVar[str]

    _: KW_ONLY
    length_unit: str | None = None
    time_unit: str | None = None
    source: str = ""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def _settle(self, names: str, dtype: type) -> None:
        """Sort the axes of these names, which are the dimensions of `values` in order."""
        groups = [as_axes(getattr(self, name)) for name in names]
        if dtype is float and np.iscomplexobj(vars(self)["values"]):
            raise HamfitError(f"The values of a {type(self).__name__} are real, not complex.")
        values: Array = np.asarray(vars(self)["values"], dtype=dtype)
        axes, (values,) = rising(sum(groups, ()), values)
        if min(values.shape) < 5:
            raise HamfitError(f"The grid is too coarse: its shape is {values.shape}.")
        object.__setattr__(self, "values", values)
        for name, group in zip(names, groups, strict=True):
            mine, axes = axes[: len(group)], axes[len(group) :]
            object.__setattr__(self, name, mine[0] if len(mine) == 1 else mine)

    @property
    def axes(self) -> Axes:
        """The axes of position."""
        return as_axes(vars(self)["x"])

    def to_dict(self) -> dict[str, Any]:
        held = vars(self)
        stored = {
            "kind": self.kind,
            "x": [to_json(axis) for axis in self.axes],
            "values": to_json(held["values"].real),
            **{name: to_json(held[name]) for name in "pt" if held.get(name) is not None},
            **{name: held[name] for name in ("length_unit", "time_unit", "source")},
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }
        if np.iscomplexobj(held["values"]):
            stored["imaginary"] = to_json(held["values"].imag)
        return stored


@dataclass(frozen=True, eq=False)
class WaveFunction(_Sampled):
    """ψ on one to three axes: a stationary state, or with `t`, `values[frame, ...]`."""

    kind: ClassVar[str] = "wave_function"

    x: Any
    values: Array
    t: Any = None

    def __post_init__(self) -> None:
        self._settle("x" if self.t is None else "tx", complex)


@dataclass(frozen=True, eq=False)
class Wigner(_Sampled):
    """W as `values[frame, x, p]`. `p` is the wave number p/ħ, and must span the whole state."""

    kind: ClassVar[str] = "wigner"

    x: Array
    p: Array
    t: Array
    values: Array

    def __post_init__(self) -> None:
        self._settle("txp", float)


@dataclass(frozen=True, eq=False)
class Film(_Sampled):
    """The density of a moving wave packet in one dimension, as `values[frame, x]`."""

    kind: ClassVar[str] = "film"

    x: Any
    t: Array
    values: Array

    def __post_init__(self) -> None:
        self._settle("tx", float)
        if self.values.ndim != 2:
            raise HamfitError("A film has one axis of position.")


Measurement = Density | WaveFunction | Wigner | Film


def measurement_from_dict(stored: dict[str, Any]) -> Measurement:
    if stored["kind"] == Density.kind:
        return Density.from_dict(stored)
    fields = {name: value for name, value in stored.items() if name not in ("kind", "imaginary")}
    fields |= {name: tuple(stored[name]) for name in ("notes", "warnings")}
    fields["values"] = from_json(stored["values"])
    if "imaginary" in stored:
        fields["values"] = fields["values"] + 1j * from_json(stored["imaginary"])
    kinds: dict[str, Any] = {kind.kind: kind for kind in (WaveFunction, Wigner, Film)}
    return kinds[stored["kind"]](**fields)
