"""Derivatives of the spectrum by first-order perturbation theory in the tangent space.

Seen from an operator's sites, a tangent vector falls into orthogonal parts: one for each site
further left, where it leaves the left basis, one for each site further right, where it leaves
the right basis, and the rest. The operator does not mix them, and on the first two kinds it is a
small matrix in one block's basis. So one sweep gives the matrix elements of all terms.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Window
from hamfit.spins.krylov import adjoint, block_lanczos, mixing
from hamfit.spins.mps.ground import DEGENERATE, Ground
from hamfit.spins.mps.operators import carrier
from hamfit.spins.mps.space import Centre, Space, flat, on_rows, overlap
from hamfit.spins.mps.spectrum import Levels
from hamfit.spins.mps.tangent import TangentOperator
from hamfit.spins.mps.tensors import (
    Blocks,
    fuse_left,
    grow_left,
    grow_right,
    identity,
    layout,
    product,
)
from hamfit.spins.mps.terms import act_on_ground, local_terms, spread_left, spread_right

_TERMS_AT_ONCE = 33
_DRIFT_STEPS = 12
# Combinations of distant terms that are this much weaker than the strongest are left out.
_FAR = 0.1


class Response:
    """How the ground state and its energy follow each term."""

    def __init__(self, ground: Ground, window: Window) -> None:
        self.ground, self.terms = ground, local_terms(ground)
        self.symmetry, self.space = ground.symmetry, ground.space(0)
        self.means, pushed = act_on_ground(ground)
        own = ground.own_coordinates(self.space, 0)
        operator = TangentOperator(ground.operators, self.space, ground.state.energy)
        pushed[own] = 0
        self.drift = np.zeros_like(pushed)
        for first in range(0, len(self.terms), _TERMS_AT_ONCE):
            some = np.s_[:, first : first + _TERMS_AT_ONCE]
            if np.abs(pushed[some]).max() < 1e-5:
                continue
            energies, basis, rotation = block_lanczos(
                operator.without(own), pushed[some], _DRIFT_STEPS
            )
            # The other members of the ground multiplet must not be divided by.
            inverse = energies**3 / (energies**4 + (DEGENERATE * window.resolution) ** 4)
            amplitudes = adjoint(rotation) @ (adjoint(basis) @ pushed[some])
            self.drift[some] = -basis @ (rotation @ (inverse[:, None] * amplitudes))

    def slopes(self, levels: Levels) -> tuple[Array, Array, Array]:
        """`Slopes.weights`, `Slopes.shifts` and the derivative of each level's energy."""
        amplitudes, n_levels = levels.amplitudes, len(levels.energies)
        matrices = np.zeros((len(self.terms), n_levels, n_levels), levels.space.dtype)
        probed = np.zeros((amplitudes.shape[1], len(self.terms), n_levels), levels.space.dtype)
        terms, probes = _Terms(self, levels, matrices), _Probes(self, levels, probed)
        drifts = self._parts(self.space, self.drift)
        for part, drift in zip(self._parts(levels.space, levels.vectors), drifts, strict=True):
            terms.add(part)
            probes.add(part, drift)

        weights, shifts = np.empty((2, len(self.terms), *amplitudes.T.shape))
        moves = np.empty((len(self.terms), n_levels))
        for k, matrix in enumerate(matrices):
            matrix = (matrix + adjoint(matrix)) / 2
            mixed, shifted = mixing(levels.energies, matrix)
            change = mixed @ amplitudes + probed[:, k].T
            weights[k] = 2 * (amplitudes.conj() * change).real.T
            shifts[k] = (amplitudes.conj() * (shifted @ amplitudes)).real.T
            moves[k] = np.diag(matrix).real
        return levels.probe.share * weights, levels.probe.share * shifts, moves

    def _parts(self, space: Space, vectors: Array) -> Iterator["_Part"]:
        for n, centre in space.centres(vectors):
            leaving = space.onto_right(self.ground.state.right_null[n], centre) if n else {}
            yield _Part(n, centre, space.unpack(vectors, n), leaving)


@dataclass(frozen=True, eq=False)
class _Part:
    n: int
    centre: Centre
    out_of_left: Blocks
    out_of_right: Blocks


class _Terms:
    """Adds up ⟨f|h_k − ⟨h_k⟩|g⟩, as term × level × level."""

    def __init__(self, response: Response, levels: Levels, matrices: Array) -> None:
        self.response, self.levels, self.matrices = response, levels, matrices
        self.lefts, self.rights = zip(
            *(x.beyond(levels.space) for x in response.terms), strict=True
        )

    def add(self, part: _Part) -> None:
        space, n = self.levels.space, part.n
        self._add_far([x.get(n) for x in self.lefts], part.out_of_right)
        turned = {c: x.swapaxes(0, 2) for c, x in part.out_of_left.items()}
        self._add_far([x.get(n) for x in self.rights], turned)
        for term, mean, matrix in zip(
            self.response.terms, self.response.means, self.matrices, strict=True
        ):
            if term.last == n:
                within = term.within(space)
                sites = [space.unpack(self.levels.vectors, m) for m in range(term.first, n)]
                empty = within.unpack(np.zeros((within.size, len(matrix)), space.dtype), -1)
                sites.append(empty | within.onto_left(within.null[-1], part.centre))
                images = TangentOperator(term.operators, within, mean).on_sites(sites)
                matrix += sum(map(overlap, sites, images))

    def _add_far(self, operators: list[Blocks | None], batches: Blocks) -> None:
        """Distant terms all look much alike from here, so a few combinations stand for them."""
        present = [k for k, operator in enumerate(operators) if operator is not None]
        batches = {c: x for c, x in batches.items() if x.size}
        if not present or not batches:
            return
        cast, means = self.levels.space.cast, self.response.means[present]
        stacks = [
            np.stack([x.get(c, np.zeros((len(batch),) * 2)) for x in operators if x is not None])
            - means[:, None, None] * np.eye(len(batch))
            for c, batch in batches.items()
        ]
        # Each state of the basis counts as much as the levels use it.
        uses = [np.linalg.norm(x.reshape(len(x), -1), axis=1) for x in batches.values()]
        weighed = np.hstack(
            [(x * np.outer(u, u)).reshape(len(x), -1) for x, u in zip(stacks, uses, strict=True)]
        )
        sizes, axes = np.linalg.eigh((weighed @ adjoint(weighed)).real)
        axes = axes[:, sizes > _FAR**2 * sizes[-1]]
        bras = np.hstack([flat(x) for x in batches.values()]).conj()
        results = np.empty((axes.shape[1], len(bras), len(bras)), bras.dtype)
        for axis, result in zip(axes.T, results, strict=True):
            kets = [
                flat(on_rows(cast(np.tensordot(axis, stack, 1)), x))
                for stack, x in zip(stacks, batches.values(), strict=True)
            ]
            np.matmul(bras, np.hstack(kets).T, out=result)
        for k, row in zip(present, cast(axes), strict=True):
            self.matrices[k] += np.tensordot(row, results, 1)


class _Probes:
    """Adds up ⟨f|S_n|dψ/dc_k⟩, as site × term × level."""

    def __init__(self, response: Response, levels: Levels, probed: Array) -> None:
        self.response, self.levels, self.probed = response, levels, probed
        ground, state, probe = response.ground, response.ground.state, levels.probe
        carriers = [carrier(response.symmetry, s, probe.charge) for s in ground.hamiltonian.spins]
        carried = list(map(product, carriers, state.right))
        self.lefts, self.rights = [], []
        for n in range(len(state.left)):
            bra, left, right = levels.space.left[n], state.left[n], state.right[n]
            block = grow_left(identity(bra.left), bra, ground.probe(probe, n, left))
            self.lefts.append(spread_right(block, n, levels.space.left, state.left))
            block = grow_right(identity(right.right), right, ground.probe(probe, n, right))
            self.rights.append(spread_left(block, n, state.right, carried))

    def add(self, part: _Part, drift: _Part) -> None:
        ground, space, n = self.response.ground, self.levels.space, part.n
        every = fuse_left(ground.operators[n], ground.state.left[n].left)
        probing = ground.probe(self.levels.probe, n, every)
        kets = space.expand(probing, space.onto_left(every, drift.centre))
        self.probed[n] += np.transpose(overlap(part.centre, kets))

        for c, bra in part.out_of_right.items():
            if c in drift.out_of_right:
                operators = {m: x[n][c] for m, x in enumerate(self.lefts) if c in x.get(n, ())}
                self._add_far(bra, operators, drift.out_of_right[c])

        charges = (self.levels.probe.charge,)
        nulls, rights = (
            layout(self.response.symmetry, charges, x[n].right)
            for x in (ground.state.null, space.right)
        )
        for c, bra in part.out_of_left.items():
            for (_, a), rows in nulls.parts.get(c, {}).items():
                if a in drift.out_of_left:
                    columns = rights.parts[c][0, a]
                    operators = {
                        m: x[n][c][:, columns]
                        for m, x in enumerate(self.rights)
                        if c in x.get(n, ())
                    }
                    self._add_far(bra[rows].T, operators, drift.out_of_left[a].T)

    def _add_far(self, bras: Array, operators: dict[int, Array], kets: Array) -> None:
        if operators:
            stack = self.levels.space.cast(np.stack(list(operators.values())))
            images = np.tensordot(stack, kets, 1).swapaxes(1, 2)
            count, n_terms, rows, columns = images.shape
            overlaps = images.reshape(count * n_terms, rows * columns) @ adjoint(flat(bras))
            self.probed[list(operators)] += overlaps.reshape(count, n_terms, -1)
