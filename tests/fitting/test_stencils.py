import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamfit.fitting.stencils import Stencil, estimates, local_noise, most_precise


@given(st.lists(st.floats(0.2, 1), min_size=30, max_size=40), st.sampled_from([1, 2, 3]))
def test_exact_for_polynomials_on_any_grid(gaps, step):
    x = np.cumsum(gaps) / 10
    first, second = Stencil.on(x, 7, step).derivatives()
    assert first @ x**6 == pytest.approx(6 * x**5, abs=1e-6)
    assert second @ x**6 == pytest.approx(30 * x**4, abs=1e-6)


def test_errors_of_rounded_values_are_honest():
    x = np.linspace(0, 6, 3000)
    values = np.sin(x).round(7)
    found, error = most_precise(estimates(x, values, local_noise(x, values, 0), 0, lambda _, b: b))
    assert np.median(error) < 1e-4
    assert np.mean(np.abs(found + np.sin(x)) < 3 * error) > 0.9
