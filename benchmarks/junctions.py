"""The default fit under superconducting, polarised and pumping tips, on the dense simulator."""

from dataclasses import replace

import numpy as np

import hamfit as hf
from benchmarks.dense import Junction, System, spectra
from benchmarks.spin_accuracy import SEED, each


def under_gap(rng):
    """Two to six sites. Half of the files state their conditions, and a third have one polarity."""
    couplings, total = rng.uniform(25, 45, rng.choice([1, 3, 4, 5])), rng.uniform(0.5, 2.7)
    share = rng.choice([1, 0, 0.5] if total < 1.6 else [0.5, 0.6])
    junction = Junction(
        rng.choice([0.5, 1.2, 4.2]),
        modulation=rng.uniform(0.1, 0.8),
        width=rng.uniform(0.1, 1.2),
        U=rng.uniform(0.15, 0.5),
        kondo=rng.choice([0, 0.04]),
        tip_gap=share * total,
        sample_gap=(1 - share) * total,
        dynes=0.06,
        noise=rng.uniform(0.002, 0.008),
        seed=rng.integers(2**31),
    )
    reach = 60 if len(couplings) == 1 else 90
    bias = np.linspace(0, reach, 241) if rng.random() < 1 / 3 else np.linspace(-reach, reach, 401)
    system = System([0.5] * (len(couplings) + 1), J=couplings)
    data = hf.Spectra(bias, spectra(system, bias, junction))
    if rng.random() < 0.5:
        data = replace(data, temperature=junction.temperature, modulation=junction.modulation)
    return couplings, data, junction


def _gap_outcome(case):
    couplings, data, junction = case
    result = hf.fit(data)
    gap = result.instrument.get("superconducting gap")
    gap_miss = gap.value - junction.tip_gap - junction.sample_gap if gap else np.nan
    return result.status, (result["J"].value - couplings) / result["J"].error, gap_miss


def _scores(statuses, misses):
    is_ok, misses = np.array(statuses) == "ok", [np.nan_to_num(np.abs(x), nan=99) for x in misses]
    return {
        "Number": len(misses),
        "ok": int(is_ok.sum()),
        "Within two errors": f"{np.mean(np.concatenate(misses) < 2):.0%}",
        "ok and four errors off": sum(
            x.max() > 4 for x, ok in zip(misses, is_ok, strict=True) if ok
        ),
    }


def gaps(count=30, seed=SEED):
    rng = np.random.default_rng([seed, 20])
    outcomes = each(_gap_outcome, [under_gap(rng) for _ in range(count)])
    statuses, misses, gap_misses = zip(*outcomes, strict=True)
    found = {
        "Gap found": int(np.isfinite(gap_misses).sum()),
        "Its median miss (meV)": f"{np.nanmedian(np.abs(gap_misses)):.2f}",
    }
    return [_scores(statuses, misses) | found]


TIPS = {
    "U up to 1": lambda rng: {},
    "and P up to 0.5": lambda rng: {"polarisation": rng.uniform(-0.5, 0.5)},
    "and pumping": lambda rng: {"pumping": 10 ** rng.uniform(-1.3, 0.3)},
    "and both": lambda rng: {
        "polarisation": rng.uniform(-0.4, 0.4),
        "pumping": 10 ** rng.uniform(-1.3, 0),
    },
}


def atom(rng, tip):
    """A spin of 1 to 5/2 in four fields, with either form of the third order."""
    spin = rng.choice([1, 1.5, 2, 2.5])
    size = rng.choice([-1, 1]) * rng.uniform(3, 6) / (2 * spin - 1)
    truth = {"D": size, "E": abs(size) * rng.uniform(0.08, 0.25), "g": rng.uniform(1.9, 2.3)}
    polarisation = tip.get("polarisation", 0)
    junction = Junction(
        0.6,
        modulation=0.1,
        width=rng.uniform(0.01, 0.08),
        U=rng.uniform(0, 1),
        kondo=rng.uniform(0.01, 0.07),
        cutoff=20,
        ternes=rng.random() < 0.5,
        pumping=tip.get("pumping", 0),
        noise=0.004,
    )
    fields, bias, data = [(0, 0, 0), (0, 0, 3), (0, 0, 7), (6, 0, 0)], np.linspace(-14, 14, 401), []
    for field in fields:
        # The tip's spins point against the field.
        spins = -polarisation * np.sign(field)
        here = replace(junction, polarisation=spins, seed=rng.integers(2**31))
        didv = spectra(System([spin], field=field, **truth), bias, here)
        data.append(hf.Spectra(bias, didv, temperature=0.6, modulation=0.1))
    return spin, truth | {"U": junction.U, "P": polarisation}, fields, data


def _atom_outcome(case):
    spin, truth, fields, data = case
    model = hf.Chain(1, spin=spin, D=hf.Free(), E=hf.Free(), g=hf.Free())
    result = hf.fit_jointly(model, data, fields=fields)

    def miss(found, name):
        return float(np.squeeze((found.value - truth[name]) / found.error)) if found else np.nan

    tip = result.fits[2].instrument
    of_tip = miss(tip.get("potential scattering U"), "U"), miss(tip.get("tip polarisation"), "P")
    return result.status, np.array([miss(result[name], name) for name in "DEg"]), of_tip


def atoms(count=5, seed=SEED):
    rows = []
    for index, (name, tip) in enumerate(TIPS.items()):
        rng = np.random.default_rng([seed, 30 + index])
        outcomes = each(_atom_outcome, [atom(rng, tip(rng)) for _ in range(count)])
        statuses, misses, of_tip = zip(*outcomes, strict=True)
        within = np.sum(np.abs(of_tip) < 2, axis=0)
        covered = {"U within two": int(within[0]), "P within two": int(within[1])}
        rows.append({"Tip": name} | _scores(statuses, misses) | covered)
    return rows
