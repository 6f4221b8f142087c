"""The shipped network."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import foreign
from benchmarks.networks import impostors, paper_couplings
from hamfit import STM, Chain, Spectra, read, simulate
from hamfit.api.networks import predict
from hamfit.api.recipes.spins import SpinRecipe
from hamfit.core.errors import HamfitError
from hamfit.networks.answers import network_fit
from hamfit.runtime.storage import as_json, render

COUPLINGS = np.array([36.0, 41, 33, 38, 42, 35, 39])


def measured(bias, couplings=COUPLINGS):
    stm = STM(bias, temperature=4.5, width=1, noise=0.001)
    return simulate(Chain(len(couplings) + 1, J=couplings), stm)


@pytest.fixture(scope="module")
def data():
    return measured(np.linspace(0, 100, 200))


def scored(chains, maps):
    found = [predict(x) for x in maps]
    misses = np.abs(np.hstack([x.couplings for x in found]) - np.hstack(chains))
    covered = np.mean(misses <= 2 * np.hstack([x.errors for x in found]))
    return misses.mean(), covered, np.mean([bool(x.unfamiliar) for x in found])


@pytest.mark.parametrize(("n_sites", "bound"), [(4, 2), (6, 1.2), (8, 0.7), (12, 0.45), (14, 0.7)])
def test_accuracy_and_coverage_on_the_papers_distortions(n_sites, bound):
    rng = np.random.default_rng(n_sites)
    chains = [paper_couplings(n_sites, rng) for _ in range(60)]
    error, covered, refused = scored(chains, [foreign.paper_distortions(x, rng) for x in chains])
    assert error <= bound
    assert covered >= 0.9
    assert refused <= 0.05


@pytest.mark.parametrize("kind", ["odd", "weak link", "dimerised"])
def test_coverage_on_a_simulator_that_it_was_not_trained_on(kind):
    rng = np.random.default_rng(0)
    chains = [foreign.couplings(kind, rng) for _ in range(40)]
    error, covered, refused = scored(chains, [foreign.realistic(x, rng) for x in chains])
    assert error < 1.5
    assert covered >= 0.88
    assert refused <= 0.1


def test_mirror_sign_gain_offset_and_energy_scale_change_nothing(data):
    gains = -1e-12 * np.linspace(0.5, 3, 8)[:, None]
    other = predict(Spectra(data.bias / 40, gains * (data.didv[::-1] + 2)))
    found = predict(data)
    assert 40 * other.couplings[::-1] == pytest.approx(found.couplings, rel=1e-3)
    assert 40 * other.errors[::-1] == pytest.approx(found.errors, rel=1e-2)


@pytest.mark.parametrize(
    "bias",
    [
        np.linspace(-90, 90, 1001),
        np.linspace(-70, -2, 100),
        np.linspace(0, 120, 50),
        np.linspace(0, 1500, 3000),
        np.geomspace(1, 150, 200),
    ],
)
def test_any_grid_and_window(bias):
    found = predict(measured(bias))
    assert not found.unfamiliar
    assert found.couplings == pytest.approx(COUPLINGS, abs=1.5)


def test_an_unmeasured_site_stays_in_the_chain(data):
    result = network_fit(data.skipping([4]))
    assert result.status == "ok"
    assert "Site 4" in result.warnings[0]
    assert (np.abs(result["J"].value - COUPLINGS) < 3 * result["J"].error).all()
    assert result["J"].error[2:4].mean() > predict(data).errors[2:4].mean()


def test_two_sites_and_a_hundred():
    bias = np.linspace(0, 100, 200)
    assert network_fit(measured(bias, [31.0]))["gap"].value == pytest.approx(31, abs=0.5)
    # Dimers that barely touch show their own spectra, so no solver is needed for the whole.
    strong = np.random.default_rng(0).uniform(33, 43, 50)
    result = network_fit(Spectra(bias, np.vstack([measured(bias, [x]).didv for x in strong])))
    assert result["J"].value[::2] == pytest.approx(strong, abs=2.5)
    assert result["J"].value[1::2].mean() < 10
    assert np.isnan(result["gap"].value)


def test_what_is_no_chain_is_not_ok():
    rng = np.random.default_rng(0)
    for _ in range(10):
        maps = impostors(rng)
        for name in ("Noise", "Ramps", "Parabolas", "12 sites shuffled", "12 sites sorted as text"):
            assert network_fit(maps[name]).status == "unreliable", name


def test_a_hole_among_the_steps_is_named(data):
    didv = data.didv.copy()
    didv[2, 50:90] = np.nan
    assert "site 3" in predict(replace(data, didv=didv)).unfamiliar


def test_one_spectrum_is_refused(data):
    with pytest.raises(HamfitError, match="2 to 100 sites"):
        predict(Spectra(data.bias, data.didv[0]))


def test_the_result_can_be_stored_and_drawn(data):
    result = network_fit(data)
    assert abs(result["gap"].value - foreign.levels(COUPLINGS)[0].min()) < 3 * result["gap"].error
    assert '"status": "ok"' in as_json(result)
    assert "report.html" in render(result)


def test_the_measured_chains_are_familiar(shared_data):
    paths = sorted((shared_data / "stm-chains").glob("Chain*.csv"))
    assert [network_fit(read(path)).status for path in paths] == ["ok"] * 9


def test_prediction_loads_neither_jax_nor_xarray():
    script = (
        "import sys, hamfit; from hamfit.networks.answers import network_fit;"
        "network_fit(hamfit.read(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, SpinRecipe.example], text=True)
    assert not set(loaded.split()) & {"jax", "xarray", "pandas", "h5py"}
