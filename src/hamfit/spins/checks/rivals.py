"""Other systems that an open S = 1/2 chain imitates rather well, each tried against the data."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import Finding, rule
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Free
from hamfit.core.spectra import Spectra
from hamfit.spins.checks.case import MISFITS, Case
from hamfit.spins.checks.description import USUAL_MISFIT, typical_misfit
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.ordering import likeliest_order
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.problem import Problem, posed
from hamfit.spins.fit.rebuild import Comparison
from hamfit.spins.fit.refine import Solution, refine
from hamfit.spins.fit.search import plain_start
from hamfit.spins.fit.stages import rough_blocks, rough_state
from hamfit.spins.fit.valleys import descended
from hamfit.spins.model.chain import Chain

# Beyond these numbers of sites a rival would take longer than the fit.
_MAX_REORDERED, _MAX_PADDED, _MAX_RING, _MAX_SPIN_ONE = 16, 14, 12, 8
# Up to this many sites, spins 1 or a ring can pass for the chain with no sign of trouble.
_MOST_IMITATED = 6
# Steps make up less than this share of no measured chain's amplitude.
_USUAL_SHARE = 0.65
# The rough model lacks line shapes, so it only picks the rivals that are worth a full fit: those
# within this factor of the chain's own rough cost.
_WORTH_FITTING, _MOST_FITTED = 0.9, 2
# A rival is dropped if its first steps leave it this many times above that cost.
_FIRST_STEPS, _HOPELESS = 4, 2.5
# In log evidence.
_CLEAR = 3.0


@dataclass(frozen=True, eq=False)
class _Rival:
    model: Chain
    rows: Array
    """The measured site at each place in `model`, or −1."""
    finding: str
    advice: str
    remedy: dict[str, Any] = field(default_factory=dict)
    surprise: float = 0.0
    """The logarithm of the number of such rivals, among which the data have picked this one."""


_Outcome = tuple[float, float, _Rival | None]
"""The cost of a chain with every bond free and no other term, and the best rival with its own."""
_tried: WeakKeyDictionary[Spectra, dict[bool, _Outcome]] = WeakKeyDictionary()
"""For each measurement, since all the models of a comparison have the same rivals."""


# Users mostly know their sample, so a rival starts at odds of 1 to 20.
@rule("other_system", 3.0)
def other_system(case: Case) -> Finding | None:
    """The log evidence by which another order or number of sites, a ring or spins 1 do better."""
    alone = case.alone if len(case.seen) > 1 else [case.answer]
    return case.worst(list(map(_best_rival, alone, case.seen)))


# A uniform chain's ground state is a product of dimers there. The prior for a weak one ends too.
@rule("strong_second_neighbour", 0.5)
def strong_second_neighbour(case: Case) -> Finding | None:
    """A second neighbour that the model does not name but the data need, over the mean J."""
    answer, unknowns = case.answer, case.solution.problem.unknowns
    added = (unknowns.names == "J2") & ~answer.is_named
    if not added.any():
        return None
    ratio = abs(answer.values[added][0]) / np.abs(unknowns.spread(answer.values)["J"]).mean()
    return Finding(
        ratio,
        f"{MISFITS} they would need a second neighbour of {ratio:.0%} of J.",
        "Check the order and number of the sites. If the sample has one, give the `model` "
        'J2 = "shared".',
        {"model": {"J2": "shared"}},
    )


def _best_rival(answer: Answer, seen: Comparison) -> Finding | None:
    solution, model = answer.named, answer.named.problem.parts[0].model
    if model.n_sites > _MAX_REORDERED or not _is_plain_chain(model):
        return None
    if np.isfinite(seen.misfits).sum() < 2:  # One spectrum fits some site of almost any chain.
        return None
    # A weak term that is needed may stand in for another system.
    is_suspect = not answer.is_named.all() or _is_suspect(solution.state, seen)
    if model.n_sites > _MOST_IMITATED and not is_suspect:
        return None
    tried = _tried.setdefault(solution.problem.experiments[0].data, {})
    if is_suspect not in tried:
        tried[is_suspect] = _tried_on(solution, is_suspect)
    free_chain, cost, rival = tried[is_suspect]
    if rival is None:
        return Finding(0, "")
    gain = min(free_chain, answer.solution.cost) - cost
    # A term that is odd for such a chain must do clearly better than a rival that needs none.
    if not answer.is_named.all() or _is_ferromagnetic(answer.solution.state):
        gain = min(free_chain - cost, gain + other_system.threshold + _CLEAR)
    cause = f"{MISFITS} they fit better if {rival.finding}."
    return Finding(gain, cause, rival.advice, rival.remedy)


def _is_plain_chain(model: Chain) -> bool:
    return bool(model.bonds) and model.replace(J2=0.0, field=0.0).is_heisenberg_chain


def _is_suspect(state: State, seen: Comparison) -> bool:
    is_faint = np.nanmin(state.points[0].step_shares) < _USUAL_SHARE
    return typical_misfit(seen) > USUAL_MISFIT or is_faint or _is_ferromagnetic(state)


def _is_ferromagnetic(state: State) -> bool:
    """A spin 1 is two spins 1/2 in parallel, so strong ferromagnetic terms imitate it closely."""
    return bool(state.values.min() < -0.3 * state.coordinates.scale)


def _tried_on(solution: Solution, is_suspect: bool) -> _Outcome:
    part, state = solution.problem.parts[0], solution.state
    bonds = part.spread(state.values)["J"]
    chain = _Rival(Chain(len(bonds) + 1), np.arange(len(bonds) + 1), "", "")
    plain, present = _rough(solution, chain, np.inf, bonds)
    roughs, fitted = [], []
    for rival in [
        *_other_hamiltonians(len(bonds) + 1),
        *(_other_sites(state) if is_suspect else ()),
    ]:
        with suppress(HamfitError):  # Too many of its levels may be occupied for the solver.
            roughs.append((*_rough(solution, rival, _HOPELESS * present.cost), rival))
    for other, rough, rival in sorted(roughs, key=lambda x: x[1].cost)[:_MOST_FITTED]:
        if rough.cost < _WORTH_FITTING * present.cost:
            with suppress(HamfitError):
                fitted.append((refine(other, [rough]).cost + rival.surprise, rival))
    if not fitted:
        return np.inf, np.inf, None
    is_plain = np.sum(part.acting & part.is_coupling) == np.sum(part.acting) == len(bonds)
    free_chain = solution.cost if is_plain else refine(plain, [present]).cost
    return free_chain, *min(fitted, key=lambda pair: pair[0])


def _rough(
    solution: Solution, rival: _Rival, bound: float, start: Array | None = None
) -> tuple[Problem, State]:
    """On the points that the fit saw, so that the evidences compare."""
    experiment, rows = solution.problem.experiments[0], rival.rows
    data = experiment.data
    data = replace(data, didv=np.where(rows[:, None] < 0, np.nan, data.didv[rows]), noise=None)
    experiment = replace(experiment, data=data, symmetrised=experiment.symmetrised.rows(rows))
    problem = posed(rival.model.replace(field=experiment.model.field), [experiment], None, "auto")
    unknowns, experiments = problem.unknowns, problem.experiments
    blocks = rough_blocks(unknowns, experiments, solution.state.coordinates.scale)
    start = plain_start(unknowns, experiments) if start is None else start
    state = rough_state(unknowns, blocks, start).descended(0.5, _FIRST_STEPS)
    return problem, descended(state, []) if state.cost < bound else state


def _other_hamiltonians(n_sites: int) -> Iterator[_Rival]:
    sites = np.arange(n_sites)
    if 2 < n_sites <= _MAX_SPIN_ONE:
        model = Chain(n_sites, spin=1, beta=Free(period=1))
        advice = 'Give the `model` spin = 1 and beta = "shared".'
        remedy = {"model": {"spin": 1, "beta": "shared"}}
        yield _Rival(model, sites, "the sites are spins 1", advice, remedy)
    if 2 < n_sites <= _MAX_RING:
        finding, advice = "the chain is closed to a ring", "Make the `model` a ring (ring = true)."
        yield _Rival(Chain(n_sites, ring=True), sites, finding, advice, {"model": {"ring": True}})


def _other_sites(state: State) -> Iterator[_Rival]:
    n_sites = state.blocks[0].experiment.model.n_sites
    sites = np.arange(n_sites)
    if not np.array_equal(order := likeliest_order(state), sites):
        finding = f"the sites are in another order, such as {', '.join(map(str, order + 1))}"
        remedies = {"order": (order + 1).tolist()}
        surprise = math.log(math.perm(n_sites, int(np.sum(order != sites))) / 2)
        yield _Rival(Chain(n_sites), order, finding, "Check their numbering.", remedies, surprise)
    for count in range(1, min(2, _MAX_PADDED - n_sites) + 1):
        more = f"{count} more site{'s' if count > 1 else ''}"
        for where, ends in (("before the first", (count, 0)), ("after the last", (0, count))):
            rows = np.pad(sites, ends, constant_values=-1)
            finding = f"the chain has {more} {where} spectrum"
            advice = f"Add the spectra. Or pass `order={','.join(map(str, rows + 1))}`."
            yield _Rival(Chain(len(rows)), rows, finding, advice, {"order": (rows + 1).tolist()})
