"""Every experiment of the paper, with its exact input and its exact answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import eigh
from scipy.special import erf

from hamfit.core.arrays import Array
from hamfit.particles.numerics.mesh import Line

Function = Callable[..., Array]


@dataclass(frozen=True)
class Experiment:
    title: str
    kind: str
    given: Function
    x: tuple[tuple[float, float], ...]
    potential: Function
    anchor: tuple[float, ...] | None = None
    """Where the potential is pinned to its true value."""
    energy: float = np.nan
    t: tuple[float, float] | None = None
    p: tuple[float, float] | None = None
    order: int | None = None
    mass: float = 1
    two_networks: bool = False
    """Whether one network learns the wave function, and a second the potential from that."""
    on_axis: bool = False
    """Whether `given` is a function of x, y and z, and the potential is wanted along x."""


def _sech(x: Array) -> Array:
    return 1 / np.cosh(x)


def _second_state(x: Array) -> Array:
    return (4 * x**2 - 2) * np.exp(-(x**2) / 2)


def _oscillator(*coordinates: Array) -> Array:
    return np.sum(np.square(np.broadcast_arrays(*coordinates)), axis=0) / 2


def _well(x: Array) -> Array:
    return -3 * _sech(x) ** 2


_EXPONENTS = np.array([3.42525091, 0.62391373, 0.16885540])
_WEIGHTS = np.array([0.15432897, 0.53532814, 0.44463454]) * (2 * _EXPONENTS / np.pi) ** 0.75
_NUCLEI = np.array([[-1.271786], [1.271786]])
# In bohr. The basis's tightest Gaussian rounds the cusp off within about this distance.
_NUCLEAR_RADIUS = 0.3


def _hydrogen_molecule(x: Array, y: Array | float = 0, z: Array | float = 0) -> Array:
    """The density of the STO-3G bonding orbital, at the paper's stretched bond of 1.346 Å."""
    squares = (x[..., None, None] - _NUCLEI) ** 2 + np.asarray(y**2 + z**2)[..., None, None]
    return 2 * (0.61579539 * (_WEIGHTS * np.exp(-_EXPONENTS * squares)).sum(axis=(-2, -1))) ** 2


def _molecule_potential(x: Array) -> Array:
    """On the axis, the nuclei's pull and the other electron's push, which the orbital would feel
    in a complete basis. Beside a nucleus it diverges, and is left out.
    """
    exponents, centres = np.tile(_EXPONENTS, 2), np.repeat(_NUCLEI, 3)
    weights, sums = np.tile(_WEIGHTS, 2), np.add.outer(exponents, exponents)
    # The product of two Gaussians is a Gaussian charge, whose potential is an error function.
    middles = np.add.outer(exponents * centres, exponents * centres) / sums
    decays = np.outer(exponents, exponents) / sums * np.subtract.outer(centres, centres) ** 2
    charges = np.outer(weights, weights) * np.exp(-decays) * sums**-1.5
    gaps = np.abs(x[..., None, None] - middles) + 1e-12
    push = (charges * erf(np.sqrt(sums) * gaps) / gaps).sum(axis=(-2, -1)) / charges.sum()
    distances = np.abs(x[..., None] - _NUCLEI[:, 0])
    return push - (1 / np.where(distances > _NUCLEAR_RADIUS, distances, np.nan)).sum(axis=-1)


def first_order_box(x: Array) -> Array:
    """The ground state of 10x² in a unit box, to first order in that potential."""
    k = np.arange(2, 41)
    elements = 10 * (-1.0) ** (k + 1) * 8 * k / (np.pi * (k**2 - 1)) ** 2
    coefficients = np.r_[1, elements / (np.pi**2 / 2 * (1 - k**2))]
    return np.sqrt(2) * np.sin(np.pi * x[..., None] * np.r_[1, k]) @ coefficients


@cache
def _box_state() -> tuple[Line, Array]:
    line = Line(0, 1, 24, even=False)
    state = eigh(line.kinetic + np.diag(10 * line.nodes**2))[1][:, 0]
    return line, np.abs(state) / np.sqrt(line.weights)


def exact_box(x: Array) -> Array:
    line, psi = _box_state()
    return line.interpolation(x) @ psi


def _soliton(x: Array, t: Array) -> Array:
    return 2 * _sech(np.sqrt(2) * (x - 2 * t)) * np.exp(1j * (x + t))


def _oscillator_wigner(x: Array, p: Array, t: Array) -> Array:
    mixed = np.sqrt(2) * (x * np.cos(t) - p * np.sin(t))
    return np.exp(-(x**2) - p**2) * (x**2 + p**2 + mixed) / np.pi


def _well_wigner(x: Array, p: Array, t: Array) -> Array:
    y, step = np.linspace(-28, 28, 281, retstep=True)
    a, b, phase = x[..., None] + y / 2, x[..., None] - y / 2, p[..., None] * y
    weight = 3 / (16 * np.pi) * step * (_sech(a) * _sech(b)) ** 2
    steady = (weight * (1 + 2 * np.sinh(a) * np.sinh(b)) * np.cos(phase)).sum(axis=-1)
    even = (weight * (np.sinh(a) + np.sinh(b)) * np.cos(phase)).sum(axis=-1)
    odd = (weight * (np.sinh(b) - np.sinh(a)) * np.sin(phase)).sum(axis=-1)
    return steady + np.sqrt(2) * (even * np.cos(1.5 * t) + odd * np.sin(1.5 * t))


def _from_wigner(title: str, given: Function, potential: Function, order: int | None) -> Experiment:
    """The paper's momenta run from 0 to 1. The whole equation needs them all."""
    p = (-9, 9) if order is None else (0, 1)
    title = f"Wigner, {title}, " + ("untruncated" if order is None else f"k = {order}")
    return Experiment(
        title, "wigner", given, ((0, 1),), potential, (0,), t=(0, 1), p=p, order=order
    )


_DENSITY, _WAVE = "density", "wave_function"
# fmt: off
EXPERIMENTS = {
    "oscillator-density": Experiment(
        "Oscillator, from ρ", _DENSITY, lambda x: _second_state(x) ** 2, ((-5, 5),),
        _oscillator, (0,), 2.5),
    "oscillator-wave": Experiment(
        "Oscillator, from ψ", _WAVE, _second_state, ((-5, 5),), _oscillator, (0,), 2.5),
    "poschl-teller-density": Experiment(
        "Pöschl-Teller, from ρ", _DENSITY, lambda x: 1.5 * (np.tanh(x) * _sech(x)) ** 2,
        ((-3, 3),), _well, (0,), -0.5),
    "poschl-teller-wave": Experiment(
        "Pöschl-Teller, from ψ", _WAVE, _sech, ((-3, 3),), lambda x: _well(x) / 3, (0,), -0.5),
    "h2-cut": Experiment(
        "H₂ in STO-3G, a 1D cut", _DENSITY, _hydrogen_molecule, ((-3, 3),),
        _molecule_potential, (0,)),
    "h2-3d": Experiment(
        "H₂ in STO-3G, 3D on the axis", _DENSITY, _hydrogen_molecule, ((-3, 3),),
        _molecule_potential, (0,), on_axis=True),
    "hydrogen-2p": Experiment(
        "Hydrogen 2p", _WAVE, lambda r: r**2 * np.exp(-r / 2), ((0.5, 10),),
        lambda r: 1 / r**2 - 1 / r, (1,), -1 / 8),
    "box-exact": Experiment(
        "Perturbed box, exact state", _WAVE, exact_box, ((0, 1),), lambda x: 10 * x**2, (0,),
        7.550087, two_networks=True),
    "box-first-order": Experiment(
        "Perturbed box, first-order state", _WAVE, first_order_box, ((0, 1),),
        lambda x: 10 * x**2, (0,), 7.550087, two_networks=True),
    "oscillator-2d": Experiment(
        "2D oscillator", _WAVE, lambda x, y: _second_state(x) * _second_state(y),
        ((0, 1), (0, 1)), _oscillator, (0, 0), 5),
    "soliton": Experiment(
        "Soliton", _WAVE, _soliton, ((0, 1),), lambda x, t: -np.abs(_soliton(x, t)) ** 2,
        t=(0, 1), mass=0.5),
    "wigner-oscillator": _from_wigner("oscillator", _oscillator_wigner, _oscillator, None),
    "wigner-oscillator-k0": _from_wigner("oscillator", _oscillator_wigner, _oscillator, 0),
    "wigner-poschl-teller": _from_wigner("Pöschl-Teller", _well_wigner, _well, None),
    "wigner-poschl-teller-k0": _from_wigner("Pöschl-Teller", _well_wigner, _well, 0),
    "wigner-poschl-teller-k1": _from_wigner("Pöschl-Teller", _well_wigner, _well, 1),
}
# fmt: on
