from types import SimpleNamespace

import numpy as np
import pytest

from hamfit.networks.network import Card, Guess
from hamfit.networks.prediction import prediction

BIAS = np.linspace(0, 100, 200)
NOISE = np.random.default_rng(0).normal(0, 0.01, BIAS.size)
STEP = np.tanh((BIAS - 30) / 2) + NOISE


def failed(bias=BIAS, curve=STEP, sites=6, J=38, error=0.3, odds=-3, known=(30, 45)):
    card = Card(recipe={"instrument": {"max_bias": 100}}, lengths=[4, 8, 41], couplings=known)
    guess = Guess(
        *(np.full((1, n), x) for x, n in [(J, sites - 1), (error, sites - 1), (odds, sites)])
    )
    network = SimpleNamespace(card=card, guess=lambda _: guess)
    found = prediction(network, bias, np.tile(curve, (sites, 1)))
    codes = [check.code for check in found.checks if not check.passed]
    assert bool(found.unfamiliar) == bool(codes)
    return codes


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({}, None),
        ({"sites": 61}, None),
        ({"known": None, "J": 60, "error": 5}, None),
        ({"curve": BIAS**2 / 1e4 + NOISE}, "featureless"),
        ({"sites": 10}, "length"),
        ({"sites": 5}, "length"),
        ({"bias": 0.6 * BIAS}, "energies"),
        ({"J": 20}, "energies"),
        ({"known": None, "J": 200}, "energies"),
        ({"curve": np.where(abs(BIAS - 50) < 6, np.nan, STEP)}, "grid"),
        ({"odds": 0.5}, "strange"),
        ({"odds": [-3, -3, 2, -3, -3, -3]}, "strange"),
        ({"error": 4}, "uninformed"),
    ],
)
def test_each_check_fails_on_its_own_fault_alone(change, code):
    assert failed(**change) == ([f"network_{code}"] if code else [])
