"""A condensate's local chemical potential, in the dimension in which it is seen."""

from functools import cache

import numpy as np
import scipy

from hamfit.core.arrays import Array
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.numerics.states import Interaction, relaxed_orbital


def confined(strength: float, hidden: int, frequency: float) -> Interaction:
    """With `hidden` axes of a round harmonic trap integrated over. `strength` is 4πaN."""
    return (_pancake, _cigar)[hidden - 1](strength, frequency) if hidden else contact(strength)


def contact(strength: float) -> Interaction:
    return lambda density: (strength * density, np.full_like(density, strength))


def _cigar(strength: float, frequency: float) -> Interaction:
    """μ = ħω(√(1 + 4an) − 1): exact for a frozen and for a Thomas-Fermi cross-section."""

    def interaction(density: Array) -> tuple[Array, Array]:
        root = np.sqrt(np.maximum(1 + strength / np.pi * density, 1e-6))
        return frequency * (root - 1), frequency * strength / (2 * np.pi * root)

    return interaction


def _pancake(strength: float, frequency: float) -> Interaction:
    """μ of a column, from the Gross-Pitaevskii equation along the line of sight."""
    if strength <= 0:
        return contact(strength * np.sqrt(frequency / (2 * np.pi)))
    curve = _column()

    def interaction(density: Array) -> tuple[Array, Array]:
        safe = np.maximum(density, 1e-200)
        load = np.log(strength * safe / np.sqrt(frequency))
        tabled = np.clip(load, *curve.x[[0, -1]])
        power = curve(tabled, 1)
        potential = frequency * np.exp(curve(tabled) + power * (load - tabled))
        return potential, power * potential / safe

    return interaction


@cache
def _column() -> "scipy.interpolate.CubicSpline":
    """log μ against the log of the load, in the oscillator's units."""
    loads = np.geomspace(1e-4, 1e4, 25)
    potentials = []
    for load in loads:
        radius = (1.5 * load) ** (1 / 3)
        mesh = Mesh((Line(-radius - 5, radius + 5, 100),))
        z = mesh.axes[0]
        guess = np.sqrt((np.maximum(radius**2 - z**2, 0) + np.exp(-(z**2))) * mesh.volumes)
        potentials.append(relaxed_orbital(mesh, z**2 / 2, guess, contact(load)).energy - 0.5)
    return scipy.interpolate.CubicSpline(np.log(loads), np.log(potentials))
