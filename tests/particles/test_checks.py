"""The checks that no quick simulated measurement fails alone."""

import numpy as np
import pytest

import hamfit as hf
from hamfit.fitting.field_fit import FieldFit, Prediction, Problem
from hamfit.fitting.grid_noise import GridNoise
from hamfit.particles.inversion.misfit import misfit
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.verdict import Frame, conclude

X = np.linspace(-5, 5, 201)
CLOUD = np.exp(-(X**2))
WHITE = np.random.default_rng(0).standard_normal(len(X))
INSIDE, SOME = CLOUD > 0.02, np.arange(len(X)) % 10 == 0


@pytest.mark.parametrize(
    ("code", "left", "sd", "converged"),
    [
        (None, WHITE, 1, True),
        ("potential_converged", WHITE, 1, False),
        ("residuals_in_cloud", WHITE * (1 + 4 * INSIDE), 1 + 4 * INSIDE, True),
        ("wild_points", WHITE + 20 * SOME, np.where(SOME, np.inf, 1), True),
        ("residual_ripple", WHITE + 2 * np.sin(30 * X), 1, True),
    ],
)
def test_what_a_fit_leaves_over(code, left, sd, converged):
    model, scatter = 100 * CLOUD, np.ones(len(X))
    prediction = Prediction(model, model, None)
    fit = FieldFit(np.zeros(1), prediction, GridNoise(sd * scatter), converged=converged)
    checks = misfit(fit, Problem(None, model + left, 0.01), scatter)
    assert {check.code for check in checks if not check.passed} == {code} - {None}


def test_a_potential_that_is_mostly_unknown():
    found = Inversion("likelihood", X**2 / 2, np.where(X < 0, 0.01, np.nan), CLOUD, scale=1)
    model = hf.Particle(regime=hf.Single())
    result = conclude(found, Frame({"x": X}), model, hf.Density(X, CLOUD), "one particle")
    assert result.status == "unreliable"
    assert [check.code for check in result.checks if not check.passed] == ["unknown_share"]


def test_a_packet_that_leaves_the_window():
    t, x = np.linspace(0, 1.5, 12), np.linspace(-4, 2.5, 48)
    film = np.exp(-((x - 1.2 * np.cos(t)[:, None]) ** 2))
    film += 0.005 * np.random.default_rng(0).standard_normal(film.shape)
    checks = hf.fit(hf.Particle(), hf.Film(x, t, film)).checks
    assert "packet_in_window" in {check.code for check in checks if not check.passed}
