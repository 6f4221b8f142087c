import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hamfit.formats.messages import Log
from hamfit.formats.spectra.sweeps import Site, combine, split_sweeps

GRID = np.linspace(0, 100, 201)


def combined(*curves, log=None):
    sites = [Site("", split_sweeps(bias, signal, "test")) for bias, signal in curves]
    return combine(sites, "test", log or Log())


def test_other_grids_are_interpolated_only_where_they_have_points():
    shifted = np.arange(10.1, 80, 0.7)
    shifted = shifted[(shifted < 40) | (shifted > 50)]
    grid, signal, _ = combined((GRID, 2 * GRID), (GRID, GRID), (shifted, 3 * shifted))
    assert_array_equal(grid, GRID)
    assert_array_equal(signal[0], 2 * GRID)
    measured = (grid > 10.1) & (grid < 79.5) & ((grid < 39.6) | (grid > 50.7))
    assert_allclose(signal[2, measured], 3 * grid[measured])
    assert np.isnan(signal[2, (grid < 10) | (grid > 80) | ((grid > 40) & (grid < 50))]).all()


def test_missing_rows_and_nan_stay_missing():
    holed = np.where(GRID == 30, np.nan, GRID)
    fewer = np.delete(GRID, [5, 6, 90])
    grid, signal, _ = combined((fewer, fewer), (fewer, fewer), (GRID, holed))
    assert_array_equal(grid, GRID)
    assert np.flatnonzero(np.isnan(signal[0])).tolist() == [5, 6, 90]
    assert_array_equal(signal[2], holed)


def test_a_longer_sweep_extends_the_grid():
    longer = np.arange(-20.2, 120, 0.8)
    grid, signal, _ = combined((GRID, GRID), (GRID, GRID), (longer, longer))
    assert grid[0] == longer[0] and grid[-1] == longer[-1]
    assert_allclose(signal[2], grid)


def test_a_grid_with_a_fine_middle_has_no_gaps():
    uneven = np.r_[np.arange(0, 40, 4.0), np.arange(40, 60, 0.3), np.arange(60, 100.1, 4)]
    _, signal, _ = combined((GRID, GRID), (GRID, GRID), (uneven, uneven))
    assert_allclose(signal[2], GRID)


@pytest.mark.parametrize("jitter", [0, 0.002])
@pytest.mark.parametrize("direction", [1, -1])
def test_repeats_are_averaged_and_give_the_noise(jitter, direction):
    random = np.random.default_rng(3)
    bias = np.tile(np.r_[GRID, GRID[::direction]], 2) + jitter * random.normal(size=4 * GRID.size)
    log = Log()
    grid, signal, noise = combined((bias, bias / 50 + random.normal(0, 0.1, bias.size)), log=log)
    assert grid.size == GRID.size
    assert noise[0] == pytest.approx(0.05, rel=0.1)
    assert np.std(signal[0] - grid / 50) == pytest.approx(0.05, rel=0.15)
    assert not log.warnings


def test_repeats_that_are_different_spectra_are_reported():
    log = Log()
    combined((np.tile(GRID, 2), np.r_[np.tanh(GRID - 20), np.tanh(GRID - 60)]), log=log)
    assert "differ by far more than their noise" in log.warnings[0]
