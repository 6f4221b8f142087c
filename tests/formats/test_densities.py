import numpy as np
import pytest
import tifffile

from hamfit.api.densities import read_density
from hamfit.core.errors import HamfitError
from hamfit.formats.arrays import containers
from hamfit.formats.densities.measurement import read_curve

X, Y = np.linspace(-3, 3, 13), np.linspace(0, 1, 9)
LINE = np.exp(-(X**2))
IMAGE = np.outer(LINE, 1 + Y)


def table(path, heading, *columns):
    np.savetxt(
        path,
        np.column_stack([c.ravel() for c in columns]),
        delimiter=",",
        header=heading,
        comments="",
    )
    return path


@pytest.mark.parametrize(
    "heading",
    [
        "x,density",
        "Ort,density",
        ",density",
        "0,1",
        "x,n\npx,1/px^2",
        "Position, rho",
        "",
        "x,my signal",
        "x,y",
        "x,|psi|^2",
    ],
)
def test_a_profile_under_any_heading(tmp_path, heading):
    data = read_density(table(tmp_path / "a.csv", heading, X[::-1], LINE[::-1]))
    assert data.kind == "density"
    assert data.x == pytest.approx(X)
    assert data.values == pytest.approx(LINE)


def test_headings_set_units_counts_and_radius(tmp_path):
    path = tmp_path / "a.csv"
    assert read_density(table(path, "x (µm),counts", X, 10 * LINE)).length_unit == "um"
    assert read_density(path).counts
    assert read_density(table(path, "r,density,error", Y, Y, Y)).radial
    assert read_density(path).error == pytest.approx(Y)
    with pytest.raises(HamfitError, match="two units"):
        read_density(table(path, "x_nm,density", X, LINE), length_unit="um")


def test_one_image_in_every_format(tmp_path):
    x, y = np.meshgrid(X, Y, indexing="ij")
    order = np.random.default_rng(0).permutation(x.size)
    table(tmp_path / "long.csv", "y,x,density", *(a.ravel()[order] for a in (y, x, IMAGE)))
    table(tmp_path / "matrix.csv", "", *IMAGE.T)
    np.save(tmp_path / "bare.npy", IMAGE)
    np.savez(tmp_path / "axes.npz", x=X, y=Y, density=IMAGE)
    np.savez(tmp_path / "turned.npz", x=X, y=Y, density=IMAGE.T)
    np.savez(tmp_path / "mesh.npz", x=x.T, y=y.T, rho=IMAGE.T)
    tifffile.imwrite(tmp_path / "camera.tif", IMAGE.T)
    for path in tmp_path.iterdir():
        assert read_density(path).values == pytest.approx(IMAGE), path.name
    camera = read_density(tmp_path / "camera.tif", pixel_size="2.5um")
    assert (camera.length_unit, camera.axes[0][1], camera.warnings) == ("um", 2.5, ())


def test_detections(tmp_path):
    positions = np.random.default_rng(0).standard_normal(2000)
    np.save(tmp_path / "a.npy", positions)
    np.save(tmp_path / "sorted.npy", np.sort(positions))
    table(tmp_path / "a.csv", "x", positions)
    for path in tmp_path.iterdir():
        data = read_density(path)
        assert data.values.sum() == 2000
        assert np.average(data.x**2, weights=data.values) == pytest.approx(1, abs=0.1)


def test_waves(tmp_path):
    psi = read_density(table(tmp_path / "a.csv", "x,Re psi,Im psi", X, LINE, X))
    assert psi.values == pytest.approx(LINE + 1j * X)
    t, x = np.meshgrid(Y, X, indexing="ij")
    film = read_density(table(tmp_path / "a.csv", "x,t,density", x, t, IMAGE.T))
    assert (film.kind, film.values.shape) == ("film", (9, 13))
    np.savez(tmp_path / "w.npz", x=X, p=Y, t=Y[:6], W=np.ones((13, 9, 6)))
    assert read_density(tmp_path / "w.npz").values.shape == (6, 13, 9)


def test_cube(tmp_path):
    values = IMAGE[..., None] * np.arange(1, 9)
    header = "title\nsecond\n1 -3 0 1\n13 0.5 0 0\n9 0 0.125 0\n8 0 0 0.25\n1 1 0 0 0\n"
    (tmp_path / "a.cube").write_text(header + "\n".join(map(str, values.ravel())))
    data = read_density(tmp_path / "a.cube")
    assert data.axes[0] == pytest.approx(X)
    assert data.values == pytest.approx(values)
    (tmp_path / "a.cube").write_text(header.replace("13 ", "999999 "))
    with pytest.raises(HamfitError, match="too large"):
        read_density(tmp_path / "a.cube")


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".tif", ".cube", ".csv"])
@pytest.mark.parametrize("content", [b"", b"not what it claims\n" * 9, b"PK\x03\x04", b"II*\x00"])
def test_damaged_files_are_named(tmp_path, suffix, content):
    (path := tmp_path / f"broken{suffix}").write_bytes(content)
    with pytest.raises(HamfitError, match="broken"):
        read_density(path)


def test_pickles_and_ambiguous_tables_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(HamfitError, match="no plain array"):
        read_density(tmp_path / "a.npy")
    path = table(tmp_path / "a.csv", "x,before,after", X, LINE, 2 * LINE)
    with pytest.raises(HamfitError, match="`column"):
        read_density(path)
    assert read_density(path, column="after").values == pytest.approx(2 * LINE)


@pytest.mark.parametrize(
    "text",
    ["potential,x\n5,1\n6,2\n7,3\n", "r,density,v_ext\n1,0,5\n2,0,6\n3,0,7\n", "1 5\n2 6\n3 7\n"],
)
def test_an_external_potential_is_found_by_its_name(tmp_path, text):
    (tmp_path / "trap.csv").write_text(text)
    assert np.array_equal(read_curve(tmp_path / "trap.csv"), [[1, 2, 3], [5, 6, 7]])


ROWS = np.arange(X.size)


@pytest.mark.parametrize(
    ("heading", "columns"),
    [
        ("", [ROWS, X, LINE]),
        (",0,1", [ROWS, X, LINE]),
        ("bin_left,bin_right,density", [X - 0.25, X + 0.25, LINE]),
        ("t,x,y,density", [0 * X, X, 0 * X + 2, LINE]),
    ],
)
def test_a_profile_among_other_columns(tmp_path, heading, columns):
    data = read_density(table(tmp_path / "a.csv", heading, *columns))
    assert data.x == pytest.approx(X)
    assert data.values == pytest.approx(LINE)


def test_a_matrix_with_its_axes_or_with_counters(tmp_path):
    path = tmp_path / "a.csv"
    data = read_density(table(path, "," + ",".join(map(str, Y)), X, *IMAGE.T))
    assert (data.axes[1], data.values) == (pytest.approx(Y), pytest.approx(IMAGE))
    counters = ",".join(map(str, range(Y.size)))
    assert read_density(table(path, counters, *IMAGE.T)).values == pytest.approx(IMAGE)
    assert read_density(table(path, "," + counters, ROWS, *IMAGE.T)).values == pytest.approx(IMAGE)


@pytest.mark.parametrize(
    ("heading", "row", "cause"),
    [
        ("x,density", lambda n: f"{n},{n / 7:.2f} au", "holds text such as"),
        ("x,density", lambda n: f"{n / 7:.2f} um,{n}", "holds text such as"),
        ("x,y,density", lambda n: f"{n // 20},{n % 20},", "holds no numbers"),
        ("shot,x", lambda n: f"{n // 10},{np.sin(n)}", "keep only their positions"),
        ("a,b,density", lambda n: f"{n / 2},{n / 3},1", "Name the positions"),
        ("x;counts", lambda n: f"{n};{37 * n:,}".replace(",", "."), "thousands separator"),
        ("site,bias_mV,didv", lambda n: f"{n // 20},{n % 20},1", "hamfit fit"),
        ("x", lambda n: f"{n / 8}", "no density or counts"),
        ("x,counts", lambda n: f"{n if n != 9 else ''},5", "A bin has no position"),
        ("t", str, "neither positions nor a density"),
    ],
)
def test_a_table_never_passes_for_another_kind(tmp_path, heading, row, cause):
    (tmp_path / "a.csv").write_text("\n".join([heading, *map(row, range(400)), ""]))
    with pytest.raises(HamfitError, match=cause):
        read_density(tmp_path / "a.csv")


def test_arrays_are_counted_before_they_are_read(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", x=X, density=LINE)
    monkeypatch.setattr(containers, "MAX_VALUES", 20)
    with pytest.raises(HamfitError, match="26 values, and the limit is 20"):
        read_density(tmp_path / "a.npz")


def test_a_mesh_with_no_density_is_not_taken_for_detections(tmp_path):
    rows = "".join(f"{x},{y}\n" for x in range(30) for y in range(20))
    (tmp_path / "a.csv").write_text(f"x,y\n{rows}")
    with pytest.raises(HamfitError, match="points of a grid"):
        read_density(tmp_path / "a.csv")
