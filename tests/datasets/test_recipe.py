import json

import pytest

from hamfit.api.datasets import load_recipe
from hamfit.core.errors import HamfitError
from hamfit.networks.datasets.chains import pieces
from hamfit.networks.datasets.recipe import TrainingRecipe, presets

CHAINS = "[[chains]]\ncount = 10\nsites = 4\nJ = [30, 45]\n"


@pytest.mark.parametrize("name", presets())
def test_a_preset_survives_storage_and_its_pieces_hold_each_chain_once(name):
    recipe = load_recipe(name)
    assert TrainingRecipe.from_dict(json.loads(recipe.to_json())) == recipe
    indices = [index for piece in pieces(recipe) for index in range(piece.start, piece.stop)]
    assert indices == list(range(recipe.count))


def test_another_count_keeps_the_families_in_proportion():
    assert [x.count for x in load_recipe("paper", count=101).chains] == [50, 51]
    assert load_recipe("shipped", count=3).count == 3


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", r"\[\[chains\]\] is missing"),
        ("count = = 3", "not a TOML recipe"),
        (CHAINS + "weak_link = 0.1", "no key 'weak_link'"),
        (CHAINS.replace("J = [30, 45]", ""), "needs J"),
        (CHAINS.replace("[30, 45]", "[45, 30]"), r"J is \[45, 30\]"),
        (CHAINS.replace("[30, 45]", "[-30, 45]"), "J holds -30"),
        (CHAINS.replace("sites = 4", "sites = 101"), "sites is 101"),
        (CHAINS.replace("10", "1e12"), "count is"),
        (CHAINS + "[instrument]\nnoise = 'low'", "noise holds 'low'"),
        (CHAINS + "[instrument]\nkind = 'paper'\nnoise = 0.1", 'noise belongs to kind = "lab"'),
        (CHAINS + "[model]\nspin = 0.7", "spin is 0.7"),
        (CHAINS + "[model]\nD = 1\n[instrument]\nkind = 'varied'", "can fix no energy"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, named):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(HamfitError, match=f"recipe.toml.*{named}"):
        load_recipe(tmp_path / "recipe.toml")
