import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from hamfit.fitting import prior_averaging
from hamfit.fitting.prior_averaging import Priors, Shapes, average


def test_agrees_with_a_sum_over_every_prior():
    rng = np.random.default_rng(0)
    design, trend = rng.standard_normal((30, 6)), rng.standard_normal((6, 2))
    factors = rng.standard_normal((3, 6, 2))
    data = design @ (trend @ [1, -1] + 0.3 * factors[0] @ [1, 1]) + rng.standard_normal(30)
    logs, means, moments = [], [], []
    for factor in factors:
        for size, odds in zip(
            prior_averaging._AMPLITUDES, prior_averaging._LOG_AMPLITUDE_PRIOR, strict=True
        ):
            prior = trend @ trend.T + size**2 * factor @ factor.T
            spread = design @ prior @ design.T + np.eye(30)
            gain = prior @ np.linalg.solve(spread, design).T
            logs.append(multivariate_normal(cov=spread).logpdf(data) + odds - np.log(3))
            means.append(gain @ data)
            moments.append(prior - gain @ design @ prior + np.outer(means[-1], means[-1]))
    weights = softmax(logs)
    mean = weights @ means

    x = rng.standard_normal(6)
    miss = design @ x - data
    found = average(Priors([trend], [Shapes(factors, 1)]), x, miss @ design, design.T @ design)
    assert found.mean == pytest.approx(mean, abs=2e-3)
    assert found.covariance == pytest.approx(
        np.tensordot(weights, moments, 1) - np.outer(mean, mean), abs=2e-3
    )
    assert found.log_evidence == pytest.approx(
        logsumexp(logs) - multivariate_normal(cov=np.eye(30)).logpdf(miss)
    )
