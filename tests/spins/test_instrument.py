import numpy as np
import pytest

import hamfit as hf
from hamfit.spins.constants import BOLTZMANN

DIMER = hf.Chain(2, 38)
BIAS = np.linspace(-60.03, 60, 241)


def thermal_step(energy, kt):
    x = np.clip(energy / kt, -200, 200)
    return (1 + (x - 1) * np.exp(x)) / np.expm1(x) ** 2


def test_thermal_step_matches_its_closed_form():
    kt = BOLTZMANN * 4.5
    expected = (thermal_step(38 - BIAS, kt) + thermal_step(38 + BIAS, kt)) / 4
    found = hf.simulate(DIMER, hf.STM(BIAS, temperature=4.5))
    assert found.didv[0] == pytest.approx(expected, abs=1e-6)


def test_modulation_is_a_semicircle_of_that_peak_amplitude():
    x = np.clip((np.abs(BIAS) - 38) / 3, -1, 1)
    expected = (0.5 + (x * np.sqrt(1 - x**2) + np.arcsin(x)) / np.pi) / 4
    assert hf.simulate(DIMER, hf.STM(BIAS, modulation=3)).didv[1] == pytest.approx(
        expected, abs=1e-4
    )


def test_lifetime_width_is_the_same_with_and_without_a_negligible_temperature():
    cold, warm = (hf.simulate(DIMER, hf.STM(BIAS, width=2, temperature=t)) for t in (0, 0.001))
    expected = (1 + (np.arctan((BIAS - 38) / 2) - np.arctan((BIAS + 38) / 2)) / np.pi) / 4
    assert cold.didv[0] == pytest.approx(expected, abs=1e-12)
    assert warm.didv[0] == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("bad", [{"temperature": -1}, {"width": np.nan}, {"modulation": np.inf}])
def test_impossible_conditions_are_named(bad):
    with pytest.raises(hf.HamfitError, match=next(iter(bad))):
        hf.STM(BIAS, **bad)
