"""Spectra as other programs export them."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

import hamfit as hf
from tests.formats.test_spectra_tables import LAYOUTS
from tests.formats.writers import BIAS, chain, rows, write_ibw, write_long, write_xlsx

DIDV = chain(4)
WIDE = [["bias_mV", "site 1", "site 2", "site 3", "site 4"], *np.c_[BIAS, DIDV.T]]


def hdf5(path, arrays, units=None):
    with h5py.File(path, "w", userblock_size=512 if path.suffix == ".mat" else 0) as file:
        for name, values in arrays.items():
            file[name] = values
        for name, unit in (units or {}).items():
            file[name].attrs["units"] = unit
    if path.suffix == ".mat":
        with path.open("r+b") as stream:
            stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def text(path, *lines):
    path.write_text("\r".join([*lines, ""]))


def waves(heading, columns):
    return "\r".join([heading, "BEGIN", *("\t" + row for row in rows(columns)), "END"])


SITES = "s1\ts2\ts3\ts4"
PER_SITE = {
    f"site_{n}/{k}": v for n, row in enumerate(DIDV, 1) for k, v in (("U_mV", BIAS), ("didv", row))
}
EXPORTS = {
    "titled.xlsx": lambda p: write_xlsx(p, {"Notes": [["T", 4.2]], "Data": [["Fe"], [], *WIDE]}),
    "sheets.xlsx": lambda p: write_xlsx(
        p, {f"Site {n + 1}": [["U (mV)", "dI/dV"], *np.c_[BIAS, DIDV[n]]] for n in (1, 0, 2, 3)}
    ),
    "text.xls": lambda p: write_long(p, DIDV),
    "v5.mat": lambda p: savemat(p, {"bias_mV": BIAS, "didv": DIDV, "T": 4.2, "note": "Fe"}),
    "struct.mat": lambda p: savemat(p, {"sts": {"V": BIAS[:, None] / 1e3, "dIdV": DIDV.T}}),
    "matrix.mat": lambda p: savemat(p, {"data": np.c_[BIAS, DIDV.T]}),
    "v73.mat": lambda p: hdf5(p, {"bias_mV": BIAS[:, None], "didv": DIDV.T}),
    "units.h5": lambda p: hdf5(p, {"a/bias": BIAS / 1e3, "a/didv": DIDV}, {"a/bias": "V"}),
    "groups.h5": lambda p: hdf5(p, PER_SITE),
    "records.h5": lambda p: hdf5(p, {"t": np.rec.fromarrays([BIAS, *DIDV], names=WIDE[0])}),
    "rows.ibw": lambda p: write_ibw(p, DIDV.T, [(-0.06, 1e-3, "volts")]),
    "columns.ibw": lambda p: write_ibw(p, DIDV[:, ::-1], [(0, 0.7, "nm"), (60, -1, "mV")], ">"),
    "scaled.itx": lambda p: text(
        p, "IGOR", waves(f"WAVES/D\t{SITES}", DIDV), 'X SetScale/I x -0.06,0.06,"V", s1,s2,s3,s4'
    ),
    "scaled apart.itx": lambda p: text(
        p,
        "IGOR",
        waves(f"WAVES/D\t{SITES}", [DIDV[0][::-1], *DIDV[1:]]),
        'X SetScale/P x 60,-1,"mV", s1; SetScale y 0,0,"A", s1',
        'X SetScale x -60,61,"mV", s2,s3,s4',
    ),
    "2d.itx": lambda p: text(
        p,
        "IGOR",
        waves("WAVES /D /N=(121,4) 'dI dV'", DIDV),
        "X SetScale /P x,-60,1,\"mV\",'dI dV'",
    ),
    "blocks.itx": lambda p: text(
        p,
        "IGOR",
        waves("WAVES/D\tbias_mV", [BIAS]),
        *(waves(f"WAVES/D\tsite{n}", [row]) for n, row in enumerate(DIDV, 1)),
    ),
    "origin.dat": lambda p: text(p, "A(X)\tB(Y)\tC(Y)\tD(Y)\tE(Y)", *rows([BIAS, *DIDV])),
    "origin errors.dat": lambda p: text(
        p, "A(X)\tB(Y)\tC(yEr±)\tD(Y)\tE(Y)\tF(Y)", *rows([BIAS, DIDV[0], DIDV[0] / 9, *DIDV[1:]])
    ),
    "origin pairs.dat": lambda p: text(
        p,
        "A(X1)\tB(Y1)\tC(X2)\tD(Y2)\tE(X3)\tF(Y3)\tG(X4)\tH(Y4)",
        *rows([c[:: (-1) ** n] for n, row in enumerate(DIDV) for c in (BIAS, row)]),
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_spectra(tmp_path, name):
    EXPORTS[name](tmp_path / name)
    spectra = hf.read(tmp_path / name)
    assert_allclose(spectra.bias, BIAS, atol=1e-9)
    assert_allclose(spectra.didv, DIDV, rtol=1e-8)
    assert not spectra.not_a_chain


def as_cell(text):
    try:
        return float(text)
    except ValueError:
        return text or None


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_the_same_from_a_spreadsheet(tmp_path, layout):
    table = [list(map(as_cell, line.split(","))) for line in LAYOUTS[layout].splitlines()]
    spectra = hf.read(write_xlsx(tmp_path / "a.xlsx", {"Sheet1": table}))
    assert_allclose(spectra.didv, chain(12), rtol=1e-8)


def test_a_folder_of_igor_waves(tmp_path):
    for site, row in enumerate(DIDV):
        write_ibw(tmp_path / f"w{site}.ibw", row, [(-60, 1, "mV")], ">", version=(2, 5)[site % 2])
    assert_allclose(hf.read(tmp_path).didv, DIDV)


def test_workbooks_that_are_refused(tmp_path):
    with pytest.raises(hf.HamfitError, match="sheets 'raw', 'smoothed'"):
        hf.read(write_xlsx(tmp_path / "a.xlsx", {"raw": WIDE, "smoothed": WIDE}))
    with pytest.raises(hf.HamfitError, match="cells in a sheet, and the limit"):
        hf.read(write_xlsx(tmp_path / "a.xlsx", {"raw": WIDE}, extent="A1:XFD1048576"))


def test_hdf5_reads_no_other_file(tmp_path):
    DIDV.tofile(tmp_path / "private")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["bias_mV"] = BIAS
        file.create_dataset("didv", DIDV.shape, float, external=str(tmp_path / "private"))
    with pytest.raises(hf.HamfitError, match="no dI/dV"):
        hf.read(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a--1_1.I(V)_mtrx", b"ONTMATRX0101TLKB\0", "MATRIX binary.*as text"),
        ("plot.png", b"\x89PNG\r\n", "PNG picture"),
        ("a.opju", b"CPYUA 4.3", "Origin project"),
        ("cloud.tif", b"II*\0", "a density, and not spectra"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(hf.HamfitError, match=cause):
            hf.read(path)


@pytest.mark.parametrize("name", ["v5.mat", "units.h5", "rows.ibw", "titled.xlsx"])
def test_spectra_are_no_density(tmp_path, name):
    EXPORTS[name](tmp_path / name)
    with pytest.raises(hf.HamfitError, match="spectra, and not a density"):
        hf.read_density(tmp_path / name)


def with_attributes(path):
    hdf5(path, {"bias_mV": BIAS, "didv": DIDV, "operator": "A. N. Other"})
    with h5py.File(path, "a") as file:
        file["didv"].attrs.update(field="3 T", link=file["didv"].ref, blank=h5py.Empty("f"))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.mat", lambda p: savemat(p, {"sts": {"bias_mV": BIAS, "didv": DIDV, "B_T": 3}})),
        ("a.npz", lambda p: np.savez(p, bias_mV=BIAS, didv=DIDV, field_mT=3000.0)),
        ("a.h5", lambda p: hdf5(p, {"bias_mV": BIAS, "didv": DIDV, "B": 3}, {"B": "T"})),
        ("b.h5", with_attributes),
        ("a.xlsx", lambda p: write_xlsx(p, {"B = 3 T": WIDE})),
    ],
)
def test_an_export_s_field_is_used(tmp_path, name, write):
    write(tmp_path / name)
    spectra = hf.read(tmp_path / name)
    assert (spectra.field, spectra.n_sites, spectra.warnings) == (3, 4, ())


def test_an_axis_or_sheets_of_fields_are_a_series(tmp_path):
    savemat(tmp_path / "a.mat", {"bias_mV": BIAS, "didv": DIDV.T, "B_T": [0, 1, 2, 3]})
    sheets = {f"{n}T": [["U (mV)", "dI/dV"], *np.c_[BIAS, DIDV[n]]] for n in range(4)}
    write_xlsx(tmp_path / "a.xlsx", sheets)
    for series in map(hf.read_by_field, tmp_path.iterdir()):
        assert [(each.field, each.warnings) for each in series] == [(x, ()) for x in range(4)]
        assert_allclose([each.didv for each in series], DIDV[:, None])


def test_an_axis_of_temperatures_is_not_one_of_sites(tmp_path):
    savemat(path := tmp_path / "a.mat", {"bias_mV": BIAS, "didv": DIDV, "T": [1, 2, 4, 8]})
    with pytest.raises(hf.HamfitError, match="told apart by the column 'T'"):
        hf.read(path)
    savemat(path, {"bias_mV": BIAS, "didv": DIDV, "T": [4.31, 4.32, 4.3, 4.35]})
    assert hf.read(path).n_sites == 4
