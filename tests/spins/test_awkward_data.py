"""Measurements that are sound but awkward: tall zero-bias features, lopsided ranges, much noise."""

import numpy as np
import pytest
from scipy.special import erf

import hamfit as hf
from benchmarks import foreign
from hamfit.api.recipes.spins import SpinRecipe
from hamfit.core.progress import silent
from hamfit.spins.fit.symmetrisation import symmetrise

BOTH = np.linspace(-100, 100, 301)
CHAIN = [36, 41, 33, 39, 37]


def measured(couplings, bias, *, offset=0.0, background=0.0, noise=0.01, seed=0):
    """Steps that add up to one at each site."""
    energies, weights = foreign.levels(np.array(couplings, dtype=float))[:2]
    weights = np.where(energies > 1e-6, weights, 0)
    steps = sum(np.tanh((sign * (bias - offset) - energies[:, None]) / 2.5) for sign in (1, -1))
    didv = 2 + weights @ steps / (2 * weights.sum(axis=1).max()) + background
    return hf.Spectra(bias, didv + noise * np.random.default_rng(seed).normal(size=didv.shape))


@pytest.mark.parametrize(
    ("truth", "background"),
    [
        ([38], -0.8 / (1 + (BOTH / 3) ** 2)),
        (CHAIN, -0.8 / (1 + (BOTH / 4) ** 2)),
        (CHAIN, -1.6 * np.exp(-((BOTH / 6) ** 2))),
        (CHAIN, 2 * np.sqrt(3j / (BOTH + 3j)).real),
    ],
)
def test_a_tall_zero_bias_feature_is_not_taken_for_the_chains_own(truth, background):
    result = hf.fit(measured(truth, BOTH, background=background))
    assert result.status == "ok"
    assert result["J"].value == pytest.approx(truth, abs=1)
    assert "zero-bias" in " ".join(result.warnings)


def test_the_low_step_of_a_weak_link_is_kept():
    result = hf.fit(measured([35, 44, 4], BOTH))
    assert result["J"].value == pytest.approx([35, 44, 4], abs=1)
    assert "zero-bias" not in " ".join(result.warnings)


@pytest.mark.parametrize("truth", [[38], [36, 41], [36, 41, 38]])
def test_a_lopsided_range_invents_no_offset(truth):
    for seed, shorter in enumerate(range(12, 50, 3)):
        data = measured(truth, np.linspace(-shorter, 100, 200), seed=seed)
        assert abs(symmetrise(data).offset) < 0.3


@pytest.mark.parametrize(("shorter", "offset"), [(100, 15), (100, -3), (30, 2), (18, -2)])
def test_an_offset_is_found_from_a_step_on_both_polarities(shorter, offset):
    data = measured(CHAIN, np.linspace(-shorter, 100, 300), offset=offset, noise=0.003)
    assert symmetrise(data).offset == pytest.approx(offset, abs=0.2)


def test_an_offset_that_cannot_be_measured_is_named():
    assert "bias offset" in " ".join(
        symmetrise(measured([38], np.linspace(-15, 100, 200))).warnings
    )


def test_the_scatter_of_much_noise_is_no_misfit():
    for seed in range(8):
        result = hf.fit(measured([36, 41], np.linspace(0, 100, 200), noise=0.07, seed=seed))
        assert "beyond the noise" not in result.message


def test_refusals_name_the_option_that_helps():
    with pytest.raises(hf.HamfitError, match="`skip_sites`"):
        hf.fit(measured([38], BOTH), skip_sites=[1, 2])
    with pytest.raises(hf.HamfitError, match=r"101 sites.*`sites`"):
        SpinRecipe().solve(hf.Spectra(BOTH, np.ones((101, 1)) * BOTH), silent)


@pytest.mark.parametrize("numbers", [[3], [5, 6]])
def test_a_few_measured_sites_keep_their_numbers_in_a_chain_of_stated_length(tmp_path, numbers):
    rows = (f"{site},{bias},{bias**2 + site}" for site in numbers for bias in range(40))
    (tmp_path / "few.csv").write_text("\n".join(["site,bias_meV,didv", *rows]))
    data = hf.read(tmp_path / "few.csv", sites=6)
    assert set(range(1, 7)) - set(data.unmeasured_sites) == set(numbers)


def test_a_joint_fit_also_leaves_a_tall_dip_out():
    dip = -0.8 / (1 + (BOTH / 4) ** 2)
    data = [measured(CHAIN, BOTH, background=dip, seed=seed) for seed in (0, 1)]
    assert hf.fit_jointly(hf.Chain(6), data)["J"].value == pytest.approx(CHAIN, abs=1)


def test_a_comparison_also_leaves_a_tall_dip_out():
    result = hf.compare(measured(CHAIN, BOTH, background=-0.8 / (1 + (BOTH / 4) ** 2)))
    assert result["J"].value == pytest.approx(CHAIN, abs=1.5)


def test_a_large_offset_on_one_polarity_is_learnt():
    data = foreign.realistic(np.array(CHAIN, dtype=float), np.random.default_rng(1))
    result = hf.fit(hf.Spectra(data.bias + 3, data.didv))
    assert result["J"].value == pytest.approx(CHAIN, abs=1.2)


@pytest.mark.parametrize("n_sites", [6, 9])
def test_steps_sharper_than_the_grid_get_errors_that_cover(n_sites):
    couplings = np.random.default_rng(n_sites).uniform(30, 45, n_sites - 1)
    result = hf.fit(hf.simulate(hf.Chain(n_sites, couplings), hf.STM(np.linspace(0, 110, 201))))
    assert result.status == "ok"
    assert np.all(np.abs(result["J"].value - couplings) < 3 * result["J"].error)
    assert result["J"].error.max() < 0.5


def test_a_vibration_does_not_make_a_dimer_ferromagnetic():
    vibration = 0.1 * np.tanh((np.abs(BOTH) - 15) / 2)
    result = hf.fit(measured([40], BOTH, background=vibration))
    assert result["J"].value[0] == pytest.approx(40, abs=1)
    assert "singlet" in result.message


@pytest.mark.parametrize("truth", [[40], [38, 38, 38]])
def test_a_short_chain_allows_for_an_offset_on_one_polarity(truth):
    result = hf.fit(measured(truth, np.linspace(0, 100, 200), offset=1, noise=0.003))
    assert np.all(np.abs(result["J"].value - truth) < 2.5 * result["J"].error)


def test_one_step_does_not_fix_three_bonds():
    result = hf.fit(measured([35, 43, 34.5], np.linspace(-34.5, 34.5, 200)))
    assert result.status == "unreliable"


def test_a_steep_background_is_no_fault():
    bias = np.linspace(0, 100, 200)
    result = hf.fit(measured(CHAIN, bias, background=0.06 * bias))
    assert result.status == "ok"
    assert np.all(np.abs(result["J"].value - CHAIN) < 3 * result["J"].error)


@pytest.mark.parametrize("n_sites", [2, 3, 5])
@pytest.mark.parametrize(
    "curve", [lambda u: u**3, lambda u: -np.exp(-3 * u), lambda u: np.sin(3 * u)]
)
def test_smooth_curves_are_not_taken_for_wide_steps(curve, n_sites):
    bias, rng = np.linspace(0, 100, 200), np.random.default_rng(n_sites)
    didv = curve(bias / 100) * rng.uniform(0.7, 1.3, (n_sites, 1))
    assert hf.fit(hf.Spectra(bias, didv + rng.normal(1, 0.002, didv.shape))).status == "unreliable"


def test_a_step_that_is_blurred_for_the_solver_becomes_an_error_function():
    bias = np.linspace(0, 50, 201)
    sharp = symmetrise(hf.Spectra(bias, 1 + erf((bias[None] - 20) / np.sqrt(2))))
    wide = sharp.smoothed(2.0)
    assert wide.bias[-1] < 46
    shape = 2 * (wide.values[0] - wide.values[0, 0]) / np.ptp(wide.values) - 1
    assert shape == pytest.approx(erf((wide.bias - 20) / np.sqrt(2 * 5)), abs=1e-3)
