"""Accuracy and calibration of the spin fit, with default options."""

import csv
from time import process_time

import numpy as np
from joblib import Parallel, delayed

import hamfit as hf
from benchmarks import foreign
from benchmarks.needs import published_data

# The fit was developed on other seeds than these.
SEED = 2027


def each(function, cases):
    return Parallel(n_jobs=-1)(delayed(function)(case) for case in cases)


def published_file(name):
    return published_data("stm-chains") / name


def measured_files():
    with published_file("reference.csv").open() as file:
        return {row["file"]: float(row["first_step_mev"]) for row in csv.DictReader(file)}


def paper_map_error(result):
    """Lupi et al.'s measure: over 0-50 mV, in units of the amplitude from 0-3 mV to 40-50 mV."""
    bias, didv = result.data.bias, result.data.didv
    rise = np.abs(didv - didv[:, bias <= 3].mean(axis=1, keepdims=True))
    unit = rise[:, (bias >= 40) & (bias <= 50)].mean(axis=1, keepdims=True)
    return np.abs((didv - result.rebuilt) / unit)[:, bias <= 50].mean()


def measured():
    def both_windows(name):
        data = hf.read(published_file(name))
        return hf.fit(data), hf.fit(data, max_bias=50)

    steps, rows = measured_files(), []
    fits = each(both_windows, steps)
    for (name, step), (whole, half) in zip(steps.items(), fits, strict=True):
        moves = np.abs(whole["J"].value - half["J"].value)
        rows.append(
            (name, whole, 100 * paper_map_error(whole), abs(whole["gap"].value - step), moves)
        )

    def line(label, chosen):
        moves = np.concatenate([row[4] for row in chosen])
        errors = np.concatenate([row[1]["J"].error for row in chosen])
        agreeing = [
            np.abs(x["J"].value - x.network.value) < 2 * np.hypot(x["J"].error, x.network.error)
            for _, x, *_ in chosen
        ]
        return {
            "File": label,
            "ok": f"{sum(row[1].status == 'ok' for row in chosen)} of {len(chosen)}",
            "Map error": f"{np.mean([row[2] for row in chosen]):.1f}%",
            "Gap off by (meV)": f"{np.mean([row[3] for row in chosen]):.2f}",
            "Median error (meV)": f"{np.median(errors):.2f}",
            "Move at 50 mV (meV)": f"{moves.mean():.2f}",
            "Moves within two errors": f"{np.mean(moves < 2 * errors):.0%}",
            "Network agrees": f"{np.concatenate(agreeing).mean():.0%}",
        }

    return [line(row[0].removesuffix("_SYM.csv"), [row]) for row in rows] + [line("All", rows)]


def scored(case):
    truth, data = case
    began = process_time()
    result = hf.fit(data)
    misses = np.array(result.model.J) - truth
    return misses, result["J"].error, result.status, result.unequal_bonds, process_time() - began


def score_line(label, outcomes):
    misses, errors, statuses, unequal, seconds = zip(*outcomes, strict=True)
    wrong = [np.any(np.abs(m) > np.maximum(5 * e, 3)) for m, e in zip(misses, errors, strict=True)]
    misses, errors = np.abs(np.concatenate(misses)), np.concatenate(errors)
    return {
        "Chains": label,
        "Number": len(outcomes),
        "Mean error (meV)": f"{misses.mean():.3f}",
        "Within one error": f"{np.mean(misses < errors):.0%}",
        "Within two": f"{np.mean(misses < 2 * errors):.0%}",
        "Wrong minima": sum(wrong),
        "Not ok": sum(status != "ok" for status in statuses),
        "Called unequal": f"{np.mean([bool(x) for x in unequal]):.0%}",
        "CPU s a fit": f"{np.mean(seconds):.1f}",
    }


def published(count=50):
    maps = dict(np.load(published_file("published-maps.npz")))
    spectra = [hf.Spectra(maps["bias_mev"], didv) for didv in maps["didv"][-count:]]
    ideal = list(zip(maps["couplings_mev"][-count:], spectra, strict=True))
    rng = np.random.default_rng(SEED)
    truths = [rng.uniform(30, 40, 11) + 5 * (index % 2) for index in range(count)]
    distorted = [(truth, foreign.paper_distortions(truth, rng)) for truth in truths]
    sets = {"published maps": ideal, "the paper's distortions": distorted}
    return [score_line(label, each(scored, cases)) for label, cases in sets.items()]


def simulated(count=30):
    sets = [
        (kind, foreign.realistic) for kind in ("even", "odd", "weak link", "dimerised", "uniform")
    ]
    rows = []
    for index, (kind, measure) in enumerate([*sets, ("even", foreign.harsh)]):
        rng = np.random.default_rng([SEED, index])
        truths = [foreign.couplings(kind, rng) for _ in range(count)]
        outcomes = each(scored, [(truth, measure(truth, rng)) for truth in truths])
        rows.append(score_line(f"{kind}, {measure.__name__}", outcomes))
    return rows


def invariance():
    def changes(name):
        data = hf.read(published_file(name))
        v, y = data.bias, data.didv
        both_v, both_y = np.r_[-v[:0:-1], v], np.c_[y[:, :0:-1], y]
        lopsided = both_y * (1 + 0.08 * np.sign(both_v)) + 3e-4 * y.mean() * both_v

        def couplings(bias, didv):
            return hf.fit(hf.Spectra(bias, didv))["J"].value

        plain = couplings(v, y)
        changed = {
            "bias × 0.1": couplings(0.1 * v, y) / 0.1,
            "bias × 2": couplings(2 * v, y) / 2,
            "chain mirrored": couplings(v, y[::-1])[::-1],
            "both polarities, 8% asymmetry": couplings(both_v, lopsided),
            "signal × −1e9": couplings(v, -1e9 * y),
        }
        return {label: np.abs(values - plain).max() for label, values in changed.items()}

    found = each(changes, measured_files())
    worst = {label: max(row[label] for row in found) for label in found[0]}
    return [{"Change": k, "Largest move (meV)": f"{x:.3f}"} for k, x in worst.items()]


def third_order():
    def compared(name):
        data, row = hf.read(published_file(name)), {"File": name.removesuffix("_SYM.csv")}
        for overshoot in ("empirical", "third-order"):
            result = hf.fit(data, overshoot=overshoot)
            ends = np.full(data.n_sites - 1, -1 / (data.n_sites - 3))
            ends[[0, -1]] = 0.5
            excess = hf.Estimate(ends @ result["J"].value, (ends @ result.covariance @ ends) ** 0.5)
            row[f"Map error, {overshoot}"] = f"{paper_map_error(result):.1%}"
            row[f"End bonds' excess (meV), {overshoot}"] = str(excess)
        return row

    return each(compared, [name for name in measured_files() if "L16" not in name])
