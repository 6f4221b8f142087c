"""The Hamiltonian's terms one at a time, each on its own few sites."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import Hamiltonian, Term
from hamfit.spins.solvers.mps.ground import Ground
from hamfit.spins.solvers.mps.operators import SiteOperator, matrix_product_operator
from hamfit.spins.solvers.mps.space import Centre, Space, overlap
from hamfit.spins.solvers.mps.symmetry import Symmetry
from hamfit.spins.solvers.mps.tangent import TangentOperator
from hamfit.spins.solvers.mps.tensors import (
    Blocks,
    Tensor,
    add,
    edge,
    fuse_left,
    grow_left,
    grow_right,
    product,
)


@dataclass(frozen=True, eq=False)
class LocalTerm:
    """One term, on the sites from its first to its last."""

    first: int
    operators: list[SiteOperator]

    @property
    def last(self) -> int:
        return self.first + len(self.operators) - 1

    def within(self, space: Space) -> Space:
        """The part of `space` whose states beyond these sites lie in the bases."""
        sites = slice(self.first, self.last + 1)
        every = fuse_left(self.operators[-1], space.left[self.last].left)
        return Space(
            space.left[sites], [*space.null[sites][:-1], every], space.right[sites], space.dtype
        )

    def in_bases(self, space: Space, mean: float) -> tuple[Blocks, Blocks]:
        """The term less its mean, in the left basis after its sites and the right one before."""
        left = edge(space.left[self.first].left, 1)
        right = edge(space.right[self.last].right, 0)
        for operator, tensor in zip(self.operators, space.left[self.first :], strict=False):
            left = grow_left(left, product(operator, tensor), tensor)
        for operator, tensor in zip(
            self.operators[::-1], space.right[self.last :: -1], strict=False
        ):
            right = grow_right(right, product(operator, tensor), tensor)
        return (
            {c: x[: x.shape[1]] - mean * np.eye(x.shape[1]) for c, x in left.items()},
            {c: x[x.shape[1] :] - mean * np.eye(x.shape[1]) for c, x in right.items()},
        )


@lru_cache(4096)
def _local(symmetry: Symmetry, spins: tuple[float, ...], term: Term) -> LocalTerm:
    first, last = min(term.sites), max(term.sites)
    moved = Term(term.operator, tuple(n - first for n in term.sites))
    alone = Hamiltonian(spins[first : last + 1], (moved,), np.ones(1))
    return LocalTerm(first, matrix_product_operator(alone, symmetry))


def spread_right(
    operators: Sequence[Blocks], lasts: Sequence[int], bras: list[Tensor], kets: list[Tensor]
) -> list[Blocks]:
    """For each site, all operators as a stack in its left basis. Those not yet ended are zero."""
    stacks: list[Blocks] = [{}]
    for n, (bra, ket) in enumerate(zip(bras[:-1], kets, strict=False)):
        stacks.append(grow_left(stacks[-1], bra, ket))
        for k in np.flatnonzero(np.equal(lasts, n)).tolist():
            for c, block in operators[k].items():
                add(stacks[-1], c, np.multiply.outer(np.arange(len(lasts)) == k, block))
    return stacks


def spread_left(
    operators: Sequence[Blocks], firsts: Sequence[int], bras: list[Tensor], kets: list[Tensor]
) -> list[Blocks]:
    mirrored = ([x.mirrored() for x in reversed(tensors)] for tensors in (bras, kets))
    return spread_right(operators, [len(bras) - 1 - n for n in firsts], *mirrored)[::-1]


def local_terms(ground: Ground) -> list[LocalTerm]:
    hamiltonian, symmetry = ground.hamiltonian, ground.symmetry
    return [_local(symmetry, hamiltonian.spins, term) for term in hamiltonian.terms]


def act_on_ground(ground: Ground) -> tuple[Array, Array]:
    """⟨h_k⟩, and (h_k − ⟨h_k⟩)|0⟩ in the tangent space, for each term h_k."""
    space, terms = ground.space(0), local_terms(ground)
    means = np.zeros(len(terms))
    pieces: list[list[tuple[int, Centre]]] = [[] for _ in space.left]
    for k, term in enumerate(terms):
        within = term.within(space)
        sites = [within.unpack(np.zeros((within.size, 1)), n) for n in range(len(within.left))]
        state = within.onto_left(within.null[-1], ground.centres[term.last])
        sites[-1] |= state
        images = TangentOperator(term.operators, within).on_sites(sites)
        means[k] = np.sum(overlap(state, images[-1])).real
        for c, x in state.items():
            images[-1][c] -= means[k] * x
        for n, (null, image) in enumerate(zip(within.null, images, strict=True), term.first):
            pieces[n].append((k, within.expand(null, image)))
    return means, space.embed(pieces, len(terms))
