"""Least squares on ideal maps of long chains: the bias and the time that the solver adds to a fit.

Name lengths to run only those: `python -m benchmarks.mps_fit 24 25 50`.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.mps import WINDOW, jacobian, steps
from hamfit.fitting.least_squares import minimise
from hamfit.spins import mps
from hamfit.spins.hamiltonian import heisenberg_chain

NOISE = 0.002


class Point:
    def __init__(self, excitations, target):
        self.excitations = excitations
        self.residuals = (steps(excitations) - target).ravel() / NOISE
        self.cost = self.residuals @ self.residuals / 2

    def normal_equations(self):
        slopes = jacobian(self.excitations) / NOISE
        return slopes @ self.residuals, slopes @ slopes.T


def ideal_map(couplings):
    return steps(mps.solve(heisenberg_chain(couplings), WINDOW, tolerance=0.003))


def descend(target, start, tolerance):
    warm = mps.WarmStart()

    def evaluate(x):
        return Point(mps.solve(heisenberg_chain(x), WINDOW, warm=warm, tolerance=tolerance), target)

    return minimise(evaluate, start, max_step=3.0, tolerance=0.05).x


def main(lengths):
    print(
        "| Sites | Mean error after the rough stage | Mean error | Largest | Time | Peak memory |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    for n_sites in lengths:
        true = np.random.default_rng(n_sites).uniform(30, 45, n_sites - 1)
        with ProcessPoolExecutor(1) as pool:  # So that its memory is not counted.
            target = pool.submit(ideal_map, true).result()
        start = process_time()
        rough = descend(target, np.full(n_sites - 1, 37.5), mps.ROUGH)
        errors = np.abs(descend(target, rough, mps.TOLERANCE) - true)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"| {n_sites} | {np.abs(rough - true).mean():.3f} meV | {errors.mean():.3f} meV "
            f"| {errors.max():.3f} meV | {process_time() - start:.0f} s | {memory:.1f} GB |"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main([int(word) for word in sys.argv[1:]] or [24, 25, 50])
