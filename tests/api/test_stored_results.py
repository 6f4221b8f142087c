"""Results that a release wrote must open, whole, in every later one. Never rewrite these files."""

import json
from pathlib import Path

import pytest

import hamfit as hf
from hamfit.runtime.storage import CLASSES

STORED = Path(__file__).with_name("format_1")
SAMPLES = sorted(Path(__file__).parent.glob("format_*/*.json"))


def assert_holds(found, stored):
    if isinstance(stored, dict):
        for key in stored.keys() - {"format_version"}:
            assert_holds(found[key], stored[key])
    elif isinstance(stored, list):
        for one, other in zip(found, stored, strict=True):
            assert_holds(one, other)
    else:
        assert found == (pytest.approx(stored) if isinstance(stored, float) else stored)


@pytest.mark.parametrize("file", SAMPLES, ids=lambda file: file.stem)
def test_every_stored_value_comes_back(file):
    stored = json.loads(file.read_text())
    assert_holds(hf.load(file).to_dict(), stored)


def test_every_kind_has_a_sample():
    assert {file.stem for file in SAMPLES} == CLASSES.keys()


@pytest.mark.parametrize("file", SAMPLES, ids=lambda file: file.stem)
def test_a_stored_result_can_be_reported_again(file, tmp_path):
    result = hf.load(file)
    assert result.status in (hf.save(result, tmp_path) / "report.html").read_text("utf-8")


def test_stored_models_still_work():
    chain = hf.load(STORED / "spin_fit.json")
    assert chain["J"].value == pytest.approx([36, 41], abs=0.5)
    assert hf.simulate(chain.model, hf.STM(chain.data.bias)).n_sites == 3
    trap = hf.load(STORED / "potential_fit.json").model
    assert trap.potential(1.0) - trap.potential(0.0) == pytest.approx(0.5, abs=0.05)
