"""Each effect of `simulate` against the dense simulator, to 0.5% of a step."""

import numpy as np
import pytest

import hamfit as hf
from benchmarks.dense import Junction, System, spectra

BIAS = np.linspace(-10, 10, 201)
IRON = {"D": -1.55, "E": 0.31, "g": 2.11}
SAMPLE = {"sample_gap": 1.1, "dynes": 0.05, "kondo": 0.05}
SYSTEMS = {
    "iron": (hf.Chain(1, spin=2, field=3, **IRON), System([2], field=(0, 0, 3), **IRON)),
    "dimer": (hf.Chain(2, 4, field=5), System([0.5, 0.5], J=4, field=(0, 0, 5))),
    "long": (hf.Chain(6, 5), System([0.5] * 6, J=5)),
}


@pytest.mark.parametrize(
    ("name", "conditions"),
    [
        ("iron", {"scattering": 0.5, "modulation": 0.1, "width": 0.05}),
        ("iron", {"kondo": 0.05, "scattering": 0.6}),
        ("iron", {"kondo": 0.05, "scattering": 0.6, "width": 0.1}),
        ("long", {"kondo": 0.05, "scattering": 0.3, "width": 0.2}),
        ("iron", {"polarisation": 0.4, "scattering": 0.5}),
        ("iron", {"polarisation": -0.4, "scattering": 0.5, "kondo": 0.05}),
        ("dimer", {"polarisation": 0.4, "scattering": 0.5, "kondo": 0.05}),
        ("iron", {"pumping": 0.5}),
        ("iron", {"pumping": 2, "modulation": 0.3, "polarisation": 0.4, "scattering": 0.5}),
        (
            "iron",
            {
                "pumping": 0.4,
                "kondo": 0.05,
                "polarisation": 0.3,
                "scattering": 0.4,
                "modulation": 0.3,
            },
        ),
        ("dimer", {"pumping": 1, "polarisation": 0.4}),
        ("dimer", {"tip_gap": 1.5, "scattering": 0.3}),
        (
            "iron",
            {"tip_gap": 1.35, "sample_gap": 0.7, "dynes": 0.03, "modulation": 0.3, "scattering": 1},
        ),
        ("dimer", {"tip_gap": 0.5, "dynes": 0.05, "modulation": 0.2, "kondo": 0.05}),
        ("iron", {"tip_gap": 1.1, "dynes": 0.05, "kondo": 0.05, "scattering": 0.5}),
        ("iron", SAMPLE | {"scattering": 0.5, "polarisation": 0.3, "width": 0.05}),
        (
            "dimer",
            SAMPLE | {"tip_gap": 0.5, "pumping": 0.3, "modulation": 0.3},
        ),
    ],
)
def test_agrees_with_the_dense_simulator(name, conditions):
    model, system = SYSTEMS[name]
    # A tip that is magnetised along the field has its spins against it.
    theirs = dict(conditions, polarisation=(0, 0, -conditions.get("polarisation", 0)))
    junction = Junction(1.2, U=theirs.pop("scattering", 0), **theirs)
    found = hf.simulate(model, hf.STM(BIAS, temperature=1.2, **conditions)).didv[:1]
    step = system.spins[0] / 3
    assert np.abs(found - spectra(system, BIAS, junction, sites=[0])).max() < 0.005 * step


def test_a_weighted_sum_is_one_spectrum():
    model, conditions = hf.Chain(3, [3, 6]), {"temperature": 1, "kondo": 0.05}
    each = hf.simulate(model, hf.STM(BIAS, **conditions)).didv
    summed = hf.simulate(model, hf.STM(BIAS, weights=[3, 0, 1], **conditions)).didv
    assert summed == pytest.approx(np.array([[0.75, 0, 0.25]]) @ each, abs=1e-9)
    with pytest.raises(hf.HamfitError, match="3 numbers"):
        hf.simulate(model, hf.STM(BIAS, weights=[1, 1]))
