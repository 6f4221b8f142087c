import numpy as np
import pytest

import hamfit as hf


def spectra(*couplings):
    stm = hf.STM(np.linspace(0, 100, 120), width=1.5, noise=0.002, seed=len(couplings))
    return hf.simulate(hf.Chain(len(couplings) + 1, J=couplings), stm)


def test_a_piece_measured_backwards_shares_its_bonds():
    result = hf.fit_jointly([spectra(43, 36), spectra(31, 36, 43)], sites=[(4, 3, 2), (1, 2, 3, 4)])
    assert result.status == "ok"
    assert np.all(np.abs(result["J"].value - [31, 36, 43]) < 3 * result["J"].error)
    assert result.fits[0]["J"].value.tolist() == result["J"].value[:0:-1].tolist()
    assert result.fits[0].labels == ("J 2-3", "J 3-4")


def test_sites_that_do_not_coincide_are_noticed():
    result = hf.fit_jointly([spectra(40), spectra(34, 40, 37)], sites=[(1, 2), (1, 2, 3, 4)])
    assert result.status == "unreliable"
    assert result.agreement < 1e-4
    assert result.gaps.mean_errors["separate"] < 0.3 < result.gaps.mean_errors["resolved"]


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
