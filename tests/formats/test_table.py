import numpy as np
import pytest

from hamfit.core.errors import HamfitError
from hamfit.formats import text
from hamfit.formats.tables.headings import name_and_unit
from hamfit.formats.tables.parsing import read_table

CLEAN = "x (µm),density\n-0.5,1.25\n0,2.5\n0.5,1e-3\n1,4\n"
VALUES = [[-0.5, 0, 0.5, 1], [1.25, 2.5, 1e-3, 4]]
SEMICOLONS = CLEAN.replace(",", ";")
SAVED_AS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'x (µm),density\n"-0,5","1,25"\n0,"2,5"\n"0,5",1e-3\n1,4\n',
    "decimal commas in one column": SEMICOLONS.replace("0.5", "0,5"),
    "spaces": CLEAN.replace(",", "    "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "aligned with tabs": "x (µm)\tdensity\n-0.5\t1.25\n0\t\t2.5\n0.5\t1e-3\n1\t\t4\n",
    "title": "Trap 3, run 12\nTemperature,4.5\n\n" + CLEAN,
    "excel separator line": "sep=;\n" + SEMICOLONS,
    "commented heading": "# made by hand\n# " + CLEAN.replace(",", " "),
    "comment below heading": CLEAN.replace("density\n", "density\n# first run, cold\n"),
    "row of units": CLEAN.replace("x (µm),density", "x,density\nµm,"),
    "group names": "place,result\n" + CLEAN,
    "empty rows": CLEAN.replace("0,2.5", ",\n  \n0,2.5") + ",\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing notes": CLEAN + "\nMeasured on 3 May, by day\n",
    "remark beside a row": CLEAN.replace("2.5", "2.5,tip changed"),
    "repeated heading": CLEAN.replace("0.5,1e", "x (µm),density\n0.5,1e"),
    "unicode minus": CLEAN.replace("-", "−"),
    "fortran": CLEAN.replace("1e-3", "1.0D-03"),
    "origin": CLEAN.replace("x (µm),density", "x,density\n\\g(m)m,\n,run 3"),
    "igor": "IGOR\nWAVES/D\tx (µm)\tdensity\nBEGIN\n"
    "\t-0.5\t1.25\n\t0\t2.5\n\t0.5\t1e-3\n\t1\t4\nEND\n",
    "margin": "".join(f",,{line}\n" for line in CLEAN.splitlines()),
    "line break in a heading": CLEAN.replace("x (µm)", '"x\n(µm)"'),
    "quoted": 'x (µm),density\n"-0.5","1.25"\n"0","2.5"\n"0.5","1e-3"\n"1","4"\n',
    "row commented out": CLEAN.replace("0,2.5", "#7,7\n0,2.5"),
    "markdown": "| x (µm) | density |\n|---|---|\n|-0.5|1.25|\n|0|2.5|\n|0.5|1e-3|\n|1|4|\n",
}


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path)


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_saved_form_gives_the_same_columns(tmp_path, form):
    table = read(tmp_path, SAVED_AS[form])
    assert [(each.name, each.unit) for each in table.numeric] == [("x", "µm"), ("density", "")]
    assert [each.values.tolist() for each in table.numeric] == VALUES


@pytest.mark.parametrize("mark", ["", "NaN", "n/a", "#DIV/0!", "#N/A", "inf", "-"])
def test_a_missing_value_is_nan(tmp_path, mark):
    table = read(tmp_path, CLEAN.replace("1.25", mark))
    np.testing.assert_array_equal(table.columns[1].values, [np.nan, 2.5, 1e-3, 4])


@pytest.mark.parametrize(
    "content",
    ['x,counts\n0.5,"1,234"\n1.5,"12,000"\n', "x;counts\n0,5;1.234\n1,5;12.000\n"],
)
def test_other_cells_show_which_mark_groups_thousands(tmp_path, content):
    assert read(tmp_path, content).columns[1].values.tolist() == [1234, 12000]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("x,density\n", "no rows of numbers"),
        (CLEAN.replace("2.5", "about 2"), "line 3: 'about 2' is not a number"),
        (CLEAN.replace("1.25", "about 2"), "line 2: 'about 2' is not a number"),
        ("x;counts\n1;1,234\n2;12,000\n", "decimal mark or a thousands"),
        ("x;y\n0,5;1\n0.75;2\n1.250;3\n", "'1.250' could hold"),
        ("x,y\n(2),1\n(1),2\n0,3\n1,4\n2,5\n3,6\n", r"line 3: '\(1\)' is not a number"),
        ("x,y\n0,5,1,5\n1,5,2,5\n2,5,3,5\n", "4 values under 2 headings"),
        ("x,y\n0,1\n0,5,2\n1,3\n2,4\n", "3 values under 2 headings"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n1 2 3\n", "line 3 has 2 values"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\x01", "save it as CSV"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, content, cause):
    with pytest.raises(HamfitError, match=cause):
        read(tmp_path, content)


def test_a_file_cut_inside_its_last_number(tmp_path):
    table = read(tmp_path, "x,y\n" + "".join(f"{x},1.5e-12\n" for x in range(9)) + "9,1.5e-1")
    assert np.isnan(table.columns[1].values[-1])
    assert "middle of a number" in table.warnings[0]


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_LINES"])
def test_size_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(text, limit, 3)
    with pytest.raises(HamfitError, match="the limit is"):
        read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    "heading", ["Bias (mV)", "bias_mV", "BIAS / mV", "bias [mV]", "bias in mV", "Bias, mV"]
)
def test_units_in_headings(heading):
    assert name_and_unit(heading) == ("bias", "mV")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("heading", ["x (µm)", "# Fe, 5 µV", "Å", "±½ ²³", "“Größe” …"])
@pytest.mark.parametrize("rows", [1, 500])
def test_text_with_few_words_is_decoded(encoding, heading, rows):
    lines = [heading, *["1.5e-3,2.25"] * rows]
    assert text.decode_lines("\r\n".join(lines).encode(encoding), "a") == lines


def test_a_comment_in_another_encoding_does_no_harm(tmp_path):
    table = read(tmp_path, "# 測定　データ、\nx,y\n1,2\n3,4\n".encode("shift_jis"))
    assert table.columns[1].values.tolist() == [2, 4]


def test_text_columns_hide_no_rows(tmp_path):
    table = read(tmp_path, 'name,x,note\na,1,b\n#c,2,d\na,3,"e\na,4,f"\na,5,\n')
    assert table.columns[1].values.tolist() == [1, 3, 4, 5]


def test_lines_saved_as_single_quoted_cells(tmp_path):
    table = read(tmp_path, '"x,""y"""\n"1,2.5"\n"3,4.5"\n')
    assert [column.heading for column in table.columns] == ["x", "y"]
    assert table.columns[1].values.tolist() == [2.5, 4.5]


def test_one_column_of_quoted_decimal_commas_stays_one(tmp_path):
    (column,) = read(tmp_path, 'x\n"1,25"\n"3,5"\n').columns
    assert column.values.tolist() == [1.25, 3.5]
