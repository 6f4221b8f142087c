import csv
import json
import subprocess
import sys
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
OTHER = Result(status="error", message="No other data.")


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
    with pytest.raises(HamfitError, match="`force`"):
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
        save(OTHER, tmp_path / name, force=True)
    assert [path.name for path in tmp_path.iterdir()] == ["earlier"]
    assert contents(tmp_path / "earlier") == before


def test_a_file_in_the_folders_way_is_named(tmp_path):
    (tmp_path / "taken").write_text("")
    with pytest.raises(HamfitError, match="taken is a file"):
        save(FAILED, tmp_path / "taken" / "below", force=True)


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


def test_a_table_of_numbers_reads_back_exactly():
    values = np.array([-1 / 3, np.nan, 1e-300, np.inf, 1e22])
    table = {"n": np.arange(5), "x": values, "y": np.float32(values), "ok": values > 0}
    rows = list(csv.reader(storage.as_csv(table).decode().splitlines()))
    assert rows[0] == ["n", "x", "y", "ok"]
    assert rows[1] == ["0", repr(-1 / 3), repr(float(np.float32(-1 / 3))), "False"]
    assert rows[4] == ["3", "", "", "True"]
    assert [float(row[1]) for row in rows[1::2]] == list(values[::2])


def test_a_source_whose_name_is_not_utf8_is_kept(tmp_path):
    result = Result(status="error", message="±", source="caf\udce9.csv")
    assert load(save(result, tmp_path)).source == result.source


def test_saving_the_same_result_again_is_no_error(tmp_path):
    assert contents(save(FAILED, tmp_path)) == contents(save(FAILED, tmp_path))


WRITE = """
import ctypes, os, sys
from pathlib import Path
from hamfit.runtime import storage

def write(folder, age, names):
    files = dict.fromkeys(names, age.encode()) | {"result.json": f'{{"age": "{age}"}}'.encode()}
    storage.Destination(Path(folder), force=True).write(files)
"""
KILL_AT_EACH_STEP = """
def kill_at(step):
    steps = iter(range(99))
    changes = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "ctypes.dlsym")
    sys.addaudithook(lambda name, _: name in changes and next(steps) == step and os._exit(9))

for step in range(99):
    write(f"{step}/out", "old", ["report.html", "a.csv", "stale.csv"])
    for name in sys.argv[1:]:
        Path(f"{step}/out", name).write_text("mine")
    if not os.fork():
        kill_at(step)
        write(f"{step}/out", "new", ["report.html", "a.csv", "fresh.csv"])
        os._exit(0)
    if not os.wait()[1]:
        break
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and exchanges folders")
@pytest.mark.parametrize("own_files", [[], ["notes.txt"]])
def test_a_kill_at_any_step_leaves_a_folder_wholly_old_or_wholly_new(own_files, tmp_path):
    command = [sys.executable, "-c", WRITE + KILL_AT_EACH_STEP, *own_files]
    subprocess.run(command, cwd=tmp_path, check=True)
    common = {"report.html", "result.json", "a.csv"}
    wholes = [("old", common | {"stale.csv"}), ("new", common | {"fresh.csv"})]

    def state(folder):
        files = {x.name: x.read_text() for x in folder.glob("[!.]*")}
        assert [files.pop(name) for name in own_files] == ["mine"] * len(own_files)
        ages = {"old" if '"old"' in text or text == "old" else "new" for text in files.values()}
        assert len(ages) <= 1
        return "".join(ages), set(files)

    found = []
    for folder in tmp_path.glob("*/out"):
        # Among the user's files the move takes several steps, which the next use completes.
        assert state(folder) in wholes or (own_files and not (folder / "result.json").exists())
        storage.Destination(folder, force=True).check()
        found.append(wholes.index(state(folder)))
    assert set(found) == {0, 1}


def test_runs_that_write_one_folder_at_once_leave_one_whole_result(tmp_path):
    code = WRITE + "for _ in range(40): write('out', sys.argv[1], ['report.html', 'a.csv'])"
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").touch()
    runs = [subprocess.Popen([sys.executable, "-c", code, x], cwd=tmp_path) for x in "AB"]
    assert [run.wait() for run in runs] == [0, 0]
    files = contents(tmp_path / "out")
    assert set(files) == {"notes.txt", "report.html", "a.csv", "result.json"}
    assert (
        files["report.html"] == files["a.csv"] == json.loads(files["result.json"])["age"].encode()
    )
