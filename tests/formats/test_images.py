"""Images, stacks of frames, cubes and traces."""

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from scipy.io import savemat
from scipy.signal import lfilter

from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.formats.densities.frames import pixel_size, read_frames
from hamfit.formats.densities.measurement import read_measurement
from tests.formats.test_densities import table
from tests.formats.test_exports import hdf5

STACK = np.random.default_rng(0).integers(0, 4000, (3, 10, 14), dtype=np.uint16)
PICTURE = STACK[0]


def read(path, column=None, pixel=None):
    return read_measurement(path, column, pixel)


def with_thumbnail(path):
    tifffile.imwrite(path, PICTURE[::2, ::2], subfiletype=1, metadata=None)
    tifffile.imwrite(path, PICTURE, append="force", metadata=None)


IMAGES = {
    "lzw.tif": lambda p: Image.fromarray(PICTURE).save(p, compression="tiff_lzw"),
    "predictor.tif": lambda p: Image.fromarray(PICTURE.astype("f4")).save(
        p, compression="tiff_adobe_deflate", tiffinfo={317: 3}
    ),
    "thumbnail.tif": with_thumbnail,
    "white.tif": lambda p: tifffile.imwrite(p, 65535 - PICTURE, photometric="miniswhite"),
    "grey.tif": lambda p: tifffile.imwrite(p, np.dstack([PICTURE] * 3), photometric="rgb"),
    "printed.tif": lambda p: tifffile.imwrite(p, PICTURE, resolution=(300, 300)),
    "a.fits": lambda p: fits.writeto(p, PICTURE),
    "a.h5": lambda p: hdf5(p, {"camera/shot": PICTURE}),
    "v5.mat": lambda p: savemat(p, {"OD": PICTURE, "detuning": 2.0}),
    "v73.mat": lambda p: hdf5(p, {"img": PICTURE.T}),
}


@pytest.mark.parametrize("name", IMAGES)
def test_one_picture_in_every_form(tmp_path, name):
    IMAGES[name](tmp_path / name)
    data = read(tmp_path / name)
    assert_array_equal(data.values, PICTURE.T)
    assert data.length_unit == "px"


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_agrees_with_pillow(tmp_path, orientation, compression):
    image = Image.fromarray(PICTURE)
    image.save(tmp_path / "a.tif", tiffinfo={274: orientation}, compression=compression)
    image.getexif()[274] = orientation
    assert_array_equal(read(tmp_path / "a.tif").values.T, ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    "tags",
    [
        {"imagej": True, "resolution": (8, 4), "metadata": {"unit": "\\u00B5m"}},
        {"resolution": (8e4, 4e4), "resolutionunit": "CENTIMETER"},
        {"ome": True, "metadata": {"PhysicalSizeX": 0.125, "PhysicalSizeY": 0.25}},
    ],
)
def test_a_calibration_counts_unless_a_pixel_size_is_given(tmp_path, tags):
    tifffile.imwrite(tmp_path / "a.tif", PICTURE, **tags)
    data = read(tmp_path / "a.tif")
    assert (data.length_unit, data.axes[0][1], data.axes[1][1]) == ("um", 0.125, 0.25)
    assert read(tmp_path / "a.tif", pixel=3.0).axes[0][1] == 3


def test_pixels_that_pillow_would_garble_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PICTURE.astype("f4"), byteorder=">")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.LZW)
    with pytest.raises(HamfitError, match="Save it uncompressed"):
        read(tmp_path / "a.tif")


def test_fits_gives_the_object_s_pixel_and_not_the_sensor_s(tmp_path):
    cards = {"XPIXSZ": 13, "CDELT1": 400, "CDELT2": 500, "CUNIT1": "nm", "CUNIT2": "nm"}
    fits.writeto(tmp_path / "a.fits", PICTURE, fits.Header(cards))
    assert pixel_size(tmp_path / "a.fits") == pytest.approx((0.4, 0.5))


def test_matlab_s_rows_are_y(tmp_path):
    savemat(tmp_path / "a.mat", {"x": np.arange(10), "y": np.arange(10), "n": PICTURE[:, :10]})
    assert_array_equal(read(tmp_path / "a.mat").values, PICTURE[:, :10].T)


def test_stacks_have_their_frames_first(tmp_path):
    tifffile.imwrite(tmp_path / "pages.tif", STACK, photometric="minisblack")
    tifffile.imwrite(tmp_path / "planes.tif", STACK, photometric="rgb", planarconfig="separate")
    first, *rest = map(Image.fromarray, STACK)
    first.save(tmp_path / "lzw.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    fits.writeto(tmp_path / "a.fits", STACK)
    savemat(tmp_path / "v5.mat", {"frames": np.dstack(STACK)})
    hdf5(tmp_path / "v73.mat", {"frames": np.dstack(STACK).T})
    for path in tmp_path.iterdir():
        (found,) = read_frames(path).values()
        assert_array_equal(found, STACK, strict=True, err_msg=path.name)
    with pytest.raises(HamfitError, match="several images"):
        read(tmp_path / "pages.tif")


def test_frames_keep_their_names(tmp_path):
    named = dict(zip(["atoms", "light", "dark"], STACK, strict=True))
    hdf5(tmp_path / "a.h5", named)
    savemat(tmp_path / "a.mat", named)
    units = [fits.ImageHDU(frame, name=name) for name, frame in named.items()]
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto(tmp_path / "a.fits")
    for path in tmp_path.iterdir():
        found = {name.lower(): frame.tolist() for name, frame in read_frames(path).items()}
        assert found == {name: frame.tolist() for name, frame in named.items()}


AXES = np.linspace(-4, 5, 13), np.linspace(-4, 4, 11), np.linspace(-4, 4, 9)
X, Y, Z = np.meshgrid(*AXES, indexing="ij")
PSI = np.pi**-0.75 * np.exp(-((X - 0.5) ** 2 + Y**2 + Z**2) / 2)
STEPS = np.diag([0.75, 0.8, 1])


def cube(path, values, steps=STEPS, origin=(-4, -4, -4), comment="", orbitals=""):
    lines = ["title", comment, f"{-1 if orbitals else 1} {' '.join(map(str, origin))}"]
    lines += [f"{n} {x} {y} {z}" for n, (x, y, z) in zip(values.shape, steps, strict=False)]
    lines += ["1 1 0 0 0", orbitals, *(f"{value:.8E}" for value in values.ravel())]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    "arguments",
    [
        (PSI**2,),
        (PSI**2, STEPS, (-4, -4, -4), "Written by castep2cube"),
        (PSI[::-1] ** 2, STEPS * [-1, 1, 1], (5, -4, -4)),
        (PSI.transpose(2, 0, 1) ** 2, STEPS[[2, 0, 1]]),
        (PSI,),
        (-PSI,),
        (PSI, STEPS, (-4, -4, -4), "Total density", "1 5"),
    ],
)
def test_every_cube_gives_the_same_density(tmp_path, arguments):
    data = read(cube(tmp_path / "a.cube", *arguments))
    assert_allclose(np.concatenate(data.axes), np.concatenate(AXES), atol=1e-12)
    assert_allclose(data.values, PSI**2, rtol=1e-7)


def test_a_cube_s_comment_says_what_it_holds(tmp_path):
    path = tmp_path / "a.cube"
    assert_allclose(read(cube(path, 2 * PSI, comment="Orbital value")).values, 4 * PSI**2, 1e-7)
    with pytest.raises(HamfitError, match="Spin dens"):
        read(cube(path, X * PSI, comment="Spin density"))


@pytest.mark.parametrize("origin", [(-4, -4, -4), (-4, -4, -4, 2)])
def test_one_of_several_orbitals_must_be_chosen(tmp_path, origin):
    path = cube(tmp_path / "a.cube", np.stack([PSI, X * PSI], -1), STEPS, origin, "", "2 7 8")
    with pytest.raises(HamfitError, match="2 orbitals, numbered 7, 8"):
        read(path)
    assert_allclose(read(path, "8").values, (X * PSI) ** 2, rtol=1e-7)


def test_fortran_numbers_in_a_cube(tmp_path):
    path = cube(tmp_path / "a.cube", np.ones((2, 2, 2)), comment="density")
    path.write_text(path.read_text().replace("1.00000000E+00\n" * 3, "1.5-101 2.0D-01-1.0E-09 ", 1))
    assert read(path).values.ravel()[:4].tolist() == [1.5e-101, 0.2, -1e-9, 1]


TIME = np.arange(5000) / 1e3
TRACE, SIDEWAYS = lfilter([1], [1, -0.99], np.random.default_rng(1).normal(size=(2, TIME.size)))
TRACES = {
    "headed": ("time (s),x_nm", [TIME, TRACE], [TRACE]),
    "backwards": ("t,x", [TIME[::-1], TRACE[::-1]], [TRACE]),
    "frames": ("frame,x,y", [1e3 * TIME, TRACE, SIDEWAYS], [TRACE, SIDEWAYS]),
    "other name": ("t,bead (nm)", [TIME, TRACE], [TRACE]),
    "alone": ("", [TRACE], [TRACE]),
    "time first": ("", [TIME, TRACE], [TRACE]),
    "time last": ("", [TRACE, TIME], [TRACE]),
    "off centre": ("", [TIME, TRACE + 500], [TRACE + 500]),
    "short and slow": ("", [TIME[:400], TRACE[:400] + 500], [TRACE[:400] + 500]),
    "two clocks": ("", [1e3 * TIME, TIME, TRACE, SIDEWAYS], [TRACE, SIDEWAYS]),
}


@pytest.mark.parametrize("case", TRACES)
def test_a_trace_keeps_its_order_and_loses_its_clock(tmp_path, monkeypatch, case):
    heading, columns, expected = TRACES[case]
    given, binned = [], Density.from_positions
    monkeypatch.setattr(Density, "from_positions", lambda p, **k: given.append(p) or binned(p, **k))
    read(table(tmp_path / "a.csv", heading, *columns))
    assert_array_equal(given[0].T, expected)


@pytest.mark.parametrize(
    "profile",
    [np.exp(-((TIME - 2) ** 2) * 9), 2 + np.cos(40 * TIME), 3 + np.exp(-((TIME - 2) ** 2))],
)
def test_a_noisy_profile_is_no_trace(tmp_path, profile):
    noisy = profile + np.random.default_rng(2).normal(0, 0.1, TIME.size)
    assert_array_equal(read(table(tmp_path / "a.csv", "", TIME, noisy)).values, noisy)


def test_a_profile_before_its_positions_needs_headings(tmp_path):
    with pytest.raises(HamfitError, match="a trace or a density"):
        read(table(tmp_path / "a.csv", "", np.hanning(TIME.size), TIME))


@pytest.mark.parametrize("heading", ["x (px),density", "pixel,density", "x_pixels,density"])
def test_positions_in_pixels(tmp_path, heading):
    path = table(tmp_path / "a.csv", heading, np.arange(9), np.hanning(9))
    assert read(path).length_unit == "px"
    assert (read(path, pixel=2.5).x[1], read(path, pixel=2.5).length_unit) == (2.5, None)
