"""Terms that the model does not name, but that such a sample may well have.

Each is absent, or small with a heavy tail. The data weigh those two. A term that they clearly need
is fitted, and any other leaves the answer alone and adds its mean square pull to the errors.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import logsumexp, softmax

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.spins.fit import strong_terms
from hamfit.spins.fit.dressing import COMMON, dressing
from hamfit.spins.fit.refine import Solution
from hamfit.spins.fit.widening import Widened
from hamfit.spins.model.chain import G_AXES, UNITS, Chain

# The prior chance that a term is absent. Otherwise it is Gaussian, with one of these widths times
# the term's `size`.
_ABSENT = 0.2
_WIDTHS = np.array([0.25, 0.5, 1.0, 2.0])
# In units of `size`. A grid that is even in the logarithm suits data of any precision.
_GRID = np.geomspace(1e-4, 10, 400)
# Bayes factors. A fit without the term has learnt to excuse some of it, so a weak hint is tried.
_WORTH_FITTING, _NEEDED = 1.7, 20.0
# A term that is needed lies this many errors from zero.
_SEEN = 2.0
# A dressed spin system imitates a weak term this many times the common error of its couplings.
_MIMIC = 1.7
# Anisotropy costs a solver its symmetries, and past this effort more time than the fit took.
_MOST_EFFORT = 2000
# A term that only widens the steps moves the couplings by this share of its own size.
_SECOND_ORDER = 0.1


@dataclass(frozen=True)
class WeakTerm:
    name: str
    meaning: str
    size: float
    """A typical value, as a fraction of the energy scale if it is an energy."""
    applies: Callable[[Chain], bool]
    is_even: bool = False
    """Whether a small one only widens the steps, so that the spectra see its square."""
    if_strong: Callable[[Solution, Widened], Solution | None] | None = None


def _has_large_spins(model: Chain) -> bool:
    return min(model.spins) > 0.5


def _may_be_tilted(model: Chain) -> bool:
    return bool(model.field_vector.any()) and model.has("D") and model.n_sites <= 2


def _feels_field(model: Chain) -> bool:
    is_plain = not any(map(model.states, G_AXES))
    return bool(model.field_vector.any()) and is_plain and model.n_sites <= 2


SECOND_NEIGHBOUR = WeakTerm(
    "J2",
    "a second neighbour",
    0.05,
    lambda x: bool(x.places["J2"]),
    False,
    strong_terms.second_neighbour,
)
# A term that is needed is fitted before the next is weighed. The others can imitate an anisotropy.
WEAK_TERMS = (
    WeakTerm("D", "an axial anisotropy", 0.02, _has_large_spins, True, strong_terms.anisotropy),
    SECOND_NEIGHBOUR,
    WeakTerm("beta", "a biquadratic exchange", 0.05, lambda x: bool(x.bonds) and min(x.spins) == 1),
    WeakTerm("E", "a rhombic anisotropy", 0.02, lambda x: x.has("D") and x.n_sites <= 3, True),
    WeakTerm("theta", "a tilt of the axes", 0.2, _may_be_tilted, True, strong_terms.tilt),
    WeakTerm("g", "a g factor other than 2", 0.1, _feels_field),
)


@dataclass(frozen=True, eq=False)
class _Ray:
    """A Gaussian likelihood for the term's strength: its value over its size, or that squared."""

    values: Array
    """The grid, on one side of zero."""
    strengths: Array
    best: float
    error: float
    trade: Array
    """How the unknowns move with the strength."""


@dataclass(frozen=True, eq=False)
class Allowance:
    """What one term that was left out could do to the answer."""

    term: WeakTerm
    favour: float
    """The Bayes factor for the term."""
    likeliest: float
    """The term's mean value, if it is there and on its likelier side."""
    bound: float
    """Its root mean square."""
    covariance: Array
    """The mean square move of the unknowns."""
    shift: Array
    spread: Array
    """The mean and covariance of that move, if the term is there."""


def with_weak_terms(
    solution: Solution, *, may_add: bool = True
) -> tuple[Solution, list[Allowance]]:
    """The solution with the terms that the data need, and the allowances for the others."""
    allowances = []
    for term in WEAK_TERMS:
        applies = any(term.applies(x.model) for x in solution.problem.experiments)
        if solution.problem.model.states(term.name) or not applies:
            continue
        try:
            allowance, wider = _weighed(solution, term, may_add)
        except HamfitError:
            # No solver takes the wider model, so the prior must speak alone.
            couplings = solution.state.values * solution.problem.unknowns.is_coupling
            allowance, wider = unweighed(couplings, term), None
        if wider and allowance.favour > _NEEDED:
            if term.is_even or strong_terms.significance(wider.state, term.name) > _SEEN:
                return with_weak_terms(wider)
            # The wider fit owes its gain to a better minimum, which needs no such term.
            solution = Widened.of(wider, solution.problem.model).refitted()
            allowance, _ = _weighed(solution, term, may_add=False)
        allowances.append(allowance)
    return solution, allowances


def _weighed(
    solution: Solution, term: WeakTerm, may_add: bool
) -> tuple[Allowance, Solution | None]:
    model = solution.problem.model.replace(**{term.name: Free(period=1)})
    wide = solution.problem.recast(model)
    if term.is_even and wide.effort > _MOST_EFFORT:
        raise HamfitError("The wider model is too large to try.")
    at = list(wide.unknowns.names).index(term.name)
    scale = solution.state.coordinates.scale
    if term is SECOND_NEIGHBOUR:
        # Larger spins have their steps at several times J.
        scale = min(
            scale, np.abs(solution.problem.unknowns.spread(solution.state.values)["J"]).max()
        )
    size = term.size * wide.unknowns.units(scale)[at]
    size /= wide.unknowns.leverage[at]
    rays, neutral = [], wide.unknowns.neutral[at]

    @cache  # An odd term is fitted from where it was probed, which costs a solution.
    def widened_by(offset: float) -> Widened:
        return Widened.of(solution, model, **{term.name: neutral + offset})

    for probe in (0.5 * size, -0.5 * size) if term.is_even else (0.0,):
        values, covariance = widened_by(probe).step()
        error, trade = covariance[at, at] ** 0.5, np.delete(covariance[at] / covariance[at, at], at)
        # The strength and its rate of change, at the probe.
        strength, rate = ((probe / size) ** 2, 2 * probe / size**2) if probe else (0, 1 / size)
        best = strength + rate * (values[at] - neutral - probe)
        for sign in [np.sign(probe)] if probe else (1, -1):
            strengths = _GRID**2 if probe else sign * _GRID
            blurred = np.hypot(error * rate, _imitated(solution, term))
            rays.append(_Ray(sign * size * _GRID, strengths, best, blurred, trade / rate))
    allowance = _averaged(term, rays)
    if may_add and (term.if_strong or allowance.favour > _WORTH_FITTING):
        widened = widened_by(allowance.likeliest * term.is_even)
        with suppress(HamfitError):
            wider = term.if_strong and term.if_strong(solution, widened)
            if not wider and allowance.favour > _WORTH_FITTING:
                wider = widened.refitted()
            if wider:
                return _averaged(term, _secants(solution, wider, term, at, size)), wider
    return allowance, None


def _secants(narrow: Solution, wide: Solution, term: WeakTerm, at: int, size: float) -> list[_Ray]:
    """The rays through both fits, which have the two fits' own ratio of evidence."""
    value, power = (wide.state.values - wide.problem.unknowns.neutral)[at], 1 + term.is_even
    occam = 0.5 * np.log(wide.state.coordinates.units[at] ** 2 / wide.data_covariance[at, at])
    significance = np.sqrt(2 * max(narrow.cost - wide.cost + occam, 0.5))
    best = (value / size) ** power
    trade = (np.delete(wide.state.values, at) - narrow.state.values) / best
    error = np.hypot(best / significance, _imitated(wide, term))
    return [_Ray(x * size, x**power, best, error, trade) for x in (_GRID, -_GRID)]


def _imitated(solution: Solution, term: WeakTerm) -> float:
    """The strength that the data could seem to have, with no such term."""
    return 0.0 if term.is_even else _MIMIC * COMMON * dressing(solution) / term.size


def _prior() -> Array:
    """Of each point of the grid, on one side of zero, if the term is there."""
    density = np.sum(np.exp(-0.5 * (_GRID[:, None] / _WIDTHS) ** 2) / _WIDTHS, axis=1) * _GRID
    return density / (2 * density.sum())


def _averaged(term: WeakTerm, rays: list[_Ray]) -> Allowance:
    gains = [x.strengths * (x.best - x.strengths / 2) / x.error**2 for x in rays]
    logs = np.log(_prior() + 1e-300) + gains
    favour, given = float(np.exp(min(logsumexp(logs), 100))), softmax(logs)
    probability = 1 - _ABSENT / (_ABSENT + (1 - _ABSENT) * favour)
    strengths, trades = np.array([x.strengths for x in rays]), np.array([x.trade for x in rays])
    shift = np.sum(given * strengths, axis=1) @ trades
    square = trades.T * np.sum(given * strengths**2, axis=1) @ trades
    side = int(np.argmax(given.sum(axis=1)))
    return Allowance(
        term,
        favour,
        likeliest=float(given[side] @ rays[side].values / given[side].sum()),
        bound=float(np.sqrt(probability * given.sum(axis=0) @ rays[0].values ** 2)),
        covariance=probability * square,
        shift=shift,
        spread=square - np.outer(shift, shift),
    )


def unweighed(couplings: Array, term: WeakTerm) -> Allowance:
    """The prior's allowance. A weak term moves the couplings by about its own size."""
    size = term.size * (np.abs(couplings).max() if UNITS[term.name] else 1)
    trade = term.size * couplings * (_SECOND_ORDER if term.is_even else 1)
    rays = [_Ray(x * size, x ** (1 + term.is_even), 0.0, np.inf, trade) for x in (_GRID, -_GRID)]
    return _averaged(term, rays)
