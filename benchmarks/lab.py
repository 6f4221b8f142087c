"""From what a lab records, or a chemist computes, to a potential."""

import time

import numpy as np

import hamfit as hf
from benchmarks import lab_systems as systems
from benchmarks.needs import published_data
from benchmarks.potentials_traps import score

FIRST_SEED = 10_000
BEAD = hf.Particle(regime=hf.Thermal(f"{systems.ROOM}K"))
KT = 4.0729  # In pN nm.


def frames(n_seeds=2):
    cameras = {
        "3,000 counts": {},
        "At twice the saturation intensity": {"saturation": 1500},
        "Unlit corners": {"aperture": 70},
        "6% fringes, 16 light frames": {"fringes": 0.06, "n_lights": 16},
    }
    gas, rows = hf.Particle("Rb87", regime=hf.Thermal("200nK")), []
    for name, camera in cameras.items():
        found = []
        for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
            shot = systems.shot(np.random.default_rng(seed), systems.thermal_shadow(), **camera)
            data = hf.absorption_image(*shot, pixel_size="2um", saturation=camera.get("saturation"))
            result = hf.fit(gas, data)
            columns, lines = (np.round(axis / systems.PIXEL).astype(int) for axis in data.axes)
            shadow = systems.thermal_shadow()[np.ix_(lines, columns)].T
            coverage = score(result.potential, result.error, -200 * np.log(shadow), shadow)[1]
            miss = np.abs(result["trap_frequency"].value / systems.FREQUENCIES - 1).max()
            found.append((result.status == "ok", miss, coverage))
        n_ok, misses, coverages = np.transpose(found)
        rows.append(
            {
                "Frames": name,
                "Fits ok": f"{n_ok.sum():.0f} of {n_seeds}",
                "Worst miss of a frequency": f"{misses.max():.1%}",
                "Coverage": f"{coverages.mean():.0%}",
            }
        )
    return rows


def real_ring():
    folder, rows = published_data("clouds/ring"), []
    gas = hf.Condensate(29_000, scattering_length="54.5a0", transverse_frequency="1kHz")
    for name, stem in {"The ring": "shot", "The empty shot": "empty"}.items():
        start, paths = time.process_time(), sorted(folder.glob(f"{stem}-*"))
        try:
            data = hf.read_density(paths, pixel_size="0.401um", saturation=2410)
            result = hf.fit(hf.Particle("Na23", regime=gas), data)
            status, error = result.status, f"{result.typical_error:.1f}"
        except hf.HamfitError:
            status, error = "error", ""
        seconds = f"{time.process_time() - start:.1f}"
        rows.append(
            {"Frames": name, "Status": status, "Typical error (Hz)": error, "CPU seconds": seconds}
        )
    return rows


def _harmonic(x):
    return 0.05 * x**2 / 2 / KT


def traces(n_traces=50):
    rng = np.random.default_rng(FIRST_SEED)
    kinds = {
        "Lag-1 correlation 0": (10_000, 0),
        "Lag-1 correlation 0.9": (10_000, 0.9),
        "Lag-1 correlation 0.99": (10_000, 0.99),
        "The same, longer": (100_000, 0.99),
        "Ringing, with a quality factor of 15": (20_000, 0.99, 0.05, 0.3),
    }
    sets = {
        name: (_harmonic, [systems.harmonic_trace(rng, *kind) for _ in range(n_traces)])
        for name, kind in kinds.items()
    }
    hopping = systems.hopping_traces(rng, 40_000, n_traces // 2)
    rows = []
    for name, (trap, paths) in (sets | {"Double well": (systems.double_well, hopping)}).items():
        fits = [hf.fit(BEAD, hf.Density.from_positions(x, length_unit="nm")) for x in paths]
        good = [fit for fit in fits if fit.status == "ok"]
        rmse, coverage, bar = np.mean(
            [score(f.potential, f.error, trap(f.x), np.exp(-trap(f.x))) for f in good], axis=0
        )
        values, errors = np.transpose([(f["stiffness"].value, f["stiffness"].error) for f in good])
        row = {"Trace": name, "Samples": f"{len(paths[0]):,}"}
        row["Fits ok"] = f"{len(good)} of {len(fits)}"
        row["V in kT: RMSE (error bar), coverage"] = f"{rmse:.2f} ({bar:.2f}), {coverage:.0%}"
        if trap is _harmonic:
            row["Stiffness's error"] = f"{np.mean(errors / values):.1%}"
            row["Within two errors"] = f"{np.mean(abs(values - 0.05) < 2 * errors):.0%}"
        rows.append(row)
    return rows


def gaussian_atoms():
    rows = []
    for atom, charge in {"Be": 4, "Ne": 10, "Ar": 18}.items():
        for functional in systems.FUNCTIONALS:
            r, density, xc = systems.gaussian_atom(charge, functional)
            model = hf.Particle(regime=hf.Electrons(charge, nuclear_charge=charge))
            result = hf.fit(model, hf.Density(r, density, radial=True))
            weight = r**2 * density * result.reliable
            miss = np.abs(result.xc_potential - xc)[(r > 0.05) & (r < 3)].max()
            rows.append(
                {
                    "Atom": atom,
                    "Potential": functional.capitalize(),
                    "Status": result.status,
                    "Worst miss, 0.05 to 3 bohr": f"{miss:.3f}",
                    "Coverage": f"{score(result.xc_potential, result.xc_error, xc, weight)[1]:.0%}",
                }
            )
    return rows
