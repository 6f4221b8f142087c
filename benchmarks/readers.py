"""Time `hamfit.read` beside other readers, and measure its memory on a 1 GB grid.

The peers only parse; `read` also chooses the channel, orders the sites and combines the sweeps.
"""

import subprocess
import sys
import tempfile
import timeit
from importlib.util import find_spec
from pathlib import Path
from time import process_time

import numpy as np

from tests.formats import writers

# The import, and a statement that reads `path`.
READERS = {
    "hamfit": ("from hamfit import read", "read(path)"),
    "pandas": ("import pandas", "pandas.read_csv(path)"),
    "xarray_nanonis": (
        "import xarray, pathlib",
        "p = pathlib.Path(path)\n"
        "[xarray.open_dataset(f, engine='nanonis').load() for f in (p.iterdir() if p.is_dir() "
        "else [p])]",
    ),
}
# Linux counts the peak from the program's start; getrusage would include the parent's.
PEAK = "print([l.split()[1] for l in open('/proc/self/status') if l.startswith('VmHWM')][0])"
HEADER = {"Date": "01.01.2026 12:00:00", "Z (m)": "0E+0"}


def write_inputs(folder: Path) -> list[tuple[str, Path, str]]:
    """Each input's description, its path and the peer that reads it."""
    short, long = np.linspace(0, 100, 200), np.linspace(-100, 100, 1001)
    (folder / "points").mkdir()
    for site, row in enumerate(writers.chain(12, long)):
        path = folder / "points" / f"Spectrum{site + 1:03}.dat"
        writers.write_dat(path, row, writers.place(site), long, header=HEADER)
    with (folder / "grid.3ds").open("wb") as stream:
        stream.write(writers.grid_header((300, 300), long.size))
        sweeps = writers.grid_pixel(writers.chain(1, long)[0], (0, 0), bias=long)
        for pixel in range(300 * 300):
            xy = 1e-10 * np.array(divmod(pixel, 300)[::-1])
            stream.write(sweeps[:8] + xy.astype(">f4").tobytes() + sweeps[16:])
    small = writers.write_long(folder / "small.csv", writers.chain(12, short), short)
    large = writers.write_long(folder / "large.csv", writers.chain(200, long), long)
    return [
        ("CSV, 12 sites × 200 points", small, "pandas"),
        ("CSV, 200 sites × 1001 points", large, "pandas"),
        ("12 .dat files, 1001 points", folder / "points", "xarray_nanonis"),
        (".3ds, 300 × 300 pixels, 1.08 GB", folder / "grid.3ds", ""),
    ]


def measure(reader: str, path: Path) -> str:
    setup, statement = READERS[reader]
    timer = timeit.Timer(statement, setup, process_time, {"path": str(path)})
    warm = min(timer.repeat(repeat=5, number=1))
    script = f"import sys, time\npath = sys.argv[1]\n{setup}\n{statement}\n"
    script += f"print(time.process_time())\n{PEAK}"
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    fresh, peak = map(float, output.split())
    return f"{fresh * 1e3:.0f} | {warm * 1e3:.1f} | {peak / 1024:.0f}"


def main() -> None:
    print("| Input | Reader | New process (ms) | Next read (ms) | Peak memory (MB) |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for description, path, peer in write_inputs(Path(folder)):
            for reader in filter(None, ("hamfit", peer)):
                figures = measure(reader, path) if find_spec(reader) else "not installed | |"
                print(f"| {description} | {reader} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
