"""The levels that the spins reach from a ground state, by block Lanczos in its tangent space."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Window
from hamfit.spins.solvers.krylov import Lanczos, adjoint
from hamfit.spins.solvers.mps.ground import Ground
from hamfit.spins.solvers.mps.limits import most_steps
from hamfit.spins.solvers.mps.space import Space
from hamfit.spins.solvers.mps.symmetry import Probe
from hamfit.spins.solvers.mps.tangent import TangentOperator
from hamfit.spins.solvers.mps.tensors import Tensor

VISIBLE = 1e-6
"""The least weight on some site for which a level counts as excited."""
ROUNDING = 1e-5
"""Amplitudes below this are the rounding of single precision."""
_MORE_STEPS = 1.3
"""The factor by which a Lanczos run is lengthened until its map settles."""


@dataclass(frozen=True, eq=False)
class ProbedLevels:
    """What one probe excites. The ground multiplet comes first, if the probe reaches it."""

    probe: Probe
    space: Space
    energies: Array
    amplitudes: Array
    """Level × site."""
    vectors: Array

    @property
    def weights(self) -> Array:
        return self.probe.share * np.abs(self.amplitudes.T) ** 2


@dataclass(frozen=True, eq=False)
class Krylov:
    """One probe's Ritz levels. Their map is cheap; `levels` is for the result that is kept."""

    elastic: ProbedLevels
    energies: Array
    amplitudes: Array
    basis: Array
    rotation: Array
    steps: int
    is_settled: bool

    def step_map(self, window: Window) -> Array:
        elastic, weights = self.elastic, np.abs(self.amplitudes.T) ** 2
        inelastic = elastic.probe.share * step_map(self.energies, weights, window)
        return inelastic + step_map(elastic.energies, elastic.weights, window)

    def levels(self, window: Window, neglect: float) -> ProbedLevels:
        """Condensed to fewer levels. `neglect` is the weight that may be dropped."""
        elastic = self.elastic
        energies, axes = _condense(self.energies, self.amplitudes, window, neglect)
        vectors = self.basis @ elastic.space.cast(self.rotation @ axes)
        return replace(
            elastic,
            energies=np.concatenate([elastic.energies, energies]),
            amplitudes=np.concatenate([elastic.amplitudes, adjoint(axes) @ self.amplitudes]),
            vectors=np.hstack([elastic.vectors, vectors]),
        )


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
    settled: Array | None,
) -> Krylov:
    """At least `steps` Lanczos steps.

    Given `settled`, more are taken until the last quarter changes no site's map by that much.
    """
    space = ground.space(probe.charge)
    start, own = probed_states(ground, probe, space), ground.own_coordinates(space, probe.charge)
    vectors = np.zeros((space.size, len(own)), space.dtype)
    elastic = ProbedLevels(probe, space, np.zeros(len(own)), start[own], vectors)
    vectors[own], start[own] = 1, 0
    if np.abs(start).max(initial=0) < ROUNDING:  # As for S^z on a saturated chain.
        return Krylov(elastic, np.zeros(0), start[:0], start[:, :0], np.eye(0), steps, True)

    operator = TangentOperator(ground.operators, space, ground.state.energy).without(own)
    most = steps if settled is None else max(steps, most_steps(space))
    lanczos, before = Lanczos(operator, start, most), None
    while True:
        energies, rotation, amplitudes = lanczos.advance(steps).ritz()
        is_whole = lanczos.steps < steps or lanczos.size >= space.size - len(own)
        is_settled = is_whole or settled is None
        if settled is not None and not is_whole:
            if before is None:
                early, _, on_sites = lanczos.ritz(1 / _MORE_STEPS)
                before = step_map(early, np.abs(on_sites.T) ** 2, window)
            latest = step_map(energies, np.abs(amplitudes.T) ** 2, window)
            is_settled, before = (probe.share * np.abs(latest - before) < settled).all(), latest
        if is_settled or round(_MORE_STEPS * steps) > most:
            return Krylov(elastic, energies, amplitudes, lanczos.basis, rotation, steps, is_settled)
        steps = round(_MORE_STEPS * steps)


def probed_states(ground: Ground, probe: Probe, space: Space) -> Array:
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
    n_levels, n_sites = amplitudes.shape
    if n_levels <= 3 * n_sites:
        return energies, np.eye(n_levels)
    lowest = np.zeros(n_levels)
    lowest[np.argmax(np.abs(amplitudes).max(axis=1) ** 2 > VISIBLE)] = 1
    axes, sizes, _ = np.linalg.svd(np.column_stack([amplitudes, lowest]), full_matrices=False)
    kept = axes[:, sizes > ROUNDING]
    response = window.resolution / (_biases(window) + 1j * window.resolution - energies[:, None])
    response = np.hstack([response.real, response.imag])
    gram = (amplitudes @ adjoint(amplitudes)) * (response @ response.T)
    gram -= kept @ (adjoint(kept) @ gram)
    gram -= (gram @ kept) @ adjoint(kept)
    components = eigh(gram, subset_by_value=(neglect, np.inf), check_finite=False)[1]
    kept = np.hstack([kept, components])
    energies, axes = np.linalg.eigh((adjoint(kept) * energies) @ kept)
    return energies, kept @ axes
