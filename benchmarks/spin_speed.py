"""One map beside QuSpin, and the whole command beside HamLeT."""

import timeit
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import hamfit as hf
from benchmarks.needs import importable, peer_program
from benchmarks.spin_accuracy import published_file
from benchmarks.timing import HAMFIT, best_of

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
    importable("quspin")
    rows = []
    for n_sites, repeats in ((12, 20), (16, 5), (20, 2)):
        couplings = np.random.default_rng(n_sites).uniform(30, 45, n_sites - 1)
        ours = partial(hf.simulate, hf.Chain(n_sites, couplings), hf.STM(BIAS, width=WIDTH))
        theirs = partial(quspin_map(n_sites), couplings)
        with threadpool_limits(1):
            difference = np.abs(ours().didv - theirs()).max()
            fast, slow = (min(timeit.repeat(x, number=1, repeat=repeats)) for x in (ours, theirs))
        rows.append(
            {
                "Sites": n_sites,
                "hamfit (ms)": f"{1e3 * fast:.2f}",
                "QuSpin (ms)": f"{1e3 * slow:.0f}",
                "Ratio": f"{slow / fast:.1f}x",
                "Largest difference, of a step": f"{4 * difference:.2%}",
            }
        )
    return rows


def commands():
    hamlet, rows = peer_program("hamlet", "hamlet-analyze"), []
    (artifact,) = hamlet.parents[1].glob("lib/*/*/hamlet*/resources/models/inhomog*")
    options = ["--artifact", artifact, "--cutoff", "50", "--output-dir", "out"]
    for name in ("ChainH_L12_SYM.csv", "ChainIH_L16_SYM.csv"):
        path = published_file(name)
        both = [HAMFIT, "fit", path], [hamlet, path, *options]
        ours, theirs = best_of(both, 5)
        rows.append(
            {
                "File": name,
                "hamfit": "{:.2f} s, {:.0f} MB".format(*ours),
                "HamLeT": "{:.2f} s, {:.0f} MB".format(*theirs),
                "Ratio": f"{theirs[0] / ours[0]:.1f}x",
            }
        )
    return rows
