"""Tunnelling spectra of a few spins by dense matrices, sharing no code with the package.

The electron scatters with M = U + ½ σ·S at the site under the tip (Ternes, New J. Phys. 17,
063016). Every trace over its spin is taken numerically, and every energy integral on a grid.
Energies are in meV, and the steps of a spin S add up to S(S + 1)/3.

    iron = System([2], D=-1.55, E=0.31, g=2.11, field=(0, 0, 3))
    didv = spectra(iron, np.linspace(-10, 10, 401), Junction(0.5, U=0.35, kondo=0.05))
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy import sparse
from scipy.integrate import cumulative_trapezoid
from scipy.signal import fftconvolve
from scipy.special import expit

K_B, MU_B = 0.08617333262, 0.057883817982
HALF_PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]]) / 2
NORM = 4 / 3


@dataclass(frozen=True, eq=False)
class System:
    """Each coupling is one number, or one for each bond or site. Sites count from 0."""

    spins: tuple
    J: object = 0.0
    bonds: tuple = ()
    """An open chain by default."""
    J2: object = 0.0
    delta: object = 1.0
    beta: object = 0.0
    DM: tuple = (0, 0, 0)
    D: object = 0.0
    E: object = 0.0
    B40: object = 0.0
    B42: object = 0.0
    B44: object = 0.0
    g: object = 2.0
    """One number, or three along the anisotropy's axes."""
    axes: object = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    """Rows are the anisotropy's x, y and z in the laboratory."""
    field: tuple = (0, 0, 0)
    tip_field: tuple = (0, 0, 0)
    """In tesla, on the site `tip` alone."""
    tip: int = 0

    @cached_property
    def operators(self):
        """Site × component."""
        eyes = [sparse.identity(round(2 * spin) + 1) for spin in self.spins]
        return [
            [reduce(sparse.kron, [*eyes[:n], part, *eyes[n + 1 :]]).tocsr() for part in _spin(spin)]
            for n, spin in enumerate(self.spins)
        ]

    @cached_property
    def matrix(self):
        s, count = self.operators, len(self.spins)
        total = 0 * s[0][2]
        bonds = self.bonds or [(n, n + 1) for n in range(count - 1)]
        for (a, b), j, delta, beta in zip(
            bonds, *_each(len(bonds), self.J, self.delta, self.beta), strict=True
        ):
            dot = _dot(s[a], s[b])
            total += j * (dot + (delta - 1) * s[a][2] @ s[b][2] + beta * dot @ dot)
            for c, size in enumerate(self.DM):
                total += size * (s[a][c - 2] @ s[b][c - 1] - s[a][c - 1] @ s[b][c - 2])
        for n, j in enumerate(*_each(max(count - 2, 0), self.J2)):
            total += j * _dot(s[n], s[n + 2])
        on_sites = _each(count, self.D, self.E, self.B40, self.B42, self.B44)
        for n, (spin, *sizes) in enumerate(zip(self.spins, *on_sites, strict=True)):
            x, y, z = (
                sum(c * part for c, part in zip(axis, s[n], strict=True)) for axis in self.axes
            )
            terms = zip(sizes, _crystal_field(spin, x, y, z), strict=True)
            total += sum(size * term for size, term in terms)
            field = np.add(self.field, np.multiply(self.tip_field, n == self.tip))
            felt = MU_B * np.multiply(self.g, np.dot(self.axes, field))
            total += felt[0] * x + felt[1] * y + felt[2] * z
        return total.toarray()

    @cached_property
    def levels(self):
        """Energies above the ground state, and the states as columns."""
        # Rate equations depend on the basis within a degenerate level: this makes it that of S_z.
        matrix = self.matrix + 1e-8 * sum(site[2] for site in self.operators).toarray()
        energies, states = np.linalg.eigh(matrix if matrix.imag.any() else matrix.real)
        return energies - energies[0], states

    def elements(self, site, rows=np.s_[:], columns=np.s_[:]):
        """⟨row|S^α|column⟩ between levels."""
        states = self.levels[1]
        bra, ket = states[:, rows].conj().T, states[:, columns]
        return np.array([bra @ (part @ ket) for part in self.operators[site]])


@dataclass(frozen=True)
class Junction:
    temperature: float
    """In K, above zero."""
    modulation: float = 0.0
    """The lock-in's peak amplitude, in mV."""
    width: float = 0.0
    """The Lorentzian half-width of every inelastic or elastic threshold, and Γ in the logarithm."""
    U: float = 0.0
    polarisation: tuple = (0, 0, 0)
    """The tip's density matrix is 1 + P·σ."""
    kondo: float = 0.0
    """Jρ of the substrate's exchange J ½σ·S, positive if antiferromagnetic: Ternes' −Jρ."""
    cutoff: float = 100.0
    ternes: bool = False
    """Ternes' own third order: a product of a step and logarithms that are each broadened apart,
    with F(v + E_m) for the exchange term. Otherwise it is the golden rule's energy integral."""
    tip_gap: float = 0.0
    sample_gap: float = 0.0
    dynes: float = 0.02
    pumping: float = 0.0
    """The conductance from tip to sample, over that from the sample back to itself."""
    noise: float = 0.0
    """White, as a fraction of the largest conductance."""
    seed: int = 0


def spectra(system, bias, junction, sites=None):
    """dI/dV as site × bias. The tip supplies the electron at positive bias."""
    sites = range(len(system.spins)) if sites is None else sites
    grid = _Grid(np.abs(bias).max(), junction)
    rows = []
    for site in sites:
        here = replace(system, tip=site) if np.any(system.tip_field) else system
        rows.append(np.interp(bias, grid.energy, grid.modulated(_spectrum(here, site, grid))))
    noise = np.random.default_rng(junction.seed).normal(size=np.shape(rows))
    return np.array(rows) + junction.noise * np.max(rows) * noise


def _spin(spin):
    m = np.arange(-spin, spin + 1)
    up = np.diag(np.sqrt((spin - m[:-1]) * (spin + m[:-1] + 1)), -1)
    return map(sparse.csr_matrix, ((up + up.T) / 2 + 0j, (up - up.T) / 2j, np.diag(m) + 0j))


def _each(count, *values):
    return [np.broadcast_to(value, count) for value in values]


def _dot(first, second):
    return sum(a @ b for a, b in zip(first, second, strict=True))


def _crystal_field(spin, x, y, z):
    """What D and E multiply, and Stevens' O₄⁰, O₄² and O₄⁴."""
    one, square, zz = sparse.identity(z.shape[0]), spin * (spin + 1), z @ z
    up, down = (x + 1j * y) @ (x + 1j * y), (x - 1j * y) @ (x - 1j * y)
    factor = 7 * zz - (square + 5) * one
    return (
        zz,
        (up + down) / 2,
        35 * zz @ zz - (30 * square - 25) * zz + (3 * square**2 - 6 * square) * one,
        (factor @ (up + down) + (up + down) @ factor) / 4,
        (up @ up + down @ down) / 2,
    )


class _Grid:
    """Energies from the sample's Fermi level, and the electrodes' states on them."""

    def __init__(self, reach, junction):
        self.junction, self.kt = junction, K_B * junction.temperature
        gaps = junction.tip_gap + junction.sample_gap
        self.step = min(self.kt / 5, junction.dynes / 6 if gaps else np.inf)
        self.margin = 25 * self.kt + 25 * gaps + junction.modulation
        count = int((reach + 2 * self.margin) / self.step)
        self.energy = self.step * np.arange(-count, count + 1)
        # Functions of an energy difference are tabulated further out.
        self._wide = self.step * np.arange(-3 * count, 3 * count + 1)
        self._near = self.energy[np.abs(self.energy) <= self.margin]
        self._edge = self._rise(junction.tip_gap)
        self._gate = self._lorentzian(self._empty(self._wide, junction.sample_gap))
        # The intermediate states are the sample's too, and have its gap.
        sample = self._rise(junction.sample_gap * (not junction.ternes))
        sample /= sample.sum()
        band = np.log(junction.cutoff + np.abs(self._wide))
        self._logarithm = _smoothed(band, self._rise(0)) - _smoothed(self._cold_logarithm(), sample)
        if junction.ternes:
            self._gate = _smoothed(self._gate, self._edge)
            self._logarithm = _smoothed(self._logarithm, self._rise(0))

    def gate(self, energy):
        return np.interp(energy, self._wide, self._gate)

    def logarithm(self, energy):
        return np.interp(energy, self._wide, self._logarithm)

    def through_tip(self, curve):
        return curve if self.junction.ternes else _smoothed(curve, self._edge)

    def phase_space(self, gap):
        """Φ(x): filled states behind `gap`, times the sample's empty ones x lower."""
        slope = _smoothed(self._empty(self._wide, self.junction.sample_gap), self._rise(gap))
        table = np.maximum(cumulative_trapezoid(slope, self._wide, initial=0), 0)
        # Detailed balance gives the tail, which is far below the transform's rounding.
        return lambda x: (
            (np.interp(np.abs(x), self._wide, table) + np.maximum(np.abs(x) - self._wide[-1], 0))
            * np.exp(np.minimum(x, 0) / self.kt)
        )

    def modulated(self, curve):
        if not (amplitude := self.junction.modulation):
            return curve
        u = (
            np.clip(np.append(self._near, np.inf) - self.step / 2, -amplitude, amplitude)
            / amplitude
        )
        return _smoothed(curve, np.diff(u * np.sqrt(1 - u**2) + np.arcsin(u)) / np.pi)

    def _empty(self, energy, gap):
        z = energy + 1j * self.junction.dynes
        return np.abs((z / np.sqrt(z**2 - gap**2)).real) * expit(energy / self.kt)

    def _rise(self, gap):
        half = self.step / 2
        return self._empty(self._near + half, gap) - self._empty(self._near - half, gap)

    def _lorentzian(self, curve):
        if not (width := self.junction.width):
            return curve
        edges = np.append(self._wide, self._wide[-1] + self.step) - self.step / 2
        edges[[0, -1]] = -np.inf, np.inf
        return _smoothed(curve, np.diff(np.arctan(edges / width)) / np.pi)

    def _cold_logarithm(self):
        """ln √(ε² + Γ²), averaged over each cell."""
        z = np.append(self._wide, self._wide[-1] + self.step) - self.step / 2
        z = z + 1j * self.junction.width
        return np.diff((z * np.log(z) - z).real) / self.step


def _smoothed(curve, kernel):
    return fftconvolve(np.pad(curve, len(kernel) // 2, mode="edge"), kernel, mode="valid")


def _spectrum(system, site, grid):
    energies = system.levels[0]
    if not grid.junction.pumping:
        shares = np.exp(-energies / grid.kt)
        occupied = np.flatnonzero(shares > 1e-6)
        total = sum(shares[i] * _conductance(system, site, i, grid) for i in occupied)
        return total / shares[occupied].sum()
    each = np.array([_conductance(system, site, i, grid) for i in range(len(energies))])
    shares, idle = _pumped(system, site, grid)
    currents = cumulative_trapezoid(each, grid.energy, initial=0)
    currents += (idle - currents[:, len(grid.energy) // 2])[:, None]
    return np.sum(shares * each + np.gradient(shares, grid.step, axis=1) * currents, axis=0)


def _vertex(spin, potential):
    """Electron out × in, then level out × in."""
    return np.einsum("ast,afi->stfi", HALF_PAULI, spin) + np.multiply.outer(np.eye(2), potential)


def _densities(junction, polarity):
    """Of the electrodes where the electron ends and starts."""
    tip = np.eye(2) + 2 * np.tensordot(junction.polarisation, HALF_PAULI, 1)
    return (np.eye(2), tip) if polarity > 0 else (tip, np.eye(2))


def _dual(vertex, densities):
    """Summed with any amplitude A over the electron's spins, this gives ½ Tr[ρ_out A ρ_in M†]."""
    return NORM / 2 * np.einsum("us,tv,uv...->st...", *densities, vertex.conj())


def _conductance(system, site, initial, grid):
    """dI/dV on the grid while the spins are in one level."""
    junction, v = grid.junction, grid.energy
    energies = system.levels[0] - system.levels[0][initial]
    column = system.elements(site, columns=[initial])[:, :, 0]
    is_initial = np.arange(len(energies)) == initial
    reached = np.flatnonzero((np.abs(column).max(axis=0) > 1e-5) | is_initial)
    column, at = column[:, reached], np.flatnonzero(reached == initial)[0]
    spin = system.elements(site, reached, reached) if junction.kondo else None
    potential = junction.U * np.eye(len(reached))
    first = _vertex(column[:, :, None], potential[:, [at]])[..., 0]
    # Degenerate levels share one curve.
    member = np.cumsum(np.diff(energies[reached], prepend=-np.inf) > 1e-6) - 1
    merge = np.eye(member[-1] + 1)[member].T
    steps = merge @ energies[reached] / merge.sum(axis=1)
    total = np.zeros_like(v)
    for polarity in (1, -1):
        dual = _dual(first, _densities(junction, polarity))
        curves = np.outer(merge @ np.einsum("stf,stf->f", dual, first).real, np.ones_like(v))
        if junction.kondo:
            tunnel, scatter = _vertex(spin, potential), _vertex(spin, 0 * potential)
            # The electron meets the tunnel barrier first on its way in, and last on its way out.
            late, early = (scatter, tunnel) if polarity > 0 else (tunnel, scatter)
            direct = -np.einsum("stf,sufm,utm->fm", dual, late, early[..., at], optimize=True)
            swapped = np.einsum("stf,sum,utfm->fm", dual, late[..., at], early, optimize=True)
            at_tip, at_sample = (direct, swapped) if polarity > 0 else (swapped, direct)
            at_tip, at_sample = (
                2 * junction.kondo * merge @ part.real @ merge.T for part in (at_tip, at_sample)
            )
            curves += at_tip @ grid.logarithm(v - steps[:, None])
            for f, m in np.argwhere(np.abs(at_sample) > 1e-8):
                lost = 0 if junction.ternes else steps[f]
                curves[f] += at_sample[f, m] * grid.logarithm(lost - steps[m] - v)
        gated = np.sum(curves * grid.gate(v - steps[:, None]), axis=0)
        total += grid.through_tip(gated)[::polarity]
    return total


def _pumped(system, site, grid):
    """Steady populations as level × bias, and each level's current at zero bias."""
    junction, energies = grid.junction, system.levels[0]
    cost, eye = energies[:, None] - energies, np.eye(len(energies))

    def strengths(site, densities):
        vertex = _vertex(system.elements(site), junction.U * eye)
        return np.sum(_dual(vertex, densities) * vertex, axis=(0, 1)).real

    across, within = grid.phase_space(junction.tip_gap), grid.phase_space(junction.sample_gap)
    forth, back = (
        strengths(site, _densities(junction, sign))
        * across(sign * grid.energy[:, None, None] - cost)
        for sign in (1, -1)
    )
    bath = sum(strengths(n, (np.eye(2), np.eye(2))) for n in range(len(system.spins)))
    rates = (junction.pumping * (forth + back) + bath * within(-cost)) * (1 - eye)
    # Grassmann's elimination has no subtraction, so it survives rates that span many decades.
    for n in range(len(energies) - 1, 0, -1):
        rates[:, n, :n] /= rates[:, :n, n].sum(axis=1, keepdims=True)
        rates[:, :n, :n] += rates[:, :n, n, None] * rates[:, None, n, :n]
    shares = np.ones((len(grid.energy), len(energies)))
    for n in range(1, len(energies)):
        shares[:, n] = np.sum(rates[:, n, :n] * shares[:, :n], axis=1)
    idle = (forth - back)[len(grid.energy) // 2].sum(axis=0)
    return (shares / shares.sum(axis=1, keepdims=True)).T, idle
