import numpy as np

from hamfit.core.spectra import Spectra
from hamfit.report.curves import MAX_POINTS, Curves


def test_the_derivative_peaks_at_the_step_on_an_uneven_grid():
    bias = 100 * np.linspace(0, 1, 300) ** 2
    slope = Curves.of(Spectra(bias, np.tanh((bias - 30) / 8))).derivative()
    np.testing.assert_allclose(slope.data[0], np.cosh((slope.bias - 30) / 8) ** -2, atol=0.015)


def test_a_straight_line_keeps_its_slope_at_the_edges_and_beside_a_gap():
    bias = np.arange(100.0)
    line = np.where((bias > 40) & (bias < 60), np.nan, 3 * bias)
    slope = Curves.of(Spectra(bias, line)).derivative().data[0]
    np.testing.assert_allclose(slope, np.where(np.isnan(line), np.nan, 1))


def test_sites_on_interleaved_grids_are_drawn_as_lines():
    didv = np.tile(np.arange(200.0), (2, 1))
    didv[0, 1::2] = didv[1, ::2] = np.nan
    assert np.isfinite(Curves.of(Spectra(np.arange(200), didv)).data[:, 1:-1]).all()


def test_data_and_model_share_one_scale_in_any_unit():
    bias = np.linspace(0, 50, 20_000)
    curves = Curves.of(Spectra(bias, 1e-12 * bias), 1e-12 * (bias[None] + 4.9))
    assert curves.bias.size == MAX_POINTS
    np.testing.assert_allclose(curves.model - curves.data, 0.1, rtol=0.01)
