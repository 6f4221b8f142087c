"""Nanonis lines and grids (.3ds). Only the pixels that are needed are read."""

import re
from dataclasses import replace
from os import SEEK_END
from typing import BinaryIO

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.instruments import headers
from hamfit.formats.instruments.nanonis import millivolts_of_sweep, with_conditions
from hamfit.formats.messages import Log, check_size
from hamfit.formats.spectra.locating import NEEDS_SITES, evenly_chosen, locate_sites
from hamfit.formats.spectra.recordings import Recording, Request
from hamfit.formats.spectra.sweeps import MAX_POINTS, MAX_SITES
from hamfit.formats.spectra.tip_positions import CLOSEST_SITES
from hamfit.formats.text import MAX_FILE_BYTES, decode_lines

MAX_PIXELS = 2048 * 1024
_HEADER_END = re.compile(rb":HEADER_END:\r?\n")
_LONGEST_HEADER = 2**20


class _Grid:
    """A pixel is its parameters and then each channel's sweep, as big-endian 32-bit floats."""

    def __init__(self, stream: BinaryIO, source: str) -> None:
        head = stream.read(_LONGEST_HEADER)
        if not (end := _HEADER_END.search(head)):
            raise ValueError("its header has no end")
        self.stream, self.source, self.start = stream, source, end.end()
        self.header = headers.key_values(decode_lines(head[: end.end()], source), "=")
        nx, ny = self.shape = self._counts("Grid dim", 2)
        (self.points,) = self._counts("Points", 1)
        (self.n_parameters,) = self._counts("# Parameters (4 byte)", 1)
        check_size(self.points, MAX_POINTS, "bias points in a sweep", source)
        check_size(nx * ny, MAX_PIXELS, "pixels", source)
        self.channels = self._names("Channels")
        check_size(max(self.n_parameters, len(self.channels)), 1000, "values a pixel", source)
        sweep_bytes = 4 * self.points * len(self.channels)
        stated = headers.number(self.header.get("Experiment size (bytes)"))
        if not self.channels or self.n_parameters < 2 or stated not in (None, sweep_bytes):
            raise ValueError("its channels, points and pixel size do not agree")
        named = self._names("Fixed parameters") + self._names("Experiment parameters")
        self.parameters = named[: self.n_parameters]
        self.pixel_bytes = 4 * self.n_parameters + sweep_bytes

    def _counts(self, key: str, size: int) -> list[int]:
        found = [int(digits) for digits in re.findall(r"-?\d{1,18}", self.header.get(key, ""))]
        if len(found) != size or min(found) < 1:
            raise ValueError(f"its header has no valid {key}")
        return found

    def _names(self, key: str) -> list[str]:
        return [name.strip() for name in self.header.get(key, "").split(";") if name.strip()]

    def read(self, pixel: int) -> Array:
        return np.frombuffer(self.start_of(pixel, self.pixel_bytes), ">f4").astype(float)

    def start_of(self, pixel: int, size: int) -> bytes:
        self.stream.seek(self.start + pixel * self.pixel_bytes)
        return self.stream.read(size)


def read_3ds(stream: BinaryIO, source: str, request: Request, log: Log) -> list[Recording]:
    grid = _Grid(stream, source)
    scale = millivolts_of_sweep(grid.header.get("Sweep Signal", "Bias (V)"), source)
    planned = grid.shape[0] * grid.shape[1]
    stored, extra = divmod(stream.seek(0, SEEK_END) - grid.start, grid.pixel_bytes)
    if stored < 1 or stored > planned or (stored == planned and extra > 4):
        raise ValueError(f"it holds {stored} whole pixels of the {planned} it lists")
    if stored < planned:
        log.warnings.append(f"{source} was cut short after {stored} of {planned} pixels.")
    is_line = min(grid.shape) == 1
    xy, heights = _places(grid, stored, planned if is_line and planned <= MAX_SITES else stored)
    most = min(MAX_SITES, MAX_FILE_BYTES // grid.pixel_bytes)

    def pixel(index: int) -> Recording:
        label = f"pixel {index + 1}"
        if index >= stored:
            return Recording(label, np.empty(0), {}, instrument=True)
        return _pixel(grid, index, label, scale, headers.position(*xy[index]))

    if request.sites or request.positions is not None:
        groups = locate_sites(xy, heights, request, source, log)
        found = [
            replace(pixel(index), number=site, placed=True)
            for site, group in enumerate(groups, 1)
            for index in group[: max(1, most // len(groups))]
        ]
    elif is_line and stored == planned <= most:
        found = [pixel(index) for index in range(stored)]
    else:
        spacing = float(np.median(np.hypot(*np.diff(xy, axis=0).T))) if len(xy) > 1 else 1.0
        if not is_line or len(xy) > most or spacing < CLOSEST_SITES:
            size = f"{grid.shape[0]} × {grid.shape[1]}"
            log.not_a_chain = f"{source} is a grid of {size} pixels. {NEEDS_SITES}"
        shown = evenly_chosen(len(xy) if not log.not_a_chain else stored, most, log)
        found = [replace(pixel(at), number=n, placed=True) for n, at in enumerate(shown, 1)]
    first = zip(grid.parameters, grid.read(0), strict=False)
    hold = {"Z-Ctrl hold": "FALSE"} if ("Z-Ctrl hold", 0) in first else {}
    return with_conditions(found, hold | grid.header, source, log)


def _places(grid: _Grid, stored: int, count: int) -> tuple[Array, Array]:
    """The position in nm and the tip's height at the first `count` pixels."""
    places = np.full((count, 3), np.nan)
    names = [f"{axis} (m)" for axis in "XYZ"]
    known = [axis for axis, name in enumerate(names) if name in grid.parameters]
    columns = [grid.parameters.index(names[axis]) for axis in known]
    size = 4 * (max(columns, default=0) + 1)
    for first in range(0, stored, 4096):
        block = range(first, min(first + 4096, stored))
        values = np.frombuffer(b"".join([grid.start_of(index, size) for index in block]), ">f4")
        places[block.start : block.stop, known] = values.reshape(len(block), -1)[:, columns]
    places *= 1e9
    xy = places[:, :2]
    good = np.abs(xy).sum(axis=1) < 1e9
    good[good] = xy[good].any(axis=1) | (np.flatnonzero(good) <= _last_written(xy))
    if good.all() and (count == 1 or np.ptp(xy, axis=0).any()):
        return xy, places[:, 2]
    row, column = np.divmod(np.arange(count), grid.shape[0])
    lattice = np.column_stack([np.ones(count), column, row])
    if good.sum() > 1 and np.ptp(xy[good], axis=0).any():
        return lattice @ np.linalg.lstsq(lattice[good], xy[good])[0], places[:, 2]
    settings = [headers.number(text) for text in grid.header.get("Grid settings", "").split(";")]
    width, height = settings[2:4] if len(settings) > 3 else (None, None)
    size_nm = headers.position(width, height, 1e9) or (0, 0)
    steps = [abs(side) / pixels or 1.0 for side, pixels in zip(size_nm, grid.shape, strict=True)]
    return lattice[:, 1:] * steps, places[:, 2]


def _last_written(xy: Array) -> int:
    """Pixels that were never measured may be filled with zeros. One zero can be a true place."""
    written = np.flatnonzero(np.nan_to_num(xy).any(axis=1))
    return int(written[-1]) + 1 if written.size else 0


def _pixel(
    grid: _Grid, index: int, label: str, scale: float, position: tuple[float, float] | None
) -> Recording:
    values = grid.read(index)
    sweeps = values[grid.n_parameters :].reshape(len(grid.channels), 1, grid.points)
    channels = dict(zip(grid.channels, sweeps, strict=True))
    bias = np.linspace(headers.as_typed(values[0]), headers.as_typed(values[1]), grid.points)
    if grid.header.get("Filetype", "Linear").lower() != "linear":
        bias = _segmented_bias(grid, channels)
    return Recording(label, bias * scale, channels, instrument=True, position=position)


def _segmented_bias(grid: _Grid, channels: dict[str, Array]) -> Array:
    """The bias as recorded, or else from the header's segments, which share their ends."""
    for name, values in channels.items():
        if re.fullmatch(r"Bias( calc)?( \[AVG\])? \(V\)", name):
            return values[0]
    listing = next((text for key, text in grid.header.items() if "Segment Start (V)" in key), "")
    rows = [[float(cell) for cell in row.split(",")[:5]] for row in listing.split(";") if row]
    if 0 < sum(row[4] for row in rows) < grid.points + len(rows):
        bias = np.concatenate([np.linspace(row[0], row[1], int(row[4])) for row in rows])
        if bias.size > grid.points:
            bias = bias[np.diff(bias, prepend=np.nan) != 0]
        if bias.size == grid.points:
            return bias
    raise HamfitError(
        f"{grid.source} sweeps the bias in segments, and neither a Bias channel nor its header "
        f"gives their {grid.points} points. Export the spectra as .dat files."
    )
