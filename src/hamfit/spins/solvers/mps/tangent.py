"""A Hamiltonian within a tangent space, at a cost linear in the length."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.pulse import pulse
from hamfit.spins.solvers.krylov import Operator, adjoint
from hamfit.spins.solvers.mps.operators import SiteOperator
from hamfit.spins.solvers.mps.space import Space, on_columns, on_rows
from hamfit.spins.solvers.mps.tensors import (
    Blocks,
    add,
    edge,
    grow_left,
    grow_right,
    layout,
    product,
)


class TangentOperator:
    """P (H − shift) P, for the projector P on `space`."""

    def __init__(self, operators: list[SiteOperator], space: Space, shift: float = 0.0) -> None:
        self.space = space
        rights = [edge(space.right[-1].right, 0)]
        for operator, tensor in zip(operators[:0:-1], space.right[:0:-1], strict=True):
            rights.append(grow_right(rights[-1], product(operator, tensor), tensor))
        left = edge(space.left[0].left, 1)
        for block in left.values():
            np.fill_diagonal(block, -shift)
        self.sites = []
        for n, operator in enumerate(operators):
            self.sites.append(_Site(operator, space, n, left, rights.pop()))
            left = self.sites[-1].grown

    def without(self, coordinates: list[int]) -> Operator:
        """The operator on vectors, in the space that is left when `coordinates` are taken out."""

        def apply(vectors: Array) -> Array:
            pulse()
            sites = [self.space.unpack(vectors, n) for n in range(len(self.sites))]
            result = np.empty(vectors.shape, self.space.dtype)
            for n, image in enumerate(self.on_sites(sites)):
                self.space.pack(result, n, image)
            result[coordinates] = 0
            return result

        return apply

    def on_sites(self, sites: list[Blocks]) -> list[Blocks]:
        images = [{c: np.zeros_like(x) for c, x in blocks.items()} for blocks in sites]
        work = list(zip(self.sites, sites, images, strict=True))
        carried: Blocks = {}
        for site, blocks, image in work:
            carried = site.rightwards(carried, blocks, image)
        carried = {c: np.zeros_like(x) for c, x in carried.items()}
        for site, blocks, image in reversed(work):
            carried = site.leftwards(carried, blocks, image)
        return images


class _Site:
    """One step of the sweep that takes each X_m to all X_n with n ≥ m, and of its adjoint.

    The sweep carries the sum over m so far, with the operator's channels open. The channel of
    terms not yet begun is left out: in it `null` meets `left`, which gives zero.
    """

    def __init__(
        self, operator: SiteOperator, space: Space, n: int, left: Blocks, right: Blocks
    ) -> None:
        tensor, cast = space.right[n], space.cast
        bras = [product(operator, x) for x in (space.null[n], space.left[n])]
        self.grown = grow_left(left, bras[1], space.left[n])
        incoming = layout(operator.symmetry, operator.left, space.left[n].left)
        closing, outgoing, closed = (
            layout(operator.symmetry, operator.right, x.right)
            for x in (space.null[n], space.left[n], tensor)
        )

        def corner(matrix: Array | None, rows: int, columns: int) -> Array:
            return cast(np.zeros((rows, columns)) if matrix is None else matrix[:rows, :columns])

        to_null, to_left = (grow_left(left, bra, space.null[n]) for bra in bras)
        self.sources, self.reached = {}, {}
        for c, (_, width, _) in space.places[n].items():
            self.sources[c] = (
                corner(to_null.get(c), closing.bond.get(c, 0), width),
                corner(to_left.get(c), outgoing.rows(c, len(operator.right) - 1), width),
            )
            self.reached[c] = (closing.rows(c, operator.reach), outgoing.rows(c, operator.reach))

        self.steps = []
        for key, block in tensor.blocks.items() if n else ():
            a, _, c = key
            width = incoming.rows(a, len(operator.left) - 1)
            pieces = [adjoint(bra.blocks[key]) if key in bra.blocks else None for bra in bras]
            matrix = np.concatenate(list(map(corner, pieces, self.reached[c], [width] * 2)))
            self.steps.append((a, c, matrix, cast(block)))

        # The finished terms meet the identity on the right.
        self.closings = [
            (c, b, rows, cast(right[c][closed.parts[c][w, b]].T) if w else None)
            for c in right
            for (w, b), rows in closing.parts.get(c, {}).items()
            if b in tensor.right
        ]

    def rightwards(self, carried: Blocks, blocks: Blocks, image: Blocks) -> Blocks:
        ending = {c: on_rows(self.sources[c][0], x) for c, x in blocks.items()}
        onward = {c: on_rows(self.sources[c][1], x) for c, x in blocks.items()}
        for a, c, matrix, block in self.steps:
            moved = on_columns(on_rows(matrix, carried[a]), block)
            ends, continues = self.reached[c]
            ending[c][:ends] += moved[:ends]
            onward[c][:continues] += moved[ends:]
        for c, b, rows, right in self.closings:
            image[b] += ending[c][rows] if right is None else on_columns(ending[c][rows], right)
        return onward

    def leftwards(self, carried: Blocks, blocks: Blocks, image: Blocks) -> Blocks:
        opened = {}
        for c, x in carried.items():
            image[c] += on_rows(adjoint(self.sources[c][1]), x)
            ends, continues = self.reached[c]
            opened[c] = np.zeros((ends + continues, *x.shape[1:]), x.dtype)
            opened[c][ends:] = x[:continues]
        for c, b, rows, right in self.closings:
            if rows.start < self.reached[c][0]:
                x = blocks[b]
                opened[c][rows] = x if right is None else on_columns(x, adjoint(right))
        onward: Blocks = {}
        for a, c, matrix, block in self.steps:
            add(onward, a, on_rows(adjoint(matrix), on_columns(opened[c], adjoint(block))))
        return onward
