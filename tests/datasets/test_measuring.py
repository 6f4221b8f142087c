import numpy as np
import pytest
from scipy.ndimage import convolve1d

from hamfit import STM, Chain, simulate
from hamfit.networks.datasets import paper
from hamfit.networks.datasets.chains import LEVELS, Solved, lumped
from hamfit.networks.datasets.measuring import measure
from hamfit.networks.datasets.recipe import Instrument, TrainingRecipe
from hamfit.networks.datasets.training_set import TrainingSet
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers import exact


def levels(couplings):
    return exact.solve(heisenberg_chain(couplings), Window(100, 0.5))


def test_lumping_leaves_the_map_alone():
    found = levels(np.random.default_rng(0).uniform(30, 45, 10))
    energies, weights = lumped(found)
    assert len(found.energies) > len(energies) == LEVELS
    assert weights.sum(axis=1) == pytest.approx(0.25)
    whole = paper.ideal(found.energies, found.weights)
    assert paper.ideal(energies, weights) == pytest.approx(whole, abs=1e-4)


def test_ideal_maps_are_the_published_ones(shared_data):
    published = np.load(shared_data / "stm-chains" / "published-maps.npz")
    for couplings, didv in zip(published["couplings_mev"][:3], published["didv"], strict=False):
        assert np.abs(paper.ideal(*lumped(levels(couplings))) - didv).mean() < 1e-3


def test_the_papers_blur_is_a_cut_lorentzian():
    row = np.random.default_rng(0).random((1, 60)).astype(np.float32)
    kernel = 1 / (1 + (np.arange(-7, 8) / 1.3) ** 2)
    expected = convolve1d(row, kernel / kernel.sum(), mode="nearest")
    assert paper._blurred(row, np.float32([[1.3]])) == pytest.approx(expected, abs=1e-5)


def test_the_papers_offset_noise_and_drift_have_their_stated_sizes():
    bias, weights = np.linspace(0, 50, 200), np.full((2000, 1), 0.25)
    didv = paper.distorted(np.array([25.0]), weights, np.random.default_rng(0), bias)
    assert didv[:, :10].mean() == pytest.approx(0.0125, abs=2e-4)
    noise = np.diff(didv).std(axis=0) / np.sqrt(2)
    assert noise[[0, -1]] == pytest.approx([0.0012, 0.0024], rel=0.06)
    assert (didv[:, 199] - didv[:, 149]).mean() / 50 == pytest.approx(4.15e-5 * 2.25, rel=0.05)


def test_a_faultless_lab_sees_what_the_simulator_does():
    couplings = np.array([36.0, 41, 38])
    chain = Solved(*(x[None].astype(np.float32) for x in (couplings, *lumped(levels(couplings)))))
    faults = dict.fromkeys(("width", "widening", "overshoot", "noise", "background", "pick_up"), 0)
    lab = Instrument(temperature=4.5, modulation=1, **faults)
    found = measure(chain, lab, np.random.default_rng(0)).didv[0]
    expected = simulate(Chain(4, J=couplings), STM(lab.bias, temperature=4.5, modulation=1)).didv
    for ours, theirs in zip(found, expected, strict=True):
        assert np.polyval(np.polyfit(ours, theirs, 1), ours) == pytest.approx(theirs, abs=0.004)


def test_a_split_puts_no_chain_on_both_sides():
    recipe = TrainingRecipe.from_dict({"chains": {"count": 100, "sites": 2, "J": 30}})
    chains = Solved(np.arange(100.0)[:, None], np.zeros((100, 1)), np.zeros((100, 2, 1)))
    rest, held = TrainingSet(recipe, [chains]).split(0.1, np.random.default_rng(0))
    assert len(held) == 10
    assert sorted([*rest.groups[0].couplings.flat, *held.groups[0].couplings.flat]) == [*range(100)]
