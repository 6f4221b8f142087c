import numpy as np
import pytest

import hamfit as hf
from hamfit.api.recipes.spins import SpinRecipe

BIAS = np.linspace(-100, 100, 101)
DATA = hf.simulate(hf.Chain(4, 38), hf.STM(BIAS, temperature=4, width=2, noise=0.003))


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("max_bias", lambda: hf.fit(DATA, max_bias=(-50, 80))),
        ("temperature", lambda: hf.fit(DATA, temperature="4.5")),
        ("skip_sites", lambda: hf.fit(DATA, skip_sites="3")),
        ("skip_sites", lambda: hf.compare(DATA, skip_sites=[2.5])),
        ("progress", lambda: hf.fit_jointly([DATA, DATA], progress=True)),
        ("channel", lambda: hf.read("a.csv", channel=2)),
        ("sites", lambda: hf.read("a.csv", sites=[1, 2, 3])),
        ("order", lambda: hf.read("a.csv", order="4321")),
        ("path", lambda: hf.read(None)),
        ("path", lambda: hf.load(3)),
        ("temperature", lambda: hf.STM(BIAS, temperature=None)),
        ("bias", lambda: hf.STM("wide")),
        ("seed", lambda: hf.STM(BIAS, seed=-1)),
        ("save", lambda: hf.save(DATA, "out")),
        ("ring", lambda: hf.Chain(4, ring="false")),
        ("bonds", lambda: hf.Chain(4, bonds=3)),
    ],
)
def test_a_wrong_type_is_refused_by_name(name, call):
    with pytest.raises(hf.HamfitError, match=f"{name} is .*; it must be"):
        call()


def test_one_skipped_site_and_no_listener():
    assert hf.fit(DATA, skip_sites=3, progress=None).data.unmeasured_sites == (3,)


def test_skipped_sites_are_typed_as_lists_or_repeated():
    result = SpinRecipe({"skip_sites": ["2,3", "3"]}).solve(DATA, lambda *_: None)
    assert result.settings["skip_sites"] == [2, 3]
