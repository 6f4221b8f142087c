import tomllib

import pytest

import hamfit as hf
from hamfit.api.model_controls import controls_from, model_controls, model_file_text


@pytest.mark.parametrize(
    "text",
    [
        'spin = [0.5, 1, 1.5]\nJ = [36.5, "free"]\nfield = [0, 0, 3]',
        'n_sites = 6\nring = true\nJ = { period = 3, start = [20, 40, 30] }\nJ2 = "shared"',
        'bonds = [[1, 2], [2, 3], [1, 3]]\nJ = [{ name = "end", start = 35 }, 40, "end"]',
        'J = [38]\nspin = "free"\nD = -1e-05',
    ],
)
def test_a_model_file_passes_through_the_controls_unchanged(text, tmp_path):
    (file := tmp_path / "model.toml").write_text(text)
    assert tomllib.loads(model_file_text(controls_from(file))) == tomllib.loads(text)


def test_values_as_typed():
    typed = {"spin": "3/2", "J": "36, free, .5,", "D": " −2 "}
    assert tomllib.loads(model_file_text(typed)) == {"spin": 1.5, "J": [36, "free", 0.5], "D": -2}


def test_every_term_and_pattern_on_offer_makes_a_model(tmp_path):
    offered, file = model_controls(), tmp_path / "model.toml"
    for term in offered["terms"]:
        for text in term["neutral"], "shared":
            file.write_text(model_file_text({"spin": "2", term["name"]: text}))
            assert hf.read_model(file, n_sites=4).spins == (2,) * 4
