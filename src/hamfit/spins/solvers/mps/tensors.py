"""Block-sparse tensors of a matrix product state, and their contractions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.solvers.krylov import adjoint
from hamfit.spins.solvers.mps.operators import SiteOperator
from hamfit.spins.solvers.mps.symmetry import Symmetry

Bond = dict[int, int]
"""The number of multiplets of each charge."""
Key = tuple[int, int, int]
Blocks = dict[int, Array]
"""A matrix between two bonds, one block for each charge."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """`blocks[a, s, b]` joins the left charge a and site multiplet s to the right charge b."""

    left: Bond
    right: Bond
    blocks: dict[tuple[int, int, int], Array]

    def times(self, matrix: Blocks) -> "Tensor":
        blocks = {key: x @ matrix[key[2]] for key, x in self.blocks.items() if key[2] in matrix}
        return Tensor(self.left, {b: x.shape[1] for b, x in matrix.items()}, blocks)

    def mirrored(self) -> "Tensor":
        """With left and right exchanged, for contractions. It is no state of the same symmetry."""
        blocks = {(b, s, a): x.T for (a, s, b), x in self.blocks.items()}
        return Tensor(self.right, self.left, blocks)


@dataclass(frozen=True, eq=False)
class Layout:
    """A state's bond joined to an operator's channels, in the order of the channels."""

    bond: Bond
    parts: dict[int, dict[tuple[int, int], slice]]
    """For each joint charge, the rows of each channel and charge of the state."""

    def rows(self, charge: int, channels: int) -> int:
        """The number of rows that the first `channels` channels fill."""
        parts = self.parts.get(charge, {}).items()
        return max((rows.stop for (w, _), rows in parts if w < channels), default=0)


def layout(symmetry: Symmetry, channels: tuple[int, ...], bond: Bond) -> Layout:
    return _layout(symmetry, channels, tuple(sorted(bond.items())))


@lru_cache(4096)
def _layout(
    symmetry: Symmetry, channels: tuple[int, ...], bond: tuple[tuple[int, int], ...]
) -> Layout:
    joint = Layout({}, {})
    for w, channel in enumerate(channels):
        for a, size in bond:
            for c in symmetry.fuse(channel, a):
                start = joint.bond.get(c, 0)
                joint.parts.setdefault(c, {})[w, a] = slice(start, start + size)
                joint.bond[c] = start + size
    return joint


def product(operator: SiteOperator, tensor: Tensor) -> Tensor:
    """The operator applied to the state's tensor. Its bonds are ordered as `layout` says."""
    shapes = tuple((key, x.shape) for key, x in tensor.blocks.items())
    left = layout(operator.symmetry, operator.left, tensor.left)
    right = layout(operator.symmetry, operator.right, tensor.right)
    places, size, (targets, sources, entries, factors) = _plan(
        operator.pattern, shapes, left, right
    )
    given = np.concatenate([x.ravel() for x in tensor.blocks.values()] or [np.zeros(0)])
    parts = operator.values[entries] * factors * given[sources]
    flat = np.zeros(size, parts.dtype)
    np.add.at(flat, targets, parts)
    blocks = {key: flat[span].reshape(shape) for key, (span, shape) in places.items()}
    return Tensor(left.bond, right.bond, blocks)


@lru_cache(512)
def _plan(
    operator: SiteOperator,
    shapes: tuple[tuple[Key, tuple[int, int]], ...],
    left: Layout,
    right: Layout,
) -> tuple[dict[Key, tuple[slice, tuple[int, int]]], int, list[Array]]:
    """Where each number of a tensor goes in a product. Few plans serve a whole chain.

    Returns the blocks' places in one flat array and its size. Then, for each contribution: its
    place there, its place among the tensor's numbers, the operator's entry, and a factor.
    """
    places: dict[Key, tuple[slice, tuple[int, int]]] = {}
    size, start, moves = 0, 0, [[np.zeros(0, int)] * 4]
    for (a, s, b), (rows, columns) in shapes:
        sources, start = np.arange(start, start + rows * columns), start + rows * columns
        for n, (w, v, k, ket, bra, _) in enumerate(operator.entries):
            charges = (operator.left[w], k, operator.right[v], a, operator.site[s], b)
            for c, e, factor in _routes(operator.symmetry, charges, operator.site[bra]) * (
                ket == s
            ):
                shape = left.bond[c], right.bond[e]
                if (c, bra, e) not in places:
                    places[c, bra, e] = slice(size, size := size + shape[0] * shape[1]), shape
                span = places[c, bra, e][0]
                whole = np.arange(span.start, span.stop).reshape(shape)
                targets = whole[left.parts[c][w, a], right.parts[e][v, b]].ravel()
                moves.append(
                    [targets, sources, np.full(len(sources), n), np.full(len(sources), factor)]
                )
    return places, size, list(map(np.concatenate, zip(*moves, strict=True)))


@lru_cache(2**16)
def _routes(symmetry: Symmetry, charges: tuple[int, ...], bra: int) -> list[tuple[int, int, float]]:
    w, _, v, a, _, b = charges
    routes = [
        (c, e, symmetry.recoupling(*charges, c, bra, e))
        for c in symmetry.fuse(w, a)
        for e in symmetry.fuse(c, bra)
        if e in symmetry.fuse(v, b)
    ]
    return [route for route in routes if abs(route[2]) > 1e-14]


def fuse_left(operator: SiteOperator, bond: Bond) -> Tensor:
    """The tensor that keeps every state of a left block and the operator's site."""
    fuse, sites = operator.symmetry.fuse, list(enumerate(operator.site))
    keys = [(a, s, b) for a in sorted(bond) for s, charge in sites for b in fuse(a, charge)]
    fused, rows = _stack((b, bond[a]) for a, _, b in keys)
    return Tensor(bond, fused, dict(zip(keys, rows, strict=True)))


def fuse_right(operator: SiteOperator, bond: Bond) -> Tensor:
    """The tensor that keeps every state of the operator's site and a right block."""
    symmetry = operator.symmetry
    keys = [
        (a, s, b)
        for b in sorted(bond)
        for s, charge in enumerate(operator.site)
        for a in symmetry.fuse(b, symmetry.dual(charge))
    ]
    fused, rows = _stack((a, bond[b]) for a, _, b in keys)
    return Tensor(fused, bond, {key: x.T for key, x in zip(keys, rows, strict=True)})


def _stack(pieces: Iterable[tuple[int, int]]) -> tuple[Bond, list[Array]]:
    """The bond that pieces of given charge and size make, and each one's rows of the identity."""
    bond: Bond = {}
    places = []
    for charge, size in pieces:
        places.append((charge, size, bond.get(charge, 0)))
        bond[charge] = bond.get(charge, 0) + size
    return bond, [np.eye(size, bond[charge], start) for charge, size, start in places]


def add(blocks: dict[Any, Array], key: Any, value: Array) -> None:
    blocks[key] = blocks[key] + value if key in blocks else value


def grow_left(environment: Blocks, bra: Tensor, ket: Tensor) -> Blocks:
    """The overlap of two left blocks, bra by ket, with one more site."""
    grown: Blocks = {}
    for key, block in ket.blocks.items():
        if key in bra.blocks and key[0] in environment:
            add(grown, key[2], adjoint(bra.blocks[key]) @ (environment[key[0]] @ block))
    return grown


def grow_right(environment: Blocks, bra: Tensor, ket: Tensor) -> Blocks:
    """The overlap of two right blocks, bra by ket, with one more site."""
    return grow_left(environment, bra.mirrored(), ket.mirrored())


def identity(bond: Bond) -> Blocks:
    return {charge: np.eye(size) for charge, size in bond.items()}


def edge(bond: Bond, channel: int) -> Blocks:
    """The environment of a bond that no term crosses: channel 1 on the left, 0 on the right."""
    return {charge: np.eye(2 * size, size, -channel * size) for charge, size in bond.items()}
