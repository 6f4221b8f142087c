import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import hamfit as hf
from hamfit.api.recipes.spins import SpinRecipe
from hamfit.core.checks import Check, verdict
from hamfit.runtime.pool import Pool
from hamfit.runtime.storage import as_csv
from hamfit.web.catalogue import RECIPES
from hamfit.web.server import Server

LOCAL = ("http://127.0.0.1:", "data:", "blob:")

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def spectra():
    stm = hf.STM(range(101), temperature=4.5, width=1, noise=0.001)
    return hf.simulate(hf.Chain(4, J=[30, 41, 38]), stm)


@pytest.fixture(scope="session")
def chain_csv(spectra):
    return as_csv(spectra.table())


@contextmanager
def _serving(workspace, port=0):
    server = Server(workspace, port)
    # One process, which loads no more than a test needs.
    server.runs.pool = Pool(1)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


@pytest.fixture(scope="session")
def serving():
    return _serving


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with _serving(tmp_path_factory.mktemp("web") / "workspace") as server:
        yield server


@pytest.fixture
def server(shared_server):
    yield shared_server
    for identifier in sorted(shared_server.workspace.identifiers(), reverse=True):
        shared_server.runs.delete(identifier)


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
        yield client


class StandIn:
    """Takes the place of the spin fit, where a test is about the page and not the physics."""

    def __init__(self, gate, monkeypatch):
        self._gate, self._monkeypatch = gate, monkeypatch
        self.advise(None)

    def hold(self):
        self._gate.touch()

    def release(self):
        self._gate.unlink(missing_ok=True)

    def advise(self, remedy, advice=""):
        gate = self._gate
        checks = (Check("made_up", 1, 0, False, "Odd.", advice, remedy),) if remedy else ()

        class Recipe(SpinRecipe):
            def solve(self, data, progress):
                progress("searching", 0.5)
                while Path(gate).exists():
                    time.sleep(0.02)
                return hf.Result(**verdict(checks, f"Read {', '.join(data.site_labels)}."))

        self._monkeypatch.setitem(RECIPES, "fit", Recipe)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    stand_in = StandIn(tmp_path / "gate", monkeypatch)
    yield stand_in
    stand_in.release()


@pytest.fixture(scope="session")
def tab():
    """One for all tests, since a tab takes longer to open than most tests take to run."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        tab = browser.new_context().new_page()
        tab.faults = []
        tab.on("pageerror", lambda error: tab.faults.append(error))
        tab.on("request", lambda x: x.url.startswith(LOCAL) or tab.faults.append(x.url))
        yield tab


@pytest.fixture
def page(tab, server):
    tab.set_viewport_size({"width": 1200, "height": 700})
    tab.faults.clear()
    tab.goto(f"{server.url}?fresh={time.monotonic()}")
    expect(tab.locator("#drop")).to_be_visible()
    yield tab
    assert not tab.faults
