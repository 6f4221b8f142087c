"""From a recipe to a network that is used, in miniature."""

import json

import numpy as np
import pytest

from hamfit import STM, Chain, simulate
from hamfit.api import training
from hamfit.api.networks import network_card, predict
from hamfit.core import progress
from hamfit.networks.answers import network_fit
from hamfit.papers.windows import studies

RECIPE = """
[[chains]]
count = 400
sites = 4
J = [30, 45]
[instrument]
points = 100
"""


def measured(couplings, max_bias=100):
    stm = STM(np.linspace(0, max_bias, 150), width=2, noise=0.001)
    return simulate(Chain(len(couplings) + 1, J=couplings), stm)


@pytest.fixture(autouse=True)
def quick_compiler():
    """These networks take longer to compile than to train."""
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def own(hamfit, tmp_path, monkeypatch):
    monkeypatch.setitem(training.SIZES, "small", (200, 16, 1))
    (tmp_path / "own.toml").write_text(RECIPE)
    assert hamfit("generate", "own.toml", "--jobs", 1).status == 0
    return tmp_path / "own.nc"


def test_a_labs_network_learns_its_task_and_knows_its_limits(hamfit, own, monkeypatch):
    trained = hamfit("train", own)
    assert "mean error" in trained.out
    path, couplings = own.with_suffix(".safetensors"), [34, 42, 39]
    assert network_card(path).scores["mean_error_mev"] < 1.5
    result = network_fit(measured(couplings), path)
    assert result.status == "ok"
    assert result["J"].value == pytest.approx(couplings, abs=2.5)
    assert "6 sites" in predict(measured([38] * 5), path).unfamiliar
    assert "0 to 100" in predict(measured(couplings, 60), path).unfamiliar
    assert predict(measured([17, 21, 19]), path).unfamiliar

    written = path.stat().st_mtime_ns
    assert (hamfit("train", own).out, path.stat().st_mtime_ns) == (trained.out, written)
    again = hamfit("train", own, "--seed", 1)
    assert (again.status, "--force" in again.err) == (2, True)
    assert "is an input" in hamfit("train", own, "--out", own, "--force").err
    with monkeypatch.context() as patch:
        patch.setattr(progress, "memory_limit", lambda: 1e9)
        assert "this machine has 1 GB" in hamfit("train", own, "--force").err
    for name in "ab":
        hamfit("train", own, "--steps", 12, "--members", 2, "--out", name)
    assert (own.parent / "a").read_bytes() == (own.parent / "b").read_bytes()


def test_the_papers_preset_gives_an_ensemble_that_can_be_used(hamfit, own):
    words = ["train", own, "--preset", "paper", "--members", 2, "--steps", 3]
    assert hamfit(*words).status == hamfit(*words, "--out", "again").status == 0
    path = own.with_suffix(".safetensors")
    assert path.read_bytes() == path.with_name("again").read_bytes()
    found = predict(measured([34, 42, 39]), path)
    assert found.couplings.shape == (3,)
    assert (found.errors > 0).all()
    assert network_card(path).training["members"] == 2


def test_one_command_redraws_the_studies(hamfit, tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "CUTOFFS", (30.0, 50.0))
    words = "--members 1 --side-members 1 --epochs 2 --count 100 --jobs 1 --out drawn"
    assert hamfit("studies", *words.split()).status == 0
    tables = json.loads((tmp_path / "drawn" / "result.json").read_text())["studies"]
    assert tables["layouts"]["layout"] == ["dense", "conv1d", "conv2d"]
    curves = tables["learning_curves"]["training"]
    assert curves[1] < curves[0]
    drawn = {path.stem for path in (tmp_path / "drawn").glob("*.png")}
    assert drawn == {"predictions", "learning_curves", "noise", "cutoffs", "layouts"}
