from itertools import permutations

import numpy as np
import pytest

import hamfit as hf
from hamfit.spins.constants import BOHR_MAGNETON, BOLTZMANN
from tests.spins.brute_force import dot, spin_operators

BIAS = np.linspace(-60, 60, 81)


def logarithm(energy, width, cutoff=100):
    return np.log((cutoff + np.abs(energy)) / np.hypot(energy, width))


def third_order(model, **conditions):
    with_, without = (hf.simulate(model, hf.STM(BIAS, kondo=k, **conditions)) for k in (0.1, 0))
    return (with_.didv - without.didv) / 0.1


def test_free_spin_has_the_logarithmic_kondo_peak():
    # A field this small only makes the model legal: 3/4 − (3/2) Jρ F, divided by three.
    found = third_order(hf.Chain(1, field=1e-9), width=0.5)
    assert found[0] == pytest.approx(logarithm(BIAS, 0.5) / 2, abs=5e-4)


def test_temperature_rounds_the_kondo_peak():
    kt, energy = BOLTZMANN * 10, np.linspace(-30, 30, 60_000)
    x = energy / kt
    kernel = (x / np.tanh(x / 2) - 2) / (4 * kt * np.sinh(x / 2) ** 2)
    expected = [np.trapezoid(kernel * logarithm(v - energy, 0.2), energy) / 2 for v in BIAS]
    found = third_order(hf.Chain(1, field=1e-9), width=0.2, temperature=10)
    assert found[0] == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize(
    "terms", [{"J": [20, 31, 17]}, {"J": [20, 31]}, {"J": [9], "spin": 1, "E": 2, "field": 20}]
)
def test_matches_the_sum_over_all_states(terms):
    model = hf.Chain(len(terms["J"]) + 1, **terms)
    s = spin_operators(model.spins)
    matrix = sum(j * dot(s[n], s[n + 1]) for n, j in enumerate(model.J))
    for x, y, z in s:
        matrix += model.E * (x @ x - y @ y) + 2 * BOHR_MAGNETON * model.field * z
    energies, states = np.linalg.eigh(matrix)
    energies -= energies[0]
    ground = np.flatnonzero(energies < 1e-8)
    expected = np.zeros((len(s), len(BIAS)))
    final, middle = energies[:, None, None], energies[None, :, None]
    for site, components in enumerate(s):
        m = [states.conj().T @ a @ states for a in components]
        strengths = sum(
            np.linalg.det(np.eye(3)[[a, b, c]]) * m[a][i][:, None] * m[b] * m[c][:, i]
            for a, b, c in permutations(range(3))
            for i in ground
        ).imag / (3 * len(ground))
        for v in (BIAS, -BIAS):
            logs = logarithm(v - middle, 1) + logarithm(v - final + middle, 1)
            gate = 0.5 + np.arctan(v - final) / np.pi
            expected[site] += np.einsum("fm,fmv->v", strengths, gate * logs)
    assert third_order(model, width=1) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("overshoot", ["third-order", "empirical"])
@pytest.mark.parametrize("couplings", [[36, 41, 38], [36, 42, 33, 39]])
def test_fit_recovers_couplings_under_third_order(couplings, overshoot):
    stm = hf.STM(np.linspace(0, 100, 150), width=1.5, temperature=4.5, kondo=0.05, noise=0.002)
    data = hf.simulate(hf.Chain(len(couplings) + 1, couplings), stm)
    result = hf.fit(hf.Chain(data.n_sites, J2=0), data, overshoot=overshoot)
    assert result.status == "ok"
    assert np.all(np.abs(result["J"].value - couplings) < 3 * result["J"].error)
    assert result["J"].error.max() < 1
