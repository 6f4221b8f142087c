"""Runs that are repeated, resumed or cut short lose nothing."""

import csv
import errno
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hamfit.cli import terminal
from hamfit.core import progress
from hamfit.core.results import Result
from hamfit.runtime import batch, fingerprints, rendering, storage


@pytest.fixture
def solved(monkeypatch):
    """The sources that were inspected in this process. Nothing is drawn."""
    sources, solve = [], batch.Analysis.try_solve

    def counted(self, paths, *rest):
        sources.append(str(paths[0]))
        return solve(self, paths, *rest)

    monkeypatch.setattr(batch.Analysis, "try_solve", counted)
    monkeypatch.setattr(rendering, "_cores", lambda: 1)
    monkeypatch.setattr(storage, "drawn", lambda _: {"report.html": b""})
    return sources


def test_a_rerun_shows_the_stored_result_until_something_changes(
    hamfit, chain, solved, monkeypatch
):
    first = hamfit("inspect", "chain.csv")
    chain.touch()
    again = hamfit("inspect", "chain.csv")
    assert (again.status, again.out, len(solved)) == (0, first.out, 1)
    assert "stored" in again.err

    Path("chain-hamfit-inspect/spectra.csv").unlink()
    assert hamfit("inspect", "chain.csv").status == 0
    assert Path("chain-hamfit-inspect/spectra.csv").exists()
    assert hamfit("inspect", "chain.csv", "--force").status == 0
    assert len(solved) == 3

    def is_refused(*options):
        outcome = hamfit("inspect", "chain.csv", *options)
        return outcome.status == 2 and "--force" in outcome.err

    assert is_refused("--order", "4,3,2,1")
    with monkeypatch.context() as patch:
        patch.setattr(fingerprints, "__version__", "99")
        assert is_refused()
    dated = chain.stat()
    chain.write_text(chain.read_text().replace("1", "2"))
    os.utime(chain, ns=(dated.st_atime_ns, dated.st_mtime_ns))
    assert is_refused()


def test_the_fingerprint_follows_the_content_of_a_model_and_of_a_folder(tmp_path):
    model, site = tmp_path / "model.toml", tmp_path / "sites" / "1.dat"
    site.parent.mkdir()
    analysis = batch.Analysis("fit", int, int, {"--model": model})
    changes = [
        lambda: (model.write_text("a"), site.write_text("a")),
        lambda: model.write_text("b"),
        lambda: site.write_text("b"),
        lambda: site.rename(site.with_stem("2")),
    ]
    assert len({change() and analysis.fingerprint([site.parent]) for change in changes}) == 4


def test_force_never_overwrites_an_input(hamfit, chain, solved):
    assert hamfit("inspect", chain, "--out", "out").status == 0
    Path("link.csv").symlink_to("out/spectra.csv")
    before = Path("out/spectra.csv").read_bytes()
    for words in ("inspect link.csv", "inspect out", "fit chain.csv --model out/report.html"):
        outcome = hamfit(*words.split(), "--out", "out", "--force")
        assert (outcome.status, "is an input" in outcome.err) == (2, True)
    assert Path("out/spectra.csv").read_bytes() == before


def test_a_batch_stops_at_a_full_disk_and_resumes(hamfit, chain, solved, monkeypatch):
    names = [shutil.copy(chain, f"{name}.csv") for name in "abc"]
    words, write = ["inspect", "--out", "out", "--jobs", 1], Path.write_bytes

    def fill_up(path, content):
        if len(solved) > 1:
            raise OSError(errno.ENOSPC, "")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        stopped = hamfit(*words, *names)
    assert (stopped.status, stopped.err.count("\n")) == (2, 1)
    assert "No space left" in stopped.err
    assert os.listdir("out") == ["a"]  # noqa: PTH208

    solved.clear()
    assert hamfit(*words, *names[:2]).status == hamfit(*words, *names).status == 0
    assert solved == ["b.csv", "c.csv"]
    (summary,) = Path("out").glob("*.csv")
    rows = csv.DictReader(summary.read_text().splitlines())
    assert [(row["source"], row["sites"]) for row in rows] == [(name, "4") for name in names]
    # Another batch's summary must not take its place.
    assert hamfit(*words, *names[1:]).status == 0
    assert len(list(Path("out").glob("*.csv"))) == 2


def test_a_measurement_that_kills_its_worker_stops_no_other():
    def solve(name, progress):
        return os._exit(1) if name == "fatal" else Result(status="ok", message="")

    analysis = batch.Analysis("inspect", str, solve)
    tasks = [batch.Task(analysis, [Path(x)], None, False, None) for x in ("a", "fatal", "b")]
    results = list(batch.run_batch(tasks, jobs=2, scheduler=None, progress=progress.silent))
    assert [x.status for x in results] == ["ok", "error", "ok"]
    assert (results[1].source, "killed" in results[1].message) == ("fatal", True)


def test_a_closed_pipe_gets_one_line_and_the_result_is_kept(chain):
    command = [sys.executable, "-c", "from hamfit.cli import main; main()", "inspect", chain]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        lines = [x for x in process.stderr.read().splitlines() if not x.endswith(b"%)")]
    assert (process.returncode, len(lines)) == (2, 1)
    assert b"standard output" in lines[0]
    assert Path("chain-hamfit-inspect/report.html").exists()


def test_a_log_gets_the_forecast_at_once_and_ticks_through_a_silent_step(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "LOG_INTERVAL_SECONDS", 0.01)
    with terminal.progress_display("a.csv") as listener:
        progress.forecast(listener, "This fit", seconds=200, memory=123e6, remedy="")
        assert "This fit will take about 3.3 minutes and 120 MB" in capsys.readouterr().err
        listener("Solving", 0.5)
        log, deadline = "", time.monotonic() + 60
        while log.count("a.csv: Solving") < 3:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            log += capsys.readouterr().err
