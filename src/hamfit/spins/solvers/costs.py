"""Roughly what one solution will take, before any work is done."""

from math import erfc, sqrt
from typing import NamedTuple

import numpy as np

from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian, term_matrix
from hamfit.spins.solvers.exact.solver import THERMAL_REACH, size
from hamfit.spins.solvers.symmetry import invariance

# Multiplications in a second, as one core does them among the other work.
_SPEED = 4e9
# The exact solver's Lanczos steps, and the copies of a set of vectors that it holds at once.
_STEPS, _COPIES = 15, 5
# An antiferromagnet's ground state gains this share of each term's lowest eigenvalue.
_FRUSTRATION = 0.6
# The MPS solver on 100 spins 1/2 with exchange alone, and the power of the length for both.
_MPS_SECONDS, _MPS_BYTES, _MPS_POWER = 15.0, 8e8, 2.3
# Its time with less symmetry, and the multiple of that memory at which it gives up.
_AXIAL, _NO_SYMMETRY, _MPS_MOST = 5, 20, 2


class Cost(NamedTuple):
    seconds: float
    memory: float
    """In bytes."""


def exact_cost(hamiltonian: Hamiltonian, window: Window) -> Cost:
    states, n_sites = size(hamiltonian), hamiltonian.n_sites
    occupied = max(1, states * _occupied_share(hamiltonian, window))
    probed = n_sites * occupied
    finals = min(states, _STEPS * probed)
    # Each occupied sector reaches three, and a warm model occupies several.
    channels = 1 if occupied == 1 else 8
    seconds = channels * states * finals * max(finals, probed / 4) / _SPEED
    return Cost(seconds, 8 * _COPIES * states * max(finals, probed))


def mps_cost(hamiltonian: Hamiltonian) -> Cost:
    length, harder = (hamiltonian.n_sites / 100) ** _MPS_POWER, mps_hardness(hamiltonian)
    return Cost(_MPS_SECONDS * length * harder, _MPS_BYTES * min(length * harder, _MPS_MOST))


def mps_hardness(hamiltonian: Hamiltonian) -> float:
    """How many times longer the MPS solver takes than on as many spins 1/2 with exchange alone."""
    axial, isotropic, _ = invariance(hamiltonian.spins, hamiltonian.terms)
    by_symmetry = 1 if isotropic else _AXIAL if axial else _NO_SYMMETRY
    return by_symmetry * 2 * float(np.mean(hamiltonian.spins))


def _occupied_share(hamiltonian: Hamiltonian, window: Window) -> float:
    """Of all states, whose energies are nearly Gaussian."""
    if not window.temperature:
        return 0.0
    depth = variance = 0.0
    for term, value in zip(hamiltonian.terms, hamiltonian.coefficients, strict=True):
        matrix = term_matrix(term.operator, tuple(hamiltonian.spins[n] for n in term.sites))
        energies = np.linalg.eigvalsh(value * matrix)
        depth += _FRUSTRATION * (energies.mean() - energies[0])
        variance += energies.var()
    above = depth - THERMAL_REACH * BOLTZMANN * window.temperature
    return erfc(above / sqrt(2 * variance)) / 2 if variance else 1.0
