"""A network's accuracy, calibration and refusals, on chains that no training set holds."""

import argparse
from pathlib import Path
from time import process_time

import numpy as np

import hamfit
from benchmarks import foreign
from hamfit import STM, Chain, Spectra
from hamfit.api.networks import network_fit, predict
from hamfit.datasets import paper
from hamfit.spins import mps
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain

MEASURED = Path(__file__).parents[2] / "shared" / "data" / "stm-chains"
CUT = np.linspace(0, 50, 200)


def paper_couplings(n_sites, rng):
    return rng.uniform(30, 40, n_sites - 1) + 5 * rng.integers(2)


def paper_map(values, rng):
    return Spectra(CUT, paper.distorted(*foreign.levels(values), rng, CUT))


def long_levels(values):
    found = mps.solve(heisenberg_chain(values), Window(100, 1.5), tolerance=0.02)
    return found.energies, found.weights


def with_site_lost(values, rng):
    return foreign.realistic(values, rng).skipping([rng.integers(len(values) + 1) + 1])


def cases(rng, count):
    """Each case's name, and its true couplings with their maps."""

    def sample(couplings, measure, share=1.0):
        chains = [couplings() for _ in range(max(2, round(share * count)))]
        return [(values, measure(values, rng)) for values in chains]

    for n in (4, 6, 8, 10, 12, 14, 16):
        share = 1 if n < 14 else 0.5
        yield (
            f"Paper's distortions, {n} sites",
            sample(lambda n=n: paper_couplings(n, rng), paper_map, share),
        )
    if MEASURED.is_dir():
        stored = np.load(MEASURED / "published-maps.npz")
        maps = [Spectra(stored["bias_mev"], didv) for didv in stored["didv"]]
        yield "The 150 published ideal maps", list(zip(stored["couplings_mev"], maps, strict=True))
    for kind in ("random", "uniform", "odd", "weak link", "dimerised"):
        yield (
            f"Realistic, {kind}",
            sample(lambda k=kind: foreign.couplings(k, rng), foreign.realistic),
        )
    yield (
        "Realistic, one site unmeasured",
        sample(lambda: foreign.couplings("random", rng), with_site_lost),
    )
    for n, share in ((24, 0.1), (25, 0.1), (50, 0.025)):
        yield (
            f"Realistic, {n} sites",
            sample(
                lambda n=n: rng.uniform(30, 45, n - 1),
                lambda values, rng: foreign.distorted(*long_levels(values), rng),
                share,
            ),
        )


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


def accuracy(network, rng, count):
    print("| Maps | Chains | Mean error (meV) | Within two errors | Unfamiliar | ms a chain |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, chains in cases(rng, count):
        started = process_time()
        found = [predict(data, network) for _, data in chains]
        each = 1e3 * (process_time() - started) / len(chains)
        misses = np.abs(np.hstack([x.couplings for x in found]) - np.hstack([x for x, _ in chains]))
        covered = np.mean(misses <= 2 * np.hstack([x.errors for x in found]))
        refused = np.mean([bool(x.unfamiliar) for x in found])
        print(
            f"| {name} | {len(chains)} | {misses.mean():.2f} | {covered:.0%} | {refused:.0%} "
            f"| {each:.1f} |"
        )


def refusals(network, rng, count):
    rounds = [impostors(rng) for _ in range(count)]
    print(f"\n| Not an open spin-1/2 chain | Unreliable, of {count} |\n| --- | --- |")
    for name in rounds[0]:
        caught = sum(network_fit(maps[name], network).status != "ok" for maps in rounds)
        print(f"| {name} | {caught} |")


def against_the_fit(network):
    if not MEASURED.is_dir():
        print("\nThe measured chains are absent, and were skipped.")
        return
    print("\n| File | Status | Mean network − fit (meV) | Within two combined errors |")
    print("| --- | --- | --- | --- |")
    for path in sorted(MEASURED.glob("Chain*.csv")):
        data = hamfit.read(path)
        quick, fitted = network_fit(data, network), hamfit.fit(data)["J"]
        apart = quick["J"].value - fitted.value
        agree = np.abs(apart) <= 2 * np.hypot(quick["J"].error, fitted.error)
        print(
            f"| {path.stem} | {quick.status} | {apart.mean():+.1f} | {agree.sum()}/{agree.size} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", type=Path)
    parser.add_argument("--count", type=int, default=200, help="chains for each row")
    arguments = parser.parse_args()
    rng = np.random.default_rng(2718)
    accuracy(arguments.network, rng, arguments.count)
    refusals(arguments.network, rng, arguments.count // 4)
    against_the_fit(arguments.network)


if __name__ == "__main__":
    main()
