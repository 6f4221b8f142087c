"""The page's one state: the address, the form, the list and the queue. No real fit runs here."""

import re

from playwright.sync_api import expect

from tests.web.actions import (
    command,
    drop,
    drop_chain,
    listed,
    note,
    press,
    report,
    run,
    site_files,
)


def test_back_reload_and_a_second_tab_agree(page, stand_in, chain_csv):
    drop_chain(page, chain_csv)
    page.get_by_label("Skip site 2").check()
    for window in "70", "80":
        page.get_by_label("Bias window").fill(window)
        run(page)

    def expect_open(tab, row, window):
        expect(listed(tab).nth(row)).to_have_attribute("aria-current", "true")
        expect(listed(tab).nth(row)).to_contain_text(f"Bias window: {window} mV")
        expect(command(tab)).to_contain_text(f"--max-bias {window}")
        expect(tab.frame_locator("iframe").locator("pre").last).to_contain_text(f"bias {window}")
        expect(tab.get_by_text("Download all")).to_have_attribute("download", re.compile(window))
        expect(tab.get_by_label("Bias window")).to_have_value(window)
        expect(tab.get_by_label("Skip site 2")).to_be_checked()

    listed(page).nth(1).press("Enter")
    expect_open(page, 1, "70")
    expect(listed(page).nth(1)).to_be_focused()
    listed(page).nth(0).click()
    expect_open(page, 0, "80")
    page.go_back()
    expect_open(page, 1, "70")
    page.get_by_label("Temperature").fill("4,5")
    page.reload()
    expect_open(page, 1, "70")
    expect(page.get_by_label("Temperature")).to_have_value("4,5")
    with page.context.new_page() as second:
        second.goto(page.url)
        expect_open(second, 1, "70")


def test_results_are_renamed_set_side_by_side_and_deleted(page, stand_in, chain_csv, server):
    drop_chain(page, chain_csv)
    run(page)
    page.get_by_label("Shape").select_option("Ring")
    run(page)
    page.get_by_label("Name of this result").fill("<b>ring</b>")
    page.keyboard.press("Enter")
    expect(listed(page).first).to_contain_text("<b>ring</b>")
    page.get_by_label("Side by side with").select_option(index=1)
    expect(page.locator("iframe")).to_have_count(2)
    expect(page.locator("#result tr")).to_have_text(["Shaperingdefault"])
    page.get_by_role("button", name="Delete").first.click()
    press(page, "Delete for good")
    expect(listed(page)).to_have_text([re.compile("chain.csv")])
    (left,) = (server.workspace.root / "results").iterdir()
    (left / "report.html").unlink()
    expect(page.locator("#result")).to_contain_text("Its report is missing.")
    (run_left,) = server.runs.records()
    upload = server.workspace.folder(run_left["form"]["inputs"][0])
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.locator(".measurement")).to_have_count(0)
    assert not upload.parent.exists()


def test_deleting_an_unfinished_fit_keeps_its_data(page, stand_in, chain_csv):
    stand_in.hold()
    drop_chain(page, chain_csv)
    page.click("#start")
    press(page, "Delete")
    press(page, "Delete for good")
    expect(listed(page)).to_have_count(0)
    page.reload()
    expect(page.locator(".site")).to_have_count(4)


def test_one_press_starts_one_fit(page, stand_in, chain_csv):
    drop_chain(page, chain_csv)
    page.get_by_label("Bias window").fill("wide")
    page.get_by_label("Temperature").fill("cold")
    page.click("#start")
    expect(note(page, "max_bias")).to_have_text("“Bias window” takes a number in mV, not 'wide'.")
    expect(note(page, "temperature")).to_contain_text("“Temperature”")
    expect(page.get_by_label("Bias window")).to_be_focused()
    expect(listed(page)).to_have_count(0)
    before = page.locator("#start").bounding_box()
    page.get_by_label("Temperature").fill("4")
    page.get_by_label("Bias window").fill("50")
    assert page.locator("#start").bounding_box() == before
    run(page, lambda: page.dblclick("#start", delay=150))
    page.reload()
    expect(listed(page)).to_have_count(1)


def test_a_skip_stays_with_its_file(page, stand_in, spectra):
    drop(page, site_files(spectra, [1, 2, 4, 5]))
    expect(page.locator(".site")).to_have_count(5)
    expect(page.locator(".measurement h2")).to_have_text("my_long_chain_001.csv and 3 more")
    expect(page.locator(".site .label").first).to_contain_text("001")
    page.get_by_label("Skip site 4").check()
    page.get_by_text("How the files are read").click()
    page.get_by_label("Number of sites").fill("4")
    run(page, lambda: page.keyboard.press("Enter"))
    expect(page.locator(".site:has(:checked)")).to_contain_text("004")
    expect(command(page)).to_contain_text("--skip-site 3")

    press(page, "Raise site 2")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Raise site 1")).to_be_focused()
    press(page, "Reset the order")
    expect(page.locator(".site:has(:checked)")).to_contain_text(re.compile("^3.*004"))


def test_advice_is_a_button_that_respects_the_order_in_use(page, stand_in, spectra):
    stand_in.advise({"order": [0, 1, 2, 3], "model": {"spin": 1}}, "Pass `order=0,1,2,3`.")
    drop(page, site_files(spectra, [1, 2, 3, 4]))
    press(page, "Remove site 1")
    page.get_by_label("Skip site 3").check()
    run(page)
    expect(report(page)).to_contain_text(
        "Set “Order of the sites: 0,2,3,4” with “Skipped sites: 4”."
    )
    stand_in.advise(None)
    run(page, page.locator(".advice").click)
    expect(command(page)).to_contain_text(re.compile("--skip-site 4 .*--order 0,2,3,4"))
    expect(page.get_by_label("Spin", exact=True)).to_have_value("1")


def test_dragging_sets_the_window_and_a_slip_does_not(page, chain_csv):
    drop_chain(page, chain_csv)
    box = page.locator(".curves").bounding_box()

    def drag(start, end):
        page.mouse.move(box["x"] + start * box["width"], box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + end * box["width"], box["y"] + 20, steps=3)
        page.mouse.up()
        return round(float(page.get_by_label("Bias window").input_value()))

    assert drag(0.6, -0.05) == 60
    assert drag(0.2, 0.2 + 1 / box["width"]) == 60
    assert drag(0.6, 0.4) == 40


def test_fits_queue_and_outlast_a_lost_connection(page, stand_in, chain_csv, client, server):
    stand_in.hold()
    drop_chain(page, chain_csv)
    page.click("#start")
    expect(page.locator("#result")).to_contain_text(re.compile(r"searching.*\d+ s so far"))
    form = client.get("results").json()[0]["form"]
    for _ in range(18):
        client.post("results", json=form).raise_for_status()
    page.click("#start")
    expect(page.locator("#result")).to_contain_text("Waiting in the queue, behind 19.")
    press(page, "Cancel")
    expect(page.locator("#result")).to_contain_text("cancelled")
    expect(page.locator("#result")).to_be_focused()

    page.route("**/results", lambda route: route.abort())
    port = server.socket.getsockname()[1]
    restart = f"hamfit serve --port {port} --workspace {server.workspace.root}"
    expect(page.locator("#alerts")).to_contain_text(restart)
    stand_in.release()
    page.unroute("**/results")
    expect(page.locator("#results .ok")).to_have_count(19)
    expect(page.locator("#alerts")).to_be_empty()


def test_a_restart_leaves_a_row_that_says_so(page, stand_in, chain_csv, serving, tmp_path):
    stand_in.hold()
    with serving(tmp_path / "workspace") as first:
        port = first.socket.getsockname()[1]
        page.goto(first.url)
        drop_chain(page, chain_csv)
        page.click("#start")
        expect(page.locator("progress")).to_be_visible()
    with serving(tmp_path / "workspace", port):
        expect(listed(page)).to_contain_text("interrupted")
        expect(page.locator("#result")).to_contain_text("The server stopped before")
        expect(page.get_by_role("button", name="Run it again")).to_be_visible()


def test_a_file_dropped_on_a_report_is_loaded_in_sight(page, stand_in, chain_csv):
    drop_chain(page, chain_csv)
    page.get_by_text("How the files are read").click()
    page.get_by_label("Temperature").fill("4.5")
    run(page)
    expect(report(page)).to_be_visible()
    page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "a&amp;b.csv"));
            const { body } = document.querySelector("iframe").contentDocument;
            body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        chain_csv.decode().replace("didv", "<img src=x>didv"),
    )
    expect(page.get_by_role("heading", name="a&amp;b.csv")).to_be_in_viewport()
    expect(page.locator(".measurement")).to_contain_text("<img src=x>")
    assert page.locator("img").count() == 0
    expect(page.get_by_label("Temperature")).to_have_value("4.5")
    expect(page.get_by_label("Channel")).to_be_hidden()
