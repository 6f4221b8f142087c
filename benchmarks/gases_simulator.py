"""Trapped gases by direct quadrature, in SI units. No code is shared with the fit."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import constants as si
from scipy.optimize import brentq

MASSES = {"Li6": 6.015123, "Na23": 22.98977, "Rb87": 86.90918}
BOHR = si.value("Bohr radius")


@cache
def _phase_space_table(sign):
    exponents = np.linspace(-30, 60, 3000) if sign > 0 else -(np.linspace(5.5, 0, 3000) ** 2)
    p = (np.arange(3000) + 0.5) * 0.0033
    occupied = 1 / (np.exp(p**2 - exponents[:, None]) + sign)
    return exponents, np.log(4 / np.sqrt(np.pi) * occupied @ p**2 * 0.0033)


def phase_space(exponent, sign):
    """nλ³ of an ideal gas at μ/kT: of fermions for sign 1, and of bosons for −1."""
    return np.exp(np.interp(exponent, *_phase_space_table(sign)))


@dataclass(frozen=True)
class Cloud:
    """Axes in µm, the density on any scale, and the potential in Hz."""

    axes: tuple
    density: np.ndarray
    potential: np.ndarray
    condensed: float = 0.0

    def measured(self, noise, seed):
        rng = np.random.default_rng(seed)
        return self.density / self.density.max() + noise * rng.standard_normal(self.density.shape)


@dataclass(frozen=True)
class Gas:
    """`kind` is classical, fermi, semi-ideal, hartree-fock or thomas-fermi."""

    kind: str
    atom: str
    temperature: float
    atoms: float
    transverse: float
    scattering: float = 100 * BOHR

    @property
    def mass(self):
        return MASSES[self.atom] * si.atomic_mass

    def harmonic(self, frequency, x):
        """In Hz, at positions in µm."""
        return self.mass * (2 * np.pi * frequency * 1e-6 * x) ** 2 / 2 / si.h

    def in_volume(self, mu):
        """The thermal and the condensed density at local chemical potentials in joules."""
        kt, g = si.k * self.temperature, 4 * np.pi * si.hbar**2 * self.scattering / self.mass
        per_volume = (self.mass * kt / (2 * np.pi * si.hbar**2)) ** 1.5
        if self.kind == "classical":
            return per_volume * np.exp(mu / kt), 0 * mu
        if self.kind == "fermi":
            return per_volume * phase_space(mu / kt, 1), 0 * mu
        thermal = per_volume * phase_space(-np.abs(mu) / kt, -1) * (self.kind != "thomas-fermi")
        field = 0
        for _ in range(200 * (self.kind == "hartree-fock")):
            field = 2 * g * thermal
            thermal += 0.3 * (per_volume * phase_space(-np.abs(mu - field) / kt, -1) - thermal)
        return thermal, np.maximum(mu - field, 0) / g

    def cloud(self, axes, potential):
        """In this potential, plus a round harmonic one along the axes that are not seen."""
        hidden, kt = 3 - len(axes), si.k * self.temperature
        energy = si.h * (potential - potential.min())
        cell = np.prod([1e-6 * (x[1] - x[0]) for x in axes])
        top = 50 * kt if self.kind == "fermi" else 3 * kt + si.h * 3000
        mu = np.linspace(-25 * kt, top, 6000)
        parts = self.in_volume(mu)
        if hidden:
            stiffness = self.mass * (2 * np.pi * self.transverse) ** 2 / 2
            step = np.sqrt(np.ptp(mu) / stiffness) / 300
            r = step * (np.arange(300) + 0.5)
            weights = 2 * step * (np.pi * r) ** (hidden - 1)
            parts = [np.interp(mu[:, None] - stiffness * r**2, mu, n, 0) @ weights for n in parts]

        def density(level, part):
            return np.interp(level - energy, mu, part, 0)

        def excess(share):
            return cell * density(share * top, sum(parts)).sum() / self.atoms - 1

        level = top * brentq(excess, mu[0] / top, 1)
        condensed = cell * density(level, parts[1]).sum() / self.atoms
        return Cloud(axes, density(level, sum(parts)), potential, condensed)


def condensate(gas, axes, potential):
    """The Gross-Pitaevskii ground state of a cigar or a thin sheet, by steps in imaginary time."""
    kinetic, load = 1e12 * si.hbar**2 / gas.mass / si.h, 1e6 * gas.scattering * gas.atoms
    waves = np.meshgrid(*(np.fft.fftfreq(len(x), x[1] - x[0]) for x in axes), indexing="ij")
    energies = kinetic * sum((2 * np.pi * k) ** 2 for k in waves) / 2
    cell, psi = np.prod([x[1] - x[0] for x in axes]), np.exp(-(potential - potential.min()) / 400)
    for step in np.repeat([3e-4, 3e-5], (300, 1000)):
        psi /= np.sqrt(cell * (psi**2).sum())
        if len(axes) == 1:
            field = gas.transverse * np.sqrt(1 + 4 * load * psi**2)
        else:
            field = np.sqrt(8 * np.pi * gas.transverse * kinetic) * load * psi**2
        psi *= np.exp(-step * (potential + field))
        psi = np.fft.ifftn(np.exp(-step * energies) * np.fft.fftn(psi)).real
    return Cloud(axes, psi**2, potential, 1.0)
