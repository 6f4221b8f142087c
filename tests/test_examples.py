import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_example_recovers_its_model_within_errors(script):
    names = runpy.run_path(str(script))
    assert "simulated" in names["__doc__"]
    result, truth = names["result"], names["truth"]
    assert result.status == "ok", result.message
    fitted = result.parameters.keys() - {"gap"}
    assert fitted
    for name in fitted:
        true, found = np.array(truth.entries[name]), result[name]
        assert np.all(np.abs(found.value - true) < 3 * found.error), (name, found)
        assert np.all(found.error < 0.05 * np.abs(true)), (name, found)
