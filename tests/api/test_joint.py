from dataclasses import replace

import numpy as np
import pytest

import hamfit as hf
from hamfit.spins.fit.pooling import joined
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.refine import solve_near


def spectra(*couplings):
    stm = hf.STM(np.linspace(0, 100, 120), width=1.5, noise=0.002, seed=len(couplings))
    return hf.simulate(hf.Chain(len(couplings) + 1, J=couplings), stm)


def test_a_piece_measured_backwards_shares_its_bonds():
    result = hf.fit_jointly([spectra(43, 36), spectra(31, 36, 43)], sites=[(4, 3, 2), (1, 2, 3, 4)])
    assert result.status == "ok"
    assert np.all(np.abs(result["J"].value - [31, 36, 43]) < 3 * result["J"].error)
    assert result.fits[0]["J"].value.tolist() == result["J"].value[:0:-1].tolist()
    assert result.fits[0].labels == ("J 2-3", "J 3-4")


def test_a_measurement_is_not_counted_twice():
    once, twice = hf.fit(spectra(43, 36)), hf.fit_jointly([spectra(43, 36), spectra(43, 36)])
    assert twice["J"].error == pytest.approx(once["J"].error, rel=0.1)
    assert "Input 2 is a copy of input 1" in twice.warnings[0]


def test_sites_that_do_not_coincide_are_noticed():
    result = hf.fit_jointly([spectra(40), spectra(34, 40, 37)], sites=[(1, 2), (1, 2, 3, 4)])
    assert result.status == "unreliable"
    assert next(check.code for check in result.checks if not check.passed) == "agreement"
    assert result.gaps.mean_errors["separate"] < 0.3 < result.gaps.mean_errors["resolved"]


def test_a_length_series_finds_its_own_alignment():
    bonds = np.array([40, 31, 44, 35, 39.0])
    result = hf.fit_jointly([spectra(*bonds[3:0:-1]), spectra(*bonds)])
    assert result.status == "ok"
    assert result.sites == ((5, 4, 3, 2), (1, 2, 3, 4, 5, 6))
    assert result.alignment_probability > 0.9
    assert np.all(np.abs(result["J"].value - bonds) < 3 * result["J"].error)
    assert result.separate[0].value == pytest.approx(bonds[3:0:-1], abs=1.5)
    assert abs(result.drift.value[0]) < 3 * result.drift.error[0]


def test_no_alignment_is_claimed_for_unrelated_chains():
    result = hf.fit_jointly([spectra(44, 43, 30), spectra(31, 40, 33, 38, 32)])
    assert result.status == "unreliable"
    assert result.checks[0].code == "alignment"
    assert "No alignment is claimed" in result.message


def test_a_drift_with_length_is_reported():
    data = [spectra(42, 34, 47), spectra(40, 32, 45, 35, 39)]
    drift = hf.fit_jointly(data, sites=[range(1, 5), range(1, 7)]).drift
    assert drift.value == pytest.approx([2, 0], abs=0.8)


def test_the_line_shape_is_shared_only_where_it_is_alike():
    def prior_spread(other_width):
        states = []
        for width in (1.5, 1.5, other_width):
            data = hf.simulate(hf.Chain(3, [36, 42]), hf.STM(range(90), width=width, noise=0.002))
            solution = solve_near(Problem.of(hf.Chain(3), data, "auto"), [np.array([36.0, 42])])
            states.append(solution.state)
        problem = replace(solution.problem, experiments=[x.blocks[0].experiment for x in states])
        layout = joined(problem, states, solution.state.values).blocks[2].layout
        return layout.unpack(layout.variance)["width"][0] ** 0.5

    assert prior_spread(1.5) < 0.6 * prior_spread(7)


def test_a_wrong_field_is_noticed():
    def measured(field):
        stm = hf.STM(np.linspace(0, 8, 100), temperature=0.5, noise=0.003, seed=field)
        return hf.simulate(hf.Chain(1, spin=1, D=3, field=field), stm)

    model, data = hf.Chain(1, spin=1, D=hf.Free(), g=hf.Free()), list(map(measured, (0, 4, 8)))
    assert hf.fit_jointly(model, data, fields=[0, 4, 8], temperature=0.5).status == "ok"
    assert hf.fit_jointly(model, data, fields=[0, 6, 8], temperature=0.5).status == "unreliable"


def test_a_uniform_chain_needs_no_sites_and_shows_its_gaps():
    result = hf.fit_jointly(hf.Chain(4, J=hf.Free(period=1)), [spectra(38), spectra(38, 38, 38)])
    assert result.status == "ok"
    for gaps in result.gaps.columns.values():
        assert gaps == pytest.approx([38, 25.04], abs=0.4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sites": [(1, 2)]}, "2 measurements, and a list of sites for 1"),
        ({"sites": [(1, 1), (1, 2, 3)]}, "Measurement 1 has 2 spectra"),
        ({"sites": [(0, 1), (1, 2, 3)]}, "from 1 up"),
        ({"sites": [(3, 4), (1, 2, 3)]}, "reaches site 4"),
        ({"sites": [(1, 3), (1, 2, 3)]}, "No bond"),
        ({"sites": [(1, 2), (1, 2, 3)], "fields": 3}, "a field for 1"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(hf.HamfitError, match=words):
        hf.fit_jointly(hf.Chain(3), [spectra(30), spectra(30, 30)], **options)
