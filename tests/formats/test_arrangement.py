import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hamfit.api.reading import read
from hamfit.core.errors import HamfitError
from tests.formats import writers
from tests.formats.writers import chain, place, write_3ds, write_dat

DIDV = chain(6)


def read_points(folder, visits, name="Spec{counter:03}.dat", **options):
    """A visit is a site and the tip's position."""
    for counter, (site, xy) in enumerate(visits, 7):
        write_dat(folder / name.format(counter=counter, site=site + 1), DIDV[site], xy)
    return read(folder, **options)


SHAPES = {
    "straight": place,
    "zigzag": lambda site: (0.7 * site, 0.5 * (site % 2)),
    "hook": lambda site: (np.cos(0.8 * site), np.sin(0.8 * site)),
    "dimerised": lambda site: (1.5 * (site // 2) + 0.5 * (site % 2), 3.0),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_tip_positions_order_and_group_drifting_repeats(tmp_path, shape):
    drift = np.random.default_rng(0).normal(0, 0.02, (12, 2))
    sites = [0, 2, 1, 3, 5, 4] * 2
    visits = [(n, tuple(SHAPES[shape](n) + d)) for n, d in zip(sites, drift, strict=True)]
    assert_allclose(read_points(tmp_path, visits).didv, DIDV)


def test_a_double_step_is_an_unmeasured_site(tmp_path):
    assert read_points(tmp_path, [(n, place(n)) for n in (0, 1, 2, 4, 5)]).unmeasured_sites == (4,)
    assert read(tmp_path, sites=5).unmeasured_sites == ()


def test_names_tell_of_a_missing_first_site(tmp_path):
    visits = [(site, place(site)) for site in range(1, 6)]
    assert read_points(tmp_path, visits, "site{site}.dat").unmeasured_sites == (1,)


@pytest.mark.parametrize("aside", [(23.0, -5.5), place(14)])
def test_a_spectrum_away_from_the_chain_is_no_site(tmp_path, aside):
    spectra = read_points(tmp_path, [(0, aside), *((site, place(site)) for site in range(6))])
    assert_allclose(spectra.didv, DIDV)
    assert "Spec007.dat" in spectra.warnings[0]


@pytest.mark.parametrize("xy", [None, (1.0, 1.0)])
def test_file_order_serves_without_positions(tmp_path, xy):
    assert_allclose(read_points(tmp_path, [(site, xy) for site in range(6)]).didv, DIDV)


def scan(path, xy, shape, topography=True):
    """Four sites 1 nm apart along x. Each pixel has its nearest site's spectrum."""
    distances = np.hypot(xy[:, :1] - 1 - np.arange(4), xy[:, 1:] - 1)
    heights = 0.1 * np.exp(-((distances / 0.4) ** 2)).sum(axis=1) + 0.01 * xy[:, 0]
    heights += np.random.default_rng(0).normal(0, 0.002, len(xy))
    return write_3ds(path, DIDV[distances.argmin(axis=1)], xy, shape, heights * topography)


def test_a_dense_line(tmp_path):
    x = np.linspace(0, 5.5, 56)
    path = scan(tmp_path / "line.3ds", np.column_stack([x, 1 + 0 * x]), (56, 1))
    assert "`sites" in read(path).not_a_chain
    for options in ({"sites": 4}, {"positions": [1, 2, 3, 4]}):
        spectra = read(path, **options)
        assert_allclose(spectra.didv, DIDV[:4], rtol=1e-6)
        assert not spectra.not_a_chain
    with pytest.raises(HamfitError, match="no spectrum near site 2"):
        read(path, positions=[1, 9])


def test_a_dense_line_of_files_is_divided_evenly(tmp_path):
    visits = [(round(x), (x, 0.0)) for x in np.linspace(0, 3, 22)]
    assert read_points(tmp_path, visits).not_a_chain
    spectra = read(tmp_path, sites=4)
    assert_allclose(spectra.didv, DIDV[:4])
    assert any("evenly" in warning for warning in spectra.warnings)


def test_a_grid_that_is_not_square(tmp_path):
    xy = np.array([(x, y) for y in np.linspace(0, 3, 16) for x in np.linspace(0, 5, 26)])
    path = scan(tmp_path / "grid.3ds", xy, (26, 16))
    assert "26 × 16" in read(path).not_a_chain
    for options in ({"sites": 4}, {"positions": [(1, 1), (2, 1), (3, 1), (4, 1)]}):
        assert_allclose(read(path, **options).didv, DIDV[:4], rtol=1e-6)
    for count in (3, 5):
        with pytest.raises(HamfitError, match="clear maxima"):
            read(path, sites=count)


def test_a_line_cut_short_keeps_its_last_sites(tmp_path):
    path = write_3ds(tmp_path / "line.3ds", DIDV)
    path.write_bytes(path.read_bytes()[:-2000])
    for spectra in (read(path), read(path, sites=6)):
        assert spectra.unmeasured_sites == (5, 6)
        assert_allclose(spectra.didv[:4], DIDV[:4], rtol=1e-6)


def test_a_gigabyte_grid_is_not_loaded(tmp_path):
    bias = np.linspace(-60, 60, 4001)
    header = writers.grid_header((150, 150), bias.size)
    pixel = writers.grid_pixel(chain(1, bias)[0], (1, 1), bias=bias)
    with (tmp_path / "grid.3ds").open("wb") as stream:
        stream.write(header + pixel)
        stream.truncate(len(header) + 150 * 150 * len(pixel))  # Sparse: it takes no disk space.
    assert (tmp_path / "grid.3ds").stat().st_size > 2**30
    tracemalloc.start()
    try:
        spectra = read(tmp_path / "grid.3ds")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert spectra.n_sites == 256
    assert peak < 150 * 2**20
