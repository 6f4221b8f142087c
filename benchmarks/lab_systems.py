"""Simulated camera frames, traces and Gaussian-basis atoms. No fit uses this code."""

import numpy as np
from scipy import constants as si
from scipy import ndimage, signal
from scipy.linalg import eigh
from scipy.special import lambertw

from benchmarks.potentials_systems import RB87, SHELLS, radial_hartree

PIXEL, TEMPERATURE, FREQUENCIES = 2.0, 200e-9, np.array([40, 55])
ROOM = 295


def thermal_shadow(shape=(150, 190), centre=(90, 70), peak=1.5):
    """The optical density, as [row, column], of Rb-87 in a harmonic trap."""
    widths = 1e6 * np.sqrt(si.k * TEMPERATURE / RB87) / (2 * np.pi * FREQUENCIES) / PIXEL
    rows, columns = np.indices(shape)
    squares = ((columns - centre[0]) / widths[0]) ** 2 + ((rows - centre[1]) / widths[1]) ** 2
    return peak * np.exp(-squares / 2)


def exposure(rng, shadow, counts=3000, saturation=np.inf, fringes=0.0, aperture=np.inf, gain=2):
    """One frame. Its fringes have a new phase, and its light a new power."""
    rows, columns = np.indices(shadow.shape) - np.reshape(shadow.shape, (2, 1, 1)) / 2
    radii = np.hypot(rows, columns)
    light = counts * rng.normal(1, 0.03) * np.exp(-((radii / 150) ** 2)) * (radii < aperture)
    for number in (0.21 * rows + 0.13 * columns, 0.05 * rows - 0.3 * columns):
        light = light * (1 + fringes * np.cos(number + rng.uniform(0, 2 * np.pi)))
    passed = light * np.exp(-shadow)
    if np.isfinite(saturation):
        passed = saturation * lambertw(passed / saturation * np.exp(light / saturation)).real
    frame = 400 + gain * rng.poisson(passed / gain) + rng.normal(0, 6, shadow.shape)
    return frame.round().astype(np.uint16)


def shot(rng, shadow, n_lights=1, **camera):
    """The atoms frame, the light frames and the dark frame."""
    lights = [exposure(rng, 0 * shadow, **camera) for _ in range(n_lights)]
    return exposure(rng, shadow, **camera), lights, exposure(rng, shadow, counts=0)


def empty_strip(rng, n=201):
    """A profile of fringes on several scales, with no cloud."""
    parts = [ndimage.gaussian_filter1d(rng.standard_normal(n), width) for width in (2, 6)]
    return sum(part / part.std() for part in parts) + 0.7 * rng.standard_normal(n)


def harmonic_trace(rng, n, correlation, stiffness=0.05, turn=0.0):
    """Positions in nm, for a stiffness in pN/nm. With `turn` radians a step, the bead rings."""
    kicks = rng.standard_normal((n + 2000, 2)) @ [1, 1j] * np.sqrt(1 - correlation**2)
    path = signal.lfilter([1], [1, -correlation * np.exp(1j * turn)], kicks).real[2000:]
    return path * np.sqrt(1e21 * si.k * ROOM / stiffness)


def double_well(x):
    """In kT, for x in nm."""
    return 2 * ((x / 20) ** 2 - 1) ** 2 + x / 50


def hopping_traces(rng, n, n_traces, step=4.0):
    """Metropolis walks in the double well, as [trace, time]."""
    x, path = rng.choice([-20.0, 20.0], n_traces), []
    for _ in range(n + 1000):
        trial = x + step * rng.standard_normal(n_traces)
        x = np.where(np.log(rng.random(n_traces)) < double_well(x) - double_well(trial), trial, x)
        path.append(x)
    return np.transpose(path[1000:])


def _wigner_correlation(density):
    radius = (3 / (4 * np.pi * density + 1e-300)) ** (1 / 3)
    return -0.44 * (4 * radius / 3 + 7.8) / (radius + 7.8) ** 2


FUNCTIONALS = {
    "local": lambda r, density: -np.cbrt(3 * density / np.pi) + _wigner_correlation(density),
    "local exchange": lambda r, density: -np.cbrt(3 * density / np.pi),
    "with a bump": lambda r, density: (
        -np.cbrt(3 * density / np.pi) * (1.08 - 0.2 * np.exp(-(np.log(r / 0.3) ** 2) / 0.3))
    ),
}


def gaussian_atom(charge, functional="local", n_functions=16, ratio=2.6):
    """r, the self-consistent density in an even-tempered basis, and the potential that made it."""
    r = np.geomspace(1e-5, 15, 900)
    weights = r**3 * np.log(r[1] / r[0])
    exponents = {4: 0.04, 18: 0.1}.get(charge, 0.2) * ratio ** np.arange(n_functions)[:, None]
    screening = np.zeros_like(r)
    for _ in range(50):
        density = np.zeros_like(r)
        for ell, count in SHELLS.get(charge, [(0, 1)]):
            values = (exponents**0.5 * r) ** ell * exponents**0.75 * np.exp(-exponents * r**2)
            slopes = values * (ell / r - 2 * exponents * r)
            field = ell * (ell + 1) / (2 * r**2) - charge / r + screening
            matrix = slopes * weights @ slopes.T / 2 + values * (weights * field) @ values.T
            orbitals = eigh(matrix, values * weights @ values.T)[1][:, :count].T @ values
            density += 2 * (2 * ell + 1) * (orbitals**2).sum(axis=0) / (4 * np.pi)
        xc = FUNCTIONALS[functional](r, density)
        screening += 0.35 * (radial_hartree(r, density) + xc - screening)
    return r, density, xc
