"""Derivatives of the spectrum by first-order perturbation theory in the tangent space.

Seen from an operator's sites, a tangent vector falls into orthogonal parts: one for each site
further left, where it leaves the left basis, one for each site further right, where it leaves
the right basis, and the rest. The operator does not mix them, and on the first two kinds it is a
small matrix in one block's basis. So one sweep gives the matrix elements of all terms.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import get_blas_funcs

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Window
from hamfit.spins.solvers.krylov import Lanczos, adjoint, mixing
from hamfit.spins.solvers.mps.ground import DEGENERATE, Ground
from hamfit.spins.solvers.mps.operators import carrier, matrix_product_operator
from hamfit.spins.solvers.mps.space import Centre, Space, flat, on_rows, overlap
from hamfit.spins.solvers.mps.spectrum import ROUNDING, ProbedLevels
from hamfit.spins.solvers.mps.tangent import TangentOperator
from hamfit.spins.solvers.mps.tensors import (
    Blocks,
    fuse_left,
    grow_left,
    grow_right,
    identity,
    layout,
    product,
)
from hamfit.spins.solvers.mps.terms import act_on_ground, local_terms, spread_left, spread_right

# The ground state's response is found for this many terms in one Lanczos space, in so many steps.
_AT_ONCE, _DRIFT_STEPS = 33, 12
# Combinations of distant operators that are this much weaker than the strongest are left out.
_FAR = 0.1
# So are the coordinates that together hold this much of a site's weight, if the levels are many.
_UNUSED, _MANY_LEVELS = 0.05, 500
_UPDATES_AT_ONCE, _LEVELS_AT_ONCE = 32, 128
# Applying a whole direction's operator to the levels costs as much as this many terms on their own.
_TERMS_PER_SWEEP = 6


class Response:
    """How the ground state and its energy follow each term, or each row of `along`."""

    def __init__(self, ground: Ground, window: Window, along: Array | None = None) -> None:
        self.ground, self.terms, self.along = ground, local_terms(ground), along
        self.symmetry, self.space = ground.symmetry, ground.space(0)
        self.means, pushed = act_on_ground(ground)
        own = ground.own_coordinates(self.space, 0)
        operator = TangentOperator(ground.operators, self.space, ground.state.energy).without(own)
        pushed[own] = 0
        pushed[:, np.abs(pushed).max(axis=0) < ROUNDING] = 0
        pushed = pushed if along is None else pushed @ self.space.cast(along.T)
        self.drift = np.zeros_like(pushed)
        # Unit columns, so that a short direction is not lost beside a long one.
        lengths = np.linalg.norm(pushed, axis=0)
        acting = np.flatnonzero(lengths)
        for some in np.array_split(acting, -(-len(acting) // _AT_ONCE)) if len(acting) else ():
            steps = round(_DRIFT_STEPS * (_AT_ONCE / len(some)) ** 0.3)
            lanczos = Lanczos(operator, pushed[:, some] / lengths[some], steps).advance(steps)
            energies, rotation, amplitudes = lanczos.ritz()
            # The other members of the ground multiplet must not be divided by.
            inverse = energies**3 / (energies**4 + (DEGENERATE * window.resolution) ** 4)
            mixture = rotation @ (inverse[:, None] * amplitudes * lengths[some])
            self.drift[:, some] = -lanczos.basis @ self.space.cast(mixture)

    def term_elements(self, levels: ProbedLevels) -> Array:
        """⟨f|dH − ⟨dH⟩|g⟩, as direction × level × level."""
        if self.along is not None and _TERMS_PER_SWEEP * len(self.along) <= len(self.terms):
            return np.stack([self._elements_along(row, levels) for row in self.along])
        count = len(levels.energies)
        matrices = np.zeros((len(self.terms), count, count), levels.space.dtype)
        terms = _Terms(self, levels, matrices)
        for part in self._parts(levels.space, levels.vectors):
            terms.add(part)
        terms.flush()
        return (
            matrices if self.along is None else _combined(levels.space.cast(self.along), matrices)
        )

    def _elements_along(self, direction: Array, levels: ProbedLevels) -> Array:
        hamiltonian = replace(self.ground.hamiltonian, coefficients=direction)
        operators = matrix_product_operator(hamiltonian, self.symmetry)
        apply = TangentOperator(operators, levels.space, float(direction @ self.means)).without([])
        blocks = np.array_split(levels.vectors, 1 + len(levels.energies) // _LEVELS_AT_ONCE, axis=1)
        return np.hstack([adjoint(levels.vectors) @ apply(block) for block in blocks])

    def probe_elements(self, levels: ProbedLevels) -> Array:
        """⟨f|S_n|dψ⟩, as site × direction × level."""
        shape = len(self.space.left), self.drift.shape[1], len(levels.energies)
        probes = _Probes(self, levels, np.zeros(shape, levels.space.dtype))
        drifts = self._parts(self.space, self.drift)
        for part, drift in zip(self._parts(levels.space, levels.vectors), drifts, strict=True):
            probes.add(part, drift)
        return probes.probed

    def slopes(self, levels: ProbedLevels) -> tuple[Array, Array, Array]:
        """`Slopes.weights`, `Slopes.shifts` and the derivative of each level's energy."""
        amplitudes, share = levels.amplitudes, levels.probe.share
        matrices, probed = self.term_elements(levels), self.probe_elements(levels)
        weights, shifts = np.empty((2, len(matrices), *amplitudes.T.shape))
        for k, matrix in enumerate(matrices):
            mixed, shifted = mixing(levels.energies, (matrix + adjoint(matrix)) / 2)
            change = mixed @ amplitudes + probed[:, k].T
            weights[k] = 2 * share * (amplitudes.conj() * change).real.T
            shifts[k] = share * (amplitudes.conj() * (shifted @ amplitudes)).real.T
        return weights, shifts, matrices.diagonal(0, 1, 2).real.astype(float)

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


def _combined(along: Array, matrices: Array) -> Array:
    """In place where there is room, since a long chain's matrices are the most that a fit holds."""
    if len(along) > len(matrices):
        return np.tensordot(along, matrices, 1)
    for row in matrices.swapaxes(0, 1):
        row[: len(along)] = along @ row
    return matrices[: len(along)]


def _weighed(stack: Array, bras: Array, kets: Array) -> Array:
    """A row for each matrix, in which a state of the basis counts as much as it is used."""
    uses = (np.linalg.norm(x.reshape(len(x), -1), axis=1) for x in (bras, kets))
    return (stack * np.outer(*uses)).reshape(len(stack), -1)


def _combinations(rows: Array) -> Array:
    """Distant operators all look much alike from one site, so a few combinations stand for them."""
    sizes, axes = np.linalg.eigh((rows @ adjoint(rows)).real)
    return axes[:, sizes > _FAR**2 * sizes[-1]]


def _by_coordinate(batch: Array) -> Array:
    return batch.swapaxes(1, 2).reshape(-1, batch.shape[1])


def _used(vectors: Array) -> Array:
    """The rows that hold all but a trace of the weight. Most of a large basis is hardly used."""
    weights = np.einsum("ij,ij->i", vectors.conj(), vectors).real
    order = np.argsort(weights)
    return np.sort(order[np.cumsum(weights[order]) > _UNUSED * weights.sum()])


class _Terms:
    """Adds up ⟨f|h_k − ⟨h_k⟩|g⟩, as term × level × level."""

    def __init__(self, response: Response, levels: ProbedLevels, matrices: Array) -> None:
        self.response, self.levels, self.matrices = response, levels, matrices
        self.lefts, self.rights = zip(
            *(x.beyond(levels.space) for x in response.terms), strict=True
        )
        self._shares = np.zeros((len(matrices), _UPDATES_AT_ONCE), matrices.dtype)
        self._updates = np.empty((_UPDATES_AT_ONCE, *matrices.shape[1:]), matrices.dtype)
        self._waiting = 0

    def flush(self) -> None:
        """Add the waiting updates. One at a time, each would pass through all of the matrices."""
        count, self._waiting = self._waiting, 0
        shares, updates = self._shares[:, :count], self._updates.reshape(_UPDATES_AT_ONCE, -1)
        total = self.matrices.reshape(len(shares), -1)
        if count:  # In place, which NumPy's product cannot do.
            gemm = get_blas_funcs("gemm", [total])
            gemm(1, updates[:count].T, shares.T, 1, total.T, overwrite_c=True)
        shares[:] = 0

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
        weighed = [_weighed(stack, x, x) for stack, x in zip(stacks, batches.values(), strict=True)]
        axes = _combinations(np.hstack(weighed))
        bras = np.vstack([_by_coordinate(x) for x in batches.values()])
        used = _used(bras) if bras.shape[1] > _MANY_LEVELS else slice(None)
        bras = adjoint(bras[used])
        for axis in axes.T:
            kets = [
                _by_coordinate(on_rows(cast(np.tensordot(axis, stack, 1)), x))
                for stack, x in zip(stacks, batches.values(), strict=True)
            ]
            np.matmul(bras, np.vstack(kets)[used], out=self._updates[self._waiting])
            self._shares[present, self._waiting] = axis
            self._waiting += 1
            if self._waiting == _UPDATES_AT_ONCE:
                self.flush()


class _Probes:
    """Adds up ⟨f|S_n|dψ/dc_k⟩, as site × term × level."""

    def __init__(self, response: Response, levels: ProbedLevels, probed: Array) -> None:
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
        if not operators or not bras.size or not kets.size:
            return
        cast, stack = self.levels.space.cast, np.stack(list(operators.values()))
        axes = cast(_combinations(_weighed(stack, bras, kets)))
        images = np.tensordot(cast(np.tensordot(axes.T, stack, 1)), kets, 1).swapaxes(1, 2)
        count, n_terms, rows, columns = images.shape
        overlaps = images.reshape(count * n_terms, rows * columns) @ adjoint(flat(bras))
        overlaps = overlaps.reshape(count, n_terms, bras.shape[1])
        for site, added in zip(operators, np.tensordot(axes, overlaps, 1), strict=True):
            self.probed[site] += added
