from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import diags_array

import hamfit as hf
from hamfit.spins.constants import BOHR_MAGNETON, BOLTZMANN
from hamfit.spins.excitations import Window
from hamfit.spins.solvers import exact
from hamfit.spins.solvers.krylov import lowest_levels
from tests.spins.brute_force import dot, lorentzian_map, spin_operators

BIAS = np.linspace(0, 100, 60)
WINDOW = Window(100, 2)


def steps(energies, derivative=False):
    x = (np.array([BIAS, -BIAS])[:, None] - energies[:, None]) / 2
    if derivative:
        return -(1 / (1 + x**2)).sum(axis=0) / (2 * np.pi)
    return 1 + np.arctan(x).sum(axis=0) / np.pi


def solved_map(hamiltonian, temperature=0.0):
    found = exact.solve(hamiltonian, Window(100, 0.2, temperature))
    return found.weights @ steps(found.energies)


def levels(model):
    found = exact.solve(model.hamiltonian(), WINDOW)
    visible = (found.weights.max(axis=0) > 1e-9) & (found.energies > 1e-6)
    return np.unique(found.energies[visible].round(6))


@pytest.mark.parametrize(
    ("n_sites", "gap"), [(2, 38), (4, 25.04), (6, 18.68), (8, 14.92), (10, 12.44), (12, 10.68)]
)
def test_gap_of_uniform_chains(n_sites, gap):
    found = exact.solve(hf.Chain(n_sites, 38).hamiltonian(), WINDOW)
    assert found.gap == pytest.approx(gap, abs=0.006)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (hf.Chain(4, [23, 38, 23]), [10.57, 40.28]),
        (hf.Chain(1, spin=2, D=-1.55, E=0.31), [0.181, 3.901, 5.761]),
        (hf.Chain(3, 6.2, spin=2.5), [15.5, 21.7]),
    ],
)
def test_lowest_steps(model, expected):
    assert levels(model)[: len(expected)] == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(
    ("model", "lower", "hidden"),
    [
        (hf.Chain(4, [23, 38, 23]), 10.57, 42.57),
        (hf.Chain(2, 18, spin=1, beta=0.09), 13.14, 49.14),
        (hf.Chain(1, spin=2, D=-1.55, E=0.31), 0.181, 6.561),
    ],
)
def test_levels_hidden_from_the_ground_state_are_reached_from_a_warm_one(model, lower, hidden):
    found = exact.solve(model.hamiltonian(), Window(100, 2, temperature=100))
    visible = found.energies[found.weights.max(axis=0) > 1e-4]
    assert np.abs(visible - (hidden - lower)).min() < 0.011


@given(st.lists(st.floats(2, 60) | st.floats(-40, -5), min_size=1, max_size=6))
def test_chains_match_full_diagonalisation(couplings):
    s = spin_operators([0.5] * (len(couplings) + 1))
    matrix = sum(j * dot(s[n], s[n + 1]) for n, j in enumerate(couplings))
    model = hf.Chain(len(s), couplings)
    expected = lorentzian_map(matrix, s, BIAS, 2)
    assert solved_map(model.hamiltonian()) == pytest.approx(expected, abs=1e-6)


def test_lanczos_matches_full_diagonalisation_at_ten_sites():
    couplings = np.random.default_rng(0).uniform(25, 45, 9)
    s = spin_operators([0.5] * 10)
    matrix = sum(j * dot(s[n], s[n + 1]).real for n, j in enumerate(couplings))
    found = hf.simulate(hf.Chain(10, couplings), hf.STM(BIAS, width=4))
    assert found.didv == pytest.approx(lorentzian_map(matrix, s, BIAS, 4), abs=2.5e-4)


@pytest.mark.parametrize("temperature", [0, 40])
@pytest.mark.parametrize(
    "terms",
    [
        {},
        {"J2": 9, "ring": True},
        {"J3": -4, "spin": [0.5, 1, 0.5, 1.5], "beta": 0.1},
        {"delta": 0.6, "DMz": 3, "spin": [1, 0.5, 0.5, 0.5], "D": -2},
        {"field": 30, "g": 2.3},
        {"spin": [1, 0.5, 1, 0.5], "E": 1.5, "DMx": 2, "DMy": -1, "field": (5, 9, 2)},
    ],
)
def test_every_term_and_its_slopes(terms, temperature):
    model = hf.Chain(4, [20, 13, 17, 11][: 3 + terms.get("ring", 0)], **terms)
    s, matrix = spin_operators(model.spins), 0
    for (a, b), j in zip(np.array(model.bonds) - 1, model.J, strict=True):
        exchange = dot(s[a], s[b])
        matrix += j * (exchange + (model.delta - 1) * s[a][2] @ s[b][2]) + 0j
        matrix += j * model.beta * exchange @ exchange
        for k, dm in enumerate([model.DMx, model.DMy, model.DMz]):
            matrix += dm * (s[a][k - 2] @ s[b][k - 1] - s[a][k - 1] @ s[b][k - 2])
    matrix += model.J2 * (dot(s[0], s[2]) + dot(s[1], s[3])) + model.J3 * dot(s[0], s[3])
    for x, y, z in s:
        matrix += model.D * z @ z + model.E * (x @ x - y @ y)
        matrix += model.g * BOHR_MAGNETON * np.tensordot(model.field_vector, [x, y, z], 1)
    expected = lorentzian_map(matrix, s, BIAS, 2, BOLTZMANN * temperature)
    assert solved_map(model.hamiltonian(), temperature) == pytest.approx(expected, abs=1e-3)
    assert_slopes_match_differences(model.hamiltonian(), temperature)


@pytest.mark.parametrize("n_sites", [7, 11, 12, 14])
def test_slopes_of_long_chains(n_sites):
    couplings = np.random.default_rng(n_sites).uniform(30, 45, n_sites - 1)
    assert_slopes_match_differences(hf.Chain(n_sites, couplings).hamiltonian(), 0)


def assert_slopes_match_differences(hamiltonian, temperature):
    window = Window(100, 0.2, temperature)
    found = exact.solve(hamiltonian, window)
    slopes = found.slopes()
    jacobian = slopes.weights @ steps(found.energies) + slopes.shifts @ steps(found.energies, True)
    direction = np.random.default_rng(1).normal(size=len(hamiltonian.terms))
    up, down = (
        replace(hamiltonian, coefficients=hamiltonian.coefficients + h * direction)
        for h in (1e-4, -1e-4)
    )
    difference = (solved_map(up, temperature) - solved_map(down, temperature)) / 2e-4
    predicted = np.tensordot(direction, jacobian, 1)
    assert predicted == pytest.approx(difference, abs=0.01 * np.abs(difference).max())
    if hamiltonian.n_sites > 4:
        moved = (exact.solve(up, window).gap - exact.solve(down, window).gap) / 2e-4
        assert direction @ slopes.gap == pytest.approx(moved, abs=1e-4)


def test_a_model_too_large_is_refused_with_its_size():
    with pytest.raises(hf.HamfitError, match=r"states for these 30 sites.*22 spins"):
        hf.simulate(hf.Chain(30, 38), hf.STM(BIAS), solver="exact")


def heisenberg_matrix(s, couplings, beta=0.0):
    bonds = [dot(s[n], s[n + 1]).real for n in range(len(couplings))]
    return sum(j * (x + beta * x @ x) for j, x in zip(couplings, bonds, strict=True))


@pytest.mark.parametrize(
    ("spin", "couplings", "beta"),
    [(1, [18, 15, 20, 17], 0.09), (1, [9, -12, 7], 0.6), (1.5, [6, 8, 7], 0), (2.5, [6, 5], 0.02)],
)
def test_larger_spins_in_the_basis_of_total_spin(spin, couplings, beta):
    s = spin_operators([spin] * (len(couplings) + 1))
    expected = lorentzian_map(heisenberg_matrix(s, couplings, beta), s, BIAS, 2, BOLTZMANN * 20)
    hamiltonian = hf.Chain(len(s), couplings, spin=spin, beta=beta).hamiltonian()
    assert solved_map(hamiltonian, 20) == pytest.approx(expected, abs=2e-3)
    assert_slopes_match_differences(hamiltonian, 20)


def test_slopes_along_a_few_directions_are_those_of_the_terms_combined():
    found = exact.solve(hf.Chain(7, 18, spin=1, beta=0.09).hamiltonian(), Window(100, 2, 4.5))
    directions = np.random.default_rng(0).normal(size=(2, 12))
    direct, combined = found.slopes(directions), found.slopes().along(directions)
    assert direct.weights @ steps(found.energies) == pytest.approx(
        combined.weights @ steps(found.energies), abs=1e-5
    )
    assert direct.gap == pytest.approx(combined.gap)


@pytest.mark.parametrize("coupling", [0.0, 1e-9])
def test_uncoupled_atoms_with_their_many_equal_levels_each_show_their_own_step(coupling):
    hamiltonian = hf.Chain(5, 1, spin=2.5, D=-2).hamiltonian()
    coefficients = np.where(hamiltonian.coefficients > 0, coupling, -2)
    alone = solved_map(hf.Chain(1, spin=2.5, D=-2).hamiltonian(), 0.6)
    found = solved_map(replace(hamiltonian, coefficients=coefficients), 0.6)
    assert found == pytest.approx(np.repeat(alone, 5, axis=0), abs=1e-5)


def test_lanczos_finds_every_member_of_a_degenerate_level():
    energies = np.concatenate([[-3.0] * 5, [-2.9], np.linspace(0, 10, 2000)])
    found, vectors = lowest_levels(diags_array(energies, format="csr"), 0.5, np.inf, 100)
    assert found == pytest.approx(energies[:6])
    assert np.linalg.norm(vectors[:6], axis=0) == pytest.approx(1)


def test_eigenstates_obey_the_algebra_of_spins():
    found = exact.eigenstates(hf.Chain(1, spin=2, D=-1.55, E=0.31).hamiltonian())
    assert found.energies == pytest.approx([0, 0.181, 3.901, 5.761, 6.561], abs=1e-3)
    x, y, z = found.spins[0]
    assert x @ y - y @ x == pytest.approx(1j * z)
    matrix = -1.55 * z @ z + 0.31 * (x @ x - y @ y)
    assert matrix - matrix[0, 0] * np.eye(5) == pytest.approx(np.diag(found.energies))
