"""One particle in one stationary state."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.nodes import count_nodes, sign_patterns
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.basis import Basis, Box
from hamfit.particles.numerics.potential import eigenstates
from hamfit.particles.regimes.forward import Forward, Stage
from hamfit.particles.regimes.law import Law, Reading, Regime, Trap
from hamfit.particles.regimes.orbital import OneOrbital, OrbitalLaw, kinetic_scale
from hamfit.particles.units import Units


@dataclass(frozen=True)
class Single(Regime):
    """One particle in one stationary state. By default the state is found; 0 is the lowest."""

    name: ClassVar[str] = "single"
    meaning: ClassVar[str] = "one particle"
    assumptions: ClassVar[tuple[str, ...]] = (
        "The density is that of one stationary state, and no mixture.",
    )
    state: int | None = None

    def __post_init__(self) -> None:
        if self.state is not None and not (self.state >= 0 and self.state == int(self.state)):
            raise HamfitError(f"The state is a whole number from 0 up, not {self.state}.")

    def law(self, units: Units, dimensions: int) -> Law:
        return StationaryState(self.state)


@dataclass
class StationaryState(OrbitalLaw):
    stated: int | None

    def density(self, trap: Trap, axes: Axes) -> Array:
        n = int(self.stated or 0) + 1
        _, mesh, states = eigenstates(trap.potential, trap.box, n, trap.radial, 0)
        return mesh.sample(mesh.sampler(axes), states[:, -1]) ** 2

    def exact(self, picture: Picture) -> Inversion | None:
        found = super().exact(picture)
        return found and replace(found, state=count_nodes(picture, found.density))

    def basis(self, core: Box, domain: Box, n_waves: int, radial: bool) -> Basis:
        return Basis(core, domain, n_waves, coulomb=radial)

    def models(self, stage: Stage) -> list[Forward]:
        guesses = [stage.cloud.smooth]
        if not stage.picture.signed:
            guesses = [
                stage.root * s for s in sign_patterns(stage.cloud, stage.blurred, self.stated)
            ]
        return [
            OneOrbital(stage, kinetic_scale(stage.picture, psi), psi, counted=True)
            for psi in guesses
        ]

    def weighed(self, weights: Array, fits: list[Reading]) -> tuple[int, Array]:
        """The stated state settles a close call. It does not overrule the data."""
        kept = weights * [self.stated in (None, fit.found.state) for fit in fits]
        return (int(np.argmax(kept > 0)), kept / kept.sum()) if kept.any() else (0, weights)

    def checked(self, found: Inversion, picture: Picture) -> Inversion:
        return found.checked([stated_state], (self.stated, found.state))


@rule("stated_state", 0)
def stated_state(states: tuple[int | None, int | None]) -> Finding | None:
    """How far the number of nodes in the data is from the state that was stated."""
    stated, found = states
    if stated is None or found is None:
        return None
    return Finding(
        abs(found - stated),
        f"The data show {found} node{'s' * (found != 1)}, but state {stated} was stated.",
        "Leave out `state`, which also suits a window that shows only some of the nodes.",
        {"state": None},
    )
