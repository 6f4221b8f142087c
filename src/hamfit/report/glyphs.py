"""Text as outlines. Each character is traced once, where Matplotlib lays out every label anew."""

from functools import cache

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath

from hamfit.core.arrays import Array

_FONT = FontProperties(family="DejaVu Sans", style="normal", weight="normal", stretch="normal")
# Half the height of a digit, as a fraction of the font's size.
_MIDDLE = 0.365


@cache
def _glyph(character: str) -> tuple[Array, Array, float]:
    """Its vertices and codes at size 1, and its advance: how far it moves a following bar."""
    bar, path = _traced("|"), _traced(character + "|")
    count = len(path[0]) - len(bar[0])
    return path[0][:count], path[1][:count], float(path[0][count, 0] - bar[0][0, 0])


@cache
def _traced(text: str) -> tuple[Array, Array]:
    path = TextPath((0, 0), text, 1, _FONT)
    return np.asarray(path.vertices), np.asarray(path.codes)


def width_of(text: str, size: float) -> float:
    """In inches, for a size in points."""
    return sum(_glyph(character)[2] for character in text) * size / 72


def outline(text: str, size: float, align: str) -> tuple[Array, Array]:
    """Vertices in inches, about the middle of its left end, centre or right end; and codes."""
    vertices, codes, advances = zip(*map(_glyph, text), strict=True)
    starts = np.cumsum([0, *advances])
    starts -= {"left": 0, "center": 0.5, "right": 1}[align] * starts[-1]
    points = np.concatenate(vertices) - [0, _MIDDLE]
    points[:, 0] += np.repeat(starts[:-1], list(map(len, vertices)))
    return points * size / 72, np.concatenate(codes)
