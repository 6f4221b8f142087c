"""Roughly what one solution will take. The constants are fitted to one core of a recent server."""

from typing import NamedTuple

import numpy as np

from hamfit.spins.excitations import Window
from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers.exact.solver import krylov_sizes, size
from hamfit.spins.solvers.symmetry import crossings, invariance

_PROCESS_BYTES = 8e7
# The exact solver: for each state, to build the sectors and find the occupied levels; and for each
# product in the dense algebra on a Krylov space.
_STATE_SECONDS, _STATE_BYTES, _PRODUCT_SECONDS = 2e-5, 4e3, 6e-11
# The copies that it holds of the largest Krylov basis and of the matrices within that space, and
# the products of a diagonalisation.
_COPIES, _SMALL_COPIES, _EIGH = 3, 5, 3
# The MPS solver takes this long for each site. Its dense algebra takes as long again for this many
# sites, seen at this share of the largest coefficient, and grows with these powers of both.
_SITE_SECONDS, _LENGTH, _SHARPNESS, _POWERS = 0.03, 50, 0.047, (2.7, 1.8)
# Its memory for each of those seconds, and where it gives up.
_MPS_BYTES, _MPS_MOST_BYTES = 4e7, 1.2e9
# Its time with less symmetry, and the power of the couplings across a bond.
_AXIAL, _NO_SYMMETRY, _CROSSING = 5, 10, 1.5


class Cost(NamedTuple):
    seconds: float
    memory: float
    """In bytes."""


def exact_cost(hamiltonian: Hamiltonian, window: Window) -> Cost:
    """This finds the occupied levels, whose number no formula gives within a factor of ten."""
    states, starts, finals = np.array(krylov_sizes(hamiltonian, window), float).T
    products = np.sum(finals * (_EIGH * finals**2 + 4 * states * starts))
    largest = np.max(finals * (_COPIES * states + _SMALL_COPIES * (finals + starts)))
    # Beyond S^z a model is complex or has three probes, and its levels crowd.
    harder = 1 if invariance(hamiltonian.spins, hamiltonian.terms).isotropic else 3
    return Cost(
        harder * (_STATE_SECONDS * size(hamiltonian) + _PRODUCT_SECONDS * products),
        _PROCESS_BYTES + _STATE_BYTES * size(hamiltonian) + 8 * largest,
    )


def mps_cost(hamiltonian: Hamiltonian, window: Window) -> Cost:
    n_sites, scale = hamiltonian.n_sites, np.abs(hamiltonian.coefficients).max()
    dense = np.prod(np.power([n_sites / _LENGTH, _SHARPNESS * scale / window.resolution], _POWERS))
    seconds = _SITE_SECONDS * n_sites * (1 + dense)
    harder = mps_hardness(hamiltonian) * max(*crossings(hamiltonian), 1) ** _CROSSING
    memory = _PROCESS_BYTES + _MPS_BYTES * seconds * harder**0.5
    return Cost(seconds * harder, min(memory, _MPS_MOST_BYTES))


def segments_cost(hamiltonian: Hamiltonian) -> Cost:
    return Cost(_SITE_SECONDS * hamiltonian.n_sites, 2 * _PROCESS_BYTES)


def mps_hardness(hamiltonian: Hamiltonian) -> float:
    """How many times longer the MPS solver takes than on as many spins 1/2 with exchange alone."""
    axial, isotropic, _ = invariance(hamiltonian.spins, hamiltonian.terms)
    by_symmetry = 1 if isotropic else _AXIAL if axial else _NO_SYMMETRY
    return by_symmetry * 2 * float(np.mean(hamiltonian.spins))
