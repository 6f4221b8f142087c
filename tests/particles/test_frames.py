import json

import h5py
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from scipy.io import savemat

import hamfit as hf
from benchmarks.lab_systems import FREQUENCIES, empty_strip, exposure, shot, thermal_shadow
from hamfit.cli import main

SHADOW = thermal_shadow()
GAS = hf.Particle("Rb87", regime=hf.Thermal("200nK"))


def misses(data, shadow=SHADOW):
    """Of each pixel, in its errors."""
    columns, rows = (axis.astype(int) for axis in data.axes)
    pulls = (data.values - shadow[np.ix_(rows, columns)].T) / data.error
    return pulls[np.isfinite(pulls)]


@pytest.fixture(scope="module")
def frames():
    atoms, (light,), dark = shot(np.random.default_rng(0), SHADOW)
    return atoms, light, dark


@pytest.mark.parametrize(
    "camera", [{}, {"saturation": 1500}, {"counts": 300}, {"aperture": 70}, {"gain": 10}]
)
def test_pixels_scatter_by_their_errors(camera):
    given = shot(np.random.default_rng(1), SHADOW, **camera)
    pulls = misses(hf.absorption_image(*given, saturation=camera.get("saturation")))
    assert abs(pulls.mean()) < 0.1
    assert pulls.std() == pytest.approx(1, abs=0.08)


def test_frames_are_never_taken_for_one_particle(frames):
    with pytest.raises(hf.HamfitError, match="`regime`, `mass` and `pixel_size`"):
        hf.fit(hf.Particle(), hf.absorption_image(*frames))


def test_unlit_and_clipped_pixels_are_left_out():
    atoms, (light,), dark = shot(np.random.default_rng(1), SHADOW, aperture=70)
    light[30:35, 90:95] = 4095
    values = hf.absorption_image(atoms, light, dark, region="0:190,0:150").values
    assert np.isnan(values[:10, :10]).all()
    assert np.isnan(values[90:95, 30:35]).all()
    assert np.isfinite(values[60:120, 50:100]).all()


def test_several_light_frames_remove_fringes():
    atoms, lights, dark = shot(np.random.default_rng(2), SHADOW, 16, fringes=0.06)
    assert misses(hf.absorption_image(atoms, lights[0], dark)).std() > 1.5
    assert misses(hf.absorption_image(atoms, lights, dark)).std() < 1.1


def test_shots_are_recentred_and_empty_ones_left_out():
    rng = np.random.default_rng(3)
    shadows = [thermal_shadow(centre=(90 + x, 70 + y)) for x, y in [(-9, 4), (2, -7), (7, 3)]]
    atoms = [exposure(rng, shadow) for shadow in (*shadows, 0 * SHADOW)]
    data = hf.absorption_image(atoms, *shot(rng, SHADOW, 4)[1:])
    assert misses(data).std() < 1.2
    assert "left out: 4" in data.warnings[0]


def test_an_empty_shot_and_swapped_frames_are_refused(frames):
    with pytest.raises(hf.HamfitError, match="no atoms"):
        hf.absorption_image(*shot(np.random.default_rng(4), 0 * SHADOW, fringes=0.06))
    with pytest.raises(hf.HamfitError, match="Swap"):
        hf.absorption_image(frames[1], frames[0], frames[2])
    with pytest.raises(hf.HamfitError, match="one size"):
        hf.absorption_image(frames[0], frames[1][1:])


def test_fringes_alone_are_no_cloud():
    rng = np.random.default_rng(0)
    for _ in range(10):
        with pytest.raises(hf.HamfitError, match="noise"):
            hf.fit(GAS, hf.Density(np.arange(201.0), empty_strip(rng), length_unit="um"))


def _hdf5(path, frames):
    with h5py.File(path, "w") as file:
        for name, frame in zip(("withAtoms", "no_atoms", "background"), frames, strict=True):
            file[f"images/side/{name}"] = frame


WRITERS = {
    "stack.tif": lambda path, f: tifffile.imwrite(path, np.array(f), photometric="minisblack"),
    "backwards.fits": lambda path, f: fits.writeto(path, np.array(f[::-1])),
    "named.h5": _hdf5,
    "stack.mat": lambda path, f: savemat(path, {"raw": np.dstack(f)}),
    "unknown_names.npz": lambda path, f: np.savez(path, b=f[1], a=f[0], c=f[2]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_same_density(name, frames, tmp_path):
    WRITERS[name](tmp_path / name, frames)
    data = hf.read_density(tmp_path / name, pixel_size="2um")
    expected = hf.absorption_image(*frames, pixel_size="2um")
    assert data.length_unit == "um"
    assert data.values == pytest.approx(expected.values, abs=1e-5, nan_ok=True)


def test_two_cameras_are_not_averaged(frames, tmp_path):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        for name, frame in zip(("atoms", "light", "dark"), frames, strict=True):
            file[f"side/{name}"], file[f"top/{name}"] = frame, frame[::-1, ::-1]
    with pytest.raises(hf.HamfitError, match="two cameras"):
        hf.read_density(tmp_path / "run.h5")
    assert misses(hf.read_density(tmp_path / "run.h5", column="side")).std() < 1.1


def test_a_stack_in_a_stated_order(frames, tmp_path):
    np.save(tmp_path / "run.npy", [frames[2], frames[2], frames[1], frames[0]])
    data = hf.read_density(tmp_path / "run.npy", frames="skip, dark, light, atoms")
    assert misses(data).std() < 1.1


def test_three_files_to_a_trap_in_one_command(frames, tmp_path, capsys):
    paths = [str(tmp_path / f"{name}.tif") for name in ("atoms", "light", "dark")]
    for path, frame in zip(paths, frames, strict=True):
        tifffile.imwrite(path, frame)
    by_option = hf.read_density(paths[0], light=paths[1], dark=paths[2])
    assert by_option.values == pytest.approx(hf.read_density(paths).values, nan_ok=True)
    options = "--pixel-size 2um --regime thermal --mass Rb87 --temperature 200nK --json"
    with pytest.raises(SystemExit, match="0"):
        main(["potential", *paths, *options.split()])
    stored = json.loads(capsys.readouterr().out)
    assert stored["status"] == "ok"
    assert stored["parameters"]["trap_frequency"]["value"] == pytest.approx(FREQUENCIES, rel=0.01)
    assert any("--saturation" in text for text in stored["assumptions"])


def test_finished_profiles_are_recentred_too(tmp_path):
    x, rng, paths = np.arange(200.0), np.random.default_rng(0), []
    for centre in (90, 104, 106):
        paths.append(tmp_path / f"{centre}.npz")
        od = np.exp(-((x - centre) ** 2) / 200) + rng.normal(0, 0.01, 200)
        np.savez(paths[-1], x_um=x, od=od)
    mean = hf.read_density(paths, average=True)
    assert np.nanmax(np.abs(mean.values - np.exp(-((x - 100) ** 2) / 200))) < 0.03
    with pytest.raises(hf.HamfitError, match="`average`"):
        hf.read_density(paths)


def test_pixels_are_never_taken_as_micrometres(tmp_path):
    tifffile.imwrite(tmp_path / "od.tif", SHADOW)
    (tmp_path / "od.csv").write_text("x (px),od\n" + "".join(f"{i},{i % 7}.5\n" for i in range(30)))
    for name in ("od.tif", "od.csv"):
        with pytest.raises(hf.HamfitError, match="`pixel_size`"):
            hf.read_density(tmp_path / name, length_unit="um")
        for model in (GAS, hf.Particle(length_unit="um")):
            with pytest.raises(hf.HamfitError, match="`pixel_size`"):
                hf.fit(model, hf.read_density(tmp_path / name))


def test_the_real_ring_is_found_and_its_empty_shot_refused(shared_data):
    folder = shared_data / "clouds" / "ring"
    ring = hf.read_density(sorted(folder.glob("shot-*")), saturation=2410, pixel_size="0.401um")
    grids, weights = np.meshgrid(*ring.axes, indexing="ij"), ring.values > 1.5
    radii = np.hypot(*(grid[weights] - grid[weights].mean() for grid in grids))
    assert np.median(radii) == pytest.approx(39, abs=1.5)
    with pytest.raises(hf.HamfitError, match="no atoms"):
        hf.read_density(sorted(folder.glob("empty-*")), saturation=2410)


def test_a_dim_probe_is_binned():
    given = shot(np.random.default_rng(0), SHADOW, counts=30)
    data = hf.absorption_image(*given, region="40:140,30:110")
    assert [axis[[0, -1]].tolist() for axis in data.axes] == [[40.5, 138.5], [30.5, 108.5]]
    pulls = (data.values - SHADOW[30:110, 40:140].reshape(40, 2, 50, 2).mean((1, 3)).T) / data.error
    assert abs(np.nanmean(pulls)) < 0.3
    assert np.nanstd(pulls) == pytest.approx(1, abs=0.15)
    with pytest.raises(hf.HamfitError, match="no atoms"):
        hf.absorption_image(*shot(np.random.default_rng(0), 0 * SHADOW, counts=30))


def test_a_raw_frame_alone_asks_for_the_light_frame(frames, tmp_path):
    tifffile.imwrite(tmp_path / "atoms.tif", frames[0])
    assert "`light`" in hf.read_density(tmp_path / "atoms.tif").warnings[0]
    tifffile.imwrite(tmp_path / "atoms.tif", SHADOW)
    assert not hf.read_density(tmp_path / "atoms.tif", pixel_size=1).warnings
    with pytest.raises(hf.HamfitError, match="`light`"):
        hf.fit(hf.Density((np.arange(150), np.arange(190)), frames[2], counts=False))
