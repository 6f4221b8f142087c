"""Simulated measurements from families that the fit does not contain.

Only the levels and weights come from the package. Steps are built in real space.
"""

import numpy as np
from scipy.ndimage import convolve1d, gaussian_filter1d
from scipy.signal import lfilter
from scipy.special import erf, expit

from hamfit import Spectra
from hamfit.networks.datasets import paper
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers import exact

BIAS = np.linspace(0, 100, 200)

# Each takes the distance from the threshold in half-widths of the peak in d²I/dV².
STEPS = {
    "logistic": lambda u: expit(1.763 * u),
    "algebraic": lambda u: 0.5 + 0.5 * u / np.sqrt(1.7 + u**2),
    "pseudo-Voigt": lambda u: 0.5 + 0.25 * erf(0.833 * u) + 0.5 * np.arctan(u) / np.pi,
    "skewed": lambda u: expit(1.763 * (u + 0.08 * (np.sqrt(1 + u**2) - 1))),
}
OVERSHOOTS = {
    "exponential": lambda x, w, step: step * np.exp(-np.maximum(x, 0) / 12),
    "bump": lambda x, w, step: 0.7 * np.exp(-0.5 * ((x - 1.5 * w) / (1.5 * w)) ** 2),
    "gated Lorentzian": lambda x, w, step: step / (1 + (x / (3 * w)) ** 2),
    "Lorentzian": lambda x, w, step: 0.6 / (1 + (x / (2.5 * w)) ** 2),
    "power law": lambda x, w, step: 0.7 / np.sqrt(1 + (x / (1.5 * w)) ** 2),
}
HARSH_STEPS = {
    "Gaussian": lambda u: 0.5 + 0.5 * erf(0.833 * u),
    "Lorentzian": lambda u: 0.5 + np.arctan(u) / np.pi,
    "logistic": lambda u: expit(2 * u),
}
HARSH_OVERSHOOTS = {
    "exponential": lambda x, w, step: step * np.exp(-np.abs(x) / 9),
    "Gaussian": lambda x, w, step: 0.5 * np.exp(-0.5 * ((x - w) / (1.5 * w)) ** 2),
    "gated logarithm": lambda x, w, step: 0.3 * step * np.log1p(400 / (x**2 + w**2)),
    "Lorentzian": lambda x, w, step: 0.6 / (1 + ((x - w) / (2 * w)) ** 2),
}


def couplings(kind, rng):
    n_sites = rng.choice([5, 7, 9, 11] if kind == "odd" else [4, 6, 8, 10, 12])
    values = rng.uniform(30, 45, n_sites - 1)
    if kind == "uniform":
        values[:] = values[0]
    if kind == "weak link":
        values[rng.integers(n_sites - 1)] = rng.uniform(5, 20)
    if kind == "dimerised":
        values[rng.integers(2) :: 2] *= rng.uniform(0.35, 0.75)
    return values


def levels(values):
    found = exact.solve(heisenberg_chain(values), Window(100, 0.3))
    return found.energies, found.weights


def realistic(values, rng):
    """As wide and noisy as the measured chains, with a random choice of every family."""
    return distorted(*levels(values), rng)


def measured(model, rng):
    """The same for any model."""
    found = exact.solve(model.hamiltonian(), Window(100, 0.3))
    return distorted(found.energies, found.weights, rng)


def distorted(energies, weights, rng, bias=BIAS, unit=1.0):
    """`unit` scales every width and length, for models whose energies are far from 38 meV."""
    energies, v = energies / unit, bias / unit
    n_sites = len(weights)
    step_of = list(STEPS.values())[rng.integers(len(STEPS))]
    overshoot_of = list(OVERSHOOTS.values())[rng.integers(len(OVERSHOOTS))]
    widths = rng.uniform(1.2, 2.5) + rng.uniform(0.01, 0.05) * np.abs(energies)
    height, didv = rng.uniform(0.1, 0.35), np.zeros((n_sites, len(v)))
    for site in range(n_sites):
        w = widths[:, None] * rng.uniform(0.93, 1.07)
        for x in (v - energies[:, None], -v - energies[:, None]):
            step = step_of(x / w)
            didv[site] += weights[site] @ (step + height * overshoot_of(x, w, step))
    didv /= weights.sum(axis=1, keepdims=True)

    def smooth(rows):
        phases = rng.uniform(0, 2 * np.pi, (rows, 3, 1))
        return np.sin(2 * np.pi * v / rng.uniform(40, 200, (rows, 3, 1)) + phases).sum(axis=1) / 1.2

    didv += rng.uniform(0.003, 0.015) * smooth(n_sites) + rng.uniform(0, 0.015) * smooth(1)
    didv += rng.normal(0, 0.05, (n_sites, 1)) * v / 100 + rng.uniform(0.6, 1, (n_sites, 1))
    if rng.random() < 0.5:
        didv -= rng.uniform(0.01, 0.05) * expit((rng.uniform(2.5, 4.5) - v) / 0.6)
    noise = rng.standard_t(6, (n_sites, len(v) + 20))
    if rng.random() < 0.5:
        noise = lfilter([1], [1, -rng.uniform(0.2, 0.8), 0.1], noise)
    else:
        noise = convolve1d(noise, np.ones(rng.integers(1, 5)))
    didv += rng.uniform(0.003, 0.01) * noise[:, 20:] / noise.std() * (0.7 + 0.6 * v / v[-1])
    return Spectra(bias, 1e-12 * rng.uniform(0.7, 1.3, (n_sites, 1)) * didv)


def harsh(values, rng):
    """Wider and noisier than the measured chains, with rougher backgrounds and drifting gains."""
    energies, weights = levels(values)
    n_sites, position = len(weights), BIAS / 100
    growth = rng.uniform(0.3, 1.2) * np.abs(energies[:, None] / 60) ** rng.uniform(1, 2)
    w = np.minimum(rng.uniform(1.5, 3) * (1 + growth), 12)
    step_of = list(HARSH_STEPS.values())[rng.integers(len(HARSH_STEPS))]
    overshoot_of = list(HARSH_OVERSHOOTS.values())[rng.integers(len(HARSH_OVERSHOOTS))]
    height, didv = rng.uniform(0.1, 0.4), 0
    for x in (BIAS - energies[:, None], -BIAS - energies[:, None]):
        step = step_of(x / w)
        didv += 4 * weights @ (step + height * overshoot_of(x, w, step))
    didv *= 1 + rng.normal(0, 0.08, (n_sites, 1)) * position + rng.normal(0, 0.05) * position**2
    rough = gaussian_filter1d(rng.normal(size=(n_sites + 1, 600)), rng.uniform(12, 40))[:, 200:400]
    didv += 1 + (rng.uniform(0.008, 0.025) * rough[1:] + 0.01 * rough[0]) / rough.std()
    noise = lfilter([1], [1, -rng.uniform(0, 0.8)], rng.normal(size=didv.shape))
    didv += rng.uniform(0.005, 0.015) * noise / noise.std()
    return Spectra(BIAS, didv * rng.uniform(0.7, 1.3, (n_sites, 1)))


def paper_distortions(values, rng):
    """The experiment-like maps of Lupi et al., over 0-50 meV."""
    bias = np.linspace(0, 50, 200)
    return Spectra(bias, paper.distorted(*levels(values), rng, bias))
