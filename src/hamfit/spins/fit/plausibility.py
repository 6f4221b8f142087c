"""Faults that a flexible measurement model hides: it can fit the wrong chain rather well.

Sites out of order, other spins or a further term leave small residuals, but they need implausible
effects, or fit much better once the model is put right.
"""

from dataclasses import replace

import numpy as np

from hamfit.core.errors import HamfitError
from hamfit.spins.fit.posterior import BlockPoint, State
from hamfit.spins.fit.rivals import (
    MOST_IMITATED,
    better_hamiltonian,
    better_system,
    second_neighbour,
)
from hamfit.spins.result import SpinFit

# The measured chains stay within a shape correction of 1.5, a pick-up of 0.3, and gains at which
# the steps add up to 0.5 of a site's rise and 0.8 of the typical one's.
_MAX_SHAPE = 2.6
_MAX_PICKUP = 0.5
_LEAST_STEPS, _LEAST_TYPICAL_STEPS = 0.2, 0.5
# As a fraction of the energy scale. Steps wider than this add up to any smooth curve.
_MAX_WIDTH = 0.5
# Other systems are tried where the misfit, in per cent, or the steps' share is worse than this.
_SUSPECT_MISFIT, _SUSPECT_STEPS = 1.1, 0.65
# A second neighbour counts beyond this many errors, and this fraction of the energy scale.
_SECOND_ERRORS, _LEAST_SECOND = 4.0, 0.005


def checked(fit: SpinFit, state: State, index: int = 0) -> SpinFit:
    """The fit to the measurement `index`, made unreliable if it should not be believed.

    A fit that is unreliable already gains the name of a better system, where there is one.
    """
    cause = _doubt(fit, state, index)
    return rejected(fit, cause) if cause else fit


def rejected(fit: SpinFit, cause: str) -> SpinFit:
    message = f"The model does not describe the data: {cause}"
    return replace(fit, status="unreliable", message=message, unequal_bonds=None)


def _doubt(fit: SpinFit, state: State, index: int) -> str | None:
    point, unknowns = state.points[index], state.coordinates.unknowns
    model, shares = unknowns.model, point.step_shares
    is_chain = len(state.points) == 1 and model.replace(J2=0.0).is_heisenberg_chain
    misfit = fit.instrument["misfit beyond noise"].value
    is_suspect = misfit > _SUSPECT_MISFIT or np.nanmin(shares) < _SUSPECT_STEPS
    # A spin 1 is two spins 1/2 in parallel, so strong ferromagnetic terms imitate it closely.
    is_suspect |= state.values.min() < -0.3 * state.coordinates.scale
    better = None
    if is_chain and is_suspect:
        better = better_system(state)
    elif is_chain and model.is_heisenberg_chain and model.n_sites <= MOST_IMITATED:
        better = better_hamiltonian(point.block.experiment, unknowns.spread(state.values)["J"])
    if better:
        return f"they fit much better if {better}"
    if fit.status != "ok":
        return None
    if fit.instrument["level half-width at the gap"].value > _MAX_WIDTH * state.coordinates.scale:
        return "the spectra are smooth curves, with no step. Check the channel and the bias range."
    if cause := _implausible_effect(point, misfit):
        return f"{cause}. Check the channel, the model, and the order and number of the sites."
    # With shared bonds, unequal ones could pass for a second neighbour.
    if is_chain and not model.has("J2") and len(unknowns) == model.n_sites - 1 > 1:
        return _needs_second_neighbour(state)
    return None


def _implausible_effect(point: BlockPoint, misfit: float) -> str | None:
    shares, pickup = point.step_shares, np.abs(point.effects["site_pickup"]).max(axis=1)
    if point.block.learnt_size("shape") > _MAX_SHAPE:
        return "its steps would need a shape far from any step's"
    if pickup.max() > _MAX_PICKUP:
        return f"site {np.argmax(pickup) + 1} looks as much like its neighbour as like itself"
    # A steep background leaves the steps a small share too, but they then fit closely.
    typical = np.nanmedian(shares)
    if typical < _LEAST_TYPICAL_STEPS and misfit > _SUSPECT_MISFIT * typical:
        return "its steps account for less than half of the spectra's rise"
    if np.nanmin(shares) < _LEAST_STEPS * min(typical / 0.8, 1):
        return f"its steps account for little of the rise at site {np.nanargmin(shares) + 1}"
    return None


def _needs_second_neighbour(state: State) -> str | None:
    try:
        second = second_neighbour(state)
    except HamfitError:
        return None  # No solver takes a chain of this size with the further term.
    least = max(_SECOND_ERRORS * second.error, _LEAST_SECOND * state.coordinates.scale)
    if abs(second.value) < least:
        return None
    return (
        f"they need a further term, such as a second neighbour of roughly {second.value:.2g} meV, "
        'which would move every coupling. Run hamfit compare, or pass --model with J2 = "shared".'
    )
