"""Searches for an unnamed term that is too strong for one linear step from the fit to see.

Each gives the fit with the term, or None where it finds no sign of it.
"""

import numpy as np

from hamfit.core.progress import silent
from hamfit.spins.fit.other_spins import tilted_minima
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.refine import Solution, refine, unshrunk
from hamfit.spins.fit.search import plain_start, search, search_near
from hamfit.spins.fit.valleys import misfits
from hamfit.spins.fit.widening import Widened

# A term is worth a full fit where blurred spectra put it this many errors from zero.
_WORTH_FITTING = 4.0
# Up to these efforts of a solver, a whole search or a single descent costs less than the fit did.
_SEARCHABLE, _DESCENDABLE = 100, 2000


def significance(state: State, name: str) -> float:
    """How many errors the data alone put the term from its neutral value."""
    (values, covariance), unknowns = unshrunk(state), state.coordinates.unknowns
    at = list(unknowns.names).index(name)
    return float(abs(values - unknowns.neutral)[at] / covariance[at, at] ** 0.5)


def second_neighbour(narrow: Solution, wide: Widened) -> Solution | None:
    if wide.problem.effort > _DESCENDABLE:
        return None
    unknowns, experiments = wide.problem.unknowns, wide.problem.experiments
    minima = search_near(unknowns, experiments, [wide.state.values])
    if misfits(minima[0]):
        # A whole search would also reach terms so strong that they excuse any other fault.
        starts = [minima[0].values, plain_start(unknowns, experiments)]
        minima = search_near(unknowns, experiments, starts)
    return refine(wide.problem, minima) if significance(minima[0], "J2") > _WORTH_FITTING else None


def anisotropy(narrow: Solution, wide: Widened) -> Solution | None:
    if wide.problem.effort >= _SEARCHABLE:
        return None
    unknowns = wide.problem.unknowns
    minima = search(unknowns, wide.problem.experiments, [], silent)
    # Where the anisotropy outweighs the bonds, it is another system and no weak term.
    minima = [x for x in minima if unknowns.names[np.abs(x.values).argmax()] != "D"]
    if not minima or significance(minima[0], "D") <= _WORTH_FITTING:
        return None
    return refine(wide.problem, minima, scale=narrow.state.coordinates.scale)


def tilt(narrow: Solution, wide: Widened) -> Solution | None:
    if not (minima := tilted_minima(narrow, wide.problem)):
        return None
    tilted = refine(wide.problem, minima, scale=narrow.state.coordinates.scale)
    return tilted if tilted.cost < narrow.cost else None
