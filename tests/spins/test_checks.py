"""Each rule rejects what it is there for, whichever route leads to it."""

from dataclasses import replace

import numpy as np
import pytest

import hamfit as hf
from benchmarks import foreign
from benchmarks.spin_faults import IMPOSTORS
from hamfit.core.checks import run_checks
from hamfit.spins.checks.case import Case
from hamfit.spins.checks.rules import RULES
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.refine import solve_near
from hamfit.spins.fit.widening import Widened

BIAS = np.linspace(0, 100, 100)
STM = hf.STM(BIAS, width=1.5, noise=0.002)
CHAIN = hf.simulate(hf.Chain(4, [36, 42, 33]), STM)


def failed(checks):
    return [check.code for check in checks if not check.passed]


def with_second_site(spectrum):
    return hf.Spectra(BIAS, np.vstack([CHAIN.didv[0], spectrum, CHAIN.didv[2:]]))


def shuffled():
    rng = np.random.default_rng([5, 4])
    return [IMPOSTORS["sites shuffled"](rng) for _ in range(2)][1][1]


NOISE = np.random.default_rng(0).normal(0, 0.01, (2, 100))
WIGGLES = 0.02 * np.sin(BIAS / 3 + 2 * np.arange(4)[:, None])
ECHO = 0.5 * np.roll(CHAIN.didv, 9, axis=1) * (BIAS > 9)
VIBRATIONS = 0.045 * (np.tanh((BIAS - 12) / 2) + np.tanh((BIAS - 47) / 2))
UNDER_GAP = hf.STM(np.linspace(3, 40, 200), temperature=1, modulation=0.2, tip_gap=1.4, noise=0.002)


def with_no_zero_bias():
    return hf.fit(hf.simulate(hf.Chain(4, 14), UNDER_GAP))


FAULTS = {
    "hidden_gap": with_no_zero_bias,
    "foreign_steps": lambda: hf.fit(hf.Spectra(BIAS, CHAIN.didv + VIBRATIONS)),
    "no_steps": lambda: hf.fit(hf.Spectra(BIAS, 1 + (BIAS / 100) ** 2 + NOISE)),
    "misfit": lambda: hf.fit(hf.Spectra(BIAS, CHAIN.didv + WIGGLES)),
    "site_misfit": lambda: hf.fit(with_second_site(CHAIN.didv[1] + 0.035 * np.sin(BIAS / 6))),
    "inverted_site": lambda: hf.fit(with_second_site(1 - CHAIN.didv[1])),
    "pickup": lambda: hf.fit(with_second_site([0.7, 0.3, 0, 0] @ CHAIN.didv)),
    "step_share": lambda: hf.fit(with_second_site(CHAIN.didv[1] + 0.03 * BIAS)),
    "step_shape": lambda: hf.fit(hf.Spectra(BIAS, CHAIN.didv + ECHO)),
    "step_width": lambda: hf.fit(hf.simulate(hf.Chain(2, 30), hf.STM(BIAS, width=22, noise=5e-4))),
    "strong_second_neighbour": lambda: hf.fit(shuffled()),
    "few_steps": lambda: hf.fit(CHAIN, max_bias=33),
    "loose": lambda: hf.fit(hf.simulate(hf.Chain(3, [30, 42]), STM), skip_sites=[1, 3]),
    "unfixable": lambda: hf.fit(hf.Chain(4, g=hf.Free(period=1)), CHAIN),
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_fails_its_check(code):
    result = FAULTS[code]()
    assert result.status == "unreliable"
    assert code in failed(result.checks)


def test_shuffled_sites_are_told_their_true_order():
    data = foreign.realistic(np.array([44.5, 32.4, 41.1, 37.9, 31.8]), np.random.default_rng(0))
    rows = np.array([2, 0, 4, 5, 3, 1])
    result = hf.fit(replace(data, didv=data.didv[rows]))
    (check,) = (x for x in result.checks if x.code == "other_system")
    assert np.all(np.abs(np.diff(rows[np.array(check.remedy["order"]) - 1])) == 1)


@pytest.fixture(scope="module")
def answer():
    return Answer.of(solve_near(Problem.of(hf.Chain(4), CHAIN, "auto"), [np.full(3, 37.0)]))


def test_a_good_fit_passes_every_check(answer):
    checks = run_checks(RULES, Case(answer))
    assert not failed(checks)
    assert all(check.statistic <= check.threshold for check in checks)
    assert len({rule.code for rule in RULES}) == len(RULES)


def test_a_distant_minimum_that_fits_as_well_is_named(answer):
    solution = answer.solution
    other = Widened.of(solution, hf.Chain(4), J=20.0).state
    doubled = replace(answer, solution=replace(solution, others=[(solution.cost + 1, other)]))
    (check,) = (x for x in run_checks(RULES, Case(doubled)) if not x.passed)
    assert check.code == "alternative"
    assert "J 1-2 = 20" in check.cause


def test_a_fit_that_was_cut_off_is_not_ok(answer):
    state = Widened.of(answer.solution, hf.Chain(4), J=37.0).state.descended(1e-9, 2)
    stopped = replace(answer, solution=replace(answer.solution, state=state))
    assert "drifting" in failed(run_checks(RULES, Case(stopped)))


@pytest.mark.parametrize("period", [1, 2])
def test_a_tie_that_the_data_reject_gives_the_mean_and_scatter(period):
    result = hf.fit(
        hf.Chain(4, hf.Free(period=period)), hf.simulate(hf.Chain(4, [32, 37, 42]), STM)
    )
    assert failed(result.checks)[0] == "tie"
    assert "mean of 3" in result.message
    assert "scatter of" in result.message
    assert result.unequal_bonds is None


def test_a_true_tie_stands():
    result = hf.fit(hf.Chain(4, hf.Free(period=1)), hf.simulate(hf.Chain(4, 37), STM))
    assert result.status == "ok"
    assert "tie" in [check.code for check in result.checks]


ROUTES = {
    "fit": hf.fit,
    "start": lambda data: hf.fit(hf.Chain(4, hf.Free(30)), data),
    "model with J2": lambda data: hf.fit(hf.Chain(4, J2=hf.Free(period=1)), data),
    "compare": hf.compare,
    "joint": lambda data: hf.fit_jointly([data, data]),
}
SPINS_ONE = hf.simulate(hf.Chain(4, 18, spin=1), STM)
CUT_SHORT = hf.Spectra(BIAS, hf.simulate(hf.Chain(6, [44, 31, 42, 33, 40]), STM).didv[:4])


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("data", "words"), [(SPINS_ONE, "spins 1"), (CUT_SHORT, "2 more sites")])
def test_every_route_names_the_true_system(route, data, words):
    result = ROUTES[route](data)
    assert failed(result.checks)[0] == "other_system"
    assert words in result.message


@pytest.mark.parametrize("data", [SPINS_ONE, CUT_SHORT])
def test_the_network_is_held_to_the_same_verdict(data):
    assert hf.fit(data, method="network").status == "unreliable"


def test_a_ring_is_named():
    result = hf.fit(hf.simulate(hf.Chain(6, 38, ring=True), STM))
    first = next(check for check in result.checks if not check.passed)
    assert first.remedy == {"model": {"ring": True}}


def test_a_network_that_cannot_fix_a_bond_says_so():
    assert "network_loose" in failed(
        hf.fit(CHAIN, method="network", max_bias=20, skip_sites=[2, 3, 4]).checks
    )
