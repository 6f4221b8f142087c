"""Kohn-Sham inversion of an atom whose density was computed in a Gaussian basis.

Such a density ripples about the true one, by a part in a thousand or so, and has neither its cusp
nor its tail. An exact inversion turns that into swings of many hartree. So the ripple is taken as
noise of a known form, whose size is learnt together with the potential.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.fitting.stencils import local_noise
from hamfit.particles.electrons.functionals import (
    gradient_corrections,
    local_correlation,
    local_exchange,
)
from hamfit.particles.imaging.cloud import CORE
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.numerics.mesh import Line, Mesh
from hamfit.particles.numerics.states import aufbau, occupied_density, shells

# All lengths are in ln r, along which a basis's exponents are evenly spread.
_DATA_STEP, _KNOT_STEP = 0.12, 0.18
# Exponents a factor of 2.5 to 3 apart leave a ripple with a period near 0.9.
_RIPPLE_LENGTH = 0.22
# The ripple of the orbitals is about even, so that of ln ρ grows as this power of 1/ρ.
_RIPPLE_GROWTH = 0.4
# Of ln ρ at the nucleus, from quintuple zeta to a minimal basis.
_RIPPLES = np.geomspace(2e-5, 2e-2, 7)
# Without diffuse functions the tail falls short, by this much of ln ρ at its end.
_TAILS, _TAIL_GROWTH = (0, 1, 10), 0.6
# A contracted basis keeps the shells of the atom that it was made for. That acts as a false
# potential of these shares of local exchange, and of so many times that of each standard term.
_CONTRACTIONS, _FALSE_TERMS = (0, 0.03, 0.1), (0, 0, 5, 0, 0, 0.3)
# The ripple's form is only roughly known, so the band weighs by the log evidence over this.
_TEMPERING = 3
# Each kind of functional: its amounts of the five standard terms (see `_Atom`), their standard
# deviations, and the shares of local exchange by which it may depart from them.
_FUNCTIONALS = (
    ((1, 1, 0, 0, 0), (0, 0, 0, 0, 0), (0.01,)),  # Local.
    ((1, 0, 0, 0, 0), (0, 0, 0, 0, 0), (0.01,)),  # Local, with no correlation.
    ((1, 1, 0, 0, 0), (0.05, 0.5, 0, 0, 0), (0.1,)),  # Any other that is finite at the nucleus.
    ((1, 1, 1, 1, 0), (0, 0, 0, 0, 0), (0.01,)),  # PBE.
    ((1, 1, 1, 0.6, 0), (0.05, 0.5, 0.2, 0.4, 0), (0.01, 0.03, 0.1)),  # Other gradient corrections.
    ((0.3, 0, 0, 0, 1), (0.4, 0.5, 0, 0, 0.1), (0.01, 0.1, 0.2)),  # Exact exchange.
)
# A contraction mimics any but the first two, so another is shown only with this log evidence more.
_N_LOCAL, _LOCAL_LEAD = 2, 3.0
# A departure has detail between the shells, and a trend over several.
_DEPARTURE_LENGTHS = (0.35, 0.9)
# Data count from this many 1/Z, and until this share of an electron is left outside.
_INNERMOST, _OUTERMOST = 0.05, 1e-3
# Within this many 1/Z a basis hides the 1/r of a gradient correction. That doubt of many hartree
# would reach every other point through the mean.
_RESOLVED = 0.4
# The relative noise of a density that was computed, and written with five digits or more.
_COMPUTED = 1e-4
# A grid that starts within this many 1/Z shows whether the nucleus has a cusp.
_AT_NUCLEUS = 0.003
# In sixth differences of ln ρ, the usual bases leave 4e-4 or more, and a solver's grid less.
_LEAST_RIPPLE = 3e-4
_MIN_POINTS = 20
_N_NODES, _N_STEPS = 130, 3

_CONSTANT = (
    "A Gaussian tail does not show the potential's constant. It is that of the functionals which "
    "fit best, and an exact or Hartree-Fock potential may lie 0.3 hartree lower. To fix it, give "
    "`ionisation_energy`."
)


@rule("basis_set", 0.03)
def basis_set(misplaced: float) -> Finding:
    """The share of the electrons that no smooth potential puts where a Gaussian basis has them."""
    return Finding(
        misplaced,
        f"No smooth potential gives this density: {misplaced:.0%} of it is out of place.",
        "Use a larger basis set. Check `nuclear_charge`.",
    )


def invert_atom(
    r: Array, density: Array, count: int, charge: float, hartree: Callable[[Array], Array]
) -> Inversion | None:
    """None unless the density shows a Gaussian basis, by having no cusp or by its ripple."""
    atom = _Atom(r, density, count, charge, hartree)
    if len(atom.used) < _MIN_POINTS or (density[: atom.used[-1] + 1] <= 0).any():
        return None
    logarithm = np.log(density[: atom.used[-1] + 1])
    if not np.nanmedian(local_noise(r[: len(logarithm)], logarithm, 0)) < _COMPUTED:
        return None
    # A cusp takes ln ρ down by 2Zr. A solver's wall makes it rise.
    ends = np.log(np.interp(np.array([0.5, 1]) * _AT_NUCLEUS / charge, r, density))
    resolved = charge * r[r > 0][1] < _AT_NUCLEUS / 2
    if resolved and not 0 <= (ends[0] - ends[1]) / _AT_NUCLEUS < 0.9:
        return None
    x = atom.priors[0][0]
    for _ in range(_N_STEPS):
        x, band = atom.step(x)
    rebuilt, _, level = atom.solve(x, r)
    if not resolved and atom.ripple(logarithm - np.log(rebuilt[: len(logarithm)])) < _LEAST_RIPPLE:
        return None
    columns = atom.columns(r)
    shares = r**2 * rebuilt * np.gradient(r)
    seen = (charge * r >= _RESOLVED) & (r <= atom.points[-1])
    core = seen & (r**2 * rebuilt > CORE * (r**2 * rebuilt).max())
    rows = columns - columns[core].mean(axis=0)
    error = np.sqrt(np.einsum("ik,ik->i", rows @ band, rows))
    found = Inversion(
        "basis set",
        atom.reference(r) + columns @ x,
        np.where(seen, error, np.nan),
        rebuilt,
        rebuilt=rebuilt,
        noise=np.sqrt(gaussian_filter1d((density - rebuilt) ** 2, len(r) / _MIN_POINTS)),
        level=level,
        level_name="highest_level",
        constant=_CONSTANT,
        scale=abs(level),
    )
    return found.checked([basis_set], shares @ np.abs(density / rebuilt - 1) / shares.sum())


def _smooth(places: Array, length: float) -> Array:
    return np.exp(-(np.subtract.outer(places, places) ** 2) / (2 * length**2))


@dataclass
class _Atom:
    """Parameters: the departure from local exchange at each knot, as a share of it; then the
    amounts of local exchange, local correlation, their gradient corrections, the exact −1/r tail,
    and a false 1/r at the nucleus.
    """

    r: Array
    density: Array
    count: int
    charge: float
    hartree: Callable[[Array], Array]

    @cached_property
    def used(self) -> Array:
        r = self.r
        beyond = np.cumsum((4 * np.pi * r**2 * self.density * np.gradient(r))[::-1])[::-1]
        inside = np.flatnonzero((self.charge * r >= _INNERMOST) & (beyond > _OUTERMOST))
        return inside[np.unique(np.log(r[inside]) // _DATA_STEP, return_index=True)[1]]

    @property
    def points(self) -> Array:
        return self.r[self.used]

    @cached_property
    def knots(self) -> Array:
        return np.arange(np.log(_INNERMOST / self.charge), np.log(2 * self.points[-1]), _KNOT_STEP)

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh((Line(0, 3 * self.points[-1], _N_NODES, even=False),), radial=True)

    def _density(self, r: Array) -> Array:
        """Beyond the data that count, it dies away exponentially."""
        logarithm = CubicSpline(self.r, np.log(np.maximum(self.density, 1e-30)))
        within = np.clip(r, self.r[0], self.points[-1])
        beyond = logarithm(within, 1) * np.maximum(r - within, 0)
        return np.exp(logarithm(within) + np.minimum(beyond, 0))

    @cached_property
    def _gradients(self) -> CubicSpline:
        """Against ln r. They come from the points that count alone, since rounding would show."""
        logarithm = CubicSpline(np.log(self.points), np.log(self.density[self.used]))
        places = np.linspace(logarithm.x[0], logarithm.x[-1], _N_NODES * 4)
        terms = gradient_corrections(np.exp(places), np.exp(logarithm(places)))
        return CubicSpline(places[2:-2], terms.T[2:-2])

    def reference(self, r: Array) -> Array:
        return self.hartree(r) - self.charge / np.maximum(r, 1e-9 * self.r[-1])

    def columns(self, r: Array) -> Array:
        places = np.log(np.clip(r, *np.exp(self.knots[[0, -1]])))
        splines = CubicSpline(self.knots, np.eye(len(self.knots)), bc_type="clamped")(places)
        exchange, correlation = (f(self._density(r)) for f in (local_exchange, local_correlation))
        cusp = -np.exp(-self.charge * r) / np.maximum(r, np.exp(self.knots[0]))
        gradients = self._gradients(np.clip(places, *self._gradients.x[[0, -1]]))
        tail = -self.hartree(r) / self.count
        return np.c_[exchange[:, None] * splines, exchange, correlation, gradients, tail, cusp]

    @cached_property
    def departure(self) -> Array:
        return np.mean([_smooth(self.knots, length) for length in _DEPARTURE_LENGTHS], axis=0)

    @cached_property
    def priors(self) -> list[tuple[Array, Array]]:
        """The mean and covariance for each kind of functional and each size of departure."""
        return [
            (
                np.r_[0 * self.knots, amounts, 0],
                block_diag(size**2 * self.departure, np.diag(doubts) ** 2, 0),
            )
            for amounts, doubts, sizes in _FUNCTIONALS
            for size in sizes
        ]

    @cached_property
    def noises(self) -> list[Array]:
        """The covariance of ln ρ, for bases of each quality."""
        places, density = np.log(self.points), self.density[self.used]
        size = (density[0] / density) ** _RIPPLE_GROWTH + 0.3 / (self.charge * self.points)
        slow = _smooth(places, _DEPARTURE_LENGTHS[-1])
        bends = 1 - np.subtract.outer(places, places) ** 2 / _RIPPLE_LENGTH**2
        ripple = bends * _smooth(places, _RIPPLE_LENGTH) + 0.1 * slow + 0.01 * np.eye(len(places))
        tail = (density[-1] / density) ** _TAIL_GROWTH
        return [
            ripple * np.outer(size, size) * a**2 + slow * np.outer(tail, tail) * b**2
            for a, b in product(_RIPPLES, _TAILS)
        ]

    @cached_property
    def fillings(self) -> list[Array]:
        (nodes,) = self.mesh.axes
        local = self.reference(nodes) + self.columns(nodes) @ self.priors[0][0]
        return aufbau(shells(self.mesh, local, 4), self.count, True)

    def solve(self, x: Array, r: Array) -> tuple[Array, Callable[[], Array], float]:
        """The density at `r`, its derivatives, and the highest filled level."""
        (nodes,), fillings = self.mesh.axes, self.fillings
        columns = self.columns(nodes)
        levels = shells(self.mesh, self.reference(nodes) + columns @ x, len(fillings))
        density, respond = occupied_density(levels, fillings, self.mesh.sampler((r,))[0])
        top = max(shell.energies[len(f) - 1] for shell, f in zip(levels, fillings, strict=True))
        return density + 1e-300, lambda: respond(columns), top

    def ripple(self, misses: Array) -> float:
        """The fine detail of what a fit leaves, beyond the core, which a solver's grid distorts."""
        places = np.arange(np.log(self.points[0]), np.log(self.points[-1]), _RIPPLE_LENGTH / 2)
        even = CubicSpline(self.r[: len(misses)], misses)(np.exp(places))
        return float(np.median(np.abs(np.diff(even[len(even) // 3 :], 6))))

    def step(self, x: Array) -> tuple[Array, Array]:
        """The mean and the band of the problem linearised at `x`, over all qualities of basis."""
        density, derive, _ = self.solve(x, self.points)
        rows = derive() / density[:, None]
        target = np.log(self.density[self.used] / density) + rows @ x
        means, bands, evidence = [], [], []
        false = rows @ block_diag(self.departure, np.diag(_FALSE_TERMS) ** 2) @ rows.T
        noises = [ripple + size**2 * false for ripple in self.noises for size in _CONTRACTIONS]
        for (expected, prior), noise in product(self.priors, noises):
            factor = cho_factor(rows @ prior @ rows.T + noise)
            gain = cho_solve(factor, rows @ prior).T
            surprise = target - rows @ expected
            means.append(expected + gain @ surprise)
            bands.append(prior - gain @ rows @ prior)
            misfit = surprise @ cho_solve(factor, surprise) / 2
            evidence.append(-misfit - np.log(np.diag(factor[0])).sum())
        is_local = np.arange(len(evidence)) < _N_LOCAL * len(noises)
        mean = softmax(evidence + _LOCAL_LEAD * is_local) @ means
        weights = softmax(np.divide(evidence, _TEMPERING))
        scatter = (means - mean).T * weights @ (means - mean)
        return mean, np.tensordot(weights, bands, 1) + scatter
