"""Fits of long chains, and the transfer study of Lupi et al., redrawn to docs/images."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import hamfit as hf
from benchmarks import foreign
from benchmarks.spin_accuracy import SEED, each, score_line, scored
from hamfit.networks.datasets import paper
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers import mps

FIGURE = Path(__file__).parents[1] / "docs" / "images" / "transfer.png"


def transferred(n_sites):
    truth = np.random.default_rng([SEED, n_sites]).uniform(35, 45, n_sites - 1)
    found = mps.solve(heisenberg_chain(truth), Window(100, 0.4))
    return truth, hf.fit(hf.Spectra(paper.BIAS, paper.ideal(found.energies, found.weights)))


def transfer():
    figure, rows = Figure(figsize=(9, 3), layout="constrained"), []
    panels = figure.subplots(1, 2, sharey=True)
    for panel, (truth, result) in zip(panels, each(transferred, (24, 25)), strict=True):
        bonds, row = np.arange(1, len(truth) + 1), {"Sites": len(truth) + 1}
        panel.plot(bonds, truth, color="0.6", label="true")
        for label, estimate, marker in (
            ("fit", result["J"], "o"),
            ("network", result.network, "x"),
        ):
            panel.errorbar(bonds, estimate.value, estimate.error, fmt=marker, ms=4, label=label)
            row[f"Mean error, {label} (meV)"] = f"{np.abs(estimate.value - truth).mean():.3f}"
        panel.set(xlabel="Bond", title=f"{len(truth) + 1} sites")
        rows.append(row | {"Status": result.status})
    panels[0].set_ylabel("J (meV)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right")
    figure.savefig(FIGURE, dpi=100)
    return rows


def _realistic(case):
    rng = np.random.default_rng([SEED, *case])
    truth = rng.uniform(30, 45, case[0] - 1)
    if case[0] <= 20:
        return scored((truth, foreign.realistic(truth, rng)))
    found = mps.solve(heisenberg_chain(truth), Window(100, 1.5))
    return scored((truth, foreign.distorted(found.energies, found.weights, rng)))


def realistic():
    counts = {20: 16, 24: 8, 50: 2}
    outcomes = {n: each(_realistic, [(n, k) for k in range(count)]) for n, count in counts.items()}
    return [score_line(f"{n} sites", found) for n, found in outcomes.items()]
