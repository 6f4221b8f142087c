"""Hard walls at the ends of a 1D cloud. No smooth potential imitates one well enough."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes
from hamfit.particles.forward import OneOrbital, Profile
from hamfit.particles.mesh import Line, Mesh

Walls = dict[int, float]
"""The position of a wall at the low end (key 0), at the high end (key 1), or of both."""

_HEIGHTS = np.array([0.2, 0.45, 0.7])
# The slope of ψ between the lower two heights over that between the upper two is 0.73 for a
# Gaussian, and 1.15 at the wall of an empty box.
_ABRUPT = 0.88
_STEP = 1e-4


def possible_walls(x: Array, density: Array) -> list[Walls]:
    """Where √ρ runs straight into zero, with each choice of such ends."""
    root, found = np.sqrt(np.maximum(density, 0)), {}
    for side, order in enumerate((slice(None), slice(None, None, -1))):
        rising = np.maximum.accumulate(root[order])
        lobe = root[order][np.argmax((root[order] < 0.9 * rising) & (rising > 0.3 * root.max()))]
        if rising[0] >= _HEIGHTS[0] * lobe / 0.9:
            continue
        new = np.diff(rising, prepend=-1) > 0
        low, middle, high = np.interp(_HEIGHTS * lobe / 0.9, rising[new], x[order][new])
        if abs(high - middle) > _ABRUPT * abs(middle - low):
            found[side] = float(low - (middle - low) * _HEIGHTS[0] / np.diff(_HEIGHTS)[0])
    singles = [{side: place} for side, place in found.items()]
    return [*singles, found] if len(found) == 2 else singles


def between_walls(line: Line, walls: Walls) -> Line:
    low_open, high_open = (end and side not in walls for side, end in enumerate(line.open_ends))
    low, high = walls.get(0, line.low), walls.get(1, line.high)
    return replace(line, low=low, high=high, open_ends=(low_open, high_open))


@dataclass
class Walled(OneOrbital):
    """One orbital whose mesh ends at walls. The last parameters move them."""

    sides: tuple[int, ...] = ()

    @cached_property
    def reach(self) -> float:
        """How far a wall moves per unit of its parameter."""
        return 0.01 * (self.mesh.lines[0].high - self.mesh.lines[0].low)

    @property
    def edge_sizes(self) -> Array:
        return np.r_[super().edge_sizes, np.full(len(self.sides), 3.0)]

    def walls(self, x: Array) -> Walls:
        ends = self.mesh.lines[0].low, self.mesh.lines[0].high
        shifts = self.reach * np.clip(x[-len(self.sides) :], -30, 30)
        return {side: ends[side] + shift for side, shift in zip(self.sides, shifts, strict=True)}

    def _fixed(self, walls: Walls) -> OneOrbital:
        mesh = Mesh((between_walls(self.mesh.lines[0], walls),))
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
            steps = _STEP * np.eye(len(x))[-len(self.sides) :]
            moved = [self._solved(x + step, None)[1].density - profile.density for step in steps]
            rows = np.c_[profile.derive(), np.transpose(moved) / _STEP]
            self.state = fixed.state
            return rows

        return replace(profile, derive=derive)
