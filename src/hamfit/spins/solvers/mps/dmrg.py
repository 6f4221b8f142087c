"""Two-site DMRG for the ground multiplet and the block bases that its excitations live in."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dstev

from hamfit.core.arrays import Array
from hamfit.core.pulse import pulse
from hamfit.spins.solvers.krylov import adjoint
from hamfit.spins.solvers.mps.operators import SiteOperator
from hamfit.spins.solvers.mps.tensors import (
    Blocks,
    Bond,
    Layout,
    Tensor,
    edge,
    fuse_left,
    fuse_right,
    grow_left,
    identity,
    layout,
    product,
)

# A block's own low levels get this weight beside the ground state's. They fill the basis where the
# ground state needs few states, as at the AKLT point, and rounding would otherwise choose.
_LOW_LEVEL_WEIGHT = 1e-5
_LANCZOS_STEPS = 10
_MAX_SWEEPS = 30
_LEFT, _RIGHT = 0, 1


@dataclass(frozen=True, eq=False)
class GroundState:
    """The state is the product of `left`. The last bond holds one multiplet, of its charge."""

    left: list[Tensor]
    null: list[Tensor]
    """What `left` leaves out of each site's states. The last holds all, this state first."""
    right: list[Tensor]
    """Orthonormal from the right. They span the state but for the truncation."""
    right_null: list[Tensor]
    energy: float
    converged: bool

    @property
    def charge(self) -> int:
        return next(iter(self.left[-1].right))

    @property
    def size(self) -> int:
        """The most multiplets on a bond."""
        return max(sum(tensor.right.values()) for tensor in self.left)


def product_state(operators: list[SiteOperator], charge: int) -> list[Tensor]:
    """One path to the total `charge`, as straight as it can be."""
    symmetry = operators[0].symmetry
    reachable = [{0}]
    for operator in operators:
        reachable.append(
            {b for a in reachable[-1] for s in set(operator.site) for b in symmetry.fuse(a, s)}
        )
    random, tensors, b = np.random.default_rng(0), [], charge
    for n, operator in reversed(list(enumerate(operators))):
        before = {a for s in operator.site for a in symmetry.fuse(b, symmetry.dual(s))}
        a = min(sorted(before & reachable[n]), key=lambda a: abs(a - charge * n / len(operators)))
        states = [s for s, own in enumerate(operator.site) if b in symmetry.fuse(a, own)]
        amplitudes = random.normal(size=(len(states), 1, 1))
        blocks = zip(states, amplitudes / np.linalg.norm(amplitudes), strict=True)
        tensors.append(Tensor({a: 1}, {b: 1}, {(a, s, b): x for s, x in blocks}))
        b = a
    return tensors[::-1]


def ground_state(
    operators: list[SiteOperator],
    start: list[Tensor],
    size: int | GroundState,
    *,
    scale: float,
    precision: float,
) -> GroundState:
    """Sweep from `start` until the energies at both ends of a sweep agree to `precision`.

    `size` is the most multiplets on a bond, or a state whose numbers of each charge are kept.
    `scale` is the typical energy of a site.
    """
    chain = _Chain(operators, start, size, scale)
    for _ in range(_MAX_SWEEPS):
        halfway, energy = chain.sweep()
        if converged := abs(halfway - energy) < precision:
            break
    right, right_null = ([x.mirrored() for x in side[_RIGHT]] for side in (chain.kept, chain.null))
    right[0] = Tensor({}, right[1].left, {})  # Only its bond counts.
    return GroundState(chain.kept[_LEFT], chain.null[_LEFT], right, right_null, energy, converged)


@dataclass(frozen=True, eq=False)
class _Block:
    """A block with one more site: all of its states, and the Hamiltonian's channels among them."""

    states: Tensor
    environment: Blocks
    joint: Layout

    def project(self, basis: Blocks, joint: Layout) -> Blocks:
        projected = {}
        for c, columns in basis.items():
            half = self.environment[c] @ columns
            parts = self.joint.parts[c]
            projected[c] = np.concatenate(
                [adjoint(basis[b]) @ half[parts[w, b]] for w, b in joint.parts[c]]
            )
        return projected


class _Chain:
    """Tensors of the right side are held mirrored, so that one method serves both sides."""

    def __init__(
        self,
        operators: list[SiteOperator],
        start: list[Tensor],
        size: int | GroundState,
        scale: float,
    ) -> None:
        self.operators, self.size, self.scale = operators, size, scale
        self.kept, self.null = [list(start), list(start)], [list(start), list(start)]
        self.blocks: list[dict[int, _Block]] = [{}, {}]
        environment = edge(start[0].left, 1)
        for n, (operator, tensor) in enumerate(zip(operators, start, strict=True)):
            self._extend(_LEFT, n, environment, tensor.left)
            environment = grow_left(environment, product(operator, tensor), tensor)
        self.end = start[-1].right
        self._extend(_RIGHT, len(start) - 1, edge(self.end, 0), self.end)

    def sweep(self) -> tuple[float, float]:
        """To the left end and back. Returns the energy at each end, where nothing is truncated."""
        pulse()
        last = len(self.operators) - 1
        centre = self.kept[_LEFT][last].mirrored()
        for n in range(last - 1, -1, -1):
            halfway, pair = self._optimise(n, self.kept[_LEFT][n], centre)
            centre = self._absorb(_RIGHT, n + 1, {c: x.T for c, x in pair.items()})
        for n in range(last):
            pair = pair if n == 0 else self._optimise(n, centre, self.kept[_RIGHT][n + 1])[1]
            centre = self._absorb(_LEFT, n, pair)

        block, (charge,) = self.blocks[_LEFT][last], self.end
        state = grow_left(identity(centre.left), block.states, centre)[charge]
        axes = identity(block.states.right) | {charge: np.linalg.qr(state, mode="complete")[0]}
        state = self._keep(_LEFT, last, axes, self.end)[charge]
        self.null[_LEFT][last] = block.states.times(axes)
        return halfway, np.vdot(state, block.environment[charge][: len(state)] @ state).real

    def _extend(self, side: int, n: int, environment: Blocks, bond: Bond) -> None:
        operator = self.operators[n]
        states = (fuse_left, fuse_right)[side](operator, bond)
        applied = product(operator, states)
        if side == _RIGHT:
            states, applied = states.mirrored(), applied.mirrored()
        joint = layout(operator.symmetry, (operator.right, operator.left)[side], states.right)
        self.blocks[side][n] = _Block(states, grow_left(environment, applied, states), joint)

    def _optimise(self, n: int, first: Tensor, second: Tensor) -> tuple[float, Blocks]:
        """The energy and best state of sites n and n + 1, a matrix between the extended blocks."""
        left, right = self.blocks[_LEFT][n], self.blocks[_RIGHT][n + 1]
        rows = grow_left(identity(first.left), left.states, first)
        columns = grow_left(identity(second.left), right.states, second)
        shapes = {
            c: (size, right.states.right[c])
            for c, size in left.states.right.items()
            if c in right.states.right
        }
        ends = np.cumsum([a * b for a, b in shapes.values()]).tolist()
        spans = dict(zip(shapes, map(slice, [0, *ends], ends), strict=False))
        pieces = [*left.environment.values(), *right.environment.values(), *rows.values()]
        guess = np.zeros(ends[-1], np.result_type(*pieces, *columns.values()))
        for c in rows.keys() & columns.keys():
            guess[spans[c]] = (rows[c] @ columns[c].T).ravel()
        closings = {
            c: [
                (spans[b], part, right.environment[c][right.joint.parts[c][w, b]].T)
                for (w, b), part in left.joint.parts[c].items()
                if b in shapes
            ]
            for c in shapes
        }

        def apply(vector: Array) -> Array:
            image = np.zeros_like(vector)
            for c, shape in shapes.items():
                half = left.environment[c].dot(vector[spans[c]].reshape(shape))
                for span, part, closing in closings[c]:
                    image[span] += half[part].dot(closing).ravel()
            return image

        energy, best = _lowest(apply, guess, 1e-7 * self.scale)
        return energy, {c: best[spans[c]].reshape(shape) for c, shape in shapes.items()}

    def _absorb(self, side: int, n: int, pair: Blocks) -> Tensor:
        """Site n joins the block of `side`, on the rows of `pair`. Returns the other tensor."""
        block, operator, other = self.blocks[side][n], self.operators[n], n + 1 - 2 * side
        channels = (operator.right, operator.left)[side]
        size = self.size
        held = size if isinstance(size, int) else (size.left[n].right, size.right[n].left)[side]
        axes, bond = self._rank(block, side * (len(channels) - 1), pair, held)
        basis = self._keep(side, n, axes, bond)
        environment = block.project(basis, layout(operator.symmetry, channels, bond))
        self._extend(side, other, environment, bond)
        centre = {c: pair[c].T @ x.conj() for c, x in basis.items() if c in pair}
        moved = self.blocks[1 - side][other].states.times(centre)
        return Tensor(moved.left, bond, moved.blocks).mirrored()

    def _keep(self, side: int, n: int, axes: Blocks, bond: Bond) -> Blocks:
        """Keep the first of the block's states along `axes`, as many as `bond` says."""
        states = self.blocks[side][n].states
        basis = {c: axes[c][:, :size] for c, size in bond.items()}
        rest = {c: x[:, bond.get(c, 0) :] for c, x in axes.items() if len(x) > bond.get(c, 0)}
        self.kept[side][n], self.null[side][n] = states.times(basis), states.times(rest)
        return basis

    def _rank(
        self, block: _Block, channel: int, pair: Blocks, size: int | Bond
    ) -> tuple[Blocks, Bond]:
        """The block's states in order of importance, and how many of each charge to keep."""
        levels = {
            c: np.linalg.eigh(x[block.joint.parts[c][channel, c]])
            for c, x in block.environment.items()
        }
        lowest = min(energies[0] for energies, _ in levels.values())
        boltzmann = {c: np.exp((lowest - x[0]) / self.scale) for c, x in levels.items()}
        factor = _LOW_LEVEL_WEIGHT / sum(x.sum() for x in boltzmann.values())
        axes, ranking = {}, []
        for c, (_, states) in levels.items():
            density = (states * (factor * boltzmann[c])) @ adjoint(states)
            if c in pair:
                density = density + pair[c] @ adjoint(pair[c])
            values, axes[c] = np.linalg.eigh(-density)
            ranking += [(value, c) for value in values.tolist()]
        if isinstance(size, int):
            size = Counter(c for _, c in sorted(ranking)[:size])
        return axes, {c: min(count, len(axes[c])) for c, count in size.items() if c in axes}


def _lowest(apply: Callable[[Array], Array], guess: Array, tolerance: float) -> tuple[float, Array]:
    """A few Lanczos steps. The sweeps do the rest, so a library's restarts would be wasted."""
    basis = np.empty((_LANCZOS_STEPS, len(guess)), guess.dtype)
    basis[0] = guess / np.linalg.norm(guess)
    diagonal, coupling = [], []
    for count in range(1, _LANCZOS_STEPS + 1):
        image = apply(basis[count - 1])
        diagonal.append(np.vdot(basis[count - 1], image).real)
        image -= diagonal[-1] * basis[count - 1]
        image -= (basis[:count].conj() @ image) @ basis[:count]
        norm = np.sqrt(np.vdot(image, image).real)
        if norm < tolerance or count == _LANCZOS_STEPS:
            break
        coupling.append(norm)
        basis[count] = image / norm
    energies, rotation, _ = dstev(diagonal, coupling or [0.0])
    return energies[0], rotation[:, 0] @ basis[:count]
