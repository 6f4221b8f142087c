import re
from dataclasses import replace

import matplotlib
import numpy as np
import pytest

from hamfit.api.inspection import inspect
from hamfit.api.publishing import figures
from hamfit.core.parameters import Estimate
from hamfit.core.results import Result
from hamfit.core.spectra import Spectra
from hamfit.report.content import describe
from hamfit.report.frame import notebook_html, report_files
from hamfit.spins.model.chain import Chain
from tests.report.made_up import spin_fit

pytestmark = pytest.mark.filterwarnings("error")


def plot_names(result):
    return [plot.name for section in describe(result).sections for plot in section.plots]


def test_the_report_is_self_contained_and_opens_with_the_verdict():
    files = report_files(spin_fit(settings={"command": "hamfit fit chain.csv", "max_bias": 50}))
    page = files["report.html"].decode()
    order = ["The model describes the data.", "36.00 ± 0.50", "Data and model", "hamfit fit chain"]
    assert sorted(order, key=page.index) == order
    assert re.findall(r'(?:src|href)="(.{22})', page) == ["data:image/png;base64,"] * 3
    for name in "couplings", "maps", "sites":
        assert files[f"{name}.png"].startswith(b"\x89PNG")
        assert files[f"{name}.pdf"].startswith(b"%PDF")


def test_the_same_result_gives_the_same_files_whatever_the_users_style():
    first = report_files(spin_fit())
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.bbox": "tight"}):
        assert report_files(spin_fit()) == first


def test_text_from_files_stays_text():
    hostile = "<img src=x onerror=alert(1)>$\\oops{$"
    data = replace(spin_fit().data, channel=hostile, notes=(hostile,), site_labels=(hostile,) * 4)
    result = spin_fit(data=data, source=hostile, warnings=(hostile,), settings={"command": hostile})
    pages = [report_files(r)["report.html"].decode() for r in (result, inspect(data))]
    for page in *pages, notebook_html(result):
        assert "<img src=x" not in page
        assert "&lt;img src=x" in page


UNKNOWN = Estimate(np.array([30, np.nan, 40]), np.array([np.nan, np.nan, 1e9]), "meV")
AWKWARD = {
    "dimer": (spin_fit(Chain(2, J=38)), "38.00 ± 0.50 meV"),
    "ring": (spin_fit(Chain(5, J=38, ring=True), lowest_bias=-100), "5–1"),
    "bond list": (spin_fit(Chain(4, J=[9, -3], bonds=[(1, 4), (2, 4)])), "2–4"),
    "unmeasured": (spin_fit(skipped=[1, 3]), "1, 3"),
    "network": (spin_fit(rebuilt=None, network=spin_fit().couplings), "No spectra were rebuilt"),
    "single spin": (spin_fit(Chain(1, J=0, spin=2, D=-1.55, field=3)), "-1.55 meV (fixed)"),
    "undetermined": (
        spin_fit(
            parameters={"J": UNKNOWN, "gap": Estimate(np.nan, np.nan)},
            covariance=np.full((3, 3), np.nan),
        ),
        "not determined",
    ),
    "resonance": (
        spin_fit(
            Chain(1, J=0),
            parameters={"kondo_width": Estimate(2.0, 0.1, "meV"), "gap": Estimate(np.nan, np.nan)},
            labels=("kondo_width",),
            covariance=np.eye(1),
        ),
        "Kondo resonance",
    ),
    "flat": (inspect(Spectra([0, 1, 2], np.ones((1, 3)))), "0 to 2 mV"),
    "one point": (inspect(Spectra([5.0], np.ones((2, 1)))), "5 to 5 mV"),
    "failure": (Result(status="error", message="The file is empty."), "The file is empty."),
}


@pytest.mark.parametrize(("result", "expected"), AWKWARD.values(), ids=AWKWARD)
def test_awkward_results_are_drawn_without_a_warning(result, expected):
    assert expected in report_files(result)["report.html"].decode()


def test_error_bars_are_one_standard_deviation():
    result = spin_fit(model_errors={"J": np.full(3, 0.4)})
    lines = {x.get_label(): x.get_ydata() for x in figures(result)["couplings"].axes[1].lines}
    np.testing.assert_allclose(
        lines["±1σ, total"], [35.5, 36.5, np.nan, 40.5, 41.5, np.nan, 37.5, 38.5]
    )
    np.testing.assert_allclose(lines["±1σ, measurement"][:2], [35.7, 36.3])


def test_a_long_chain_is_split_into_pages_and_a_grid_is_sampled():
    names = plot_names(spin_fit(Chain(45, J=38)))
    assert names == ["couplings", "maps", "sites-1-15", "sites-16-30", "sites-31-45"]
    assert plot_names(inspect(Spectra(np.arange(9), np.ones((5000, 9))))) == ["maps", "sites"]
