"""Ctrl-C as a terminal sends it: to every process of the command."""

import os
import signal
import subprocess
import sys
import time

import pytest
import xarray

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")

RECIPE = f"[[chains]]\ncount = 160\nsites = {[12] * 16}\nJ = [30, 45]\n"
# A job that a shell runs in the background inherits deafness.
HEARING = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
PRELUDE = """
import gc, os, signal, time
from hamfit.core.interrupts import ending_on_ctrl_c, tidied_by
from hamfit.runtime.pool import Pool

def press(*_):
    os.killpg(0, signal.SIGINT)
    time.sleep(0.2)
"""


def start(code, *words):
    return subprocess.Popen(
        [sys.executable, "-c", HEARING + code, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def output_once_stopped(process):
    # Children hold the pipes too, so this returns only once they are gone.
    out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert [line for line in err.splitlines() if not line.endswith("%)")] == []
    return out


def test_generate_stops_at_its_start_and_midway_and_then_carries_on(hamfit, tmp_path):
    (tmp_path / "own.toml").write_text(RECIPE)
    folder, words = tmp_path / "own.nc.unfinished", ["generate", "own.toml", "--jobs", "2"]
    for awaited in ("recipe.json", "*.piece"):
        process = start("from hamfit.cli import main; main()", *words)
        while process.poll() is None and not any(folder.glob(awaited)):
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGINT)
        output_once_stopped(process)
        assert not (tmp_path / "own.nc").exists()
        assert {path.suffix for path in folder.iterdir()} <= {".json", ".piece"}
    assert hamfit(*words).status == 0
    assert hamfit("generate", "own.toml", "--jobs", 1, "--out", "unbroken.nc").status == 0
    xarray.testing.assert_identical(*map(xarray.load_dataset, ("own.nc", "unbroken.nc")))
    assert not folder.exists()


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        pytest.param(
            "gc.callbacks.append(lambda *_: press(gc.callbacks.clear())); gc.collect()",
            "",
            id="inside the garbage collector",
        ),
        pytest.param(
            "try: press()\n    except KeyboardInterrupt: raise ImportError",
            "",
            id="turned into another error",
        ),
        pytest.param(
            "with tidied_by(lambda: print(press() or 'tidy', flush=True)): press()",
            "tidy\n",
            id="pressed twice",
        ),
        pytest.param("Pool(1).submit(time.sleep, 600); press()", "", id="while a worker starts"),
    ],
)
def test_ctrl_c_is_never_lost(body, printed):
    code = f"{PRELUDE}\nwith ending_on_ctrl_c():\n    {body}\n"
    code += "    for _ in range(500): time.sleep(0.01)\n    print('carried on')"
    assert output_once_stopped(start(code)) == printed
