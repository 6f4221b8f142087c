"""Other systems that an open S = 1/2 chain imitates rather well, each tried against the data."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.errors import HamfitError
from hamfit.core.parameters import Estimate, Free
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.posterior import BlockPoint, State
from hamfit.spins.fit.search import plain_start, search_near
from hamfit.spins.fit.symmetrisation import fold
from hamfit.spins.model.chain import Chain
from hamfit.spins.model.unknowns import Unknowns
from hamfit.spins.stm.signal import Signal

# Beyond these numbers of sites a rival would take longer than the fit.
_MAX_REORDERED, _MAX_PADDED, _MAX_RING, _MAX_SPIN_ONE = 16, 14, 12, 8
MOST_IMITATED = 6
"""Up to this many sites, spins 1 can pass for spins 1/2 with no sign of trouble."""
# A rival must bring the rough cost below this fraction. Another Hamiltonian gains part of that
# from the line shapes that the rough stage lacks: on the measured chains, spin 1 reaches 0.5.
_OTHER_SITES, _OTHER_HAMILTONIAN = 0.7, 0.35

_Rival = tuple[float, float, str]
"""Its rough cost, the fraction that it must reach, and what to tell the user if it does."""


def better_system(state: State) -> str | None:
    """What the data fit much better than the chain of `state`, with the remedy."""
    experiment, unknowns = state.blocks[0].experiment, state.coordinates.unknowns
    if experiment.model.n_sites > _MAX_REORDERED:
        return None
    bonds = unknowns.spread(state.values)["J"]
    typical = float(np.median(np.abs(bonds)))

    def cost_with(rows: Array, *starts: Array) -> float:
        uniform = np.full(len(rows) - 1, typical)
        free, other = _recast(experiment, Chain(len(rows)), rows)
        return search_near(free, [other], [uniform, *starts])[0].cost

    present = cost_with(np.arange(len(bonds) + 1), bonds)
    if not unknowns.is_coupling.all():
        present = min(present, search_near(unknowns, [experiment], [state.values])[0].cost)
    found = [(cost_with(rows), _OTHER_SITES, x) for rows, x in _layouts(state.points[0], typical)]
    return _winner([*found, *_other_hamiltonians(experiment)], present)


def better_hamiltonian(experiment: Experiment, bonds: Array) -> str | None:
    """The same among other spins and rings alone, which is quicker."""
    free, chain = _recast(experiment, Chain(experiment.model.n_sites))
    present = search_near(free, [chain], [bonds])[0].cost
    return _winner(list(_other_hamiltonians(experiment)), present)


def _winner(rivals: list[_Rival], present: float) -> str | None:
    return next(
        (advice for cost, share, advice in sorted(rivals) if cost < share * present - 5), None
    )


def second_neighbour(state: State) -> Estimate:
    """J2, by one linear step from a chain without it. The noise and shortfall stay as learnt."""
    block = state.blocks[0]
    unknowns, wider = _recast(block.experiment, block.experiment.model.replace(J2=Free(period=1)))
    values = np.append(state.values, 0.0)
    coordinates = state.coordinates.around(unknowns, state.coordinates.scale, values)
    x = np.append(coordinates.of(values), state.points[0].vector)
    information, pull = State(coordinates, [replace(block, experiment=wider)], x).information()
    covariance = np.linalg.inv(information + 0.25 * np.eye(len(values))) * coordinates.scale**2
    return Estimate(covariance[-1] @ pull / coordinates.scale, covariance[-1, -1] ** 0.5, "meV")


def _recast(
    experiment: Experiment, model: Chain, rows: Array | None = None
) -> tuple[Unknowns, Experiment]:
    """`rows` holds the measured site at each place in `model`, or −1."""
    unknowns, data, folded = Unknowns(model), experiment.data, experiment.folded
    if rows is not None:
        data = replace(data, didv=np.where(rows[:, None] < 0, np.nan, data.didv[rows]))
        folded = fold(data).beyond(folded.start)
    other = Experiment.of(model, data, unknowns.coefficients, "auto", folded)
    return unknowns, replace(other, third_order=experiment.third_order)


def _other_hamiltonians(experiment: Experiment) -> Iterator[_Rival]:
    n_sites, remedy, models = experiment.model.n_sites, "Pass --model with a file that says", {}
    if n_sites <= _MAX_SPIN_ONE:
        advice = f'the sites are spins 1. {remedy} spin = 1 and beta = "shared".'
        models[advice] = Chain(n_sites, spin=1, beta=Free(period=1))
    if 3 <= n_sites <= _MAX_RING:
        models[f"the chain is closed to a ring. {remedy} ring = true."] = Chain(n_sites, ring=True)
    for advice, model in models.items():
        free, other = _recast(experiment, model)
        with suppress(HamfitError):  # Too many of its levels may be occupied for the solver.
            best = search_near(free, [other], [plain_start(free, [other])])[0]
            yield best.cost, _OTHER_HAMILTONIAN, advice


def _layouts(point: BlockPoint, typical: float) -> Iterator[tuple[Array, str]]:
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
    chain = _recast(block.experiment, Chain(n_sites))[1]
    uniform = chain.solve(np.full(n_sites - 1, typical), block.resolution, cold=True)
    shape = {name: point.effects[name] for name in ("width", "lorentz", "peak_overshoot")}
    curves = Signal(block.grid, block.layout, shape, uniform, None).linear["gain"]
    misfits = np.zeros((n_sites, n_sites))
    for site, (values, seen) in enumerate(zip(block.data.values, block.data.observed, strict=True)):
        if seen.any():
            misfits[:, site] = 1 - np.corrcoef(curves[:, seen], values[seen])[-1, :-1] ** 2
    # Mirror sites match equally well, and then the present place wins.
    return linear_sum_assignment(misfits * (1 - 0.2 * np.eye(n_sites)))[1]
