import multiprocessing
import os
import signal
import subprocess
import sys
import time

import httpx
import pytest

from hamfit.core.errors import HamfitError
from hamfit.web.server import Server


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
        yield client


def upload(client, files, name="files"):
    identifier = client.post("/uploads", json={"name": name}).json()["upload"]
    for name, content in files.items():
        client.put(f"/uploads/{identifier}", params={"name": name}, content=content)
    return identifier


def ended(client):
    for _ in range(2000):
        if (entry := client.get("/results").json()[0])["status"] != "running":
            return entry
        time.sleep(0.05)
    pytest.fail("the fit never ended")


def test_only_the_servers_own_page_is_answered(server, client, tmp_path):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    own = server.url.rstrip("/")
    for headers in (
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert client.post("/uploads", json={"name": "x"}, headers=headers).status_code == 403
        assert client.get("/results", headers=headers).status_code == 403
    assert not list((tmp_path / "workspace" / "uploads").iterdir())
    assert client.get("/results", headers={"Origin": own}).status_code == 200
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
    with pytest.raises(HamfitError, match="--port"):
        Server(tmp_path, server.socket.getsockname()[1])


def test_uploads_are_capped_whether_or_not_they_announce_their_size(server, client):
    server.workspace.max_upload_bytes = 1000
    identifier = upload(client, {"first": b"x" * 600})
    for content in b"x" * 600, iter([b"x" * 300] * 2):
        assert client.put(f"/uploads/{identifier}?name=second", content=content).status_code == 413
    assert client.put(f"/uploads/{identifier}?name=first", content=b"x").status_code == 400
    assert client.get(f"/uploads/{identifier}").json() == ["first"]
    assert client.post("/preview", content=b" " * 200_000).status_code == 413


def test_nothing_outside_the_workspace_is_read_or_written(client, chain_csv, tmp_path):
    private = tmp_path / "private.csv"
    private.write_bytes(chain_csv)
    names = ["../../../../escaped", "..", str(tmp_path / "escaped"), "..\\escaped"]
    identifier = upload(client, dict.fromkeys(names, b"x"), name="../../..")
    assert {path.name for path in tmp_path.iterdir()} == {"workspace", "private.csv"}
    assert len(list(tmp_path.glob(f"workspace/uploads/{identifier}/*/*"))) == len(names)

    form = {"verb": "fit", "upload": upload(client, {"chain.csv": chain_csv})}
    assert client.post("/preview", json=form).status_code == 200
    for change in {"reference": str(private)}, {"upload": "../.."}, {"network": str(private)}:
        assert client.post("/preview", json=form | change).status_code in (400, 404)
    for url in "/results/%2e%2e/private.csv", "/results/%2e%2e.zip", "/%2e%2e/app.py":
        assert client.get(url).status_code == 404


def test_bad_requests_get_a_message(client, chain_csv):
    form = {"verb": "fit", "upload": upload(client, {"chain.csv": chain_csv})}
    for body, cause in (
        ([], "JSON object"),
        (form | {"sites": 3}, "text"),
        (form | {"verb": "train"}, "verb"),
        (form | {"max_bias": "4,5"}, "--max-bias takes a number"),
        (form | {"upload": upload(client, {})}, "no file"),
    ):
        response = client.post("/results", json=body)
        assert response.status_code == 400
        assert cause in response.json()["message"]


def test_a_failed_or_crashed_fit_leaves_it_serving(client, chain_csv, tmp_path):
    form = {"verb": "fit", "upload": upload(client, {"chain.csv": chain_csv})}
    client.post("/results", json=form)
    for worker in multiprocessing.active_children():
        if worker.name == "hamfit worker":
            worker.kill()
    assert "process died" in ended(client)["message"]
    client.post("/results", json=form | {"skip_site": "9"})
    assert "site 9" in ended(client)["message"]
    assert not list((tmp_path / "workspace" / "results").iterdir())
    client.post("/results", json=form)
    assert ended(client)["status"] == "ok"


def test_the_command_serves_until_ctrl_c(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", "from hamfit.cli import main; main()", "serve", "--port", "0"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            page = httpx.get(process.stdout.readline().split()[-1], trust_env=False, timeout=60)
        finally:
            os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60)[1] == ""
    assert process.returncode == 0
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert (tmp_path / "hamfit-workspace" / "results").is_dir()


def test_a_model_file_is_uploaded_beside_the_spectra(client, chain_csv):
    files = {"chain.csv": chain_csv, "model.toml": b'J = [30, "free", 38]'}
    form = {"verb": "fit", "upload": upload(client, files), "model": "model.toml"}
    client.post("/results", json=form)
    entry = ended(client)
    assert entry["status"] == "ok"
    assert "--model" in entry["command"]
    assert client.get(f"/results/{entry['id']}/result.json").json()["labels"] == ["J 2-3"]
