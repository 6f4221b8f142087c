"""Merged transitions, segments of warm chains, and the linear model between a fit's solutions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.linalg import eigsh

import hamfit as hf
from hamfit.core import progress
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers import exact, mps
from hamfit.spins.solvers.choice import FitSolver, Solver
from hamfit.spins.solvers.exact.levels import Blocks
from hamfit.spins.solvers.exact.solver import basis_for
from hamfit.spins.solvers.merging import grid_for

WINDOW = Window(100, 2)
BONDS = np.random.default_rng(0).uniform(30, 45, 23)
SCATTER = np.cos(np.arange(23) ** 2)


def curves(energies, weights, shifts=0.0, window=WINDOW):
    """In full steps of a spin 1/2."""
    bias = np.linspace(0, window.max_energy, 150)
    x = (np.array([bias, -bias])[:, None] - energies[:, None]) / window.resolution
    peaks = (1 / (1 + x**2)).sum(axis=0) / (np.pi * window.resolution)
    return 4 * (weights @ (1 + np.arctan(x).sum(axis=0) / np.pi) - (shifts + 0 * weights) @ peaks)


def spectra(found, window=WINDOW):
    return curves(found.energies, found.weights, window=window)


def slope_error(found, true, along, window=WINDOW):
    ours, theirs = (
        curves(x.energies, slopes.weights, slopes.shifts, window)
        for x in (found, true)
        for slopes in [x.slopes(along)]
    )
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.fixture
def solutions(monkeypatch):
    calls, solve = [], Solver._solve
    monkeypatch.setattr(
        Solver, "_solve", lambda *given, **named: calls.append(1) or solve(*given, **named)
    )
    return calls


def test_a_lone_transition_anywhere_keeps_its_step_on_the_grid():
    energies, grid = np.append(np.linspace(-30, 150, 499), 900), grid_for(WINDOW)
    quarter = np.eye(500) / 4
    merged = grid.shares(energies).of_weights(quarter)
    assert np.abs(curves(grid.nodes, merged) - curves(energies, quarter)).max() < 5e-4


def test_a_warm_ring_is_merged_without_changing_its_map_or_slopes(monkeypatch):
    ring, window = hf.Chain(9, BONDS[:9], ring=True).hamiltonian(), Window(100, 10, 150)
    monkeypatch.setattr("hamfit.spins.solvers.exact.solver._MANY", 0)
    merged = exact.solve(ring, window)
    monkeypatch.setattr("hamfit.spins.solvers.exact.solver._MANY", np.inf)
    apart = exact.solve(ring, window)
    assert len(merged.energies) < len(apart.energies) / 10
    assert spectra(merged, window) == pytest.approx(spectra(apart, window), abs=2e-4)
    assert slope_error(merged, apart, SCATTER[None, :9], window) < 0.002


@pytest.mark.parametrize(("sign", "terms"), [(1, {}), (-1, {}), (1, {"J2": 0.2})])
def test_segments_give_the_map_of_the_whole_warm_chain(sign, terms, monkeypatch):
    monkeypatch.setattr("hamfit.spins.solvers.choice._SEGMENT_STATES", (30, 30))
    chain = hf.Chain(10, sign * BONDS[:9] / 45, **terms).hamiltonian()
    window = Window(10, 1.3, 0.55 / BOLTZMANN)
    found, true = Solver(chain, window, "auto", 1e4)(chain, window), exact.solve(chain, window)
    assert "segments" in found.solver
    assert spectra(found, window) == pytest.approx(spectra(true, window), abs=2e-3)
    assert slope_error(found, true, SCATTER[None, : len(chain.terms)], window) < 0.04
    assert found.gap == pytest.approx(true.gap, rel=1e-3)


def test_a_chain_that_is_too_cold_for_segments_is_solved_whole():
    chain, window = heisenberg_chain([1.0] * 11), Window(10, 0.4, 0.16 / BOLTZMANN)
    assert Solver(chain, window, "auto", 1e4)(chain, window).solver == "exact"


def test_fourteen_sites_at_room_temperature_keep_the_sum_rule():
    found = hf.simulate(hf.Chain(14, 38), hf.STM([0, 900], temperature=300))
    assert found.didv[:, 1] == pytest.approx(0.25, abs=1e-3)


def test_small_moves_need_no_new_solution_and_stay_within_the_tolerance(solutions):
    chain = heisenberg_chain(BONDS[:13])
    solver = FitSolver(chain, "auto")
    solver(chain, WINDOW).slopes()
    near = heisenberg_chain(1.05 * BONDS[:13] + 0.4 * SCATTER[:13])
    found, true = solver(near, WINDOW), exact.solve(near, WINDOW)
    assert len(solutions) == 1
    assert spectra(found) == pytest.approx(spectra(true), abs=1.5e-3)
    assert found.gap == pytest.approx(true.gap, abs=0.01)
    assert slope_error(found, true, None) < 0.15

    far = heisenberg_chain(BONDS[:13] + 4 * SCATTER[:13])
    assert spectra(solver(far, WINDOW)) == pytest.approx(
        spectra(exact.solve(far, WINDOW)), abs=3e-4
    )


def test_a_common_factor_also_moves_the_populations(solutions):
    chain, window = hf.Chain(8, 18, spin=1).hamiltonian(), replace(WINDOW, temperature=12)
    solver, larger = (
        FitSolver(chain, "auto"),
        replace(chain, coefficients=1.04 * chain.coefficients),
    )
    solver(chain, window).slopes(np.ones((1, 7)))
    true = spectra(exact.solve(larger, window))
    assert spectra(solver(larger, window)) == pytest.approx(true, abs=1e-3)
    assert len(solutions) == 1


def test_a_recheck_turns_a_draft_into_a_converged_map():
    chain = heisenberg_chain(BONDS[:15])
    solver, true = FitSolver(chain, "mps"), spectra(exact.solve(chain, WINDOW))
    draft = solver(chain, WINDOW)
    assert solver.recheck()
    checked = solver(chain, WINDOW)
    assert checked.solver == mps.solve(chain, WINDOW).solver != draft.solver
    assert spectra(checked) == pytest.approx(true, abs=0.005)


def test_a_wider_model_takes_over_the_solution_and_adds_its_own_slopes():
    chain = heisenberg_chain(BONDS[:13])
    narrow = FitSolver(chain, "mps")
    before = narrow(chain, WINDOW)
    before.slopes()
    wide = hf.Chain(14, BONDS[:13], J2=1).hamiltonian()
    wide = replace(wide, coefficients=np.append(BONDS[:13], np.zeros(12)))
    found = FitSolver(wide, "mps", narrow)(wide, WINDOW)
    assert np.array_equal(found.weights, before.weights)
    second = np.append(np.zeros(13), np.ones(12))[None]
    assert slope_error(found, exact.solve(wide, WINDOW), second) < 0.05


def test_a_simulation_that_will_not_fit_the_memory_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(progress, "memory_limit", lambda: 4e8)
    with pytest.raises(hf.HamfitError, match=r"needs about .* [MG]B of memory.*`?temperature"):
        hf.simulate(hf.Chain(16, 38), hf.STM([0, 100], temperature=100))


def test_a_gapped_model_is_not_announced_as_long_work():
    stages, model = [], hf.Chain(6, 6, spin=2.5, D=-0.04)
    hf.simulate(model, hf.STM([0, 20], temperature=0.6), progress=lambda x, _: stages.append(x))
    assert not any(isinstance(x, progress.Forecast) for x in stages)


def test_dozens_of_occupied_levels_are_found_in_a_large_sector():
    chain = heisenberg_chain(BONDS[:15])
    blocks = Blocks(basis_for(chain.spins, chain.terms), chain.coefficients)
    energies, _ = blocks.lowest(2, reach=65)
    assert len(energies) > 20
    true = eigsh(blocks.matrix(2), len(energies) + 1, which="SA", return_eigenvectors=False)
    assert energies == pytest.approx(np.sort(true)[:-1], abs=1e-6)
    assert true.max() > energies[0] + 65


def test_a_fit_takes_a_warm_chains_slopes_from_a_rough_solution():
    chain, window = heisenberg_chain(BONDS[:13] / 38), Window(3, 0.3, 0.13 / BOLTZMANN)
    found, true = exact.solve(chain, window, for_fit=True), exact.solve(chain, window)
    assert spectra(found, window) == pytest.approx(spectra(true, window), abs=5e-4)
    assert 1e-3 < slope_error(found, true, SCATTER[None, :13], window) < 0.02


def test_one_draft_serves_the_search_and_the_fit_after_it(solutions):
    chain = heisenberg_chain(BONDS[:15])
    solver, near = FitSolver(chain, "mps"), heisenberg_chain(BONDS[:15] + SCATTER[:15])
    solver(chain, Window(100, 11, 4.5), rough=True).slopes()
    found = solver(near, replace(WINDOW, temperature=4.5))
    assert len(solutions) == 1
    assert spectra(found) == pytest.approx(spectra(exact.solve(near, WINDOW)), abs=0.02)
