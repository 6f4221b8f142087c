"""The order of the sites that the spectra themselves suggest."""

from collections.abc import Iterator

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Window
from hamfit.spins.fit.posterior import State
from hamfit.spins.hamiltonian import heisenberg_chain
from hamfit.spins.solvers.exact import solve

# Chains that are tried: this many over the solver's effort, and no more than the second number.
_BUDGET, _MOST_TRIALS = 4000, 60
# After the fit's own bonds and equal ones, they scatter by this in the logarithm: about equal ones,
# and later about the best so far.
_SCATTER = 0.12
# A fit in the wrong order has the wrong energy scale too, by up to these factors.
_FACTORS = np.geomspace(0.7, 1.4, 21)
# The steps' half-width in log energy.
_SOFTNESS = 0.08
# Mirror sites match about equally well, and then the present place wins, by this log misfit.
_STAYING = 0.2


def likeliest_order(state: State) -> Array:
    """The spectrum at each site, from matching them one to one with those of many chains."""
    block, rng = state.blocks[0], np.random.default_rng(0)
    fitted = np.abs(state.coordinates.unknowns.spread(state.values)["J"])
    typical = np.median(fitted)
    count = int(np.clip(_BUDGET / block.experiment.solver.effort, 2, _MOST_TRIALS))
    spectra = _shapes(block.data.bridged, block.data.bias)
    firsts = [fitted / typical, np.ones(len(fitted))]
    least, best, order = np.inf, firsts[1], np.arange(len(spectra))
    for trial in range(count):
        centre = best if 3 * trial > count else firsts[1]
        bonds = firsts[trial] if trial < 2 else centre * rng.lognormal(0, _SCATTER, len(fitted))
        for cost, matched in _matches(spectra, bonds, block.data.bias / typical):
            if cost < least:
                least, best, order = cost, bonds, matched
    return order


def _matches(spectra: Array, bonds: Array, bias: Array) -> Iterator[tuple[float, Array]]:
    """The best match at each energy scale. `bias` is in the unit of the bonds."""
    from scipy.optimize import linear_sum_assignment

    found = solve(heisenberg_chain(bonds), Window(bias[-1] / _FACTORS[0], _SOFTNESS))
    inelastic = found.energies > 1e-6
    energies = _FACTORS[:, None, None] * found.energies[inelastic, None]
    steps = np.tanh(np.log(bias.clip(1e-9) / energies) / _SOFTNESS)
    likeness = _shapes(found.weights[:, inelastic] @ steps, bias) @ spectra.T
    for costs in np.log(1 + 1e-9 - likeness**2) - _STAYING * np.eye(len(spectra)):
        sites, order = linear_sum_assignment(costs)
        yield costs[sites, order].sum(), order


def _shapes(curves: Array, bias: Array) -> Array:
    """Without their offset, slope and gain."""
    lines = np.linalg.qr(np.vander(bias, 2))[0]
    curves = curves - curves @ lines @ lines.T
    return curves / (np.linalg.norm(curves, axis=-1, keepdims=True) + 1e-12)
