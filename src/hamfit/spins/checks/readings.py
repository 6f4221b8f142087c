"""Is the spin the right one, and is there a second reading of the same spectra?"""

from fractions import Fraction

import numpy as np

from hamfit.core.checks import Finding, rule
from hamfit.core.parameters import Estimate
from hamfit.spins.checks.case import MISFITS, UNFIXED, Case
from hamfit.spins.constants import BOHR_MAGNETON
from hamfit.spins.fit.readings import Readings, deciding_term
from hamfit.spins.fit.refine import Solution
from hamfit.spins.model.chain import UNITS

# Odds at which one reading rules out another. Fits settle to about a factor e in evidence.
_DECISIVE = 30.0
# A step beyond the window is worth a wider sweep if it has this share of all steps' height.
_CLEAR_STEP = 0.05
_MOST_NAMED = 2
# In tesla.
_STRONG_MAGNET = 12.0


@rule("other_spin", _DECISIVE)
def other_spin(case: Case) -> Finding | None:
    """The odds for another spin than the stated one, or for a field that was not stated."""
    readings = case.readings
    chances, allowed = readings.probabilities, readings.is_allowed
    if allowed.all():
        return None
    best = int(np.argmax(chances * ~allowed))
    odds = chances[best] / max(chances[allowed].max(), 1e-300)
    better = [x for x in _plausible(readings, best) if not allowed[x]]
    model = readings.solutions[best].problem.model
    in_field = [n for n in better if readings.solutions[n].problem.model.has("tip_field")]
    if in_field and not case.solution.problem.model.has("tip_field"):
        values = _values(readings.solutions[in_field[0]]).replace("tip_field", "B")
        cause = f"they fit much better in a field, with {values}."
        return Finding(odds, f"{MISFITS} {cause}", "Give the `field` that they were taken in.")
    advice = f'In the `model`, write spin = {model.spins[0]:g}, or spin = "free".'
    if readings.spins[best] == readings.spins[0]:
        advice = 'In the `model`, write E = "free".'
    return Finding(
        odds, f"{MISFITS} they fit much better with {_any_of(readings, better)}.", advice
    )


@rule("equal_readings", 1 / _DECISIVE)
def equal_readings(case: Case) -> Finding | None:
    """The odds for a second reading: another sign of D or of a pair's J, or another free spin."""
    readings = case.readings
    others = [int(n) for n in np.flatnonzero(readings.is_allowed) if n]
    if not others or _assumes_singlet(readings):
        return None
    odds = readings.probabilities[others].max() / max(readings.probabilities[0], 1e-300)
    equal = [n for n in _plausible(readings, 0) if n in others] or others
    cause = f"{_described(readings.solutions[0])} fits about as well as {_any_of(readings, equal)}."
    return Finding(odds, f"{UNFIXED} {cause}", _deciding_measurement(readings, equal))


def assumptions(readings: Readings) -> list[str]:
    """What a fit that passed has found, or taken on trust, about the spin and the ground state."""
    best, others = readings.solutions[0], [n for n in _plausible(readings, 0) if n]
    if readings.is_free:
        return [f"The data choose {name_of(best)}."]
    if others:
        assumed = "A singlet is assumed" if _assumes_singlet(readings) else "The spin is as stated"
        rivals = f"{assumed}, and {_any_of(readings, others)} would fit about as well."
        return [rivals, _deciding_measurement(readings, others)]
    if best.problem.model.is_plain_dimer and len(readings.solutions) > 1:
        return [f"The data choose {name_of(best)}."]
    return []


def name_of(solution: Solution) -> str:
    model, (term, sign) = solution.problem.model, deciding_term(solution)
    spins = [str(Fraction(spin)) for spin in dict.fromkeys(model.spins)]
    name = f"spin{'s' * (model.n_sites > 1)} {' and '.join(spins)}"
    if term == "D":
        return f"{name} with an easy {'plane' if sign > 0 else 'axis'}"
    if term == "J" and max(model.spins) == 0.5:
        return f"two {name} in a {'singlet' if sign > 0 else 'triplet'}"
    return f"ferromagnetic {name}" if term and sign < 0 else name


def _assumes_singlet(readings: Readings) -> bool:
    """Most pairs that show one step are singlets, so only a triplet has to prove itself."""
    best = readings.solutions[0]
    is_pair = best.problem.model.is_plain_dimer and not readings.is_free
    return is_pair and deciding_term(best)[1] > 0


def _plausible(readings: Readings, beside: int) -> list[int]:
    """The readings that this one does not rule out, the likeliest first."""
    chances = readings.probabilities
    return [int(n) for n in np.argsort(-chances) if chances[n] * _DECISIVE >= chances[beside]]


def _any_of(readings: Readings, chosen: list[int]) -> str:
    named = [_described(readings.solutions[n]) for n in chosen[:_MOST_NAMED]]
    rest = [name_of(readings.solutions[n]) for n in chosen[_MOST_NAMED:]]
    return " or ".join(named + rest)


def _described(solution: Solution) -> str:
    return f"{name_of(solution)} ({_values(solution)})"


def _values(solution: Solution) -> str:
    unknowns, errors = solution.problem.unknowns, np.sqrt(np.diag(solution.covariance))
    rows = zip(unknowns.labels, unknowns.names, solution.state.values, errors, strict=True)
    texts = [f"{label} = {Estimate(x, error, UNITS[name])}" for label, name, x, error in rows]
    return ", ".join(texts[:4] + ["…"] * (len(texts) > 4))


def _deciding_measurement(readings: Readings, others: list[int]) -> str:
    """A wider sweep if one of them has a clear step beyond the window, and else a field."""
    solutions = [readings.solutions[n] for n in (0, *others)]
    beyond = []
    for point in (point for solution in solutions for point in solution.state.points):
        energies, heights = point.excitations.energies, point.excitations.weights.sum(axis=0)
        reach = point.block.data.bias[-1]
        is_clear = heights > _CLEAR_STEP * heights[energies > 1e-3 * reach].sum()
        beyond += list(energies[is_clear & (energies > reach)])
    if beyond:
        return f"A sweep to {1.3 * min(beyond):.2g} mV would show a step that tells them apart."
    blocks = solutions[0].state.blocks
    if any(block.experiment.model.field_vector.any() for block in blocks):
        return "A spectrum in a stronger field, or in one along another axis, would decide."
    if (tesla := max(blocks[0].grid.conditions.width / (2 * BOHR_MAGNETON), 1)) > _STRONG_MAGNET:
        return "A spectrum in a field would decide, if it is cold enough to show the step split."
    return f"A spectrum in a field of {tesla:.0f} T or more would decide."
