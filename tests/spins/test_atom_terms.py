import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hamfit as hf
from benchmarks.dense import Junction, System, spectra

BIAS = np.linspace(-12, 12, 241)
STM = hf.STM(BIAS, temperature=0.8)


def test_tilt_g_tensor_and_stevens_terms_match_the_dense_simulator():
    terms = {"D": -0.6, "E": 0.1, "B40": 0.002, "B42": -0.006, "B44": 0.02, "field": (1, 2, 5)}
    atom = hf.Chain(1, spin=2.5, g=1.9, gz=2.6, theta=35, phi=20, psi=50, **terms)
    axes = Rotation.from_euler("ZYZ", [20, 35, 30], degrees=True).as_matrix()
    expected = spectra(System([2.5], g=(1.9, 1.9, 2.6), axes=axes, **terms), BIAS, Junction(0.8))
    for model in atom, hf.Chain.from_dict(atom.to_dict()):
        assert hf.simulate(model, STM).didv == pytest.approx(expected, abs=2e-3)


def test_a_lone_spin_half_has_a_kondo_peak_and_no_step():
    didv = hf.simulate(hf.Chain(1), hf.STM(BIAS, temperature=0.8, kondo=0.05)).didv[0]
    assert didv.argmax() == len(BIAS) // 2


def test_the_tips_field_moves_with_the_tip():
    model = hf.Chain(2, J=0.8, spin=[0.5, 1], g=1.8, field=3, tip_field=2)
    system = System([0.5, 1], J=0.8, g=1.8, field=(0, 0, 3), tip_field=(0, 0, 2))
    expected = spectra(system, BIAS, Junction(0.8))
    assert hf.simulate(model, STM).didv == pytest.approx(expected, abs=2e-3)
