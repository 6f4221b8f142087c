"""Hard walls at the ends of a cloud's axes. No smooth potential imitates one well enough."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import interpn

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes
from hamfit.particles.numerics.mesh import Mesh
from hamfit.particles.regimes.forward import OneOrbital, Profile

Walls = dict[int, float]
"""The position of a wall by its side: 0 and 1 are the first axis's ends, 2 and 3 the next's."""

_HEIGHTS = np.array([0.2, 0.45, 0.7])
# The slope of ψ between the lower two heights over that between the upper two is 0.73 for a
# Gaussian, and 1.15 at the wall of an empty box.
_ABRUPT = 0.88
_STEP = 1e-3


def possible_walls(axes: Axes, density: Array, radial: bool, interacting: bool) -> list[Walls]:
    """The choices of walls that are worth a fit: on a line all, and in an image one or two."""
    found: Walls = {}
    paired: Walls = {}
    # A condensate ends abruptly in any trap. Fits of an image are slow, so there it must also
    # rise faster than in a harmonic one.
    rise = 0.16 if interacting and len(axes) > 1 else np.inf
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


def cuts_corners(axes: Axes, density: Array, walls: Walls) -> bool:
    """Whether an image's cloud ends as abruptly on the diagonals, well short of the corners."""
    (left, right), (bottom, top) = (
        [walls.get(2 * index + end, axis[-end]) for end in (0, 1)]
        for index, axis in enumerate(axes)
    )
    steps, short = np.linspace(0, 1, 200), 0
    for y in (np.linspace(bottom, top, 200), np.linspace(top, bottom, 200)):
        points = np.c_[np.linspace(left, right, 200), y]
        ends = _abrupt_ends(steps, interpn(axes, density, points, bounds_error=False, fill_value=0))
        # A circle ends 0.15 of the way along, and an empty square seems to at 0.08.
        short += sum(abs(place - end) > 0.11 for end, place in ends.items())
    return short >= 2


def between_walls(mesh: Mesh, walls: Walls) -> Mesh:
    lines = []
    for index, line in enumerate(mesh.lines):
        first, last = 2 * index, 2 * index + 1
        ends = line.open_ends[0] and first not in walls, line.open_ends[1] and last not in walls
        low, high = walls.get(first, line.low), walls.get(last, line.high)
        lines.append(replace(line, low=low, high=high, open_ends=ends))
    return replace(mesh, lines=tuple(lines))


@dataclass
class Walled(OneOrbital):
    """One orbital whose mesh ends at walls. The last parameters move them."""

    sides: tuple[int, ...] = ()

    @cached_property
    def _ends(self) -> Array:
        return np.ravel([(line.low, line.high) for line in self.mesh.lines])

    @cached_property
    def reach(self) -> Array:
        """How far each wall moves per unit of its parameter."""
        return 0.01 * np.diff(self._ends)[::2].repeat(2)[list(self.sides)]

    @property
    def edge_sizes(self) -> Array:
        return np.r_[super().edge_sizes, np.full(len(self.sides), 3.0)]

    def walls(self, x: Array) -> Walls:
        shifts = self.reach * np.clip(x[-len(self.sides) :], -30, 30)
        return dict(zip(self.sides, self._ends[list(self.sides)] + shifts, strict=True))

    def _fixed(self, walls: Walls) -> OneOrbital:
        mesh = between_walls(self.mesh, walls)
        given = self.basis, self.axes, self.energy, self.guess, self.roughness
        return OneOrbital(mesh, *given, self.interaction, self.signed, self.known)

    def start(self) -> Array:
        fixed = self._fixed({})
        x = fixed.start()
        self.state = fixed.state
        return np.r_[x, np.zeros(len(self.sides))]

    def _solved(self, x: Array, axes: Axes | None) -> tuple[OneOrbital, Profile]:
        fixed = self._fixed(self.walls(x))
        fixed.state = self.state
        return fixed, fixed.solve(x[: -len(self.sides)], axes)

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        fixed, profile = self._solved(x, axes)

        def derive() -> Array:
            rows = profile.derive()
            self.state = fixed.state
            steps = _STEP * np.eye(len(x))[-len(self.sides) :]
            moved = [self._solved(x + step, None)[1].density - profile.density for step in steps]
            return np.concatenate([rows, np.stack(moved, axis=-1) / _STEP], axis=-1)

        return replace(profile, derive=derive)
