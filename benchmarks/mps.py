"""The MPS solver's accuracy, its cost against length, and TeNPy's time evolution beside it.

Name parts to run only those: `python -m benchmarks.mps accuracy length tenpy`.
"""

import sys
from dataclasses import replace
from importlib.util import find_spec
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from hamfit.spins import exact, mps
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain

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
    start = process_time()
    return function(*arguments, **options), process_time() - start


def accuracy():
    print("| Chain | Reference | Setting | Map error | Slope error | Error bars off by |")
    print("| --- | --- | --- | --- | --- | --- |")
    for n_sites, spin, mean in [
        (20, 0.5, 38),
        (19, 0.5, 38),
        (12, 1, 18),
        (36, 0.5, 38),
        (20, 1, 18),
    ]:
        chain = heisenberg_chain(couplings(n_sites, mean), spin)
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
            print(
                f"| {n_sites} sites, S = {spin:g} | {name} | {setting} | {error:.2%} "
                f"| {np.linalg.norm(slopes - true) / np.linalg.norm(true):.1%} "
                f"| {np.abs(bars[0] / bars[1] - 1).max():.1%} |"
            )


def length():
    print("| Sites | Solver | Poles | First call | Warm call | Slopes | Rough, first call |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for n_sites in (24, 25, 50, 100):
        chain, warm = heisenberg_chain(couplings(n_sites)), mps.WarmStart()
        first = timed(mps.solve, chain, WINDOW, warm=warm)[1]
        moved = heisenberg_chain(chain.coefficients + 0.3 * np.cos(np.arange(n_sites - 1)))
        found, again = timed(mps.solve, moved, WINDOW, warm=warm)
        rough = timed(mps.solve, chain, WINDOW, tolerance=mps.ROUGH)[1]
        print(
            f"| {n_sites} | {found.solver} | {len(found.energies)} | {first:.2f} s "
            f"| {again:.2f} s | {timed(found.slopes)[1]:.2f} s | {rough:.2f} s |"
        )


def tenpy():
    if not find_spec("tenpy"):
        print("TeNPy is not installed; skipped.")
        return
    from benchmarks.mps_tenpy import evolve, ground_state

    chain, sites = heisenberg_chain(couplings(24)), [3, 12]
    reference = steps(mps.solve(chain, WINDOW, tolerance=0.001))[sites]
    found, ours = timed(mps.solve, chain, WINDOW)
    print("| Method, 24 sites | Map error on two sites | All sites | Ratio |")
    print("| --- | --- | --- | --- |")
    error = 4 * np.abs(steps(found)[sites] - reference).max()
    print(f"| hamfit | {error:.2%} | {ours:.2f} s | 1 |")
    for size, step, duration in [(16, 0.01, 0.7), (24, 0.005, 0.9), (32, 0.004, 1.2)]:
        ground, setup = timed(ground_state, chain.coefficients, size)
        runs = [timed(evolve, *ground, n, size, step, duration, BIAS, 2.0) for n in sites]
        error = 4 * np.abs([curve for curve, _ in runs] - reference).max()
        total = setup + chain.n_sites * np.mean([time for _, time in runs])
        print(
            f"| TeNPy, bond dimension {size}, step {step} ħ/meV, to {duration} ħ/meV "
            f"| {error:.2%} | {total:.0f} s (scaled from two sites) | {total / ours:.0f} |"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, length, tenpy)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
