"""The ground multiplet's member of largest S^z, as a matrix product state without blocks.

Moments, entanglement and string order belong to one member and not to the multiplet. One sweep
from the right gives them all: the tensors to the left are orthonormal, and a tangent vector that
leaves their basis further left has no overlap with the state.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.hamiltonian import site_matrix
from hamfit.spins.solvers.angular import clebsch_gordan
from hamfit.spins.solvers.krylov import adjoint
from hamfit.spins.solvers.mps.ground import Ground
from hamfit.spins.solvers.mps.slopes import Response
from hamfit.spins.solvers.mps.space import Centre
from hamfit.spins.solvers.mps.symmetry import FULL, NONE
from hamfit.spins.solvers.mps.tensors import Bond, Tensor
from hamfit.spins.solvers.observables import Jet, entropy, string_operators

# Derivatives are carried on this many of a bond's most important states.
_CARRIED = 24


@dataclass(frozen=True, eq=False)
class _Environment:
    """Everything right of a bond, as ket × bra. The bra is the state's left-orthonormal form."""

    state: Array
    right: Array
    """With the right-orthonormal tensors in the ket."""
    drift: Array
    """With the ket's derivative in each direction, and the bra on the columns of `axes`."""
    axes: Array

    def changes(self) -> Array:
        """The derivative of each diagonal element in the basis `axes`."""
        return 2 * np.vecdot(self.axes.T, self.drift.mT).real

    def trace(self) -> Jet:
        return np.append(np.trace(self.state).real, self.changes().sum(axis=1))


def local_observables(ground: Ground, response: Response) -> tuple[Jet, Jet, Jet | None]:
    """Each site's moment, each bond's entanglement, and the string order."""
    spins, state, space = ground.hamiltonian.spins, ground.state, response.space
    count, string = response.drift.shape[1], string_operators(spins)
    axes = np.eye(ground.symmetry.multiplicity(state.charge), 1)
    bare = strung = _Environment(
        axes @ axes.T, axes @ axes.T, np.zeros((count, len(axes), 1)), axes
    )
    moments, entropies = np.zeros((1 + count, len(spins), 3)), np.zeros((1 + count, len(spins)))
    is_singlet = ground.symmetry is FULL and not state.charge
    polarised = range(3) if ground.symmetry is NONE else [] if is_singlet else [2]
    for n, spin in reversed(list(enumerate(spins))):
        tangent = space.expand(space.null[n], space.unpack(response.drift, n))
        left, right = (_plain(ground, n, x[n], _single(x[n]))[0] for x in (state.left, state.right))
        bonds = Tensor(state.left[n].left, state.right[n].right, {})
        tensors = left, right, _plain(ground, n, bonds, tangent, count)
        density = _close(left, bare.state, left)
        entropies[0, n], axes, surprises = entropy(density)
        axes, surprises = axes[:, -_CARRIED:], surprises[-_CARRIED:]
        for axis in polarised:
            moment = site_matrix(spin, "xyz"[axis])
            moments[:, n, axis] = _grown(bare, tensors, axes, moment).trace()
        if n in string:
            strung = _grown(bare if n == max(string) else strung, tensors, axes, string[n])
        bare = _grown(bare, tensors, axes, np.eye(len(left)))
        entropies[1:, n] = bare.changes() @ surprises
    return moments, entropies[:, 1:], strung.trace() if string else None


def _grown(
    known: _Environment, tensors: tuple[Array, Array, Array], axes: Array, operator: Array
) -> _Environment:
    left, right, tangent = tensors
    bra = np.tensordot(adjoint(np.real_if_close(operator)), left, 1)
    carried = adjoint(axes) @ bra
    drift = _close(left, known.drift[:, None], carried @ known.axes)
    drift = drift + (tangent @ (known.right @ adjoint(carried))).sum(axis=1)
    return _Environment(
        _close(left, known.state, bra), _close(right, known.right, bra), drift, axes
    )


def _close(ket: Array, environment: Array, bra: Array) -> Array:
    return (ket @ environment @ adjoint(bra)).sum(axis=-3)


def _single(tensor: Tensor) -> Centre:
    return {key: x[:, None] for key, x in tensor.blocks.items()}


def _plain(ground: Ground, n: int, bonds: Tensor, blocks: Centre, count: int = 1) -> Array:
    """Vector × site state × left × right, with every member of each multiplet."""
    spin = round(2 * ground.hamiltonian.spins[n])
    (rows, height), (columns, width) = (_places(ground, x) for x in (bonds.left, bonds.right))
    plain = np.zeros((count, spin + 1, height, width), np.result_type(float, *blocks.values()))
    for (a, s, b), block in blocks.items():
        is_full = ground.symmetry is FULL
        coupling = clebsch_gordan(a, spin, b) if is_full else np.eye(spin + 1)[None, s, :, None]
        for m, own, total in np.argwhere(np.abs(coupling) > 1e-12).tolist():
            i, j = rows[a] + m * len(block), columns[b] + total * block.shape[2]
            part = plain[:, own, i : i + len(block), j : j + block.shape[2]]
            part[:] = coupling[m, own, total] * block.swapaxes(0, 1)
    return plain


def _places(ground: Ground, bond: Bond) -> tuple[dict[int, int], int]:
    sizes = (ground.symmetry.multiplicity(c) * size for c, size in sorted(bond.items()))
    *starts, total = accumulate(sizes, initial=0)
    return dict(zip(sorted(bond), starts, strict=True)), total
