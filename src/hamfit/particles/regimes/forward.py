"""One forward model per regime, from the potential's coefficients to the density, with a start.

Units have ħ²/m = 1. Coefficients are in units of each model's `energy`.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.interpolate import make_interp_spline
from scipy.linalg import solve
from scipy.special import logsumexp

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, outer, point_volumes
from hamfit.fitting.prior_averaging import average
from hamfit.particles.electrons.grid_errors import Flaw, grid_errors
from hamfit.particles.inversion.regions import between
from hamfit.particles.numerics.basis import Basis
from hamfit.particles.numerics.mesh import Mesh
from hamfit.particles.numerics.states import (
    Interaction,
    aufbau,
    line_orbital,
    occupied_density,
    relaxed_orbital,
    shells,
)


@dataclass(frozen=True)
class Profile:
    density: Array
    derive: Callable[[], Array]
    level: float = np.nan
    """The energy of the state or of the highest filled level, or the chemical potential."""


@dataclass
class Forward:
    mesh: Mesh
    basis: Basis
    axes: Axes
    """Where the density is wanted."""
    energy: float
    guess: Array
    """A rough wave function, or root of the density, on the mesh."""
    roughness: float
    """The noise of the data that `guess` came from, relative to their peak."""

    @property
    def edge_sizes(self) -> Array:
        """Prior standard deviations of the parameters that follow the basis's."""
        return np.empty(0)

    def reference(self, axes: Axes) -> Array | float:
        """The part of the potential that is known beforehand."""
        return 0.0

    def start(self) -> Array:
        raise NotImplementedError

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        """The density on `self.axes`, or on other axes at the same scale but underived."""
        raise NotImplementedError

    @cached_property
    def columns(self) -> Array:
        """The potential on the mesh for each parameter."""
        return self.energy * self.basis.on(self.mesh.axes).reshape(-1, self.basis.size)

    @cached_property
    def sampler(self) -> list[Array]:
        return self.mesh.sampler(self.axes)

    def _sampler(self, axes: Axes | None) -> list[Array]:
        return self.sampler if axes is None else self.mesh.sampler(axes)

    def _regress(self, rows: Array, target: Array, beyond: float | None) -> Array:
        """A smooth solution of `rows @ x = target` that stays above `beyond` outside the cloud."""
        priors = self.basis.priors(self.edge_sizes, thorough=False)
        gradient, curvature = -target @ rows, rows.T @ rows
        outside = self.columns[self.guess == 0] / self.energy
        for _ in range(4):
            x = average(priors, np.zeros(len(gradient)), gradient, curvature).mean
            if beyond is None or not len(low := outside[outside @ x < beyond / self.energy]):
                break
            weight = 30 / len(low)
            gradient = gradient - weight * (beyond / self.energy + 2) * low.sum(axis=0)
            curvature = curvature + weight * low.T @ low
        return x

    def _match(self, potential: Array, weights: Array, beyond: float | None) -> Array:
        weights = weights / (self.energy * self.roughness)
        return self._regress(weights[:, None] * self.columns, weights * potential, beyond)


@dataclass
class OneOrbital(Forward):
    """One particle in one state, or a condensate."""

    interaction: Interaction | None = None
    signed: bool = False
    known: Callable[[Array], Array] | None = None

    def reference(self, axes: Axes) -> Array | float:
        return self.known(axes[0]) if self.known else 0.0

    @cached_property
    def n_nodes(self) -> int:
        return int(np.count_nonzero(np.diff(np.sign(self.guess[self.guess != 0]))))

    @cached_property
    def beyond(self) -> Array:
        """The nodes that the cloud neither covers nor encloses."""
        return ~between(self.guess.reshape(self.mesh.shape) != 0).ravel()

    @cached_property
    def _edges(self) -> Array:
        """Delta potentials on the open faces. They stand for all that lies beyond the window."""
        lines, columns = self.mesh.lines, []
        n_modes = (1, 7, 3)[len(lines) - 1]
        modes = [
            legvander(np.interp(line.nodes, (line.low, line.high), (-1, 1)), n_modes - 1).T
            / (1 + np.arange(n_modes)[:, None]) ** 2
            for line in lines
        ]
        for axis, line in enumerate(lines):
            for end in -np.flatnonzero(line.open_ends):
                delta = np.eye(len(line.nodes))[end] / line.weights * np.sqrt(self.energy)
                for orders in np.ndindex(*[n_modes] * (len(lines) - 1)):
                    others = iter(orders)
                    factors = [delta if i == axis else m[next(others)] for i, m in enumerate(modes)]
                    columns.append(outer(factors).ravel())
        return np.reshape(columns, (len(columns), self.guess.size)).T

    @property
    def edge_sizes(self) -> Array:
        return np.full(self._edges.shape[1], 30.0)

    @cached_property
    def columns(self) -> Array:
        smooth = self.energy * self.basis.on(self.mesh.axes).reshape(-1, self.basis.size)
        return np.hstack([smooth, self._edges])

    def start(self) -> Array:
        """The Schrödinger equation is linear in V − E. Its weak form takes no derivative."""
        self.state = self.guess * np.sqrt(self.mesh.volumes)
        self.state /= np.linalg.norm(self.state)
        known = self.reference(self.mesh.axes)
        if self.interaction:
            known = known + self.interaction(self.state**2 / self.mesh.volumes)[0]
        kinetic = self.mesh.kinetic
        sides = np.c_[
            self.state[:, None] * self.columns, -kinetic @ self.state - known * self.state
        ]
        sides = solve(kinetic + 4 * self.energy * np.eye(len(kinetic)), sides, assume_a="pos")
        # A square root magnifies the noise where the density is low.
        height = np.abs(self.guess) / np.abs(self.guess).max()
        noise = self.roughness / (height + 0.5 * np.sqrt(self.roughness))
        top = np.abs(self.state / np.sqrt(self.mesh.volumes)).max()
        sides /= (top * noise * np.sqrt(self.mesh.volumes))[:, None]
        return self._regress(sides[:, :-1], sides[:, -1], None if self.known else 0)

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        potential = self.columns @ x + self.reference(self.mesh.axes)
        # The state is bound. Left free, the potential would dive beyond the cloud to fit noise.
        level = self.state @ (self.mesh.kinetic @ self.state + potential * self.state)
        if self.interaction:
            level += self.state**2 @ self.interaction(self.state**2 / self.mesh.volumes)[0]
        raised = self.beyond & (potential < level)
        mean = self.state**2 @ self.columns
        potential = np.where(raised, level, potential)
        if self.interaction or len(self.axes) > 1:
            orbital = relaxed_orbital(self.mesh, potential, self.state, self.interaction)
        else:
            orbital = line_orbital(self.mesh, potential, self.state, self.n_nodes)
        psi = self.mesh.sample(self._sampler(axes), orbital.state)

        def derive() -> Array:
            self.state = orbital.state
            columns = np.where(raised[:, None], mean, self.columns)
            change = self.mesh.sample(self.sampler, orbital.respond(columns))
            if not self.signed:
                change *= 2 * psi[..., None]
            return change

        return Profile(psi if self.signed else psi**2, derive, orbital.energy)


@dataclass
class Boltzmann(Forward):
    """A classical gas, ρ ∝ exp(−V/kT). `energy` is kT."""

    @cached_property
    def _fine(self) -> Array:
        return self.basis.on(self.axes)

    def start(self) -> Array:
        density = self.guess**2 / (self.guess**2).max()
        return self._match(
            -self.energy * np.log(np.maximum(density, 1e-12)), density, 4 * self.energy
        )

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        exponent = self._fine @ x
        free_energy = -logsumexp(-exponent)
        if axes is not None:
            exponent = self.basis.combine(axes, x)
        density = np.exp(np.minimum(free_energy - exponent, 50))

        def derive() -> Array:
            mean = np.tensordot(density, self._fine, density.ndim)
            return density[..., None] * (mean - self._fine)

        return Profile(density, derive)


@dataclass
class ThermalLevels(Boltzmann):
    """A thermal sum over the levels of a 1D trap, for when kT is not far above their spacing."""

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        levels = shells(self.mesh, self.columns @ x, 1)
        filling = np.exp((levels[0].energies[0] - levels[0].energies) / self.energy)
        filling = filling[filling > 1e-7] / filling.sum()
        density, respond = occupied_density(
            levels, [filling], self._sampler(axes)[0], 1 / self.energy
        )
        return Profile(density, lambda: respond(self.columns))


@dataclass
class ThomasFermi(Forward):
    """A condensate with no kinetic energy: its local chemical potential is μ − V."""

    interaction: Interaction | None = None

    @cached_property
    def _fine(self) -> Array:
        return self.energy * self.basis.on(self.axes)

    @cached_property
    def _state_equation(self) -> tuple[Array, Array, Array]:
        assert self.interaction
        peak = (self.guess**2).max() / (self.guess**2 @ self.mesh.volumes)
        densities = peak * np.r_[0, np.geomspace(1e-6, 1e3, 4000)]
        return densities, *self.interaction(densities)

    def start(self) -> Array:
        densities, potentials, _ = self._state_equation
        density = self.guess**2 / (self.guess**2 @ self.mesh.volumes)
        inside = density > 0.05 * density.max()
        return self._match(-np.interp(density, densities, potentials), 1.0 * inside, 0)

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        densities, potentials, slopes = self._state_equation
        potential = self._fine @ x
        volumes = point_volumes(self.axes, self.mesh.radial)
        low, high = potential.min(), potential.max() + potentials[-1]
        for _ in range(60):
            level = (low + high) / 2
            density = np.interp(level - potential, potentials, densities)
            low, high = (level, high) if (density * volumes).sum() < 1 else (low, level)
        if axes is not None:
            potential = self.energy * self.basis.combine(axes, x)
            density = np.interp(level - potential, potentials, densities)

        def derive() -> Array:
            softness = (density > 0) / np.interp(density, densities, slopes)
            weights = softness * volumes / (softness * volumes).sum()
            mean = np.tensordot(weights, self._fine, weights.ndim)
            return softness[..., None] * (mean - self._fine)

        return Profile(density, derive, level)


@dataclass
class KohnSham(Forward):
    """Independent electrons that fill the lowest levels, two to an orbital."""

    electrons: int = 1
    known: Callable[[Array], Array] = np.zeros_like
    flaws: tuple[Flaw, ...] = ()
    """Of the solver that computed the density. A parameter for each adjusts its amount."""

    @property
    def edge_sizes(self) -> Array:
        return np.array([flaw.doubt for flaw in self.flaws])

    def as_computed_on(self, grid: Array, x: Array) -> list["KohnSham"]:
        """This model with each set of flaws that a solver on these radii may have had."""

        def potential(r: Array) -> Array:
            return self.energy * self.basis.combine((r,), x) + self.known(r)

        models = []
        for flaws in grid_errors(grid, self.mesh.lines[0].high, potential, self.fillings):
            models.append(copy(self))
            models[-1].flaws = flaws
        return models

    def reference(self, axes: Axes) -> Array:
        return self.known(axes[0])

    def start(self) -> Array:
        """Local exchange, in three dimensions. In one, the known part is close enough."""
        density = self.electrons * self.guess**2 / (self.guess**2 @ self.mesh.volumes)
        x = np.zeros(self.basis.size)
        if self.mesh.radial:
            exchange = -0.5 * (3 * density / np.pi) ** (1 / 3)
            x = self._match(exchange, np.full(len(density), 10 * self.roughness), None)
        potential = self.columns @ x + self.reference(self.mesh.axes)
        levels = shells(self.mesh, potential, 5 if self.mesh.radial else 1)
        self.fillings = aufbau(levels, self.electrons, self.mesh.radial)
        return x

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        x, amounts = np.split(x, [self.basis.size])
        potential = self.columns @ x + self.reference(self.mesh.axes)
        levels = shells(self.mesh, potential, len(self.fillings))
        density, respond = occupied_density(levels, self.fillings, self._sampler(axes)[0])
        top = max(s.energies[len(f) - 1] for s, f in zip(levels, self.fillings, strict=True))
        (r,) = self.axes if axes is None else axes
        flaws = np.reshape([np.interp(r, f.radii, f.change) for f in self.flaws], (-1, len(r))).T
        factor = np.exp(flaws @ (amounts + [flaw.amount for flaw in self.flaws]))

        def derive() -> Array:
            return factor[:, None] * np.c_[respond(self.columns), density[:, None] * flaws]

        return Profile(factor * density, derive, top)


def resampled(axes: Axes, values: Array, wanted: Axes) -> Array:
    """Linear interpolation on to another grid. Beyond the first one, the values stay level."""
    for index, (axis, points) in enumerate(zip(axes, wanted, strict=True)):
        line = make_interp_spline(axis, values, k=1, axis=index, check_finite=False)
        values = line(np.clip(points, axis[0], axis[-1]))
    return values
