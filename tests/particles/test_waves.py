import numpy as np
import pytest

import hamfit as hf
from benchmarks.potentials_systems import anharmonic, moving_packet, noisy, wigner_function
from benchmarks.potentials_traps import NAMED, X, score
from hamfit.core.waves import Film, WaveFunction, Wigner


def rmse(data, truth, density, mass=1):
    result = hf.fit(hf.Particle(mass), data)
    assert result.status == "ok", result.message
    return score(result.potential, result.error, truth, density)[0]


@pytest.mark.parametrize(("level", "limit"), [(0, 1e-8), (3e-3, 0.04)])
def test_stationary_wave_function(level, limit):
    trap = NAMED["bump, state 2"]
    data = WaveFunction(X, noisy(trap.psi, level) * np.exp(0.4j))
    assert rmse(data, trap.potential(X), trap.density) < limit


def test_soliton_has_a_potential_that_moves():
    x = t = np.linspace(0, 1, 41)
    psi = 2 / np.cosh(np.sqrt(2) * (x - 2 * t[:, None])) * np.exp(1j * (x + t[:, None]))
    result = hf.fit(hf.Particle(mass=0.5), WaveFunction(x, psi, t))
    assert result.status == "ok"
    assert result.potential == pytest.approx(-(np.abs(psi.T) ** 2), abs=1e-4)


def test_film_with_no_phase():
    t = np.linspace(0, 4, 41)
    x, psi = moving_packet(anharmonic, t)
    film = np.abs(psi) ** 2
    assert rmse(Film(x, t, noisy(film, 0.003)), anharmonic(x), film.mean(axis=0)) < 0.03


@pytest.mark.parametrize(("level", "limit"), [(0, 1e-4), (0.01, 0.01)])
def test_wigner_function_of_a_well(level, limit):
    def well(x):
        return -3 / np.cosh(x) ** 2

    t = np.linspace(0, 3, 31)
    x, p, values, density = wigner_function(well, t)
    assert rmse(Wigner(x, p, t, noisy(values, level)), well(x), density) < limit


@pytest.mark.parametrize("other", [0, 0.3])
def test_a_few_pure_states_sharpen_a_wigner_fit(other):
    t = np.linspace(0, 3, 31)
    x, p, values, density = wigner_function(anharmonic, t)
    values = (1 - other) * values + other * wigner_function(anharmonic, t + 2)[2]
    result = hf.fit(hf.Particle(), Wigner(x, p, t, noisy(values, 0.003, 1)))
    miss, coverage, _ = score(result.potential, result.error, anharmonic(x), density)
    assert result.method == "propagator"
    assert miss < 0.004
    assert coverage > 0.85


def test_a_wigner_function_that_fades_keeps_the_weak_form():
    t = np.linspace(0, 3, 31)
    x, p, values, _ = wigner_function(anharmonic, t)
    fading = noisy(values * np.exp(-0.03 * t)[:, None, None], 0.01)
    assert hf.fit(hf.Particle(), Wigner(x, p, t, fading)).method == "weak form"


def test_wigner_function_that_does_not_fit():
    t = np.linspace(0, 3, 31)
    x, p, values, _ = wigner_function(anharmonic, t)
    assert hf.fit(hf.Particle(mass=2), Wigner(x, p, t, values)).status == "unreliable"
    with pytest.raises(hf.HamfitError, match="widen"):
        hf.fit(hf.Particle(), Wigner(x, p[35:], t, values[:, :, 35:]))
