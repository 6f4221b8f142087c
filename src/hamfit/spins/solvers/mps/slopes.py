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
from hamfit.core.pulse import pulse
from hamfit.spins.excitations import Window
from hamfit.spins.solvers.krylov import Lanczos, Operator, adjoint, mixing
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
from hamfit.spins.solvers.mps.terms import (
    LocalTerm,
    act_on_ground,
    local_terms,
    spread_left,
    spread_right,
)

# The ground state's response is found for this many terms in one Lanczos space, in so many steps.
_AT_ONCE, _DRIFT_STEPS = 33, 12
# Combinations of distant operators that are this much weaker than the strongest are left out.
_FAR = 0.1
# So are the coordinates that together hold this much of a site's weight, if the levels are many.
_UNUSED, _MANY_LEVELS = 0.05, 500
_UPDATES_AT_ONCE, _LEVELS_AT_ONCE = 32, 128
# Applying a whole direction's operator to the levels costs as much as this many terms on their own.
_TERMS_PER_SWEEP = 6

_Piece = tuple[Array, Array, Array]
"""Bras, a stack of operators on their rows, and kets."""


class Response:
    """How the ground state and its energy follow each term, or each row of `along`."""

    def __init__(self, ground: Ground, window: Window, along: Array | None = None) -> None:
        self.ground, self.symmetry, self.space = ground, ground.symmetry, ground.space(0)
        n_terms = len(ground.hamiltonian.terms)
        self.along = np.eye(n_terms) if along is None else along
        own = ground.own_coordinates(self.space, 0)
        operator = TangentOperator(ground.operators, self.space, ground.state.energy).without(own)
        self._is_by_term = _TERMS_PER_SWEEP * len(self.along) > n_terms
        if self._is_by_term:
            self._means, pushed = act_on_ground(ground)
        else:
            state = self.space.cast(np.arange(self.space.size)[:, None] == own)
            pushed = np.hstack([self._operator(row, self.space, 0.0)(state) for row in self.along])
            self._means = pushed[own[0]].real.astype(float)
        pushed[own] = 0
        sizes = 1 if self._is_by_term else np.abs(self.along).max(axis=1)
        pushed[:, np.abs(pushed).max(axis=0) < ROUNDING * sizes] = 0
        if self._is_by_term:
            pushed = pushed @ self.space.cast(self.along.T)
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
        space, vectors, count = levels.space, levels.vectors, len(levels.energies)
        if not self._is_by_term:
            blocks = np.array_split(vectors, 1 + count // _LEVELS_AT_ONCE, axis=1)
            operators = map(self._operator, self.along, [space] * len(self.along), self._means)
            return np.stack(
                [np.hstack([adjoint(vectors) @ f(x) for x in blocks]) for f in operators]
            )
        terms = _Terms(local_terms(self.ground), self._means, levels)
        for part in self._parts(space, vectors):
            terms.add(part)
        for total in terms.sums:
            total.flush()
        return _combined(space.cast(self.along), terms.matrices)

    def _operator(self, direction: Array, space: Space, mean: float) -> Operator:
        hamiltonian = replace(self.ground.hamiltonian, coefficients=direction)
        operators = matrix_product_operator(hamiltonian, self.symmetry)
        return TangentOperator(operators, space, mean).without([])

    def probe_elements(self, levels: ProbedLevels) -> Array:
        """⟨f|S_n|dψ⟩, as site × direction × level."""
        probes = _Probes(self, levels)
        drifts = self._parts(self.space, self.drift)
        for part, drift in zip(self._parts(levels.space, levels.vectors), drifts, strict=True):
            probes.add(part, drift)
        for total in probes.sums:
            total.flush()
        return probes.probed

    def slopes(self, levels: ProbedLevels) -> tuple[Array, Array, Array]:
        """`Slopes.weights`, `Slopes.shifts` and the derivative of each level's energy."""
        amplitudes, share = levels.space.cast(levels.amplitudes), levels.probe.share
        matrices, probed = self.term_elements(levels), self.probe_elements(levels)
        weights, shifts = np.empty((2, len(matrices), *amplitudes.T.shape), np.float32)
        apart, degenerate = map(levels.space.cast, mixing(levels.energies, np.array(0.5)))
        for k, matrix in enumerate(matrices):
            doubled = matrix + adjoint(matrix)
            change = (apart * doubled) @ amplitudes + probed[:, k].T
            weights[k] = 2 * share * (amplitudes.conj() * change).real.T
            shifts[k] = share * (amplitudes.conj() * ((degenerate * doubled) @ amplitudes)).real.T
        return weights, shifts, matrices.diagonal(0, 1, 2).real.astype(float)

    def _parts(self, space: Space, vectors: Array) -> Iterator["_Part"]:
        for n, centre in space.centres(vectors):
            pulse()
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


def _combinations(pieces: list[_Piece]) -> Array:
    """Distant operators all look much alike from one site, so a few combinations stand for them.

    A state of the basis counts as much as it is used.
    """
    weighed = []
    for bras, stack, kets in pieces:
        uses = (np.sqrt(np.einsum("ijk,ijk->i", x.conj(), x).real) for x in (bras, kets))
        weighed.append((stack * np.outer(*uses)).reshape(len(stack), -1))
    present = (rows := np.hstack(weighed)).any(axis=1)
    sizes, axes = np.linalg.eigh((rows[present] @ adjoint(rows[present])).real)
    return axes.T[sizes > _FAR**2 * sizes.max(initial=0)] @ np.eye(len(rows))[present]


def _by_coordinate(*sites: Blocks) -> Array:
    batches = (x for blocks in sites for _, x in sorted(blocks.items()))
    return np.vstack([x.swapaxes(1, 2).reshape(-1, x.shape[1]) for x in batches])


def _used(vectors: Array) -> Array:
    """The rows that hold all but a trace of the weight. Most of a large basis is hardly used."""
    weights = np.einsum("ij,ij->i", vectors.conj(), vectors).real
    order = np.argsort(weights)
    return np.sort(order[np.cumsum(weights[order]) > _UNUSED * weights.sum()])


class _Sum:
    """Adds products of a column and a slab to a stack, many at once: each passes through it all."""

    def __init__(self, total: Array) -> None:
        self._total, self._waiting = total.reshape(len(total), -1), 0
        self._shares = np.zeros((len(total), _UPDATES_AT_ONCE), total.dtype)
        self._slabs = np.empty((_UPDATES_AT_ONCE, *total.shape[1:]), total.dtype)

    def add(self, shares: Array, slab: Array) -> None:
        self._shares[:, self._waiting], self._slabs[self._waiting] = shares, slab
        self._waiting += 1
        if self._waiting == _UPDATES_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        shares, slabs = self._shares[:, : self._waiting], self._slabs[: self._waiting]
        if len(rows := np.flatnonzero(shares.any(axis=1))):
            span, gemm = slice(rows[0], rows[-1] + 1), get_blas_funcs("gemm", [slabs])
            # In place, which NumPy's product cannot do.
            slabs = slabs.reshape(len(slabs), -1)
            gemm(1, slabs.T, shares[span].T, 1, self._total[span].T, overwrite_c=True)
        self._waiting = 0


class _Terms:
    """Adds up ⟨f|h_k − ⟨h_k⟩|g⟩, as term × level × level."""

    def __init__(self, terms: list[LocalTerm], means: Array, levels: ProbedLevels) -> None:
        self.terms, self.means, self.levels, space = terms, means, levels, levels.space
        self.matrices = np.zeros((len(terms), *[len(levels.energies)] * 2), space.dtype)
        self.sums = _Sum(self.matrices), _Sum(self.matrices)
        in_bases = (x.in_bases(space, mean) for x, mean in zip(terms, means, strict=True))
        lefts, rights = zip(*in_bases, strict=True)
        self.lefts = spread_right(lefts, [x.last for x in terms], space.left, space.left)
        self.rights = spread_left(rights, [x.first for x in terms], space.right, space.right)

    def add(self, part: _Part) -> None:
        space, n = self.levels.space, part.n
        turned = {c: x.swapaxes(0, 2) for c, x in part.out_of_left.items()}
        self._add_far(self.sums[0], self.lefts[n], part.out_of_right)
        self._add_far(self.sums[1], self.rights[n], turned)
        for term, mean, matrix in zip(self.terms, self.means, self.matrices, strict=True):
            if term.last == n:
                within = term.within(space)
                sites = [space.unpack(self.levels.vectors, m) for m in range(term.first, n)]
                empty = within.unpack(np.zeros((within.size, len(matrix)), space.dtype), -1)
                sites.append(empty | within.onto_left(within.null[-1], part.centre))
                images = TangentOperator(term.operators, within, mean).on_sites(sites)
                matrix += adjoint(_by_coordinate(*sites)) @ _by_coordinate(*images)

    def _add_far(self, total: _Sum, operators: Blocks, batches: Blocks) -> None:
        batches = {c: x for c, x in batches.items() if x.size and c in operators}
        if not batches:
            return
        cast, bras = self.levels.space.cast, _by_coordinate(batches)
        used = _used(bras) if bras.shape[1] > _MANY_LEVELS else slice(None)
        bras = adjoint(bras[used])
        for axis in _combinations([(x, operators[c], x) for c, x in batches.items()]):
            kets = {c: on_rows(cast(operators[c].T.dot(axis).T), x) for c, x in batches.items()}
            total.add(axis, bras @ _by_coordinate(kets)[used])


class _Probes:
    """Adds up ⟨f|S_n|dψ/dc_k⟩, as site × term × level."""

    def __init__(self, response: Response, levels: ProbedLevels) -> None:
        self.ground, self.levels, space = response.ground, levels, levels.space
        state, probe, sites = self.ground.state, levels.probe, range(len(space.left))
        self.probed = np.zeros((len(sites), len(response.along), len(levels.energies)), space.dtype)
        self.sums = _Sum(self.probed), _Sum(self.probed)
        carried, lefts, rights = [], [], []
        for n, spin in enumerate(self.ground.hamiltonian.spins):
            bra, left, right = space.left[n], state.left[n], state.right[n]
            carried.append(product(carrier(self.ground.symmetry, spin, probe.charge), right))
            lefts.append(grow_left(identity(bra.left), bra, self.ground.probe(probe, n, left)))
            rights.append(
                grow_right(identity(right.right), right, self.ground.probe(probe, n, right))
            )
        self.lefts = spread_right(lefts, sites, space.left, state.left)
        self.rights = spread_left(rights, sites, state.right, carried)

    def add(self, part: _Part, drift: _Part) -> None:
        ground, space, n = self.ground, self.levels.space, part.n
        every = fuse_left(ground.operators[n], ground.state.left[n].left)
        probing = ground.probe(self.levels.probe, n, every)
        kets = space.expand(probing, space.onto_left(every, drift.centre))
        self.probed[n] += np.transpose(overlap(part.centre, kets))

        shared = part.out_of_right.keys() & drift.out_of_right.keys() & self.lefts[n].keys()
        pieces = [(part.out_of_right[c], self.lefts[n][c], drift.out_of_right[c]) for c in shared]
        self._add_far(self.sums[0], pieces)

        nulls, rights = (
            layout(ground.symmetry, (self.levels.probe.charge,), x[n].right)
            for x in (ground.state.null, space.right)
        )
        pieces = [
            (part.out_of_left[c][rows].T, stack[..., rights.parts[c][0, a]], drift.out_of_left[a].T)
            for c, stack in self.rights[n].items()
            for (_, a), rows in nulls.parts.get(c, {}).items()
            if c in part.out_of_left and a in drift.out_of_left
        ]
        self._add_far(self.sums[1], pieces)

    def _add_far(self, total: _Sum, pieces: list[_Piece]) -> None:
        if not (pieces := [x for x in pieces if x[0].size and x[2].size]):
            return
        cast, bras = self.levels.space.cast, np.hstack([flat(x[0]) for x in pieces])
        for axis in _combinations(pieces):
            kets = [flat(on_rows(cast(stack.T.dot(axis).T), x)) for _, stack, x in pieces]
            total.add(axis, np.hstack(kets) @ adjoint(bras))
