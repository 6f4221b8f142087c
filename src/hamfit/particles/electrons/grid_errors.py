"""How a computed atom's density errs if it came from finite differences on its own grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh_tridiagonal

from hamfit.core.arrays import Array

# A grid with more points than this is too fine to leave a mark.
_MAX_POINTS = 6000


@dataclass(frozen=True)
class Flaw:
    radii: Array
    change: Array
    """Of log ρ."""
    amount: float
    doubt: float
    """The standard deviation of `amount`."""


def grid_errors(
    r: Array, reach: float, potential: Callable[[Array], Array], fillings: Sequence[Array]
) -> list[tuple[Flaw, ...]]:
    """The flaws of each usual kind of solver on the grid `r`, if that is even or logarithmic.

    They come from the stencil of the second derivative, and from its boundary at the nucleus.
    Unless they are allowed for, they pass for a potential there.
    """
    r = r[r > 0]
    logarithmic = not _is_even(r)
    places = np.log(r) if logarithmic else r
    step = np.ptp(places) / (len(r) - 1)
    first = places[0] if logarithmic else step * (np.round(2 * r[0] / step - 1) % 2 + 1) / 2
    n = int(((np.log(reach) if logarithmic else reach) - first) / step)
    if not _is_even(places) or not 8 <= n <= _MAX_POINTS:
        return []

    def solved(finer: int, wall: bool = False) -> Array:
        h = step / finer
        inner = 0 if logarithmic else int(first / h - 0.25)
        grid = first + h * np.arange(-inner, n * finer)
        density = _density(grid, logarithmic, wall, potential, fillings)
        return np.log(density[inner::finer] + 1e-300)

    radii = first + step * np.arange(n)
    radii, plain = np.exp(radii) if logarithmic else radii, solved(1)
    # The three-point error is all there or not at all. Left free, it would blur the potential.
    stencil = Flaw(radii, (plain - solved(3)) * 9 / 8, 1, 0.01)
    wall = Flaw(radii, solved(1, True) - plain, 0, 1)
    if logarithmic:
        return [(stencil,), (stencil, wall)]
    # A wider stencil reaches past the nucleus. That acts as a wall and upsets the first points.
    firsts = [Flaw(radii, 0.01 * 0.1**i * (np.arange(n) == i), 0, 1) for i in range(3)]
    return [(stencil,), (replace(stencil, amount=0, doubt=1), wall, *firsts)]


def _is_even(points: Array) -> bool:
    line = np.linspace(points[0], points[-1], len(points))
    return bool(np.abs(points - line).max() < 0.05 * (line[1] - line[0]))


def _density(
    grid: Array,
    logarithmic: bool,
    wall: bool,
    potential: Callable[[Array], Array],
    fillings: Sequence[Array],
) -> Array:
    h = grid[1] - grid[0]
    r = np.exp(grid) if logarithmic else grid
    widths = h * r if logarithmic else np.full(len(r), h)
    density, field = np.zeros(len(r)), potential(r)
    for ell, filling in enumerate(fillings):
        diagonal = 1 / widths**2 + (ell * (ell + 1) + logarithmic / 4) / (2 * r**2) + field
        # The value just inside the first point, as a multiple of the first.
        if logarithmic:
            cusp = field[0] * r[0] ** 2 * np.expm1(-h) / (ell + 1)
            inside = 0 if wall else np.exp(cusp - (ell + 0.5) * h)
        else:
            inside = 1 - np.round(h / r[0]) + 0.01 * wall
        diagonal[0] -= inside / (2 * widths[0] ** 2)
        beside, last = -0.5 / (widths[1:] * widths[:-1]), len(filling) - 1
        states = eigh_tridiagonal(diagonal, beside, False, "i", (0, last), tol=1e-9)[1]
        density += states**2 @ filling
    return density / (widths * r**2)
