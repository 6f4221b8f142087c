import numpy as np
import pytest
from scipy.signal import find_peaks

from hamfit.particles.inversion.nodes import _dips


@pytest.mark.parametrize("seed", range(5))
def test_dips_are_scipys(seed):
    density = np.maximum(np.random.default_rng(seed).normal(size=80).round(1), 0)
    expected, found = find_peaks(-density, prominence=0.45)
    dips, rims = _dips(density, np.full(80, 0.45))
    assert dips.tolist() == expected.tolist()
    assert rims == pytest.approx(density[dips] + found["prominences"])
