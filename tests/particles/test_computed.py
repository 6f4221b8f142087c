import numpy as np
import pytest
from scipy.linalg import eigh_tridiagonal
from scipy.special import eval_hermite

import hamfit as hf
from hamfit.particles.result import WALLS

X = np.linspace(-5, 5, 200)


def morse(x):
    return 8 * (1 - np.exp(-0.35 * (x + 1))) ** 2


def solved(potential, x, state=0):
    step = x[1] - x[0]
    beside = np.full(len(x) - 1, -0.5 / step**2)
    return eigh_tridiagonal(potential(x), beside, False, "i", (state, state))[1][:, 0] ** 2


def oscillator(x, state=3):
    return eval_hermite(state, x) ** 2 * np.exp(-(x**2))


def fitted(x, values):
    result = hf.fit(hf.Particle(), hf.Density(x, values))
    assert result.status == "ok", result.message
    return result


def misses(result, truth):
    """In units of the error."""
    miss = (result.potential - truth)[result.reliable]
    return np.abs(miss - miss.mean()) / result.error[result.reliable]


@pytest.mark.parametrize(("state", "decimals"), [(0, 300), (2, 300), (0, 7)])
def test_the_band_holds_a_three_point_solvers_error(state, decimals):
    result = fitted(X, solved(morse, X, state).round(decimals))
    assert np.mean(misses(result, morse(X)) < 2) > 0.95
    assert result.typical_error < 0.02


@pytest.mark.parametrize("kept", [slice(None), slice(8, -8)])
def test_a_coarse_solver_shows_in_the_tails(kept):
    def bump(x):
        return x**2 / 2 + 1.5 * np.exp(-3 * (x + 0.3) ** 2)

    x = np.linspace(-9, 9, 91)
    assert np.mean(misses(fitted(x[kept], solved(bump, x)[kept]), bump(x[kept])) < 2) > 0.9


def test_a_solvers_error_is_seen_in_a_cropped_image():
    x, kept = np.linspace(-5, 5, 81), slice(12, -12)
    values = np.outer(solved(np.square, x, 1)[kept], solved(np.square, x)[kept])
    result = fitted((x[kept], x[kept]), values)
    assert np.mean(misses(result, np.add.outer(x[kept] ** 2, x[kept] ** 2)) < 2) > 0.95


@pytest.mark.parametrize("x", [X, X.round(3)])
def test_exact_data_keep_a_narrow_band(x):
    assert fitted(x, oscillator(x)).typical_error < 1e-5


@pytest.mark.parametrize("n_points", [200, 3000])
def test_rounded_positions_stand_for_an_even_grid(n_points):
    x = np.linspace(-5, 5, n_points)
    result = fitted(x.round(4), oscillator(x))
    assert result.typical_error < 2e-4
    assert np.mean(misses(result, x.round(4) ** 2 / 2) < 2) > 0.95


def test_nodes_are_counted_on_an_uneven_grid():
    for seed in range(6):
        x = np.sort(np.random.default_rng(seed).uniform(-5, 5, 150))
        assert fitted(x, oscillator(x)).state == 3


def test_the_band_holds_at_a_kink_in_precise_data():
    fine = np.linspace(-6, 6, 4001)
    values = solved(lambda x: 2 * np.abs(x), fine, 2)[::20]
    result = fitted(fine[::20], (0.4 * values / values.max()).round(4))
    assert misses(result, 2 * np.abs(fine[::20])).max() < 3


def test_detections_in_a_steep_trap_show_no_wall():
    fine = np.linspace(-2.2, 2.2, 2001)
    shares = np.cumsum(solved(lambda x: x**8, fine))
    for seed in range(4):
        positions = np.interp(np.random.default_rng(seed).random(10_000), shares, fine)
        result = hf.fit(hf.Particle(), hf.Density.from_positions(positions))
        assert not set(WALLS) & set(result.parameters)


def test_the_band_allows_for_a_solver_that_leaves_no_marks():
    def rippled(x):
        return (
            x**2 / 2 + 0.4 * np.sin(3 * x) * np.exp(-(np.abs(x - 0.7) ** 2)) + 0.1 * np.cos(7 * x)
        )

    x, kept = np.linspace(-7, 7, 281), slice(85, -85)
    result = fitted(x[kept], solved(rippled, x)[kept])
    assert np.mean(misses(result, rippled(x[kept])) < 2) > 0.9
