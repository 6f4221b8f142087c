import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import hamfit as hf
from benchmarks.lab_systems import gaussian_atom
from benchmarks.potentials_systems import (
    atom,
    atom_between_walls,
    hookes_atom,
    noisy,
    radial_hartree,
)
from benchmarks.potentials_traps import score
from hamfit import Electrons
from hamfit.particles.electrons.functionals import gradient_corrections, local_exchange


def invert(r, density, electrons):
    return hf.fit(hf.Particle(regime=electrons), hf.Density(r, density, radial=True))


def test_hookes_atom_with_its_constant():
    r, density, xc = hookes_atom()
    result = invert(r, density, Electrons(2, external=(r, r**2 / 8)))
    assert result.status == "ok"
    assert result.xc_potential[r < 5] == pytest.approx(xc[r < 5], abs=0.005)
    exact = invert(r, density, Electrons(2, external=lambda r: r**2 / 8, ionisation_energy=-1.25))
    assert exact.xc_potential[r < 5] == pytest.approx(xc[r < 5], abs=1e-4)


def test_noisy_hookes_atom():
    r, density, xc = hookes_atom()
    result = invert(r, noisy(density, 1e-3), Electrons(2, external=lambda r: r**2 / 8))
    rmse, coverage, _ = score(result.xc_potential, result.xc_error, xc, r**2 * density)
    assert rmse < 0.03
    assert coverage > 0.85


@pytest.mark.parametrize(("charge", "limit"), [(4, 0.01), (10, 0.05)])
def test_atoms(charge, limit):
    r, density, xc = atom(charge)
    result = invert(r, density, Electrons(charge, nuclear_charge=charge))
    assert result.status == "ok"
    assert score(result.xc_potential, result.xc_error, xc, r**2 * density)[0] < limit
    # The constant too: these atoms' exchange is local, and so has no 1/r tail.
    assert abs(np.average(result.xc_potential - xc, weights=r**2 * density)) < 0.005


@pytest.mark.parametrize(
    ("charge", "r", "limit"),
    [
        (10, 0.01 * np.arange(1, 1501), 0.02),
        (10, np.geomspace(1e-5, 25, 1500), 0.02),
        (4, 0.005 * np.arange(1, 3001), 0.005),
        (4, 0.02 * np.arange(1, 751), 0.005),
    ],
)
def test_a_solvers_grid_is_not_taken_for_potential(charge, r, limit):
    r, density, xc = atom_between_walls(charge, r)
    result = invert(r, density, Electrons(charge, nuclear_charge=charge))
    rmse, coverage, _ = score(result.xc_potential, result.xc_error, xc, r**2 * density)
    assert (result.status, result.method) == ("ok", "likelihood")
    assert rmse < limit
    assert coverage > 0.85


def test_the_charge_is_checked_for_one_orbital():
    r = np.linspace(0, 12, 241)
    hydrogen = np.exp(-2 * r) / np.pi
    assert invert(r, hydrogen, Electrons(1, nuclear_charge=1)).status == "ok"
    wrong = invert(r, hydrogen, Electrons(1, nuclear_charge=2))
    assert wrong.status == "unreliable"
    assert "charge of 1.00, not 2" in wrong.message


@pytest.mark.parametrize(
    ("functional", "miss", "error"), [("local exchange", 0.01, 0.04), ("with a bump", 0.4, 0.15)]
)
def test_neon_in_a_gaussian_basis(functional, miss, error):
    """A bump is also what a contracted basis leaves, so the band holds it and the value leans."""
    r, density, xc = gaussian_atom(10, functional)
    result = invert(r, density, Electrons(10, nuclear_charge=10))
    assert result.status == "ok"
    assert np.abs(result.xc_potential - xc)[(r > 0.05) & (r < 3)].max() < miss
    assert result.typical_error < error
    weight = r**2 * density * result.reliable
    assert score(result.xc_potential, result.xc_error, xc, weight)[1] > 0.9


def test_a_gaussian_basis_shows_on_a_grid_that_misses_the_nucleus(tmp_path):
    r, density, _ = gaussian_atom(4, n_functions=11, ratio=3.2)
    even = np.linspace(0.02, 8, 400)
    values = np.exp(CubicSpline(r, np.log(density))(even))
    result = invert(even, values, Electrons(4, nuclear_charge=4))
    assert hf.load(hf.save(result, tmp_path / "beryllium")).method == "basis set"
    wrong = invert(even, values, Electrons(4, nuclear_charge=5))
    assert "basis_set" in [check.code for check in wrong.checks if not check.passed]


@pytest.mark.parametrize("on_a_cube", [False, True])
def test_one_orbitals_band_holds_the_basis_sets_error(on_a_cube):
    r, density, xc = gaussian_atom(2, n_functions=6, ratio=3.6)
    screening = CubicSpline(r, radial_hartree(r, density) + xc)
    x = np.linspace(-3, 3, 40) if on_a_cube else np.linspace(0.02, 6, 300)
    radii = np.linalg.norm(np.meshgrid(x, x, x), axis=0) if on_a_cube else x
    values = np.exp(CubicSpline(r, np.log(density))(radii))
    data = hf.Density((x, x, x), values) if on_a_cube else hf.Density(x, values, radial=True)
    result = hf.fit(hf.Particle(), data)
    weight = values * result.reliable * (1 if on_a_cube else x**2)
    rmse, coverage, bar = score(
        result.potential, result.error, screening(radii) - 2 / radii, weight
    )
    assert coverage > 0.85
    assert bar < 3 * rmse


def test_a_radial_distribution_is_not_taken_for_a_density():
    r = np.linspace(0, 12, 241)
    result = invert(r, 4 * r**2 * np.exp(-2 * r), Electrons(1, nuclear_charge=1))
    assert result.status == "ok"
    assert result["highest_level"].value == pytest.approx(-0.5, abs=1e-3)
    assert "4πr²ρ" in result.warnings[0]
    with pytest.raises(hf.HamfitError, match="4πr²ρ, or ρ of a p state"):
        invert(r, r**2 * np.exp(-2 * r), None)
    assert not invert(r, r**2 * np.exp(-2 * r) / (3 * np.pi), None).warnings


def test_neon_from_pyscf(shared_data):
    data = hf.read_density(shared_data.parent / "cases" / "clouds" / "neon-gaussian-basis.csv")
    result = hf.fit(hf.Particle(regime=Electrons(10, nuclear_charge=10)), data)
    # Local exchange, and Gunnarsson and Lundqvist's correlation.
    radius = (3 / (4 * np.pi * data.values + 1e-30)) ** (1 / 3)
    xc = -0.6109 / radius - 0.0333 * np.log1p(11.4 / radius)
    assert np.abs(result.xc_potential - xc)[(data.x > 0.05) & (data.x < 3)].max() < 0.05


def test_a_molecule_is_sent_to_other_tools():
    x = np.linspace(-3, 3, 9)
    with pytest.raises(hf.HamfitError, match="KS-pies or n2v"):
        hf.fit(hf.Particle(regime=Electrons(10)), hf.Density((x, x, x), np.ones((9, 9, 9))))


def test_the_count_is_checked():
    r, density, _ = hookes_atom()
    with pytest.raises(hf.HamfitError, match="integrates to 2 electrons, not the 4"):
        invert(r, density, Electrons(4))


@pytest.fixture
def ions(shared_data):
    folder = shared_data / "densities" / "ions-1d"
    return {path.stem: np.load(path) for path in folder.glob("*.npy")}


def test_one_electron_ions(ions):
    for density, external in zip(ions["densities"][:4], ions["external_potentials"], strict=False):
        result = hf.fit(hf.Particle(), hf.Density(ions["grids"], density))
        assert result.status == "ok"
        rmse, coverage, _ = score(result.potential, result.error, external, density)
        assert rmse < 0.01
        assert coverage > 0.85


def test_ions_of_several_electrons(ions):
    def fitted(index):
        count, (charge,) = ions["num_electrons"][index], ions["nuclear_charges"][index]
        regime = Electrons(count, nuclear_charge=charge, interaction="exponential")
        return hf.fit(
            hf.Particle(regime=regime), hf.Density(ions["grids"], ions["densities"][index])
        )

    # The highest Kohn-Sham level is minus the ionisation energy.
    removal = ions["total_energies"][4] - ions["total_energies"][1]
    assert fitted(4)["highest_level"].value == pytest.approx(removal, abs=0.005)
    beryllium = fitted(9)
    rebuilt = 2 * (beryllium.model.solve(2).states ** 2).sum(axis=0)
    assert beryllium.status == "ok"
    assert rebuilt == pytest.approx(ions["densities"][9], abs=0.005)


def test_pbes_exchange_potential_gives_hydrogens_energy():
    r = np.geomspace(1e-4, 25, 4000)
    density, shells = np.exp(-2 * r) / np.pi, 4 * np.pi * r**2
    # Levy and Perdew's virial. A polarised density has half the exchange of twice itself.
    doubled = gradient_corrections(r, 2 * density)[0] + local_exchange(2 * density)
    assert np.trapezoid(shells * doubled * (3 - 2 * r) * density, r) == pytest.approx(-0.3059, 1e-3)
