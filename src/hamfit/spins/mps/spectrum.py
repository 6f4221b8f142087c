"""The levels that the spins reach from a ground state, by block Lanczos in its tangent space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.krylov import adjoint, block_lanczos
from hamfit.spins.mps.dmrg import GroundState
from hamfit.spins.mps.operators import SiteOperator, carrier, probe_operator
from hamfit.spins.mps.space import Centre, Space
from hamfit.spins.mps.symmetry import Probe
from hamfit.spins.mps.tangent import TangentOperator
from hamfit.spins.mps.tensors import Tensor, product

VISIBLE = 1e-6
"""The least weight on some site for which a level counts as excited."""
DEGENERATE = 0.01
"""Levels closer than this fraction of the resolution to the ground state belong to it."""


@dataclass(frozen=True, eq=False)
class Ground:
    """A Hamiltonian with its ground state."""

    hamiltonian: Hamiltonian
    operators: list[SiteOperator]
    state: GroundState

    def space(self, charge: int) -> Space:
        """The tangent space, with `charge` brought in at the left end to be given to the spins."""
        state, symmetry = self.state, self.operators[0].symmetry
        carriers = [carrier(symmetry, spin, charge) for spin in self.hamiltonian.spins]
        left, null = (
            list(map(product, carriers, tensors)) if charge else tensors
            for tensors in (state.left, state.null)
        )
        is_complex = any(
            np.iscomplexobj(x) for tensor in state.left for x in tensor.blocks.values()
        ) or any(isinstance(e[5], complex) for x in self.operators for e in x.entries)
        # Single precision errs by 1e-4 meV, far below the truncation, in half the time and memory.
        return Space(left, null, state.right, np.complex64 if is_complex else np.float32)

    def own_coordinates(self, space: Space, charge: int) -> list[int]:
        """Where the ground multiplet lies in `space(charge)`: one coordinate, or none."""
        own = self.state.charge
        if own not in self.operators[0].symmetry.fuse(charge, own):
            return []
        lower = [a for a in self.operators[0].symmetry.fuse(own, charge) if a < own]
        before = sum(self.state.null[-1].right.get(a, 0) for a in lower)
        return [space.places[-1][own][0].start + before]

    @cached_property
    def centres(self) -> list[Centre]:
        """The normalised state between the bases of each site."""
        space = self.space(0)
        vector = np.zeros((space.size, 1))
        vector[self.own_coordinates(space, 0)] = 1
        centres = []
        for _, centre in space.centres(vector):
            norm = np.sqrt(sum(np.vdot(x, x).real for x in centre.values()))
            centres.append({key: x / norm for key, x in centre.items()})
        return centres[::-1]

    def probe(self, probe: Probe, n: int, tensor: Tensor) -> Tensor:
        symmetry, spin = self.operators[0].symmetry, self.hamiltonian.spins[n]
        return product(probe_operator(symmetry, spin, probe), tensor)


@dataclass(frozen=True, eq=False)
class Levels:
    """What one probe excites. The ground multiplet comes first, if the probe can reach it."""

    probe: Probe
    space: Space
    energies: Array
    amplitudes: Array
    """Level × site."""
    vectors: Array
    unsettled: Array | float
    """How the map changed over the last quarter of the Lanczos steps, if that was asked for."""

    @property
    def weights(self) -> Array:
        return self.probe.share * np.abs(self.amplitudes.T) ** 2


def step_map(energies: Array, weights: Array, window: Window) -> Array:
    """Site × bias: the Lorentzian steps on which convergence is judged."""
    return weights @ (
        0.5 + np.arctan((_biases(window) - energies[:, None]) / window.resolution) / np.pi
    )


def _biases(window: Window) -> Array:
    return np.arange(0, window.max_energy + window.resolution, window.resolution / 2)


def excite(
    ground: Ground,
    probe: Probe,
    window: Window,
    *,
    steps: int,
    neglect: float,
    check: bool,
    tick: Callable[[], None],
) -> Levels:
    """`tick` is called at every Lanczos step. `neglect` is the weight that condensing may drop."""
    space, n_sites = ground.space(probe.charge), len(ground.operators)
    start, own = _probed(ground, probe, space), ground.own_coordinates(space, probe.charge)
    elastic = start[own]
    start[own] = 0
    own_vectors = np.zeros((space.size, len(own)), space.dtype)
    own_vectors[own] = 1
    if np.abs(start).max(initial=0) < 1e-5:  # Rounding alone, as for S^z on a saturated chain.
        return Levels(probe, space, np.zeros(len(own)), elastic, own_vectors, 0.0)
    operator = TangentOperator(ground.operators, space, ground.state.energy).without(own)

    def apply(vectors: Array) -> Array:
        tick()
        return operator(vectors)

    energies, basis, rotation = block_lanczos(apply, start, steps)
    # In double precision from here on, since the slopes divide by small energy differences.
    energies, rotation = energies.astype(float), rotation.astype(np.result_type(rotation, float))
    overlaps = adjoint(basis[:, :n_sites]) @ start
    amplitudes = adjoint(rotation[:n_sites]) @ overlaps
    unsettled: Array | float = 0.0
    if check and len(energies) < space.size - len(own):
        early = rotation[: max(len(overlaps), 3 * len(energies) // 4)]
        before, axes = np.linalg.eigh((early * energies) @ adjoint(early))
        unsettled = step_map(energies, np.abs(amplitudes.T) ** 2, window)
        unsettled -= step_map(before, np.abs(adjoint(overlaps) @ axes[:n_sites]) ** 2, window)

    energies, axes = _condense(energies, amplitudes, window, neglect)
    return Levels(
        probe,
        space,
        np.concatenate([np.zeros(len(own)), energies]),
        np.concatenate([elastic, adjoint(axes) @ amplitudes]),
        np.hstack([own_vectors, basis @ space.cast(rotation @ axes)]),
        probe.share * unsettled,
    )


def _probed(ground: Ground, probe: Probe, space: Space) -> Array:
    """S_n|0⟩ for every site n."""
    pieces = []
    for n, centre in enumerate(ground.centres):
        bonds = ground.state.left[n].left, ground.state.right[n].right
        probed = ground.probe(probe, n, Tensor(*bonds, {key: x[:, 0] for key, x in centre.items()}))
        pieces.append([(n, {key: x[:, None] for key, x in probed.blocks.items()})])
    return space.embed(pieces, len(pieces))


def _condense(
    energies: Array, amplitudes: Array, window: Window, neglect: float
) -> tuple[Array, Array]:
    """Fewer levels that give the same map, as combinations of the given ones.

    They span the probed states, which keeps the sum rule, the lowest level, which keeps the gap,
    and the principal components of the responses (V + iΓ − H)⁻¹ S_n|0⟩ over the window.
    """
    count, n_sites = amplitudes.shape
    if count <= 3 * n_sites:
        return energies, np.eye(count)
    lowest = np.zeros(count)
    lowest[np.argmax(np.abs(amplitudes).max(axis=1) ** 2 > VISIBLE)] = 1
    axes, sizes, _ = np.linalg.svd(np.column_stack([amplitudes, lowest]), full_matrices=False)
    kept = axes[:, sizes > 1e-5]
    response = window.resolution / (_biases(window) + 1j * window.resolution - energies[:, None])
    response = np.hstack([response.real, response.imag])
    gram = (amplitudes @ adjoint(amplitudes)) * (response @ response.T)
    gram -= kept @ (adjoint(kept) @ gram)
    gram -= (gram @ kept) @ adjoint(kept)
    components = eigh(gram, subset_by_value=(neglect, np.inf), check_finite=False)[1]
    kept = np.hstack([kept, components])
    energies, axes = np.linalg.eigh((adjoint(kept) * energies) @ kept)
    return energies, kept @ axes
