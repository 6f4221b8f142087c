"""The true spread of J that `pool` finds in real fits of simulated chains."""

import numpy as np

import hamfit as hf
from benchmarks import foreign
from benchmarks.spin_accuracy import SEED, each


def _fitted(spread_and_seed):
    spread, seed = spread_and_seed
    rng = np.random.default_rng([SEED, seed])
    bonds = rng.normal(38, spread, rng.choice([3, 5]))
    return bonds, hf.fit(foreign.realistic(bonds, rng))


def spreads(count=20):
    rows = []
    for spread in (0, 1, 3):
        bonds, fits = zip(*each(_fitted, [(spread, seed) for seed in range(count)]), strict=True)
        found = hf.pool(fits)
        rows.append(
            {
                "True spread": f"{np.concatenate(bonds).std(ddof=1):.2f}",
                "Chains": found.n_chains,
                "Scatter of the fits": f"{found.scatter:.2f}",
                "Typical error": f"{found.typical_error:.2f}",
                "Spread found": f"{found.spread.value:.2f}",
                "Its 95% interval": "{:.2f} to {:.2f}".format(*found.spread_interval),
            }
        )
    return rows
