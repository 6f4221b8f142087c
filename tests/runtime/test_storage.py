import csv
import json
from pathlib import Path

import numpy as np
import pytest

from hamfit.api.inspection import inspect
from hamfit.api.storage import load, save
from hamfit.core.errors import HamfitError
from hamfit.core.results import Result
from hamfit.runtime import storage
from tests.report.made_up import spin_fit

FAILED = Result(status="error", message="No data.")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("result", [spin_fit(skipped=[2]), inspect(spin_fit().data), FAILED])
def test_a_saved_result_loads_as_it_was(result, tmp_path):
    folder = save(result, str(tmp_path / "new" / "folder"))
    for path in folder, folder / "result.json":
        loaded = load(path)
        assert type(loaded) is type(result)
        assert loaded.to_dict() == result.to_dict()


def test_an_earlier_result_is_replaced_only_by_force_and_leaves_nothing_stale(tmp_path):
    before = contents(save(spin_fit(), tmp_path))
    with pytest.raises(HamfitError, match="--force"):
        save(FAILED, tmp_path)
    assert contents(tmp_path) == before
    (tmp_path / "notes.csv").write_text("mine")
    save(FAILED, tmp_path, force=True)
    assert set(contents(tmp_path)) == {"notes.csv", "report.html", "result.json"}


def test_the_users_own_file_of_the_same_name_survives_even_force(tmp_path):
    (tmp_path / "spectra.csv").write_text("the measurement")
    for _ in range(2):
        save(inspect(spin_fit().data), tmp_path, force=True)
    assert (tmp_path / "spectra.csv").read_text() == "the measurement"
    assert {path.name for path in tmp_path.glob("*.csv")} == {"spectra.csv", "spectra-2.csv"}


def test_a_list_of_files_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    folder = save(FAILED, tmp_path / "out")
    listed = ["../data.csv", str(tmp_path / "data.csv")]
    (folder / "result.json").write_text(json.dumps({"files": listed}))
    save(FAILED, folder, force=True)
    assert (tmp_path / "data.csv").exists()


@pytest.mark.parametrize("name", ["earlier", "new"])
def test_an_interrupted_save_changes_nothing(name, tmp_path, monkeypatch):
    before = contents(save(FAILED, tmp_path / "earlier"))
    write = Path.write_bytes

    def interrupt_the_last(path, content):
        write(path, content[:10])
        if path.name == "result.json":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupt_the_last)
    with pytest.raises(KeyboardInterrupt):
        save(FAILED, tmp_path / name, force=True)
    assert [path.name for path in tmp_path.iterdir()] == ["earlier"]
    assert contents(tmp_path / "earlier") == before


def test_a_file_in_the_folders_way_is_named(tmp_path):
    (tmp_path / "taken").write_text("")
    with pytest.raises(HamfitError, match="taken is a file"):
        storage.check_folder(tmp_path / "taken" / "below", force=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("site,bias", "not a whole hamfit result"),
        ("[]", "not a whole hamfit result"),
        ('{"kind": "spin_fit", "format_version": 1}', "not a whole hamfit result"),
        ('{"kind": "spin_fit", "format_version": 99}', "format version 99"),
        ('{"kind": "os:system", "format_version": 1}', "not known here"),
    ],
)
def test_what_is_not_a_result_is_refused_by_name(text, cause, tmp_path):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(HamfitError, match=rf"result\.json.*{cause}"):
        load(tmp_path)


def test_csv_keeps_numbers_whole_and_formulas_inert():
    table = {"=name": ["=1+1", " @x", 'a,"b"'], "value": np.array([-1 / 3, np.nan, 1e-13])}
    rows = list(csv.reader(storage.as_csv(table).decode().splitlines()))
    assert rows == [["'=name", "value"], ["'=1+1", repr(-1 / 3)], ["' @x", ""], ['a,"b"', "1e-13"]]
