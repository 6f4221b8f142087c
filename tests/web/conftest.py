import threading

import pytest

import hamfit as hf
from hamfit.runtime.storage import as_csv
from hamfit.web.server import Server


@pytest.fixture(scope="session")
def spectra():
    stm = hf.STM(range(100), temperature=4.5, width=1, noise=0.001)
    return hf.simulate(hf.Chain(4, J=[30, 41, 38]), stm)


@pytest.fixture(scope="session")
def chain_csv(spectra):
    return as_csv(spectra.table())


@pytest.fixture
def start_server(tmp_path):
    """Starts a server on the test's workspace, after stopping the one before it."""
    running = []

    def stop():
        while running:
            server, thread = running.pop()
            server.stop()
            thread.join()

    def start():
        stop()
        server = Server(tmp_path / "workspace", port=0)
        thread = threading.Thread(target=server.run)
        thread.start()
        running.append((server, thread))
        return server

    yield start
    stop()
