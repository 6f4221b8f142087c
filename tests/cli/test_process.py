"""What only a whole process shows: its imports, and Ctrl-C."""

import os
import signal
import subprocess
import sys

import pytest

LIST_IMPORTS = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from hamfit.cli import main
main()
"""


def imports(*words):
    command = [sys.executable, "-c", LIST_IMPORTS, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_no_numerical_library():
    loaded = imports("--help")
    assert "hamfit.cli.commands.fit" in loaded
    assert not loaded & {"numpy", "scipy", "matplotlib", "jax", "starlette"}


def test_the_answer_needs_neither_matplotlib_nor_jax(chain):
    assert not imports("fit", chain, "--json") & {"matplotlib", "jax", "xarray", "pandas"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_ctrl_c_stops_the_workers_with_no_traceback_or_partial_folder(chain, tmp_path):
    words = ["fit", *["chain.csv"] * 50, "--json", "--jobs", "2", "--out", "out"]
    with subprocess.Popen(
        [sys.executable, "-c", "from hamfit.cli import main; main()", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        # The workers hold the pipes too, so this returns only once they are gone.
        _, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert b"Traceback" not in err
    assert b"Warning" not in err
    folders = list((tmp_path / "out").iterdir())
    assert 0 < len(folders) < 50
    assert all((folder / "result.json").exists() for folder in folders)
