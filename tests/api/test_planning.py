import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hamfit as hf
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.planning.knowledge import freed

CHAIN = hf.Chain(4, J=[36, 41, 33])
STM = hf.STM(np.linspace(0, 55, 111), width=1.5, noise=0.003)


@pytest.fixture(scope="module")
def short():
    return hf.fit(hf.simulate(CHAIN, STM))


def measured(proposal):
    bias = np.linspace(0, proposal.max_bias_mv, len(STM.bias))
    data = hf.simulate(CHAIN.replace(field=proposal.field_t), replace(STM, bias=bias, seed=1))
    return data.skipping(set(range(1, 5)) - set(proposal.sites))


def test_the_expected_errors_are_those_of_a_real_fit_and_beat_a_repeat(short):
    best, *others = hf.plan(short).proposals
    expected = np.array(list(best.expected_errors.values()))
    real = hf.fit_jointly([short.data, measured(best)])["J"].error
    np.testing.assert_allclose(expected, real, rtol=0.3)
    (repeat,) = (x for x in others if x.is_repeat)
    assert best.max_bias_mv > repeat.max_bias_mv == 55
    assert (real < list(repeat.expected_errors.values())).all()


def test_before_measuring_they_are_those_of_the_first_fit():
    plan = hf.plan(CHAIN, STM, max_field=0)
    best = plan.proposals[0]
    real = hf.fit(measured(best))["J"].error
    np.testing.assert_allclose(list(best.expected_errors.values()), real, rtol=0.3)
    assert np.isnan(list(plan.errors.values())).all()


def test_the_limits_hold(short):
    proposals = hf.plan(short, max_bias=70, max_sites=2, max_field=0).proposals
    assert {(len(x.sites), x.field_t) for x in proposals} == {(2, 0)}
    assert max(x.max_bias_mv for x in proposals) == 70


def test_a_colder_run_is_weighed_where_the_temperature_sets_the_width():
    stm = hf.STM(np.linspace(0, 12, 81), temperature=4, noise=0.003)
    best = hf.plan(hf.Chain(2, J=6), stm, max_field=0, min_temperature=1).proposals[0]
    assert best.temperature_k == 1


def test_an_atom_with_g_free_gets_a_field_which_also_tells_its_rivals_apart():
    stm = hf.STM(np.linspace(0, 8, 81), temperature=1, noise=0.004)
    data = replace(hf.simulate(hf.Chain(1, spin=1, D=4), stm), temperature=1)
    result = hf.fit(hf.Chain(1, spin=1, D=hf.Free(), E=0, g=hf.Free()), data)
    best, *others = hf.plan(result, max_field=7).proposals
    (repeat,) = (x for x in others if x.is_repeat)
    assert np.linalg.norm(best.field_t) == 7
    assert best.expected_errors["g"] < 0.3
    assert np.isnan(repeat.expected_errors["g"])
    assert min(repeat.separations.values()) < 2 < 4 < min(best.separations.values())


def test_a_measurement_that_fixes_every_parameter_comes_first():
    atom = hf.Chain(1, spin=1, D=4, E=0.5, g=2.1)
    stm = hf.STM(np.linspace(0, 8, 101), temperature=1, noise=0.005)
    assert hf.plan(atom, stm, field_axes="y").proposals[0].field_t == (0, 5, 0)


def test_a_fit_that_the_data_do_not_fix_advises_the_best_measurement():
    result = hf.fit(hf.simulate(CHAIN, replace(STM, bias=np.linspace(0, 35, 71))))
    assert result.status == "unreliable"
    assert re.search(r"Measure sites 1–4 up to ([6-9]\d|1\d\d) mV", result.message)


def test_a_stored_result_keeps_its_ties_and_what_was_stated():
    model = hf.Chain(5, J=hf.Free(period=2), J2=0)
    result = hf.fit(model, hf.simulate(hf.Chain(5, [30, 40, 30, 40]), STM))
    again, values = freed(type(result).from_dict(result.to_dict()))
    assert Unknowns(again).labels == result.labels
    assert again.states("J2")
    np.testing.assert_allclose(values, [30, 40], atol=1.5)


@pytest.mark.parametrize("kind", ["spin_fit", "joint_fit", "model_comparison"])
def test_results_of_format_1_can_be_planned_from(kind):
    plan = hf.plan(hf.load(Path(__file__).with_name("format_1") / f"{kind}.json"), max_field=0)
    (repeat,) = (x for x in plan.proposals if x.is_repeat)
    assert all(0 < error < plan.errors[x] for x, error in repeat.expected_errors.items())


def test_a_plan_from_a_misfit_is_unreliable(short):
    plan = hf.plan(replace(short, status="unreliable", message="It misfits."), max_bias=55)
    assert (plan.status, "It misfits." in plan.message) == ("unreliable", True)


@pytest.mark.parametrize(
    ("known", "limits", "cause"),
    [
        (hf.Chain(4), {}, "give J a value"),
        (CHAIN, {"max_bias": -1}, "max_bias"),
        (CHAIN, {"max_sites": 1.5}, "whole number"),
        (CHAIN, {"field_axes": "up"}, "x, y and z"),
        (CHAIN, {"min_temperature": 1}, "present temperature"),
        ("chain.csv", {}, "result of a spin fit"),
    ],
)
def test_refusals_name_the_cause(known, limits, cause):
    with pytest.raises(hf.HamfitError, match=cause):
        hf.plan(known, STM, **limits)
