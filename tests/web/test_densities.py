"""The side of the page that finds potentials."""

import io

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect
from scipy import constants

from tests.web.actions import downloaded, drop, listed, note, press, run, table

X = np.arange(-40, 41)
WIDTH_PIXELS = 8
CLOUD = np.random.default_rng(0).poisson(1e4 * np.exp(-((X / WIDTH_PIXELS) ** 2) / 2))


@pytest.fixture
def page(page):
    press(page, "Density to potential")
    return page


def state(page, **options):
    for name, text in options.items():
        control = page.locator(f"#option-{name}")
        control.select_option(text) if name == "regime" else control.fill(text)


def tiff(values):
    tifffile.imwrite(content := io.BytesIO(), values.astype("uint16"))
    return content.getvalue()


def test_all_omissions_are_told_at_once_beside_their_fields(page):
    drop(page, {"cloud.csv": table("x_um,counts", X, CLOUD)})
    expect(page.locator(".plot path")).to_be_visible()
    page.click("#start")
    expect(note(page, "regime")).to_contain_text("“Regime")
    expect(note(page, "mass")).to_contain_text("“Mass")
    state(page, regime="thermal")
    page.click("#start")
    expect(note(page, "temperature")).to_contain_text("“Temperature")
    expect(note(page, "mass")).to_be_visible()
    expect(page.locator("form")).not_to_contain_text("--")

    state(page, regime="condensate", mass="Rb87", atoms="1e4", transverse_frequency="200Hz")
    state(page, scattering_length="100")
    page.click("#start")
    expect(note(page, "scattering_length")).to_contain_text("unit")
    expect(listed(page)).to_have_count(0)


def test_pixels_are_not_taken_for_micrometres(page):
    page.set_viewport_size({"width": 390, "height": 800})
    state(page, regime="thermal", mass="Rb 87", temperature="0,1uK")
    picture, profile = tiff(np.outer(CLOUD, CLOUD) / 1e4), table("x (px),counts", X, CLOUD)
    for name, content in ("cloud.tif", picture), ("cloud.csv", profile):
        drop(page, {name: content})
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        page.get_by_text("How the files are read").click()
        state(page, length_unit="um")
        page.click("#start")
        expect(note(page, "pixel_size")).to_contain_text("“Pixel size")
    expect(listed(page)).to_have_count(0)

    state(page, pixel_size="0.5um")
    run(page)
    speed = np.sqrt(constants.k * 0.1e-6 / (86.909 * constants.atomic_mass))
    hertz = speed / (WIDTH_PIXELS * 0.5e-6) / (2 * np.pi)
    found = downloaded(page)["parameters"]["trap_frequency"]["value"]
    assert np.ravel(found) == pytest.approx([hertz], rel=0.03)
    figure = page.frame_locator("iframe").locator("img").first
    assert figure.bounding_box()["width"] < 390


def test_files_dropped_together_are_given_their_parts(page):
    x = np.linspace(-5, 5, 101)
    density, external = table("x,density", x, np.exp(-(x**2))), table("x,v", x, x**2 / 2)
    drop(page, {"density.csv": density, "outer.csv": external})
    press(page, "Regime: Electrons (Kohn-Sham)")
    page.locator("#option-external").select_option("outer.csv")
    expect(page.locator(".measurement")).to_contain_text("A density on 101 points")

    noise = np.random.default_rng(0)
    passed = np.exp(-np.outer(CLOUD, CLOUD) / 1e8)
    frames = {"1.tif": 100 + 2000 * passed, "2.tif": 2100 + 0 * passed, "3.tif": 100 + 0 * passed}
    drop(page, {name: tiff(noise.poisson(counts)) for name, counts in frames.items()})
    page.get_by_role("group", name="Light frames").get_by_label("2.tif").check()
    page.get_by_role("group", name="Dark frames").get_by_label("3.tif").check()
    expect(
        page.locator(".measurement[aria-busy=false] .plot:not(.outdated) canvas")
    ).to_be_visible()
