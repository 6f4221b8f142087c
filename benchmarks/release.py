"""Whole commands beside version 0.2.0, taken from the repository, on the same fresh inputs."""

import io
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import hamfit as hf
from benchmarks import dense
from benchmarks import feature_inputs as inputs
from benchmarks.needs import Skipped, published_data
from benchmarks.timing import run_command
from hamfit.runtime.storage import as_csv

ROOT, RELEASE = Path(__file__).parents[1], "a7a5906"


def _written(folder, name, content):
    (path := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def _atom(folder):
    bias, words = np.linspace(-10, 10, 401), ["joint"]
    for n, field in enumerate([(0, 0, 0), *(b * axis for axis in np.eye(3) for b in (3, 7))]):
        atom = dense.System([2], D=-1.4, E=0.26, g=2.15, field=tuple(field))
        didv = dense.spectra(
            atom, bias, dense.Junction(0.5, U=0.3, kondo=0.04, noise=0.005, seed=n)
        )
        path = _written(folder, f"{n}.csv", as_csv(hf.Spectra(bias, didv).table()))
        words += [path, "--field", ",".join(map(str, field))]
    model = _written(folder, "atom.toml", 'spin = 2\nD = "free"\nE = "free"\ng = "free"\n')
    return [*words, "--model", model, "--temperature", "0.5", "--json"]


def _simulated(folder, model, bias, **conditions):
    data = hf.simulate(model, hf.STM(bias, temperature=4.5, **conditions))
    return [
        "fit",
        _written(folder, "map.csv", as_csv(data.table())),
        "--temperature",
        "4.5",
        "--json",
    ]


def _spins_one(n_sites, folder):
    truth = hf.Chain(n_sites, 17, spin=1, beta=0.08)
    model = _written(folder, "chain.toml", 'spin = 1\nJ = "uniform"\nbeta = "shared"\n')
    return [
        *_simulated(folder, truth, np.linspace(-60, 60, 401), width=1, noise=0.005),
        "--model",
        model,
    ]


def _warm(n_sites, folder):
    truth = hf.Chain(n_sites, np.random.default_rng(n_sites).uniform(0.9, 1.2, n_sites - 1))
    return _simulated(folder, truth, np.linspace(0, 3, 201), noise=0.0005)


def _long(n_sites, folder):
    return ["fit", inputs.spectra(folder, n_sites, 200), "--json"]


def _series(folder):
    return [
        "joint",
        *(published_data("stm-chains") / f"ChainH_L{n}_SYM.csv" for n in (4, 6, 8, 10, 12)),
        "--json",
    ]


JOBS = {
    "One atom in seven fields": _atom,
    "8 spins 1": partial(_spins_one, 8),
    "10 spins 1": partial(_spins_one, 10),
    "16 spins 1": partial(_spins_one, 16),
    "12 sites, J near 1 meV at 4.5 K": partial(_warm, 12),
    "14 sites, likewise": partial(_warm, 14),
    "The H series, jointly": _series,
    "A 128 × 128 image": lambda folder: ["potential", inputs.image(folder, 128), "--json"],
    "An 86³ volume, with its result folder": lambda folder: ["potential", inputs.cube(folder, 86)],
}
LONG_CHAINS = {f"{n} sites": partial(_long, n) for n in (30, 50, 100)}
# The release takes many minutes or gigabytes for these.
_NEW_ONLY = ("16 spins 1", "14 sites, likewise", "100 sites")
# And it cannot find an alignment.
_COVERS = [word for x in ("12-9", "12-7", "12-5", "3-12", "1-12") for word in ("--covers", x)]


def _hamfit(source):
    return [
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, {str(source)!r}); from hamfit.cli import main; main()",
    ]


def _beside(jobs):
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise Skipped(f"the repository has no commit {RELEASE}")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(name, filter="data")
        subprocess.run([sys.executable, "-m", "compileall", "-q", name, ROOT / "src"], check=True)
        for number, (label, job) in enumerate(jobs.items()):
            (folder := Path(name, str(number))).mkdir()
            words = job(folder)
            commands = [[*_hamfit(ROOT / "src"), *words]]
            if label not in _NEW_ONLY:
                commands.append([*_hamfit(Path(name, "src")), *words, *_COVERS * (job is _series)])
            new, *old = map(run_command, commands)
            rows.append({"Job": label, "Now": "{:.1f} s, {:.0f} MB".format(*new)})
            for seconds, memory in old:
                rows[-1] |= {
                    "0.2.0": f"{seconds:.1f} s, {memory:.0f} MB",
                    "Ratio": f"{seconds / new[0]:.1f}x",
                }
    return rows


def fits():
    return _beside(JOBS)


def long_chains():
    return _beside(LONG_CHAINS)
