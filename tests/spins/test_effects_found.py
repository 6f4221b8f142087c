"""Effects that a fit must find unasked, on data from simulators that share no code with it."""

from dataclasses import replace

import numpy as np
import pytest

import hamfit as hf
from benchmarks import foreign
from benchmarks.dense import Junction, System, spectra
from benchmarks.spin_mixed import mixed
from hamfit.spins.fit.discrepancy import variance_model
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.refine import solve_near
from hamfit.spins.fit.symmetrisation import symmetrise

BIAS = np.linspace(-40, 40, 401)
BONDS = np.array([36.0, 42, 33, 39, 37])


def dimer(**junction):
    conditions = {"temperature": 1.2, "modulation": 0.3, "U": 0.3, "dynes": 0.08, "noise": 0.004}
    didv = spectra(System([0.5, 0.5], J=14), BIAS, Junction(**conditions | junction), sites=[0])
    return hf.Spectra(BIAS, np.vstack([didv, np.nan * didv]))


def covers(estimate, truth, errors=3):
    return np.all(np.abs(estimate.value - truth) < errors * estimate.error)


@pytest.mark.parametrize("gaps", [(1.5, 0), (1.35, 1.35)])
def test_a_gap_is_found_and_reported(gaps):
    result = hf.fit(dimer(tip_gap=gaps[0], sample_gap=gaps[1], width=0.3))
    assert result.status == "ok"
    assert covers(result["J"], 14)
    assert result["J"].error < 0.2
    assert covers(result.instrument["superconducting gap"], sum(gaps))
    assert "superconducting gap" in " ".join(result.warnings)


def test_a_stated_gap_needs_no_elastic_channel():
    assert covers(hf.fit(dimer(tip_gap=1.5, U=0), tip_gap=1.5, sample_gap=0)["J"], 14)


def test_states_inside_the_gap_are_left_out():
    data = dimer(tip_gap=1.35, sample_gap=1.35, modulation=0.2)
    shiba = sum(x * np.exp(-0.5 * ((BIAS - at) / 0.2) ** 2) for at, x in ((1.6, 0.4), (-1.6, 0.15)))
    result = hf.fit(replace(data, didv=data.didv + shiba))
    assert result.status == "ok"
    assert covers(result["J"], 14)
    assert "inside the gap" in " ".join(result.warnings)


def test_a_low_spin_step_is_no_gap():
    bias, junction = np.linspace(-10, 10, 401), Junction(0.5, U=0.35, kondo=0.06, noise=0.004)
    data = hf.Spectra(bias, spectra(System([2], D=-1.55, E=0.31), bias, junction), temperature=0.5)
    assert not symmetrise(data).found


def test_the_polarities_give_scattering_and_polarisation_under_pumping():
    bias, iron = np.linspace(-10, 10, 301), {"D": -1.55, "E": 0.31, "g": 2.11}
    tip = {"U": 0.4, "polarisation": (0, 0, -0.3), "pumping": 0.4}
    junction = Junction(0.6, modulation=0.1, kondo=0.05, cutoff=10, noise=0.003, **tip)
    systems = [System([2], field=(0, 0, field), **iron) for field in (3, 7)]
    data = [hf.Spectra(bias, spectra(x, bias, junction), temperature=0.6) for x in systems]
    model = hf.Chain(1, spin=2, **iron | {"D": hf.Free(-1.5)})
    result = hf.fit_jointly(model, data, fields=[3, 7], modulation=0.1).fits[0]
    assert result.status == "ok"
    assert covers(result["D"], -1.55)
    truths = {"potential scattering U": 0.4, "tip polarisation": 0.3, "pumping": 0.4}
    for name, truth in truths.items():
        assert covers(result.instrument[name], truth)
        assert result.instrument[name].error < truth / 2


def test_a_weighted_sum_gives_its_shares():
    bias, system = np.linspace(0, 40, 200), System([0.5] * 3, J=[8, 20])
    each = spectra(system, bias, Junction(2, width=0.2, noise=0.002))
    data = hf.Spectra(bias, [0.75, 0, 0.25] @ each)
    result = hf.fit(hf.Chain(3, J=hf.Free([9, 19])), data, temperature=2, weights=[3, 0, 1])
    assert covers(result["J"], [8, 20])


@pytest.fixture(scope="module")
def chain():
    return foreign.realistic(BONDS, np.random.default_rng(4))


def test_a_foreign_peak_is_found_and_drawn(chain):
    peak = 0.2 * np.ptp(chain.didv, axis=1, keepdims=True) / (1 + ((chain.bias - 30) / 2.5) ** 2)
    result = hf.fit(replace(chain, didv=chain.didv + peak))
    assert result.status == "ok"
    assert covers(result["J"], BONDS)
    assert result.instrument["foreign peak at"].value == pytest.approx(30, abs=0.3)
    drawn = result.rebuilt - hf.simulate(result.model, result.stm.without("foreign")).didv
    assert np.abs(drawn - peak).max() < 0.25 * peak.max()


def test_the_barriers_parabola_is_fitted_and_drawn(chain):
    parabola = 0.8 * np.ptp(chain.didv, axis=1, keepdims=True) * (chain.bias / 100) ** 2
    result = hf.fit(replace(chain, didv=chain.didv + parabola))
    assert result.status == "ok" and covers(result["J"], BONDS)
    drawn = result.rebuilt - hf.simulate(result.model, result.stm.without("barrier")).didv
    assert np.abs(drawn - parabola).max() < 0.25 * parabola.max()


def test_a_broad_peak_is_not_left_to_the_background():
    bias = np.linspace(0, 100, 200)
    data = hf.simulate(hf.Chain(4, 40), hf.STM(bias, width=1.5, noise=0.006))
    peak = 0.2 * np.ptp(data.didv) * np.exp(-0.5 * ((bias - 75) / 4.5) ** 2)
    result = hf.fit(replace(data, didv=data.didv + peak))
    assert result.status == "ok"
    assert result.instrument["foreign peak at"].value == pytest.approx(75, abs=0.3)


def test_a_peak_that_stood_in_for_a_second_neighbour_is_dropped():
    stm = hf.STM(np.linspace(0, 100, 200), width=1, noise=0.002)
    result = hf.fit(hf.simulate(hf.Chain(3, [32, 31], J2=4.4), stm))
    assert covers(result["J2"], 4.4)
    assert not {"foreign", "bias_offset"} & set(result.stm.effects)


def test_an_offset_is_not_told_as_a_peak():
    energies, weights = foreign.levels(np.full(3, 36.0))
    didv = 1 + weights @ foreign.STEPS["pseudo-Voigt"](
        (foreign.BIAS - energies[:, None] - 2.5) / 0.8
    )
    didv += np.random.default_rng(0).normal(0, 0.001, didv.shape)
    effects = hf.fit(hf.Spectra(foreign.BIAS, didv)).stm.effects
    assert "bias_offset" in effects and "foreign" not in effects


def test_a_reversed_lock_in_finds_the_same_vibration(chain):
    step = 0.08 * np.ptp(chain.didv, axis=1, keepdims=True) * (1 + np.tanh((chain.bias - 31) / 3))
    upright, reversed_ = (hf.fit(replace(chain, didv=x * (chain.didv + step))) for x in (1, -1e9))
    assert "foreign" in upright.stm.effects
    assert reversed_["J"].value == pytest.approx(upright["J"].value, abs=1e-3)
    assert reversed_.rebuilt == pytest.approx(-1e9 * upright.rebuilt, rel=1e-3)


def test_a_plain_chain_has_no_such_effect(chain):
    assert not {"foreign", "gap", "bias_offset", "barrier"} & set(hf.fit(chain).stm.effects)


def test_a_later_fit_sees_the_same_points():
    stm = hf.STM(np.linspace(0, 100, 2000), width=2, noise=0.003)
    problem = Problem.of(hf.Chain(4), hf.simulate(hf.Chain(4, BONDS[:3]), stm), "auto")
    first = solve_near(problem, [BONDS[:3]])
    again = solve_near(first.problem, [BONDS[:3]])
    assert np.array_equal(first.state.blocks[0].data.bias, again.state.blocks[0].data.bias)
    assert again.cost == pytest.approx(first.cost, abs=1.5)


def test_slow_noise_is_no_misfit_where_sweeps_show_it():
    data = hf.simulate(hf.Chain(4, BONDS[:3]), hf.STM(np.linspace(0, 100, 200), width=1.5))
    white = np.random.default_rng(0).normal(size=(4, 211))
    slow = np.array([np.convolve(row, np.hanning(12), "valid") for row in white])
    data = replace(data, didv=data.didv + 0.014 * slow / slow.std())
    swept = hf.fit(replace(data, noise=np.full(4, 0.014)))
    assert swept.status == "ok"
    assert covers(swept["J"], BONDS[:3])
    assert "beyond the noise" in hf.fit(data).message


def test_sweeps_say_which_site_is_noisy(chain):
    noise = np.ptp(chain.didv, axis=1) * [0.01, 0.01, 0.05, 0.01, 0.01, np.nan]
    problem = Problem.of(hf.Chain(6), replace(chain, noise=noise), "auto")
    block = solve_near(problem, [BONDS]).state.blocks[0]
    means = variance_model(block.data, block.layout, 5, 38)[0].row_means
    assert np.exp(means[2] - means[0]) == pytest.approx(25, rel=0.2)


def test_a_kondo_resonance_gives_its_width():
    rng, bias = np.random.default_rng(0), np.linspace(-20, 20, 301)
    frota = np.exp(0.5j) * np.sqrt(1.2j / (bias + 1.2j))
    result = hf.fit(hf.Chain(1), hf.Spectra(bias, 2 + frota.real + rng.normal(0, 0.01, 301)))
    assert result.status == "ok"
    assert covers(result["kondo_width"], 2.542 * 1.2)


@pytest.mark.parametrize(
    ("curve", "code"),
    [(0 * BIAS, "resonance"), (np.abs(np.abs(BIAS) - 8) < 3, "resonance_misfit")],
)
def test_other_curves_are_no_resonance(curve, code):
    noisy = curve + np.random.default_rng(0).normal(0, 0.01, len(BIAS))
    checks = hf.fit(hf.Chain(1), hf.Spectra(BIAS, noisy)).checks
    assert code in [check.code for check in checks if not check.passed]


def test_an_offset_leaves_an_odd_chains_elastic_level_alone():
    bias = np.linspace(0, 55, 251)
    stm = hf.STM(bias + 1.2, temperature=4.3, modulation=1, width=0.5, noise=0.002)
    didv = hf.simulate(hf.Chain(5, 22), stm).didv + 0.2
    result = hf.fit(hf.Spectra(bias, didv, temperature=4.3, modulation=1))
    assert covers(result.instrument["outward shift of all steps"], -1.2)
    assert covers(result["J"], 22)
    assert "further in" in " ".join(result.warnings)


def test_the_thermal_peak_of_two_superconductors_is_no_state_in_the_gap():
    found = symmetrise(dimer(tip_gap=1.2, sample_gap=1.2, temperature=4.2)).measured
    assert not any("inside the gap" in x for x in found.warnings)
    assert found.found["gap"].sum() == pytest.approx(2.4, abs=0.15)


def test_a_warm_gap_that_cannot_be_seen_enters_the_errors():
    stm = hf.STM(BIAS, temperature=4.2, modulation=0.5, width=0.3, tip_gap=1.0, noise=0.002)
    data = hf.simulate(hf.Chain(4, [14, 12, 15]), stm)
    seen = np.abs(BIAS) > 3
    result = hf.fit(hf.Spectra(BIAS[seen], data.didv[:, seen], temperature=4.2, modulation=0.5))
    assert covers(result["J"], [14, 12, 15], errors=2.5)


def test_a_peak_beside_a_level_is_not_told_as_two_steps():
    couplings, bias = np.random.default_rng(8).uniform(30, 45, 5), np.linspace(0, 100, 150)
    data = hf.simulate(hf.Chain(6, couplings), hf.STM(bias, width=1.5, noise=0.002, seed=8))
    result = hf.fit(hf.Spectra(bias, data.didv + 0.05 * np.exp(-0.5 * ((bias - 52) / 2.5) ** 2)))
    assert result.instrument["foreign peak at"].value == pytest.approx(52, abs=0.3)
    assert "foreign step at" not in result.instrument


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(186, id="a strong second neighbour in an odd chain"),
        pytest.param(222, id="a step that only the wider fit finds"),
    ],
)
def test_several_faults_at_once(seed):
    bonds, second, data = mixed(seed)
    result = hf.fit(data)
    assert result.status == "ok"
    assert covers(result["J"], bonds)
    assert ("J2" in result.parameters) == bool(second)


def test_a_tall_peak_does_not_mislead_a_search_with_a_free_second_neighbour():
    bonds, _, data = mixed(274)
    result = hf.fit(hf.Chain(data.n_sites, J2=hf.Free(period=1)), data)
    assert result["J"].value == pytest.approx(bonds, abs=0.5)


def test_the_end_of_the_shorter_polarity_leaves_no_step():
    bias = np.linspace(-80, 100, 361)
    didv = np.tanh((np.abs(bias) - 30) / 3) + 0.4 * (bias / 100) ** 3
    even = symmetrise(hf.Spectra(bias, didv[None]))
    assert np.abs(np.diff(even.values[0, even.bias > 60])).max() < 0.003
