"""The time and memory of `hamfit generate` and `hamfit train`, and dmrgpy's time for one chain.

dmrgpy is GPL, so it runs in an environment of its own: pass that one's Python as --dmrgpy.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.networks import paper_couplings, paper_map
from hamfit.api.networks import network_card, predict

HAMFIT = [sys.executable, "-c", "from hamfit.cli import main; main()"]
DMRGPY = """
import time
import numpy as np
from dmrgpy import spinchain

started = time.process_time()
chain, h = spinchain.Spin_Chain(["S=1/2"] * 12), 0
for n, j in enumerate(np.random.default_rng(0).uniform(3.5, 4.5, 11)):
    h = h + j * sum(s[n] * s[n + 1] for s in (chain.Sx, chain.Sy, chain.Sz))
chain.set_hamiltonian(h)
for s in chain.Sz:
    chain.get_dynamical_correlator(mode="ED", name=(s, s), es=np.linspace(0, 10, 200), delta=0.05)
print(time.process_time() - started)
"""


def run(label, folder, *words):
    """Print a row, and return the processor time, workers included."""
    started = perf_counter()
    process = subprocess.Popen([*HAMFIT, *words], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"hamfit {' '.join(words)} failed")
    wall, cpu = perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"| {label} | {wall:.1f} | {cpu:.1f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)
    return cpu


def generation(folder, dmrgpy):
    run("generate paper (3,000 chains), all cores", folder, "generate", "paper", "--out", "all.nc")
    alone = run("generate paper, one job", folder, "generate", "paper", "--jobs", "1")
    notes = [f"One chain takes {alone / 3:.1f} ms of one core, start-up and writing included."]
    if dmrgpy:
        done = subprocess.run([dmrgpy, "-c", DMRGPY], cwd=folder, capture_output=True, check=True)
        peer = float(done.stdout.split()[-1])
        return [
            *notes,
            f"dmrgpy's exact mode takes {peer:.1f} s: {peer / alone * 3000:,.0f}x as long.",
        ]
    return [*notes, "dmrgpy was skipped: pass --dmrgpy PYTHON."]


def specialist(folder):
    words = ["generate", "paper", "--count", "30000", "--jobs", "1", "--out", "many.nc"]
    run("generate paper --count 30000, one job", folder, *words)
    run("train on those 30,000", folder, "train", "many.nc")
    rng, network = np.random.default_rng(2718), folder / "many.safetensors"
    chains = [paper_couplings(12, rng) for _ in range(300)]
    found = [predict(paper_map(values, rng), network) for values in chains]
    misses = np.abs(np.array([x.couplings for x in found]) - chains)
    covered = np.mean(misses <= 2 * np.array([x.errors for x in found]))
    refused = np.mean([bool(x.unfamiliar) for x in found])
    return [
        f"The 12-site network errs by {misses.mean():.3f} meV on new chains, with {covered:.0%} "
        f"within two errors and {refused:.0%} called unfamiliar."
    ]


def lab(folder):
    run("generate lab", folder, "generate", "lab")
    run("train lab.nc", folder, "train", "lab.nc")
    scores = network_card(folder / "lab.safetensors").scores
    return [
        f"The lab's network errs by {scores['mean_error_mev']:.3f} meV on unseen chains, with "
        f"{scores['within_two_errors']:.0%} within two errors."
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dmrgpy", metavar="PYTHON")
    parser.add_argument("--only", choices=["generation", "specialist", "lab"])
    arguments = parser.parse_args()
    parts = {
        "generation": lambda folder: generation(folder, arguments.dmrgpy),
        "specialist": specialist,
        "lab": lab,
    }
    print("| Command | Wall (s) | Processor (s) | Peak memory (MB) |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        chosen = [parts[arguments.only]] if arguments.only else parts.values()
        notes = [note for part in chosen for note in part(Path(folder))]
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
