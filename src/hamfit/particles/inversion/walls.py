"""Hard walls at the ends of a cloud's axes. No smooth potential imitates one well enough.

A wall that fits only a little better than a steep slope is not listed, and widens the band.
A finite step far above the particle's energy can be listed as a wall, beyond the step by
about the depth that ψ penetrates. A wall at the very edge of the window may pass for a
window that cuts the cloud.
"""

from dataclasses import replace

import numpy as np
import scipy

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.grids import Axes
from hamfit.particles.numerics.mesh import Mesh
from hamfit.particles.regimes.forward import Walls

_HEIGHTS = np.array([0.2, 0.45, 0.7])
# The slope of ψ between the lower two heights over that between the upper two is 0.73 for a
# Gaussian, and 1.15 at the wall of an empty box.
_ABRUPT = 0.88
# The share of its width within which a condensate in a harmonic trap does not yet rise to the top.
_HARMONIC_RISE = 0.16
# Along a diagonal a circle ends 0.15 of the way in, and an empty square seems to at 0.08.
_CORNER = 0.11


def possible_walls(axes: Axes, density: Array, radial: bool, interacting: bool) -> list[Walls]:
    """The choices of walls that are worth a fit: on a line all, and in an image one or two."""
    found: Walls = {}
    paired: Walls = {}
    # A condensate ends abruptly in any trap. Fits of an image are slow, so there it must also
    # rise faster than in a harmonic one.
    rise = _HARMONIC_RISE if interacting and len(axes) > 1 else np.inf
    for index, x in enumerate(axes):
        profile = np.moveaxis(density, index, 0).reshape(len(x), -1).sum(axis=1)
        ends = _abrupt_ends(x, profile, rise)
        found |= {2 * index + end: at for end, at in ends.items()}
        # Smoothing can hide one wall of a box, and the other alone fits no better than none.
        both = _abrupt_ends(x, profile, rise, least=0) if ends and len(axes) > 1 else {}
        paired |= {2 * index + end: at for end, at in both.items() if len(both) == 2}
    if radial:
        found.pop(0, None)
    singles = [{side: place} for side, place in found.items() if len(axes) == 1 < len(found)]
    return [*singles, found, *[paired] * (paired not in ({}, found))] if found else []


def _abrupt_ends(x: Array, density: Array, rise: float = np.inf, least: float = _ABRUPT) -> Walls:
    """Where √ρ runs straight into zero, within the share `rise` of the cloud's width."""
    root, found = np.sqrt(np.maximum(density, 0)), {}
    for side, order in enumerate((slice(None), slice(None, None, -1))):
        rising = np.maximum.accumulate(root[order])
        past = (root[order] < 0.9 * rising) & (rising > 0.3 * root.max())
        lobe = rising[np.argmax(past) if past.any() else -1]
        if rising[0] >= _HEIGHTS[0] * lobe:
            continue
        new = np.diff(rising, prepend=-1) > 0
        low, middle, high = np.interp(_HEIGHTS * lobe, rising[new], x[order][new])
        wall = low - (middle - low) * _HEIGHTS[0] / np.diff(_HEIGHTS)[0]
        width = np.ptp(x[root > 0.1 * root.max()])
        if abs(high - middle) > least * abs(middle - low) and abs(high - wall) / rise < width:
            found[side] = float(wall)
    return found


@rule("curved_wall", 1)
def curved_wall(case: tuple[Axes, Array, list[Walls]]) -> Finding | None:
    """At how many corners of its box an image's cloud ends abruptly, well short of the corner."""
    axes, density, fitted = case
    if len(axes) != 2 or not fitted:
        return None
    return Finding(
        max(_cut_corners(axes, density, walls) for walls in fitted),
        "The cloud ends at a hard wall that is curved or slanted, and the fit rounds it into a "
        "slope. Only walls along the axes are fitted.",
        "Crop the image to the inside, and state `background`.",
    )


def _cut_corners(axes: Axes, density: Array, walls: Walls) -> int:
    (left, right), (bottom, top) = (
        [walls.get(2 * index + end, axis[-end]) for end in (0, 1)]
        for index, axis in enumerate(axes)
    )
    steps, short = np.linspace(0, 1, 200), 0
    for y in (np.linspace(bottom, top, 200), np.linspace(top, bottom, 200)):
        points = np.c_[np.linspace(left, right, 200), y]
        ends = _abrupt_ends(
            steps,
            scipy.interpolate.interpn(axes, density, points, bounds_error=False, fill_value=0),
        )
        short += sum(abs(place - end) > _CORNER for end, place in ends.items())
    return short


def between_walls(mesh: Mesh, walls: Walls) -> Mesh:
    lines = []
    for index, line in enumerate(mesh.lines):
        first, last = 2 * index, 2 * index + 1
        ends = line.open_ends[0] and first not in walls, line.open_ends[1] and last not in walls
        low, high = walls.get(first, line.low), walls.get(last, line.high)
        lines.append(replace(line, low=low, high=high, open_ends=ends))
    return replace(mesh, lines=tuple(lines))
