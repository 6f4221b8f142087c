"""Atoms and gaps whose simplest reading is wrong, from a simulator that shares no code."""

from dataclasses import replace

import numpy as np
import pytest

import hamfit as hf
from benchmarks.dense import Junction, System, spectra
from hamfit.spins.fit.problem import Placement, Problem
from hamfit.spins.fit.suspected_gap import with_suspected_gap
from hamfit.spins.fit.symmetrisation import symmetrise

FREE = {"D": hf.Free(), "E": hf.Free(), "g": hf.Free()}


def measured(system, reach, temperature, **junction):
    bias, junction = np.linspace(-reach, reach, 401), {"noise": 0.004} | junction
    didv = spectra(system, bias, Junction(temperature, **junction), sites=[0])
    return hf.Spectra(bias, didv, temperature=temperature)


def covers(estimate, truth):
    return np.all(np.abs(estimate.value - truth) < 3 * estimate.error)


@pytest.mark.parametrize(
    ("axial", "gaps", "potential"), [(2.4, (1.35, 1.35), 1.5), (1.4, (0, 1.35), 0.35)]
)
def test_a_sharp_gap_is_found_inside_a_step(axial, gaps, potential):
    junction = {"tip_gap": gaps[0], "sample_gap": gaps[1], "dynes": 0.04, "modulation": 0.04}
    found = symmetrise(measured(System([1], D=axial), 8, 1.2, U=potential, noise=0.002, **junction))
    assert found.found["gap"].sum() == pytest.approx(sum(gaps), abs=0.02)
    assert not found.warnings and not found.is_doubtful


def test_a_wide_modulation_is_no_part_of_the_gap():
    junction = {"tip_gap": 0.9, "dynes": 0.09, "modulation": 0.7, "U": 0.6}
    found = symmetrise(measured(System([0.5, 0.5], J=20), 40, 1.2, **junction)).found
    assert found["gap"].sum() == pytest.approx(0.9, abs=0.15)


def test_a_gap_with_no_elastic_channel_shows_in_the_step():
    data = measured(System([0.5, 0.5], J=14), 40, 1.2, tip_gap=1.5, dynes=0.08, modulation=0.3)
    result = hf.fit(data)
    assert covers(result["J"], 14) and covers(result.instrument["superconducting gap"], 1.5)


def test_a_zeeman_step_is_no_part_of_the_gap():
    junction = {"tip_gap": 1.3, "dynes": 0.05, "modulation": 0.15}
    data = [measured(System([1.5], D=2, field=(0, 0, x)), 10, 0.6, **junction) for x in (0, 3)]
    model, places = hf.Chain(1, spin=1.5, **FREE), [Placement((0,), x) for x in (0, 3)]
    for each in with_suspected_gap(Problem.joint(model, data, places, "auto")).experiments:
        assert each.symmetrised.found["gap"].sum() == pytest.approx(1.3, abs=0.05)


def test_a_lone_pumped_step_is_not_ok_as_a_gap():
    junction = {"U": 0.3, "kondo": 0.045, "pumping": 1.3, "modulation": 0.12, "ternes": True}
    data = measured(System([1], D=-0.7, E=0.13), 15, 1.8, cutoff=20, noise=0.007, **junction)
    result = hf.fit(hf.Chain(1, spin=1, D=hf.Free(-0.7), E=hf.Free()), data)
    assert "gap_or_step" in [check.code for check in result.checks if not check.passed]


def test_a_start_may_give_only_the_sign():
    result = hf.fit(hf.Chain(1, spin=1, D=hf.Free(0.5)), measured(System([1], D=7), 12, 1, U=1))
    assert covers(result["D"], 7)


def test_a_splitting_that_blurred_spectra_hide_is_found():
    data = measured(System([1], D=4.6, E=0.32), 13, 0.5, U=0.7, kondo=0.09, cutoff=20, noise=0.01)
    result = hf.fit(hf.Chain(1, spin=1, D=hf.Free(4.6), E=hf.Free()), data)
    assert result.status == "ok" and covers(result["E"], 0.32) and result["E"].error < 0.03
    assert "tip_field" not in result.message


def test_a_large_tilt_is_found_unasked():
    cos, sin = np.cos(np.radians(65)), np.sin(np.radians(65))
    atom = {"D": -3.0, "E": 0.65, "g": 2.3, "axes": ((cos, 0, -sin), (0, 1, 0), (sin, 0, cos))}
    data = [measured(System([1], field=(0, 0, x), **atom), 8, 0.5, U=0.7) for x in (0, 3, 7)]
    result = hf.fit_jointly(hf.Chain(1, spin=1, **FREE), data, fields=[0, 3, 7])
    assert result.status == "ok"
    assert covers(result["theta"], 65) and covers(result["g"], 2.3)


def test_a_g_factor_that_the_model_does_not_name_is_allowed_for():
    data = measured(System([0.5, 0.5], J=1.2, g=2.25, field=(0, 0, 3.5)), 4, 0.4, U=0.2)
    result = hf.fit(hf.Chain(2, field=3.5), data)
    assert covers(result["J"], 1.2) and covers(result["g"], 2.25)


def test_a_gap_is_found_though_the_lock_in_has_lost_its_zero():
    data = measured(
        System([0.5, 0.5], J=20), 40, 1.2, tip_gap=1.4, dynes=0.1, modulation=0.3, U=0.3
    )
    found = symmetrise(replace(data, didv=data.didv + 0.4)).found
    assert found["gap"].sum() == pytest.approx(1.4, abs=0.1)


def test_a_trimers_weak_anisotropy_is_tried_with_both_signs():
    bias, junction = np.linspace(-18, 18, 401), Junction(0.6, 0.1, U=0.5, kondo=0.01, noise=0.002)
    data = hf.Spectra(
        bias, spectra(System([1] * 3, J=4.3, D=0.19), bias, junction), temperature=0.6
    )
    result = hf.fit(hf.Chain(3, spin=1, J=hf.Free(period=1), D=hf.Free(period=1)), data)
    assert covers(result["D"], 0.19)


def test_a_polarised_tip_is_no_bias_offset():
    atom = System([2.5], D=1.11, E=0.13, g=2.37, field=(0, 0, 4))
    junction = {"U": 0.45, "kondo": 0.04, "pumping": 0.28, "ternes": True, "cutoff": 20}
    data = measured(atom, 14, 1.05, polarisation=(0, 0, 0.41), **junction)
    assert abs(symmetrise(data, tesla=4).offset) < 0.15
