"""The default spin fit on data that break its assumptions."""

from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.special import expit

import hamfit as hf
from benchmarks import foreign
from benchmarks.spin_accuracy import SEED, each, score_line, scored


def _bonds(rng, lengths=(6, 8, 10), closed=False):
    return rng.uniform(30, 45, rng.choice(lengths) - (not closed))


def _spin_one(rng):
    bonds = _bonds(rng, (4, 6)) / 2
    return bonds, foreign.measured(hf.Chain(len(bonds) + 1, bonds, spin=1), rng)


def _ring(rng):
    bonds = _bonds(rng, closed=True)
    return bonds[:-1], foreign.measured(hf.Chain(len(bonds), bonds, ring=True), rng)


def _second_neighbour(rng):
    bonds, second = _bonds(rng), rng.choice([1, -1]) * rng.uniform(4, 12)
    return bonds, foreign.measured(hf.Chain(len(bonds) + 1, bonds, J2=second), rng)


def _rearranged(rows_of):
    def case(rng):
        data = foreign.realistic(bonds := _bonds(rng), rng)
        rows = rows_of(data.n_sites, rng)
        return bonds[: len(rows) - 1], replace(data, didv=data.didv[rows])

    return case


def _swapped(n_sites, rng):
    first = rng.integers(n_sites - 1)
    return np.r_[:first, first + 1, first, first + 2 : n_sites]


IMPOSTORS = {
    "spins 1": _spin_one,
    "a ring": _ring,
    "a second neighbour of 4 to 12 meV": _second_neighbour,
    "two neighbours swapped": _rearranged(_swapped),
    "sites shuffled": _rearranged(lambda n_sites, rng: rng.permutation(n_sites)),
    "the last site left out": _rearranged(lambda n_sites, rng: np.arange(n_sites - 1)),
    "the last two left out": _rearranged(lambda n_sites, rng: np.arange(n_sites - 2)),
}


def _verdicts(case):
    truth, data = case
    results = [hf.fit(data, method=method) for method in ("fit", "network")]
    misses = [np.abs(x["J"].value - truth) / x["J"].error for x in results]
    return [(x.status == "ok", miss.max() > 3) for x, miss in zip(results, misses, strict=True)]


def impostors(count=8, seed=SEED + 1):
    rows = []
    for index, (name, case) in enumerate(IMPOSTORS.items()):
        rng = np.random.default_rng([seed, index])
        passed, wrong = np.transpose(each(_verdicts, [case(rng) for _ in range(count)]))
        row = {"Really": name, "Number": count}
        for method, ok, off in zip(("fit", "network"), passed, wrong, strict=True):
            row |= {f"ok, {method}": ok.sum(), f"ok and wrong, {method}": (ok & off).sum()}
        rows.append(row)
    return rows


def _rises(data):
    return np.ptp(data.didv, axis=1, keepdims=True)


def _parabola(data, rng):
    heights = rng.uniform(0.3, 1) * rng.uniform(0.8, 1.2, (data.n_sites, 1))
    return replace(data, didv=data.didv + heights * _rises(data) * (data.bias / 100) ** 2)


def _at_every_site(shape):
    def spoilt(data, rng):
        curve = shape((data.bias - rng.uniform(10, 80)) / rng.uniform(1.5, 4))
        return replace(data, didv=data.didv + rng.uniform(0.05, 0.25) * _rises(data) * curve)

    return spoilt


def _offset(data, rng):
    return replace(data, bias=data.bias + rng.choice([1, -1]) * rng.uniform(1, 2.5))


def _one_site_inverted(data, rng):
    didv = data.didv - rng.uniform(0, 3) * _rises(data)
    didv[rng.integers(data.n_sites)] *= -1
    return replace(data, didv=didv)


FAULTS = {
    "a parabola of 0.3 to 1 rise": _parabola,
    "a foreign step of 5 to 25% at every site": _at_every_site(expit),
    "a foreign peak of 5 to 25% at every site": _at_every_site(lambda x: 1 / (1 + x**2)),
    "a bias offset of 1 to 2.5 mV, one polarity": _offset,
    "any level, and one site inverted": _one_site_inverted,
}


def faults(count=20, seed=SEED):
    rows = []
    for index, (name, spoilt) in enumerate(FAULTS.items()):
        rng = np.random.default_rng([seed, 10 + index])
        truths = [foreign.couplings("even", rng) for _ in range(count)]
        cases = [(truth, spoilt(foreign.realistic(truth, rng), rng)) for truth in truths]
        rows.append(score_line(name, each(scored, cases)))
    return rows


def _with_second_neighbour(rng, uniform):
    n_sites = rng.choice([4, 6, 8, 10, 12])
    bonds = (
        np.full(n_sites - 1, rng.uniform(30, 45)) if uniform else rng.uniform(30, 45, n_sites - 1)
    )
    model = hf.Chain(n_sites, bonds, J2=rng.choice([1, -1]) * rng.uniform(1, 8))
    if rng.random() < 0.6:
        return bonds, foreign.measured(model, rng)
    noise, seed = rng.uniform(0.0005, 0.003), int(rng.integers(2**31))
    return bonds, hf.simulate(
        model, hf.STM(foreign.BIAS, temperature=4.5, width=1.5, noise=noise, seed=seed)
    )


def _allowed_for(case):
    truth, data, model, method = case
    result = hf.fit(model, data, method=method)
    misses = np.abs(result["J"].value - truth)
    is_fitted = "J2" in result.parameters
    return misses, result["J"].error, result.status == "ok", is_fitted, bool(result.unequal_bonds)


def second_neighbour(count=40, seed=SEED):
    rng, sets = np.random.default_rng([seed, 20]), {}
    for label, uniform in (("unequal bonds and J2", False), ("equal bonds and J2", True)):
        sets[label] = [(*_with_second_neighbour(rng, uniform), None, "fit") for _ in range(count)]
    sets["unequal bonds and J2, by the network"] = [
        (*x[:3], "network") for x in sets["unequal bonds and J2"][::2]
    ]
    truths = [foreign.couplings("even", rng) for _ in range(count)]
    stated = [(x, foreign.realistic(x, rng), hf.Chain(len(x) + 1, J2=0), "fit") for x in truths]
    rows = []
    for label, cases in (sets | {"no J2, and J2 = 0 stated": stated}).items():
        misses, errors, ok, fitted, unequal = zip(*each(_allowed_for, cases), strict=True)
        scores = [miss / error for miss, error in zip(misses, errors, strict=True)]
        rows.append(
            {
                "Chains": label,
                "Number": len(cases),
                "ok": sum(ok),
                "J2 fitted": sum(fitted),
                "Within one error": f"{np.mean(np.concatenate(scores) < 1):.0%}",
                "Within two": f"{np.mean(np.concatenate(scores) < 2):.0%}",
                "ok and 4 errors off": sum(x.max() > 4 for x in compress(scores, ok)),
                "Median error (meV)": f"{np.nanmedian(np.concatenate(errors)):.2f}",
                "Called unequal": sum(unequal),
            }
        )
    return rows
