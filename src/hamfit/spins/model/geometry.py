"""Which sites the bonds join, and how the laboratory lies in the axes of the anisotropy."""

from collections.abc import Iterable, Sequence, Sized
from functools import lru_cache
from itertools import combinations, pairwise
from numbers import Integral
from typing import Any

import numpy as np

from hamfit.core.arguments import wrong
from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError

Places = tuple[tuple[int, ...], ...]
_GENERATORS = np.cross(np.eye(3), np.eye(3)[:, None])


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def line(n_sites: int) -> Places:
    return tuple(pairwise(range(1, n_sites + 1)))


def checked_bonds(n_sites: int, bonds: Sequence[Sequence[int]], ring: bool) -> Places:
    if not isinstance(ring, int | np.bool_) or ring not in (0, 1):
        raise wrong("ring", ring, "True or False")
    if not isinstance(bonds, Sized):
        raise wrong("bonds", bonds, "a list of pairs, such as [(1, 2), (2, 3)]")
    if ring and (len(bonds) or n_sites < 3):
        raise HamfitError("ring needs at least 3 sites, and no list of bonds beside it.")
    if not len(bonds):
        return line(n_sites) + (((n_sites, 1),) if ring else ())
    unused = set(combinations(range(1, n_sites + 1), 2))
    for bond in bonds:
        whole = isinstance(bond, Iterable) and all(map(is_whole, bond))
        if not whole or (pair := tuple(sorted(bond))) not in unused:
            raise HamfitError(
                f"bonds holds {bond!r}; each must be a new pair of different sites "
                f"from 1 to {n_sites}."
            )
        unused.remove(pair)
    return tuple((int(first), int(second)) for first, second in bonds)


@lru_cache(maxsize=64)
def pairs_apart(n_sites: int, bonds: Places, distance: int) -> Places:
    """The pairs of sites whose shortest path has this many bonds."""
    hops = np.eye(n_sites, dtype=int)
    for first, second in bonds:
        hops[first - 1, second - 1] = hops[second - 1, first - 1] = 1
    near, far = (np.linalg.matrix_power(hops, n) > 0 for n in (distance - 1, distance))
    return tuple(map(tuple, (np.argwhere(np.triu(far & ~near)) + 1).tolist()))


def rotation(theta: Array, phi: Array, psi: Array) -> Array:
    """From the laboratory's axes to the model's: Rz(phi) Ry(theta) Rz(psi − phi), in degrees.

    The laboratory's z lands at the polar angle theta and the azimuth phi.
    """

    def about(axis: int, degrees: Array) -> Array:
        generator, angle = _GENERATORS[axis], np.radians(degrees)[..., None, None]
        return np.eye(3) + np.sin(angle) * generator + (1 - np.cos(angle)) * (generator @ generator)

    return about(2, phi) @ about(1, theta) @ about(2, psi - phi)


def angles_of(turn: Array) -> tuple[Array, Array, Array]:
    """The inverse of `rotation`, with theta from 0 to 180."""
    x, y, z = np.moveaxis(turn[..., 2], -1, 0)
    twist = np.arctan2(turn[..., 1, 0] - turn[..., 0, 1], turn[..., 0, 0] + turn[..., 1, 1])
    theta, phi, psi = np.degrees([np.arctan2(np.hypot(x, y), z), np.arctan2(y, x), twist])
    return theta, phi, psi
