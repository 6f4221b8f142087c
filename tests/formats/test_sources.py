import numpy as np
import pytest
from numpy.testing import assert_allclose

from hamfit.api.reading import read
from hamfit.core.errors import HamfitError
from tests.formats.writers import BIAS, chain, current, rows, write_long, write_table

DIDV = chain(12)


def write_sites(folder, names):
    for name, row in zip(names, DIDV, strict=False):
        write_table(folder / name, {"Bias (mV)": BIAS, "I (A)": current(row), "dI/dV": row})
    return folder


@pytest.mark.parametrize(
    "name", ["{}.csv", "site_{}.txt", "Au111_L12_p{}.dat", "spec.{:03}", "run7 atom {} 4K.CSV"]
)
def test_files_go_in_natural_order(tmp_path, name):
    spectra = read(write_sites(tmp_path, [name.format(site) for site in range(1, 13)]))
    assert_allclose(spectra.didv, DIDV)
    assert spectra.site_labels[9] == name.format(10)
    assert not spectra.warnings


@pytest.mark.parametrize(
    ("name", "numbers", "unmeasured"),
    [
        ("site{}.csv", [1, 2, 4], (3,)),
        ("site{}.csv", [2, 3, 4], (1,)),
        ("{}.csv", [0, 1, 3], (3,)),
        ("spec{}.csv", [1, 2, 10], ()),
        ("site{}.csv", [1, 2, 10], (3, 4, 5, 6, 7, 8, 9)),
        ("spec{}.csv", [98, 99, 101], ()),
    ],
)
def test_gaps_in_the_file_numbers(tmp_path, name, numbers, unmeasured):
    spectra = read(write_sites(tmp_path, [name.format(number) for number in numbers]))
    assert spectra.unmeasured_sites == unmeasured
    assert_allclose(spectra.didv[np.isfinite(spectra.didv[:, 0])], DIDV[:3])
    assert spectra.warnings


def test_strays_are_left_out_and_named(tmp_path):
    write_sites(tmp_path, ["s1.csv", "s2.csv", "s3.csv", "s4.csv", "reference.csv", "test.csv"])
    write_long(tmp_path / "everything.csv", DIDV)
    (tmp_path / "notes.txt").write_text("Tip changed after site 2.\n")
    (tmp_path / "._s1.csv").write_bytes(b"\0\5\26\7")
    (tmp_path / "topography.png").write_bytes(b"\x89PNG")
    spectra = read(tmp_path)
    assert_allclose(spectra.didv, DIDV[:4])
    for stray in ("reference.csv", "test.csv", "everything.csv", "notes.txt"):
        assert stray in " ".join(spectra.warnings)


def test_repeats_named_by_site_are_averaged(tmp_path):
    write_sites(tmp_path, [f"site{site}_run{run}.csv" for site in (1, 2) for run in (1, 2)])
    assert_allclose(read(tmp_path).didv, DIDV[:4].reshape(2, 2, -1).mean(axis=1))


def test_a_list_of_files_is_one_measurement(tmp_path):
    write_sites(tmp_path, ["s1.csv", "s2.csv", "s3.csv"])
    assert_allclose(read([tmp_path / "s2.csv", tmp_path / "s1.csv"]).didv, DIDV[:2])


def test_columns_without_headings_need_a_channel(tmp_path):
    for site, row in enumerate(DIDV[:3], 1):
        (tmp_path / f"{site}.txt").write_text("\n".join(rows([BIAS, current(row), row])))
    with pytest.raises(HamfitError, match="`channel"):
        read(tmp_path)
    assert_allclose(read(tmp_path, channel="column 3").didv, DIDV[:3])


def test_a_damaged_site_is_not_dropped(tmp_path):
    write_sites(tmp_path, ["s1.csv", "s2.csv", "s3.csv"])
    (tmp_path / "s4.csv").write_text("")
    with pytest.raises(HamfitError, match=r"s4\.csv is empty"):
        read(tmp_path)


def test_ambiguous_folders_are_refused(tmp_path):
    with pytest.raises(HamfitError, match="holds no spectra"):
        read(tmp_path)
    write_long(tmp_path / "a.csv", DIDV)
    write_long(tmp_path / "b.csv", DIDV)
    with pytest.raises(HamfitError, match="each hold a whole chain"):
        read(tmp_path)
    write_sites(tmp_path, ["1_1.csv", "1_2.csv", "2_1.csv", "2_2.csv"])
    with pytest.raises(HamfitError, match="two counters"):
        read(tmp_path)


def test_a_reference_is_divided_out_and_is_no_site(tmp_path):
    tip = 1 + 0.3 * BIAS / 60
    for site, row in enumerate(DIDV[:3], 1):
        write_table(tmp_path / f"s{site}.csv", {"bias_mV": BIAS, "didv": row * tip})
    coarse = np.linspace(-70, 70, 57)
    write_table(tmp_path / "s4.csv", {"bias_V": coarse / 1e3, "didv": -5 * (1 + coarse / 200)})
    assert_allclose(read(tmp_path, reference=tmp_path / "s4.csv").didv, DIDV[:3])
    write_table(tmp_path / "s4.csv", {"bias_mV": coarse, "didv": coarse + 9})
    with pytest.raises(HamfitError, match="falls to zero"):
        read(tmp_path, reference=tmp_path / "s4.csv")


@pytest.mark.parametrize(
    "names", [("chainA_site{}", "chainB_site{}"), ("site{}_0T", "site{}_5T"), ("left{}", "right{}")]
)
def test_two_series_are_not_averaged(tmp_path, names):
    write_sites(tmp_path, [name.format(site) + ".csv" for name in names for site in (1, 2, 3)])
    with pytest.raises(HamfitError, match="Give each its own"):
        read(tmp_path)


@pytest.mark.parametrize(
    "headings", [("didv_1", "didv_2", "didv_3"), ("didv", "dI/dV", "Messwert")]
)
def test_each_file_may_name_its_one_signal_differently(tmp_path, headings):
    for site, heading in enumerate(headings):
        write_table(tmp_path / f"s{site}.csv", {"bias_mV": BIAS, heading: DIDV[site]})
    assert_allclose(read(tmp_path).didv, DIDV[:3])
    write_table(tmp_path / "s1.csv", {"bias_mV": BIAS, "current": current(DIDV[1])})
    assert 2 in read(tmp_path).unmeasured_sites


def test_distances_in_the_names_give_the_order(tmp_path):
    write_sites(tmp_path, [f"x_{nm}nm.csv" for nm in ("-0.25", "0", "0.25", "0.5", "0.75", "1")])
    assert_allclose(read(tmp_path).didv, DIDV[:6])


def test_a_site_in_another_format_is_not_lost(tmp_path):
    write_sites(tmp_path, ["s1.csv", "s2.csv", "s3.csv", "s4.txt", "s1.txt"])
    (tmp_path / "s2.xlsx").write_bytes(b"PK\3\4\0\0\1")
    assert_allclose(read(tmp_path).didv, DIDV[:4])
    (tmp_path / "s2.xlsx").rename(tmp_path / "s5.xlsx")
    with pytest.raises(HamfitError, match=r"s5\.xlsx is not a sound spreadsheet"):
        read(tmp_path)
