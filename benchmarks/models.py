"""Wider spin models: the choice between them, their errors, and the measured chains."""

from collections import Counter
from time import process_time

import numpy as np

import hamfit as hf
from benchmarks import foreign
from benchmarks.spin_accuracy import SEED, each, measured_files, published_file
from hamfit.spins.excitations import Window
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.solvers import exact

KINDS = ("uniform", "alternating", "bond by bond", "second neighbour")
FIELDS = (0, 3, 7)
LADDER = [(1, 2), (2, 3), (4, 5), (5, 6), (1, 4), (2, 5), (3, 6)]


def true_chain(kind, rng):
    n_sites, mean = int(rng.choice([4, 6, 8, 10])), rng.uniform(32, 43)
    if kind == "alternating":
        step = rng.choice([1, -1]) * rng.uniform(0.05, 0.25)
        return hf.Chain(n_sites, J=mean * (1 + step * (-1) ** np.arange(n_sites - 1)))
    if kind == "bond by bond":
        return hf.Chain(n_sites, J=rng.uniform(30, 45, n_sites - 1))
    second = rng.choice([1, -1]) * rng.uniform(0.1, 0.3) * (kind == "second neighbour")
    return hf.Chain(n_sites, J=mean, J2=second * mean)


def _compared(data):
    began = process_time()
    return hf.compare(data), process_time() - began


def choice(count=15):
    rows = []
    for index, kind in enumerate(KINDS):
        rng = np.random.default_rng([SEED, index])
        cases = [foreign.measured(true_chain(kind, rng), rng) for _ in range(count)]
        results, seconds = zip(*each(_compared, cases), strict=True)
        picks = Counter(x.best if x.status == "ok" else "none" for x in results)
        odds = [
            x.probabilities[kind] / x.probabilities[x.best] for x in results if x.status == "ok"
        ]
        rows.append(
            {
                "True model": kind,
                "Right": f"{picks.pop(kind, 0)} of {count}",
                "Chosen instead": ", ".join(f"{name} ({n})" for name, n in picks.items()),
                "Wrong, with the truth ruled out": sum(x < 0.05 for x in odds),
                "CPU (s)": f"{np.mean(seconds):.1f}",
            }
        )
    return rows


def families():
    """Each is a model to fit, and the range of every unknown in it."""
    leg, rung, shared = (hf.Free(period=1) for _ in range(3))
    return {
        "alternating, 8 sites": (hf.Chain(8, J=hf.Free(period=2)), [(20, 45)] * 2),
        "spin 1, biquadratic, 6 sites": (
            hf.Chain(6, J=shared, spin=1, beta=shared),
            [(15, 25), (0, 0.2)],
        ),
        "ring, 6 sites": (hf.Chain(6, ring=True), [(30, 45)] * 6),
        "XXZ, 6 sites": (hf.Chain(6, J=shared, delta=shared), [(25, 35), (0.2, 1.8)]),
        "second neighbour, 8 sites": (hf.Chain(8, J=shared, J2=shared), [(30, 45), (-12, 15)]),
        "spins 1/2 and 1, 4 sites": (hf.Chain(4, spin=[0.5, 1, 1, 0.5]), [(15, 30)] * 3),
        "ladder, 6 sites": (hf.Chain(6, J=[leg] * 4 + [rung] * 3, bonds=LADDER), [(15, 40)] * 2),
    }


def _scored(case):
    """Each unknown's miss in errors, or None if the fit is not ok; and the time."""
    model, truth, data = case
    began = process_time()
    if isinstance(data, list):
        result = hf.fit_jointly(model, data, fields=FIELDS, temperature=0.5)
    else:
        result = hf.fit(model, data)
    found = Unknowns(model).gather({name: x.value for name, x in result.parameters.items()})
    misses = np.abs(found - truth) / np.sqrt(np.diag(result.covariance))
    return misses if result.status == "ok" else None, process_time() - began


def _coverage(cases):
    misses, seconds = zip(*each(_scored, cases), strict=True)
    good = [x for x in misses if x is not None]
    z = np.concatenate(good or [[np.nan]])
    return {
        "ok": f"{len(good)} of {len(cases)}",
        "Within 1 error": f"{np.mean(z < 1):.0%}",
        "Within 2": f"{np.mean(z < 2):.0%}",
        "Largest miss, in errors": f"{z.max():.1f}",
        "CPU (s)": f"{np.mean(seconds):.1f}",
    }


def chain_case(model, ranges, rng):
    truth = rng.uniform(*np.transpose(ranges))
    return model, truth, foreign.measured(Unknowns(model).fixed_at(truth), rng)


def errors(count=20):
    rng = np.random.default_rng(SEED)
    return [
        {"Model": name} | _coverage([chain_case(*family, rng) for _ in range(count)])
        for name, family in families().items()
    ]


def atom_case(spin, rng):
    model = hf.Chain(1, spin=spin, D=hf.Free(), E=hf.Free(), g=hf.Free())
    axial = rng.choice([1, -1]) * rng.uniform(2, 5) / (2 * spin - 1)
    truth = np.array([axial, abs(axial) * rng.uniform(0, 0.5), rng.uniform(1.8, 2.4)])
    data, bias = [], np.linspace(0, 10, 200)
    for field in FIELDS:
        atom = Unknowns(model).fixed_at(truth).replace(field=field)
        found = exact.solve(atom.hamiltonian(), Window(10, 0.03, 0.5))
        data.append(foreign.distorted(found.energies, found.weights, rng, bias, 0.07))
    return model, truth, data


def atoms(count=8):
    rng = np.random.default_rng(SEED)
    return [
        {"Spin": spin} | _coverage([atom_case(spin, rng) for _ in range(count)])
        for spin in (1, 1.5, 2, 2.5)
    ]


def signs(count=12):
    rng, rows = np.random.default_rng(SEED), []
    for low, high in (-40, -15), (-15, -4), (4, 15):
        truths = [rng.uniform(30, 45, rng.choice([3, 5, 7])) for _ in range(count)]
        for truth in truths:
            truth[rng.integers(len(truth))] = rng.uniform(low, high)
        fits = each(hf.fit, [foreign.realistic(truth, rng) for truth in truths])
        good = [
            (truth.min(), fit["J"].value[truth.argmin()], fit["J"].error[truth.argmin()])
            for truth, fit in zip(truths, fits, strict=True)
            if fit.status == "ok"
        ]
        true, found, error = np.reshape(good, (-1, 3)).T
        wrong = (true * found < 0) & (np.abs(found - true) > 3 * error)
        rows.append(
            {
                "One bond (meV)": f"{low} to {high}",
                "ok": f"{len(good)} of {count}",
                "Right sign when ok": np.sum(true * found > 0),
                "Wrong sign, beyond 3 errors, when ok": wrong.sum(),
            }
        )
    return rows


def _measured_chains():
    return {name[5:-8]: hf.read(published_file(name)) for name in measured_files()}


def measured():
    chains = _measured_chains()
    return [
        {
            "Chain": name,
            "Best model": result.best if result.status == "ok" else "none",
            "Probability": f"{result.probabilities[result.best]:.0%}",
            "J2 with free bonds": result.fits["bond by bond with second neighbour"].rows()["J2"],
            "CPU (s)": f"{seconds:.0f}",
        }
        for name, (result, seconds) in zip(chains, each(_compared, chains.values()), strict=True)
    ]
