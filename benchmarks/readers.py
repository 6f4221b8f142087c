"""Time `hamfit.read` beside other readers, each up to the same site × bias array."""

import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

from benchmarks.needs import importable
from benchmarks.timing import run_command
from tests.formats import writers

SHORT, LONG = np.linspace(0, 100, 200), np.linspace(-100, 100, 1001)
HEADER = {"Date": "01.01.2026 12:00:00", "Z (m)": "0E+0"}
# The imports, and the statements that turn `path` into `didv`.
READERS = {
    "hamfit": ("from hamfit import read", "didv = read(path).didv"),
    "pandas": (
        "import pandas",
        "table = pandas.read_csv(path)\n"
        "didv = table.pivot(index='site', columns='bias_meV', values='didv').to_numpy()",
    ),
    "xarray-nanonis": (
        "import numpy, pathlib, xarray",
        "files = sorted(pathlib.Path(path).iterdir())\n"
        "sites = [xarray.open_dataset(file, engine='nanonis') for file in files]\n"
        "didv = numpy.array([site['LI_Demod_1_X'].values for site in sites])",
    ),
}


def measured(reader, path, expected=None, repeats=5):
    setup, statement = READERS[reader]
    script = f"path = {str(path)!r}\n{setup}\n{statement}"
    names = {}
    exec(script, names)
    if expected is not None:
        np.testing.assert_allclose(names["didv"], expected, rtol=1e-6)
    loaded = min(timeit.repeat(statement, repeat=4 * repeats, number=1, globals=names))
    runs = [run_command([sys.executable, "-c", script]) for _ in range(repeats)]
    return {
        "Reader": reader,
        "New process (s)": f"{min(seconds for seconds, _ in runs):.2f}",
        "Next read (ms)": f"{loaded * 1e3:.1f}",
        "Peak memory (MB)": f"{max(peak for _, peak in runs):.0f}",
    }


def tables(sizes=((12, SHORT), (200, LONG)), repeats=5):
    importable("pandas")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for n_sites, bias in sizes:
            didv = writers.chain(n_sites, bias)
            path = writers.write_long(Path(folder) / "chain.csv", didv, bias)
            rows += [
                {"Sites × points": f"{n_sites} × {bias.size}"} | measured(one, path, didv, repeats)
                for one in ("hamfit", "pandas")
            ]
    return rows


def nanonis(sizes=(12, 120), repeats=5):
    importable("xarray_nanonis")
    rows = []
    for n_sites in sizes:
        didv = writers.chain(n_sites, LONG)
        with tempfile.TemporaryDirectory() as folder:
            for site, row in enumerate(didv):
                path = Path(folder) / f"Spectrum{site + 1:03}.dat"
                writers.write_dat(path, row, writers.place(site), LONG, header=HEADER)
            rows += [
                {"Files": n_sites} | measured(reader, folder, didv, repeats)
                for reader in ("hamfit", "xarray-nanonis")
            ]
    return rows


def grid(side=300, repeats=3):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "grid.3ds"
        with path.open("wb") as stream:
            stream.write(writers.grid_header((side, side), LONG.size))
            sweeps = writers.grid_pixel(writers.chain(1, LONG)[0], (0, 0), bias=LONG)
            for pixel in range(side**2):
                xy = 1e-10 * np.array(divmod(pixel, side)[::-1])
                stream.write(sweeps[:8] + xy.astype(">f4").tobytes() + sweeps[16:])
        size = {"Pixels": f"{side} × {side}", "File (GB)": f"{path.stat().st_size / 1e9:.2f}"}
        return [size | measured("hamfit", path, repeats=repeats)]
