"""Every feature through Python, the command line and the web page, at two sizes.

Python is the call alone, once its modules are loaded. The command includes start-up and the result
folder. The page is timed from the upload to the stored result. Name features to run only those.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np

import hamfit as hf
from benchmarks import foreign, potentials_systems
from benchmarks.tables import print_table
from benchmarks.timing import HAMFIT, run_command
from hamfit.api.storage import as_csv
from hamfit.spins import mps
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain

RNG = np.random.default_rng(7)


def spectra(folder, n_sites, points):
    couplings = RNG.uniform(30, 45, n_sites - 1)
    if n_sites > 16:
        found = mps.solve(heisenberg_chain(couplings), Window(100, 2))
        levels = found.energies, found.weights
    else:
        levels = foreign.levels(couplings)
    data = foreign.distorted(*levels, RNG, np.linspace(0, 100, points))
    path = folder / f"{n_sites} sites × {points} points.csv"
    path.write_bytes(as_csv(data.table()))
    return path


def profile(folder, points):
    x = np.linspace(-5, 5, points)
    density = (
        hf.Particle(mass=1, potential=potentials_systems.anharmonic).solve(1, x).states[0] ** 2
    )
    path = folder / f"{points} points.csv"
    path.write_bytes(as_csv({"x": x, "density": potentials_systems.noisy(density, 0.01)}))
    return path


def image(folder, side):
    x, density, _ = potentials_systems.image(potentials_systems.coupled_trap, side)
    path = folder / f"{side} × {side} pixels.npz"
    np.savez(path, x=x, y=x, density=potentials_systems.noisy(density, 0.01))
    return path


@dataclass
class Feature:
    inputs: Callable
    """From a folder and 1 or 10 to the input, whose name describes it."""
    python: Callable
    command: Callable
    web: str | None = None


def chain_of(n_sites):
    return lambda folder, size: spectra(folder, n_sites, 200 * size)


def count_of(usual, noun):
    return lambda folder, size: folder / f"{usual * size} {noun}"


def number(path):
    return int(path.name.split()[0])


def small_set(path):
    return hf.generate("lab", path.with_name("set.nc"), count=600)


def fit_density(path):
    return hf.fit(hf.Particle(mass=1), hf.read_density(path))


FEATURES = {
    "inspect": Feature(
        chain_of(12), lambda x: hf.inspect(hf.read(x)), lambda x: ["inspect", x], "preview"
    ),
    "fit": Feature(chain_of(12), lambda x: hf.fit(hf.read(x)), lambda x: ["fit", x], "fit"),
    "fit by length": Feature(
        lambda folder, size: spectra(folder, 5 * size, 200),
        lambda x: hf.fit(hf.read(x)),
        lambda x: ["fit", x],
        "fit",
    ),
    "network": Feature(
        chain_of(12),
        lambda x: hf.fit(hf.read(x), method="network"),
        lambda x: ["fit", x, "--method", "network"],
    ),
    "compare": Feature(chain_of(8), lambda x: hf.compare(hf.read(x)), lambda x: ["compare", x]),
    "joint": Feature(
        chain_of(6), lambda x: hf.fit_jointly([hf.read(x)] * 2), lambda x: ["joint", x, x]
    ),
    "simulate": Feature(
        count_of(200, "points, 12 sites"),
        lambda x: hf.simulate(
            hf.Chain(12, 38), hf.STM(np.linspace(0, 95, number(x)), temperature=4.5)
        ),
        lambda x: [
            "simulate",
            "--couplings",
            "38," * 11,
            "--temperature",
            4.5,
            "--points",
            number(x),
        ],
    ),
    "potential": Feature(
        lambda folder, size: profile(folder, 200 * size),
        fit_density,
        lambda x: ["potential", x],
        "potential",
    ),
    "image": Feature(
        lambda folder, size: image(folder, 128 if size == 1 else 400),
        fit_density,
        lambda x: ["potential", x],
        "potential",
    ),
    "generate": Feature(
        count_of(1000, "chains"),
        lambda x: hf.generate("paper", x.with_suffix(".nc"), count=number(x), force=True),
        lambda x: ["generate", "paper", "--count", number(x)],
    ),
    "train": Feature(
        count_of(60, "steps"),
        lambda x: hf.train(
            small_set(x), x.with_suffix(".safetensors"), steps=number(x), force=True
        ),
        lambda x: ["train", small_set(x), "--steps", number(x), "--out", "lab.safetensors"],
    ),
}


@contextmanager
def web_client(folder):
    command = [HAMFIT, "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def through_the_page(client, verb, path):
    upload = client.post("/uploads", json={"name": path.name}).json()["upload"]
    client.put(f"/uploads/{upload}", params={"name": path.name}, content=path.read_bytes())
    if verb == "preview":
        client.post("/preview", json={"verb": "fit", "upload": upload}).raise_for_status()
        return
    client.post("/results", json={"verb": verb, "upload": upload}).raise_for_status()
    while (entry := client.get("/results").json()[0])["status"] == "running":
        time.sleep(0.05)
    if entry["status"] == "error":
        raise RuntimeError(entry["message"])


def seconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return f"{time.perf_counter() - began:.2g} s"


def main(names):
    def row(name, size, python, command, page):
        wall, memory = run_command([HAMFIT, *map(str, command)])
        cells = name, size, python, f"{wall:.2g} s", f"{memory:.0f} MB", page
        headings = "Feature", "Input", "Python", "Command", "Its memory", "Web page"
        return dict(zip(headings, cells, strict=True))

    rows = [row("--help", "", "", ["--help"], "")]
    with tempfile.TemporaryDirectory() as folder, web_client(folder) as client:
        for name in names:
            feature = FEATURES[name]
            for size in (1, 10):
                path = feature.inputs(Path(folder), size)
                if size == 1:
                    feature.python(path)
                page = seconds(through_the_page, client, feature.web, path) if feature.web else ""
                time.sleep(2 * bool(page))  # The server loads its next worker.
                rows.append(
                    row(name, path.stem, seconds(feature.python, path), feature.command(path), page)
                )
    print_table(rows)


if __name__ == "__main__":
    main(sys.argv[1:] or FEATURES)
