"""Every feature through Python, the command line and the web page, at two sizes."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np

import hamfit as hf
from benchmarks import feature_inputs as inputs
from benchmarks.timing import HAMFIT, run_command

SPIN_ONE = Path(__file__).with_name("spin-one.toml")


@dataclass
class Feature:
    input: Callable
    """From a folder and 1 or 10 to the input, whose name describes it."""
    python: Callable
    command: Callable
    page: dict | None = None
    """The form that the page sends. With no verb, it asks for the preview."""


def chain_of(n_sites):
    return lambda folder, size: inputs.spectra(folder, n_sites, 200 * size)


def scaled(make, usual, power=1):
    return lambda folder, size: make(folder, round(usual * size**power))


def count_of(usual, noun):
    return lambda folder, size: folder / f"{usual * size} {noun}"


def number(path):
    return int(path.name.split()[0])


def small_set(path):
    return hf.generate("lab", path.with_name("set.nc"), count=600)


def spin_fit(make, **options):
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    page = None if options else {"verb": "fit"}
    return Feature(
        make, lambda x: hf.fit(hf.read(x), **options), lambda x: ["fit", x, *flags], page
    )


def potential(make):
    page = {"verb": "potential"}
    return Feature(make, lambda x: hf.fit(hf.read_density(x)), lambda x: ["potential", x], page)


def simulated(path):
    return hf.simulate(hf.Chain(12, 38), hf.STM(np.linspace(0, 95, number(path)), temperature=4.5))


def inspect(make):
    return Feature(make, lambda x: hf.inspect(hf.read(x)), lambda x: ["inspect", x], {})


SPINS = {
    "inspect": inspect(chain_of(12)),
    "inspect a folder": inspect(scaled(inputs.nanonis_folder, 501)),
    "fit": spin_fit(chain_of(12)),
    "fit by length": spin_fit(lambda folder, size: inputs.spectra(folder, 5 * size, 200)),
    "fit several": Feature(
        scaled(inputs.many_spectra, 4),
        lambda folder: [hf.fit(hf.read(x)) for x in folder.iterdir()],
        lambda folder: ["fit", *folder.iterdir()],
    ),
    "fit a model": Feature(
        scaled(inputs.spin_one_spectra, 200),
        lambda x: hf.fit(hf.read_model(SPIN_ONE), hf.read(x)),
        lambda x: ["fit", x, "--model", SPIN_ONE],
    ),
    "third order": spin_fit(chain_of(8), overshoot="third-order"),
    "network": spin_fit(chain_of(12), method="network"),
    "compare": Feature(chain_of(8), lambda x: hf.compare(hf.read(x)), lambda x: ["compare", x]),
    "joint": Feature(
        chain_of(6), lambda x: hf.fit_jointly([hf.read(x)] * 2), lambda x: ["joint", x, x]
    ),
    "simulate": Feature(
        count_of(200, "points, 12 sites"),
        simulated,
        lambda x: [
            "simulate",
            "--couplings",
            "38," * 11,
            "--temperature=4.5",
            "--points",
            number(x),
        ],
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
POTENTIALS = {
    "profile": potential(scaled(inputs.profile, 200)),
    "image": potential(scaled(inputs.image, 128, 1 / 2)),
    "cube": potential(scaled(inputs.cube, 40, 1 / 3)),
    "film": potential(scaled(inputs.film, 40)),
    "Wigner function": potential(scaled(inputs.wigner, 32)),
    "Kohn-Sham": Feature(
        scaled(inputs.neon, 1000),
        lambda x: hf.fit(
            hf.Particle(regime=hf.Electrons(10, nuclear_charge=10)), hf.read_density(x)
        ),
        lambda x: ["potential", x, "--electrons=10", "--nuclear-charge=10"],
        {"verb": "potential", "options": {"electrons": "10", "nuclear_charge": "10"}},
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


def through_the_page(client, form, path):
    upload = client.post("/uploads", json={"name": path.name}).json()
    for file in path.iterdir() if path.is_dir() else [path]:
        sent = client.put(f"/{upload}", params={"name": file.name}, content=file.read_bytes())
    files = {"inputs": [upload if path.is_dir() else sent.json()]}
    if not form:
        client.post("/preview", json={"verb": "fit"} | files).raise_for_status()
        return
    client.post("/results", json=form | files).raise_for_status()
    while (entry := client.get("/results").json()[0])["status"] in ("queued", "running"):
        time.sleep(0.05)
    if entry["status"] == "error":
        raise RuntimeError(entry["message"])


def in_seconds(seconds):
    return f"{float(f'{seconds:.2g}'):g} s"


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return in_seconds(time.perf_counter() - began)


def row(name, size, python, command, page):
    wall, memory = run_command([HAMFIT, *map(str, command)])
    cells = name, size, python, in_seconds(wall), f"{memory:.0f} MB", page
    headings = "Feature", "Input", "Python", "Command", "Its memory", "Web page"
    return dict(zip(headings, cells, strict=True))


def rows_of(features, sizes):
    with tempfile.TemporaryDirectory() as folder, web_client(folder) as client:
        for name, feature in features.items():
            for size in sizes:
                path, page = feature.input(Path(folder), size), ""
                if size == 1:
                    feature.python(path)
                if feature.page is not None:
                    page = timed(through_the_page, client, feature.page, path)
                    time.sleep(2)  # The server loads its next worker.
                yield row(name, path.stem, timed(feature.python, path), feature.command(path), page)


def spins(sizes=(1, 10)):
    return [row("--help", "", "", ["--help"], ""), *rows_of(SPINS, sizes)]


def potentials(sizes=(1, 10)):
    return list(rows_of(POTENTIALS, sizes))
