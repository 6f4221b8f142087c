"""What a header says about the measurement: field, temperature, feedback and lock-in."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hamfit.api.reading import read, read_by_field
from hamfit.core.errors import HamfitError
from tests.formats import writers
from tests.formats.writers import BIAS, chain, current, place, write_dat, write_older_vert

DIDV = chain(4)
ROW = DIDV[0]


@pytest.mark.parametrize(
    ("header", "field"),
    [
        ({"Ext. VI 1>Field": "5.00 T"}, 5),
        ({"Ext. VI 1>Magnet": "-750mT"}, -0.75),
        ({"Magnet>Magnetic Field (T)": "2,5E+0", "Magnet>Target field (T)": "9"}, 2.5),
        ({"Field (kG)": "30", "Field ramp (T/min)": "0.1"}, 3),
        ({"VI>Bx (T)": "1", "VI>By (T)": "0", "VI>Bz (T)": "2", "VI>B (T)": "2.24"}, (1, 0, 2)),
        ({"Output field (T)": "0", "Persistent field (T)": "7"}, 7),
        ({"Field (T)": "-3E-4"}, 0),
        ({"Scan>Scanfield": "1E-9;2E-9;5E-9;5E-9;0", "Gain": "1G"}, None),
    ],
)
def test_the_header_s_field(tmp_path, header, field):
    spectra = read(write_dat(tmp_path / "a.dat", ROW, header=header))
    assert (spectra.field, spectra.warnings) == (field, ())


@pytest.mark.parametrize(
    "header",
    [
        {"Comment01": "chain 3, B = 5 T"},
        {"Ext. VI 1>Field": "5.0"},
        {"Field setpoint (T)": "5"},
        {"Field 1 (T)": "5", "Field 2 (T)": "1"},
    ],
)
def test_a_doubtful_field_is_pointed_out(tmp_path, header):
    spectra = read(write_dat(tmp_path / "a.dat", ROW, header=header))
    assert spectra.field is None
    assert "`field`" in spectra.warnings[0]


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("separator", ";,")
def test_a_header_outlasts_a_spreadsheet(tmp_path, separator, quote):
    path = write_dat(tmp_path / "a.dat", ROW, header={"Field (T)": "5", "STM (K)": "0.4"})
    rows = (line.split("\t") for line in path.read_text("cp1252").splitlines())
    path.write_text("".join(separator.join(quote + x + quote for x in row) + "\n" for row in rows))
    assert (read(path).field, read(path).temperature) == (5, 0.4)


def test_the_field_in_a_grid_a_channel_a_column_or_a_title(tmp_path):
    more = ['Ext. VI 1>Field="4.00 T"', 'Ext. VI 1>Temperature="400 mK"']
    assert read(writers.write_3ds(tmp_path / "a.3ds", DIDV, more=more)).temperature == 0.4
    write_dat(tmp_path / "a.dat", ROW, channels={"LIX (A)": ROW, "Magnet (T)": 4 + 0 * ROW})
    writers.write_table(tmp_path / "a.csv", {"bias_mV": BIAS, "B (T)": 4 + 0 * ROW, "didv": ROW})
    title = writers.write_long(tmp_path / "b.csv", DIDV)
    title.write_text("# Fe on Cu2N, B = 4 T\n" + title.read_text())
    title = writers.write_long(tmp_path / "c.csv", DIDV)
    title.write_text("# Magnetic field (T): 4\n" + title.read_text())
    assert [read(path).field for path in tmp_path.iterdir()] == [4] * 5


def test_a_folder_at_two_fields_is_two_measurements(tmp_path):
    visits = [(9.001, n) for n in range(4)] + [(0.0, n) for n in (3, 2, 1, 0)]
    for counter, (field, site) in enumerate(visits, 1):
        header = {"Field (T)": field + 1e-3 * site}
        write_dat(
            tmp_path / f"a{counter}.dat", DIDV[site] * (1 + field), place(site), header=header
        )
    with pytest.raises(HamfitError, match=r"\(0 T, 9.001 T\).*read_by_field"):
        read(tmp_path)
    low, high = read_by_field(tmp_path)
    assert (low.field, high.field) == (0, 9.001)
    assert_allclose(low.didv, DIDV[::-1])
    assert_allclose(high.didv, 10.001 * DIDV[::-1])


def test_whole_chains_at_two_fields(tmp_path):
    paths = [writers.write_long(tmp_path / f"chain_{b}T.csv", b * DIDV) for b in (5, 0.5)]
    found = read_by_field(paths)
    assert [each.field for each in found] == [0.5, 5]
    assert_allclose(found[1].didv, 5 * DIDV)


def test_files_with_no_field_are_no_repeats_of_those_with_one(tmp_path):
    for site in range(4):
        write_dat(tmp_path / f"a{site}.dat", DIDV[site], place(site), header={"B (T)": 5})
        write_dat(tmp_path / f"a{site + 4}.dat", DIDV[site], place(site))
    with pytest.raises(HamfitError, match="others state no field"):
        read_by_field(tmp_path)


@pytest.mark.parametrize(
    ("header", "temperature", "modulation"),
    [
        ({"VI>Temperature": "0.400 K", "Lock-in>Amplitude": "250 uV"}, 0.4, 0.25),
        ({"VI>Sample": "350mK", "VI>Helium bath": "4.2 K"}, 0.35, None),
        ({"Cryostat>STM temperature (K)": "1.1", "Cryostat>Temperature (K)": "4.2"}, 1.1, None),
        ({"VI>Sample setpoint": "2 K", "VI>LHe": "4.2 K"}, None, None),
    ],
)
def test_values_that_carry_their_unit(tmp_path, header, temperature, modulation):
    spectra = read(write_dat(tmp_path / "a.dat", ROW, header=header))
    assert (spectra.temperature, spectra.modulation) == pytest.approx((temperature, modulation))


@pytest.mark.parametrize(("stm", "temperature"), [(1.3, 1.3), (0, None)])
def test_createc_s_bath_is_not_the_sample(tmp_path, stm, temperature):
    header = [f"T_AUXADC6[K]={stm}", "T_AUXADC7[K]=4.2", "T_ADC2[K]=28"]
    assert (
        read(write_older_vert(tmp_path / "a.VERT", ROW, header=header)).temperature == temperature
    )


def test_feedback_left_on(tmp_path):
    bias, held = np.linspace(2, 30, 57), np.full(57, 1e-10)
    channels = {"Current (A)": held, "LIX 1 omega (A)": held / bias}
    write_dat(tmp_path / "a.dat", ROW, None, bias, channels, {"Z-Ctrl hold": "FALSE"})
    write_older_vert(tmp_path / "a.VERT", 1 / bias, (0, 0), bias, ["VertFBMode=1"], amperes=held)
    for path in tmp_path.iterdir():
        with pytest.raises(HamfitError, match="feedback on"):
            read(path)
    header = {"Z-Ctrl hold": "FALSE"}
    assert "feedback" in read(write_dat(tmp_path / "a.dat", ROW, header=header)).warnings[0]
    header["Z-Controller>Controller status"] = "OFF"
    assert not read(write_dat(tmp_path / "a.dat", ROW, header=header)).warnings


def test_a_demodulator_at_the_second_harmonic_is_not_didv(tmp_path):
    channels = {"Current (A)": current(ROW), "LI Demod 1 X (A)": np.gradient(ROW)}
    header = {"Lock-in>Harmonic D1": "2", "Lock-in>Harmonic D2": "1"}
    spectra = read(write_dat(tmp_path / "a.dat", ROW, channels=channels, header=header))
    assert_allclose(spectra.didv[0], 1e3 * ROW, rtol=0.02)
    assert "harmonic 2" in spectra.warnings[0]
    channels["LI Demod 2 X (A)"] = ROW
    path = write_dat(tmp_path / "a.dat", ROW, channels=channels, header=header)
    assert_allclose(read(path).didv[0], ROW)
    assert not read(write_dat(path, ROW, header={"Lock-in>Harmonic": "2"})).warnings


def remarked(path, remark):
    table = writers.write_long(path / "a.csv", DIDV)
    table.write_text(f"{remark}\n{table.read_text()}", "utf-8")
    return read(table)


@pytest.mark.parametrize(
    "remark",
    [
        "# Magnetic field (T): 3" + "\n# Note: none" * 20,
        "Magnetic field,3,T",
        "Field (T): 3,,",
        "B_T,3",
        "# B = 3 Tesla",
        "# B field:  30e-1 T",
        "# H = 30 kOe",
        "# µ0H = 3 T",
        "# Bz [mT] = 3000, max field 9 T",
    ],
)
def test_a_field_is_read_however_a_remark_spells_it(tmp_path, remark):
    spectra = remarked(tmp_path, remark)
    assert (spectra.field, spectra.warnings) == (pytest.approx(3), ())


@pytest.mark.parametrize(
    ("remark", "is_doubted"),
    [
        ("# field: 3", True),
        ("# B = (0, 1, 2) T", True),
        ("# measured at 3 T", True),
        ("# B = 0 T\n# B = 3 T", True),
        ("# Field setpoint (T): 9", True),
        ("# Electric field: 3 V/nm", False),
        ("# field: 0", False),
        ("# chain B 2, field of view 20 nm, H = 3", False),
    ],
)
def test_a_remark_that_only_hints_at_a_field_is_pointed_out(tmp_path, remark, is_doubted):
    spectra = remarked(tmp_path, remark)
    assert spectra.field is None
    assert any("`field`" in warning for warning in spectra.warnings) == is_doubted
