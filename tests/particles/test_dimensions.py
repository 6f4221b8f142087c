import numpy as np
import pytest
from scipy.special import j0

import hamfit as hf
from benchmarks.potentials_systems import coupled_trap, cube, image, noisy
from benchmarks.potentials_traps import score
from hamfit.particles.imaging.cloud import Picture, survey
from hamfit.particles.inversion.walls import possible_walls


def judged(data, truth, weight):
    result = hf.fit(hf.Particle(), data)
    assert result.status == "ok", result.message
    return result, *score(result.potential, result.error, truth, weight)


def test_noisy_image_of_a_coupled_trap():
    x, density, truth = image(coupled_trap, 56)
    result, rmse, coverage, _ = judged(hf.Density((x, x), noisy(density, 0.003)), truth, density)
    assert rmse < 0.08
    assert coverage > 0.9
    assert result.model.potential(0.5, -0.3) == pytest.approx(
        coupled_trap(0.5, -0.3) - truth.min(), abs=0.1
    )


def test_clean_image_with_a_nodal_line():
    x, density, truth = image(coupled_trap, 128, state=1)
    assert judged(hf.Density((x, x), density), truth, density)[1] < 1e-4


def test_clean_cube():
    x, density, truth = cube(48)
    assert judged(hf.Density((x, x, x), density), truth, density)[1] < 1e-6


@pytest.mark.parametrize(("level", "limit"), [(0, 1e-8), (1e-3, 0.04)])
def test_spherical_oscillator(level, limit):
    r = np.linspace(0, 5, 151)
    data = hf.Density(r, noisy(np.exp(-(r**2)), level), radial=True)
    result, rmse, *_ = judged(data, r**2 / 2, r**2 * np.exp(-(r**2)))
    assert rmse < limit
    levels = [result.model.solve(1, angular_momentum=ell).energies[0] for ell in (0, 1)]
    assert levels == pytest.approx([1.5, 2.5], abs=0.05)


def test_hydrogen_2s_on_a_logarithmic_grid():
    r = np.geomspace(1e-3, 30, 400)
    density = (2 - r) ** 2 * np.exp(-r)
    result, rmse, *_ = judged(hf.Density(r, density, radial=True), -1 / r, r**2 * density)
    assert rmse < 1e-6
    assert result.state == 1
    assert np.diff(result.model.solve(2).energies) == pytest.approx(3 / 8, abs=1e-3)


def test_a_spherical_box():
    r = np.linspace(0.005, 1.3, 150)
    density = (np.sinc(r) * (r < 1)) ** 2
    result = hf.fit(hf.Particle(), hf.Density(r, noisy(density, 1e-3), radial=True))
    assert result.status == "ok"
    assert result["right_wall"].value == pytest.approx(1, abs=0.01)
    assert np.diff(result.model.solve(2).energies) == pytest.approx(1.5 * np.pi**2, rel=0.05)


def test_a_rectangular_box():
    x = np.linspace(-0.2, 1.2, 40)
    line = np.sin(np.pi * x.clip(0, 1)) ** 2
    density = np.outer(line, line)
    data = hf.Density((x, 0.8 * x), noisy(density, 0.005))
    result, rmse, coverage, _ = judged(data, 0 * density, density)
    assert rmse < 0.5
    assert coverage > 0.9
    assert result["top_wall"].value == pytest.approx(0.8, abs=0.01)


def test_a_round_box_is_not_ok():
    x = np.linspace(-1.3, 1.3, 40)
    density = j0(2.4048 * np.hypot(x[:, None], x).clip(0, 1)) ** 2
    result = hf.fit(hf.Particle(), hf.Density((x, x), noisy(density, 0.02)))
    assert result.status == "unreliable"
    assert "curved" in result.message


def test_detected_radii():
    radii = np.linalg.norm(np.random.default_rng(0).normal(0, 0.5**0.5, (10**5, 3)), axis=1)
    result = hf.fit(hf.Particle(), hf.Density.from_positions(radii, radial=True))
    assert result.status == "ok"
    assert result["trap_frequency"].value == pytest.approx(1, abs=0.02)


def test_many_electrons_as_one_orbital_are_labelled():
    r = np.linspace(0.01, 12, 400)
    result = hf.fit(hf.Particle(), hf.Density(r, 4 / np.pi * np.exp(-2 * r), radial=True))
    assert "one orbital" in result.message
    assert "not the Kohn-Sham potential" in result.warnings[0]


def test_too_large_a_grid_is_refused():
    with pytest.raises(hf.HamfitError, match="too large"):
        hf.Density((np.arange(4000),) * 2, np.broadcast_to(1.0, (4000, 4000)))


def test_a_steep_trap_in_an_image_is_given_no_wall():
    x = np.linspace(-2.4, 2.4, 40)
    line = hf.simulate(hf.Particle(potential=lambda x: x**8), x).values
    density = np.outer(line, np.exp(-2 * x**2))
    data = hf.Density((x, x), noisy(density, 0.01))
    result, _, coverage, _ = judged(data, np.add.outer(x**8, 2 * x**2), density)
    assert "left_wall" not in result.parameters
    assert coverage > 0.9


def test_both_walls_of_a_noisy_channel_are_tried():
    x = np.linspace(-2.4, 2.4, 40)
    line = hf.simulate(hf.Particle(potential=lambda x: x), x[8:-8]).values
    density = np.outer(np.pad(line, 8), np.exp(-2 * x**2))
    for seed in range(8):
        noise = 0.01 * np.random.default_rng(seed).standard_normal(density.shape)
        cloud = survey(Picture((x, x), density / density.max() + noise))
        assert {0, 1} in map(set, possible_walls((x, x), cloud.smooth, False, False))
