"""The fast solver beside the paper's compiled recipe, on the paper's experiments.

Times are CPU seconds from the formula to the network, with every cache emptied first, so both
include their compilation.
"""

import time

import jax
import numpy as np

from hamfit.fitting import stencils
from hamfit.papers.qpnn.experiments import EXPERIMENTS
from hamfit.papers.qpnn.learn import Method
from hamfit.papers.qpnn.run import learn_experiment, run_experiment


def experiments(names=tuple(EXPERIMENTS), epochs=500):
    learn_experiment(EXPERIMENTS["soliton"], Method("adam", epochs=1))
    rows = []
    for name in names:
        outcome = run_experiment(name)
        rmse, ours = _learnt(outcome, Method())
        recipes_rmse, theirs = _learnt(outcome, Method("adam", epochs))
        rows.append(
            {
                "Experiment": outcome.title,
                "RMSE": f"{rmse:.1e}",
                "Seconds": f"{ours:.2f}",
                "Recipe's RMSE": f"{recipes_rmse:.1e}",
                "Recipe's seconds": f"{theirs:.2f}",
                "Ratio": f"{theirs / ours:.0f}×",
                "RK4's RMSE": f"{outcome.rmse('rk4'):.1e}" if "rk4" in outcome.potentials else "",
            }
        )
    return rows


def _learnt(outcome, method):
    jax.clear_caches()
    stencils._derivatives.cache_clear()
    start = time.process_time()
    learnt = learn_experiment(EXPERIMENTS[outcome.name], method)
    seconds = time.process_time() - start
    miss = learnt(*np.meshgrid(*outcome.axes, indexing="ij")) - outcome.truth
    return np.sqrt(np.nanmean(miss**2)), seconds
