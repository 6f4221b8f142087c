"""The fast solver beside the paper's compiled recipe, on the paper's experiments.

python -m benchmarks.potentials_qpnn [NAME ...]

Times are CPU seconds from the formula to the network, with every cache emptied first, so both
include their compilation.
"""

import sys
import time

import jax
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.potentials import head, row
from hamfit.fitting import stencils
from hamfit.particles.qpnn.experiments import EXPERIMENTS
from hamfit.particles.qpnn.learn import Method
from hamfit.particles.qpnn.run import learn_experiment, run_experiment


def main(names):
    learn_experiment(EXPERIMENTS["soliton"], Method("adam", epochs=1))
    head(
        "Experiment", "RMSE", "Seconds", "Recipe's RMSE", "Recipe's seconds", "Ratio", "RK4's RMSE"
    )
    for name in names or EXPERIMENTS:
        outcome, cells, seconds = run_experiment(name), [], []
        points = np.meshgrid(*outcome.axes, indexing="ij")
        for method in (Method(), Method("adam", epochs=500)):
            jax.clear_caches()
            stencils._derivatives.cache_clear()
            start = time.process_time()
            learnt = learn_experiment(EXPERIMENTS[name], method)
            seconds.append(time.process_time() - start)
            rmse = np.sqrt(np.mean((learnt(*points) - outcome.truth) ** 2))
            cells += [f"{rmse:.1e}", f"{seconds[-1]:.2f}"]
        baseline = f"{outcome.rmse('rk4'):.1e}" if "rk4" in outcome.potentials else ""
        row(outcome.title, *cells, f"{seconds[1] / seconds[0]:.0f}×", baseline)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
