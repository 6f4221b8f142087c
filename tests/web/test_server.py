import json
import os
import signal
import stat
import subprocess
import sys
import time

import httpx
import pytest

import hamfit as hf
from hamfit.api.recipes.spins import SpinRecipe
from hamfit.core.errors import HamfitError
from hamfit.web.catalogue import RECIPES
from hamfit.web.server import Server
from hamfit.web.workspace import new_identifier


def upload(client, files, name="files"):
    reference = client.post("uploads", json={"name": name}).json()
    for name, content in files.items():
        client.put(reference, params={"name": name}, content=content)
    return reference


@pytest.fixture
def form(client, chain_csv):
    return {"verb": "fit", "inputs": [upload(client, {"chain.csv": chain_csv})]}


def ended(client):
    for _ in range(2000):
        if (record := client.get("results").json()[0])["status"] not in ("queued", "running"):
            return record
        time.sleep(0.05)
    pytest.fail("the fit never ended")


def test_nothing_is_served_without_the_token(server, client):
    token = server.workspace.token()
    for path in "/", "/results", "/page.js", f"/{token[:-1]}/results", f"/{token}0/", "/é/":
        response = client.get(client.base_url.join(path))
        assert (response.status_code, token in response.text) == (403, False)
    assert client.post(client.base_url.join("/uploads"), json={"name": "x"}).status_code == 403
    assert client.get(server.url.rstrip("/"), follow_redirects=True).status_code == 200
    invitation = server.invitation()
    assert token not in invitation
    assert client.get(invitation, follow_redirects=True).url == server.url
    assert client.get(invitation).status_code == 403
    if os.name == "posix":
        assert {stat.S_IMODE(x.stat().st_mode) for x in server.workspace.root.iterdir()} == {0o700}


def test_only_the_servers_own_page_is_answered(server, client, tmp_path):
    address, port = server.socket.getsockname()
    assert address == "127.0.0.1"
    for headers in (
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert client.post("uploads", json={"name": "x"}, headers=headers).status_code == 403
        assert client.get("results", headers=headers).status_code == 403
    assert client.get("results", headers={"Origin": f"http://{address}:{port}"}).status_code == 200
    assert client.get("", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
    with pytest.raises(HamfitError, match="`port`"):
        Server(tmp_path, port)


def test_scripts_have_their_type_whatever_the_system_says(client, monkeypatch):
    monkeypatch.setattr("starlette.responses.guess_type", lambda *_: ("text/plain", None))
    for name, kind in ("page.js", "text/javascript"), ("page.css", "text/css"), ("", "text/html"):
        assert client.get(name).headers["content-type"].startswith(kind)


def test_uploads_are_capped_whether_or_not_they_announce_their_size(server, client, monkeypatch):
    monkeypatch.setattr(server.workspace, "max_upload_bytes", 1000)
    reference = upload(client, {"first": b"x" * 600})
    for content in b"x" * 600, iter([b"x" * 300] * 2):
        assert client.put(f"{reference}?name=second", content=content).status_code == 413
    assert client.put(f"{reference}?name=first", content=b"x").status_code == 400
    assert client.post("contents", json={"reference": reference}).json()["files"] == ["first"]
    assert client.post("preview", content=b" " * 200_000).status_code == 413


def test_nothing_outside_the_workspace_is_read_or_written(server, client, form, chain_csv):
    outside = server.workspace.root.parent
    (private := outside / "private.csv").write_bytes(chain_csv)
    names = ["../../../../escaped", "..", str(outside / "escaped"), "..\\escaped"]
    reference = upload(client, dict.fromkeys(names, b"x"), name="../../..")
    assert {path.name for path in outside.iterdir()} == {"workspace", "private.csv"}
    assert len(server.workspace.files(reference)) == len(names)

    assert client.post("preview", json=form).status_code == 200
    for path in str(private), "uploads/../..", f"{reference}/../../../../private.csv", "runs/token":
        for change in {"inputs": [path]}, {"options": {"reference": path}}:
            assert client.post("preview", json=form | change).status_code in (400, 404)
    for url in "results/%2e%2e/private.csv", "results/%2e%2e.zip", "%2e%2e/app.py":
        assert client.get(url).status_code == 404
    assert client.post("results/%2e%2e/delete").status_code == 404


def test_bad_requests_get_a_message(client, form):
    for body, cause in (
        ([], "JSON object"),
        (form | {"options": {"sites": 3}}, "text"),
        (form | {"options": {"out": "x"}}, "no option"),
        (form | {"options": {"sites": ["3"]}}, "“Number of sites” takes one value"),
        (form | {"verb": "train"}, "verb"),
        (form | {"inputs": [upload(client, {})]}, "no file"),
        (form | {"model": {"J": ""}}, "In “Model”, fill in 'J'."),
        (form | {"model": {"J": "38\nring = true"}}, "“Model”"),
        (form | {"model": {"J": "1, 2, 3", "D": "1, 2"}}, "“Model”: D"),
    ):
        response = client.post("results", json=body)
        assert response.status_code == 400
        assert cause in response.json()["message"]


def test_a_failed_or_crashed_fit_leaves_it_serving(server, client, form, monkeypatch):
    class Crash(SpinRecipe):
        def solve(self, data, progress):
            os._exit(1)

    with monkeypatch.context() as patch:
        patch.setitem(RECIPES, "fit", Crash)
        client.post("results", json=form)
    assert "process was killed" in ended(client)["message"]
    client.post("results", json=form | {"options": {"skip_sites": "9"}})
    assert "site 9" in ended(client)["message"]
    assert not list((server.workspace.root / "results").iterdir())


def test_a_result_with_no_record_opens_with_its_data_and_settings(server, client, chain_csv):
    reference = upload(
        client, {"my chain.csv": chain_csv, "model.toml": b"spin = 1\nJ = 'uniform'"}
    )
    folder = server.workspace.folder(reference)
    command = f"hamfit fit '{folder}/my chain.csv' --model {folder}/model.toml --skip-site 2"
    result = hf.Result(status="ok", message="", source="a", settings={"command": command})
    for content in json.dumps(result.to_dict()), "{":
        (stored := server.workspace.result_folder(new_identifier())).mkdir()
        (stored / "result.json").write_text(content)
    damaged, whole = sorted(client.get("results").json(), key=lambda x: x["status"])
    assert "damaged" in damaged["message"]
    assert whole["form"] == {
        "verb": "fit",
        "inputs": [f"{reference}/my chain.csv"],
        "options": {"skip_sites": "2"},
        "model": {"spin": "1", "J": "shared"},
    }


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
    assert (page.status_code, process.returncode) == (200, 0)
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert (tmp_path / "hamfit-workspace" / "results").is_dir()
