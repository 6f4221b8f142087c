"""Systems that an open S = 1/2 chain imitates must not come out ok."""

from dataclasses import replace

import numpy as np
import pytest

import hamfit as hf

STM = hf.STM(np.linspace(0, 100, 150), temperature=4.5, width=1, noise=0.002)


@pytest.mark.parametrize("method", ["fit", "network"])
def test_a_chain_of_spins_one_is_named(method):
    result = hf.fit(hf.simulate(hf.Chain(4, 18, spin=1), STM), method=method)
    assert result.status == "unreliable"
    assert "spin = 1" in result.message


def test_a_ring_is_named():
    result = hf.fit(hf.simulate(hf.Chain(6, 38, ring=True), STM))
    assert result.status == "unreliable"
    assert "ring = true" in result.message


@pytest.mark.parametrize("second", [-6, 4])
def test_a_second_neighbour_is_fitted_and_named(second):
    result = hf.fit(hf.simulate(hf.Chain(8, 38, J2=second), STM))
    assert result.status == "ok"
    assert "second neighbour" in result.message
    assert result["J2"].value[0] == pytest.approx(second, abs=3 * result["J2"].error[0])


def test_no_model_is_chosen_for_a_chain_of_other_spins():
    assert hf.compare(hf.simulate(hf.Chain(6, 18, spin=1), STM)).status == "unreliable"


def test_no_model_is_chosen_for_sites_out_of_order():
    data = hf.simulate(hf.Chain(6, 38), STM)
    assert hf.compare(replace(data, didv=data.didv[[0, 5, 1, 2, 3, 4]])).status == "unreliable"


def test_a_chain_measured_without_its_last_two_sites_is_not_ok():
    for couplings in [44, 31, 42, 33, 40], [31, 44, 32, 43, 35], [38] * 7:
        data = hf.simulate(hf.Chain(len(couplings) + 1, couplings), STM)
        assert hf.fit(replace(data, didv=data.didv[:-2])).status == "unreliable"
