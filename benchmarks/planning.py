"""The errors that `plan` expects, beside those of a real fit to the measurement it proposes."""

from dataclasses import replace

import numpy as np

import hamfit as hf
from benchmarks import dense
from benchmarks.spin_accuracy import SEED, each
from hamfit.spins.planning.result import vector

POINTS = 151


def _chain(rng, reach):
    bonds = rng.uniform(30, 45, rng.choice([3, 4, 5]))
    junction = dense.Junction(4.5, 1.0, rng.uniform(1, 2), noise=rng.uniform(0.005, 0.02))
    return dense.System((0.5,) * (len(bonds) + 1), bonds), hf.Chain(len(bonds) + 1), junction, reach


def _atom(rng):
    spin, axial = [(1, 4.0), (2, -1.55), (1.5, 2.7)][rng.integers(3)]
    axial *= rng.uniform(0.8, 1.2)
    rhombic = {"E": abs(axial) * rng.uniform(0.1, 0.25)} if spin != 1.5 else {}
    system = dense.System((spin,), D=axial, g=rng.uniform(1.9, 2.3), **rhombic)
    free = {name: hf.Free() for name in ("D", "g", *rhombic)}
    junction = dense.Junction(0.6, 0.05, 0.03, noise=rng.uniform(0.002, 0.006))
    return system, hf.Chain(1, spin=spin, **free), junction, 10


KINDS = {
    "Chains of 4 to 6 sites, measured to 55 mV": lambda rng: _chain(rng, 55),
    "The same, to 100 mV": lambda rng: _chain(rng, 100),
    "Atoms at zero field, with g free": _atom,
}


def _measured(system, junction, field, reach, seed):
    """The noise of a point is the same, whatever the range."""
    bias, rng = np.linspace(0, reach, POINTS), np.random.default_rng(seed)
    didv = dense.spectra(replace(system, field=vector(field)), bias, replace(junction, noise=0))
    size = junction.noise * system.spins[0] * (system.spins[0] + 1) / 3
    conditions = {"temperature": junction.temperature, "modulation": junction.modulation}
    return hf.Spectra(bias, didv + rng.normal(0, size, didv.shape), field=field, **conditions)


def _case(kind_and_seed):
    """Expected errors, and real ones after the first proposal and after a repeat."""
    kind, seed = kind_and_seed
    system, model, junction, reach = KINDS[kind](np.random.default_rng([SEED, seed]))
    first = _measured(system, junction, 0.0, reach, [seed, 0])
    best = hf.plan(hf.fit(model, first)).proposals[0]

    def errors(field, reach):
        second = _measured(system, junction, field, reach, [seed, 1])
        result = hf.fit_jointly(model, [first, second], fields=[0.0, field])
        found = result.rows()
        return np.array([found[label].error for label in best.expected_errors])

    real = errors(best.field_t, best.max_bias_mv)
    repeated = real if best.is_repeat else errors(0.0, reach)
    return np.array(list(best.expected_errors.values())), real, repeated, best


def against_fits(count=8):
    rows = []
    for kind in KINDS:
        cases = each(_case, [(kind, seed) for seed in range(30, 30 + count)])
        ratios = np.array([np.exp(np.log(x / y).mean()) for x, y, *_ in cases])
        single = np.concatenate([x / y for x, y, *_ in cases])
        # A parameter that a repeat leaves open makes its gain infinite.
        gains = [np.exp(np.nan_to_num(np.log(z / y), nan=99).mean()) for _, y, z, _ in cases]
        rows.append(
            {
                "Cases": kind,
                "Expected over real error": f"{ratios.min():.2f} to {ratios.max():.2f}",
                "Cases within 30%": f"{np.sum(np.abs(ratios - 1) <= 0.3)} of {count}",
                "Parameters within 30%": f"{np.sum(np.abs(single - 1) <= 0.3)} of {len(single)}",
                "Better than a repeat": f"{np.sum(np.greater(gains, 1))} of {count}",
                "Proposes the repeat": sum(best.is_repeat for *_, best in cases),
                "Median gain": f"{np.median(gains):.2f}" if np.median(gains) < 1e3 else "fixes g",
            }
        )
    return rows
