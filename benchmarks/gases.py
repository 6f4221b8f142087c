"""Coverage and trap frequencies of simulated gases, with the right regime and with a wrong one."""

from dataclasses import replace

import numpy as np

import hamfit as hf
from benchmarks.gases_simulator import BOHR, Gas, condensate
from benchmarks.potentials_traps import score

FIRST_SEED = 20_000
FREQUENCIES = 20.0, 30.0, 40.0
# Each gas with the half width of its window in µm, in a 20 Hz trap.
GASES = {
    "Fermi, T/T_F = 0.1": (Gas("fermi", "Li6", 31e-9, 1e5, 150), 330),
    "Fermi, T/T_F = 0.5": (Gas("fermi", "Li6", 155e-9, 1e5, 150), 520),
    "Bose, not condensed": (Gas("hartree-fock", "Rb87", 215e-9, 2e5, 150), 160),
    "Bose, 30% condensed, Hartree-Fock": (Gas("hartree-fock", "Rb87", 155e-9, 2e5, 150), 140),
    "Bose, 60% condensed, semi-ideal": (Gas("semi-ideal", "Rb87", 118e-9, 2e5, 150), 120),
    "Bose, 95% condensed, Hartree-Fock": (Gas("hartree-fock", "Rb87", 45e-9, 2e5, 150), 80),
}
CLASSICAL = Gas("classical", "Rb87", 200e-9, 1e3, 150), 160
PURE = Gas("thomas-fermi", "Rb87", 10e-9, 2e5, 150), 45


def regime(gas):
    temperature, transverse = f"{1e9 * gas.temperature}nK", f"{gas.transverse}Hz"
    length = {"scattering_length": f"{gas.scattering / BOHR}a0", "transverse_frequency": transverse}
    if gas.kind == "classical":
        return hf.Thermal(temperature)
    if gas.kind == "fermi":
        return hf.Fermi(temperature, gas.atoms, transverse_frequency=transverse)
    if gas.kind == "thomas-fermi":
        return hf.Condensate(gas.atoms, **length)
    return hf.Bose(temperature, gas.atoms, **length)


def trapped(gas, reach, shape, seed=None):
    """In a harmonic trap, or with a seed in one with random odd and quartic terms and a bump."""
    axes = tuple(np.linspace(-1, 1, n) * reach * 20 / f for n, f in zip(shape, FREQUENCIES))  # noqa: B905
    grids = np.meshgrid(*axes, indexing="ij")
    potential = sum(map(gas.harmonic, FREQUENCIES, grids))
    cloud = gas.cloud(axes, potential)
    if seed is None:
        return cloud
    rng, size = np.random.default_rng(seed), np.average(potential, weights=cloud.density)
    units = [x / np.sqrt(np.average(x**2, weights=cloud.density)) for x in grids]
    bump = np.exp(-sum((u - rng.uniform(-1, 1)) ** 2 for u in units) / rng.uniform(0.2, 0.6))
    terms = sum(rng.uniform(-0.06, 0.06) * u**3 + rng.uniform(0.01, 0.05) * u**4 for u in units)
    return gas.cloud(axes, potential + size * (terms + rng.uniform(-0.8, 0.8) * bump))


def fitted(gas, cloud, values, stated=None):
    model = hf.Particle(gas.atom, regime=stated or regime(gas), energy_unit="Hz")
    return hf.fit(model, hf.Density(cloud.axes, values, length_unit="um"))


def scored(result, cloud):
    """Whether it is ok, the coverage, and the RMSE and error bar over the potential's spread."""
    rmse, coverage, bar = score(result.potential, result.error, cloud.potential, cloud.density)
    spread = np.std(cloud.potential[cloud.density > 0.01 * cloud.density.max()])
    return result.status == "ok", coverage, rmse / spread, bar / spread


def _row(name, scores):
    ok, coverage, rmse, bar = np.transpose(scores)
    kept = (ok > 0) | (not ok.any())
    return {
        "Gas": name,
        "Fits ok": f"{ok.sum():.0f} of {len(ok)}",
        "Coverage": f"{np.mean(coverage[kept]):.0%}",
        "Least": f"{np.min(coverage[kept]):.0%}",
        "RMSE": f"{np.median(rmse[kept]):.1%}",
        "Error bar": f"{np.median(bar[kept]):.1%}",
    }


def _right_regime(shape, n_seeds, gases):
    rows = []
    for name, (gas, reach) in gases.items():
        harmonic, scores, misses = trapped(gas, reach, shape), [], []
        for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
            cloud, noise = trapped(gas, reach, shape, seed), (0.01, 0.02)[seed % 2]
            scores.append(scored(fitted(gas, cloud, cloud.measured(noise, seed)), cloud))
            found = fitted(gas, harmonic, harmonic.measured(noise, seed)).parameters
            frequency = found["trap_frequency"].value if "trap_frequency" in found else np.nan
            misses.append(np.abs(frequency / np.array(FREQUENCIES[: len(shape)]) - 1).max())
        worst = {"Frequency's miss": f"{np.median(misses):.1%}", "Worst": f"{np.max(misses):.1%}"}
        rows.append(_row(name, scores) | worst)
    return rows


def profiles(n_seeds=6, gases=GASES):
    return _right_regime((241,), n_seeds, gases)


def images(n_seeds=2, gases=GASES):
    return _right_regime((96, 96), n_seeds, gases)


def rings(n_seeds=2):
    """A tilted ring with a barrier."""
    x = np.linspace(-60, 60, 100)
    a, b = np.meshgrid(x, x, indexing="ij")
    trap = 4 * (np.hypot(a, b) - 38) ** 2 + 0.4 * a + 40 * np.exp(-((a - 38) ** 2 + b**2) / 50)
    sodium = Gas("thomas-fermi", "Na23", 1e-9, 29e3, 1000, 54.5 * BOHR)
    fermi, bose = Gas("fermi", "Li6", 30e-9, 3e4, 150), Gas("semi-ideal", "Rb87", 40e-9, 6e5, 150)
    rows = []
    for name, (gas, cloud) in {
        "Condensate, Gross-Pitaevskii": (sodium, condensate(sodium, (x, x), trap)),
        "Fermi": (fermi, fermi.cloud((x, x), 12 * trap)),
        "Bose": (bose, bose.cloud((x, x), 4 * trap)),
    }.items():
        sets = [cloud.measured(0.02, FIRST_SEED + seed) for seed in range(n_seeds)]
        rows.append(_row(name, [scored(fitted(gas, cloud, values), cloud) for values in sets]))
    return rows


def _saturated(share, x, rng):
    measured = np.linspace(0, 3, 300)
    return np.interp(2.5 * share, measured + 1 - np.exp(-measured), measured)


def _fringed(share, x, rng):
    return share + 0.04 * np.sin(2 * np.pi * (x / rng.uniform(70, 130) + rng.random()))


CAMERAS = {
    "Saturating probe": _saturated,
    "Stray light": lambda share, x, rng: -np.log(0.03 + 0.97 * np.exp(-4 * share)),
    "Slow fringe": _fringed,
}


def departures(n_seeds=6, anharmonic=False):
    """Profiles that are stated as a classical gas or as a pure condensate."""
    cases = {name: (*pair, None) for name, pair in GASES.items()}
    cases |= {name: (*CLASSICAL, camera) for name, camera in CAMERAS.items()}
    rows = []
    for name, (gas, reach, camera) in cases.items():
        is_condensed, scores = trapped(gas, reach, (241,)).condensed > 0.2, []
        for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
            seen = cloud = trapped(gas, reach, (241,), seed if anharmonic else None)
            stated = replace(gas, kind="classical")
            if is_condensed:
                stated = replace(gas, kind="thomas-fermi", atoms=cloud.condensed * gas.atoms)
            if camera:
                share, rng = cloud.density / cloud.density.max(), np.random.default_rng(seed)
                seen = replace(cloud, density=camera(share, cloud.axes[0], rng))
            scores.append(scored(fitted(stated, cloud, seen.measured(0.01, seed)), cloud))
        rows.append(_row(f"{name}, as {regime(stated).name}", scores))
    return rows


def anharmonic_departures():
    return departures(anharmonic=True)


def own_model(n_seeds=10):
    """Profiles that are what was stated."""
    rows = []
    for name, (gas, reach) in {"Classical": CLASSICAL, "Pure condensate": PURE}.items():
        for trap in ("harmonic", "anharmonic"):
            scores = []
            for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
                cloud = trapped(gas, reach, (241,), seed if trap == "anharmonic" else None)
                if cloud.condensed:
                    cloud = condensate(gas, cloud.axes, cloud.potential)
                values = cloud.measured((0.01, 0.02)[seed % 2], seed)
                scores.append(scored(fitted(gas, cloud, values), cloud))
            rows.append(_row(f"{name}, {trap}", scores))
    return rows
