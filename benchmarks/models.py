"""Wider spin models: python -m benchmarks.models STUDY [CASES]

choice: how often `compare` picks the true model.
errors, atoms: how often the errors cover the truth, for chains and for single spins in fields.
signs: default fits of chains with one weak or ferromagnetic bond.
measured FOLDER: `compare` on Lupi et al.'s files, and `fit_jointly` on their length series.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

import hamfit as hf
from benchmarks import foreign
from hamfit.spins import exact
from hamfit.spins.excitations import Window
from hamfit.spins.unknowns import Unknowns

KINDS = ("uniform", "alternating", "bond by bond", "second neighbour")
FIELDS = (0, 3, 7)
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
            misses += _misses(result, unknowns, truth)
        _print_coverage(name, misses, cases, start)


def _misses(result, unknowns, truth):
    if result.status != "ok":
        return []
    found = unknowns.gather({name: x.value for name, x in result.parameters.items()})
    return [np.abs(found - truth) / np.sqrt(np.diag(result.covariance))]


def _print_coverage(name, misses, cases, start):
    z, seconds = np.concatenate(misses or [[np.nan]]), (time.process_time() - start) / cases
    print(
        f"| {name} | {len(misses)} of {cases} | {np.mean(z < 1):.0%} | {np.mean(z < 2):.0%} "
        f"| {z.max():.1f} | {seconds:.1f} |",
        flush=True,
    )


def atoms(cases):
    print("| Spin | ok | Within 1 error | Within 2 | Largest miss, in errors | CPU (s) |")
    print("| --- | --- | --- | --- | --- | --- |")
    rng, bias = np.random.default_rng(0), np.linspace(0, 10, 200)
    for spin in 1, 1.5, 2, 2.5:
        model = hf.Chain(1, spin=spin, D=hf.Free(), E=hf.Free(), g=hf.Free())
        unknowns, misses, start = Unknowns(model), [], time.process_time()
        for _ in range(cases):
            axial = rng.choice([1, -1]) * rng.uniform(2, 5) / (2 * spin - 1)
            truth = np.array([axial, abs(axial) * rng.uniform(0, 0.5), rng.uniform(1.8, 2.4)])
            data = []
            for field in FIELDS:
                atom = unknowns.fixed_at(truth).replace(field=field)
                found = exact.solve(atom.hamiltonian(), Window(10, 0.03, 0.5))
                data.append(foreign.distorted(found.energies, found.weights, rng, bias, 0.07))
            result = hf.fit_jointly(model, data, fields=FIELDS, temperature=0.5)
            misses += _misses(result, unknowns, truth)
        _print_coverage(spin, misses, cases, start)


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


def measured_chains(folder):
    files = {path.stem[5:-4]: hf.read(path) for path in Path(folder).glob("Chain*_SYM.csv")}
    files = dict(sorted(files.items(), key=lambda item: (item[0].split("_")[0], item[1].n_sites)))
    print("| Chain | Best model | Probability | J2 with free bonds (meV) | CPU (s) |")
    print("| --- | --- | --- | --- | --- |")
    for name, data in files.items():
        start, result = time.process_time(), hf.compare(data)
        best = result.best if result.status == "ok" else "none"
        second = result.fits["bond by bond with second neighbour"].rows()["J2"]
        print(
            f"| {name} | {best} | {result.probabilities[result.best]:.0%} | {second} "
            f"| {time.process_time() - start:.0f} |",
            flush=True,
        )
    print("\n| Series | Status | Agreement | Uniform | Shared bonds | Each alone | CPU (s) |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for series in "H", "IH":
        data = [each for name, each in files.items() if name.split("_")[0] == series]
        start = time.process_time()
        result = hf.fit_jointly(data, sites=[range(1, each.n_sites + 1) for each in data])
        gaps = " | ".join(f"{error:.2f}" for error in result.gaps.mean_errors.values())
        print(
            f"| {series} | {result.status} | {result.agreement:.0e} | {gaps} "
            f"| {time.process_time() - start:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1] == "measured":
        measured_chains(sys.argv[2])
    else:
        study = {"choice": choice, "errors": errors, "atoms": atoms, "signs": signs}[sys.argv[1]]
        study(int(sys.argv[2]) if len(sys.argv) > 2 else 20)
