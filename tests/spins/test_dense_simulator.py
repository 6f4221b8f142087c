"""The benchmarks' simulator is the yardstick for the measurement model, so closed forms hold it."""

import numpy as np
import pytest

from benchmarks.dense import K_B, MU_B, Junction, System, spectra


def phase_space(x, temperature):
    return x / -np.expm1(-x / (K_B * temperature))


def test_levels_of_iron():
    levels = System([2], D=-1.55, E=0.31).levels[0]
    assert levels[1:] == pytest.approx([0.181, 3.901, 5.761, 6.561], abs=1e-3)


@pytest.mark.parametrize("pumping", [0, 0.7])
def test_a_spin_half_under_a_polarised_tip(pumping):
    bias, p, u, kelvin = np.linspace(-3, 3, 1200), 0.4, 0.3, 0.8
    zeeman = 2 * MU_B * 7

    def across(sign, cost):
        return phase_space(sign * bias - cost, kelvin)

    # An up electron from the tip raises the spin, and so does a down electron on its way to it.
    up = np.array([(1 + p) * across(1, zeeman), (1 - p) * across(-1, zeeman)]) / 2
    down = np.array([(1 - p) * across(1, -zeeman), (1 + p) * across(-1, -zeeman)]) / 2
    ratio = (pumping * up.sum(0) + phase_space(-zeeman, kelvin) / 2) / (
        pumping * down.sum(0) + phase_space(zeeman, kelvin) / 2
    )
    raised = ratio / (1 + ratio)
    elastic = (4 * u**2 + 0.25 + 4 * u * p * (raised - 0.5)) * bias
    current = (elastic + (1 - raised) * (up[0] - up[1]) + raised * (down[0] - down[1])) / 3
    junction = Junction(kelvin, U=u, polarisation=(0, 0, p), pumping=pumping)
    found = spectra(System([0.5], field=(0, 0, 7)), bias, junction)[0]
    assert found[1:-1] == pytest.approx(np.gradient(current, bias)[1:-1], abs=4e-4)


def test_the_kondo_peak_is_a_logarithm():
    bias = np.array([-20.0, -5, 5, 20])
    found = spectra(System([0.5]), bias, Junction(0.5, kondo=0.05, U=0))[0]
    assert found == pytest.approx(0.25 * (1 + 0.1 * np.log(100 / np.abs(bias) + 1)), rel=1e-3)


def test_a_cold_superconducting_tip_shows_its_density_of_states():
    bias = np.array([-4.0, -2, 0.5, 2, 4])
    found = spectra(System([0.5]), bias, Junction(0.2, tip_gap=1.35, dynes=0.005))[0]
    assert 4 * found == pytest.approx(
        np.abs((bias / np.sqrt(bias**2 - 1.35**2 + 0j)).real), abs=8e-3
    )
