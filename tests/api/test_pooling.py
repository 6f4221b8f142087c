import numpy as np
import pytest

import hamfit as hf
from hamfit.spins.pooling import pooled
from tests.report.made_up import spin_fit

# Most of a fit's error is common to its bonds.
COVARIANCE = 1.0**2 * np.eye(6) + 1.5**2


@pytest.mark.parametrize(("own", "common"), [(0, 0), (2, 0), (1, 2)])
def test_the_interval_covers_the_true_spread(own, common):
    rng, found = np.random.default_rng(1), []
    for _ in range(60):
        truths = 38 + own * rng.normal(size=(10, 6)) + common * rng.normal(size=(10, 1))
        found.append(pooled([(rng.multivariate_normal(x, COVARIANCE), COVARIANCE) for x in truths]))
    low, high = np.transpose([x.spread_interval for x in found])
    spread = np.hypot(own, common)
    assert np.mean((low <= spread) & (spread <= high)) >= 0.85
    assert np.mean([abs(x.mean.value - 38) < 2 * x.mean.error for x in found]) >= 0.85
    assert np.mean(low > 0) > 0.9 if spread else np.mean(low > 0) < 0.1


def test_only_fits_that_are_ok_count_and_a_shared_coupling_counts_once():
    tied = spin_fit(hf.Chain(4, J=30), labels=("J",), covariance=np.eye(1))
    found = hf.pool([spin_fit(), tied, spin_fit(status="unreliable")])
    assert (found.n_chains, found.n_couplings) == (2, 4)
    assert found.scatter == pytest.approx(np.std([36, 41, 38, 30], ddof=1))
    with pytest.raises(hf.HamfitError, match="two or more"):
        hf.pool([tied])
