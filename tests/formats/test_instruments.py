import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hamfit.api.reading import read
from hamfit.core.errors import HamfitError
from hamfit.formats.messages import Log
from hamfit.formats.spectra.recordings import Request
from hamfit.formats.spectra.sources import file_recordings
from tests.formats import writers
from tests.formats.writers import BIAS, FORMATS, chain, current, write_chain, write_dat

DIDV = chain(5)
ROW = DIDV[0]
NOISE = np.random.default_rng(5).normal(size=(4, BIAS.size))


@pytest.mark.parametrize("kind", FORMATS)
def test_a_chain_in_each_format(tmp_path, kind):
    spectra = read(write_chain(tmp_path, kind, DIDV))
    assert_allclose(spectra.bias, BIAS, atol=1e-9)
    assert_allclose(spectra.didv, DIDV, rtol=1e-6)
    assert not spectra.warnings


def test_real_files_are_read_as_listed(shared_data):
    folder = shared_data / "instruments"
    spelled_here = {
        "current-only.VERT": "Current",
        "grid-cut-short.3ds": "LockinX (V)",
        "point.sm4": "LIA Current (A)",
        "current-only.SM4": "DC Current (A)",
    }
    with (folder / "expected.tsv").open(encoding="utf-8") as stream:
        listing = list(csv.DictReader(stream, delimiter="\t"))
    assert len(listing) >= 19
    for row in listing:
        path = folder / row["file"]
        if row["is_dIdV"].startswith("refuse: "):
            with pytest.raises(HamfitError, match=row["is_dIdV"][8:].split(" (")[0]):
                read(path)
            continue
        spectra = read(path)
        assert spectra.channel == spelled_here.get(path.name, row["channel"]), path.name
        first = file_recordings(path, Request(), Log())[0]
        values = first.channels[spectra.channel][0]
        found = first.bias[0], first.bias[-1], values[0], values[np.isfinite(values)][-1]
        keys = "bias_first_mV", "bias_last_mV", "first_value", "last_finite_value"
        assert_allclose(found, [float(row[key]) for key in keys], rtol=1e-5, err_msg=path.name)
        assert first.bias.size == int(row["points"].split()[0])
        if row["is_dIdV"].startswith("yes"):
            assert np.median(spectra.didv) > 0, path.name
        else:
            assert spectra.warnings, path.name


DAMAGE = {
    "8-bit comment": lambda text: text,
    "byte-order mark": lambda text: text.decode("cp1252").encode("utf-8-sig"),
    "repeated keys": lambda text: text.split(b"\r\n\r\n")[0] + b"\r\n" + text,
    "first line removed": lambda text: text.split(b"\n", 1)[1],
    "decimal commas": lambda text: text.replace(b".", b","),
    "saved by a spreadsheet": lambda text: text.replace(b"[DATA]", b"[DATA]\t\t\t"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_what_other_readers_fail_on(tmp_path, damage):
    header = {"Comment01": "50 µV, 3 Å, 90°", "Temperature 1>Temperature 1 (K)": "4.3E+0"}
    path = write_dat(tmp_path / "a.dat", ROW, (1.5, 2), header=header)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    spectra = read(path)
    assert_allclose(spectra.didv[0], ROW)
    assert (spectra.temperature, spectra.site_labels) == (4.3, ("a.dat at (1.50, 2.00) nm",))


AMPERES = current(ROW)
CHANNELS = {
    "in Y": ({"Current (A)": AMPERES, "LIX 1 omega (A)": NOISE[0], "LIY 1 omega (A)": ROW}, 2),
    "inverted": ({"Current (A)": AMPERES, "LI Demod 1 X (A)": -ROW}, 1),
    "inverted current": ({"Current (A)": -AMPERES, "LI Demod 1 X (A)": ROW}, 1),
    "unnamed": ({"Current (A)": AMPERES, "Input 2 (V)": NOISE[0], "Input 3 (V)": -ROW}, 2),
    "not a signal": ({"Current (A)": AMPERES, "Z (m)": ROW, "Input 2 (V)": ROW}, 2),
    "noisy current": ({"Current (A)": AMPERES + 2e-12 * NOISE[1], "Input 2 (V)": ROW}, 1),
}


@pytest.mark.parametrize("case", CHANNELS)
def test_the_channel_and_its_sign_follow_the_current(tmp_path, case):
    channels, index = CHANNELS[case]
    spectra = read(write_dat(tmp_path / "a.dat", ROW, channels=channels))
    assert spectra.channel == list(channels)[index]
    assert_allclose(spectra.didv[0], ROW)


def test_without_a_lock_in_the_current_is_differentiated(tmp_path):
    positive = BIAS >= 0
    channels = {"Current (A)": AMPERES[positive], "Input 2 (V)": BIAS[positive]}
    spectra = read(write_dat(tmp_path / "a.dat", ROW, bias=BIAS[positive], channels=channels))
    assert_allclose(spectra.didv[0], 1e3 * ROW[positive], rtol=0.02)
    assert "numerical derivative" in spectra.warnings[0]


def test_channel_overrides(tmp_path):
    path = write_dat(tmp_path / "a.dat", ROW)
    assert read(path, channel="demod 1 y").channel == "LI Demod 1 Y (A)"
    assert_allclose(read(path, channel="current").didv[0], 1e3 * ROW, rtol=0.02)
    for name, cause in (("demod", "several channels"), ("Input 9", "no channel")):
        with pytest.raises(HamfitError, match=cause):
            read(path, channel=name)


def test_numbered_sweeps_are_combined_and_an_aborted_one_is_missing(tmp_path):
    sweeps = ROW + 1e-13 * NOISE
    sweeps[3, 100:] = np.nan
    channels = {"Current [AVG] (A)": AMPERES, "LIX 1 omega [AVG] (A)": 2 * ROW}
    for tag, sweep in zip(("1]", "1] [bwd]", "2]", "2] [bwd]"), sweeps, strict=True):
        channels[f"LIX 1 omega [0000{tag} (A)"] = sweep
        channels[f"LIX 1 omega [0000{tag} (A) [filt]"] = 3 * ROW
    spectra = read(write_dat(tmp_path / "a.dat", ROW, channels=channels))
    assert_allclose(spectra.didv[0], np.nanmean(sweeps, axis=0))
    assert spectra.noise[0] == pytest.approx(0.5e-13, rel=0.15, abs=0)


def test_rhk_zeros_are_missing(tmp_path):
    recorded = np.ones((3, BIAS.size), dtype=bool)
    recorded[1, 40:] = recorded[2] = False
    path = writers.write_sm4(tmp_path / "a.sm4", DIDV[[0, 0, 0]], [(1, 1)] * 3, recorded=recorded)
    assert_allclose(read(path).didv, [ROW], rtol=1e-6)


@pytest.mark.parametrize(
    ("header", "temperature", "modulation"),
    [
        ({"Lock-in>Lock-in status": "OFF", "Lock-in>Amplitude": "1E-3"}, None, 1.0),
        ({"Lock-in>Amplitude": "1E-3", "Lock-in>Modulated signal": "Z (m)"}, None, None),
        ({"Lock-in>Amplitude": "1E+0"}, None, None),
        ({"Bias>Calibration (V/V)": "1E-2", "Bias>Offset (V)": "1E-3"}, None, None),
        ({"Temperature 1 (K)": "518", "Temperature 2 (K)": "2.4"}, 2.4, None),
        ({"Temperature 1 (K)": "0.4", "Temperature 2 (K)": "4.2"}, None, None),
        ({"Temperature 1 (K)": "9", "VI>STM temperature (K)": "+01.2"}, 1.2, None),
        ({"Cryostat temperature (K)": "4.2", "Temperature (C)": "21"}, None, None),
    ],
)
def test_only_sound_header_values_are_passed_on(tmp_path, header, temperature, modulation):
    spectra = read(write_dat(tmp_path / "a.dat", ROW, header=header))
    assert (spectra.temperature, spectra.modulation) == (temperature, modulation)
    assert_allclose(spectra.bias, BIAS, atol=1e-9)


def test_an_external_lock_in_does_not_take_the_header_s_modulation(tmp_path):
    header = {"Lock-in>Lock-in status": "OFF", "Lock-in>Amplitude": "1E-3"}
    channels = {"Current (A)": AMPERES, "Input 2 (V)": ROW}
    assert read(write_dat(tmp_path / "a", ROW, channels=channels, header=header)).modulation is None


def test_z_sweeps_are_refused_by_name(tmp_path):
    paths = [
        writers.write_vert(tmp_path / "a.VERT", ROW, (0, 0), z=BIAS),
        writers.write_sm4(tmp_path / "a.sm4", DIDV, unit="m"),
        writers.write_matrix(tmp_path / "a.txt", ROW, (0, 0), channel="I(Z) [A]"),
        write_dat(tmp_path / "a.dat", ROW),
        writers.write_3ds(tmp_path / "a.3ds", DIDV),
    ]
    for path in paths:
        content = path.read_bytes().replace(b"Bias calc (V)", b"Z rel (m)")
        path.write_bytes(content.replace(b"Bias (V)", b"Z (m)"))
        with pytest.raises(HamfitError, match="Z sweep"):
            read(path)


@pytest.mark.parametrize(("gain", "mask"), [(3, True), (10, False)])
def test_older_createc_files_and_their_piezo_gain(tmp_path, gain, mask):
    for site, row in enumerate(DIDV):
        dac = round(0.7 * site / (0.00005 * gain)), 0
        header = [f"GainX / GainX={gain}"]
        writers.write_older_vert(tmp_path / f"L{site}.VERT", row, dac, header=header, mask=mask)
    spectra = read(tmp_path)
    assert_allclose(spectra.didv, DIDV)
    assert spectra.site_labels[3] == "3: L3.VERT at (2.10, 0.00) nm"
    assert_allclose(read(tmp_path, positions=[0, 1.4, 2.8]).didv, DIDV[::2])


def test_a_stepped_bias_is_a_time_trace(tmp_path):
    with pytest.raises(HamfitError, match="time trace"):
        read(writers.write_older_vert(tmp_path / "a.VERT", ROW, bias=np.where(BIAS < 0, 50.0, 300)))


def test_a_grid_swept_in_segments(tmp_path):
    bias = np.r_[-60:-20:4, -20:20:0.5, 20:61:4]
    key = "Segment Start (V), Segment End (V), Settling (s), Integration (s), Steps (xn), Lockin"
    segments = "-60E-3,-20E-3,0,0,11,1;-20E-3,20E-3,0,0,81,1;20E-3,60E-3,0,0,{},1"
    more = ["Filetype=MLS", f"{key}={segments.format(11)}"]
    spectra = read(writers.write_3ds(tmp_path / "a.3ds", chain(4, bias), bias=bias, more=more))
    assert_allclose(spectra.bias, bias, atol=1e-9)
    assert_allclose(spectra.didv, chain(4, bias), rtol=1e-6)
    more[1] = f"{key}={segments.format(5)}"
    with pytest.raises(HamfitError, match="in segments"):
        read(writers.write_3ds(tmp_path / "a.3ds", chain(4, bias), bias=bias, more=more))


def test_rhk_pages_of_floats(tmp_path):
    assert_allclose(read(writers.write_sm4(tmp_path / "a.sm4", DIDV, floats=True)).didv, DIDV, 1e-6)
