"""A fitted potential as a function, and its levels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes, along, transform
from hamfit.particles.numerics.basis import Box
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.numerics.states import Interaction

_MAX_DESCENTS = 5000


@dataclass(frozen=True, eq=False)
class Potential:
    """Call it with one coordinate per axis. Beyond `known` it only continues the last slope."""

    axes: Axes
    values: Array
    known: Array
    """Where the data fix the value, or enclose it."""
    radial: bool = False
    moving: bool = False
    """The last axis is time."""
    walls: Box = ()
    """Hard walls along the first axes. Beyond them the potential is infinite."""

    @cached_property
    def _spline(self) -> "scipy.interpolate.NdBSpline":
        values, knots, degrees = self.values, [], []
        if self.radial:
            # rV stays smooth at a nucleus. The origin itself would lose V(0), so it is left out.
            off = self.axes[0] > 0
            line = scipy.interpolate.make_interp_spline(
                self.axes[0][off], (values * self.axes[0])[off], 3
            )
            return scipy.interpolate.NdBSpline((line.t,), line.c, 3)
        for index, axis in enumerate(self.axes):
            degree = min(5 if values.ndim == 1 else 3, len(axis) - 1)
            line = scipy.interpolate.make_interp_spline(axis, values, degree, axis=index)
            values = np.moveaxis(line.c, 0, index)
            knots.append(line.t)
            degrees.append(degree)
        return scipy.interpolate.NdBSpline(tuple(knots), values, tuple(degrees))

    def __call__(self, *coordinates: ArrayLike) -> Array:
        if len(coordinates) != len(self.axes):
            raise HamfitError(
                f"This potential takes {len(self.axes)} coordinates, not {len(coordinates)}."
            )
        points = np.stack(np.broadcast_arrays(*coordinates), axis=-1).astype(float)
        low, high = np.array([axis[[0, -1]] for axis in self.axes]).T
        walled = np.zeros(points.shape[:-1])
        for index, (first, last) in enumerate(self.walls):
            walled[(points[..., index] < first) | (points[..., index] > last)] = np.inf
        if self.radial:
            radii = np.clip(np.abs(points), 1e-12 * high, high)
            values = self._spline(radii) / radii[..., 0]
            return np.where(points[..., 0] == 0, self.values[0], values + walled)[()]
        edge = np.clip(points, low, high)
        rise = np.zeros(points.shape[:-1])
        if (edge != points).any():
            for index, order in enumerate(np.eye(len(low), dtype=int)):
                rise += self._spline(edge, nu=order) * (points - edge)[..., index]
        return (self._spline(edge) + np.maximum(rise, 0) + walled)[()]


@dataclass(frozen=True, eq=False)
class Levels:
    """The lowest eigenstates. `states[n]` is ψ on the grid `x`, normalised to 1."""

    energies: Array
    x: Array | Axes
    states: Array
    unsupported: Array
    """The share of each state where a fitted potential is only continued. Trust it when small."""


def eigenstates(
    potential: Callable[..., Array], box: Box, n: int, radial: bool, angular_momentum: int
) -> tuple[Array, Mesh, Array]:
    """Energies and states of −∇²/2 + V between hard walls."""
    mesh, values = _discretised(potential, box, radial, n)
    if len(box) == 1:
        if radial:
            values = values + angular_momentum * (angular_momentum + 1) / (2 * mesh.axes[0] ** 2)
        energies, states = eigh(mesh.kinetic + np.diag(values), subset_by_index=(0, n - 1))
        return energies, mesh, states

    apply = partial(_applied, mesh, values)
    # The cuts through the lowest point make a separable potential, which is solved exactly.
    lowest = np.unravel_index(np.argmin(values), mesh.shape)
    shaped = values.reshape(mesh.shape) - values.min()
    cuts = [shaped[(*lowest[:i], slice(None), *lowest[i + 1 :])] for i in range(len(box))]
    parts = [eigh(line.kinetic + np.diag(cut)) for line, cut in zip(mesh.lines, cuts, strict=True)]
    separable = reduce(np.add.outer, [part[0] for part in parts])[..., None]

    def precondition(block: Array) -> Array:
        spectral = transform([part[1].T for part in parts], block.reshape(*mesh.shape, -1))
        return transform([part[1] for part in parts], spectral / separable).reshape(block.shape)

    start = precondition(np.random.default_rng(0).standard_normal((len(values), n + 3)))
    tolerance = 1e-4 * separable.min()
    energies, states = scipy.sparse.linalg.lobpcg(
        apply, start, M=precondition, tol=tolerance, maxiter=300, largest=False
    )
    return energies[:n], mesh, states[:, :n]


def ground_state(
    potential: Callable[..., Array], box: Box, radial: bool, interaction: Interaction
) -> tuple[Mesh, Array]:
    """Of the Gross-Pitaevskii equation between hard walls, by preconditioned steepest descent."""
    mesh, values = _discretised(potential, box, radial, 1)
    values = values - values.min()
    waves = [eigh(line.kinetic) for line in mesh.lines]
    kinetic = reduce(np.add.outer, [energies for energies, _ in waves])
    state = np.sqrt(mesh.volumes) * np.exp(-values / (np.quantile(values, 0.1) + kinetic.min()))
    for _ in range(_MAX_DESCENTS):
        state /= np.linalg.norm(state)
        density = state**2 / mesh.volumes
        mean_field, slope = interaction(density)
        applied = _applied(mesh, values + mean_field, state)
        residual = applied - (state @ applied) * state
        stiffness = np.abs(values + mean_field + 2 * density * slope - state @ applied)
        scale = state @ _applied(mesh, stiffness, state)
        if np.linalg.norm(residual) < 1e-8 * scale:
            return mesh, state
        damping = 1 / np.sqrt(1 + stiffness / scale)
        spectral = transform([v.T for _, v in waves], (damping * residual).reshape(mesh.shape))
        state = (
            state - damping * transform([v for _, v in waves], spectral / (kinetic + scale)).ravel()
        )
    raise HamfitError("The condensate has no ground state on this grid. It may be collapsing.")


def _discretised(
    potential: Callable[..., Array], box: Box, radial: bool, n: int
) -> tuple[Mesh, Array]:
    """A mesh that holds `n` levels, and the potential on it."""
    n_nodes = (max(320, 4 * n), 64, 36)[len(box) - 1]
    mesh = Mesh(tuple(Line(*ends, n_nodes, even=not radial) for ends in box), radial)
    values = np.broadcast_to(potential(*np.meshgrid(*mesh.axes, indexing="ij")), mesh.shape).ravel()
    if not np.isfinite(values).all():
        raise HamfitError("The potential is not finite everywhere on the grid.")
    return mesh, values


def _applied(mesh: Mesh, potential: Array, states: Array) -> Array:
    """The Hamiltonian on one state, or on a column of each."""
    shaped = states.reshape(*mesh.shape, -1)
    kinetic = [along(line.kinetic, shaped, axis) for axis, line in enumerate(mesh.lines)]
    return np.sum(kinetic, axis=0).reshape(states.shape) + (potential * states.T).T
