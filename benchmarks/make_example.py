"""Rewrite the simulated example that ships with the package, and its picture in the manual."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import hamfit as hf
from benchmarks import foreign
from hamfit.api.recipes.spins import SpinRecipe

COUPLINGS = [41, 35, 39, 31, 38, 42, 36]


def main():
    spectra = foreign.realistic(np.array(COUPLINGS, dtype=float), np.random.default_rng(1))
    lines = [f"# Simulated, not measured. True couplings in meV: {COUPLINGS}".replace(",", "")]
    lines.append("site,bias_meV,didv")
    for site, row in enumerate(spectra.didv, 1):
        lines += [f"{site},{v:.4f},{y:.4e}" for v, y in zip(spectra.bias, row, strict=True)]
    SpinRecipe.example.write_text("\n".join(lines) + "\n")
    draw(hf.fit(hf.read(SpinRecipe.example)))


def draw(result):
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for site, (data, model) in enumerate(zip(result.data.didv, result.rebuilt, strict=True)):
        for curve, colour in ((data, "0.55"), (model, "tab:red")):
            left.plot(result.data.bias, (curve - model[0]) / np.ptp(model) + site / 2, colour, lw=1)
    left.set(xlabel="Bias (mV)", ylabel="dI/dV, site by site", yticks=[], title="Data and model")
    bonds = [f"{first}–{second}" for first, second in result.model.bonds]
    right.errorbar(bonds, result["J"].value, result["J"].error, fmt="o", ms=4, label="fitted")
    right.plot(bonds, COUPLINGS, "_", color="0.4", ms=18, label="true")
    right.set(xlabel="Bond", ylabel="J (meV)", title="Couplings")
    right.legend(frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "example.png", dpi=100)


if __name__ == "__main__":
    main()
