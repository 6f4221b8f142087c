"""Accuracy, coverage and wall time of fits to simulated measurements with known potentials."""

import time

import numpy as np
from joblib import Parallel, delayed

import hamfit as hf
from benchmarks import potentials_systems as systems
from benchmarks.needs import published_data
from benchmarks.potentials_awkward import AWKWARD
from benchmarks.potentials_systems import noisy
from benchmarks.potentials_traps import FEATURES, NAMED, X, random_trap, score

LEVELS = {"0.1% noise": 1e-3, "1% noise": 1e-2, "10⁴ samples": 1e4, "10⁶ samples": 1e6}
FIRST_SEED = 10_000
TRAPS = [*NAMED, *(f"random, {feature}" for feature in FEATURES)]


def timed(model, data):
    start = time.perf_counter()
    return hf.fit(model, data), time.perf_counter() - start


def warm_up():
    hf.fit(hf.Particle(), hf.Density(X, NAMED["bump"].measured(0.01, 0)))


def _seeds(n_seeds):
    return range(FIRST_SEED, FIRST_SEED + n_seeds)


def _profile(name, seed):
    """For each level: RMSE, coverage, error bar, whether it is ok with its state, and seconds."""
    trap, found = NAMED.get(name) or random_trap(name.removeprefix("random, "), seed), []
    for index, level in enumerate(LEVELS.values()):
        data = hf.Density(X, trap.measured(level, [seed, TRAPS.index(name), index]))
        result, took = timed(hf.Particle(), data)
        scores = score(result.potential, result.error, trap.potential(X), trap.density)
        found.append((*scores, result.status == "ok" and result.state == trap.state, took))
    return found


def profiles(n_seeds=20):
    jobs = (delayed(_profile)(name, seed) for name in TRAPS for seed in _seeds(n_seeds))
    found = np.reshape(Parallel(-1)(jobs), (len(TRAPS), n_seeds, len(LEVELS), -1))
    return [
        {"Trap": name}
        | {
            level: f"{rmse:.3f} ({bar:.3f}), {coverage:.0%}"
            for level, (rmse, coverage, bar, *_) in zip(LEVELS, fits.mean(axis=0), strict=True)
        }
        | {"Fits ok, with the right state": f"{fits[..., 3].sum():.0f} of {fits[..., 3].size}"}
        for name, fits in zip(TRAPS, found, strict=True)
    ]


def profile_times(n_seeds=2):
    warm_up()
    seconds = np.array([_profile(name, s) for name in TRAPS for s in _seeds(n_seeds)])[..., -1]
    median, slowest = f"{np.median(seconds):.2f}", f"{seconds.max():.2f}"
    return [{"Fits": seconds.size, "Median seconds": median, "Slowest": slowest}]


def _scored(name, n_ok, scores):
    rmse, coverage, bar = np.nanmean(scores, axis=0)
    return {
        "Data": name,
        "Fits ok": f"{n_ok} of {len(scores)}",
        "RMSE": f"{rmse:.2g}",
        "Error bar": f"{bar:.2g}",
        "Coverage": f"{coverage:.0%}",
    }


def awkward_profiles(n_seeds=10):
    rows = []
    for name, profile in AWKWARD.items():
        found = Parallel(-1)(delayed(profile.scored)(seed) for seed in _seeds(n_seeds))
        n_ok = sum(status == "ok" for status, *_ in found)
        rows.append(_scored(name.capitalize(), n_ok, [scores for _, *scores in found]))
    return rows


def _row(name, sets, truth, weight, regime=None):
    """`weight` defines the cloud. With a regime, `truth` is the exchange-correlation potential."""
    fits = [timed(hf.Particle(regime=regime), data) for data in sets]
    pairs = [(r.xc_potential, r.xc_error) if regime else (r.potential, r.error) for r, _ in fits]
    scores = [score(*pair, truth, weight) for pair in pairs]
    row = _scored(name, sum(result.status == "ok" for result, _ in fits), scores)
    return row | {"Seconds": f"{np.mean([took for _, took in fits]):.2f}"}


def images(n_seeds=2, side=128):
    warm_up()
    x, density, truth = systems.image(systems.coupled_trap, side)
    fringes = 0.1 + 0.01 * np.sin(np.add.outer(1.1 * x, 0.7 * x))
    rows = []
    for name, background in {"": 0, ", offset and fringes": fringes}.items():
        sets = [hf.Density((x, x), noisy(density, 0.01, s) + background) for s in _seeds(n_seeds)]
        rows.append(_row(f"{side} × {side} image, 1% noise{name}", sets, truth, density))
    x, density, truth = systems.cube(side // 2)
    for name, values in {"clean": density, "1% noise": noisy(density, 0.01)}.items():
        data = hf.Density((x, x, x), values)
        rows.append(_row(f"{side // 2}³ cube, {name}", [data], truth, density))
    return rows


def moving_states(n_seeds=4):
    warm_up()
    wells = {
        "oscillator": lambda x: x**2 / 2,
        "Pöschl-Teller": lambda x: -3 / np.cosh(x) ** 2,
        "anharmonic": systems.anharmonic,
    }
    t, seeds, rows = np.linspace(0, 2 * np.pi, 64), _seeds(n_seeds), []
    for name, well in wells.items():
        x, p, values, density = systems.wigner_function(well, t)
        rows.append(_row(f"Wigner, {name}, clean", [hf.Wigner(x, p, t, values)], well(x), density))
        sets = [hf.Wigner(x, p, t, noisy(values, 0.01, seed)) for seed in seeds]
        rows.append(_row(f"Wigner, {name}, 1% noise", sets, well(x), density))
    for name, well in {"anharmonic": systems.anharmonic, "bump": NAMED["bump"].potential}.items():
        x, psi = systems.moving_packet(well, t)
        film = np.abs(psi) ** 2
        sets = [hf.Film(x, t, noisy(film, 0.01, seed)) for seed in seeds[:3]]
        rows.append(_row(f"Film, {name}, 1% noise", sets, well(x), film.mean(axis=0)))
    return rows


def atoms(charges=(4, 10)):
    warm_up()
    grids = {f"even step of {h}": h * np.arange(1, round(15 / h) + 1) for h in (0.01, 0.02, 0.04)}
    grids["walled logarithmic grid"] = np.geomspace(1e-5, 25, 1500)
    cases = {"Hooke's atom": (hf.Electrons(2, external=lambda r: r**2 / 8), systems.hookes_atom())}
    for z in charges:
        regime = hf.Electrons(z, nuclear_charge=z)
        cases[f"{z}-electron atom"] = regime, systems.atom(z)
        for name, r in grids.items():
            cases[f"{z}-electron atom, {name}"] = regime, systems.atom_between_walls(z, r)
    return [
        _row(name, [hf.Density(r, density, radial=True)], xc, r**2 * density, regime)
        for name, (regime, (r, density, xc)) in cases.items()
    ]


def ions():
    folder = published_data("densities/ions-1d")
    names = "grids", "densities", "external_potentials"
    x, densities, wells = (np.load(folder / f"{name}.npy") for name in names)
    warm_up()
    return [
        _row(f"One-electron 1D ion, Z = {i + 1}", [hf.Density(x, density)], wells[i], density)
        for i, density in enumerate(densities[:4])
    ]


def gases(n_profiles=20, n_images=3):
    warm_up()
    x, column = systems.thomas_fermi_image()
    thermal = hf.Thermal("100nK")
    condensate = hf.Condensate(2e5, scattering_length="100a0", transverse_frequency="150Hz")
    cases = {
        "Thermal profile, 100 nK": (thermal, *systems.thermal_cloud(), [100], n_profiles),
        "Condensate's column density": (condensate, (x, x), column, [40, 60], n_images),
    }
    rows = []
    for name, (regime, axes, density, truth, n_fits) in cases.items():
        sets = [hf.Density(axes, noisy(density, 0.01, s), length_unit="um") for s in _seeds(n_fits)]
        fits = [timed(hf.Particle("Rb87", regime=regime), data) for data in sets]
        found = [result["trap_frequency"] for result, _ in fits]
        rows.append(
            {
                "Gas, 1% noise": name,
                "True (Hz)": ", ".join(map(str, truth)),
                "Worst miss": f"{np.max([abs(np.divide(f.value, truth) - 1) for f in found]):.2%}",
                "Error bar": f"{np.mean([np.divide(f.error, truth) for f in found]):.2%}",
                "Seconds": f"{np.mean([took for _, took in fits]):.2f}",
            }
        )
    return rows
