"""Errors allow for what the model does not name."""

import numpy as np
import pytest

import hamfit as hf
from benchmarks import foreign, spin_drift, spin_repeats
from benchmarks.dense import Junction, System, spectra

BIAS = np.linspace(0, 100, 120)
QUIET = hf.STM(BIAS, temperature=4.5, width=1, noise=0.001)
BONDS = np.array([41.0, 35, 39, 31, 38])


@pytest.mark.parametrize(("second", "method"), [(-6, "fit"), (4, "fit"), (5, "network")])
def test_a_clear_second_neighbour_is_fitted_and_named(second, method):
    result = hf.fit(hf.simulate(hf.Chain(6, BONDS, J2=second), QUIET), method=method)
    assert result.status == "ok"
    assert "second neighbour" in result.message
    assert np.all(np.abs(result["J2"].value - second) < 3 * result["J2"].error)
    assert np.all(np.abs(result["J"].value - BONDS) < 3 * result["J"].error)
    assert result.covariance.shape == (5, 5)


def test_errors_cover_a_second_neighbour_too_weak_to_be_seen():
    rng, scores, stated = np.random.default_rng(0), [], []
    for second in (2.0, -2.0, 3.0, -3.0):
        data = foreign.measured(hf.Chain(4, BONDS[:3], J2=second), rng)
        for found, model in ((scores, hf.Chain(4)), (stated, hf.Chain(4, J2=0))):
            couplings = hf.fit(model, data)["J"]
            found.extend(np.abs(couplings.value - BONDS[:3]) / couplings.error)
    assert max(scores) < 3 < max(stated)


def test_a_term_that_is_written_out_gets_no_allowance():
    data = foreign.realistic(BONDS, np.random.default_rng(3))
    default, stated = hf.fit(data), hf.fit(hf.Chain(6, J2=0), data)
    assert (set(default.unnamed), stated.unnamed) == ({"J2"}, {})
    errors = np.array(default.to_dict()["model_errors_mev"])
    assert np.hypot(stated["J"].error, errors) == pytest.approx(default["J"].error, rel=0.05)
    assert errors.min() > 0


def test_a_second_neighbour_does_not_make_a_uniform_chain_unequal():
    data = foreign.measured(hf.Chain(6, 38, J2=3), np.random.default_rng(1))
    assert hf.fit(hf.Chain(6, J2=0), data).unequal_bonds
    assert hf.fit(data).unequal_bonds is False


def test_upper_steps_that_fade_widen_the_errors():
    def model_error(gain):
        data = spin_drift.spectra(4, np.random.default_rng(0), gain=gain)
        return hf.fit(hf.Chain(4, J2=0), data).coupling_model_errors.mean()

    assert model_error(0) < 0.3
    assert model_error(-0.3) > 1


def test_measured_bonds_agree_between_lengths(shared_data):
    short, long = (hf.fit(spin_repeats.lined_up("H", length))["J"] for length in (4, 8))
    assert np.all(
        np.abs(short.value - long.value[-3:]) < 2 * np.hypot(short.error, long.error[-3:])
    )
    assert np.median(long.error) < 2.2


def test_an_anisotropy_that_splits_the_steps_is_not_taken_for_other_terms():
    bias, conditions = np.linspace(-45, 45, 301), {"temperature": 1.2, "modulation": 0.4}
    junction = Junction(**conditions, U=0.2, kondo=0.03, noise=0.004)
    didv = spectra(System([1] * 3, J=[9.3, 9.1], D=1.15), bias, junction)
    result = hf.fit(hf.Chain(3, spin=1), hf.Spectra(bias, didv), **conditions)
    assert result.status == "ok"
    assert set(result.parameters) == {"J", "D", "gap"}
    assert result["D"].value == pytest.approx(1.15, abs=0.1)
