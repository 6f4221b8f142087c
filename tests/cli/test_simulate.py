import numpy as np
import pytest


def test_a_dimer_has_one_step_at_its_coupling(hamfit):
    outcome = hamfit("simulate", "--couplings", 38, "--width", 0.5, "--max-bias", 76, "--points", 5)
    heading, *rows = outcome.out.splitlines()
    site, bias, didv = np.loadtxt(rows, delimiter=",").T
    assert heading == "site,bias_meV,didv"
    assert site.tolist() == [1] * 5 + [2] * 5
    assert bias.tolist() == [0, 19, 38, 57, 76] * 2
    np.testing.assert_allclose(didv, [0, 0, 0.125, 0.25, 0.25] * 2, atol=0.004)


def test_a_file_is_replaced_only_by_force(hamfit, chain):
    before = chain.read_bytes()
    assert hamfit("simulate", "--couplings", 38, "--out", chain).status == 2
    assert chain.read_bytes() == before
    assert hamfit("simulate", "--couplings", 38, "--out", chain, "--force").status == 0
    assert chain.read_bytes() != before


@pytest.mark.parametrize(
    "words", ["--couplings 3,x", "--couplings 3,,4", "--couplings nan", "--max-bias 0", "--out ."]
)
def test_bad_options_are_named(words, hamfit):
    outcome = hamfit("simulate", "--couplings", 38, *words.split())
    assert outcome.status == 2
    assert words.split()[0] in outcome.err
