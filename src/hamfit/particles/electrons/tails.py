"""The constant of an exchange-correlation potential, from the way that it dies away."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.verdict import Frame

_FREE = "The potential is known up to a constant. It is set so that exchange and correlation "


def tail_constant(
    found: Inversion, frame: Frame, reliable: Array, xc: Array, hartree: Array, count: int
) -> tuple[float, str]:
    """The value of `xc` at infinity, and what was assumed to find it.

    The exact potential ends as minus one electron's Hartree potential. That of a local functional
    dies as the cube root of the density.
    """
    shares = frame.shares(found.density)
    beyond = np.cumsum(shares[::-1])[::-1]
    self_repulsion, weights = hartree / count, (found.error + 1e-4) ** -2
    if frame.radial:
        # The very end of the tail may feel the wall of a solver's box.
        outer = reliable & (beyond < 0.1) & (beyond > 1e-4)
        (r,) = frame.axes
        density = count * found.density / np.trapezoid(4 * np.pi * r**2 * found.density, r)
        offset = _local_constant(density[outer], xc[outer], self_repulsion[outer])
        if offset is not None:
            return offset, _FREE + "die away with the density, as this tail shows a local form."
    depth = beyond if frame.radial else np.minimum(np.cumsum(shares), beyond)
    tail = reliable & (depth <= np.quantile(depth[reliable], 0.03 if frame.radial else 0.1))
    return float(np.average((xc + self_repulsion)[tail], weights=weights[tail])), (
        _FREE + "cancel one electron's Hartree potential in the far tail, which is approximate."
    )


def _local_constant(density: Array, xc: Array, self_repulsion: Array) -> float | None:
    """The constant, if local exchange, with or without correlation, is by far the better form.

    Over a short range the exact potential looks local too, so a mere edge is not enough.
    """
    if len(density) < 8:
        return None
    exchange = -((3 * density / np.pi) ** (1 / 3))
    rest = min(xc - exchange, xc - exchange - _correlation(density), key=np.std)
    return float(rest.mean()) if 5 * np.std(rest) < np.std(xc + self_repulsion) else None


def _correlation(density: Array) -> Array:
    """The uniform gas's correlation potential, from Chachiyo's formula for its energy."""
    a, b = (np.log(2) - 1) / (2 * np.pi**2), 20.4562557
    inverse_radius = (4 * np.pi * density / 3) ** (1 / 3)
    argument = 1 + b * inverse_radius * (1 + inverse_radius)
    return a * (np.log(argument) + b * inverse_radius * (1 + 2 * inverse_radius) / (3 * argument))
