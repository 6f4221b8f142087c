"""One map beside QuSpin, and the whole command beside HamLeT.

Add QuSpin with `uv run --with quspin`. HamLeT is under the GPL: install `hamlet-toolkit[ml]` in an
environment of its own, and put that environment's `bin` at the end of PATH.
"""

import shutil
import time
import timeit
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import hamfit as hf
from benchmarks.spin_accuracy import PUBLISHED
from benchmarks.tables import print_table
from benchmarks.timing import HAMFIT, run_command

BIAS, WIDTH = np.linspace(0, 100, 200), 2.0


def quspin_map(n_sites):
    """The S^z = 0 sector with its operators built beforehand, and 150 Lanczos steps a site."""
    from quspin.basis import spin_basis_1d
    from quspin.operators import quantum_operator
    from quspin.tools.lanczos import lanczos_iter

    basis = spin_basis_1d(n_sites, Nup=n_sites // 2, pauli=False)
    quiet = {"basis": basis, "dtype": np.float64, "check_symm": False, "check_herm": False}
    parts = (("+-", 0.5), ("-+", 0.5), ("zz", 1.0))
    bonds = {str(n): [[word, [[x, n, n + 1]]] for word, x in parts] for n in range(n_sites - 1)}
    operator = quantum_operator(bonds, check_pcon=False, **quiet)
    spins = [((basis.states >> (n_sites - 1 - n)) & 1) - 0.5 for n in range(n_sites)]

    def solve(couplings):
        matrix = operator.tohamiltonian({str(n): j for n, j in enumerate(couplings)})
        (ground,), state = matrix.eigsh(k=1, which="SA")
        rows = []
        for spin in spins:
            start = 2 * spin * state[:, 0]
            energies, vectors = lanczos_iter(matrix, start, 150, return_vec_iter=False)
            distances = np.array([BIAS, -BIAS])[:, None] - (energies - ground)[:, None]
            rows.append(vectors[0] ** 2 / 4 @ (1 + np.arctan(distances / WIDTH).sum(0) / np.pi))
        return np.array(rows)

    return solve


def maps():
    rows = []
    for n_sites, repeats in ((12, 20), (16, 5), (20, 1)):
        couplings = np.random.default_rng(n_sites).uniform(30, 45, n_sites - 1)
        model, stm = hf.Chain(n_sites, couplings), hf.STM(BIAS, width=WIDTH)
        ours = hf.simulate(model, stm).didv
        seconds = min(
            timeit.repeat(lambda m=model, s=stm: hf.simulate(m, s), number=1, repeat=repeats)
        )
        row = {"Sites": n_sites, "hamfit (ms)": f"{1e3 * seconds:.1f}"}
        if find_spec("quspin"):
            solve, times = quspin_map(n_sites), []
            for _ in range(repeats):
                began = time.perf_counter()
                theirs = solve(couplings)
                times.append(time.perf_counter() - began)
            row["QuSpin (ms)"], row["Ratio"] = (
                f"{1e3 * min(times):.0f}",
                f"{min(times) / seconds:.0f}x",
            )
            row["Largest difference, of a step"] = f"{4 * np.abs(ours - theirs).max():.2%}"
        rows.append(row)
    print_table(rows)


def commands():
    hamlet, rows = shutil.which("hamlet-analyze"), []
    for name in ("ChainH_L12_SYM.csv", "ChainIH_L16_SYM.csv"):
        path = PUBLISHED / name
        ours = min(run_command([HAMFIT, "fit", path]) for _ in range(3))
        row = {"File": name, "hamfit": f"{ours[0]:.2f} s, {ours[1]:.0f} MB"}
        if hamlet:
            (artifact,) = Path(hamlet).parents[1].glob("lib/*/*/hamlet*/resources/models/inhomog*")
            options = ["--artifact", artifact, "--cutoff", "50", "--output-dir", "out"]
            theirs = min(run_command([hamlet, path, *options]) for _ in range(3))
            row["HamLeT"], row["Ratio"] = (
                f"{theirs[0]:.2f} s, {theirs[1]:.0f} MB",
                f"{theirs[0] / ours[0]:.1f}x",
            )
        rows.append(row)
    print_table(rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        maps()
    if PUBLISHED.is_dir():
        commands()
