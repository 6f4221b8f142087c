"""Errors near the zero of a term, such as E or delta − 1, that the spectra see only by its square.

At zero such a term has no first-order effect. A linear error analysis would call it free of any
bound, and would also miss how it trades against the other parameters.
"""

from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.refine import Solution

# A value within this many errors of zero counts as small.
_NEAR = 2.5


def with_even_terms(solution: Solution, even: Array) -> Solution:
    """The solution with the errors of its small `even` unknowns found from their squares."""
    state = solution.state
    errors = np.sqrt(np.diag(solution.data_covariance)) / state.coordinates.units
    at = np.flatnonzero(even & (np.abs(state.unknown) < _NEAR**2 * errors))
    if not len(at):
        return solution
    x, size = state.x, 0.05 / state.coordinates.unknowns.leverage[at] ** 2
    for _ in range(3):
        x[at] = size
        moved = State(state.coordinates, state.blocks, x)
        covariance = np.linalg.inv(moved.information()[0] + state.coordinates.precision)
        # Towards the value that equals its own error. Two such errors bound the square as two of
        # its own would.
        size = np.sqrt(size * np.sqrt(np.diag(covariance))[at])
    # A large value with a larger error lies in a long valley, which the probes have left.
    if not len(at := at[np.abs(state.unknown[at]) < _NEAR * size]):
        return solution
    rates = state.coordinates.rates(state.unknown)
    trade = through(covariance, at) * np.outer(rates, rates)
    # Only the linear part is at fault. Other minima keep their pull.
    covariance, data_covariance = (
        x - through(x - solution.disagreement, at) + trade
        for x in (solution.covariance, solution.data_covariance)
    )
    return replace(solution, covariance=covariance, data_covariance=data_covariance)


def through(covariance: Array, at: Array) -> Array:
    """The part of a covariance that would vanish if the unknowns `at` were known."""
    return covariance[:, at] @ np.linalg.solve(covariance[np.ix_(at, at)], covariance[at])
