"""What a user does on the page."""

import json
import zipfile

import numpy as np
from playwright.sync_api import expect

_TRANSFER = """(files) => {
    const transfer = new DataTransfer();
    for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drop(page, files):
    transfer = page.evaluate_handle(_TRANSFER, [[name, list(x)] for name, x in files.items()])
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


def drop_chain(page, chain_csv):
    drop(page, {"chain.csv": chain_csv})
    expect(page.locator(".site")).to_have_count(4)


def table(header, *columns):
    rows = (",".join(f"{x:.8g}" for x in row) for row in np.column_stack(columns))
    return "\n".join([header, *rows]).encode()


def site_files(spectra, numbers, rows=range(4)):
    return {
        f"my_long_chain_{number:03}.csv": table("bias_mV,didv", spectra.bias, spectra.didv[row])
        for number, row in zip(numbers, rows, strict=True)
    }


def listed(page):
    return page.locator("#results li button")


def run(page, start=None):
    """Start a fit, and wait for its end."""
    count = listed(page).count()
    page.click("#start") if start is None else start()
    expect(listed(page)).to_have_count(count + 1)
    expect(listed(page).first).to_have_attribute("aria-current", "true")
    expect(page.locator("progress")).to_have_count(0)


def report(page):
    return page.frame_locator("iframe").locator(".verdict")


def command(page):
    return page.locator("#result pre")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_text("Download all").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert "report.html" in archive.namelist()
        return json.loads(archive.read("result.json"))


def note(page, option):
    return page.locator(f"#option-{option}-note.fault")
