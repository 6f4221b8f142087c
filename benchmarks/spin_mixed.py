"""Chains with several faults at once, in any window and on one polarity or both."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import erf, expit

import hamfit as hf
from benchmarks.spin_accuracy import each
from hamfit.spins.excitations import Window
from hamfit.spins.solvers import exact


def mixed(seed):
    """The true bonds and second neighbour, and the spectra."""
    rng = np.random.default_rng([seed, 4])
    n_sites, typical = int(rng.choice([4, 5, 6, 7, 8, 10, 12])), rng.uniform(25, 45)
    bonds = typical * (
        np.ones(n_sites - 1) if rng.random() < 0.3 else rng.uniform(0.8, 1.2, n_sites - 1)
    )
    second = rng.choice([-1, 1]) * rng.uniform(1, 8) * typical / 38 if rng.random() < 0.35 else 0
    top, both = rng.choice([60, 80, 100, 150]), rng.random() < 0.5
    bias = np.linspace(-top * both, top, rng.choice([150, 200, 301, 512]))
    offset = rng.choice([-1, 1]) * rng.uniform(1, 2.5) if rng.random() < 0.3 else 0
    chain = hf.Chain(n_sites, bonds, J2=second)
    didv = _steps(chain, bias - offset, rng) + rng.uniform(0.3, 1)
    if rng.random() < 0.25:
        place, height, width = rng.uniform([10, 0.05, 1.5], [0.8 * top, 0.25, 4])
        u = (np.abs(bias - offset) - place) / width
        shape = expit(u) if rng.random() < 0.4 else 1 / (1 + u**2)
        didv += height * rng.uniform(0.8, 1.2, (n_sites, 1)) * shape
    if rng.random() < 0.25:
        didv += rng.uniform(0.2, 1) * (bias / top) ** 2
    didv += rng.normal(0, 0.04, (n_sites, 1)) * bias / top
    wander = gaussian_filter1d(rng.normal(size=didv.shape), len(bias) / 12)
    didv += rng.uniform(0, 0.008) * wander / wander.std()
    didv += np.exp(rng.uniform(*np.log([0.001, 0.015]))) * rng.normal(size=didv.shape)
    return bonds, second, hf.Spectra(bias, didv * rng.uniform(0.7, 1.3, (n_sites, 1)))


def _steps(chain, bias, rng):
    found = exact.solve(chain.hamiltonian(), Window(1.3 * bias[-1], 0.3))
    energies = found.energies[:, None]
    widths = rng.uniform(0.8, 2.2) + rng.uniform(0, 0.04) * np.abs(energies)
    overshoot, is_gaussian, unequal = rng.uniform(0, 0.3), rng.random() < 0.5, rng.normal(0, 0.04)
    didv = 0
    for sign in (1, -1):
        u = (sign * bias - energies) / widths
        step = 0.5 + 0.5 * erf(u / 1.4) if is_gaussian else expit(1.7 * u)
        didv += (
            (1 + sign * unequal) * found.weights @ (step * (1 + overshoot * np.exp(-u.clip(0) / 5)))
        )
    return didv / found.weights.sum(axis=1, keepdims=True)


def _outcome(seed):
    bonds, second, data = mixed(seed)
    result = hf.fit(data)
    scores = np.abs(result["J"].value - bonds) / result["J"].error
    false_term = "J2" in result.parameters and not second
    return result.status == "ok", scores, false_term, not np.ptp(bonds) and result.unequal_bonds


def several_faults(seeds=range(1000, 1200)):
    ok = [x for x in each(_outcome, list(seeds)) if x[0]]
    _, scores, false_terms, false_unequal = zip(*ok, strict=True)
    return [
        {
            "Number": len(seeds),
            "ok": len(ok),
            "Within one error": f"{np.mean(np.concatenate(scores) < 1):.0%}",
            "Within two": f"{np.mean(np.concatenate(scores) < 2):.0%}",
            "ok and 4 errors off": sum(x.max() > 4 for x in scores),
            "J2 fitted where there is none": sum(false_terms),
            "Equal bonds called unequal": sum(map(bool, false_unequal)),
        }
    ]
