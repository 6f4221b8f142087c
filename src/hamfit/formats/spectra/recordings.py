"""What every reader of spectra hands on, before sites and a channel are chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.spectra.fields import Field


class NotABiasSweep(HamfitError):
    """A sound instrument file that holds another kind of measurement."""


def not_a_bias_sweep(source: str, kind: str) -> NotABiasSweep:
    return NotABiasSweep(
        f"{source} holds {kind}, not a bias sweep at fixed height. Give a bias spectroscopy file."
    )


@dataclass(frozen=True)
class Request:
    """The user's choices. `hamfit.read` describes them."""

    bias_unit: str | None = None
    channel: str | None = None
    reference: Path | None = None
    sites: int | None = None
    positions: Array | None = None
    order: tuple[int, ...] | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    """The channels recorded at one place, against one run of bias values."""

    label: str
    bias: Array
    """In the file's order, and in `bias_unit`."""
    channels: Mapping[str, Array]
    """Each is sweep × point."""
    bias_unit: str = "mV"
    """Empty if the file does not say."""
    instrument: bool = False
    """The instrument wrote the file, so its units are certain and its signal is raw."""
    number: int | None = None
    """The site's number, as the file or its name gives it."""
    counted: bool = False
    """The number may be a running counter, and not a site's."""
    placed: bool = False
    """The number already follows from the request's sites or positions."""
    position: tuple[float, float] | None = None
    """Of the tip, in nm."""
    height: float | None = None
    temperature: float | None = None
    field: Field | None = None
    modulation: float | None = None
    """Peak amplitude in mV that the instrument's own lock-in is set to."""
    lock_in_on: bool = False


def along_a_line(recordings: Sequence[Recording], distances: Sequence[float]) -> list[Recording]:
    """The recordings at these distances in nm, from the lowest unless they are listed backwards."""
    pairs = list(zip(recordings, distances, strict=True))
    if list(distances) != sorted(distances, reverse=True):
        pairs.sort(key=lambda pair: pair[1])
    return [replace(each, position=(distance, 0.0)) for each, distance in pairs]
