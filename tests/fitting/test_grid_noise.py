import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from hamfit.fitting.grid_noise import GridNoise, memories, variance_law


def test_whitening_matches_the_covariance():
    sd = np.linspace(1, 3, 12).reshape(3, 4)
    correlation = np.kron(toeplitz(0.5 ** np.arange(3)), toeplitz(0.8 ** np.arange(4)))
    covariance = correlation * np.outer(sd, sd)
    noise = GridNoise(sd, (0.5, 0.8))
    matrix = noise.whiten(np.eye(12))
    assert matrix @ covariance @ matrix.T == pytest.approx(np.eye(12))
    patchy = GridNoise(np.where(sd == 3, np.inf, sd), (0.5, 0.8), sd < 1.5)
    assert patchy.pull(np.eye(12)) == pytest.approx(patchy.whiten(np.eye(12)).T)
    # The ends of each axis are counted like its middle, which is a small error on real grids.
    long = GridNoise(np.ones(400), (0.8,))
    assert long.log_determinant == pytest.approx(
        np.linalg.slogdet(toeplitz(0.8 ** np.arange(400)))[1] / 2, rel=0.01
    )


def test_learns_memory_and_growth():
    white = np.random.default_rng(0).standard_normal((200, 100))
    assert memories(lfilter([1], [1, -0.7], white, axis=0)[..., None]) == pytest.approx(
        (0.7, 0), abs=0.03
    )
    level = np.linspace(0, 1, white.size)
    truth = 0.01 + level**2
    assert variance_law(truth * white.ravel() ** 2, level, 0) == pytest.approx(truth, rel=0.1)
