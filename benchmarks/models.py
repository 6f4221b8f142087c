"""Wider spin models on realistic simulated spectra: python -m benchmarks.models STUDY [CASES]

choice: how often `compare` picks the true model. errors: how often errors cover the truth.
signs: default fits of chains with one weak bond of either sign.
"""

import sys
import time
from collections import Counter

import numpy as np

import hamfit as hf
from benchmarks import foreign
from hamfit.spins import exact
from hamfit.spins.excitations import Window
from hamfit.spins.unknowns import Unknowns

KINDS = ("uniform", "alternating", "bond by bond", "second neighbour")
LADDER = [(1, 2), (2, 3), (4, 5), (5, 6), (1, 4), (2, 5), (3, 6)]


def measured(model, rng):
    found = exact.solve(model.hamiltonian(), Window(100, 0.3))
    return foreign.distorted(found.energies, found.weights, rng)


def true_chain(kind, rng):
    n_sites, mean = int(rng.choice([4, 6, 8, 10])), rng.uniform(32, 43)
    if kind == "alternating":
        step = rng.choice([1, -1]) * rng.uniform(0.05, 0.25)
        return hf.Chain(n_sites, J=mean * (1 + step * (-1) ** np.arange(n_sites - 1)))
    if kind == "bond by bond":
        return hf.Chain(n_sites, J=rng.uniform(30, 45, n_sites - 1))
    second = rng.choice([1, -1]) * rng.uniform(0.1, 0.3) * (kind == "second neighbour")
    return hf.Chain(n_sites, J=mean, J2=second * mean)


def choice(cases):
    print("| True model | Right | Chosen instead | Wrong, with the truth ruled out | CPU (s) |")
    print("| --- | --- | --- | --- | --- |")
    for seed, kind in enumerate(KINDS):
        rng, picks, sure, start = np.random.default_rng(seed), Counter(), 0, time.process_time()
        for _ in range(cases):
            result = hf.compare(measured(true_chain(kind, rng), rng))
            picks[result.best if result.status == "ok" else "none"] += 1
            odds = result.probabilities[kind] / result.probabilities[result.best]
            sure += result.status == "ok" and odds < 0.05
        right, seconds = picks.pop(kind, 0), (time.process_time() - start) / cases
        wrong = ", ".join(f"{name} ({count})" for name, count in picks.items())
        print(f"| {kind} | {right} of {cases} | {wrong} | {sure} | {seconds:.1f} |", flush=True)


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


def errors(cases):
    print("| Model | ok | Within 1 error | Within 2 | Largest miss, in errors | CPU (s) |")
    print("| --- | --- | --- | --- | --- | --- |")
    rng = np.random.default_rng(0)
    for name, (model, ranges) in families().items():
        unknowns, misses, start = Unknowns(model), [], time.process_time()
        for _ in range(cases):
            truth = rng.uniform(*np.transpose(ranges))
            result = hf.fit(model, measured(unknowns.fixed_at(truth), rng))
            if result.status == "ok":
                found = unknowns.gather({key: x.value for key, x in result.parameters.items()})
                misses.append(np.abs(found - truth) / np.sqrt(np.diag(result.covariance)))
        z, seconds = np.concatenate(misses), (time.process_time() - start) / cases
        print(
            f"| {name} | {len(misses)} of {cases} | {np.mean(z < 1):.0%} | {np.mean(z < 2):.0%} "
            f"| {z.max():.1f} | {seconds:.1f} |",
            flush=True,
        )


def signs(cases):
    print("| One bond (meV) | ok | Right sign when ok | Wrong sign, beyond 3 errors, when ok |")
    print("| --- | --- | --- | --- |")
    rng = np.random.default_rng(0)
    for low, high in (-40, -15), (-15, -4), (4, 15):
        good = right = wrong = 0
        for _ in range(cases):
            values = rng.uniform(30, 45, rng.choice([3, 5, 7]))
            values[bond := rng.integers(len(values))] = rng.uniform(low, high)
            result = hf.fit(foreign.realistic(values, rng))
            found, error = result["J"].value[bond], result["J"].error[bond]
            if result.status == "ok":
                good += 1
                right += found * values[bond] > 0
                wrong += found * values[bond] < 0 and abs(found - values[bond]) > 3 * error
        print(f"| {low} to {high} | {good} of {cases} | {right} | {wrong} |", flush=True)


if __name__ == "__main__":
    study = {"choice": choice, "errors": errors, "signs": signs}[sys.argv[1]]
    study(int(sys.argv[2]) if len(sys.argv) > 2 else 20)
