"""Single atoms from the dense simulator: their errors, their spin, and one-step spectra."""

from time import process_time

import numpy as np

import hamfit as hf
from benchmarks.dense import Junction, System, spectra
from benchmarks.spin_accuracy import SEED, each

SPINS = (1, 1.5, 2, 2.5)
BIAS = np.linspace(-10, 10, 401)
KINDS = ("potential scattering", "polarised tip", "pumping")
_FREE = {"D": hf.Free(), "E": hf.Free(), "g": hf.Free()}


def atom(spin, kind, rng):
    """The truth, the fields, the temperature, and a spectrum at each field."""
    axial = rng.choice([1, -1]) * rng.uniform(2, 5) / (2 * spin - 1)
    truth = {"D": axial, "E": abs(axial) * rng.uniform(0.03, 0.3), "g": rng.uniform(1.8, 2.4)}
    fields = [(0, 0, 0), (0, 0, 3), (0, 0, 7), (6, 0, 0)][: rng.integers(3, 5)]
    common = {
        "temperature": rng.uniform(0.4, 1.2),
        "modulation": rng.uniform(0, 0.1),
        "U": rng.uniform(0, 1),
        "kondo": rng.uniform(0.01, 0.06),
        "cutoff": rng.choice([20, 100]),
        "ternes": rng.random() < 0.5,
        "pumping": rng.uniform(0.1, 1) * (kind == "pumping"),
        "noise": rng.uniform(0.002, 0.008),
    }
    polarisation = rng.uniform(0.15, 0.5) * (kind == "polarised tip")
    data = []
    for field in fields:
        along = polarisation * np.sign(field)
        junction = Junction(**common, polarisation=along, seed=rng.integers(2**31))
        didv = spectra(System([spin], **truth, field=field), BIAS, junction)
        data.append(hf.Spectra(BIAS, didv * (1 + rng.normal(0, 0.02) * BIAS / 10)))
    return truth, fields, common["temperature"], data


def _fitted(case):
    stated, (truth, fields, temperature, data) = case
    began, model = process_time(), hf.Chain(1, spin=stated, **_FREE)
    result = hf.fit_jointly(model, data, fields=fields, temperature=temperature)
    misses = [abs(result[x].value[0] - truth[x]) / result[x].error[0] for x in truth]
    return result.status == "ok", misses, result.spin_probabilities, process_time() - began


def _study(count, *, is_free):
    rows, spins = [], np.resize(SPINS, count)
    for index, kind in enumerate(KINDS):
        rng = np.random.default_rng([SEED, index])
        cases = [("free" if is_free else x, atom(x, kind, rng)) for x in spins]
        ok, misses, chances, seconds = map(np.array, zip(*each(_fitted, cases), strict=True))
        row = {"Measured with": kind, "ok": f"{ok.sum()} of {count}"}
        if is_free:
            odds = np.array(
                [x[spin] / max(x.values()) for x, spin in zip(chances, spins, strict=True)]
            )
            row |= {
                "Spin found": np.sum(odds == 1),
                "Found, or named as a rival": np.sum(odds > 1 / 30),
            }
        row["Within 2 errors"] = f"{np.mean(misses[ok] < 2):.0%}"
        row["Largest miss, in errors"] = f"{misses[ok].max(initial=0):.1f}"
        rows.append(row | {"CPU (s)": f"{seconds.mean():.1f}"})
    return rows


def stated_spin(count=8):
    return _study(count, is_free=False)


def free_spin(count=8):
    return _study(count, is_free=True)


def _one_step(case):
    spin, axial, kondo, seed = case
    junction = Junction(1.0, U=0.5, kondo=kondo, ternes=seed % 2, noise=0.004, seed=seed)
    data = hf.Spectra(BIAS, spectra(System([spin], D=axial), BIAS, junction))
    result = hf.fit(hf.Chain(1, spin=spin, D=hf.Free()), data, temperature=1.0)
    is_right = abs(result["D"].value[0] - axial) < 3 * result["D"].error[0]
    if result.status == "ok":
        return "ok and right" if is_right else "ok and wrong"
    failed = next(check.code for check in result.checks if not check.passed)
    return "Both signs named" if failed == "equal_readings" else "Refused otherwise"


def one_step(count=4):
    """One spectrum with no field, and the right spin stated."""
    rng, rows = np.random.default_rng(SEED), []
    for spin in SPINS:
        steps = rng.uniform(3, 7, count)
        # An easy plane's step lies at D or 2D, and an easy axis's at (2S − 1)|D|.
        axial = np.where(np.arange(count) % 2, steps / (1 + 2 * spin % 2), steps / (1 - 2 * spin))
        cases = [(spin, x, rng.uniform(0.01, 0.08), n // 2) for n, x in enumerate(axial)]
        outcomes = each(_one_step, cases)
        names = ("ok and right", "Both signs named", "ok and wrong", "Refused otherwise")
        rows.append({"Spin": spin} | {name: outcomes.count(name) for name in names})
    return rows
