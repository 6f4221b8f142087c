"""RHK spectra (.sm4): little-endian pages, reached through lists of (kind, offset, size)."""

from dataclasses import dataclass
from struct import unpack_from

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.formats.instruments import headers
from hamfit.formats.messages import Log, check_size, quoted
from hamfit.formats.spectra.bias_units import millivolts_per
from hamfit.formats.spectra.recordings import Recording, not_a_bias_sweep
from hamfit.formats.spectra.sweeps import MAX_POINTS, MAX_SWEEPS

_INDEX_HEADER, _INDEX_ARRAY, _PAGE_HEADER, _PAGE_DATA = 1, 2, 3, 4
_POSITIONS, _STRINGS, _BIAS_DRIVE = 8, 10, 23
_LINE_DATA, _RAW_SOURCE = 1, 0
_Z_SPECTRUM, _DISCRETE_SPECTRUM = 8, 22
_LINES_OF_FLOATS = {1, 6, 9, 10, 11, 13, 18, 19, 21, 22}  # The other line types hold integers.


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
    xy: Array
    drive: float


def _objects(content: bytes, offset: int, count: int) -> dict[int, tuple[int, int]]:
    """The offset and size of each kind of object that is present."""
    entries = np.frombuffer(content, "<u4", 3 * count, offset).reshape(count, 3).tolist()
    return {kind: (start, size) for kind, start, size in entries if start}


def _pages(content: bytes) -> list[_Page]:
    """The pages that hold curves, and not images."""
    header_size, n_objects = unpack_from("<H40xI", content)
    index = _objects(content, header_size + 2, n_objects)[_INDEX_HEADER][0]
    n_pages, n_objects = unpack_from("<2I", content, index)
    offset = _objects(content, index + 16, n_objects)[_INDEX_ARRAY][0]
    pages = []
    for _ in range(n_pages):
        data_type, source_type, n_objects = unpack_from("<16x3I", content, offset)
        objects = _objects(content, offset + 32, n_objects)
        offset += 32 + 12 * n_objects
        if data_type == _LINE_DATA:
            pages.append(_page(content, objects, source_type != _RAW_SOURCE))
    if sum(page.counts.nbytes for page in pages) > len(content):
        raise ValueError("its pages overlap")
    return pages


def _page(content: bytes, objects: dict[int, tuple[int, int]], processed: bool) -> _Page:
    start = objects[_PAGE_HEADER][0]
    line_type, points, sweeps = unpack_from("<12xI8x2I", content, start)
    step, z_scale, first, z_offset = unpack_from("<f4xf4xf4xf", content, start + 56)
    parts = _objects(content, start + 180, unpack_from("<I", content, start + 112)[0])
    strings, at = [], parts[_STRINGS][0]
    for _ in range(10):
        end = at + 2 + 2 * unpack_from("<H", content, at)[0]
        strings.append(content[at + 2 : end].decode("utf-16-le", "replace").strip("\0 "))
        at = end
    data, size = objects[_PAGE_DATA]
    if not 0 < 4 * points * sweeps <= size:
        raise ValueError("a page is cut short")
    stored = "<f4" if line_type in _LINES_OF_FLOATS else "<i4"
    counts = np.frombuffer(content, stored, points * sweeps, data).reshape(sweeps, points)
    xy = np.full((sweeps, 2), np.nan)
    if parts.get(_POSITIONS, (0, 0))[1]:  # The size listed is that of one sweep's record.
        xy = np.frombuffer(content, "<7f4", sweeps, parts[_POSITIONS][0])[:, 1:3]
    drive_at, has_drive = parts.get(_BIAS_DRIVE, (0, 0))
    drive = unpack_from("<8xd", content, drive_at)[0] if has_drive else 0.0
    name = f"{strings[0]} ({strings[9]})" if strings[9] else strings[0]
    axis = headers.as_typed(first), headers.as_typed(step)
    scale = z_scale, z_offset
    return _Page(name, strings[7], line_type, processed, axis, counts, scale, xy, drive)


def read_sm4(content: bytes, source: str, log: Log) -> list[Recording]:
    pages = _bias_pages(_pages(content), source, log)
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
        values = page.counts.astype(float) * page.scale[0] + page.scale[1]
        channels.setdefault(page.name, []).append(np.where(aborted, np.nan, values))
    headers.unused_modulation(pages[0].drive * 1e3, log)
    places: dict[tuple[float, float] | None, list[int]] = {}
    for sweep, (x, y) in enumerate(pages[0].xy.tolist()):
        places.setdefault(headers.position(x, y, 1e9), []).append(sweep)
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
