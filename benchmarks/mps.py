"""The MPS solver's accuracy, its cost against length, and TeNPy's time evolution beside it."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

import hamfit
from benchmarks import foreign
from benchmarks.needs import importable
from benchmarks.timing import HAMFIT, run_command
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers import exact, mps

WINDOW = Window(100.0, 2.0)
BIAS = np.arange(0, 100.1, 0.5)


def couplings(n_sites, mean=38.0, seed=0):
    return mean * np.random.default_rng(seed).uniform(0.87, 1.13, n_sites - 1)


def steps(excitations, width=WINDOW.resolution):
    offsets = (BIAS - excitations.energies[:, None]) / width
    return excitations.weights @ (0.5 + np.arctan(offsets) / np.pi)


def jacobian(excitations, width=WINDOW.resolution):
    """Term × (site and bias)."""
    slopes, offsets = excitations.slopes(), (BIAS - excitations.energies[:, None]) / width
    rise = slopes.weights @ (0.5 + np.arctan(offsets) / np.pi)
    move = slopes.shifts @ (1 / (np.pi * width * (1 + offsets**2)))
    return (rise - move).reshape(len(rise), -1)


def timed(function, *arguments, **options):
    with threadpool_limits(1):
        start = perf_counter()
        return function(*arguments, **options), perf_counter() - start


def accuracy(chains=((20, 0.5), (19, 0.5), (12, 1), (36, 0.5), (20, 1))):
    rows = []
    for n_sites, spin in chains:
        chain = heisenberg_chain(couplings(n_sites, 18 if spin == 1 else 38), spin)
        if exact.refusal(chain):
            name, reference = "MPS at 0.2%", mps.solve(chain, WINDOW, tolerance=0.002)
        else:
            name, reference = "exact", exact.solve(chain, replace(WINDOW, resolution=0.5))
        true = jacobian(reference)
        for setting, tolerance in [("default", mps.TOLERANCE), ("rough", mps.ROUGH)]:
            found = mps.solve(chain, WINDOW, tolerance=tolerance)
            error = np.abs(steps(found) - steps(reference)).max() / (spin * (spin + 1) / 3)
            slopes = jacobian(found)
            bars = [np.sqrt(np.diag(np.linalg.inv(x @ x.T))) for x in (slopes, true)]
            rows.append(
                {
                    "Chain": f"{n_sites} sites, S = {spin:g}",
                    "Reference": name,
                    "Setting": setting,
                    "Map error": f"{error:.2%}",
                    "Slope error": f"{np.linalg.norm(slopes - true) / np.linalg.norm(true):.1%}",
                    "Error bars off by": f"{np.abs(bars[0] / bars[1] - 1).max():.1%}",
                }
            )
    return rows


def length(lengths=(24, 50, 100)):
    mps.solve(heisenberg_chain(couplings(16)), WINDOW).slopes()  # Fills the caches of 9j symbols.
    rows, before = [], None
    for n_sites in lengths:
        chain, warm = heisenberg_chain(couplings(n_sites)), mps.WarmStart()
        first = timed(mps.solve, chain, WINDOW, warm=warm)[1]
        moved = heisenberg_chain(chain.coefficients + 0.3 * np.cos(np.arange(n_sites - 1)))
        found, again = timed(mps.solve, moved, WINDOW, warm=warm)
        rough = timed(mps.solve, chain, WINDOW, tolerance=mps.ROUGH)[1]
        power = before and np.log(first / before[1]) / np.log(n_sites / before[0])
        before = n_sites, first
        rows.append(
            {
                "Sites": n_sites,
                "Solver": found.solver,
                "Poles": len(found.energies),
                "First call": f"{first:.2f} s",
                "Power of the length": f"{power:.1f}" if power else "",
                "Warm call": f"{again:.2f} s",
                "Slopes": f"{timed(found.slopes)[1]:.2f} s",
                "Rough, first call": f"{rough:.2f} s",
            }
        )
    return rows


def tenpy(n_sites=24, settings=((16, 0.01, 0.7), (24, 0.005, 0.9), (32, 0.004, 1.2))):
    importable("tenpy")
    from benchmarks.mps_tenpy import evolve, ground_state

    chain, sites = heisenberg_chain(couplings(n_sites)), [3, n_sites // 2]
    reference = steps(mps.solve(chain, WINDOW, tolerance=0.001))[sites]
    found, ours = timed(mps.solve, chain, WINDOW)

    def row(method, curves, seconds):
        return {
            "Method": method,
            "Map error": f"{4 * np.abs(curves - reference).max():.2%}",
            "All sites": f"{seconds:.3g} s",
            "Ratio": f"{seconds / ours:.0f}",
        }

    rows = [row("hamfit", steps(found)[sites], ours)]
    for size, step, duration in settings:
        ground, setup = timed(ground_state, chain.coefficients, size)
        runs = [timed(evolve, *ground, n, size, step, duration, BIAS, 2.0) for n in sites]
        curves, times = zip(*runs, strict=True)
        method = f"TeNPy, bond dimension {size}, step {step} ħ/meV, to {duration} ħ/meV"
        rows.append(row(method, curves, setup + n_sites * np.mean(times)))
    return rows


def longest_fit(n_sites=100):
    rng = np.random.default_rng(n_sites)
    true = rng.uniform(30, 45, n_sites - 1)
    found = mps.solve(heisenberg_chain(true), WINDOW)
    data = foreign.distorted(found.energies, found.weights, rng)
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "chain.csv"), Path(folder, "result")
        rows = [(n, *x) for n, row in enumerate(data.didv, 1) for x in np.c_[data.bias, row]]
        np.savetxt(path, rows, "%.9g", ",", header="site,bias_mV,didv", comments="")
        before = sum(os.times()[2:4])
        memory = run_command([HAMFIT, "fit", path, "--out", out])[1]
        seconds = sum(os.times()[2:4]) - before
        result = hamfit.load(out)
    misses = np.abs(result["J"].value - true)
    return [
        {
            "Sites": n_sites,
            "Status": result.status,
            "Mean error (meV)": f"{misses.mean():.2f}",
            "Within one error": f"{np.mean(misses <= result['J'].error):.0%}",
            "Within two": f"{np.mean(misses <= 2 * result['J'].error):.0%}",
            "CPU time": f"{seconds:.0f} s",
            "Peak memory": f"{memory:,.0f} MB",
        }
    ]
