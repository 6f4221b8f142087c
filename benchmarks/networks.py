"""The shipped network's accuracy, calibration and refusals, on chains that it has not seen."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

import hamfit
from benchmarks import foreign
from benchmarks.needs import peer_program, published_data
from hamfit import STM, Chain, Spectra
from hamfit.api.networks import predict
from hamfit.networks.answers import network_fit
from hamfit.networks.datasets.paper import ideal
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers import mps

SEED = 2718
PAPER_LENGTHS = (4, 6, 8, 10, 12, 14, 16)


def paper_couplings(n_sites, rng):
    return rng.uniform(30, 40, n_sites - 1) + 5 * rng.integers(2)


def paper_chains(n_sites, count):
    """True couplings, each with its map."""
    rng = np.random.default_rng([SEED, n_sites])
    return sample(partial(paper_couplings, n_sites), foreign.paper_distortions, count, rng)


def sample(couplings, measure, count, rng):
    return [(values := couplings(rng), measure(values, rng)) for _ in range(max(1, count))]


def long_map(values, rng):
    found = mps.solve(heisenberg_chain(values), Window(100, 1.5), tolerance=0.02)
    return foreign.distorted(found.energies, found.weights, rng)


def with_site_lost(values, rng):
    return foreign.realistic(values, rng).skipping([rng.integers(len(values) + 1) + 1])


def cases(count):
    rng = np.random.default_rng(SEED)
    for n in PAPER_LENGTHS:
        yield f"Paper's distortions, {n} sites", paper_chains(n, count if n < 14 else count // 2)
    for kind in ("random", "uniform", "odd", "weak link", "dimerised"):
        couplings = partial(foreign.couplings, kind)
        yield f"Realistic, {kind}", sample(couplings, foreign.realistic, count, rng)
    couplings = partial(foreign.couplings, "random")
    yield "Realistic, one site unmeasured", sample(couplings, with_site_lost, count, rng)
    for n, fewer in ((24, 10), (25, 10), (50, 40)):
        chains = sample(lambda rng, n=n: rng.uniform(30, 45, n - 1), long_map, count // fewer, rng)
        yield f"Realistic, {n} sites", chains


def misses(chains, couplings, errors):
    """The mean error in meV, and the share of couplings within two errors."""
    apart = np.abs(np.hstack(couplings) - np.hstack([true for true, _ in chains]))
    return f"{apart.mean():.2f}", f"{np.mean(apart <= 2 * np.hstack(errors)):.0%}"


def scored(chains, network=None):
    predict(chains[0][1], network)  # Loads the network.
    began = perf_counter()
    found = [predict(data, network) for _, data in chains]
    each = 1e3 * (perf_counter() - began) / len(chains)
    error, covered = misses(chains, [x.couplings for x in found], [x.errors for x in found])
    return {
        "Chains": len(chains),
        "Mean error (meV)": error,
        "Within two errors": covered,
        "Unfamiliar": f"{np.mean([bool(x.unfamiliar) for x in found]):.0%}",
        "ms a chain": f"{each:.1f}",
    }


def impostors(rng):
    """One of each kind."""
    n_sites, bias = rng.choice([4, 8, 12]), foreign.BIAS
    noise = rng.choice([1e-4, 0.003, 0.03]) * rng.normal(size=(n_sites, len(bias)))
    gains = rng.uniform(0.7, 1.3, (n_sites, 1))
    chain = foreign.realistic(rng.uniform(30, 45, 11), rng).didv
    stm = STM(bias, temperature=4.5, width=1, noise=0.001, seed=int(rng.integers(1000)))
    return {
        "Noise": Spectra(bias, noise),
        "Ramps": Spectra(bias, gains * bias / 100 + noise),
        "Parabolas": Spectra(bias, gains * (bias / 100) ** 2 + noise),
        "12 sites shuffled": Spectra(bias, rng.permutation(chain)),
        "12 sites sorted as text": Spectra(bias, chain[[0, 9, 10, 11, *range(1, 9)]]),
        "12 sites with one left out": Spectra(bias, np.delete(chain, rng.integers(1, 11), axis=0)),
        "A ring of 8": hamfit.simulate(Chain(8, J=rng.uniform(30, 45, 8), ring=True), stm),
        "A spin-1 chain of 4": hamfit.simulate(Chain(4, J=rng.uniform(15, 22, 3), spin=1), stm),
    }


def accuracy(count=200):
    return [{"Maps": name} | scored(chains) for name, chains in cases(count)]


def published(count=150):
    stored = np.load(published_data("stm-chains") / "published-maps.npz")
    maps = [Spectra(stored["bias_mev"], didv) for didv in stored["didv"]]
    return [scored(list(zip(stored["couplings_mev"], maps, strict=True))[:count])]


def hamlet(count=60):
    python, rows = peer_program("hamlet"), []
    sets = {str(n): paper_chains(n, count) for n in PAPER_LENGTHS}
    sets["12, undistorted"] = [
        (true, Spectra(data.bias, ideal(*foreign.levels(true), data.bias)))
        for true, data in sets["12"]
    ]
    with tempfile.TemporaryDirectory() as folder:
        maps, answers = Path(folder, "maps.npz"), Path(folder, "answers.npz")
        didv = {n: [data.didv for _, data in chains] for n, chains in sets.items()}
        np.savez(maps, bias=sets["4"][0][1].bias, **didv)
        command = [python, "-P", Path(__file__).with_name("networks_hamlet.py"), maps, answers]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        theirs = dict(np.load(answers))
    for n, chains in sets.items():
        ours, (error, covered) = scored(chains), misses(chains, *theirs[n])
        rows.append(
            {
                "Sites": n,
                "Chains": len(chains),
                "hamfit (meV)": ours["Mean error (meV)"],
                "HamLeT (meV)": error,
                "Always 37.5 (meV)": f"{np.mean([np.abs(x - 37.5) for x, _ in chains]):.2f}",
                "hamfit within two errors": ours["Within two errors"],
                "HamLeT within two spreads": covered,
            }
        )
    return rows


def refusals(count=50):
    rng = np.random.default_rng(SEED)
    rounds = [impostors(rng) for _ in range(count)]
    caught = {name: sum(network_fit(x[name]).status != "ok" for x in rounds) for name in rounds[0]}
    return [
        {"Not an open spin-1/2 chain": name, "Unreliable": f"{number} of {count}"}
        for name, number in caught.items()
    ]


def measured(pattern="Chain*.csv"):
    rows = []
    for path in sorted(published_data("stm-chains").glob(pattern)):
        data = hamfit.read(path)
        quick = network_fit(data)
        apart = quick["J"].value - hamfit.fit(data)["J"].value
        shift = f"{apart.mean():+.1f}"
        rows.append({"File": path.stem, "Status": quick.status, "Mean network − fit (meV)": shift})
    return rows
