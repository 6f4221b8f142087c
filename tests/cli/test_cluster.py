"""A real scheduler that lacks hamfit, and two worker processes, on the loopback interface."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
import xarray

from hamfit.api.datasets import generate

RECIPE = f"[[chains]]\ncount = 160\nsites = {[8] * 40}\nJ = [30, 45]\n"
DASK = "from dask.__main__ import main; main()"
WITHOUT_HAMFIT = "import sys; sys.modules['hamfit'] = None; "


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    card = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(*words, before=""):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [
                sys.executable,
                "-c",
                before + DASK,
                *words,
                *local,
                "--scheduler-file",
                card,
            ]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0", before=WITHOUT_HAMFIT)
        while not (card.exists() and card.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", tmp_path]
        workers = [start("worker", *options) for _ in range(2)]
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield address, workers, client


def test_sets_and_fits_run_on_the_cluster_and_outlive_a_worker(cluster, hamfit, chain, tmp_path):
    address, workers, client = cluster

    def loaded(module):
        return list(client.run(lambda: module in __import__("sys").modules).values())

    (tmp_path / "own.toml").write_text(RECIPE)
    expected = xarray.load_dataset(generate("own.toml", "here.nc", jobs=1))
    assert hamfit("generate", "own.toml", "--scheduler", address).status == 0
    assert any(loaded("hamfit.networks.datasets.store"))
    xarray.testing.assert_identical(xarray.load_dataset("own.nc"), expected)

    fitted = hamfit("fit", chain, chain, "--json", "--scheduler", address)
    assert any(loaded("hamfit.api.fitting"))
    assert [x["couplings_mev"] for x in fitted.objects] == [
        pytest.approx([36, 41, 38], abs=0.5)
    ] * 2

    generate("own.toml", "hurt.nc", scheduler=address, progress=lambda *_: workers[0].kill())
    assert workers[0].wait(10)
    xarray.testing.assert_identical(xarray.load_dataset("hurt.nc"), expected)

    client.run(exec, WITHOUT_HAMFIT)
    refused = hamfit("generate", "own.toml", "--out", "none.nc", "--scheduler", address)
    assert refused.status == 2
    assert "Install hamfit" in refused.err.splitlines()[-1]
