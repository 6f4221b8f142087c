import numpy as np
import pytest

import hamfit as hf
from benchmarks.potentials_systems import noisy
from hamfit.api.potentials_qpnn import learn_potential
from hamfit.papers.qpnn.experiments import EXPERIMENTS, first_order_box
from hamfit.papers.qpnn.run import run_experiment

LIMITS = {"box": 1e-3, "soliton": 1e-4, "wigner": 1e-4}
APPROXIMATE = {
    "h2-cut": 0.54,
    "h2-3d": 0.53,
    "box-first-order": 0.73,
    "wigner-poschl-teller-k0": 0.34,
    "wigner-poschl-teller-k1": 0.31,
}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_experiment(name):
    outcome = run_experiment(name)
    if name in APPROXIMATE:
        assert outcome.rmse() == pytest.approx(APPROXIMATE[name], abs=0.05)
        if "rk4" in outcome.potentials:
            assert outcome.rmse("rk4") == pytest.approx(outcome.rmse(), abs=0.01)
        return
    assert outcome.rmse() < LIMITS.get(name.split("-")[0], 1e-6)
    if np.isfinite(outcome.true_energy):
        assert outcome.energies["fast"][0] == pytest.approx(outcome.true_energy, abs=1e-3)
    if "rk4" in outcome.potentials:
        assert outcome.rmse("rk4") < (1e-4 if name == "box-exact" else 1e-8)


def test_the_molecules_potential_is_that_of_pyscf():
    found = EXPERIMENTS["h2-3d"].potential(np.array([0, 0.5, 2.5]))
    assert found == pytest.approx([-0.83724928, -1.10678086, -0.60722982], abs=1e-7)


def test_first_order_coefficients():
    x = np.linspace(0, 1, 2001)
    waves = np.sqrt(2) * np.sin(np.pi * np.outer(range(1, 5), x))
    found = np.trapezoid(waves * first_order_box(x), x)
    assert found == pytest.approx([1, 0.121671, -0.009624, 0.001947], abs=1e-6)


def test_adam_learns_too():
    learnt = learn_potential(
        lambda x: 1 / np.cosh(x) ** 2, x=(-3, 3), anchor=(0, -1), solver="adam", epochs=25
    )
    x = np.linspace(-3, 3, 50)
    assert learnt(x) == pytest.approx(-1 / np.cosh(x) ** 2, abs=0.05)


def test_sampled_arrays_with_a_mass():
    x = np.linspace(-2, 2, 161)
    density = np.exp(-(x**2) - x**4 / 2)
    learnt = learn_potential(hf.Density(x, density), anchor=(0, -0.25), mass=2)
    between = x[:-1] + 0.011
    truth = ((between + between**3) ** 2 - 1 - 3 * between**2) / 4
    assert learnt(between) == pytest.approx(truth, abs=1e-6)
    with pytest.raises(hf.HamfitError, match="noisy"):
        learn_potential(hf.Density(x, noisy(density, 1e-3)))
