"""From files to a result, through real fits."""

import json
import re
import shlex
import shutil
import tomllib

import numpy as np
import pytest
from playwright.sync_api import expect

import hamfit as hf
from hamfit.cli import main
from hamfit.runtime.storage import as_csv
from tests.web.actions import (
    command,
    downloaded,
    drop,
    drop_chain,
    listed,
    note,
    press,
    report,
    run,
    site_files,
    table,
)

PHONE = {"width": 390, "height": 800}


def test_from_a_folder_to_couplings_that_the_command_repeats(page, spectra, tmp_path, capsys):
    (folder := tmp_path / "my chain").mkdir()
    # The first two sites were saved in the wrong order, and the last file is a stray.
    for name, content in site_files(spectra, range(1, 6), [1, 0, 2, 3, 0]).items():
        (folder / name).write_bytes(content)
    (folder / "model.toml").write_text('J = [30, "free", "free"]')
    page.set_input_files("#folder", folder)
    expect(page.locator(".site")).to_have_count(5)
    expect(page.get_by_label("Value of J")).to_have_value("30, free, free")
    press(page, "Remove site 5")
    press(page, "Raise site 2")
    page.get_by_label("Skip site 3").check()
    run(page)
    expect(listed(page)).to_contain_text(re.compile("my chainok.*Couplings 30.0 to 4"))

    result = downloaded(page)
    np.testing.assert_allclose(result["couplings_mev"], [30, 41, 38], atol=1)
    assert result["unmeasured_sites"] == [3]
    with pytest.raises(SystemExit):
        main([*shlex.split(command(page).text_content())[1:], "--json"])
    repeated = json.loads(capsys.readouterr().out)
    np.testing.assert_allclose(repeated["couplings_mev"], result["couplings_mev"], rtol=1e-4)


def test_the_models_controls_are_saved_as_a_file_and_a_file_keeps_the_spectra(page, chain_csv):
    drop_chain(page, chain_csv)
    drop(page, {"ring.toml": b"ring = true\nfield = [0, 0, 3]"})
    expect(page.get_by_label("Shape")).to_have_value("ring")
    expect(page.locator(".site")).to_have_count(4)
    page.get_by_label("Spin", exact=True).select_option("3/2")
    page.get_by_label("Exchange J").select_option("Alternating")
    page.get_by_label("Term to add").select_option("Axial anisotropy D")
    press(page, "Add term")
    page.get_by_label("Axial anisotropy D, meV").select_option("fixed")
    page.get_by_label("Value of D").fill("")
    page.get_by_label("Value of D").press_sequentially("free, 1, 1, free")
    with page.expect_download() as download:
        press(page, "Save as a file")
    assert tomllib.loads(download.value.path().read_text()) == {
        "ring": True,
        "field": [0, 0, 3],
        "spin": 1.5,
        "J": "alternating",
        "D": ["free", 1, 1, "free"],
    }
    drop(page, {"bad.toml": b"rink = true"})
    expect(page.locator("#alerts")).to_contain_text("Did you mean ring?")


def test_simulated_spectra_are_compared_by_keyboard_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.get_by_label("Task").select_option("Simulate spectra")
    for label, text in ("Value of J", "30, 41"), ("Width", "1"), ("Noise", "0.001"):
        page.get_by_label(label).fill(text)
    run(page, lambda: page.keyboard.press("Enter"))
    page.get_by_role("button", name="Use these spectra as data").press("Enter")
    expect(page.locator(".site")).to_have_count(3)
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Tab")
    run(page, lambda: page.keyboard.press("Enter"))
    expect(listed(page).first).to_contain_text(re.compile("Compare models.*bond"))
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_field_series_and_what_to_measure_next(page):
    stm = hf.STM(np.linspace(0, 8, 80), temperature=0.5, noise=0.003)
    atoms = {f"{x}T.csv": hf.Chain(1, spin=1, D=-3, g=2.2, field=x) for x in (2, 7)}
    page.get_by_label("Task").select_option("joint")
    drop(page, {name: as_csv(hf.simulate(x, stm).table()) for name, x in atoms.items()})
    drop(page, {"atom.toml": b'spin = 1\nD = "shared"\ng = "shared"\nfield = 1'})
    expect(page.get_by_label("Spin", exact=True)).to_have_value("1")
    expect(page.get_by_label("field", exact=True)).to_have_value("1")
    page.get_by_label("Field, T").first.fill("2")
    page.click("#start")
    expect(note(page, "fields-1")).to_contain_text("for each measurement, or for none")
    page.get_by_label("Field, T").last.fill("7")
    page.get_by_label("Temperature").fill("0.5")
    run(page)
    expect(listed(page).locator(".figure")).to_have_count(2)
    expect(report(page)).not_to_contain_text("speaks of")
    expect(command(page)).to_contain_text("--field 2 --field 7")
    assert downloaded(page)["parameters"]["g"]["value"] == pytest.approx([2.2], abs=0.05)

    press(page, "Plan the next measurement")
    expect(page.get_by_label("Spin", exact=True)).to_have_count(0)
    page.get_by_label("Largest field").fill("9")
    run(page)
    assert 0 < np.linalg.norm(downloaded(page)["proposals"][0]["field_t"]) <= 9.001
    page.get_by_label("Task").select_option("joint")
    expect(page.locator(".measurement h2")).to_have_text(list(atoms))


def test_a_plan_before_anything_is_measured(page):
    page.get_by_label("Task").select_option("plan")
    for label, text in ("Value of J", "30, 41"), ("Width", "1"), ("Noise", "0.002"):
        page.get_by_label(label).fill(text)
    run(page)
    expect(listed(page)).to_contain_text(re.compile("ok.*Up to"))


def test_files_that_cannot_be_read_here_get_their_cause_or_their_place(page, chain_csv):
    x = np.linspace(-4, 4, 81)
    density = table("x,density", x, np.exp(-(x**2)))
    fault = page.locator(".measurement [role=alert]")
    drop(page, {"picture.png": b"\x89PNG\r\n\x1a\n" + bytes(50)})
    expect(fault).to_contain_text("PNG")
    drop(page, {"a.csv": chain_csv, "b.csv": chain_csv})
    press(page, "Take the 2 files as a measurement each")
    expect(page.locator("#start")).to_have_text("Fit (2 measurements)")
    drop(page, {"well.csv": density})
    expect(fault).to_contain_text("holds a density")
    expect(fault).not_to_contain_text("hamfit")
    press(page, "Open it under Density to potential")
    expect(page.locator(".measurement")).to_contain_text("A density on 81 points")
    drop(page, {"chain.csv": chain_csv})
    press(page, "Open it under Spectra to couplings")
    expect(page.locator(".site")).to_have_count(4)


def test_a_folder_of_real_instrument_files(page, shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "instruments", tmp_path / "lab")
    page.set_input_files("#folder", folder)
    expect(page.locator(".measurement")).to_contain_text("Left out z-ramp.VERT")
    expect(page.locator("#data")).not_to_contain_text(re.compile("--|`|workspace|itself failed"))

    (line := tmp_path / "line").mkdir()
    original = (folder / "larger-y.dat").read_text("latin-1")
    for site in range(3):
        moved = re.sub(r"(?m)^X \(m\)\t[^\t]*", f"X (m)\t{site}E-9", original)
        (line / f"Bias-Spectroscopy_chain_{site + 11:05}.dat").write_text(moved, "latin-1")
    page.set_input_files("#folder", line)
    expect(page.locator(".site .label span")).to_have_text([re.compile(f"^0*1{n}") for n in "123"])
    expect(page.locator(".measurement")).to_contain_text("LI Demod 1 X")
