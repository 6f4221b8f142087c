import numpy as np
import pytest
from scipy import ndimage, signal

import hamfit as hf
from benchmarks.potentials_awkward import AWKWARD
from benchmarks.potentials_systems import noisy
from benchmarks.potentials_traps import NAMED, Trap, X, random_trap, score
from hamfit.particles.regimes.kinds import Single
from hamfit.particles.result import WALLS

BUMP, WELL, EXCITED = NAMED["bump"], NAMED["double well"], NAMED["bump, state 2"]


def fit(values, x=X, model=None, **options):
    return hf.fit(model or hf.Particle(mass=1), hf.Density(x, values), **options)


def judged(result, trap, kept=slice(None)):
    assert result.status == "ok", result.message
    return score(result.potential, result.error, trap.potential(X[kept]), trap.density[kept])


@pytest.mark.parametrize("trap", [WELL, BUMP, EXCITED])
@pytest.mark.parametrize(("level", "limit"), [(1e-3, 0.04), (1e6, 0.04), (1e-2, 0.15)])
def test_finds_the_potential_and_the_state(trap, level, limit):
    result = fit(trap.measured(level, 11))
    rmse, coverage, bar = judged(result, trap)
    assert rmse < limit
    assert coverage > 0.85
    assert bar < 2 * limit
    assert result.state == trap.state
    assert result.reliable[trap.density > 0.05 * trap.density.max()].all()
    assert not result.reliable[[0, -1]].any()


@pytest.mark.parametrize("feature", ["two bumps", "disorder", "lattice"])
def test_bands_cover_random_traps(feature):
    traps = [random_trap(feature, 500 + seed) for seed in range(5)]
    coverages = [judged(fit(trap.measured(3e-3, i)), trap)[1] for i, trap in enumerate(traps)]
    assert np.mean(coverages) > 0.9


def _white(seed=4):
    return np.random.default_rng(seed).standard_normal(len(X))


def _unit(values):
    return values / values.std()


SPOILERS = {
    "correlated": lambda d: d + 3e-3 * _unit(signal.lfilter([1], [1, -0.8], _white())),
    "proportional": lambda d: d * (1 + 0.02 * _white()),
    "offset and scale": lambda d: 1e5 * (d + 0.2 + 2e-3 * _white()),
    "tilt": lambda d: d - 0.05 + 0.004 * X + 2e-3 * _white(),
    "clipped": lambda d: np.maximum(d + 3e-3 * _white(), 0),
    "hot pixels": lambda d: d + 2e-3 * _white() + 0.4 * np.isin(np.arange(len(X)), [20, 95]),
    "gaps": lambda d: np.where(np.arange(len(X)) % 9 == 0, np.nan, d + 2e-3 * _white()),
    "rounded": lambda d: d.round(3),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_noise_as_instruments_make_it(name):
    rmse, coverage, _ = judged(fit(SPOILERS[name](WELL.density)), WELL)
    assert rmse < 0.12
    assert coverage > 0.85


def test_smoothed_noise():
    """About one such record in five passes for fine structure, so one alone would test luck."""
    noises = (3e-3 * _unit(ndimage.gaussian_filter1d(_white(seed), 2)) for seed in range(4, 9))
    rmse, coverage, _ = np.transpose([judged(fit(WELL.density + x), WELL) for x in noises])
    assert np.median(rmse) < 0.12
    assert coverage.min() > 0.85


def test_reports_the_background():
    background = fit(noisy(BUMP.density, 2e-3) + 0.1)["background"]
    assert background.value == pytest.approx(0.1, abs=3 * background.error)
    assert background.error < 1e-3


@pytest.mark.parametrize("kept", [slice(70, 131), slice(90, None)])
def test_a_window_that_cuts_the_cloud(kept):
    result = fit(noisy(WELL.density, 1e-3)[kept], X[kept])
    rmse, coverage, _ = judged(result, WELL, kept)
    assert rmse < 0.1
    assert coverage > 0.85
    assert "cuts off" in result.warnings[-1]


def test_uneven_grid_and_uneven_bins():
    kept = np.unique(np.round(100 + 20 * np.sinh(np.linspace(-2.3, 2.3, 150))).astype(int))
    assert judged(fit(noisy(BUMP.density, 1e-3)[kept], X[kept]), BUMP, kept)[0] < 0.04
    counts = np.random.default_rng(0).poisson(1e6 * BUMP.density[kept] * np.gradient(X[kept]))
    assert judged(fit(counts, X[kept]), BUMP, kept)[0] < 0.1


def test_a_known_blur_is_undone():
    values = noisy(ndimage.gaussian_filter1d(EXCITED.density, 3), 1e-3)
    result = fit(values, blur=0.15)
    assert judged(result, EXCITED)[0] < 0.04
    assert result.state == 2


@pytest.mark.parametrize("decimals", [2, 12])
def test_single_detections(decimals):
    fine = np.linspace(-5, 5, 20001)
    below = np.cumsum(np.interp(fine, X, BUMP.density))
    positions = np.interp(np.random.default_rng(0).random(10**6), below / below[-1], fine)
    data = hf.Density.from_positions(positions.round(decimals))
    result = hf.fit(hf.Particle(), data)
    density = np.interp(data.x, X, BUMP.density)
    assert result.status == "ok"
    assert score(result.potential, result.error, BUMP.potential(data.x), density)[0] < 0.04


def test_a_long_profile_is_binned():
    x = np.linspace(-6, 6, 50_000)
    result = fit(noisy(np.exp(-(x**2)), 0.05), x)
    assert result.status == "ok"
    assert result["trap_frequency"].value == pytest.approx(1, abs=0.01)
    assert np.std(result.data.values - result.rebuilt) == pytest.approx(0.05, rel=0.02)
    assert np.median(result.noise) == pytest.approx(0.05, rel=0.1)


def test_scales_with_mass_and_length():
    values = BUMP.measured(1e-3, 0)
    plain, scaled = fit(values), fit(values, 1e-6 * X + 3e-5, hf.Particle(mass=4))
    assert scaled.potential[plain.reliable] == pytest.approx(
        plain.potential[plain.reliable] * 1e12 / 4, abs=2e-3 * 1e12 / 4
    )


@pytest.mark.parametrize("trap", [WELL, EXCITED, Trap(lambda x: -3 / np.cosh(x) ** 2, 1)])
def test_clean_data_lose_nothing(trap):
    result = fit(trap.density)
    assert judged(result, trap)[0] < 1e-6
    assert result.state == trap.state


def test_clean_data_on_a_background():
    assert judged(fit(WELL.density + 0.01), WELL)[0] < 1e-6


def test_a_stated_state_is_checked():
    values = EXCITED.measured(1e-2, 0)
    assert fit(values, model=hf.Particle(regime=Single(2))).status == "ok"
    wrong = fit(values, model=hf.Particle(regime=Single(0)))
    assert wrong.status == "unreliable"
    assert "2 nodes" in wrong.message


def test_stated_errors_that_are_far_too_small():
    data = hf.Density(X, BUMP.measured(1e-2, 0), error=1e-4)
    assert "stated errors" in hf.fit(hf.Particle(), data).message


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (_white(), "noise"),
        (np.random.default_rng(0).poisson(50, len(X)), "noise"),
        (np.full(len(X), 0.1), "constant"),
        (np.zeros(len(X)), "constant"),
        (noisy(-BUMP.density, 0.01), "sign"),
    ],
)
def test_no_cloud_is_an_error(values, cause):
    with pytest.raises(hf.HamfitError, match=cause):
        fit(values)


def test_a_coarse_grid_is_never_ok():
    with pytest.raises(hf.HamfitError, match="too coarse"):
        fit(BUMP.density[::40], X[::40])
    result = fit(BUMP.density[::10], X[::10])
    assert result.status == "unreliable"
    assert "too coarse" in result.message


def test_a_ripple_on_a_pedestal_is_not_a_trap():
    result = fit(noisy(1 + 0.2 * np.cos(2 * X), 3e-3))
    assert result.status == "unreliable"
    assert "`background`" in result.message


def test_smoothed_noise_is_not_taken_for_potential():
    x = np.linspace(-2, 2, 201)
    noise = ndimage.gaussian_filter1d(np.random.default_rng(0).standard_normal(201), 6)
    data = hf.Density(x, np.exp(-(x**2)) + 1e-3 * noise / noise.std())
    result = hf.fit(hf.Particle(), data)
    assert result.status == "unreliable"
    assert "smoothed noise" in result.message


def test_a_wave_function_is_not_taken_for_a_density():
    x = np.linspace(-5, 5, 201)
    with pytest.raises(hf.HamfitError, match="name the column psi"):
        hf.fit(hf.Particle(), hf.Density(x, x * np.exp(-(x**2) / 2)))


@pytest.mark.parametrize("name", ["slow noise, no empty border", "tilt, no empty border"])
def test_bands_allow_for_a_drift_that_the_fit_absorbs(name):
    assert np.mean([AWKWARD[name].scored(seed)[2] for seed in range(3)]) > 0.92


@pytest.mark.parametrize(
    "name", ["steep tilt", "saturated detector", "whole numbers on an uneven grid"]
)
def test_awkward_data_lose_little(name):
    status, rmse, coverage, _ = AWKWARD[name].scored(1)
    assert status == "ok"
    assert rmse < 0.04
    assert coverage > 0.85


@pytest.mark.parametrize("name", ["box", "box that fills the window"])
def test_hard_walls_are_found_and_kept(name, tmp_path):
    result = hf.fit(hf.Particle(), AWKWARD[name].measured(0))
    assert result.status == "ok"
    assert [result[side].value for side in WALLS[:2]] == pytest.approx([0, 1], abs=0.01)
    model = hf.load(hf.save(result, tmp_path / "box")).model
    assert model.potential(1.1) == np.inf
    # The first gap of 10x² in a unit box.
    assert np.diff(model.solve(2).energies) == pytest.approx(15.40, abs=0.5)


def test_a_smooth_trap_is_given_no_wall():
    for trap in (WELL, BUMP, Trap(lambda x: x**4)):
        assert not set(WALLS) & set(fit(trap.measured(1e-2, 3)).parameters)
