import numpy as np
import pytest

import hamfit as hf
from benchmarks import foreign, spin_accuracy

COUPLINGS = np.array([41.0, 33, 38, 36, 43])


@pytest.fixture(scope="module")
def data():
    return foreign.realistic(COUPLINGS, np.random.default_rng(3))


@pytest.fixture(scope="module")
def result(data):
    return hf.fit(data)


def couplings(bias, didv, **options):
    return hf.fit(hf.Spectra(bias, didv), **options)["J"].value


def test_recovers_couplings_and_gap(result):
    assert result.status == "ok"
    assert result.unequal_bonds
    assert result["J"].value == pytest.approx(COUPLINGS, abs=1)
    assert abs(result["gap"].value - foreign.levels(COUPLINGS)[0].min()) < 3 * result["gap"].error
    assert np.abs(result.rebuilt - result.data.didv).mean() < 0.02 * np.ptp(result.data.didv)


def test_errors_cover_the_truth_on_line_shapes_the_fit_lacks():
    rng, scores = np.random.default_rng(11), []
    for index in range(24):
        truth = rng.uniform(30, 45, 3 + index % 4)
        result = hf.fit((foreign.harsh if index % 2 else foreign.realistic)(truth, rng))
        assert result.status == "ok"
        scores.extend(np.abs(result["J"].value - truth) / result["J"].error)
    assert 0.55 < np.mean(np.array(scores) < 1) < 0.88
    assert np.mean(np.array(scores) < 2) > 0.88


@pytest.mark.parametrize(
    "truth",
    [[38], [35, 42], [39, 36, 9, 40, 34], [20, 42, 15, 39, 19, 39, 21], [40, 18, 41, 22, 37]],
)
def test_short_weakly_linked_and_dimerised_chains(truth):
    result = hf.fit(foreign.realistic(np.array(truth, float), np.random.default_rng(5)))
    assert result.status == "ok"
    assert np.all(np.abs(result["J"].value - truth) < 4 * result["J"].error)
    assert result["J"].value == pytest.approx(truth, abs=2.5)


def test_a_uniform_chain_is_called_uniform():
    result = hf.fit(foreign.realistic(np.full(5, 37.0), np.random.default_rng(2)))
    assert result.unequal_bonds is False
    assert "uniform" in result.message


def test_clean_spectra_give_the_couplings_almost_exactly():
    stm = hf.STM(np.linspace(0, 120, 300), temperature=4.5, modulation=1, width=0.3)
    data = hf.simulate(hf.Chain(6, COUPLINGS), stm)
    for stated in ({}, {"temperature": 4.5, "modulation": 1}):
        assert hf.fit(data, **stated)["J"].value == pytest.approx(COUPLINGS, abs=0.03)


def test_units_sign_and_direction_do_not_matter(data, result):
    v, y, expected = data.bias, data.didv, pytest.approx(result["J"].value, abs=0.1)
    assert couplings(0.1 * v, y) / 0.1 == expected
    assert couplings(v, y[::-1])[::-1] == expected
    assert couplings(v, -1e12 * y) == expected
    assert couplings(-v, y) == expected
    assert couplings(v, y * np.array([1, 1, -50, 1, 1, 1])[:, None]) == expected


def test_both_polarities_with_asymmetry_and_offset():
    bias = np.linspace(-100, 100, 801)
    even = hf.simulate(hf.Chain(6, COUPLINGS), hf.STM(bias - 1.3, width=1.5, noise=0.002)).didv
    result = hf.fit(hf.Spectra(bias, 0.2 + even * np.where(bias > 1.3, 1.15, 0.85) + 2e-4 * bias))
    assert result.instrument["bias offset"].value == pytest.approx(1.3, abs=0.1)
    assert result["J"].value == pytest.approx(COUPLINGS, abs=0.2)
    assert result.map_error < 0.012


def test_gaps_spikes_and_a_skipped_site(data):
    didv = data.didv.copy()
    didv[0, 60:75], didv[4, 150:], didv[1, 33] = np.nan, np.nan, 3 * didv.max()
    result = hf.fit(hf.Spectra(data.bias, didv), skip_sites=[3])
    assert result.status == "ok"
    assert np.all(np.abs(result["J"].value - COUPLINGS) < 3 * result["J"].error)
    assert np.isnan(result.rebuilt[2]).all()
    assert "Site 3 is skipped" in " ".join(result.warnings)
    assert "spike" in " ".join(result.warnings)


@pytest.mark.parametrize("n_sites", [2, 6])
@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("power", [0, 1, 2])
def test_featureless_spectra_are_never_ok(power, noise, n_sites):
    bias = np.linspace(0, 100, 200)
    didv = 1 + (bias / 100) ** power + np.random.default_rng(0).normal(0, noise, (n_sites, 200))
    if power == noise == 0:
        with pytest.raises(hf.HamfitError, match="flat line"):
            hf.fit(hf.Spectra(bias, didv))
    else:
        assert hf.fit(hf.Spectra(bias, didv)).status == "unreliable"


def test_sites_in_the_wrong_order_are_not_ok():
    data = foreign.realistic(np.array([40.0, 35, 39, 33, 41, 37, 38]), np.random.default_rng(1))
    assert hf.fit(hf.Spectra(data.bias, data.didv[[0, 6, 7, 1, 2, 3, 4, 5]])).status == "unreliable"


def test_a_window_that_ends_after_the_first_step_does_not_fix_the_couplings():
    data = foreign.realistic(np.array([36.0, 41, 38]), np.random.default_rng(4))
    result = hf.fit(data, max_bias=18)
    assert result.status == "unreliable"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_bias": 2}, "Raise `max_bias`"),
        ({"skip_sites": [9]}, "site 9"),
        ({"temperature": -3}, "temperature"),
        ({"method": "guess"}, "fit or network"),
    ],
)
def test_bad_options_are_named(data, options, cause):
    with pytest.raises(hf.HamfitError, match=cause):
        hf.fit(data, **options)


def test_the_network_is_shown_beside_the_fit_and_can_stand_alone(data, result):
    alone = hf.fit(data, method="network")
    assert alone["J"].value == pytest.approx(result.network.value)
    assert alone["J"].value == pytest.approx(COUPLINGS, abs=3)


@pytest.mark.parametrize("name", ["ChainH_L6_SYM.csv", "ChainIH_L10_SYM.csv"])
def test_measured_chains(shared_data, name):
    result = hf.fit(hf.read(shared_data / "stm-chains" / name))
    assert result.status == "ok"
    assert spin_accuracy.paper_map_error(result) < 0.025
    assert result["gap"].value == pytest.approx(spin_accuracy.measured_files()[name], abs=0.7)


def test_a_long_chains_smeared_gap_is_not_cut_out_as_a_dip(shared_data):
    result = hf.fit(hf.read(shared_data / "stm-chains" / "ChainIH_L16_SYM.csv"), max_bias=50)
    assert result.status == "ok"
    assert "zero-bias" not in " ".join(result.warnings)


def test_a_published_map(shared_data):
    maps = np.load(shared_data / "stm-chains" / "published-maps.npz")
    found = couplings(maps["bias_mev"], maps["didv"][40])
    assert np.abs(found - maps["couplings_mev"][40]).mean() < 0.03
