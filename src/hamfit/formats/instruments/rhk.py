"""RHK spectra (.sm4): little-endian pages, reached through lists of (kind, offset, size)."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.instruments import headers
from hamfit.formats.messages import Log, check_size, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.recordings import Recording, not_a_bias_sweep
from hamfit.formats.spectra.sweeps import MAX_POINTS, MAX_SWEEPS

SIGNATURE = "STiMage".encode("utf-16-le")
_INDEX_HEADER, _INDEX_ARRAY, _PAGE_HEADER, _PAGE_DATA = 1, 2, 3, 4
_POSITIONS, _STRINGS, _BIAS_DRIVE = 8, 10, 23
_LINE_DATA, _RAW_SOURCE = 1, 0
_Z_SPECTRUM, _DISCRETE_SPECTRUM = 8, 22
_MOST_ENTRIES = 256


@dataclass(frozen=True, eq=False)
class _Page:
    name: str
    swept_unit: str
    line_type: int
    processed: bool
    axis: tuple[float, float]
    """The first bias and the step."""
    counts: Array
    """Sweep × point, as stored."""
    scale: tuple[float, float]
    xy: Array | None
    drive: float | None


class _File:
    def __init__(self, content: bytes) -> None:
        self.content = content

    def unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack_from("<" + layout, self.content, offset)

    def objects(self, offset: int, count: int) -> dict[int, tuple[int, int]]:
        """The offset and size of each kind of object that is present."""
        if count > _MOST_ENTRIES:
            raise ValueError("too many objects")
        entries = (self.unpack("3I", offset + 12 * index) for index in range(count))
        return {kind: (start, size) for kind, start, size in entries if start}

    def strings(self, offset: int, count: int) -> list[str]:
        found = []
        for _ in range(count):
            (length,) = self.unpack("H", offset)
            text = self.content[offset + 2 : offset + 2 + 2 * length].decode("utf-16-le", "replace")
            found.append(text.replace("\0", " ").strip())
            offset += 2 + 2 * length
        return found

    def pages(self) -> list[_Page]:
        """The pages that hold curves, and not images."""
        header_size, n_objects = self.unpack("H40xI", 0)
        index = self.objects(header_size + 2, n_objects)[_INDEX_HEADER][0]
        n_pages, n_objects = self.unpack("2I", index)
        if n_pages > _MOST_ENTRIES:
            raise ValueError("too many pages")
        offset = self.objects(index + 16, n_objects)[_INDEX_ARRAY][0]
        pages = []
        for _ in range(n_pages):
            data_type, source_type, n_objects = self.unpack("16x3I", offset)
            objects = self.objects(offset + 32, n_objects)
            offset += 32 + 12 * n_objects
            if data_type == _LINE_DATA:
                pages.append(self.page(objects, source_type != _RAW_SOURCE))
        if sum(page.counts.nbytes for page in pages) > len(self.content):
            raise ValueError("pages overlap")
        return pages

    def page(self, objects: dict[int, tuple[int, int]], processed: bool) -> _Page:
        start = objects[_PAGE_HEADER][0]
        line_type, points, sweeps = self.unpack("12xI8x2I", start)
        step, z_scale, first, z_offset = self.unpack("f4xf4xf4xf", start + 56)
        parts = self.objects(start + 180, self.unpack("I", start + 112)[0])
        strings = self.strings(parts[_STRINGS][0], 10)
        data, size = objects[_PAGE_DATA]
        if not 0 < 4 * points * sweeps <= size:
            raise ValueError("page too short")
        counts = np.frombuffer(self.content, "<i4", points * sweeps, data).reshape(sweeps, points)
        xy = drive = None
        if parts.get(_POSITIONS, (0, 0))[1]:  # The size listed is that of one sweep's record.
            records = np.frombuffer(self.content, "<f4", 7 * sweeps, parts[_POSITIONS][0])
            xy = np.nan_to_num(records.reshape(sweeps, 7)[:, 1:3].astype(float))
        if parts.get(_BIAS_DRIVE, (0, 0))[1]:
            (drive,) = self.unpack("8xd", parts[_BIAS_DRIVE][0])
        name = f"{strings[0]} ({strings[9]})" if strings[9] else strings[0]
        # The axis was typed as decimals; this undoes its rounding to 32 bits.
        axis = float(str(np.float32(first))), float(str(np.float32(step)))
        scale = z_scale, z_offset
        return _Page(name, strings[7], line_type, processed, axis, counts, scale, xy, drive)


def read_sm4(content: bytes, source: str, log: Log) -> list[Recording]:
    try:
        pages = _File(content).pages()
    except (struct.error, KeyError, ValueError) as error:
        raise HamfitError(
            f"{source} is not a sound RHK file: it is cut short or damaged. Copy it again."
        ) from error
    pages = _bias_pages(pages, source, log)
    sweeps, points = pages[0].counts.shape
    check_size(points, MAX_POINTS, "bias points in a sweep", source)
    check_size(sweeps, MAX_SWEEPS, "sweeps", source)
    first, step = pages[0].axis
    bias = (first + step * np.arange(points)) * (millivolts_per(pages[0].swept_unit) or 1e3)
    aborted = _aborted(np.any([page.counts != 0 for page in pages], axis=0))
    if aborted.any():
        log.warnings.append(f"{source}: the zeros of aborted sweeps were left out.")
    channels: dict[str, list[Array]] = {}
    for page in pages:
        values = page.counts * page.scale[0] + page.scale[1]
        channels.setdefault(page.name, []).append(np.where(aborted, np.nan, values))
    headers.unused_modulation(pages[0].drive and pages[0].drive * 1e3, log)
    places: dict[tuple[float, float] | None, list[int]] = {}
    for sweep in range(sweeps):
        xy = pages[0].xy
        place = None if xy is None else headers.position(xy[sweep, 0], xy[sweep, 1], 1e9)
        places.setdefault(place, []).append(sweep)
    return [
        Recording(
            source if len(places) == 1 else f"{source} sweep {rows[0] + 1}",
            bias,
            {name: np.vstack([each[rows] for each in stack]) for name, stack in channels.items()},
            instrument=True,
            position=place,
        )
        for place, rows in places.items()
    ]


def _bias_pages(pages: list[_Page], source: str, log: Log) -> list[_Page]:
    """The raw pages that share the first bias axis."""
    if not pages:
        raise not_a_bias_sweep(source, "only images")
    swept = [p for p in pages if millivolts_per(p.swept_unit) and p.line_type != _Z_SPECTRUM]
    if not swept:
        is_z = pages[0].line_type == _Z_SPECTRUM or pages[0].swept_unit == "m"
        kind = "a Z sweep" if is_z else f"a sweep in {quoted(pages[0].swept_unit)}"
        raise not_a_bias_sweep(source, kind)
    swept = [page for page in swept if not page.processed] or swept
    if swept[0].line_type == _DISCRETE_SPECTRUM:
        raise HamfitError(f"{source} holds discrete spectroscopy. Export it as a table.")
    alike = [p for p in swept if (p.axis, p.counts.shape) == (swept[0].axis, swept[0].counts.shape)]
    if len(alike) < len(swept):
        log.warnings.append(f"{source}: left out pages with another bias axis than the first.")
    return alike


def _aborted(written: Array) -> Array:
    """The runs of zeros at either end of a sweep. A lone zero is a true reading."""
    missing = np.zeros_like(written)
    for direction in (slice(None), slice(None, None, -1)):
        run = np.cumsum(written[:, direction], axis=1) == 0
        missing[:, direction] |= run & (run.sum(axis=1, keepdims=True) > 1)
    return missing
