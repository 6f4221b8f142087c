"""Independent electrons: their forward model, and what a nucleus asks of the fit."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes
from hamfit.fitting.prior_averaging import Posterior
from hamfit.particles.electrons.grid_errors import Flaw, grid_errors
from hamfit.particles.electrons.tails import local_exchange
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.computed import solver_gap
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.basis import Basis, Box
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.numerics.states import (
    aufbau,
    occupied_density,
    shells,
)
from hamfit.particles.regimes.forward import Forward, Profile, Stage
from hamfit.particles.regimes.law import Reading, Trap
from hamfit.particles.regimes.orbital import OneOrbital, OrbitalLaw, kinetic_scale


@dataclass
class KohnShamLaw(OrbitalLaw):
    count: int
    known: Callable[[Array], Array] = np.zeros_like
    """A first guess of the potential, which holds its cusps and singularities."""
    charge: float = 0.0
    """Of a nucleus at the centre of a sphere, which `known` includes."""
    charge_stated: bool = False
    radial: bool = False
    level_name = "highest_level"

    def __post_init__(self) -> None:
        self.cropped = self.one_orbital = self.count <= 2
        self.extra_nodes = 0 if self.radial or self.one_orbital else 80

    def density(self, trap: Trap, axes: Axes) -> Array:
        if len(axes) > 1:
            raise HamfitError("Kohn-Sham electrons are simulated in 1D or in a sphere.")
        mesh = Mesh((Line(*trap.box[0], 320, even=not trap.radial),), trap.radial)
        levels = shells(mesh, trap.on(mesh.axes), 5 if trap.radial else 1)
        fillings = aufbau(levels, self.count, trap.radial)
        return (
            occupied_density(levels[: len(fillings)], fillings, mesh.sampler(axes)[0])[0]
            / self.count
        )

    def prepared(self, picture: Picture) -> Picture:
        (x,) = picture.axes
        if not picture.radial:
            # The solver's polynomials converge slowly at the cusp of a 1D nucleus.
            return replace(picture, precision=2e-4)
        if not self.charge:
            return picture
        # These points hold a hundred-thousandth of an electron, and show a solver's boundary.
        values = np.where((self.charge * x < 0.02) & (not self.one_orbital), np.nan, picture.values)
        # The solver that made such data may err by a share of (Z × spacing)² in the innermost
        # shell, in a way that the fit does not model. Only a wild potential could follow that.
        spacing = np.interp(1 / self.charge, x, np.gradient(x))
        precision = np.clip(0.003 * (self.charge * spacing) ** 2, picture.precision, 5e-3)
        return replace(picture, values=values, precision=float(precision))

    def exact(self, picture: Picture) -> Inversion | None:
        return super().exact(picture) if self.one_orbital else None

    def basis(self, core: Box, domain: Box, n_waves: int, radial: bool) -> Basis:
        if not self.charge:
            return Basis(core, domain, n_waves)
        return Basis(core, domain, n_waves, lambda r: np.log1p(r * self.charge / 0.3), coulomb=True)

    def models(self, stage: Stage) -> list[Forward]:
        given = stage, kinetic_scale(stage.picture, stage.root), stage.root
        kind = _Pair if self.one_orbital else partial(KohnSham, electrons=self.count)
        return [
            kind(*given, known=self.known, charge=self.charge, charge_stated=self.charge_stated)
        ]

    def with_walls(self, model: Forward, density: Array) -> list[Forward]:
        return super().with_walls(model, density) if self.one_orbital and not self.charge else []

    def weighed(self, weights: Array, fits: list[Reading]) -> tuple[int, Array]:
        """A solver's flaw and a slightly wrong cusp fit equally well. Kato's condition decides.

        It can decide wrongly, so the band reaches well past the loser.
        """
        if not self.charge_stated or len(fits) == 1:
            return 0, weights
        cusps = np.abs([self._stray_charge(fit.model, fit.x) for fit in fits])
        best = int(np.argmax(weights / (cusps + 1e-12) ** 1.5))
        return best, weights * np.where(np.arange(len(fits)) == best, 1, 1.5**2)

    def solver_gap(self, found: Inversion, picture: Picture, core: Array) -> Array | float:
        return solver_gap(found, picture, core, None, only_kinks=True) if self.one_orbital else 0.0

    def _stray_charge(self, model: Forward, x: Array) -> float:
        """The 1/r in the fitted part of an atom's potential, whichever functions make it up."""
        (grid,), charge = model.stage.original.axes, self.charge
        first = grid[charge * grid >= 0.02][0]
        r = first + np.linspace(0, np.clip(8 * first, 0.3 / charge, 1 / charge), 30)
        potential = model.energy * model.basis.combine((r,), x[: model.basis.size])
        return float(np.polynomial.Polynomial.fit(r, r * potential, 4)(0))


@rule("nuclear_cusp", 1)
def nuclear_cusp(cusp: tuple[float, float, float]) -> Finding:
    """The gap between the stated charge and that of the density's cusp, over the allowance."""
    charge, excess, allowed = cusp
    return Finding(
        abs(excess) / allowed,
        f"The density's cusp is that of a nuclear charge of {charge + excess:.2f}, not {charge:g}.",
        "Check `nuclear_charge`. A small Gaussian basis also spoils the cusp.",
    )


@dataclass(kw_only=True)
class _Cusped(Forward):
    """A density from a grid solver has a slightly wrong cusp, which the fit takes up as 1/r.

    With the charge stated, that term is the solver's error and no part of the potential.
    """

    charge: float
    charge_stated: bool

    def shown(self, posterior: Posterior) -> Posterior:
        if not self.charge_stated:
            return posterior
        kept = np.arange(len(posterior.mean)) != self.basis.size - 1
        band = posterior.band * np.outer(kept, kept)
        return replace(posterior, mean=posterior.mean * kept, band=band)

    def completed(self, found: Inversion, x: Array, posterior: Posterior) -> Inversion:
        if not self.charge_stated:
            return found
        last, size = self.basis.size - 1, self.energy * self.basis.coulomb_reach
        excess, doubt = -size * posterior.mean[last], size * np.sqrt(posterior.band[last, last])
        return found.checked([nuclear_cusp], (self.charge, excess, 0.02 * self.charge + 3 * doubt))


@dataclass
class _Pair(_Cusped, OneOrbital):
    """One or two electrons."""


@dataclass
class KohnSham(_Cusped):
    """Independent electrons that fill the lowest levels, two to an orbital."""

    electrons: int = 1
    known: Callable[[Array], Array] = np.zeros_like
    flaws: tuple[Flaw, ...] = ()
    """Of the solver that computed the density. A parameter for each adjusts its amount."""

    @property
    def edge_sizes(self) -> Array:
        return np.array([flaw.doubt for flaw in self.flaws])

    @property
    def family(self) -> int:
        """Only a finished fit can tell a solver's flaws from the potential."""
        return len(self.flaws)

    @property
    def log_odds(self) -> float:
        return -(min(len(self.flaws), 3) ** 2)

    def variants(self, start: Array) -> list[tuple[Forward, Array]]:
        computed = self.charge and self.stage.picture.exposure is None
        flawed = self._as_computed(start) if computed else []
        return [(self, start), *((each, np.r_[start, 0 * each.edge_sizes]) for each in flawed)]

    def renewed(self, x: Array) -> Forward:
        """A solver's flaws depend on the potential, which is now better known."""
        if not self.flaws:
            return self
        return next(m for m in self._as_computed(x[: self.basis.size]) if m.family == self.family)

    def completed(self, found: Inversion, x: Array, posterior: Posterior) -> Inversion:
        if self.flaws:
            model = copy(self)
            model.flaws = ()
            flawless = model.solve(x[: self.basis.size], self.stage.original.axes).density
            found = replace(found, flawless=flawless)
        return super().completed(found, x, posterior)

    def _as_computed(self, x: Array) -> list["KohnSham"]:
        """This model with each set of flaws that a solver on the data's radii may have had."""
        (grid,) = self.stage.original.axes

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
            exchange = local_exchange(density) / 2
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
