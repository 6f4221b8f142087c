"""The conditions of a measurement, and what depends on its bias axis alone."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.steps import StepTransform


@dataclass(frozen=True)
class Conditions:
    """What the line shape is measured against. Energies are in meV."""

    scale: float
    """The typical excitation energy."""
    width: float
    """The typical width of a step."""
    least_width: float
    """The standard deviation of a Gaussian blur that is always there."""
    temperature: float = 0.0
    modulation: float = 0.0


class Grid:
    def __init__(
        self,
        bias: Array,
        conditions: Conditions,
        fade: Array | None = None,
        period: float | None = None,
    ) -> None:
        """`bias` is |V|. Levels far above it only add a smooth tail, and end within `fade`."""
        self.bias, self.conditions, self.reach = bias, conditions, float(bias.max())
        beyond = np.array([1.2, 1.6]) * self.reach + np.array([0.15, 0.3]) * conditions.scale
        self.fade = beyond if fade is None else fade
        self.scaled = bias / conditions.scale
        self.transform = StepTransform(bias, period or 1.15 * (self.fade[1] + self.reach))


def energy_coordinate(energies: Array, scale: float) -> Array:
    """Zero at `scale`, like a logarithm near it, and bounded."""
    return 2 * (np.abs(energies) - scale) / (np.abs(energies) + scale)
