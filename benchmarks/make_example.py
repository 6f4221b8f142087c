"""Rewrite the simulated example that ships with the package."""

import numpy as np

from benchmarks import foreign
from hamfit.api.simulation import example_path

COUPLINGS = [41, 35, 39, 31, 38, 42, 36]


def main():
    spectra = foreign.realistic(np.array(COUPLINGS, dtype=float), np.random.default_rng(1))
    lines = [f"# Simulated, not measured. True couplings in meV: {COUPLINGS}".replace(",", "")]
    lines.append("site,bias_meV,didv")
    for site, row in enumerate(spectra.didv, 1):
        lines += [f"{site},{v:.4f},{y:.4e}" for v, y in zip(spectra.bias, row, strict=True)]
    example_path().write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
