import json
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import expm

import hamfit as hf
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.excitations import Window
from hamfit.spins.solvers.choice import Solver
from hamfit.spins.solvers.propagation import states_of
from hamfit.spins.states import States
from tests.spins.brute_force import dot, spin_operators

BONDS = [30.0, 41, 35, 38, 33, 44, 36, 39]
MODELS = {
    "even": {"n_sites": 8},
    "odd": {"n_sites": 7},
    "spins 1": {"n_sites": 5, "spin": 1, "beta": 0.09},
    "mixed spins": {"n_sites": 4, "spin": [0.5, 1.5, 1, 0.5]},
    "easy axis": {"n_sites": 4, "spin": 1, "D": -6},
    "Kramers doublet": {"n_sites": 3, "spin": 1.5, "D": 4},
    "magnetised": {"n_sites": 6, "field": 200},
    "no symmetry": {"n_sites": 4, "spin": 1, "E": 3, "field": (40, 90, 20)},
}


def dense(model):
    """Energies, each state's weights, and the ground state's properties."""
    s, n = spin_operators(model.spins), model.n_sites
    matrix = 0j
    for a, j in enumerate(model.J):
        exchange = dot(s[a], s[a + 1])
        matrix = matrix + j * (exchange + model.beta * exchange @ exchange)
    for x, y, z in s:
        matrix += model.D * z @ z + model.E * (x @ x - y @ y)
        matrix += 2 * BOHR_MAGNETON * np.tensordot(model.field_vector, [x, y, z], 1)
    energies, states = np.linalg.eigh(matrix)
    ground = states[:, energies < energies[0] + 1e-8]
    probed = np.array(s) @ ground / np.sqrt(ground.shape[1])
    weights = (np.abs(states.conj().T @ probed) ** 2).sum(axis=(1, 3)) / 3
    psi = ground @ np.linalg.eigh(ground.conj().T @ sum(x[2] for x in s) @ ground)[1][:, -1]
    sizes = np.cumprod([round(2 * spin + 1) for spin in model.spins])[:-1]
    schmidt = [np.linalg.svd(psi.reshape(size, -1))[1] ** 2 + 1e-30 for size in sizes]
    found = {
        "spin_correlations": np.einsum("iafg,jafg->ij", probed.conj(), probed).real,
        "moments": (np.array(s) @ psi @ psi.conj()).real,
        "entanglement": np.array([-p @ np.log(p) for p in schmidt]),
    }
    bonds = np.diag(found["spin_correlations"], 1)
    found["dimerisation"] = bonds[1::2].mean() - bonds[::2].mean()
    if set(model.spins) == {1}:
        first, last = (1, 3) if n == 5 else (0, 3)
        string = [expm(1j * np.pi * x[2]) for x in s[first + 1 : last]]
        operator = reduce(np.matmul, [s[first][2], *string, s[last][2]])
        found["string_order"] = -(psi.conj() @ operator @ psi).real
    return energies - energies[0], weights, found


@pytest.mark.parametrize("solver", ["exact", "mps"])
@pytest.mark.parametrize("name", MODELS)
def test_states_and_their_errors_agree_with_full_diagonalisation(name, solver):
    count = MODELS[name]["n_sites"] - 1
    model = hf.Chain(J=BONDS[:count], **MODELS[name])
    step = np.random.default_rng(0).normal(size=count)
    labels = [f"J {n + 1}-{n + 2}" for n in range(count)]
    chosen = Solver(model.hamiltonian(), Window(1, 1), solver, 0)
    found = states_of(model, labels, np.outer(step, step), solver=chosen)
    (energies, weights, truth), (moved_energies, _, moved) = (
        dense(model.replace(J=model.J + h * step)) for h in (0, 1e-4)
    )
    close = 1e-5 if solver == "exact" else 2e-3
    for key, value in truth.items():
        error = np.abs(moved[key] - value) / 1e-4
        assert getattr(found, key).value == pytest.approx(value, abs=close), key
        assert getattr(found, key).error == pytest.approx(error, abs=0.05 * error.max() + 1e-5), key

    assert len(found.levels) >= 3
    for level in found.levels:
        members = np.abs(energies - level.energy_mev) < 10 * close
        assert level.degeneracy == members.sum()
        assert level.weights == pytest.approx(weights[:, members].sum(axis=1), abs=close)
        error = np.abs(moved_energies - energies)[members].mean() / 1e-4
        assert level.error_mev == pytest.approx(error, abs=0.02)
        if level.total_spin is not None:
            assert level.degeneracy == 2 * level.total_spin + 1
    below = energies < found.levels[-1].energy_mev - 0.1
    for energy in energies[below & (found.has_dark_levels | (weights.max(axis=0) > 1e-3))]:
        assert min(abs(energy - x.energy_mev) for x in found.levels) < 10 * close


def test_a_uniform_odd_ring_mixes_both_senses_of_rotation():
    triangle, pentagon = (states_of(hf.Chain(n, 38, ring=True)) for n in (3, 5))
    assert pentagon.moments.value == pytest.approx(np.tile([0, 0, 0.1], (5, 1)), abs=1e-6)
    # One spin is down: a site holds it a third of the time, and the other two 1/3, 1/6 and 1/2.
    shares = [np.array([1, 2]) / 3, np.array([2, 1, 3]) / 6]
    assert triangle.entanglement.value == pytest.approx([-p @ np.log(p) for p in shares])


def test_an_atom_lists_every_level_with_its_sz():
    levels = states_of(hf.Chain(1, spin=2, D=-1.5), ["D"], np.array([[0.01]])).levels
    listed = [(x.energy_mev, x.error_mev, x.degeneracy, x.sz) for x in levels]
    assert np.allclose(listed, [(0, 0, 2, 2), (4.5, 0.3, 2, 1), (6, 0.4, 1, 0)])


def test_the_valence_bond_solid_has_its_string_order_and_entanglement():
    found = states_of(hf.Chain(18, 18, spin=1, beta=1 / 3 - 1e-3))
    assert found.string_order.value == pytest.approx(4 / 9, abs=2e-3)
    assert found.spin_correlations.value[8, 9:11] == pytest.approx([-4 / 3, 4 / 9], abs=2e-3)


def test_labels_of_alternating_bonds_fill_every_other_bond():
    model, covariance = hf.Chain(8, [23.0, 38] * 3 + [23]), np.diag([1.0, 0])
    found = states_of(model, ["J 1-2, 3-4, …", "J 2-3, 4-5, …"], covariance)
    moved = states_of(model.replace(J=[23.001, 38] * 3 + [23.001]))
    slope = (moved.levels[1].energy_mev - found.levels[1].energy_mev) / 0.001
    assert found.levels[1].error_mev == pytest.approx(slope, rel=1e-3)


def test_a_result_of_format_1_gives_its_gap_again_and_the_states_survive_json():
    result = hf.load(Path(__file__).parents[1] / "api" / "format_1" / "spin_fit.json")
    found = states_of(result.model, result.labels, result.covariance)
    assert found.levels[1].energy_mev == pytest.approx(result["gap"].value, rel=1e-4)
    assert found.levels[1].error_mev == pytest.approx(result["gap"].error, rel=1e-2)
    again = States.from_dict(json.loads(json.dumps(found.to_dict(), allow_nan=False)))
    assert again.to_dict() == found.to_dict()
    table = again.tables()["ground_state"]
    assert table["value"][0] == found.spin_correlations.value[0, 1]
    assert (table["first_site"][0], table["second_site"][0]) == (1, 2)


def test_a_free_spin_one_half_is_one_doublet():
    (level,) = states_of(hf.Chain(1, spin=0.5)).levels
    assert (level.degeneracy, level.total_spin) == (2, 0.5)
