"""Simulated images, gases, atoms and moving states, by methods that hamfit's fits do not use."""

from functools import cache

import numpy as np
from scipy import constants as si
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.linalg import eigh, eigh_tridiagonal, expm
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.special import erf, roots_sh_legendre

from benchmarks.potentials_traps import sinc_kinetic

RB87 = 86.90918 * si.atomic_mass


def noisy(values, level, seed=0):
    rng = np.random.default_rng(seed)
    return values + level * np.abs(values).max() * rng.standard_normal(values.shape)


def coupled_trap(x, y):
    bump = 0.8 * np.exp(-((x - 0.5) ** 2 + (y + 0.3) ** 2) / 0.5)
    return x**2 / 2 + 0.7 * y**2 + 0.3 * x * y + 0.05 * x**2 * y**2 + bump


def image(potential, n=128, state=0, half_width=5):
    """x, the density and the potential, by plane waves on a periodic grid of 64 × 64."""
    coarse = np.linspace(-half_width, half_width, 64, endpoint=False)
    k = 2 * np.pi * np.fft.fftfreq(64, coarse[1] - coarse[0])
    kinetic, values = np.add.outer(k**2, k**2) / 2, potential(coarse[:, None], coarse)

    def apply(psi):
        psi = psi.reshape(64, 64)
        return (np.fft.ifft2(kinetic * np.fft.fft2(psi)).real + values * psi).ravel()

    start = np.random.default_rng(0).standard_normal(4096)
    psi = eigsh(LinearOperator((4096, 4096), apply), state + 1, which="SA", v0=start)[1][:, state]
    x = np.linspace(-half_width, half_width, n, endpoint=False)
    waves = np.exp(1j * np.outer(x + half_width, k))
    density = (waves @ np.fft.fft2(psi.reshape(64, 64)) @ waves.T).real ** 2
    return x, density / density.max(), potential(x[:, None], x)


def cube(n=64):
    """x, the density exp(2u) and its potential (∇²u + |∇u|²)/2, for a coupled anharmonic u."""
    x = np.linspace(-4, 4, n)
    a, b, c = np.meshgrid(x, x, x, indexing="ij")
    root = np.sqrt(1 + a**2 + b**2 + c**2)
    u = -(0.3 * a**2 + 0.4 * b**2 + 0.2 * c**2 + 0.15 * a * b) - root
    slopes = 0.6 * a + 0.15 * b + a / root, 0.8 * b + 0.15 * a + b / root, 0.4 * c + c / root
    laplacian = -1.8 - 2 / root - 1 / root**3
    return x, np.exp(2 * u), (laplacian + sum(slope**2 for slope in slopes)) / 2


def thermal_cloud(frequency=100, temperature=100e-9):
    """Positions in µm and the density of Rb-87 in a harmonic trap."""
    width = 1e6 * np.sqrt(si.k * temperature / RB87) / (2 * np.pi * frequency)
    x = np.linspace(-5, 5, 201) * width
    return x, np.exp(-(x**2) / (2 * width**2))


def gross_pitaevskii(x, potential, coupling):
    """The ground state's density, with ħ = m = 1, by self-consistent backward Euler steps."""
    kinetic, step = sinc_kinetic(x), x[1] - x[0]
    psi = np.exp(-((4 * x / np.ptp(x)) ** 2))
    for _ in range(400):
        psi /= np.sqrt((psi**2).sum() * step)
        psi = np.linalg.solve(
            kinetic + np.diag(potential - potential.min() + coupling * psi**2 + 1), psi
        )
    return psi**2 / ((psi**2).sum() * step)


def thomas_fermi_image(frequencies=(40, 60, 150), atoms=2e5, scattering=100, n=64):
    """Positions in µm and the column density along the last axis of an Rb-87 condensate."""
    omega = 2 * np.pi * np.array(frequencies)
    mean = omega.prod() ** (1 / 3)
    ratio = 15 * atoms * scattering * si.value("Bohr radius") / np.sqrt(si.hbar / RB87 / mean)
    radii = 1e6 * np.sqrt(si.hbar * mean * ratio**0.4 / RB87) / omega
    x = np.linspace(-1.4, 1.4, n) * radii[0]
    return x, np.maximum(1 - np.add.outer((x / radii[0]) ** 2, (x / radii[1]) ** 2), 0) ** 1.5


def radial_hartree(r, density):
    inner = cumulative_trapezoid(4 * np.pi * r**2 * density, r, initial=0)
    outer = cumulative_trapezoid(4 * np.pi * r * density, r, initial=0)
    return inner / r + outer[-1] - outer


def hookes_atom():
    """r, the exact density of two electrons in r²/8, and its exchange-correlation potential."""

    def density(r):
        bracket = 7 / 4 + r**2 / 4 + (r + 1 / r) * erf(r / np.sqrt(2))
        shape = np.exp(-(r**2) / 2) * (np.sqrt(np.pi / 2) * bracket + np.exp(-(r**2) / 2))
        return 2 / (np.pi**1.5 * (8 + 5 * np.sqrt(np.pi))) * shape

    # The density is an entire function, so Cauchy's integral gives its derivatives to rounding.
    r, circle = 0.025 * np.arange(1, 401), 0.31 * np.exp(2j * np.pi * np.arange(48) / 48)
    around = density(r[:, None] + circle) / density(r)[:, None]
    slope, bend = (n * (around / circle**n).mean(axis=1).real for n in (1, 2))
    # The highest level is the two-electron energy, 2, less the one-electron energy, 3/4.
    kohn_sham = 1.25 + bend / 4 - slope**2 / 8 + slope / (2 * r)
    nodes, weights = roots_sh_legendre(80)
    inner, outer = r[:, None] * nodes, r[:, None] + 12 * nodes
    hartree = 4 * np.pi * (inner**2 * density(inner) + 12 * outer * density(outer)) @ weights
    return r, density(r), kohn_sham - r**2 / 8 - hartree


SHELLS = {4: [(0, 2)], 10: [(0, 2), (1, 1)], 18: [(0, 3), (1, 2)]}


@cache
def _fine_atom(charge):
    log = np.linspace(np.log(1e-6), np.log(25), 4001)
    r, h = np.exp(log), log[1] - log[0]
    screening = np.zeros_like(r)
    for _ in range(45):
        density = np.zeros_like(r)
        for ell, count in SHELLS[charge]:
            diagonal = (1 / h**2 + (ell + 0.5) ** 2 / 2) / r**2 - charge / r + screening
            diagonal[0] -= np.exp(-(ell + 0.5) * h) / (2 * h**2 * r[0] ** 2)
            states = eigh_tridiagonal(
                diagonal, -0.5 / h**2 / (r[1:] * r[:-1]), False, "i", (0, count - 1), tol=1e-11
            )[1]
            density += 2 * (2 * ell + 1) * (states**2).sum(axis=1) / (4 * np.pi * r**3 * h)
        hartree, exchange = radial_hartree(r, density), -((3 * density / np.pi) ** (1 / 3))
        used, screening = screening, screening + 0.4 * (hartree + exchange - screening)
    return r, density, used, hartree


def atom(charge):
    """r, the density and the exchange potential of a closed-shell atom with local exchange."""
    r, density, screening, hartree = (part[1200::7] for part in _fine_atom(charge))
    return r, density, screening - hartree


def atom_between_walls(charge, r):
    """The same atom from a three-point solver on `r`, which is even or logarithmic."""
    fine, _, screening, hartree = _fine_atom(charge)
    screening, hartree = (CubicSpline(fine, part)(r) for part in (screening, hartree))
    logarithmic = np.ptp(np.diff(r)) > 1e-9
    widths = r * np.log(r[1] / r[0]) if logarithmic else np.full(len(r), r[0])
    density = np.zeros_like(r)
    for ell, count in SHELLS[charge]:
        barrier = (ell * (ell + 1) + logarithmic / 4) / (2 * r**2)
        diagonal = 1 / widths**2 + barrier - charge / r + screening
        beside = -0.5 / (widths[1:] * widths[:-1])
        states = eigh_tridiagonal(diagonal, beside, False, "i", (0, count - 1), tol=1e-11)[1]
        density += 2 * (2 * ell + 1) * (states**2).sum(axis=1) / (4 * np.pi * r**2 * widths)
    return r, density, screening - hartree


def anharmonic(x):
    return x**2 / 2 + 0.04 * x**4 + 0.5 * np.exp(-((x - 0.4) ** 2) / 0.5)


def moving_packet(potential, t, start=1.2, kick=0.4):
    """x and ψ as frame × position, for a Gaussian released at t = 0."""
    x = np.linspace(-8, 8, 161)
    step = expm(-1j * (t[1] - t[0]) * (sinc_kinetic(x) + np.diag(potential(x))))
    frames = [np.pi**-0.25 * np.exp(-((x - start) ** 2) / 2 + 1j * kick * x)]
    for _ in t[1:]:
        frames.append(step @ frames[-1])
    return x, np.array(frames)


def wigner_function(potential, t, half_width=6):
    """x, p, W as frame × x × p, and the mean density, for an even mix of the two lowest states."""
    fine = np.linspace(-16, 16, 641)
    matrix = sinc_kinetic(fine) + np.diag(np.minimum(potential(fine), 500))
    energies, states = eigh(matrix, subset_by_index=(0, 1))
    psi = np.exp(-1j * np.outer(t, energies)) @ states.T / np.sqrt(0.1)
    centres = np.flatnonzero(np.abs(fine) < half_width + 1e-9)[::2]
    shifts, p = np.arange(-200, 201), np.linspace(-7, 7, 81)
    coherence = psi[:, centres[:, None] + shifts] * psi[:, centres[:, None] - shifts].conj()
    values = (coherence @ np.exp(-0.1j * np.outer(shifts, p))).real * 0.1 / (2 * np.pi)
    return fine[centres], p, values, (np.abs(psi[:, centres]) ** 2).mean(axis=0)
