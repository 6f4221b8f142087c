import numpy as np
import pytest

import hamfit as hf
from benchmarks.potentials_traps import NAMED, X


def test_levels_of_closed_forms():
    x = np.linspace(-12, 12, 401)
    well = hf.Particle(1, lambda x: -3 / np.cosh(x) ** 2).solve(2, x)
    assert well.energies == pytest.approx([-2, -0.5], abs=1e-8)
    assert well.states[0] == pytest.approx(np.sqrt(0.75) / np.cosh(x) ** 2, abs=1e-8)
    plane = hf.Particle(4, lambda x, y: 2 * (x**2 + y**2) + x * y).solve(3, (x / 3, x / 3))
    slow, fast = np.sqrt([0.75, 1.25])
    assert plane.energies - (slow + fast) / 2 == pytest.approx([0, slow, fast], abs=1e-5)


def test_a_fitted_potential_is_usable():
    trap = NAMED["double well"]
    result = hf.fit(hf.Particle(), hf.Density(X, trap.measured(1e-3, 0)))
    assert result.model.potential(X) == pytest.approx(result.potential)
    assert result.model.potential(50) > result.model.potential(5) > result.model.potential(2)
    levels = result.model.solve(12)
    truth = hf.Particle(1, trap.potential).solve(2, X).energies
    assert np.diff(levels.energies[:2]) == pytest.approx(np.diff(truth), abs=0.005)
    assert levels.energies[0] == pytest.approx(result["energy"].value, abs=0.005)
    assert levels.unsupported[0] < 0.01 < 0.1 < levels.unsupported[-1]
