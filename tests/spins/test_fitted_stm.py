import json

import numpy as np
import pytest

import hamfit as hf
from benchmarks import foreign
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.rebuild import rebuild
from hamfit.spins.fit.refine import solve_near
from hamfit.spins.stm.effect import Stated
from hamfit.spins.stm.effects import OPTIONAL
from hamfit.spins.stm.fitted import FittedSTM

COUPLINGS = np.array([36.0, 42, 33])


def fitted(**stated):
    data = foreign.realistic(COUPLINGS, np.random.default_rng(3))
    dip = 0.1 * np.ptp(data.didv, axis=1, keepdims=True) * (data.bias < 3.5)
    problem = Problem.of(
        hf.Chain(4), hf.Spectra(data.bias, data.didv - dip), "auto", Stated(**stated)
    )
    state = solve_near(problem, [COUPLINGS]).state
    return hf.Chain(4, state.values), rebuild(state)


@pytest.fixture(scope="module")
def found():
    return fitted()


def test_the_stored_instrument_simulates_the_rebuilt_spectra(found):
    model, seen = found
    stm = FittedSTM.from_dict(json.loads(json.dumps(seen.stm.to_dict())))
    assert hf.simulate(model, stm).didv * 1e12 == pytest.approx(seen.rebuilt * 1e12, abs=1e-4)


def test_the_parts_add_up_and_each_can_be_switched_off(found):
    model, seen = found
    parts = {name: 1e12 * part for name, part in seen.parts.items()}
    assert sum(parts.values()) == pytest.approx(1e12 * seen.rebuilt)
    assert parts["dip"][:, 0].max() < -0.05
    without = 1e12 * hf.simulate(model, seen.stm.without("dip")).didv
    assert without == pytest.approx(1e12 * seen.rebuilt - parts["dip"], abs=1e-4)


def test_estimates_have_errors(found):
    dip = found[1].estimates["zero-bias dip"]
    assert 0.2 < dip.error < 3
    assert 7 < dip.value < 17


def test_a_fit_leaves_out_what_is_switched_off():
    assert "dip" not in fitted(without=("dip",))[1].parts
    with pytest.raises(hf.HamfitError, match=r"no effect 'dips'.*pickup"):
        fitted(without=("dips",))


def test_a_fit_runs_with_every_effect_switched_off():
    data = hf.simulate(hf.Chain(4, COUPLINGS), hf.STM(range(100), width=1.5, noise=0.001))
    result = hf.fit(data, without=OPTIONAL)
    assert result.stm.effects == ()
    assert result["J"].value == pytest.approx(COUPLINGS, abs=0.3)
