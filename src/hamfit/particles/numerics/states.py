"""Forward solvers: the density in a potential, and its response to a change of that potential."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, eigh, lu_factor, lu_solve

from hamfit.core.arrays import Array
from hamfit.particles.numerics.mesh import Mesh

Interaction = Callable[[Array], tuple[Array, Array]]
"""The local chemical potential at a density (normalised to 1), and its derivative."""


@dataclass(frozen=True)
class Orbital:
    state: Array
    energy: float
    respond: Callable[[Array], Array]
    """The change of the state for each column of changes to the potential."""


def line_orbital(mesh: Mesh, potential: Array, guess: Array, nodes: int) -> Orbital:
    """The eigenstate with this many nodes, on one axis, with the sign of `guess`."""
    energies, states = np.linalg.eigh(mesh.kinetic + np.diag(potential))
    index = min(nodes, len(energies) - 1)
    state = states[:, index] * np.copysign(1, guess @ states[:, index])
    gaps = energies[index] - energies
    gaps[np.abs(gaps) < 1e-14 * np.abs(energies).max()] = np.inf
    return Orbital(
        state, energies[index], lambda change: states / gaps @ (states.T * state @ change)
    )


def relaxed_orbital(
    mesh: Mesh, potential: Array, guess: Array, interaction: Interaction | None
) -> Orbital:
    """Newton's method on the unit sphere, for large meshes and the Gross-Pitaevskii equation."""

    def measure(state: Array) -> tuple[Array, float, Array]:
        density = state**2 / mesh.volumes
        mean_field, slope = interaction(density) if interaction else (0, 0)
        applied = mesh.kinetic @ state + (potential + mean_field) * state
        energy = state @ applied
        stiffness = potential + mean_field + 2 * density * slope - energy
        return applied - energy * state, energy, stiffness

    def solver(state: Array, stiffness: Array, shift: float) -> Callable[[Array], Array]:
        while True:
            matrix = mesh.kinetic.copy()
            matrix.flat[:: len(state) + 1] += stiffness + shift
            applied = matrix @ state
            applied -= (state @ applied + scale) / 2 * state
            matrix -= np.c_[state, applied] @ np.array([applied, state])
            if interaction is None:
                factors = lu_factor(matrix.T, overwrite_a=True, check_finite=False)
                return partial(lu_solve, factors, check_finite=False)
            try:
                factors = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
                return partial(cho_solve, factors, check_finite=False)
            except LinAlgError:
                # Downhill steps only, so that the state found is the condensate's ground state.
                shift = 3 * shift + 0.1 * scale

    state = guess / np.linalg.norm(guess)
    scale = float(state @ mesh.kinetic @ state)
    residual, energy, stiffness = measure(state)
    scale += np.sqrt(state**2 @ stiffness**2)
    solve, n_factored = None, 0
    while (size := np.linalg.norm(residual)) > 1e-9 * scale:
        if solve is None:
            if (n_factored := n_factored + 1) > (25 if interaction else 5):
                return Orbital(np.full_like(state, np.nan), np.nan, np.zeros_like)
            solve = solver(state, stiffness, 0)
        step = solve(residual)
        state = state - step * min(1, 0.3 / np.linalg.norm(step))
        state /= np.linalg.norm(state)
        residual, energy, stiffness = measure(state)
        if not np.linalg.norm(residual) < 0.6 * size:
            solve = None

    def respond(change: Array) -> Array:
        pushed = state[:, None] * (state**2 @ change - change)
        return solver(state, stiffness, 0)(pushed)

    return Orbital(state, energy, respond)


@dataclass(frozen=True)
class Shell:
    """The levels of one angular momentum."""

    energies: Array
    states: Array


def shells(mesh: Mesh, potential: Array, n_shells: int) -> list[Shell]:
    barrier = 1 / (2 * mesh.axes[0] ** 2) if mesh.radial else 0
    return [
        Shell(*eigh(mesh.kinetic + np.diag(potential + ell * (ell + 1) * barrier), driver="evd"))
        for ell in range(n_shells)
    ]


def occupied_density(
    levels: Sequence[Shell], fillings: Sequence[Array], sampler: Array, beta: float = 0
) -> tuple[Array, Callable[[Array], Array]]:
    """Σ f|ψ|² and its response. With `beta`, the fillings follow the energies as exp(−βE)."""
    sampled = [sampler @ shell.states for shell in levels]
    pairs = zip(sampled, fillings, strict=True)
    density = np.sum([values[:, : len(f)] ** 2 @ f for values, f in pairs], axis=0)

    def respond(change: Array) -> Array:
        total = np.zeros((len(density), change.shape[1]))
        for shell, values, filling in zip(levels, sampled, fillings, strict=True):
            padded = np.r_[filling, np.zeros(len(shell.energies) - len(filling))]
            for i, share in enumerate(filling):
                gaps = shell.energies[i] - shell.energies[i + 1 :]
                factors = 2 * (share - padded[i + 1 :]) / np.minimum(gaps, -1e-300)
                factors = np.r_[-beta * share, factors]
                elements = shell.states[:, i:].T * shell.states[:, i] @ change
                total += values[:, [i]] * (values[:, i:] * factors @ elements)
        return total + beta * np.outer(density, weights @ change) if beta else total

    weights = levels[0].states[:, : len(fillings[0])] ** 2 @ fillings[0]
    return density, respond


def aufbau(levels: Sequence[Shell], electrons: float, radial: bool) -> list[Array]:
    """Electrons per level, filled from the bottom. An open shell is averaged over its states."""
    order = sorted((e, ell) for ell, shell in enumerate(levels) for e in shell.energies[:60])
    fillings: list[list[float]] = [[] for _ in levels]
    for _, ell in order:
        if electrons > 0:
            fillings[ell].append(min(electrons, 2 * (2 * ell + 1) if radial else 2))
            electrons -= fillings[ell][-1]
    return [np.array(filling) for filling in fillings if filling]
