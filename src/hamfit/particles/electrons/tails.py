"""The constant of an exchange-correlation potential, from the way that it dies away."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.grids import point_volumes
from hamfit.particles.electrons.functionals import local_correlation, local_exchange
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import Grid

_FREE = "The potential is known up to a constant. It is set so that exchange and correlation "
# The share of the electrons beyond the tail's two ends. Further out it may feel a solver's wall.
_TAIL = (0.1, 1e-4)
# Over a short range the exact potential looks local too, so a local form must win by this factor.
_DECISIVE = 5


def tail_constant(
    found: Inversion, frame: Grid, reliable: Array, xc: Array, hartree: Array, count: int
) -> tuple[float, str]:
    """The value of `xc` at infinity, and what was assumed to find it.

    The exact potential ends as minus one electron's Hartree potential. That of a local functional
    dies as the cube root of the density.
    """
    volumes = point_volumes(frame.axes, frame.radial)
    density = count * found.density / (found.density @ volumes)
    shares = density * volumes / count
    beyond = np.cumsum(shares[::-1])[::-1]
    self_repulsion, weights = hartree / count, (found.error + 1e-4) ** -2
    if frame.radial:
        outer = reliable & (beyond < _TAIL[0]) & (beyond > _TAIL[1])
        offset = _local_constant(density[outer], xc[outer], self_repulsion[outer])
        if offset is not None:
            return offset, _FREE + "die away with the density, as this tail shows a local form."
    depth = beyond if frame.radial else np.minimum(np.cumsum(shares), beyond)
    tail = reliable & (depth <= np.quantile(depth[reliable], 0.03 if frame.radial else 0.1))
    return float(np.average((xc + self_repulsion)[tail], weights=weights[tail])), (
        _FREE + "cancel one electron's Hartree potential in the far tail, which is approximate."
    )


def _local_constant(density: Array, xc: Array, self_repulsion: Array) -> float | None:
    """The constant, if local exchange, with or without correlation, is by far the better form."""
    if len(density) < 8:
        return None
    rest = xc - local_exchange(density)
    rest = min(rest, rest - local_correlation(density), key=np.std)
    return float(rest.mean()) if _DECISIVE * np.std(rest) < np.std(xc + self_repulsion) else None
