"""Faults that a flexible measurement model hides: it can fit the wrong chain rather well.

Sites out of order, or a chain that goes on past the last spectrum, leave small residuals but
implausible effects, or fit much better once the geometry is put right.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.posterior import BlockPoint, State
from hamfit.spins.fit.search import search_near
from hamfit.spins.fit.signal import Signal
from hamfit.spins.model import Chain
from hamfit.spins.unknowns import Unknowns

# The measured chains stay within a shape correction of 1.5, a pick-up of 0.3, and gains at which
# the steps add up to 0.5 of a site's rise and 0.8 of the typical one's.
_MAX_SHAPE = 2.6
_MAX_PICKUP = 0.5
_LEAST_STEPS, _LEAST_TYPICAL_STEPS = 0.2, 0.5
# Other geometries are tried where the misfit or the steps' share is worse than this.
_SUSPECT_MISFIT, _SUSPECT_STEPS = 0.011, 0.65
# Beyond these sizes the other geometries would take longer than the fit.
_MAX_STATES, _MAX_PADDED = 4000, 14


def doubt(state: State, misfit: float) -> str | None:
    """Why a fit with small residuals should not be believed, or None."""
    point = state.points[0]
    shares = _step_shares(point)
    unknowns = state.coordinates.unknowns
    is_plain = unknowns.model.is_heisenberg_chain and len(unknowns) == unknowns.model.n_sites - 1
    is_suspect = misfit > _SUSPECT_MISFIT or np.nanmin(shares) < _SUSPECT_STEPS
    is_quick = point.block.experiment.solver.effort < _MAX_STATES
    if is_plain and is_suspect and is_quick and (better := _better_geometry(state)):
        return f"The model does not describe the data: they fit much better if {better}"
    if cause := _implausible_effect(point, shares):
        return (
            f"The model does not describe the data: {cause}. Check the channel, the model, and "
            "the order and number of the sites."
        )
    return None


def _step_shares(point: BlockPoint) -> Array:
    """The height of all steps, seen or beyond the window, over each spectrum's rise."""
    heights = np.abs(point.effects["gain"][:, 0]) * point.excitations.weights.sum(axis=1)
    return np.where(point.block.data.observed.any(axis=1), heights, np.nan)


def _implausible_effect(point: BlockPoint, shares: Array) -> str | None:
    pickup = np.abs(point.effects["site_pickup"]).max(axis=1)
    if point.block.learnt_size("shape") > _MAX_SHAPE:
        return "its steps would need a shape far from any step's"
    if pickup.max() > _MAX_PICKUP:
        return f"site {np.argmax(pickup) + 1} looks as much like its neighbour as like itself"
    if np.nanmedian(shares) < _LEAST_TYPICAL_STEPS:
        return "its steps account for less than half of the spectra's rise"
    if np.nanmin(shares) < _LEAST_STEPS:
        return f"its steps account for little of the rise at site {np.nanargmin(shares) + 1}"
    return None


def _better_geometry(state: State) -> str | None:
    experiment = state.points[0].block.experiment
    typical = float(np.median(np.abs(state.values)))

    def rough_cost(rows: Array, starts: list[Array]) -> float:
        """`rows` holds the measured site at each place in the chain, or −1."""
        didv = np.where(rows[:, None] < 0, np.nan, experiment.data.didv[rows])
        unknowns = Unknowns(Chain(len(rows)))
        data = replace(experiment.data, didv=didv)
        other = Experiment.of(unknowns.model, data, unknowns.coefficients, "auto")
        other = replace(other, folded=other.folded.beyond(experiment.folded.start))
        return search_near(unknowns, [other], [np.full(len(unknowns), typical), *starts])[0].cost

    present = rough_cost(np.arange(experiment.model.n_sites), [state.values])
    cost, advice = min(
        (rough_cost(rows, []), advice) for rows, advice in _geometries(state.points[0], typical)
    )
    return advice if cost < 0.7 * present - 5 else None


def _geometries(point: BlockPoint, typical: float) -> Iterator[tuple[Array, str]]:
    n_sites = point.block.experiment.model.n_sites
    sites = np.arange(n_sites)
    if not np.array_equal(order := _likeliest_order(point, typical), sites):
        listed = ", ".join(map(str, order + 1))
        yield order, f"the sites are in another order, such as {listed}. Check their numbering."
    for count in range(1, min(2, _MAX_PADDED - n_sites) + 1):
        more = f"{count} more site{'s' if count > 1 else ''}"
        for where, ends in (("before the first", (count, 0)), ("after the last", (0, count))):
            rows = np.pad(sites, ends, constant_values=-1)
            remedy = f"Add the spectra, or pass --order {','.join(map(str, rows + 1))}."
            yield rows, f"the chain has {more} {where} spectrum. {remedy}"


def _likeliest_order(point: BlockPoint, typical: float) -> Array:
    """The spectra matched one to one with the sites of a uniform chain."""
    from scipy.optimize import linear_sum_assignment

    block, n_sites = point.block, len(point.residual)
    uniform = block.experiment.solve(np.full(n_sites - 1, typical), block.resolution, cold=True)
    shape = {name: point.effects[name] for name in ("width", "lorentz", "peak_overshoot")}
    curves = Signal(block.grid, block.layout, shape, uniform, None).linear["gain"]
    misfits = np.zeros((n_sites, n_sites))
    for site, (values, seen) in enumerate(zip(block.data.values, block.data.observed, strict=True)):
        if seen.any():
            misfits[:, site] = 1 - np.corrcoef(curves[:, seen], values[seen])[-1, :-1] ** 2
    # Mirror sites match equally well, and then the present place wins.
    return linear_sum_assignment(misfits * (1 - 0.2 * np.eye(n_sites)))[1]
