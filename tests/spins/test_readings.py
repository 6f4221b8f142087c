"""The spin as a question, on spectra from the dense simulator."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hamfit as hf
from benchmarks.dense import Junction, System, spectra
from hamfit import Chain, Free
from hamfit.core.progress import silent
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.search import search

BIAS = np.linspace(-10, 10, 201)
IRON = {"D": -1.55, "E": 0.31, "g": 2.11}


def measured(system, bias=BIAS, temperature=0.6, sites=None, **junction):
    junction = Junction(temperature, **{"U": 0.3, "kondo": 0.04, "noise": 0.003} | junction)
    return hf.Spectra(bias, spectra(system, bias, junction, sites), temperature=temperature)


def failed(result):
    return [check.code for check in result.checks if not check.passed]


def test_a_free_spin_is_found_with_its_tilt():
    axes, fields = Rotation.from_euler("Y", 30, degrees=True).as_matrix(), [0, 7]
    data = [measured(System([2], **IRON, axes=axes, field=(0, 0, x)), seed=x) for x in fields]
    model = Chain(1, spin="free", D=Free(), E=Free(), g=Free(), theta=Free())
    result = hf.fit_jointly(model, data, fields=fields)
    assert result.status == "ok", result.message
    for name, value in (IRON | {"theta": 30}).items():
        assert abs(result[name].value[0] - value) < 3 * result[name].error[0] < 0.3 * abs(value)
    stored = result.to_dict()
    assert stored["hamiltonian"]["spin"] == 2
    assert list(stored["spin_probabilities"]) == ["0.5", "1", "1.5", "2", "2.5"]
    assert type(result).from_dict(stored).spin_probabilities[2] > 0.97


def test_a_wrong_spin_is_refused_and_the_right_one_named():
    result = hf.fit(Chain(1, spin=1, D=Free(), E=Free()), measured(System([2], **IRON)))
    assert failed(result)[0] == "other_spin"
    assert "spin 2 with an easy axis (D = -1.5" in result.message


def test_so_is_the_wrong_spin_of_a_chain():
    data = measured(System([1.5] * 3, J=2), kondo=0.01)
    result = hf.fit(Chain(3, J=Free(period=1), spin=1, J2=0, beta=0, D=0), data)
    assert failed(result)[0] == "other_spin"
    assert "spins 3/2 (J = " in result.message


def test_a_forgotten_field_is_named():
    data = measured(System([1], D=4, field=(0, 0, 7)))
    result = hf.fit(Chain(1, spin=1, D=Free(), E=0), data)
    assert result.status == "unreliable"
    assert "`field`" in result.message


def test_one_step_names_both_signs_of_d():
    data = measured(System([2], D=-1.5), kondo=0)
    result = hf.fit(Chain(1, spin=2, D=Free(), E=0), data)
    assert failed(result) == ["equal_readings"]
    for words in ("easy axis (D = -1.", "easy plane (D = 4.", "in a field"):
        assert words in result.message


@pytest.mark.parametrize(("coupling", "name"), [(23, "singlet"), (-23, "triplet")])
def test_one_spectrum_is_a_pair_whose_kondo_peak_gives_the_sign(coupling, name):
    data = measured(System([0.5] * 2, J=coupling), 6 * BIAS, 4.5, [0], U=0, kondo=0.06)
    result = hf.fit(data)
    assert result.status == "ok", result.message
    assert result["J"].value == pytest.approx([coupling], abs=0.5)
    assert name in result.message


def test_compare_shows_a_singlet_beside_a_triplet():
    data = measured(System([0.5] * 2, J=-23), 6 * BIAS, 4.5, [0], U=0, kondo=0.06)
    assert list(hf.compare(data).fits) == [
        f"two spins 1/2 in a {x}" for x in ("triplet", "singlet")
    ]


def test_the_data_may_lack_the_rows_of_skipped_sites():
    data = measured(System([0.5] * 4, J=[36, 41, 33]), 10 * BIAS, 8, [0, 2, 3], kondo=0)
    result = hf.fit(Chain(4), data, skip_sites=2)
    assert result.data.unmeasured_sites == (2,)
    assert result["J"].value == pytest.approx([36, 41, 33], abs=0.7)


def test_one_spectrum_of_unlike_spins_is_a_sum_over_them():
    each = measured(System([0.5, 1], J=3, D=[0, 3]), kondo=0.01)
    data = hf.Spectra(BIAS, [0.7, 0.3] @ each.didv, temperature=0.6)
    result = hf.fit(Chain(2, J=Free(2), spin=[0.5, 1], D=[0, 3]), data)
    assert result.settings["weights"] == "free"
    assert result["J"].value == pytest.approx([3], abs=0.05)


def test_a_kondo_peak_and_its_splitting_give_g():
    fields = [0, 7]
    data = [measured(System([0.5], g=2.2, field=(0, 0, x)), BIAS / 2, U=0) for x in fields]
    result = hf.fit_jointly(Chain(1, g=Free()), data, fields=fields)
    assert result.status == "ok", result.message
    assert abs(result["g"].value[0] - 2.2) < 3 * result["g"].error[0] < 0.3


def test_a_rough_start_chooses_the_sign_of_d():
    problem = Problem.of(Chain(1, spin=2, D=Free(-1)), measured(System([2], D=-1.5)), "auto")
    minima = search(problem.unknowns, problem.experiments, [], silent)
    assert [x.values[0] for x in minima] == pytest.approx([-1.5], abs=0.05)
