"""Effects that enter a fit by their evidence, and the error from those that stay unproven."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import logsumexp

from hamfit.core.arrays import Array
from hamfit.core.progress import silent
from hamfit.fitting.least_squares import Positive
from hamfit.spins.fit.discrepancy import point_noise
from hamfit.spins.fit.posterior import Block, State
from hamfit.spins.fit.search import search
from hamfit.spins.fit.stages import detailed_state, with_found
from hamfit.spins.stm.effect import Candidates, Values
from hamfit.spins.stm.effects import EFFECTS
from hamfit.spins.stm.effects.barrier import Barrier
from hamfit.spins.stm.effects.foreign import Foreign, ForeignStep

# Residuals of this many times the noise show that a fit has missed something sharp.
_SMEARED = 2.5
# An effect whose size lies within this many errors of zero has no evidence.
_NEEDLESS = 2.0
# Below this share of the couplings, D only splits their levels.
_WEAK = 0.2
_STEPS = {name for effect in EFFECTS if isinstance(effect, ForeignStep) for name in effect.numbers}


@dataclass(frozen=True, eq=False)
class _Trial:
    """Candidates of one effect in one measurement, each weighed by one linear step from the fit."""

    index: int
    name: str
    candidates: Candidates
    log_odds: Array
    heights: Array
    variances: Array
    responses: Array
    """Parameter × candidate: how the fit gives way to a unit of its height."""


_TRIED: WeakKeyDictionary[State, tuple[list[Block], list[_Trial], Positive]] = WeakKeyDictionary()


def extended(state: State) -> State:
    """With the likeliest new effect of each measurement, where that is more likely than not.

    Failing that, without those that only stood in for something that the fit now has.
    """
    trials = sorted(_trials(state), key=lambda x: logsumexp(x.log_odds))
    if likely := {x.index: x.name for x in trials if logsumexp(x.log_odds) > 0}:
        return _with_likeliest(state, likely)
    for index in range(len(state.points)):
        if needless := _needless(state, index):
            state = with_found(state, {index: {}}, dropping=needless)
    return state


def _needless(state: State, index: int) -> list[str]:
    point, names = state.points[index], list[str]()
    for effect in point.block.layout:
        if effect.odds < 1 and effect.is_in(point.effects):
            chosen = np.zeros(len(state.x))
            chosen[state.places[index]] = point.block.layout.pack({effect.numbers[0]: 1.0})
            if (chosen @ state.x) ** 2 < _NEEDLESS**2 * chosen @ _tried(state)[1].solve(chosen):
                names += effect.numbers
    return names


def _with_likeliest(state: State, names: dict[int, str], *, sharp: bool = False) -> State:
    """`names` says which effect each measurement gains. Its form is chosen here."""
    found = _likeliest(state, names, sharp)
    for index, values in found.items():
        first = state.points[index].effects.get("foreign_step", np.zeros(1))
        if first @ values.get("second_foreign_step", np.zeros(1)) < 0:
            # A step up and a step down are one peak, of which a level had hidden half.
            peak = _likeliest(state, {index: names[index]}, sharp, _STEPS)
            return with_found(state, peak, sharp=sharp, dropping=_STEPS)
    return with_found(state, found, sharp=sharp)


def _likeliest(
    state: State, names: dict[int, str], sharp: bool, dropping: Collection[str] = ()
) -> dict[int, Values]:
    # The free corrections have taken up part of what is missing, and would disguise its form.
    afresh = with_found(state, {index: {} for index in names}, sharp=sharp, dropping=dropping)
    found = {}
    for trial in sorted(_trials(afresh), key=lambda x: x.log_odds.max()):
        likeliest = int(np.argmax(trial.log_odds))
        values = trial.candidates.values(likeliest, float(trial.heights[likeliest]))
        if trial.name == names.get(trial.index) and not values.keys() & dropping:
            found[trial.index] = values
    return found


def unproven(state: State) -> Array:
    """The covariance that the unknowns gain, in their own units, from effects that stayed out."""
    total, rates = np.zeros((len(state.values),) * 2), state.coordinates.rates(state.unknown)
    for trial in _trials(state):
        shares = np.exp(trial.log_odds - np.logaddexp(0, logsumexp(trial.log_odds)))
        moves = trial.responses[: len(rates)] * rates[:, None]
        total += moves * shares * (trial.heights**2 + trial.variances) @ moves.T
    return total


def has_foreign(state: State) -> bool:
    """Whether it has a step, a peak or a parabola that does not come from the spins."""
    effects = (x for x in EFFECTS if isinstance(x, Foreign | Barrier))
    return any(effect.is_in(point.effects) for effect in effects for point in state.points)


def other_readings(state: State) -> list[State]:
    """Starts on the same points, with other effects than one linear step would lead to."""
    return [*_without_gap(state), *_sharper(state), *_other_sign(state)]


def _other_sign(state: State) -> list[State]:
    """A weak D splits a cluster's levels alike with either sign, which blurred spectra misjudge."""
    unknowns = state.coordinates.unknowns
    is_axial = (unknowns.names == "D") & np.isnan(unknowns.given)
    is_weak = np.abs(state.values[is_axial]).max(initial=0) < _WEAK * np.abs(state.values).max()
    is_cluster = unknowns.model.n_sites > 1 and state.blocks[0].layout.setting.has_third_order
    if not (is_cluster and is_axial.any() and is_weak):
        return []
    x = np.append(np.where(is_axial, -state.unknown, state.unknown), state.x[len(is_axial) :])
    return [State(state.coordinates, state.blocks, x)]


def smoother(state: State) -> list[State]:
    """A background that has outgrown its prior may be a foreign feature, and hides its evidence."""
    rough = {
        index: Foreign.name
        for index, block in enumerate(state.blocks)
        if block.layout.setting.tells_foreign and block.learnt_size("background") > 1
    }
    return [_with_likeliest(state, rough)] if rough else []


def _sharper(state: State) -> list[State]:
    """Strong pumping brings steps of its own, which a fit without it smears into one."""
    smeared = {
        index: "pumping"
        for index, point in enumerate(state.points)
        if point.block.layout.setting.few_levels
        and not point.effects.keys() & {"pumping", "gap"}
        and np.std(point.residual[point.block.data.observed])
        > _SMEARED * max(point_noise(point.block.data), 0.003)
    }
    return [_with_likeliest(state, smeared, sharp=True)] if smeared else []


def _without_gap(state: State) -> list[State]:
    """Where the zero-bias feature alone could not tell a gap from a step."""
    experiments = [block.experiment for block in state.blocks]
    if (plain := [x.without_doubtful_gap() for x in experiments]) == experiments:
        return []
    rough = search(state.coordinates.unknowns, plain, [], silent)[0]
    # A search that has left the feature out has no reading of it.
    pairs = zip(rough.blocks, experiments, strict=True)
    is_cut = any(block.experiment.symmetrised.start > x.symmetrised.start for block, x in pairs)
    if is_cut:
        return []
    # Of all steps, pumped ones look most like a gap's edge.
    state = detailed_state(rough)
    few = [n for n, block in enumerate(state.blocks) if block.layout.setting.few_levels]
    return [state, *([_with_likeliest(state, dict.fromkeys(few, "pumping"))] if few else [])]


def _trials(state: State) -> list[_Trial]:
    return _tried(state)[0]


def _tried(state: State) -> tuple[list[_Trial], Positive]:
    """With the fit's curvature. The last test of a fit and its errors need the same ones."""
    if (known := _TRIED.get(state)) is None or known[0] is not state.blocks:
        gradient, curvature = state.normal_equations()
        factorised = Positive(curvature)
        known = _TRIED[state] = (
            state.blocks,
            list(_weighed(state, gradient, factorised)),
            factorised,
        )
    return known[1:]


def _weighed(state: State, gradient: Array, curvature: Positive) -> Iterator[_Trial]:
    for index, point in enumerate(state.points):
        layout = point.block.layout
        places = np.append(np.arange(len(state.values)), state.places[index])
        for effect in layout:
            if effect.is_in(point.effects) or not (
                found := effect.candidates(point.signal, layout.setting)
            ):
                continue
            norms, overlaps, along = point.projected(found.curves)
            shared = np.zeros((len(gradient), len(norms)))
            shared[places] = along
            responses = curvature.solve(shared)
            information = np.maximum(norms - np.sum(shared * responses, axis=0), 0)
            variances = 1 / (information + found.spread**-2)
            pulls = overlaps + gradient @ responses + found.mean / found.spread**2
            gains = pulls**2 * variances - (found.mean / found.spread) ** 2
            log_odds = 0.5 * (gains + np.log(variances / found.spread**2))
            log_odds += np.log(found.odds / len(norms))
            heights = pulls * variances
            yield _Trial(index, effect.name, found, log_odds, heights, variances, responses)
