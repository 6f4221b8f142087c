"""What only several measurements together can show: whether they agree, and trends with length."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate, Free
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.equality import chance
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.symmetrisation import Symmetrised
from hamfit.spins.fit.widening import Widened
from hamfit.spins.joint import GapSeries

# A combination of the unknowns counts as fixed within this error, in their natural units.
_FIXED = 0.3


def agreement(answer: Answer, answers: Sequence[Answer]) -> float:
    """The chance that one Hamiltonian would give separate fits that differ this much.

    It is a likelihood ratio, with each measurement's noise and model discrepancy as its own fit
    learnt them: the joint fit would have learnt to excuse the disagreement. Where the separate
    fits' model errors cover a difference, it counts only in those.
    """
    chi2, together, alone = 0.0, answer.solution, [x.solution.state for x in answers]
    for shared, part, own in zip(
        together.state.points, together.problem.parts, answers, strict=True
    ):
        state = own.solution.state
        held = replace(state.blocks[0], held=(shared.excitations, shared.elements))
        forced = State(state.coordinates, [held], state.x).descended(0.05, 20)
        exact = 2 * max(forced.points[0].cost - state.points[0].cost, 0)
        chi2 += min(exact, _distance(own, part.spread(together.state.values)))
    surplus = sum(map(_n_fixed, alone)) - _n_fixed(together.state)
    return chance(chi2, surplus)


def linear_agreement(state: State) -> float:
    """The same by one linear step of each measurement from the joint fit."""
    chi2, surplus = 0.0, -_n_fixed(state)
    for block, places in zip(state.blocks, state.places, strict=True):
        own = State(state.coordinates, [block], np.append(state.unknown, state.x[places]))
        information, pull = own.information()
        slope = pull - information @ state.unknown
        chi2 += slope @ np.linalg.solve(information + _FIXED**-2 * np.eye(len(slope)), slope)
        surplus += _n_fixed(own)
    return chance(chi2, surplus)


def _distance(own: Answer, shared: dict[str, Array]) -> float:
    """χ² between one measurement's own values and the `shared` ones, in its whole errors."""
    solution, part = own.solution, own.solution.problem.parts[0]
    acting = part.acting
    places = np.vstack([part.incidence[name][:, acting] for name in shared])
    values = part.spread(solution.data_values)
    apart = np.linalg.lstsq(places, np.concatenate([values[x] - shared[x] for x in shared]))[0]
    covariance = solution.data_covariance + own.model_covariance
    return float(apart @ np.linalg.solve(covariance[np.ix_(acting, acting)], apart))


def _n_fixed(state: State) -> int:
    """How many combinations of the unknowns the data fix."""
    return int(np.sum(np.linalg.eigvalsh(state.information()[0]) > _FIXED**-2))


def couplings_alone(answer: Answer, *, with_model: bool = True) -> tuple[Array, Array]:
    """J on the bonds of one measurement, from its data alone, and their covariance."""
    solution = answer.solution
    bonds, covariance = solution.problem.parts[0].incidence["J"], solution.data_covariance
    if with_model:
        covariance = covariance + answer.covariance - solution.covariance
    values = solution.problem.parts[0].spread(solution.data_values)["J"]
    return values, bonds @ covariance @ bonds.T


def drift(problem: Problem, alone: Sequence[Answer]) -> Estimate:
    """By how much each measurement's own couplings exceed the same bonds in the longest.

    The errors are the measurements' alone, since this is what the model's errors stand for.
    """
    n_bonds, count = len(problem.model.bonds), len(alone)
    row_of = {frozenset(bond): row for row, bond in enumerate(problem.model.bonds)}
    longest = np.argmax([part.model.n_sites for part in problem.parts])
    information, pull = 1e-9 * np.eye(n_bonds + count), np.zeros(n_bonds + count)
    for index, (answer, placed) in enumerate(zip(alone, problem.placements or (), strict=True)):
        values, covariance = couplings_alone(answer, with_model=False)
        own = answer.solution.problem.parts[0].model.bonds
        rows = [row_of[frozenset(placed.sites[site - 1] for site in bond)] for bond in own]
        design = np.eye(n_bonds + count)[rows]
        design[:, n_bonds + index] = index != longest
        weighted = design.T @ np.linalg.pinv(covariance, 1e-10, hermitian=True)
        information, pull = information + weighted @ design, pull + weighted @ values
    inverse = np.linalg.inv(information)[n_bonds:]
    errors = np.diag(inverse, n_bonds) ** 0.5 * (np.arange(count) != longest)
    return Estimate(inverse @ pull, errors, "meV")


def gaps(answer: Answer, alone: Sequence[Answer]) -> GapSeries:
    problem, resolved = answer.named.problem, answer.solution.state
    tied = Widened.of(answer.named, problem.model.replace(J=Free(period=1)))
    uniform = tied.state.descended(1.0, 4)
    models = np.array([[x.excitations.gap for x in y.points] for y in (uniform, resolved)])
    pairs = zip(problem.experiments, models.T, strict=True)
    return GapSeries(
        np.array([part.model.n_sites for part in problem.parts]),
        np.array([_first_step(x.symmetrised, near) for x, near in pairs]),
        models[0],
        models[1],
        np.array([x.solution.state.points[0].excitations.gap for x in alone]),
        float(uniform.values[0]),
    )


def _first_step(data: Symmetrised, near: Array) -> float:
    """The steepest point of the site-averaged spectrum, or NaN if there is no step.

    The models' gaps, `near`, only say where to look: a zero-bias dip also has a steep edge.
    """
    from scipy.ndimage import gaussian_filter1d  # A single fit need not wait for its import.

    low, high = 0.6 * near.min(), 1.4 * near.max()
    spacing = near.mean() / 400
    bias = np.arange(0.3 * low, min(1.5 * high, data.bias[-1]), spacing)
    if len(bias) < 3:
        return np.nan
    sites = [(np.isfinite(row), row) for row in data.values]
    mean = np.mean([np.interp(bias, data.bias[k], row[k]) for k, row in sites if k.any()], axis=0)
    mean *= np.sign(np.nansum(data.values * np.linspace(-1, 1, len(data.bias)))) or 1
    blur = max(0.05 * near.mean(), float(np.median(np.diff(data.bias))))
    slope = gaussian_filter1d(mean, blur / spacing, order=1, mode="nearest")
    inner = np.flatnonzero((slope[1:-1] > slope[:-2]) & (slope[1:-1] >= slope[2:])) + 1
    peaks = inner[(bias[inner] > low) & (bias[inner] < high)]
    return float(bias[peaks[np.argmax(slope[peaks])]]) if len(peaks) else np.nan
