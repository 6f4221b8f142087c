"""Messages name a command's own flags."""

from pathlib import Path


def test_the_json_and_the_report_name_flags(hamfit):
    rows = (f"{site},{bias},{bias**2}" for site in (1, 2, 4) for bias in range(-30, 30))
    Path("gap.csv").write_text("\n".join(["site,bias_mV,didv", *rows]))
    (result,) = hamfit("inspect", "gap.csv", "--json", "--out", "out").objects
    report = Path("out/report.html").read_text()
    for text in result["message"], " ".join(result["reading"]["notes"]), report:
        assert "--sites 3" in text
        assert "`" not in text


def test_a_files_name_is_never_taken_for_a_mark(hamfit):
    Path(name := "my `sites` and `regime`. b.csv").write_text("1\n")
    assert name in hamfit("inspect", name, "--json").objects[0]["message"]
