"""A condensate in the local density approximation, with the soft edge of its kinetic energy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.numerics.curve import Curve
from hamfit.particles.numerics.states import Interaction
from hamfit.particles.regimes.local import Gas, normalised

# On a slope F the Gross-Pitaevskii mean field is close to softplus(μ − V), of width
# ε = 0.39 (F²/2)^(1/3).
_SOFTNESS = 0.39
# What is left of the kinetic energy elsewhere, in units of that width.
_LEFT_OVER = 0.2


@dataclass(kw_only=True)
class SoftEdged(Gas):
    """μ − V = U + ε log(1 − exp(−U/ε)), with U the mean field.

    The width ε is fitted, since the slope at the edge is not known beforehand. With no mean field
    this is a harmonic trap's ground state, at ε = ħω/2.
    """

    unknowns: ClassVar[Mapping[str, float]] = {"widening": 1.0}
    interaction: Interaction
    width: float = 0.0
    """As a first look at the cloud suggests it."""
    widening: float = 0.0

    @property
    def fitted_width(self) -> float:
        """It may shrink by decades, but not grow so far that it passes for thermal wings."""
        return self.width * float(np.exp(min(self.widening, 0)) + max(self.widening, 0))

    @property
    def own_error(self) -> float:
        return _LEFT_OVER * max(self.width, self.fitted_width)

    def adapted(self, look: Picture) -> Self:
        density = normalised(look)
        curve, clear = self.curve(density.max()), density > 0.1 * density.max()
        local = curve.potential(np.maximum(density, 0.05 * density.max()))[0]
        force = sum(np.gradient(local, x, axis=i) ** 2 for i, x in enumerate(look.axes))
        steep = float(np.quantile(np.asarray(force)[clear], 0.9))
        return replace(self, width=_SOFTNESS * (steep / 2) ** (1 / 3))

    def curve(self, peak: float) -> Curve:
        densities = peak * np.geomspace(1e-9, 30, 1000)
        field = self.interaction(densities)[0]
        width = max(self.fitted_width, 1e-6 * field[-1])
        # With no interaction, the edge alone sets the density.
        edge = width * np.log(-np.expm1(-field / width - 0.1 * densities / peak))
        return Curve(field + edge, np.log(densities))
