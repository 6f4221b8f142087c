from dataclasses import replace

import numpy as np
import pytest

from hamfit.core.errors import HamfitError
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian, Term, heisenberg_chain
from hamfit.spins.solvers import exact, mps
from hamfit.spins.solvers.krylov import Lanczos
from hamfit.spins.solvers.mps import limits
from hamfit.spins.solvers.mps.convergence import Convergence
from tests.spins.brute_force import dot, lorentzian_map, spin_operators

WINDOW = Window(100, 2)
BIAS = np.linspace(0, 100, 101)
DISTANCES = {"J": 1, "J2": 2, "J3": 3}
HALF = [0.5]


def model(spins, ring=False, **strengths):
    """A number is scattered by 12% from site to site, and a list is repeated as it is."""
    n, random, terms, values = len(spins), np.random.default_rng(1), [], []
    for name, strength in strengths.items():
        if name in ("axial", "rhombic") or name.startswith("spin_"):
            places = [(i,) for i in range(n)]
        else:
            reach = DISTANCES.get(name, 1)
            places = [(i, (i + reach) % n) for i in range(n if ring else n - reach)]
        terms += [Term("exchange" if name in DISTANCES else name, sites) for sites in places]
        scatter = 1 if np.ndim(strength) else random.uniform(0.88, 1.12, len(places))
        values += list(np.resize(strength, len(places)) * scatter)
    return Hamiltonian(tuple(spins), tuple(terms), np.array(values, dtype=float))


def offsets(excitations):
    return (np.array([BIAS, -BIAS])[:, None] - excitations.energies[:, None]) / WINDOW.resolution


def didv(excitations, weights=None):
    steps = 1 + np.arctan(offsets(excitations)).sum(axis=0) / np.pi
    return (excitations.weights if weights is None else weights) @ steps


def jacobian(excitations):
    slopes = excitations.slopes()
    peaks = (1 / (1 + offsets(excitations) ** 2)).sum(axis=0) / (np.pi * WINDOW.resolution)
    return didv(excitations, slopes.weights) - slopes.shifts @ peaks


def map_error(found, reference):
    return np.abs((didv(found) - didv(reference)) / reference.weights.sum(axis=1)[:, None]).max()


def slope_error(found, reference):
    true = jacobian(reference)
    return np.linalg.norm(jacobian(found) - true) / np.linalg.norm(true)


def solve_exactly(hamiltonian, temperature=0.0):
    return exact.solve(hamiltonian, Window(100, 0.05, temperature))


MODELS = {
    "dimer": model(HALF * 2, J=38),
    "even": model(HALF * 14, J=38),
    "odd": model(HALF * 13, J=38),
    "spin 1, biquadratic": model([1] * 8, J=18, biquadratic=1.6),
    "spin 1, triplet ground state": model([1] * 7, J=18),
    "Majumdar-Ghosh point": model(HALF * 12, J=[38], J2=[19]),
    "third neighbours": model(HALF * 12, J=38, J2=8, J3=4),
    "ring": model(HALF * 10, ring=True, J=38),
    "mixed spins": model([0.5, 1, 2.5, 1.5, 0.5, 2], J=10),
    "ferromagnet": model(HALF * 10, J=-20),
    "weak link": model(HALF * 10, J=[38] * 4 + [0.05] + [38] * 4),
    "XXZ, Kramers doublet": model(HALF * 9, J=38, ising=-10),
    "magnetised": model(HALF * 10, J=10, spin_z=9),
    "saturated": model(HALF * 8, J=5, spin_z=20),
    "DM on a ring": model(HALF * 8, ring=True, J=38, dm_z=5),
    "no symmetry, complex": model(HALF * 8, J=38, dm_x=5, spin_z=1, spin_y=2),
    "D and E, Kramers doublet": model([1.5] * 5, J=8, axial=2, rhombic=1),
}


@pytest.mark.parametrize("name", MODELS)
def test_map_gap_and_slopes_agree_with_the_exact_solver(name):
    hamiltonian = MODELS[name]
    found, reference = mps.solve(hamiltonian, WINDOW), solve_exactly(hamiltonian)
    assert map_error(found, reference) < 0.005
    assert slope_error(found, reference) < 0.04
    assert found.gap == pytest.approx(reference.gap, abs=0.01)
    assert found.slopes().gap == pytest.approx(reference.slopes().gap, abs=0.01)

    spins = np.array(hamiltonian.spins)
    assert found.weights.sum(axis=1) == pytest.approx(spins * (spins + 1) / 3, rel=1e-3)
    elastic = reference.weights[:, np.abs(reference.energies) < 1e-4].sum(axis=1)
    assert found.weights[:, found.energies == 0].sum(axis=1) == pytest.approx(elastic, abs=2e-3)


def test_map_agrees_with_full_diagonalisation():
    spins, couplings = (0.5, 1.0, 0.5, 0.5, 1.5, 0.5), [30, 22, -15, 35, 12]
    s = spin_operators(spins)
    matrix = sum(value * dot(s[n], s[n + 1]) for n, value in enumerate(couplings))
    found = mps.solve(model(spins, J=couplings), WINDOW)
    assert didv(found) == pytest.approx(lorentzian_map(matrix, s, BIAS, 2), abs=2e-3)


def test_long_xx_chain_has_the_free_fermion_gap():
    found = mps.solve(model(HALF * 26, J=[38], ising=[-38]), WINDOW, tolerance=mps.ROUGH)
    assert found.gap == pytest.approx(38 * np.sin(np.pi / 54), abs=0.02)


def test_long_ferromagnet_has_the_magnon_gap():
    found = mps.solve(heisenberg_chain([-30] * 29, spin=1), WINDOW)
    assert found.gap == pytest.approx(60 * (1 - np.cos(np.pi / 30)), abs=1e-3)


def test_gap_of_a_long_chain_agrees_with_tenpy():
    pytest.importorskip("tenpy")
    from tenpy.algorithms import dmrg
    from tenpy.models.spins import SpinChain
    from tenpy.networks.mps import MPS

    chain = model(HALF * 24, J=38)
    exchange = dict.fromkeys(("Jx", "Jy", "Jz"), chain.coefficients)
    peer = SpinChain({"L": 24, "S": 0.5, "bc_MPS": "finite", "conserve": "Sz", **exchange})
    energies = []
    for middle in (["up", "down"], ["up", "up"]):
        sites = [[name] for name in ["up", "down"] * 6 + middle + ["up", "down"] * 5]
        state = MPS.from_lat_product_state(peer.lat, sites)
        options = {"trunc_params": {"chi_max": 32}, "max_E_err": 1e-6}
        energies.append(dmrg.run(state, peer, options)["E"])
    assert mps.solve(chain, WINDOW).gap == pytest.approx(energies[1] - energies[0], abs=2e-3)


def test_tolerance_sets_the_error():
    chain = model(HALF * 16, J=38)
    reference = solve_exactly(chain)
    rough, fine = (mps.solve(chain, WINDOW, tolerance=x) for x in (mps.ROUGH, 0.001))
    assert map_error(fine, reference) < 0.001 < map_error(rough, reference) < mps.ROUGH


@pytest.mark.parametrize(
    "hamiltonian",
    [
        model(HALF * 10, J=[16, 38]),
        model([1] * 8, J=10, biquadratic=1),
        model(HALF * 7, J=38, spin_z=[0.5]),
    ],
    ids=["free end spins", "Haldane edge spins", "doublet in a field"],
)
def test_low_levels_are_occupied(hamiltonian):
    found = mps.solve(hamiltonian, replace(WINDOW, temperature=4.5))
    reference = solve_exactly(hamiltonian, 4.5)
    assert map_error(found, reference) < 0.003 < map_error(solve_exactly(hamiltonian), reference)
    assert slope_error(found, reference) < 0.04


def test_warm_start_holds_the_size_and_follows_the_slopes(monkeypatch):
    chain, warm = model(HALF * 20, J=38), mps.WarmStart()
    first = mps.solve(chain, WINDOW, warm=warm)
    step = 0.1 * np.cos(np.arange(19))
    monkeypatch.delattr(Convergence, "run")
    ahead, behind = (
        mps.solve(heisenberg_chain(chain.coefficients + x), WINDOW, warm=warm)
        for x in (step, -step)
    )
    assert first.solver == ahead.solver == behind.solver
    predicted = np.tensordot(2 * step, jacobian(first), 1)
    assert np.linalg.norm(didv(ahead) - didv(behind) - predicted) < 0.1 * np.linalg.norm(predicted)


def test_warm_start_enlarges_the_state_when_the_couplings_need_it():
    warm, uniform = mps.WarmStart(), model(HALF * 24, J=[38])
    dimerised = mps.solve(model(HALF * 24, J=[38, 28]), WINDOW, warm=warm)
    assert mps.solve(uniform, WINDOW, warm=warm).solver == mps.solve(uniform, WINDOW).solver
    assert mps.solve(uniform, WINDOW, warm=warm).solver != dimerised.solver


def test_slopes_hardly_need_the_coordinates_that_long_chains_leave_out(monkeypatch):
    found = mps.solve(model(HALF * 24, J=38), WINDOW)
    whole = jacobian(found)
    monkeypatch.setattr("hamfit.spins.solvers.mps.slopes._MANY_LEVELS", 0)
    assert 0 < np.linalg.norm(jacobian(found) - whole) < 0.01 * np.linalg.norm(whole)


def test_a_lanczos_basis_that_is_carried_further_has_no_ghosts():
    levels = np.append([-30, -20], np.linspace(0, 10, 3000)).astype(np.float32)
    start = np.random.default_rng(0).normal(size=(len(levels), 3)).astype(np.float32)
    lanczos = Lanczos(lambda block: levels[:, None] * block, start, 40)
    lanczos.advance(9)
    lanczos.advance(40)
    energies, _, amplitudes = lanczos.ritz()
    assert energies[:3] == pytest.approx([-30, -20, 0], abs=0.01)
    assert np.cos(energies) @ amplitudes**2 == pytest.approx(np.cos(levels) @ start**2, abs=0.1)


def test_warm_start_notices_that_the_magnetisation_changed():
    warm = mps.WarmStart()
    mps.solve(model(HALF * 8, J=[10], spin_z=[3]), WINDOW, warm=warm)
    beyond = model(HALF * 8, J=[10], spin_z=[5])
    assert map_error(mps.solve(beyond, WINDOW, warm=warm), solve_exactly(beyond)) < 0.005


def test_results_repeat():
    first, second = (mps.solve(MODELS["third neighbours"], WINDOW) for _ in range(2))
    assert np.array_equal(first.weights, second.weights)


ALL_TO_ALL = tuple(Term("exchange", (i, j)) for j in range(30) for i in range(j))


@pytest.mark.parametrize(
    ("hamiltonian", "window", "words"),
    [
        (heisenberg_chain([38] * 100), WINDOW, "100 sites, and this model has 101"),
        (heisenberg_chain([38] * 30), Window(100, 0.01), "at least 0.05 meV"),
        (Hamiltonian((0.5,) * 30, ALL_TO_ALL, np.ones(435)), WINDOW, "coupled ones are close"),
        (model((2.5,) * 100, J=3, rhombic=1), WINDOW, "about 34 such sites"),
    ],
)
def test_refusal_says_what_would_fit(hamiltonian, window, words):
    assert words in mps.refusal(hamiltonian, window)
    with pytest.raises(HamfitError, match=words):
        mps.solve(hamiltonian, window)


def test_unconverged_map_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "_MAX_BASIS_BYTES", 2e6)
    with pytest.raises(HamfitError, match="still changed by"):
        mps.solve(model(HALF * 24, J=38), WINDOW)


def test_ground_states_with_different_maps_are_refused():
    with pytest.raises(HamfitError, match="several ground states"):
        mps.solve(model(HALF * 9, ring=True, J=[38]), WINDOW)


def test_hot_chain_is_refused():
    with pytest.raises(HamfitError, match="At 20 K"):
        mps.solve(model(HALF * 9, J=3), replace(WINDOW, temperature=20))


def test_a_recheck_enlarges_a_held_size_that_no_longer_serves():
    warm, sharper = mps.WarmStart(), replace(WINDOW, resolution=1.7)
    held = mps.solve(model(HALF * 20, J=[38, 32]), replace(WINDOW, resolution=2.1), warm=warm)
    uniform = model(HALF * 20, J=[38, 37])
    assert mps.solve(uniform, sharper, warm=warm).solver == held.solver
    warm.recheck()
    assert mps.solve(uniform, sharper, warm=warm).solver != held.solver
