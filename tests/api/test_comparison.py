import numpy as np
import pytest

import hamfit as hf
from benchmarks.foreign import measured


@pytest.mark.parametrize(
    ("name", "truth", "words"),
    [
        ("uniform", hf.Chain(6, J=38), "support equal bonds (J"),
        ("alternating", hf.Chain(6, J=[42, 34, 42, 34, 42]), "support alternating bonds (J"),
        ("bond by bond", hf.Chain(5, J=[43, 42, 31, 38]), "support unequal bonds (J"),
        ("second neighbour", hf.Chain(6, J=38, J2=7), "with a second neighbour (J"),
    ],
)
def test_picks_the_true_model(name, truth, words):
    result = hf.compare(measured(truth, np.random.default_rng(0)))
    assert (result.status, result.best) == ("ok", name)
    assert words in result.message
    assert sum(result.probabilities.values()) == pytest.approx(1)
    assert np.all(np.abs(result["J"].value - truth.entries["J"]) < 3 * result["J"].error)


def test_no_model_is_chosen_for_featureless_spectra():
    bias = np.linspace(0, 100, 60)
    noise = np.random.default_rng(0).normal(0, 0.01, (3, 60))
    result = hf.compare(hf.Spectra(bias, (bias / 100) ** 2 + noise))
    assert result.status == "unreliable"
    assert result.message.startswith("No model can be chosen")
