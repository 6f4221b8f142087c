import numpy as np
import pytest
from scipy import constants as si

import hamfit as hf
from benchmarks import potentials_systems as systems
from benchmarks.potentials_systems import RB87, noisy
from hamfit.particles.regimes.kinds import Condensate, Thermal
from hamfit.particles.units import Units


def test_thermal_cloud_in_lab_units():
    x, density = systems.thermal_cloud(100, 100e-9)
    data = hf.Density(x, noisy(density, 0.01), length_unit="µm")
    result = hf.fit(hf.Particle("87Rb", regime=Thermal("100 nK")), data)
    assert result["trap_frequency"].value == pytest.approx(100, rel=0.02)
    assert result.model.energy_unit == "nK"
    assert result.model.potential(x[120]) == pytest.approx(50, abs=2)


def test_lab_units_need_a_regime_and_a_mass():
    data = hf.Density(*systems.thermal_cloud(), length_unit="um")
    with pytest.raises(hf.HamfitError, match="`regime` must be stated"):
        hf.fit(hf.Particle("Rb87"), data)
    with pytest.raises(hf.HamfitError, match="mass needs a unit"):
        hf.fit(hf.Particle(regime="single"), data)
    with pytest.raises(hf.HamfitError, match="with its unit"):
        hf.fit(hf.Particle("Rb87", regime=Thermal(100)), data)


@pytest.mark.parametrize("level", [0, 0.003])
def test_a_cold_gas_is_summed_over_levels(level):
    x = np.linspace(-6, 6, 201)
    data = hf.Density(x, noisy(np.exp(-(x**2) * np.tanh(1)), level))
    result = hf.fit(hf.Particle(regime=Thermal(0.5)), data)
    assert result["trap_frequency"].value == pytest.approx(1, rel=0.02)


def test_a_cold_gas_in_an_image_is_not_taken_as_classical():
    x = np.linspace(-4, 4, 41)
    data = hf.Density((x, x), noisy(np.exp(-np.add.outer(x**2, x**2) * np.tanh(1)), 0.01))
    result = hf.fit(hf.Particle(regime=Thermal(0.5)), data)
    assert result.status == "unreliable"
    assert "too cold" in result.message


def test_quantum_dot_in_mev():
    length = 1e9 * si.hbar / np.sqrt(0.067 * si.m_e * 3e-3 * si.e)
    x = np.linspace(-5, 5, 201) * length
    data = hf.Density(x, np.exp(-((x / length) ** 2)), length_unit="nm")
    result = hf.fit(hf.Particle("0.067 me", regime="single"), data)
    assert result["energy"].unit == "meV"
    assert result.model.solve(3).energies == pytest.approx([1.5, 4.5, 7.5], rel=1e-4)


@pytest.mark.parametrize("coupling", [5, 300])
def test_gross_pitaevskii(coupling):
    x = np.linspace(-12, 12, 161)
    density = systems.gross_pitaevskii(x, x**2 / 2, coupling)
    for level, tolerance in ((0, 1e-5), (0.01, 0.02)):
        data = hf.Density(x, noisy(density, level))
        result = hf.fit(hf.Particle(regime=Condensate(coupling=coupling)), data)
        assert result["trap_frequency"].value == pytest.approx(1, rel=tolerance)


def test_column_density_of_a_condensate():
    x, column = systems.thomas_fermi_image(n=48)
    regime = Condensate(
        2e5, scattering_length="100 a0", transverse_frequency="150 Hz", thomas_fermi=True
    )
    data = hf.Density((x, x), noisy(column, 0.01), length_unit="um")
    result = hf.fit(hf.Particle("Rb87", regime=regime), data)
    assert result["trap_frequency"].value == pytest.approx([40, 60], rel=0.02)


def test_line_density_of_a_cigar():
    x, _ = systems.thomas_fermi_image((10, 100, 100), 1e6, n=201)
    line = np.maximum(1 - (1.4 * x / x[-1]) ** 2, 0) ** 2
    regime = Condensate(1e6, scattering_length="100a0", transverse_frequency="100Hz")
    result = hf.fit(
        hf.Particle("Rb87", regime=regime), hf.Density(x, noisy(line, 0.01), length_unit="um")
    )
    assert result["trap_frequency"].value == pytest.approx(10, rel=0.02)


def test_units():
    assert Units.of("Rb87", "um", "Hz").kinetic == pytest.approx(1e12 * si.hbar**2 / RB87 / si.h)
    assert Units.of(1, "bohr", None).kinetic == pytest.approx(1)
    for mass, length, energy in [("lead", "um", None), ("Rb87", "um", "MeV"), (-1, None, None)]:
        with pytest.raises(hf.HamfitError):
            Units.of(mass, length, energy)
