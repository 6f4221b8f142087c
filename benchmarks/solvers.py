"""What the solvers' short cuts do to a fit, and whether the errors of levels and states cover."""

from functools import partial
from unittest.mock import patch

import numpy as np

import hamfit as hf
from benchmarks import dense, foreign
from benchmarks.spin_accuracy import SEED
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers import choice, exact, mps


def _finely(hamiltonian, window, *, warm, solve=mps.solve, **_):
    return solve(hamiltonian, window, warm=warm, tolerance=0.005)


def _fit_in_full(data, solver):
    """With a converged solution at every step."""
    with patch.object(choice, "_FOLLOWED_FROM", np.inf), patch.object(mps, "solve", _finely):
        return hf.fit(data, solver=solver)


def short_cuts(cases=((14, "exact", 8), (24, "mps", 4))):
    rows = []
    for n_sites, solver, count in cases:
        found = []
        for seed in range(count):
            rng = np.random.default_rng([SEED, n_sites, seed])
            true = rng.uniform(30, 45, n_sites - 1)
            solve = partial(mps.solve, tolerance=0.004) if solver == "mps" else exact.solve
            levels = solve(heisenberg_chain(true), Window(100, 1.5 if solver == "mps" else 0.3))
            data = foreign.distorted(levels.energies, levels.weights, rng)
            quick, full = hf.fit(data, solver=solver)["J"], _fit_in_full(data, solver)["J"]
            found.append([quick.value - true, full.value - true, quick.error, full.error])
        quick, full, quick_errors, errors = np.concatenate(found, axis=1)
        rows.append(
            {
                "Chains": f"{count} of {n_sites} sites, {solver}",
                "Mean error (meV)": f"{np.abs(quick).mean():.3f}",
                "With full solutions": f"{np.abs(full).mean():.3f}",
                "Largest shift, in errors": f"{np.max(np.abs(quick - full) / errors):.2f}",
                "Ratio of the error bars": f"{np.mean(quick_errors / errors):.3f}",
            }
        )
    return rows


def _truth(couplings):
    """The lowest multiplets, the correlations and the entanglement, by full diagonalisation."""
    system = dense.System((0.5,) * (len(couplings) + 1), couplings)
    energies, states = system.levels
    ground = states[:, 0]
    probed = np.array([[part @ ground for part in site] for site in system.operators])
    correlations = np.einsum("iaf,jaf->ij", probed.conj(), probed).real
    cuts = (ground.reshape(2**n, -1) for n in range(2, len(couplings)))
    weights = (np.linalg.svd(cut, compute_uv=False) ** 2 + 1e-30 for cut in cuts)
    multiplets = energies[1:][np.diff(energies) > 1e-5]
    return multiplets[:5], correlations, np.array([-p @ np.log(p) for p in weights])


def states(count=40):
    names = ("Couplings", "Five lowest levels", "⟨S_i·S_j⟩", "Entanglement", "Dimerisation")
    pulls = {name: [] for name in names}
    for seed in range(count):
        rng = np.random.default_rng([SEED, seed])
        true = rng.uniform(30, 45, (4, 6, 8)[seed % 3] - 1)
        result = hf.fit(foreign.realistic(true, rng))
        found = result.states
        energies, correlations, entanglement = _truth(true)
        pairs, bonds = np.triu_indices(len(correlations), 1), np.diag(correlations, 1)
        levels = np.array([(x.energy_mev, x.error_mev) for x in found.levels[1:6]]).T
        spins, cuts, dimers = found.spin_correlations, found.entanglement, found.dimerisation
        estimates = [
            (result["J"].value, result["J"].error, true),
            (*levels, energies),
            (spins.value[pairs], spins.error[pairs], correlations[pairs]),
            (cuts.value[1:-1], cuts.error[1:-1], entanglement),
            (dimers.value, dimers.error, bonds[1::2].mean() - bonds[::2].mean()),
        ]
        for some, (value, error, truth) in zip(pulls.values(), estimates, strict=True):
            some.extend(np.atleast_1d(np.abs(value - truth) / error))
    return [
        {
            "Quantity": name,
            "Values": len(some),
            "R.m.s. miss, in errors": f"{np.mean(np.square(some)) ** 0.5:.2f}",
            "Within one error": f"{np.mean(np.less(some, 1)):.0%}",
            "Within two": f"{np.mean(np.less(some, 2)):.0%}",
        }
        for name, some in pulls.items()
    ]
