"""Fresh inputs for timing. Each is written to a folder, under a name that describes it."""

import numpy as np

import hamfit as hf
from benchmarks import foreign
from benchmarks import potentials_systems as systems
from hamfit.runtime.storage import as_csv
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers import mps
from tests.formats import writers

RNG = np.random.default_rng(7)


def _table(path, columns):
    path.write_bytes(as_csv(columns))
    return path


def _arrays(path, **arrays):
    np.savez(path, **arrays)
    return path


def _measured_chain(n_sites, points):
    couplings = RNG.uniform(30, 45, n_sites - 1)
    if n_sites > 16:
        found = mps.solve(heisenberg_chain(couplings), Window(100, 2))
        levels = found.energies, found.weights
    else:
        levels = foreign.levels(couplings)
    return foreign.distorted(*levels, RNG, np.linspace(0, 100, points))


def spectra(folder, n_sites, points):
    path = folder / f"{n_sites} sites × {points} points.csv"
    return _table(path, _measured_chain(n_sites, points).table())


def spin_one_spectra(folder, points):
    stm = hf.STM(np.linspace(0, 100, points), temperature=4.5, width=1.5, noise=0.005)
    data = hf.simulate(hf.Chain(6, RNG.uniform(15, 22, 5), spin=1, beta=0.09), stm)
    return _table(folder / f"6 spins 1 × {points} points.csv", data.table())


def many_spectra(folder, count):
    (folder := folder / f"{count} chains of 8 sites").mkdir()
    for number in range(count):
        _table(folder / f"{number}.csv", _measured_chain(8, 200).table())
    return folder


def nanonis_folder(folder, points):
    (folder := folder / f"12 Nanonis files × {points} points").mkdir()
    bias = np.linspace(-100, 100, points)
    for site, didv in enumerate(writers.chain(12, bias)):
        writers.write_dat(folder / f"site{site + 1}.dat", didv, writers.place(site), bias)
    return folder


def profile(folder, points):
    x = np.linspace(-5, 5, points)
    density = hf.simulate(hf.Particle(potential=systems.anharmonic), x).values
    return _table(
        folder / f"{points} points.csv", {"x": x, "density": systems.noisy(density, 0.01)}
    )


def image(folder, side):
    x, density, _ = systems.image(systems.coupled_trap, side)
    path = folder / f"{side} × {side} pixels.npz"
    return _arrays(path, x=x, y=x, density=systems.noisy(density, 0.01))


def cube(folder, side):
    x, density, _ = systems.cube(side)
    return _arrays(folder / f"{side}³ points, clean.npz", x=x, y=x, z=x, density=density)


def film(folder, frames):
    t = np.linspace(0, 2 * np.pi, frames)
    x, psi = systems.moving_packet(lambda x: x**2 / 2 + 0.04 * x**4, t)
    density = systems.noisy(np.abs(psi) ** 2, 0.01)
    return _arrays(folder / f"{frames} frames × {len(x)} points.npz", t=t, x=x, density=density)


def wigner(folder, frames):
    t = np.linspace(0, 2 * np.pi, frames)
    x, p, values, _ = systems.wigner_function(systems.anharmonic, t)
    path = folder / f"{frames} frames × {len(x)} × {len(p)} points.npz"
    return _arrays(path, t=t, x=x, p=p, wigner=systems.noisy(values, 0.01))


def neon(folder, points):
    r, density, _ = systems.atom_between_walls(10, 10 / points * np.arange(1, points + 1))
    return _table(folder / f"10 electrons, {points} radii.csv", {"r": r, "density": density})
