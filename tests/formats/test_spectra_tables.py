import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hamfit.api.reading import read
from hamfit.core.errors import HamfitError
from tests.formats.writers import BIAS, chain, current, rows, write_long, write_table

DIDV = chain(12)
SITE, LONG_BIAS, SIGNAL = np.repeat(np.arange(1, 13), BIAS.size), np.tile(BIAS, 12), DIDV.ravel()
MIXED = [0, 9, 10, 11, 1, 2, 3, 4, 5, 6, 7, 8]


def lines(heading, columns, separator=","):
    return "\n".join([*([heading] if heading else []), *rows(columns, separator)]) + "\n"


def wide(name, first="bias_mV"):
    return lines(",".join([first, *(name.format(at + 1) for at in MIXED)]), [BIAS, *DIDV[MIXED]])


def labelled(label):
    cells = zip(SITE, LONG_BIAS, SIGNAL, strict=True)
    return [f"{label(site, bias)},{bias},{value}" for site, bias, value in cells]


def row_per_site(corner, label):
    body = [f"{label.format(at + 1)},{','.join(map(str, DIDV[at]))}" for at in MIXED]
    return "\n".join([f"{corner},{','.join(map(str, BIAS))}", *body])


def second_row(label, first=""):
    return ",".join([first, *(label.format(at + 1) for at in MIXED)])


def blocks(title, heading=""):
    return "\n".join(f"{title.format(at + 1)}\n{lines(heading, [BIAS, DIDV[at]])}" for at in MIXED)


PAIRS = [column for at in MIXED for column in (BIAS, DIDV[at])]
LETTERS = "bias_mV,A,B,C,D,E,F,G,H,I,J,K,L"
LONG = "site,bias_meV,didv"
SHUFFLE = np.random.default_rng(1).permutation(SITE.size)
LAYOUTS = {
    "long": lines(LONG, [SITE, LONG_BIAS, SIGNAL]),
    "shuffled": lines(LONG, [SITE[SHUFFLE], LONG_BIAS[SHUFFLE], SIGNAL[SHUFFLE]]),
    "sorted as text": "\n".join([LONG, *sorted(labelled(lambda site, _: site))]),
    "falling, in volts": lines(
        "dI/dV (nS),Sample bias (V),Atom", [SIGNAL[::-1], LONG_BIAS[::-1] / 1e3, SITE[::-1]]
    ),
    "from zero": lines(LONG, [SITE - 1, LONG_BIAS, SIGNAL]),
    "extra columns": lines(
        ",site,bias_mV,current_A,extra,didv_A,didv_err",
        [np.arange(SITE.size), SITE, LONG_BIAS, LONG_BIAS, SHUFFLE, SIGNAL, SIGNAL / 9],
    ),
    "unknown names": lines("Platz,U (mV),Messwert", [SITE, LONG_BIAS, SIGNAL]),
    "long, no headings": lines("", [SITE, LONG_BIAS, SIGNAL], " "),
    "long, bias first": lines("", [LONG_BIAS, SITE, SIGNAL], "\t"),
    "positions": lines("x_nm,bias_mV,didv", [0.7 * SITE, LONG_BIAS, SIGNAL]),
    "positions, shuffled": lines(
        "x_nm,bias_mV,didv", [0.7 * SITE[SHUFFLE], LONG_BIAS[SHUFFLE], SIGNAL[SHUFFLE]]
    ),
    "text sites": "\n".join([LONG, *sorted(labelled(lambda site, _: f"site {site}"))]),
    "merged cells": "\n".join([LONG, *labelled(lambda site, v: site if v == BIAS[0] else "")]),
    "wide": wide("site_{}"),
    "wide, numbers": wide("{}"),
    "wide, units": wide("dI/dV {} (nS)", "V (mV)"),
    "wide, short names": wide("S{}", "Energy [meV]"),
    "wide, empty corner": wide("{}", ""),
    "wide, no headings": lines("", [BIAS, *DIDV], "\t"),
    "wide, from pandas": lines(",".join(map(str, range(13))), [BIAS, *DIDV]),
    "wide, letters": lines("bias_mV,A,B,C,D,E,F,G,H,I,J,K,L", [BIAS, *DIDV]),
    "wide, positions": lines(
        "bias_mV," + ",".join(f"{0.7 * at:.1f} nm" for at in MIXED), [BIAS, *DIDV[MIXED]]
    ),
    "wide, numpy": lines("# bias_mV " + " ".join(f"s{n}" for n in range(12)), [BIAS, *DIDV], " "),
    "wide, with strays": lines(
        ",bias_mV," + ",".join(f"site{n}" for n in range(1, 13)) + ",mean,Au111,extra",
        [np.arange(BIAS.size), BIAS, *DIDV, *DIDV[:3]],
    ),
    "wide, both directions": lines(
        "bias_mV," + ",".join(f"site{n}_{way}" for n in range(1, 13) for way in ("fwd", "bwd")),
        [BIAS, *(row * gain for row in DIDV for gain in (0.99, 1.01))],
    ),
    "wide, with currents": lines(
        "bias_mV," + ",".join(f"I_{n},dIdV_{n}" for n in range(1, 13)),
        [BIAS, *(column for row in DIDV for column in (current(row), row))],
    ),
    "wide, with two channels": lines(
        "bias_mV," + ",".join(f"site{n} LIY,site{n} LIX" for n in range(1, 13)),
        [BIAS, *(column for row in DIDV for column in (row[::-1] / 7, row))],
    ),
    "x and y": lines("x_nm,y_nm,bias_mV,didv", [0 * SITE + 3, 0.7 * SITE, LONG_BIAS, SIGNAL]),
    "a lone signal": lines("# columns: site biasmV y", [SITE, LONG_BIAS, SIGNAL], " "),
    "pairs": lines(
        ",".join(f"bias{n}_mV,didv{n}" for n in range(1, 13)),
        [column[:: (-1) ** n] for n, row in enumerate(DIDV) for column in (BIAS, row)],
    ),
    "pairs, same names": lines(
        ",".join(["Bias (mV),dI/dV"] * 12), [column for row in DIDV for column in (BIAS, row)]
    ),
    "origin": lines(
        f"Bias{',dI/dV' * 12}\nmV{',G0' * 12}\n{second_row('site {}')}", [BIAS, *DIDV[MIXED]]
    ),
    "origin, temperatures": lines(
        f"Bias{',dI/dV' * 12}\nmV{',nS' * 12}\n{second_row('4.{} K')}", [BIAS, *DIDV]
    ),
    "sites above pairs": lines(
        second_row("site {},")[1:] + "\n" + ",".join(["Bias (mV),dI/dV"] * 12), PAIRS
    ),
    "pairs, signal first": lines(
        ",".join(f"didv{n},bias{n}_mV" for n in range(1, 13)),
        [column[:: (-1) ** n] for n, row in enumerate(DIDV) for column in (row, BIAS)],
    ),
    "pandas pivot": lines(
        f"{',didv' * 12}\n{second_row('{}', 'site')}\nbias_mV{',' * 12}", [BIAS, *DIDV[MIXED]]
    ),
    "pandas, repeated names": lines(
        "bias_mV,didv" + "".join(f",didv.{n}" for n in range(1, 12)), [BIAS, *DIDV]
    ),
    "pandas, sorted rows": lines("," + LETTERS, [np.arange(BIAS.size)[::-1] + 20, BIAS, *DIDV]),
    "empty column": lines(LETTERS, [BIAS, *DIDV]).replace(",", ",,"),
    "wide, distances": lines(
        "bias_mV," + ",".join(f"x={0.25 * at:g}nm" for at in MIXED), [BIAS, *DIDV[MIXED]]
    ),
    "blocks under comments": blocks("# site {}"),
    "blocks under titles": blocks("Site {}", "bias_mV,didv"),
    "remarks on sites": lines(LETTERS, [BIAS, *DIDV])
    .replace("\n1.0", "\n# atom 3 moved\n1.0")
    .replace("\n2.0", "\n# atom 5 too\n2.0"),
    "row per site": row_per_site("site", "{}"),
    "row per named site": row_per_site("bias_mV", "site {}"),
    "row per site, empty corner": row_per_site("", "{}"),
    "row per site, no headings": lines("", np.vstack([BIAS, DIDV]).T),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_spectra(tmp_path, layout):
    (tmp_path / "chain.csv").write_text(LAYOUTS[layout])
    spectra = read(tmp_path / "chain.csv")
    assert_allclose(spectra.bias, BIAS, atol=1e-9)
    assert_allclose(spectra.didv, DIDV, rtol=1e-8)
    assert not spectra.not_a_chain


@pytest.mark.parametrize(
    "arrays",
    [
        {"bias_mev": BIAS, "didv": DIDV, "couplings": np.ones(11), "note": np.array({"a": 1})},
        {"bias_V": BIAS / 1e3, "map": DIDV.T},
        {"bias_mV": np.tile(BIAS, (12, 1)), "didv": DIDV[MIXED], "site": np.array(MIXED) + 1},
        {"site": SITE, "bias_meV": LONG_BIAS, "didv": SIGNAL},
        {"arr_0": BIAS, "arr_1": DIDV[None]},
    ],
)
def test_npz(tmp_path, arrays):
    np.savez(tmp_path / "chain.npz", **arrays)
    spectra = read(tmp_path / "chain.npz")
    assert_allclose(spectra.bias, BIAS, atol=1e-9)
    assert_array_equal(spectra.didv, DIDV)


def test_blocks_at_several_fields_are_not_averaged(tmp_path):
    (tmp_path / "a.csv").write_text(blocks("# B = {} T", "bias_mV,didv"))
    with pytest.raises(HamfitError, match="several measurements"):
        read(tmp_path / "a.csv")


def test_an_npz_of_many_chains_is_refused(tmp_path):
    np.savez(tmp_path / "maps.npz", bias_mev=BIAS, didv=[DIDV, DIDV])
    with pytest.raises(HamfitError, match="several maps"):
        read(tmp_path / "maps.npz")


def test_a_table_keeps_its_sign_and_its_bits(tmp_path):
    (tmp_path / "a.csv").write_text("\n".join([LONG, *labelled(lambda site, _: site)]))
    assert_array_equal(read(tmp_path / "a.csv").didv, DIDV)
    assert (read(write_long(tmp_path / "b.csv", -DIDV)).didv < 0).all()


@pytest.mark.parametrize(
    ("numbers", "sites", "count", "unmeasured"),
    [
        ([1, 2, 4, 5], None, 5, (3,)),
        ([0, 1, 3, 4], None, 5, (3,)),
        ([3, 4, 5, 6], None, 6, (1, 2)),
        ([101, 102, 104, 105], None, 5, (3,)),
        ([1, 2, 4, 5], 4, 4, ()),
        ([1, 2, 3, 4], 5, 5, (5,)),
    ],
)
def test_site_numbers_decide_the_chain(tmp_path, numbers, sites, count, unmeasured):
    spectra = read(write_long(tmp_path / "a.csv", DIDV[:4], sites=numbers), sites=sites)
    assert (spectra.n_sites, spectra.unmeasured_sites) == (count, unmeasured)
    assert any("unmeasured" in warning for warning in spectra.warnings) == bool(unmeasured)


def test_an_empty_last_column_is_an_unmeasured_site(tmp_path):
    body = "".join(f"{row},\n" for row in rows([BIAS, *DIDV[:3]], ","))
    (tmp_path / "a.csv").write_text("bias_mV,site1,site2,site3,site4\n" + body)
    assert read(tmp_path / "a.csv").unmeasured_sites == (4,)


@pytest.mark.parametrize(
    ("heading", "scale", "option", "reach"),
    [("bias", 1, None, 60), ("V", 1e-3, None, 60), ("bias", 0.1, "mV", 6), ("bias", 0.1, "V", 6e3)],
)
def test_bias_units(tmp_path, heading, scale, option, reach):
    path = write_long(tmp_path / "a.csv", DIDV, BIAS * scale, headings=("site", heading, "didv"))
    assert read(path, bias_unit=option).bias[-1] == pytest.approx(reach)


@pytest.mark.parametrize(("heading", "scale"), [("bias", 0.1), ("bias_V", 1)])
def test_a_doubtful_bias_unit_is_refused(tmp_path, heading, scale):
    path = write_long(tmp_path / "a.csv", DIDV, BIAS * scale, headings=("site", heading, "didv"))
    with pytest.raises(HamfitError, match="`bias_unit"):
        read(path)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"site": SITE, "bias_mV": LONG_BIAS}, "no dI/dV"),
        ({"site": SITE, "bias_mV": LONG_BIAS, "d2IdV2": SIGNAL}, "no channel named like dI/dV"),
        ({"site": SITE, "didv": SIGNAL}, "no bias"),
        ({"x": BIAS, "density": DIDV[0]}, "hamfit potential"),
        ({"site": SITE, "bias_mV": LONG_BIAS, "didv": SIGNAL * np.nan}, "no measured values"),
        ({"site": SITE**8, "bias_mV": LONG_BIAS, "didv": SIGNAL}, "by its site numbers"),
        ({"site": SITE, "bias_mV": LONG_BIAS, "p": SIGNAL, "q": SHUFFLE}, "`channel"),
        (
            {"site": SITE % 6, "field": SITE > 6, "bias_mV": LONG_BIAS, "didv": SIGNAL},
            "several measurements",
        ),
        ({"bias_mV": np.arange(20_001), "didv": np.ones(20_001)}, "unit is in doubt"),
        ({"bias_mV": np.arange(20_001) / 99, "didv": np.ones(20_001)}, "limit is 20000"),
    ],
)
def test_refusals(tmp_path, columns, cause):
    with pytest.raises(HamfitError, match=cause):
        read(write_table(tmp_path / "a.csv", columns))


def test_order_reorders_drops_and_inserts(tmp_path):
    path = write_long(tmp_path / "a.csv", DIDV)
    expected = [DIDV[2], DIDV[0] * np.nan, DIDV[0]]
    assert_allclose(read(path, order=[3, 0, 1]).didv, expected)
    with pytest.raises(HamfitError, match="at most once"):
        read(path, order=[1, 1])


def test_reading_imports_nothing_heavy(tmp_path):
    code = (
        "import sys; from hamfit.api.reading import read; read(sys.argv[1]);"
        "assert not {'pandas', 'xarray', 'jax', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, write_long(tmp_path / "a.csv", DIDV)], check=True)


@pytest.mark.parametrize("sites", [1, 2])
def test_a_short_chain_is_no_dense_line(tmp_path, sites):
    with pytest.raises(HamfitError, match=r"has 4 sites.*`order=1"):
        read(write_long(tmp_path / "a.csv", DIDV[:4]), sites=sites)
