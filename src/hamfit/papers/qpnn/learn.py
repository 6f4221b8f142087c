"""From exact data to a network for the potential, and the paper's Runge-Kutta baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import Axes
from hamfit.core.waves import WaveFunction, Wigner
from hamfit.papers.qpnn import losses
from hamfit.papers.qpnn.network import Network
from hamfit.papers.qpnn.solvers import solve_last_layer, train_with_adam
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion import direct

Exact = Density | WaveFunction | Wigner
Anchor = tuple[ArrayLike, float]

# A twelfth difference multiplies white noise by √C(24, 12).
_JITTER_GAIN = 1644
# As a share of the peak. With more, the loss's third derivative is noise.
_MAX_NOISE = 1e-5


@dataclass(frozen=True)
class Method:
    solver: str = "fast"
    epochs: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        if self.solver not in ("fast", "adam") or self.epochs < 1:
            raise HamfitError('The solver is "fast" or "adam", with at least one epoch.')

    def minimise(self, loss: losses.Loss, rng: np.random.Generator) -> Network:
        if self.solver == "adam":
            return train_with_adam(loss, rng, self.epochs)
        return solve_last_layer(loss, rng)


@dataclass(frozen=True, eq=False)
class Learnt:
    """A network for the potential. Call it with one coordinate per axis, and time last."""

    network: Network
    mass: float = 1
    energy: float = np.nan
    """The mean of U − ∇²a/2ma. A stationary state fixes only V − E, so the anchor sets this."""
    energy_spread: float = np.nan
    """How far that local energy is from constant, which does test the network."""

    def __call__(self, *coordinates: ArrayLike) -> Array:
        scaled = self.network(*coordinates)
        return scaled / self.mass


def sample(
    function: Callable[..., Array], kind: str, x: ArrayLike, t: Any = None, p: Any = None
) -> Exact:
    """`function(x, ...)`, `function(x, ..., t)` or `function(x, p, t)` over these ranges."""
    ranges = np.atleast_2d(x)
    if kind == "wigner" and t is not None and p is not None:
        counts = [(ranges[0], 12, 61), (p, 6, 25), (t, 12, 25)]
        x, p, t = (
            np.linspace(low, high, max(least, round(density * (high - low))))
            for (low, high), density, least in counts
        )
        values = function(*np.meshgrid(x, p, t, indexing="ij", sparse=True))
        return Wigner(x, p, t, np.moveaxis(values, -1, 0))
    if kind not in ("density", "wave_function") or (kind == "density" and t is not None):
        raise HamfitError(
            'The kind is "density" (with x), "wave_function" (with x, and perhaps t) or '
            '"wigner" (with x, p and t).'
        )
    ranges = ranges if t is None else np.vstack([ranges, t])
    n_points = (losses.N_POINTS + 1, 81, 41, 25)[len(ranges) - 1]
    axes = tuple(np.linspace(low, high, n_points) for low, high in ranges)
    values = function(*np.meshgrid(*axes, indexing="ij"))
    if kind == "density":
        return Density(axes, values, counts=False)
    if t is None:
        return WaveFunction(axes, values)
    return WaveFunction(axes[:-1], np.moveaxis(values, -1, 0), axes[-1])


def kinetic_term(data: Density | WaveFunction) -> tuple[Array, Array]:
    """∇²a/2a and its error."""
    signed = isinstance(data, WaveFunction)
    if np.abs(data.values.imag).max() > 0:
        return direct.of_complex(data.axes, None, data.values)
    radial = isinstance(data, Density) and data.radial
    with np.errstate(all="ignore"):
        return direct.kinetic_term(Picture(data.axes, data.values.real, None, None, radial, signed))


def learn(
    data: Exact, anchor: Anchor | None, order: int | None, mass: float, method: Method
) -> Learnt:
    """With no anchor, the potential is zero in the middle of the domain."""
    _check_exact(data)
    rng = np.random.default_rng(method.seed)
    where, value = anchor or ([axis[len(axis) // 2] for axis in data.axes], 0.0)
    pinned = np.atleast_1d(np.asarray(where, dtype=float)), mass * value
    if len(pinned[0]) != len(data.axes) or order not in (None, 0, 1) or not mass > 0:
        raise HamfitError(
            "The anchor is (point, value) with one coordinate per axis, the order is 0, 1 or "
            "None, and the mass is positive."
        )
    if isinstance(data, Wigner):
        axes = data.t / mass, data.x, data.p
        if order is None:
            loss = losses.whole_moyal(axes, data.values, pinned, rng)
        else:
            loss = losses.moyal(axes, data.values, order, pinned, rng)
        return Learnt(method.minimise(loss, rng), mass)
    if isinstance(data, WaveFunction) and data.t is not None:
        found = direct.of_complex(data.axes, data.t / mass, np.moveaxis(data.values, 0, -1))
        return Learnt(
            method.minimise(losses.supervised((*data.axes, data.t), *found, rng), rng), mass
        )
    return learn_stationary(data.axes, *kinetic_term(data), pinned, mass, method)


def learn_stationary(
    axes: Axes,
    kinetic: Array,
    error: Array,
    anchor: tuple[Array, float],
    mass: float,
    method: Method,
) -> Learnt:
    rng = np.random.default_rng(method.seed)
    network = method.minimise(losses.stationary(axes, kinetic, error, anchor, rng), rng)
    clear = error <= np.quantile(error[np.isfinite(error)], 0.9)
    local = (network(*np.meshgrid(*axes, indexing="ij")) - kinetic)[clear] / mass
    return Learnt(network, mass, float(local.mean()), float(local.std()))


def learn_function(x: Array, values: Array, method: Method) -> Network:
    """The first of the perturbed box's two networks, which is shown the wave function."""
    rng = np.random.default_rng(method.seed)
    return method.minimise(losses.supervised((x,), values, np.zeros(len(x)), rng), rng)


def runge_kutta(x: Array, kinetic: Array, anchor: tuple[float, float]) -> Callable[[Array], Array]:
    """U′ = (∇²a/2a)′ in as many classical steps as the network has points, through the anchor."""
    slopes = losses.slope((x,), kinetic, 0)[0]
    known = np.isfinite(slopes)
    rate = make_interp_spline(x[known], slopes[known], 3)
    grid, step = np.linspace(x[0], x[-1], losses.N_POINTS + 1, retstep=True)
    # The rate does not depend on U, so the second and third stages coincide.
    stages = rate(grid[:-1]) + 4 * rate(grid[:-1] + step / 2) + rate(grid[1:])
    solution = make_interp_spline(grid, np.r_[0, np.cumsum(step / 6 * stages)], 5)
    return lambda points: solution(points) - solution(anchor[0]) + anchor[1]


def _check_exact(data: Exact) -> None:
    values = data.values
    if min(values.shape) < 7 or not np.isfinite(values).all() or not np.abs(values).max() > 0:
        raise HamfitError("The network needs finite values, not all zero, and 7 on each axis.")
    axis = int(np.argmax(values.shape))
    jitter = (
        np.median(np.abs(np.diff(values, min(12, values.shape[axis] - 1), axis))) / _JITTER_GAIN
    )
    if jitter > _MAX_NOISE * np.abs(values).max():
        raise HamfitError(
            "The data are noisy or coarse. The network's loss takes their third derivative, and "
            "would do worse than a flat guess. Use hamfit.fit(Particle(), data)."
        )
