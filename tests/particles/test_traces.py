from dataclasses import replace

import numpy as np
import pytest

import hamfit as hf
from benchmarks.lab_systems import double_well, harmonic_trace, hopping_traces
from benchmarks.potentials_traps import score
from hamfit.particles.dynamics import trace

BEAD = hf.Particle(regime=hf.Thermal("295K"))
KT = 4.0729  # In pN nm.


def fit(positions, model=BEAD, **options):
    return hf.fit(model, hf.Density.from_positions(positions, length_unit="nm"), **options)


@pytest.mark.parametrize("turn", [0, 0.3])
def test_errors_allow_for_the_correlation(turn):
    rng, pulls, coverages = np.random.default_rng(0), [], []
    for _ in range(8):
        result = fit(harmonic_trace(rng, 30_000, 0.99, turn=turn))
        assert result.status == "ok"
        pulls.append((result["stiffness"].value - 0.05) / result["stiffness"].error)
        truth = 0.05 * result.x**2 / 2 / KT
        coverages.append(score(result.potential, result.error, truth, np.exp(-truth))[1])
    assert 0.4 < np.sqrt(np.mean(np.square(pulls))) < 1.5
    assert np.mean(coverages) > 0.88


def test_a_double_well_in_kt(tmp_path):
    result = fit(hopping_traces(np.random.default_rng(0), 30_000, 1, step=8)[0])
    truth = double_well(result.x)
    rmse, coverage, _ = score(result.potential, result.error, truth, np.exp(-truth))
    assert rmse < 0.2
    assert coverage > 0.85
    assert hf.load(hf.save(result, tmp_path / "bead")).model.energy_unit == "kT"


def test_two_axes_from_a_file_with_times(tmp_path):
    rng = np.random.default_rng(1)
    columns = [harmonic_trace(rng, 20_000, 0.8, stiffness) for stiffness in (0.08, 0.02)]
    table = np.c_[1e-4 * np.arange(20_000), 1e-3 * np.transpose(columns)]
    np.savetxt(tmp_path / "bead.csv", table, delimiter=",", header="t_s,x_um,y_um", comments="")
    stiffness = hf.fit(BEAD, hf.read_density(tmp_path / "bead.csv"))["stiffness"]
    assert stiffness.unit == "pN/nm"
    assert stiffness.value == pytest.approx([0.08, 0.02], rel=0.08)


def test_detector_noise_and_a_doubtful_temperature():
    rng = np.random.default_rng(2)
    positions = harmonic_trace(rng, 50_000, 0.5) + rng.normal(0, 4, 50_000)
    doubtful = hf.Particle(regime=hf.Thermal("295K", temperature_error="10%"))
    stiffness = fit(positions, doubtful, blur="4nm")["stiffness"]
    assert stiffness.value == pytest.approx(0.05, rel=0.04)
    assert stiffness.error == pytest.approx(0.005, rel=0.1)


def test_a_histogram_needs_no_mass_unless_it_is_cold():
    x = np.linspace(-45, 45, 91)
    counts = np.random.default_rng(0).poisson(2000 * np.exp(-0.05 * x**2 / 2 / KT))
    data = hf.Density(x, counts, length_unit="nm")
    assert hf.fit(BEAD, data)["stiffness"].value == pytest.approx(0.05, rel=0.03)
    with pytest.raises(hf.HamfitError, match="`mass`"):
        hf.fit(hf.Particle(regime=hf.Thermal("200nK")), data)


def test_a_drifting_trace_is_unreliable():
    rng = np.random.default_rng(0)
    result = fit(harmonic_trace(rng, 5000, 0.5) + np.linspace(0, 60, 5000))
    assert "trace_length" in [check.code for check in result.checks if not check.passed]


def test_correlated_samples_widen_any_regimes_band():
    rng = np.random.default_rng(0)
    positions = harmonic_trace(rng, 40_000, 0.9) / 12.8
    ordered, shuffled, rising = (
        hf.fit(hf.Particle(), hf.Density.from_positions(each)).typical_error
        for each in (positions, rng.permutation(positions), np.sort(positions))
    )
    assert ordered > 3 * shuffled
    assert rising == pytest.approx(shuffled)


def test_a_short_trace_allows_for_the_doubt_in_its_correlation_time():
    rng, units, within = np.random.default_rng(0), replace(BEAD, length_unit="nm").units, []
    for _ in range(300):
        data = hf.Density.from_positions(harmonic_trace(rng, 3000, 0.99), length_unit="nm")
        found = trace._stiffness(data, units, 1 / units.kinetic, np.zeros(1), 0)
        within.append(abs(found.value - 0.05) < 2 * found.error)
    assert np.mean(within) > 0.92
