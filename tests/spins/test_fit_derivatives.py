import numpy as np
import pytest

import hamfit as hf
from benchmarks import foreign
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.stages import detailed_state, rough_blocks, rough_state
from hamfit.spins.model.unknowns import Unknowns


def test_gradient_of_the_full_model_matches_differences():
    rng, couplings = np.random.default_rng(0), np.array([36.0, 42, 33, 39])
    unknowns = Unknowns(hf.Chain(5))
    data = foreign.realistic(couplings, rng).within(70)
    experiment = Experiment.of(unknowns.model, data, unknowns.coefficients, "auto")
    rough = rough_state(unknowns, rough_blocks(unknowns, [experiment], 38.0), couplings)
    start = detailed_state(rough.descended(0.1, 10))
    start.learn(1.0)

    def at(x):
        return State(start.coordinates, start.blocks, x)

    state = at(start.x + rng.normal(0, 0.02, len(start.x)))
    gradient = state.normal_equations()[0]
    steps = 1e-6 * np.eye(len(gradient))
    differences = [(at(state.x + step).cost - at(state.x - step).cost) / 2e-6 for step in steps]
    assert gradient == pytest.approx(differences, rel=1e-3, abs=0.02)
