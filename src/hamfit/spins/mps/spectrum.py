"""The levels that the spins reach from a ground state, by block Lanczos in its tangent space."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.linalg import eigh

from hamfit.core.arrays import Array
from hamfit.core.progress import Progress
from hamfit.spins.excitations import Window
from hamfit.spins.krylov import adjoint, block_lanczos
from hamfit.spins.mps.ground import Ground
from hamfit.spins.mps.space import Centre, Space
from hamfit.spins.mps.symmetry import Probe
from hamfit.spins.mps.tangent import TangentOperator
from hamfit.spins.mps.tensors import Tensor

VISIBLE = 1e-6
"""The least weight on some site for which a level counts as excited."""
GROUP = 56
"""The most sites that share a Krylov space, whose cost is cubic in their number."""


@dataclass(frozen=True, eq=False)
class Levels:
    """What one probe excites from some sites. The ground multiplet is first, if it is reached."""

    probe: Probe
    sites: range
    space: Space
    energies: Array
    amplitudes: Array
    """Level × site."""
    vectors: Array
    unsettled: Array
    """How the map changed over the last quarter of the Lanczos steps, if that was asked for."""

    @property
    def weights(self) -> Array:
        """For every site of the chain."""
        weights = np.zeros((len(self.space.left), len(self.energies)))
        weights[self.sites] = self.probe.share * np.abs(self.amplitudes.T) ** 2
        return weights


def step_map(energies: Array, weights: Array, window: Window) -> Array:
    """Site × bias: the Lorentzian steps on which convergence is judged."""
    return weights @ (
        0.5 + np.arctan((_biases(window) - energies[:, None]) / window.resolution) / np.pi
    )


def _biases(window: Window) -> Array:
    return np.arange(0, window.max_energy + window.resolution, window.resolution / 2)


def groups(n_sites: int) -> list[range]:
    parts = np.array_split(np.arange(n_sites), ceil(n_sites / GROUP))
    return [range(part[0], part[-1] + 1) for part in parts]


def excite(
    ground: Ground,
    window: Window,
    *,
    steps: int,
    neglect: float,
    check: bool,
    progress: Progress,
) -> list[Levels]:
    """`neglect` is the weight that may be dropped to make the levels fewer."""
    probes, parts = ground.symmetry.probes, groups(len(ground.operators))
    stage = f"Spectra at bond dimension {ground.bond_dimension}"
    fractions = iter(np.linspace(0, 1, steps * len(probes) * len(parts), endpoint=False).tolist())
    found = []
    for probe in probes:
        lanczos = _Lanczos(ground, probe, lambda: progress(stage, next(fractions)))
        found += [lanczos.levels(sites, window, steps, neglect, check) for sites in parts]
    return found


class _Lanczos:
    def __init__(self, ground: Ground, probe: Probe, tick: Callable[[], None]) -> None:
        self.ground, self.probe, self.tick = ground, probe, tick
        self.space = ground.space(probe.charge)
        self.own = ground.own_coordinates(self.space, probe.charge)
        operator = TangentOperator(ground.operators, self.space, ground.state.energy)
        self.operator, self.taken = operator.without(self.own), 0

    def levels(
        self, sites: range, window: Window, steps: int, neglect: float, check: bool
    ) -> Levels:
        space, own, start = self.space, self.own, self._probed(sites)
        energies, amplitudes = np.zeros(len(own)), start[own]
        vectors = np.zeros((space.size, len(own)), space.dtype)
        vectors[own], start[own] = 1, 0
        unsettled = np.zeros((len(space.left), len(_biases(window))))
        if np.abs(start).max(initial=0) < 1e-5:  # Rounding alone, as for S^z on a saturated chain.
            return Levels(self.probe, sites, space, energies, amplitudes, vectors, unsettled)

        self.taken = 0
        values, basis, rotation = block_lanczos(self._apply, start, steps)
        # In double precision from here on, since the slopes divide by small energy differences.
        values, rotation = values.astype(float), rotation.astype(np.result_type(rotation, float))
        overlaps = adjoint(basis[:, : len(sites)]) @ start
        reached = adjoint(rotation[: len(sites)]) @ overlaps
        if check and self.taken == steps and len(values) < space.size - len(own):
            early = rotation[: max(len(overlaps), 3 * len(values) // 4)]
            before, axes = np.linalg.eigh((early * values) @ adjoint(early))
            weights = np.abs(adjoint(overlaps) @ axes[: len(sites)]) ** 2
            change = step_map(values, np.abs(reached.T) ** 2, window) - step_map(
                before, weights, window
            )
            unsettled[sites] = self.probe.share * change

        values, axes = _condense(values, reached, window, neglect)
        energies = np.concatenate([energies, values])
        amplitudes = np.concatenate([amplitudes, adjoint(axes) @ reached])
        vectors = np.hstack([vectors, basis @ space.cast(rotation @ axes)])
        return Levels(self.probe, sites, space, energies, amplitudes, vectors, unsettled)

    def _apply(self, vectors: Array) -> Array:
        self.tick()
        self.taken += 1
        return self.operator(vectors)

    def _probed(self, sites: range) -> Array:
        """S_n|0⟩ for each of the sites."""
        state = self.ground.state
        pieces: list[list[tuple[int, Centre]]] = [[] for _ in state.left]
        for column, n in enumerate(sites):
            blocks = {key: x[:, 0] for key, x in self.ground.centres[n].items()}
            probed = self.ground.probe(
                self.probe, n, Tensor(state.left[n].left, state.right[n].right, blocks)
            )
            pieces[n].append((column, {key: x[:, None] for key, x in probed.blocks.items()}))
        return self.space.embed(pieces, len(sites))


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
