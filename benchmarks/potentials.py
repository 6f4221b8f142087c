"""Accuracy, coverage and CPU time of fits to simulated measurements with known potentials.

python -m benchmarks.potentials [profiles] [systems] [--seeds N]
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import hamfit as hf
from benchmarks import potentials_systems as systems
from benchmarks.potentials_systems import noisy
from benchmarks.potentials_traps import FEATURES, NAMED, X, random_trap, score
from hamfit.core.waves import Film, Wigner
from hamfit.particles.regimes import Condensate, Electrons, Thermal

LEVELS = {"0.1% noise": 1e-3, "1% noise": 1e-2, "10⁴ samples": 1e4, "10⁶ samples": 1e6}
FIRST_SEED = 10_000
IONS = Path(__file__).parents[2] / "shared" / "data" / "densities" / "ions-1d"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def timed(model, data):
    start = time.process_time()
    return hf.fit(model, data), time.process_time() - start


def profiles(n_seeds):
    head("Trap", *LEVELS)
    seeds = range(FIRST_SEED, FIRST_SEED + n_seeds)
    cases = {name: [trap] * n_seeds for name, trap in NAMED.items()}
    cases |= {f"random, {kind}": [random_trap(kind, s) for s in seeds] for kind in FEATURES}
    seconds, troubles = [], {"not ok": 0, "wrong state": 0}
    for number, (name, traps) in enumerate(cases.items()):
        cells = []
        for index, level in enumerate(LEVELS.values()):
            scores = []
            for seed, trap in zip(seeds, traps, strict=True):
                data = hf.Density(X, trap.measured(level, [seed, number, index]))
                result, took = timed(hf.Particle(), data)
                scores.append(
                    score(result.potential, result.error, trap.potential(X), trap.density)
                )
                seconds.append(took)
                troubles["not ok"] += result.status != "ok"
                troubles["wrong state"] += result.state != trap.state
            rmse, coverage, bar = np.mean(scores, axis=0)
            cells.append(f"{rmse:.3f} ({bar:.3f}), {coverage:.0%}")
        row(name, *cells)
    print(
        f"\nMean RMSE (RMS error bar), coverage. {len(seconds)} fits: {troubles}; median "
        f"{np.median(seconds):.2f} s, slowest {max(seconds):.2f} s."
    )


def _cases(n_seeds):
    """Name, regime, a data set per seed, the truth and the weight that defines the cloud."""
    seeds = range(FIRST_SEED, FIRST_SEED + n_seeds)
    x, density, truth = systems.image(systems.coupled_trap)
    images = [hf.Density((x, x), noisy(density, 0.01, seed)) for seed in seeds[:3]]
    yield "128 × 128 image, 1% noise", None, images, truth, density
    row(f"Peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
    x, density, truth = systems.cube()
    yield "64³ cube, clean", None, [hf.Density((x, x, x), density)], truth, density
    cube = hf.Density((x, x, x), noisy(density, 0.01))
    yield "64³ cube, 1% noise", None, [cube], truth, density

    wells = {
        "oscillator": lambda x: x**2 / 2,
        "Pöschl-Teller": lambda x: -3 / np.cosh(x) ** 2,
        "anharmonic": systems.anharmonic,
    }
    t = np.linspace(0, 2 * np.pi, 64)
    for name, well in wells.items():
        x, p, values, density = systems.wigner_function(well, t)
        yield f"Wigner, {name}, clean", None, [Wigner(x, p, t, values)], well(x), density
        sets = [Wigner(x, p, t, noisy(values, 0.01, seed)) for seed in seeds[:4]]
        yield f"Wigner, {name}, 1% noise", None, sets, well(x), density
    for name, well in {"anharmonic": systems.anharmonic, "bump": NAMED["bump"].potential}.items():
        x, psi = systems.moving_packet(well, t)
        film = np.abs(psi) ** 2
        sets = [Film(x, t, noisy(film, 0.01, seed)) for seed in seeds[:4]]
        yield f"Film, {name}, 1% noise", None, sets, well(x), film.mean(axis=0)

    r, density, xc = systems.hookes_atom()
    regime = Electrons(2, external=lambda r: r**2 / 8)
    yield "Hooke's atom", regime, [hf.Density(r, density, radial=True)], xc, r**2 * density
    grids = {
        "even step of 0.01": 0.01 * np.arange(1, 1501),
        "even step of 0.02": 0.02 * np.arange(1, 751),
        "walled logarithmic grid": np.geomspace(1e-5, 25, 1500),
    }
    for z in (4, 10):
        atoms = {"": systems.atom(z)}
        atoms |= {f", {name}": systems.atom_between_walls(z, r) for name, r in grids.items()}
        for name, (r, density, xc) in atoms.items():
            regime, data = Electrons(z, nuclear_charge=z), [hf.Density(r, density, radial=True)]
            yield f"{z}-electron atom{name}", regime, data, xc, r**2 * density
    if not IONS.is_dir():
        print(f"| The 1D ions were skipped: there is no folder {IONS.name}. |")
        return
    x, densities, wells = (
        np.load(IONS / f"{n}.npy") for n in ("grids", "densities", "external_potentials")
    )
    for z in range(4):
        data = [hf.Density(x, densities[z])]
        yield f"One-electron 1D ion, Z = {z + 1}", None, data, wells[z], densities[z]


def other_systems(n_seeds):
    head("Data", "Fits ok", "RMSE", "Error bar", "Coverage", "Seconds")
    for name, regime, sets, truth, weight in _cases(n_seeds):
        scores, n_ok = [], 0
        for data in sets:
            result, took = timed(hf.Particle(regime=regime), data)
            found = result.potential if regime is None else result.xc_potential
            scores.append((*score(found, result.error, truth, weight), took))
            n_ok += result.status == "ok"
        rmse, coverage, bar, took = np.mean(scores, axis=0)
        row(
            name,
            f"{n_ok} of {len(sets)}",
            f"{rmse:.2g}",
            f"{bar:.2g}",
            f"{coverage:.0%}",
            f"{took:.2f}",
        )

    head("Gas, 1% noise", "True (Hz)", "Worst miss", "Error bar", "Seconds")
    x, column = systems.thomas_fermi_image()
    condensate = Condensate(2e5, scattering_length="100a0", transverse_frequency="150Hz")
    gases = {
        "Thermal profile, 100 nK": (Thermal("100nK"), *systems.thermal_cloud(), [100], n_seeds),
        "Condensate's column density": (condensate, (x, x), column, [40, 60], 3),
    }
    for name, (regime, axes, density, truth, n_fits) in gases.items():
        model = hf.Particle("Rb87", regime=regime)
        seeds = range(FIRST_SEED, FIRST_SEED + n_fits)
        fits = [
            timed(model, hf.Density(axes, noisy(density, 0.01, s), length_unit="um")) for s in seeds
        ]
        found = [result["trap_frequency"] for result, _ in fits]
        miss = np.max([np.abs(np.divide(each.value, truth) - 1) for each in found])
        bar = np.mean([np.divide(each.error, truth) for each in found])
        row(name, ", ".join(map(str, truth)), f"{miss:.2%}", f"{bar:.2%}", f"{fits[-1][1]:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["profiles", "systems"])
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        hf.fit(hf.Particle(), hf.Density(X, NAMED["bump"].measured(0.01, 0)))
        for part in arguments.parts:
            {"profiles": profiles, "systems": other_systems}[part](arguments.seeds)
