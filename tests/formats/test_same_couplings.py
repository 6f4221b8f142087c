import numpy as np
from numpy.testing import assert_allclose

import hamfit as hf
from tests.formats.writers import FORMATS, write_chain, write_long

COUPLINGS = [22, 30, 26]


def test_a_chain_in_each_format_gives_the_couplings_of_its_csv(tmp_path):
    bias = np.linspace(-80, 80, 129)
    clean = hf.simulate(hf.Chain(4, J=COUPLINGS), hf.STM(bias, temperature=4.6)).didv
    didv = 1e-12 * (0.2 + clean + np.random.default_rng(0).normal(0, 0.002, clean.shape))

    def couplings(path):
        return hf.fit(hf.read(path), temperature=4.6)["J"].value

    from_csv = couplings(write_long(tmp_path / "chain.csv", didv, bias))
    assert_allclose(from_csv, COUPLINGS, atol=0.5)
    for kind in FORMATS:
        found = couplings(write_chain(tmp_path, kind, didv, bias))
        assert_allclose(found, from_csv, atol=0.01, err_msg=kind)
