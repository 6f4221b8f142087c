"""One orbital, which one particle, a condensate or a pair of electrons fills."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import eigvalsh, solve

from hamfit.core.arrays import Array
from hamfit.core.grids import Axes, outer, point_volumes
from hamfit.fitting.prior_averaging import Posterior
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.computed import solver_gap
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import between
from hamfit.particles.inversion.walls import between_walls, possible_walls
from hamfit.particles.numerics.states import (
    Interaction,
    line_orbital,
    relaxed_orbital,
)
from hamfit.particles.regimes.forward import Forward, Profile, Stage, Walls
from hamfit.particles.regimes.law import Law

# Log odds against each of the first two nodes, and against hard walls, in a close call.
_NODE_COST = 1.5
_WALL_COST = 3.0
# Of a wall's parameter, for its derivative.
_WALL_STEP = 1e-3


class OrbitalLaw(Law):
    """V − E = ∇²ψ/2ψ − U(ψ²), with ψ the ground state."""

    interaction: Interaction | None = None

    def exact(self, picture: Picture) -> Inversion | None:
        return direct.inverted(picture, *direct.kinetic_term(picture), self.interaction)

    def models(self, stage: Stage) -> list[Forward]:
        model = OneOrbital(
            stage, kinetic_scale(stage.picture, stage.root), stage.root, self.interaction
        )
        if self.interaction:
            peak = (model.guess**2).max() / (model.guess**2 @ stage.mesh.volumes)
            model.energy += abs(float(self.interaction(np.array([peak]))[0][0])) / 3
        return [model]

    def with_walls(self, model: Forward, density: Array) -> list[Forward]:
        assert isinstance(model, OneOrbital)
        stage, picture = model.stage, model.stage.picture
        if len(picture.axes) > 2:
            return []
        given = model.energy, model.first_look, model.interaction, model.known, model.counted
        return [
            Walled(replace(stage, mesh=between_walls(stage.mesh, walls)), *given, tuple(walls))
            for walls in possible_walls(
                picture.axes, density, picture.radial, bool(self.interaction)
            )
        ]

    def solver_gap(self, found: Inversion, picture: Picture, core: Array) -> Array | float:
        return solver_gap(found, picture, core, self.interaction)


def kinetic_scale(picture: Picture, psi: Array) -> float:
    """Twice the kinetic energy per axis, but no less than that of a box as wide as the window."""
    volumes = point_volumes(picture.axes, picture.radial) * (psi != 0)
    slopes = sum(np.gradient(psi, axis, axis=i) ** 2 for i, axis in enumerate(picture.axes))
    energy = (slopes * volumes).sum() / (psi**2 * volumes).sum() / (psi.ndim + 2 * picture.radial)
    return float(max(energy, 1 / max(np.ptp(axis) for axis in picture.axes) ** 2))


@dataclass
class OneOrbital(Forward):
    """One particle in one state, or a condensate."""

    interaction: Interaction | None = None
    known: Callable[[Array], Array] | None = None
    counted: bool = False
    """Whether the orbital may have nodes, so that its state is worth telling."""

    @property
    def log_odds(self) -> float:
        return -_NODE_COST * min(self.n_nodes, 2)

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
            if not self.stage.picture.signed:
                change *= 2 * psi[..., None]
            return change

        return Profile(psi if self.stage.picture.signed else psi**2, derive, orbital.energy)

    def completed(self, found: Inversion, x: Array, posterior: Posterior) -> Inversion:
        return replace(found, state=self._state_index(x)) if self.counted else found

    def _state_index(self, x: Array) -> int:
        if len(self.axes) == 1:
            return self.n_nodes
        if np.ptp(np.sign(self.state[np.abs(self.state) > 0.05 * np.abs(self.state).max()])) == 0:
            return 0
        level, potential = self.solve(x).level, self.columns @ x[: self.columns.shape[1]]
        potential = np.where(self.beyond, np.maximum(potential, level), potential)
        return int(np.argmin(np.abs(eigvalsh(self.mesh.kinetic + np.diag(potential)) - level)))


@dataclass
class Walled(OneOrbital):
    """One orbital whose mesh ends at walls. The last parameters move them."""

    sides: tuple[int, ...] = ()
    walled: ClassVar[bool] = True

    @property
    def log_odds(self) -> float:
        return super().log_odds - _WALL_COST

    @cached_property
    def _ends(self) -> Array:
        return np.ravel([(line.low, line.high) for line in self.mesh.lines])

    @cached_property
    def reach(self) -> Array:
        """How far each wall moves per unit of its parameter."""
        return 0.01 * np.diff(self._ends)[::2].repeat(2)[list(self.sides)]

    @property
    def edge_sizes(self) -> Array:
        return np.r_[super().edge_sizes, np.full(len(self.sides), 3.0)]

    def walls(self, x: Array) -> Walls:
        shifts = self.reach * np.clip(x[-len(self.sides) :], -30, 30)
        return dict(zip(self.sides, self._ends[list(self.sides)] + shifts, strict=True))

    def _fixed(self, walls: Walls) -> OneOrbital:
        stage = replace(self.stage, mesh=between_walls(self.mesh, walls))
        fixed = OneOrbital(stage, self.energy, self.first_look, self.interaction, self.known)
        fixed.guess = self.guess
        return fixed

    def start(self) -> Array:
        fixed = self._fixed({})
        x = fixed.start()
        self.state = fixed.state
        return np.r_[x, np.zeros(len(self.sides))]

    def _solved(self, x: Array, axes: Axes | None) -> tuple[OneOrbital, Profile]:
        fixed = self._fixed(self.walls(x))
        fixed.state = self.state
        return fixed, fixed.solve(x[: -len(self.sides)], axes)

    def solve(self, x: Array, axes: Axes | None = None) -> Profile:
        fixed, profile = self._solved(x, axes)

        def derive() -> Array:
            rows = profile.derive()
            self.state = fixed.state
            steps = _WALL_STEP * np.eye(len(x))[-len(self.sides) :]
            moved = [self._solved(x + step, None)[1].density - profile.density for step in steps]
            return np.concatenate([rows, np.stack(moved, axis=-1) / _WALL_STEP], axis=-1)

        return replace(profile, derive=derive)

    def completed(self, found: Inversion, x: Array, posterior: Posterior) -> Inversion:
        n = len(x)
        errors = self.reach * np.sqrt(np.diag(posterior.band)[n - len(self.sides) : n])
        places = self.walls(posterior.mean[:n])
        walls = {side: (places[side], error) for side, error in zip(places, errors, strict=True)}
        return replace(super().completed(found, x, posterior), walls=walls)
