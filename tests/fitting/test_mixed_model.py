import numpy as np
import pytest
from scipy.stats import multivariate_normal

from hamfit.fitting.mixed_model import Design, Evidence, Linearised, VarianceModel, learn_variances
from hamfit.fitting.noise import matern

ROWS, POINTS = 8, 60


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    design = Design(rng.normal(size=(ROWS, 5, POINTS)), n_shared=2)
    kernels = np.array([np.eye(POINTS), matern(np.arange(POINTS), 6)])
    noise = rng.multivariate_normal(np.zeros(POINTS), 0.01 * kernels[0] + 0.09 * kernels[1], ROWS)
    values = design.apply(rng.normal(0, 0.5, (design.size, 1)))[..., 0] + noise
    observed = np.ones((ROWS, POINTS), dtype=bool)
    observed[1, 10:20] = observed[4] = False
    groups = (np.arange(design.size) >= 2)[:, None]
    model = VarianceModel(kernels, 0.0, observed, groups, np.full(3, 10.0))
    return Linearised(design, values, np.zeros(design.size), np.ones(design.size)), model


def test_evidence_is_the_gaussian_density_of_the_data(problem):
    fit, model = problem

    def dense(logs):
        matrix = fit.design.apply(np.eye(fit.design.size)).reshape(ROWS * POINTS, -1)
        noise = np.kron(np.eye(ROWS), np.tensordot(np.exp(logs[:2]), model.kernels, 1))
        covariance = noise + matrix * model.prior_factors(logs) @ matrix.T
        seen = model.observed.ravel()
        density = multivariate_normal(cov=covariance[np.ix_(seen, seen)])
        own_prior = np.sum(np.exp(logs[:3]) / 10 - logs[:3]) / 2
        return own_prior - density.logpdf(fit.residual.ravel()[seen])

    first, second = np.pad([-4.0, -2, 0], (0, ROWS)), np.pad([-3.0, -3, -1], (0, ROWS))
    found = Evidence(fit, model, first).cost - Evidence(fit, model, second).cost
    assert found == pytest.approx(dense(first) - dense(second), abs=1e-5)


def test_gradient_matches_differences(problem):
    logs = np.random.default_rng(1).normal(-1, 0.5, 3 + ROWS)
    costs = [
        [Evidence(*problem, logs + sign * step).cost for sign in (1, -1)]
        for step in 1e-5 * np.eye(len(logs))
    ]
    gradient = Evidence(*problem, logs).normal_equations()[0]
    assert gradient == pytest.approx(-np.diff(costs)[:, 0] / 2e-5, abs=1e-4)


def test_variances_are_recovered(problem):
    logs, _ = learn_variances(*problem, np.zeros(3 + ROWS), 1e-3)
    assert np.exp(logs[:3] / 2) == pytest.approx([0.1, 0.3, 0.5], rel=0.25)
