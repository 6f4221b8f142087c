"""What is known before the next measurement: from a finished fit, a stored result or a model."""

from dataclasses import replace
from typing import Any

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.spins.checks.readings import name_of
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.readings import Readings
from hamfit.spins.fit.refine import Solution
from hamfit.spins.fit.weak_terms import WEAK_TERMS
from hamfit.spins.model.chain import G_AXES, NEUTRAL, UNITS, Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.planning.forecast import Knowledge
from hamfit.spins.result import FittedModel
from hamfit.spins.solvers.propagation import incidence_of

# The likeliest few rivals are followed, unless the data have put them below these odds.
MOST_RIVALS, LEAST_ODDS = 3, 0.01


def after_fit(answer: Answer, readings: Readings) -> Knowledge:
    """The rivals are other spins and signs, and a distant minimum of the same model."""
    solution, odds = answer.solution, readings.probabilities / readings.probabilities[0]
    likely = [n for n in np.argsort(-odds) if n and odds[n] > LEAST_ODDS]
    rivals: dict[str, Solution] = {}
    share, values = solution.alternative
    if share > LEAST_ODDS:
        state = next(x for _, x in solution.others if np.array_equal(x.values, values))
        apart = np.argmax(np.abs(values - solution.state.values) / state.coordinates.units)
        name = f"{solution.problem.unknowns.labels[apart]} = {values[apart]:.3g}"
        rivals[name] = replace(solution, state=state)
    for n in likely[: MOST_RIVALS - len(rivals)]:
        rivals.setdefault(name_of(readings.solutions[n]), readings.solutions[n])
    return Knowledge(solution, solution.state.values, rivals)


def freed(result: FittedModel) -> tuple[Chain, np.ndarray]:
    """The model as it was fitted, and the values that its unknowns took."""
    if not {label.split()[0] for label in result.labels} <= UNITS.keys():
        raise HamfitError("This fit has no Hamiltonian to plan for, only a resonance's width.")
    model, changes = result.model, dict[str, Any]()
    named = {label.split()[0] for label in result.labels}
    added = [name for name in result.parameters if name in UNITS.keys() - named - {"J"}]
    for name, incidence in incidence_of(model, [*result.labels, *added]).items():
        frees = [Free(period=1) for _ in incidence.T]
        pairs = zip(incidence, model.entries[name], strict=True)
        changes[name] = [frees[row.argmax()] if row.any() else fixed for row, fixed in pairs]
    # A weak term that got no allowance was stated, if only as its neutral value.
    for term in WEAK_TERMS if result.model_errors else ():
        if term.applies(model) and not model.has(term.name) and term.name not in result.unnamed:
            changes.setdefault(term.name, NEUTRAL[term.name])
    free = model.replace(**changes)
    return free, Unknowns(free).gather({k: np.array(x, float) for k, x in model.entries.items()})


def guessed(model: Chain) -> tuple[Chain, np.ndarray]:
    """The same for a model whose values are guesses: its starts, or else all of its numbers."""
    if model.has_free_spin or (model.n_sites > 1 and not model.states("n_sites")):
        raise HamfitError("To plan from a model, give it a spin and its number of sites.")
    if not len(Unknowns(model)):
        stated = [x for x in UNITS if model.has(x) or (x in ("g", *G_AXES) and model.states(x))]
        model = model.replace(**{name: _started(model, name) for name in stated})
    unknowns = Unknowns(model)
    unguessed = np.isnan(unknowns.given)
    if (lacking := unguessed & np.isin(unknowns.names, ("J", "D"))).any():
        name = unknowns.names[lacking][0]
        raise HamfitError(f"To plan from a model, give {name} a value or a start, as your guess.")
    return model, np.where(unguessed, unknowns.neutral, unknowns.given)


def _started(model: Chain, name: str) -> Free:
    """As in a default fit, every bond has a J of its own."""
    values = model.entries[name]
    return Free(values) if name == "J" or len(set(values)) > 1 else Free(values[0], period=1)
