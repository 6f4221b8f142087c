import numpy as np
import pytest

import hamfit as hf
from hamfit.core import pulse

STM = hf.STM(np.arange(100), width=2)


@pytest.fixture(autouse=True)
def every_pulse_counts(monkeypatch):
    monkeypatch.setattr(pulse, "_INTERVAL", 0)


@pytest.mark.parametrize("solver", ["exact", "mps"])
def test_progress_rises_inside_a_solution(solver):
    fractions = []
    hf.simulate(hf.Chain(12, 38), STM, solver=solver, progress=lambda _, x: fractions.append(x))
    assert len(fractions) > 5
    assert np.all(np.diff(fractions) > 0)
    assert fractions[-1] < 1


def test_a_listener_cancels_a_solution_and_hears_no_later_one():
    def cancel(stage, fraction):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        hf.simulate(hf.Chain(40, 38), STM, progress=cancel)
    pulse.pulse()
