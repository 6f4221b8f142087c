import numpy as np
import pytest

import hamfit as hf
from hamfit import Chain, Free

SHARED = Free(period=1)
LADDER = [(1, 2), (2, 3), (4, 5), (5, 6), (1, 4), (2, 5), (3, 6)]


def fitted(truth, free, reach, temperature=0.5):
    height = 4 / 3 * truth.spins[0] * (truth.spins[0] + 1)
    bias = np.linspace(0, reach, 161)
    stm = hf.STM(bias, temperature=temperature, width=reach / 200, noise=0.002 * height)
    return hf.fit(truth.replace(**free), hf.simulate(truth, stm), temperature=temperature)


def assert_finds(result, **expected):
    for name, values in expected.items():
        found = result[name]
        assert np.all(np.abs(found.value - values) < 3 * found.error), (name, found)


@pytest.mark.parametrize(
    ("truth", "free", "reach"),
    [
        (Chain(4, J=20, delta=1.6), {"J": SHARED, "delta": SHARED}, 80),
        (Chain(4, J=-10, delta=1.8), {"J": SHARED, "delta": SHARED}, 40),
        (Chain(6, J=-20, J2=15), {"J": SHARED, "J2": SHARED}, 70),
        (Chain(4, J=[12, 15, 10], spin=[0.5, 1, 0.5, 1]), {"J": Free()}, 50),
        (Chain(3, J=6.2, spin=2.5), {"J": SHARED}, 35),
        (Chain(1, g=2.3, field=7), {"g": Free()}, 3),
        (Chain(2, spin=2, J=0.7, D=-1.5, E=0.4), dict.fromkeys("JDE", SHARED), 10),
        (Chain(6, J=[20] * 4 + [35] * 3, bonds=LADDER), {"J": [SHARED] * 4 + [35] * 3}, 100),
        (Chain(6, J=[35, 40, -12, 38, 36]), {"J": Free()}, 100),
        (Chain(4, J=-30), {"J": Free()}, 100),
    ],
)
def test_found_with_no_starting_guess(truth, free, reach):
    result = fitted(truth, free, reach)
    assert result.status == "ok", result.message
    for name in free:
        true = np.array(truth.entries[name])
        assert np.all(np.abs(result[name].value - true) <= 3 * result[name].error), result
        assert np.all(result[name].error < 0.15 * np.abs(true)), result


def test_the_axes_of_an_atom_are_canonical():
    # The same atom as D = −1.55, E = 0.31, with x and z exchanged.
    result = fitted(Chain(1, spin=2, D=1.24, E=-0.62), {"D": Free(1.2), "E": Free(-0.6)}, 10)
    assert result.status == "ok"
    assert_finds(result, D=-1.55, E=0.31)
    assert result["D"].value.tolist() == result.model.D


def test_a_field_pins_the_axes():
    result = fitted(Chain(1, spin=2, D=1.24, E=-0.62, field=7), {"D": Free(), "E": Free()}, 10)
    assert result.status == "ok"
    assert_finds(result, D=1.24, E=0.62)


def test_a_rhombic_term_of_zero_gets_a_bound():
    result = fitted(Chain(1, spin=1, D=3, field=7, theta=0, g=2), {"D": Free(), "E": Free()}, 10)
    assert_finds(result, D=3, E=0)
    assert result["E"].error < 0.2


def test_an_alternating_ring_lists_its_stronger_bond_first():
    result = fitted(Chain(6, ring=True, J=[28, 40] * 3), {"J": Free(period=2)}, 110)
    assert result.status == "ok"
    assert_finds(result, J=[40, 28] * 3)
    assert "cannot say which is which" in result.warnings[0]


def test_dm_is_found_in_a_field_across_it():
    result = fitted(Chain(3, J=2, DMx=-0.7, field=8), {"J": SHARED, "DMx": SHARED}, 7)
    assert result.status == "ok"
    assert_finds(result, J=2, DMx=0.7)


@pytest.mark.parametrize(
    ("truth", "name"),
    [(Chain(4, J=20, DMz=4), "DMz"), (Chain(4, J=20), "g"), (Chain(4, J=20), "D")],
)
def test_what_no_spectrum_can_fix_gets_no_number(truth, name):
    result = fitted(truth, {"J": SHARED, name: SHARED}, 60)
    assert result.status == "unreliable"
    assert f"cannot fix {name}" in result.message
    assert set(result.to_dict()["parameters"][name]["value"]) == {None}
    assert_finds(result, J=20)


def test_one_step_cannot_fix_two_parameters():
    result = fitted(Chain(2, spin=1, J=18, beta=0.09), {"J": SHARED, "beta": SHARED}, 80)
    assert result.status == "unreliable"
    assert np.isnan(result["J"].value).all()


def test_a_model_too_large_for_every_solver_is_refused():
    bonds = [(site, site + step) for step in (1, 10) for site in range(1, 101 - step)]
    with pytest.raises(hf.HamfitError, match=r"states for these 100 sites.*22 spins"):
        hf.simulate(Chain(100, spin=2.5, J=1, bonds=bonds), hf.STM(range(20), width=1))
