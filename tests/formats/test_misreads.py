"""Tables that resemble another layout give the right sites, or a refusal."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hamfit as hf
from tests.formats.writers import BIAS, chain, current, rows

DIDV = chain(4)
SITE, LONG_BIAS = np.repeat([1, 2, 3, 4], BIAS.size), np.tile(BIAS, 4)


@pytest.fixture
def table(tmp_path):
    def write(heading, columns, name="a.csv"):
        (tmp_path / name).write_text("\n".join([heading, *rows(columns, ",")]) + "\n")
        return tmp_path / name

    return write


def two_maps(path, heading, keys, shuffled=False, step=1):
    cells = list(zip(SITE, LONG_BIAS, DIDV.ravel(), strict=True))
    lines = [f"{keys[0]},{s},{b},{y}" for s, b, y in cells]
    lines += [f"{keys[1]},{s},{b * step},{y}" for s, b, y in cells]
    lines = np.random.default_rng(0).permutation(lines) if shuffled else lines
    path.write_text("\n".join([f"{heading},site,bias_mV,didv", *lines]))
    return path


@pytest.mark.parametrize(
    "labels",
    ["1a,1b,2a,2b", "A1,B1,A2,B2", "1b,2a,2b,3a", "site_1A,site_1B,site_2A,site_2B", "A1,B2,A3,B4"],
)
def test_unit_cell_labels_are_sites(table, tmp_path, labels):
    cells = zip(np.repeat(labels.split(","), BIAS.size), LONG_BIAS, DIDV.ravel(), strict=True)
    long = tmp_path / "long.csv"
    long.write_text("site,bias_mV,didv\n" + "\n".join(f"{s},{b},{y}" for s, b, y in cells))
    for path in (table(f"bias_mV,{labels}", [BIAS, *DIDV]), long):
        spectra = hf.read(path)
        assert_allclose(spectra.didv, DIDV)
        assert not spectra.warnings


@pytest.mark.parametrize("labels", ["A1,A2,B1,B2", "1a,1b,2b,3a"])
def test_irregular_cells_are_pointed_out(table, labels):
    spectra = hf.read(table(f"bias_mV,{labels}", [BIAS, *DIDV]))
    assert_allclose(spectra.didv, DIDV)
    assert "`order" in spectra.warnings[0]


@pytest.mark.parametrize(
    "labels", ["1f,1b,2f,2b", "1a_fwd,1a_bwd,1b_fwd,1b_bwd", "1a,1a.1,1b,1b.1"]
)
def test_directions_are_still_averaged(table, labels):
    spectra = hf.read(table(f"bias_mV,{labels}", [BIAS, *DIDV]))
    assert_allclose(spectra.didv, (DIDV[::2] + DIDV[1::2]) / 2)


@pytest.mark.parametrize("heading", ["Z (nm)", "T (K)", "B (T)", "I (pA)", "lift_pm"])
def test_another_quantity_is_no_site(table, heading):
    path = table(f"bias_mV,{heading},A,B,C,D", [BIAS, 0.3 + BIAS / 1e4, *DIDV])
    assert_allclose(hf.read(path).didv, DIDV)


@pytest.mark.parametrize(
    ("heading", "unit"),
    [("Energy (cm-1)", "cm-1"), ("E (GHz)", "GHz"), ("energy_THz", "THz"), ("E [Ry]", "Ry")],
)
def test_a_foreign_unit_is_named(table, heading, unit):
    with pytest.raises(hf.HamfitError, match=f"bias in '{unit}'"):
        hf.read(table(f"{heading},s1,s2,s3,s4", [BIAS, *DIDV]))


@pytest.mark.parametrize("layout", [{}, {"shuffled": True}, {"step": 0.513}])
@pytest.mark.parametrize(("name", "keys"), [("B_T", (0, 5)), ("molecule", (1, 2)), ("tip", "WP")])
def test_whole_maps_are_not_averaged(tmp_path, name, keys, layout):
    with pytest.raises(hf.HamfitError, match=f"told apart by the column '{name}'"):
        hf.read(two_maps(tmp_path / "a.csv", name, keys, **layout))


@pytest.mark.parametrize(("name", "keys"), [("sweep", (1, 2)), ("way", ("fwd", "bwd"))])
def test_named_sweeps_are_averaged(tmp_path, name, keys):
    assert_allclose(hf.read(two_maps(tmp_path / "a.csv", name, keys)).didv, DIDV)


@pytest.mark.parametrize(
    "heading",
    [
        "bias_mV,0T,1T,2T,3T",
        "bias_mV,B = 0 T,B = 1 T,B = 2 T,B = 3 T",
        "bias_mV,didv_0T,didv_1p0T,didv_2T,didv_3000mT",
        "bias_mV,dI/dV (0 T),dI/dV (1 T),dI/dV (2 T),dI/dV (3 T)",
        "Bias,dI/dV,dI/dV,dI/dV,dI/dV\nmV,nS,nS,nS,nS\n,0 T,1 T,2 T,3 T",
    ],
)
def test_a_column_per_field_is_a_series(table, heading):
    series = hf.read_by_field(table(heading, [BIAS, *DIDV]))
    assert [(each.field, each.warnings) for each in series] == [(x, ()) for x in range(4)]
    assert_allclose([each.didv for each in series], DIDV[:, None])


def test_each_field_keeps_its_sites_and_its_bias(table):
    heading = "bias_mV,site1 Bx=5T,site2 Bx=5T,bias_mV,site1_0T,site2_0T"
    zero, five = hf.read_by_field(table(heading, [BIAS, *DIDV[:2], 2 * BIAS, *DIDV[2:]]))
    assert five.field == (5, 0, 0)
    assert_allclose([*five.didv, *zero.didv], DIDV)
    assert_allclose([five.bias, zero.bias], [BIAS, 2 * BIAS])


@pytest.mark.parametrize("labels", ["B=0,B=1", "1.2K,4K", "T=1,T=2", "100pA,200pA", "Fe_1K,Fe_2K"])
def test_columns_and_files_of_other_conditions_are_not_sites(table, tmp_path, labels):
    with pytest.raises(hf.HamfitError, match="several measurements"):
        hf.read(path := table(f"bias_mV,{labels}", [BIAS, *DIDV[:2]]))
    path.unlink()
    for label, row in zip(labels.split(","), DIDV, strict=False):
        table("bias_mV,didv", [BIAS, row], f"{label}.csv")
    with pytest.raises(hf.HamfitError, match="several measurements"):
        hf.read(tmp_path)


@pytest.mark.parametrize("labels", ["Experiment,Theory", "raw,smoothed"])
def test_a_derived_curve_is_no_second_site(table, labels):
    path = table(f"bias_mV,{labels}", [BIAS, *DIDV[:2]])
    with pytest.raises(hf.HamfitError, match="Name one with `channel`"):
        hf.read(path)
    assert_allclose(hf.read(path, channel=labels.split(",")[0]).didv, DIDV[:1])


@pytest.mark.parametrize("heading", ["eV (meV),A,B,C,D", "bias_mV,i=1,i=2,i=3,i=4"])
def test_headings_from_a_paper_s_axes(table, heading):
    spectra = hf.read(table(heading, [BIAS, *DIDV]))
    assert_allclose([spectra.bias, *spectra.didv], [BIAS, *DIDV])


def test_stacked_wide_tables(table):
    columns = [np.repeat([0.5, 1.5], BIAS.size), np.tile(BIAS, 2), *np.tile(DIDV, 2)]
    assert_allclose(hf.read(table("sweep,bias_mV,A,B,C,D", columns)).didv, DIDV)
    with pytest.raises(hf.HamfitError, match="'gate'"):
        hf.read(table("gate,bias_mV,A,B,C,D", columns))


def test_a_file_with_another_word_is_no_repeat(table, tmp_path):
    for name, row in [("site1", 0), ("site2", 1), ("site2_run2", 1), ("Site_1 (1)", 0)]:
        table("bias_mV,didv", [BIAS, DIDV[row]], f"{name}.csv")
    assert_allclose(hf.read(tmp_path).didv, DIDV[:2])
    table("bias_mV,didv", [BIAS, DIDV[3]], "site2_bad.csv")
    with pytest.raises(hf.HamfitError, match=r"site2_bad\.csv"):
        hf.read(tmp_path)


@pytest.mark.parametrize("comment", ["r density of the cloud", "radial density", "n(r) in a trap"])
def test_radii_do_not_pass_for_x(tmp_path, comment):
    r = np.linspace(0, 5, 50)
    np.savetxt(tmp_path / "a.txt", np.c_[r, np.exp(-r)], header=comment)
    with pytest.raises(hf.HamfitError, match="`r density`"):
        hf.read_density(tmp_path / "a.txt")
    np.savetxt(tmp_path / "a.txt", np.c_[r, np.exp(-r)], header=f"{comment}\nr density")
    assert hf.read_density(tmp_path / "a.txt").radial


def test_a_site_letter_is_no_unit(table):
    assert_allclose(hf.read(table("bias_mV,site J,site K,site L,site M", [BIAS, *DIDV])).didv, DIDV)


@pytest.mark.parametrize(
    "headings",
    [
        "ADC0-I (V) [1],ADC0-I (V) [2],ADC0-I (V) [3]",
        "ADC0-I (V) avg.,ADC0-I (V) [1],ADC0-I (V) [2]",
        "I_mean (nA),I pass 1 (nA),I pass 2 (nA)",
        "Kanal [1],Kanal [2],Kanal [3]",
    ],
)
def test_repeats_of_a_current_are_one_site_and_are_differentiated(table, headings):
    amperes = current(DIDV[0]) * [[1], [0.99], [1.01]]
    spectra = hf.read(table(f"bias_mV,{headings}", [BIAS, *amperes]))
    assert_allclose(spectra.didv, 1e3 * DIDV[:1], rtol=0.02)
    assert np.isfinite(spectra.noise).all()
    assert "numerical derivative" in spectra.warnings[-1]


def test_a_current_under_the_name_didv_is_pointed_out(table):
    assert "as a current" in hf.read(table("bias_mV,didv", [BIAS, current(DIDV[0])])).warnings[0]


def test_a_controller_s_inputs_are_not_sites(table):
    idle = np.random.default_rng(0).normal(size=BIAS.size)
    path = table("bias_mV,ADC0-I (nA),ADC4 (V),ADC5 (V)", [BIAS, current(DIDV[0]), idle, DIDV[0]])
    assert_allclose(hf.read(path).didv, DIDV[:1])
