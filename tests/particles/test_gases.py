from dataclasses import replace

import numpy as np
import pytest
from scipy import constants as si
from scipy import ndimage

import hamfit as hf
from benchmarks import gases
from benchmarks.gases import CLASSICAL, GASES, fitted, regime, scored, trapped
from benchmarks.gases_simulator import Gas
from benchmarks.potentials_systems import gross_pitaevskii

FERMI, BOSE = GASES["Fermi, T/T_F = 0.1"], GASES["Bose, 60% condensed, semi-ideal"]
X = np.linspace(-8, 8, 161)


def failed(result):
    return {check.code for check in result.checks if not check.passed}


def simulated(gas, cloud, stated=None):
    def potential(*points):
        return sum(map(gas.harmonic, gases.FREQUENCIES, points))

    model = hf.Particle(
        gas.atom, potential, regime=stated or regime(gas), length_unit="um", energy_unit="Hz"
    )
    return hf.simulate(model, cloud.axes)


@pytest.mark.parametrize("shape", [(121,), (41, 41), (25, 25, 25)])
@pytest.mark.parametrize(("case", "limit"), [(CLASSICAL, 1e-3), (FERMI, 2e-3), (BOSE, 0.08)])
def test_simulated_gases_agree_with_quadrature(case, limit, shape):
    cloud = trapped(*case, shape)
    values = simulated(case[0], cloud).values
    gap = values / values.sum() - cloud.density / cloud.density.sum()
    assert np.abs(gap).sum() < limit


def test_simulate_takes_the_other_regimes():
    def density(stated):
        return hf.simulate(hf.Particle(1, lambda x: x**2 / 2, regime=stated), X).values

    cold = np.sqrt(np.tanh(1) / np.pi) * np.exp(-(X**2) * np.tanh(1))
    assert density(hf.Thermal(0.5)) == pytest.approx(cold, abs=1e-6)
    solved = gross_pitaevskii(X, X**2 / 2, 40)
    assert density(hf.Condensate(coupling=40)) == pytest.approx(solved, abs=1e-6)
    parabola = np.maximum(30 ** (2 / 3) * 2 ** (-1 / 3) - X**2 / 2, 0) / 40
    assert density(hf.Condensate(coupling=40, thomas_fermi=True)) == pytest.approx(
        parabola, abs=1e-3
    )
    shells = 2 * (1 + 2 * X**2) * np.exp(-(X**2)) / np.sqrt(np.pi)
    assert density(hf.Electrons(4)) == pytest.approx(shells, abs=1e-6)


def test_a_flat_fermi_gas_fills_one_level():
    x = np.linspace(-10, 10, 81)
    flat = hf.Fermi(2, 200, transverse_frequency=500)
    model = hf.Particle(1, lambda x, y: 2 * (x**2 + y**2) / 2, regime=flat)
    fermi_energy = np.sqrt(2 * 200 * 2 - (2 * np.pi) ** 2 / 3)
    peak = hf.simulate(model, (x, x)).values.max()
    assert peak == pytest.approx(fermi_energy / (2 * np.pi), rel=2e-3)


@pytest.mark.parametrize("case", [FERMI, BOSE])
def test_a_quantum_gas_gives_its_trap(case, tmp_path):
    cloud = trapped(*case, (161,))
    result = fitted(case[0], cloud, cloud.measured(0.003, 0))
    assert result["trap_frequency"].value == pytest.approx(20, rel=0.02)
    cloud = trapped(*case, (161,), seed=1)
    result = fitted(case[0], cloud, cloud.measured(0.01, 1))
    ok, coverage, _, bar = scored(result, cloud)
    assert ok
    assert coverage > 0.88
    assert bar < 0.15
    again = hf.PotentialFit.from_dict(result.to_dict())
    assert (again.model.regime, again.assumptions) == (regime(case[0]), result.assumptions)


def test_an_ideal_bose_gas_below_its_transition():
    gas = replace(BOSE[0], temperature=190e-9, scattering=0)
    x = np.linspace(-150, 150, 301)
    kt, potential = si.k * gas.temperature / si.h, gas.harmonic(20, x)
    orders = np.arange(1, 400)
    thermal = np.exp(-np.outer(potential / kt, orders)) @ orders**-2.5
    n_thermal = 1.2021 * kt**3 / (20 * 150**2)
    ground = np.exp(-potential / 10)
    line = n_thermal * thermal / thermal.sum() + (gas.atoms - n_thermal) * ground / ground.sum()
    cloud = replace(trapped(*CLASSICAL, (8,)), axes=(x,), density=line, potential=potential)
    result = fitted(gas, cloud, cloud.measured(0.005, 0))
    assert scored(result, cloud)[:2] == (True, pytest.approx(1, abs=0.2))
    assert result["trap_frequency"].value == pytest.approx(20, rel=0.03)


def test_a_given_equation_of_state_in_si():
    gas, cloud = FERMI[0], trapped(*FERMI, (101,))
    stated = hf.EquationOfState(
        lambda mu, t: replace(gas, temperature=t).in_volume(mu)[0],
        "31nK",
        gas.atoms,
        transverse_frequency="150Hz",
    )
    result = fitted(gas, cloud, cloud.density / cloud.density.max(), stated)
    assert result["trap_frequency"].value == pytest.approx(20, rel=2e-3)
    assert hf.PotentialFit.from_dict(result.to_dict()).model.regime.atoms == gas.atoms
    with pytest.raises(hf.HamfitError, match="Check its units"):
        fitted(gas, cloud, cloud.measured(0.01, 0), replace(stated, density=lambda mu, t: -mu))


def test_a_blurred_ring_with_errors_and_holes():
    x = np.linspace(-60, 60, 72)
    a, b = np.meshgrid(x, x, indexing="ij")
    gas = Gas("fermi", "Li6", 30e-9, 3e4, 150)
    cloud = gas.cloud((x, x), 48 * (np.hypot(a, b) - 38) ** 2 + 5 * a)
    error = 0.01 + 0.02 * (a > 0)
    values = ndimage.gaussian_filter(cloud.density, 1.5 / (x[1] - x[0])) / cloud.density.max()
    values += 0.05 + error * np.random.default_rng(0).standard_normal(a.shape)
    values[(np.hypot(a, b) > 75) | (np.hypot(a - 38, b) < 3)] = np.nan
    data = hf.Density((x, x), values, error=error, length_unit="um")
    result = hf.fit(hf.Particle("Li6", regime=regime(gas), energy_unit="Hz"), data, blur="1.5um")
    ok, coverage, rmse, _ = scored(result, cloud)
    assert (ok, result.method) == (True, "local density")
    assert coverage > 0.88
    assert rmse < 0.04
    assert not result.reliable[np.hypot(a, b) < 20].any()
    assert np.isfinite(result.potential).all()


@pytest.mark.parametrize("case", [BOSE, GASES["Bose, 30% condensed, Hartree-Fock"]])
def test_thermal_wings_are_not_taken_for_a_trap(case):
    cloud = trapped(*case, (161,))
    pure = replace(case[0], kind="thomas-fermi", atoms=cloud.condensed * case[0].atoms)
    result = fitted(pure, cloud, cloud.measured(0.01, 0))
    assert failed(result) == {"departure"}
    assert "`regime=bose`" in result.message


@pytest.mark.parametrize("camera", gases.CAMERAS)
def test_the_band_spans_what_a_camera_adds(camera):
    cloud = trapped(*CLASSICAL, (161,))
    share, rng = cloud.density / cloud.density.max(), np.random.default_rng(0)
    seen = replace(cloud, density=gases.CAMERAS[camera](share, cloud.axes[0], rng))
    result = fitted(CLASSICAL[0], cloud, seen.measured(0.005, 0))
    assert scored(result, cloud)[1] > 0.8
    assert "A plainer trap with" in " ".join([result.message, *result.warnings])


def test_a_fermi_gas_stated_as_classical():
    cloud = trapped(*FERMI, (161,))
    result = fitted(replace(FERMI[0], kind="classical"), cloud, cloud.measured(0.01, 0))
    assert scored(result, cloud)[1] > 0.9
    assert "`regime=fermi`" in " ".join([result.message, *result.warnings])


def test_a_bose_gas_in_few_transverse_levels_is_not_ok():
    gas, cloud = replace(BOSE[0], transverse=5000, atoms=300), trapped(*CLASSICAL, (101,))
    assert "transverse_levels" in failed(fitted(gas, cloud, cloud.density / cloud.density.max()))


@pytest.mark.parametrize(
    ("case", "errors", "pixel", "expected"),
    [
        (CLASSICAL, {"temperature_error": "20nK"}, None, 0.05),
        (CLASSICAL, {}, "3%", 0.03),
        # At T = 0, ω² ∝ N^(2/5) over the cloud's length to the power 12/5.
        (FERMI, {"atoms_error": "10%"}, None, 0.02),
        (FERMI, {}, "3%", 0.036),
    ],
)
def test_stated_errors_reach_the_frequency(case, errors, pixel, expected):
    cloud = trapped(*case, (161,))
    model = hf.Particle(case[0].atom, regime=replace(regime(case[0]), **errors))
    data = hf.Density(cloud.axes, simulated(case[0], cloud).values, length_unit="um")
    result = hf.fit(model, data, pixel_size_error=pixel)
    assert result["trap_frequency"].error / 20 == pytest.approx(expected, rel=0.15)
    assert result.typical_error > 0.5 * expected * np.std(result.potential[result.reliable])
    listed = " ".join(result.assumptions)
    assert ("`pixel_size_error`" in listed) == (pixel is None)
    assert "jitter" in listed


def test_all_omissions_are_told_at_once():
    data = hf.Density(X, np.exp(-(X**2)), length_unit="um")
    with pytest.raises(hf.HamfitError) as refusal:
        hf.fit(hf.Particle(regime=hf.Bose(scattering_length=100)), data)
    for part in "`mass`", "`temperature`", "`atoms`", "`transverse_frequency`", "such as 100a0":
        assert part in str(refusal.value)


def test_quantities_as_people_type_them():
    data = hf.Density(10 * X, np.exp(-(X**2) / 4), length_unit="um")
    typed, plain = (
        hf.fit(hf.Particle(mass, regime=hf.Thermal(temperature)), data).potential
        for mass, temperature in (("Rb 87", "0,1uK"), ("Rb87", "100nK"))
    )
    assert typed == pytest.approx(plain)
    with pytest.raises(hf.HamfitError, match="not a valid energy"):
        hf.fit(hf.Particle("Rb87", regime=hf.Thermal("1,000nK")), data)


@pytest.mark.parametrize(("case", "stated"), [(FERMI, "classical"), (BOSE, "thomas-fermi")])
def test_a_departure_in_an_anharmonic_trap(case, stated):
    cloud = trapped(*case, (161,), seed=3)
    gas = replace(case[0], kind=stated, atoms=(cloud.condensed or 1) * case[0].atoms)
    result = fitted(gas, cloud, cloud.measured(0.01, 0))
    assert failed(result) == {"departure"} or scored(result, cloud)[1] > 0.8
    assert "A plainer trap with" in " ".join([result.message, *result.warnings])


def test_thermal_wings_in_a_double_well():
    gas, x = BOSE[0], np.linspace(-130, 130, 161)
    cloud = gas.cloud((x,), gas.harmonic(20, x) + 3500 * np.exp(-(x**2) / 300))
    pure = replace(gas, kind="thomas-fermi", atoms=cloud.condensed * gas.atoms)
    assert failed(fitted(pure, cloud, cloud.measured(0.01, 0))) == {"departure"}


def _with_thermal_atoms(n_thermal):
    """A fit of 80,000 condensed atoms at 170 nK, where equilibrium has 170,000 thermal ones."""
    gas = replace(BOSE[0], temperature=170e-9, atoms=8e4 + n_thermal)
    cloud = trapped(replace(gas, kind="thomas-fermi", atoms=8e4), 130, (161,))
    level, radii = cloud.potential[cloud.density > 0].max(), np.linspace(0, 25, 200)
    local = si.h * (level - cloud.potential[:, None] - gas.harmonic(150, radii))
    thermal = gas.in_volume(local)[0] @ radii
    mixed = 8e4 * cloud.density / cloud.density.sum() + n_thermal * thermal / thermal.sum()
    return fitted(gas, cloud, replace(cloud, density=mixed).measured(0.005, 0)), level


def test_a_bose_gas_with_fewer_thermal_atoms_than_in_equilibrium():
    result, level = _with_thermal_atoms(1.1e5)
    assert result["chemical_potential"].value == pytest.approx(level, rel=0.15)
    assert "times the thermal atoms" in " ".join(result.warnings)
    assert "thermal_atoms" in failed(_with_thermal_atoms(5e4)[0])


def test_a_harmonic_condensate_does_not_speak_for_its_wings():
    gas, x = BOSE[0], np.linspace(-120, 120, 161)
    cloud = gas.cloud((x,), gas.harmonic(20, x) * (1 + (x / 110) ** 2))
    fits = [fitted(gas, cloud, cloud.measured(0.02, seed)) for seed in range(2)]
    assert np.mean([scored(result, cloud)[1] for result in fits]) > 0.88


def test_a_quartic_trap_in_an_image():
    gas, x = CLASSICAL[0], np.linspace(-110, 110, 56)
    harmonic = gas.harmonic(20, np.hypot(*np.meshgrid(x, x)))
    cloud = gas.cloud((x, x), harmonic * (1 + harmonic / 25_000))
    assert scored(fitted(gas, cloud, cloud.measured(0.015, 0)), cloud)[1] > 0.85


def test_faint_wings_leave_a_condensates_chemical_potential_sharp():
    gas = replace(gases.PURE[0], transverse=1500, atoms=3e3)
    cloud = trapped(gas, 30, (121,))
    cloud = gases.condensate(gas, cloud.axes, cloud.potential)
    level = fitted(gas, cloud, cloud.measured(0.02, 0))["chemical_potential"]
    assert level.error < 0.08 * level.value


def test_a_departure_in_a_ring():
    x = np.linspace(-60, 60, 48)
    gas = Gas("fermi", "Li6", 30e-9, 3e5, 150)
    cloud = gas.cloud((x, x), 48 * (np.hypot(*np.meshgrid(x, x)) - 38) ** 2)
    result = fitted(replace(gas, kind="classical"), cloud, cloud.measured(0.01, 0))
    assert failed(result) == {"departure"}


def test_a_named_boson_is_never_taken_for_a_fermi_gas():
    cloud = trapped(*FERMI, (101,))
    data = hf.Density(cloud.axes, cloud.measured(0.01, 0), length_unit="um")
    for mass, is_named in (("Li7", False), ("7u", True)):
        result = hf.fit(hf.Particle(mass, regime=hf.Thermal("31nK")), data)
        assert ("Fermi" in " ".join([result.message, *result.warnings])) == is_named


def test_the_band_spans_a_thomas_fermi_simulation():
    cloud = trapped(*gases.PURE, (241,))
    ok, coverage, *_ = scored(fitted(gases.PURE[0], cloud, cloud.measured(0.005, 0)), cloud)
    assert ok
    assert coverage > 0.9
