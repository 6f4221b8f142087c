"""Candidate causes of the measured bonds' fall with length, on chains whose bonds are all 38 meV.

The levels come from a dense matrix, and are dressed to second order in an exchange with the
substrate, which also gives each its width.
"""

from functools import reduce

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

import hamfit as hf
from benchmarks.foreign import BIAS
from benchmarks.spin_accuracy import SEED, each

J = 38.0
# The square of the substrate's coupling that gives the first step its measured width.
SUBSTRATE = 0.03

CANDIDATES = {
    "level widths alone": {},
    "overlapping levels share their decay": {"mixing": True},
    "level shifts from the same exchange": {"mixing": True, "shifts": True},
    "that exchange grows at low energy": {"mixing": True, "shifts": True, "running": 0.2},
    "an overshoot of 60% of a step": {"overshoot": 0.6},
    "upper steps lower by a fifth for a factor e": {"gain": -0.2},
    "a zero-bias dip of 8%": {"dip": 0.08},
    "a CO tip's step of 5% at 32 mV": {"vibration": 0.05},
    "coherent pick-up of −10% from the neighbours": {"pickup": -0.1},
    "a spin beside the chain, bound by 2 meV": {"beside": 2.0},
    "J2 = 3 meV": {"further": {2: 3.0}},
    "J3 = −2 meV": {"further": {3: -2.0}},
}


def _levels(n_sites, further, beside):
    """Energies, and the spin operators between eigenstates."""
    total = n_sites + bool(beside)

    def at(matrix, site):
        return reduce(
            sparse.kron, [sparse.eye(2**site), matrix, sparse.eye(2 ** (total - site - 1))]
        ).tocsr()

    z, up = ([at(x, n) for n in range(total)] for x in (np.diag([0.5, -0.5]), np.eye(2, k=1)))
    bonds = [(n, n + d, x) for d, x in ({1: J} | further).items() for n in range(n_sites - d)]
    bonds += [(n_sites - 1, n_sites, beside)] * bool(beside)
    matrix = sum(x * (z[a] @ z[b] + (up[a] @ up[b].T + up[a].T @ up[b]) / 2) for a, b, x in bonds)
    # A trace of field picks one of a doublet, and keeps S^z a good number.
    energies, states = np.linalg.eigh((matrix + 1e-6 * sum(z)).toarray())
    return energies - energies[0], states, z, up


def spectra(
    n_sites, rng, further=None, beside=0.0, mixing=False, shifts=False, running=0.0, **seen
):
    energies, states, z, up = _levels(n_sites, further or {}, beside)
    amplitudes = np.array([states.T @ (x @ states[:, 0]) for x in z[:n_sites]])
    kept = (amplitudes**2).sum(axis=0) > 1e-9
    kept[0] = True
    operators = [*z, *(x / 2**0.5 for x in up), *(x.T / 2**0.5 for x in up)]
    elements = np.array([states.T @ (x @ states[:, kept]) for x in operators])
    fall = energies[kept] - energies[:, None]
    coupling = SUBSTRATE / (1 - running * np.log(J / np.hypot(fall, 3))) ** 2
    kernel = coupling * (
        -1j * np.pi * fall.clip(0) - shifts * fall * np.log(J / (abs(fall) + 1e-9))
    )
    dressed = np.einsum("omf,omg->fg", elements * kernel, elements, optimize=True)
    dressed = (dressed + dressed.T) / 2 if mixing else np.diag(np.diag(dressed))
    matrix = (np.diag(energies[kept] - dressed[0, 0].real - 1j) + dressed)[1:, 1:]
    return _recorded(*np.linalg.eig(matrix), amplitudes[:, kept][:, 1:], rng, **seen)


def _recorded(poles, modes, amplitudes, rng, overshoot=0.25, gain=0, dip=0, vibration=0, pickup=0):
    n_sites, bias = len(amplitudes), np.arange(-130, 130, 0.25)
    amplitudes = amplitudes + pickup * (np.eye(n_sites, k=1) + np.eye(n_sites, k=-1)) @ amplitudes
    weights = 4 * (amplitudes @ modes) * np.linalg.solve(modes, amplitudes.T).T
    weights *= (np.abs(poles) / J) ** gain
    didv = 1 - dip / (1 + (bias / 4) ** 2) + vibration * expit((np.abs(bias) - 32) / 1.1)
    for x in (bias - poles[:, None], -bias - poles[:, None]):
        didv = didv + (weights @ (1j * np.pi - np.log(x))).imag / np.pi
        didv += overshoot / np.pi * (weights @ (np.log(x + 70j) - np.log(x))).real
    didv = np.array([np.interp(BIAS, bias, row) for row in gaussian_filter1d(didv, 4)])
    rough = gaussian_filter1d(rng.normal(size=(n_sites, 600)), 25)[:, 200:400]
    return hf.Spectra(BIAS, didv + 0.004 * (rng.normal(size=didv.shape) + rough / rough.std()))


def _last_three(case):
    options, n_sites = case
    data = spectra(n_sites, np.random.default_rng([SEED, n_sites]), **options)
    return np.mean(hf.fit(hf.Chain(n_sites, J2=0), data).model.J[-3:])


def candidates(lengths=(4, 6, 10)):
    rows = []
    for name, options in CANDIDATES.items():
        means = each(_last_three, [(options, n_sites) for n_sites in lengths])
        cells = {f"{n_sites} sites": f"{x:.1f}" for n_sites, x in zip(lengths, means, strict=True)}
        rows.append({"Candidate": name, **cells, "Change": f"{means[-1] - means[0]:+.1f}"})
    return rows
