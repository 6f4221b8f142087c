"""Generating and training, dmrgpy's time for one chain, and the spin paper's studies."""

import subprocess
import tempfile
from pathlib import Path

from benchmarks.needs import peer_program
from benchmarks.networks import paper_chains, scored
from benchmarks.timing import HAMFIT, run_command
from hamfit.api.networks import network_card
from hamfit.api.training import paper_studies

DMRGPY = """
import time
import numpy as np
from dmrgpy import spinchain

started = time.perf_counter()
chain, h = spinchain.Spin_Chain(["S=1/2"] * 12), 0
for n, j in enumerate(np.random.default_rng(0).uniform(3.5, 4.5, 11)):
    h = h + j * sum(s[n] * s[n + 1] for s in (chain.Sx, chain.Sy, chain.Sz))
chain.set_hamiltonian(h)
for s in chain.Sz:
    chain.get_dynamical_correlator(mode="ED", name=(s, s), es=np.linspace(0, 10, 200), delta=0.05)
print(time.perf_counter() - started)
"""
PUBLISHED = {"ideal": "0.994; 0.18 meV", "distorted": "0.89"}


def commands(count=3000, steps=3000):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def timed(label, *words):
            seconds, memory = run_command([HAMFIT, *map(str, words)])
            return {"Command": label, "Time (s)": f"{seconds:.1f}", "Memory (MB)": f"{memory:,.0f}"}

        def generated(recipe, chains):
            words = [recipe, "--count", chains, "--out", folder / recipe, "--force"]
            return timed(f"`generate {recipe}`, {chains:,} chains", "generate", *words)

        def trained(recipe):
            words = [folder / recipe, "--steps", steps, "--out", folder / "network", "--force"]
            return timed("`train` on those", "train", *words)

        rows = [generated("paper", count), generated("paper", 10 * count), trained("paper")]
        found = scored(paper_chains(12, count // 10), folder / "network")
        rows[-1] |= {key: found[key] for key in ("Mean error (meV)", "Within two errors")}
        rows += [generated("lab", 4 * count), trained("lab")]
        scores = network_card(folder / "network").scores
    rows[-1]["Mean error (meV)"] = f"{scores['mean_error_mev']:.2f}"
    rows[-1]["Within two errors"] = f"{scores['within_two_errors']:.0%}"
    return rows


def dmrgpy(count=3000):
    command = [peer_program("dmrgpy"), "-c", DMRGPY]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    theirs = float(done.stdout.split()[-1])
    ours = run_command([HAMFIT, "generate", "paper", "--count", str(count), "--jobs", "1"])[0]
    return [
        {
            "hamfit, a chain": f"{1e3 * ours / count:.1f} ms",
            "dmrgpy, a chain": f"{theirs:.1f} s",
            "Ratio": f"{theirs * count / ours:,.0f}",
        }
    ]


def paper(members=2, epochs=100, count=3000):
    studies = paper_studies(members=members, side_members=1, epochs=epochs, count=count).studies

    def rows_of(name):
        table = studies[name]
        return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]

    def line(maps, layout, cutoff, row):
        return {
            "Maps": maps,
            "Network": layout,
            "Cutoff (mV)": f"{cutoff:g}",
            "Fidelity": f"{row['fidelity']:.3f}",
            "After averaging": f"{row['ensemble_fidelity']:.3f}",
            "Mean error (meV)": f"{row['ensemble_error_meV']:.2f}",
        }

    noisiest = {row["model"]: row["fidelity"] for row in rows_of("noise")}
    on_lab = {row["cutoff_mV"]: f"{row['lab_error_meV']:.2f}" for row in rows_of("cutoffs")}
    lines = [
        line(row["model"], "dense", cutoff, row)
        | {"Lupi et al.": PUBLISHED[row["model"]]}
        | {"Fidelity at α = 0.2": f"{noisiest[row['model']]:.3f}"}
        for row, cutoff in zip(rows_of("scores"), (100, 50), strict=True)
    ]
    lines += [line("distorted", row["layout"], 50, row) for row in rows_of("layouts")[1:]]
    lab = "Error on lab-like maps (meV)"
    lines[1][lab] = on_lab.pop(50)
    return lines + [
        line("distorted", "dense", row["cutoff_mV"], row) | {lab: on_lab[row["cutoff_mV"]]}
        for row in rows_of("cutoffs")
        if row["cutoff_mV"] in on_lab
    ]
