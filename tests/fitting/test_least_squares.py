import numpy as np
import pytest

from hamfit.fitting.least_squares import minimise


class Rosenbrock:
    def __init__(self, x):
        self.residual = np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]])
        self.jacobian = np.array([[-20 * x[0], 10], [-1, 0]])
        self.cost = 0.5 * self.residual @ self.residual

    def normal_equations(self):
        return self.jacobian.T @ self.residual, self.jacobian.T @ self.jacobian


@pytest.mark.parametrize("max_step", [np.inf, 0.3, np.array([0.5, np.inf])])
def test_follows_a_curved_valley(max_step):
    best = minimise(Rosenbrock, np.array([-1.2, 1.0]), max_step=max_step, tolerance=1e-12)
    assert best.converged
    assert best.x == pytest.approx([1, 1], abs=1e-5)


def test_says_when_it_ran_out_of_evaluations():
    assert not minimise(
        Rosenbrock, np.array([-1.2, 1.0]), max_step=0.01, max_evaluations=5
    ).converged
