"""Igor Pro's waves, binary (.ibw) and text (.itx). A wave's scaling becomes arrays x, y and z."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from struct import unpack_from

import numpy as np

from hamfit.core.arrays import Array
from hamfit.formats.tables.cells import to_numbers
from hamfit.formats.text import read_bytes, read_lines

_TYPES = {2: "f4", 3: "c8", 4: "f8", 5: "c16", 8: "i1", 16: "i2", 32: "i4"}
_TYPES |= {72: "u1", 80: "u2", 96: "u4"}
_BLOCK = re.compile(
    r"^WAVES((?:[ \t]*/\w(?: ?= ?\([^)]*\)|=\d+)?)*)([^\n]*)\s+BEGIN\s*?\n(.*?)^END",
    re.I | re.M | re.S,
)
_SET_SCALE = re.compile(
    r"SetScale\s*(?:/([IP]))?\s*([xyz])[\s,]+([^\s,]+)\s*,\s*([^\s,]+)\s*,(?:\s*\"([^\"]*)\"\s*,)?([^;\n]*)",
    re.I,
)
_UNSCALED = (0.0, 1.0, "")


@dataclass
class _Wave:
    values: Array
    scales: dict[int, tuple[float, float, str]] = field(default_factory=dict)
    """The start, step and unit of a dimension."""

    def axes(self) -> Iterator[tuple[str, Array]]:
        for at, (name, size) in enumerate(zip("xyz", self.values.shape, strict=False)):
            start, step, unit = scale = self.scales.get(at, _UNSCALED)
            if scale != _UNSCALED:
                yield f"{name} ({unit})" if unit else name, start + step * np.arange(size)


def _with_axes(waves: dict[str, _Wave]) -> Iterator[tuple[str, Array]]:
    """Waves with one scaling share their axes. Otherwise each has its own, listed before it."""
    scalings = {tuple((n, a.tobytes()) for n, a in wave.axes()) for wave in waves.values()}
    for name, wave in waves.items():
        group = f"{name}/" if len(scalings) > 1 else ""
        yield from ((group + axis, values) for axis, values in wave.axes() if axis not in waves)
        yield name, wave.values


def binary_wave(path: Path) -> Iterator[tuple[str, Array]]:
    """Versions 2 and 5, which are those that Igor writes for short names."""
    content = read_bytes(path)
    order = "<" if content[0] else ">"
    (version,) = unpack_from(order + "h", content)
    if version == 2:
        kind, name, unit, size, step, start = unpack_from(order + "h4x20s12x4si2x2d", content, 16)
        shape, scales, offset = [size], {0: (start, step, _text(unit))}, 126
    elif version == 5:
        kind, name, *fields = unpack_from(order + "h10x32s8x4i4d4d4x4s4s4s4s", content, 80)
        sizes = unpack_from(order + "8i", content, 4)
        ends = 64 + np.cumsum(sizes)[3:]  # Long units follow the data, the formula and the note.
        units = [_text(content[ends[at] : ends[at + 1]] or fields[12 + at]) for at in range(4)]
        shape, offset = [size for size in fields[:4] if size], 384
        scales = dict(enumerate(zip(fields[8:12], fields[4:8], units, strict=True)))
    else:
        raise ValueError(f"its version is {version}, and not 2 or 5")
    if kind not in _TYPES or min(shape, default=0) < 1:
        raise ValueError("it holds no numbers")
    values = np.frombuffer(content, order + _TYPES[kind], np.prod(shape), offset)
    return _with_axes({_text(name): _Wave(values.reshape(shape, order="F"), scales)})


def _text(content: bytes) -> str:
    """Igor 7 writes UTF-8. Before that, µ was this one byte on Windows and on the Mac."""
    return re.sub(rb"(?<!\xc2)\xb5", b"u", content.partition(b"\0")[0]).decode(errors="replace")


def text_waves(path: Path) -> Iterator[tuple[str, Array]]:
    text = "\n".join(line.strip(" ") for line in read_lines(path))
    waves: dict[str, _Wave] = {}
    blocks = _BLOCK.findall(text)
    if len(blocks) != len(re.findall(r"(?im)^WAVES", text)):
        raise ValueError("a block of waves has no BEGIN or no END")
    for flags, listed, body in blocks:
        if "/T" not in flags.upper():
            names = _names(listed)
            if not waves.keys().isdisjoint(names):
                raise ValueError("two waves have one name")
            waves |= zip(names, map(_Wave, _block(flags, len(names), body, path.name)), strict=True)
    for mode, axis, first, second, unit, listed in _SET_SCALE.findall(text):
        at, start, end = "xyz".index(axis.lower()), float(first), float(second)
        for wave in (waves[name] for name in _names(listed) if name in waves):
            if at < wave.values.ndim:  # The y of a 1D wave is its values.
                intervals = wave.values.shape[at] - (mode.upper() == "I")
                step = end if mode.upper() == "P" else (end - start) / intervals
                wave.scales[at] = start, step, unit
    return _with_axes(waves)


def _names(listed: str) -> list[str]:
    return [name.strip("'\"") for name in re.findall(r"""'[^']*'|"[^"]*"|[^\s,]+""", listed)]


def _block(flags: str, count: int, body: str, source: str) -> Sequence[Array]:
    """1D waves stand side by side. A larger one is written row by row, layer after layer."""
    values = np.array(to_numbers([body.split()], source)[0])
    if "/C" in flags.upper():
        values = values.view(complex)
    sizes = [int(size) for size in re.findall(r"\d+", flags.upper().partition("/N")[2])]
    if len(sizes) < 2:
        return list(values.reshape(-1, count).T)
    layers = values.reshape(*sizes[:1:-1], *sizes[:2])
    return [layers.swapaxes(-1, -2).T]
