import json
import multiprocessing
import os
import shlex
import shutil
import signal
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from hamfit.cli import main

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, start_server):
    with browser.new_context() as context:
        page = context.new_page()
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(start_server().url)
        yield page
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in requests)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drop(page, name, text):
    transfer = page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [name, text],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


def verdict(page):
    return page.frame_locator("#report").locator(".status")


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert "report.html" in archive.namelist()
        return json.loads(archive.read("result.json"))


def repeated(page, capsys):
    with pytest.raises(SystemExit):
        main([*shlex.split(page.inner_text("#command"))[1:], "--json"])
    return json.loads(capsys.readouterr().out)


def test_from_a_folder_to_couplings_and_back_after_a_restart(
    page, spectra, start_server, tmp_path, capsys
):
    folder = tmp_path / "my chain"
    folder.mkdir()
    # The first two sites were saved in the wrong order, and the last file is a stray.
    for number, row in enumerate([1, 0, 2, 3, 0], 1):
        table = np.column_stack([spectra.bias, spectra.didv[row]])
        np.savetxt(
            folder / f"site{number}.csv", table, "%g", ",", header="bias_mV,didv", comments=""
        )
    page.set_input_files("#folder", folder)
    expect(page.locator(".site")).to_have_count(5)
    press(page, "Remove site 5")
    press(page, "Raise site 2")
    page.get_by_label("Skip site 3").check()
    box = page.locator(".curves").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 20)
    page.mouse.up()
    press(page, "Fit")
    expect(verdict(page)).to_have_text("ok")

    result = downloaded(page)
    np.testing.assert_allclose(result["couplings_mev"], [30, 41, 38], atol=1)
    assert result["unmeasured_sites"] == [3]
    assert max(result["bias_mv"]) == pytest.approx(89, abs=1)
    np.testing.assert_allclose(repeated(page, capsys)["couplings_mev"], result["couplings_mev"])

    command = page.inner_text("#command")
    page.goto(start_server().url)
    expect(verdict(page)).to_have_text("ok")
    expect(page.locator("#command")).to_have_text(command)


def test_from_the_example_density_to_a_potential_on_a_phone(page, capsys):
    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_label("Density to potential").check()
    press(page, "Load a simulated example")
    expect(page.locator("#plot path")).to_be_visible()
    page.select_option("[name=regime]", "single")
    press(page, "Find the potential")
    expect(verdict(page)).to_have_text("ok")
    assert "--regime single" in page.inner_text("#command")
    assert repeated(page, capsys)["reliable"] == downloaded(page)["reliable"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_bad_file_is_explained_and_its_text_stays_text(page, chain_csv):
    drop(page, "notes.csv", "<img src=x>\nnothing to see\n")
    expect(page.locator("#problem")).to_contain_text("notes.csv")
    drop(page, "a&amp;b.csv", chain_csv.decode().replace("didv", "<img src=x>didv"))
    expect(page.locator("#name")).to_have_text("a&amp;b.csv")
    expect(page.locator("#description")).to_contain_text("<img src=x>")
    expect(page.locator("#problem")).to_be_hidden()
    assert page.locator("img").count() == 0


def test_a_cancelled_fit_is_stopped_and_the_next_one_runs(page, chain_csv):
    drop(page, "chain.csv", chain_csv.decode())
    expect(page.locator(".site")).to_have_count(4)
    # A frozen worker stands in for a long fit.
    (worker,) = (p for p in multiprocessing.active_children() if p.name == "hamfit worker")
    os.kill(worker.pid, signal.SIGSTOP)
    press(page, "Fit")
    expect(page.locator("progress")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator("#failed")).to_contain_text("cancelled")
    worker.join(60)
    assert not worker.is_alive()

    page.select_option("[name=bonds]", label="Uniform")
    press(page, "Fit")
    expect(page.locator("#command")).to_contain_text("--bonds uniform")
    assert len(set(downloaded(page)["couplings_mev"])) == 1
