"""Separate fits of one sample joined into one, with the line shape shared where the data allow.

Each number of the line shape scatters between the measurements about a common value. How much of
its prior's variance that scatter takes is learnt, so a changed tip keeps its own widths.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from hamfit.core.arrays import Array
from hamfit.fitting.least_squares import solve_positive
from hamfit.spins.fit.coordinates import Coordinates
from hamfit.spins.fit.discrepancy import variance_model
from hamfit.spins.fit.posterior import State
from hamfit.spins.fit.problem import Problem
from hamfit.spins.stm.layout import Layout

_LINE_SHAPE = ("width", "lorentz", "kurtosis", "energy_gain")
_OVERSHOOTS = ("peak_overshoot", "log_overshoot", "short_overshoot")
# The shares of the prior's variance that the scatter may take.
_SCATTERS = np.array([0.02, 0.06, 0.2, 0.5, 1.0])[:, None, None]


def joined(problem: Problem, alone: Sequence[State], values: Array, drift: float = 0.0) -> State:
    """The joint problem at `values`, with each measurement's effects and noise as found alone.

    Their energy scales may differ by about the fraction `drift`.
    """
    found = {"likely_drift": np.array([drift])} if drift else {}
    layouts = [state.blocks[0].layout for state in alone]
    names = [x for x in _LINE_SHAPE + _OVERSHOOTS if all(x in each.table for each in layouts)]
    places = [np.r_[*map(layout.columns, names)] for layout in layouts]
    priors = zip(*_pooled(alone, places), strict=True)
    blocks, effects = [], []
    for state, experiment, prior in zip(alone, problem.experiments, priors, strict=True):
        block = state.blocks[0]
        setting, scale = block.layout.setting, block.grid.conditions.scale
        layout = Layout(replace(setting, found=setting.found | found))
        at = np.r_[*map(layout.columns, names)]
        layout.mean[at], layout.variance[at] = prior
        variances = variance_model(block.data, layout, len(values), scale)[0]
        symmetrised = replace(experiment.symmetrised, found=experiment.symmetrised.found | found)
        drifting = replace(experiment, symmetrised=symmetrised)
        blocks.append(replace(block, experiment=drifting, layout=layout, variances=variances))
        effects.append(layout.starting(state.points[0].effects))
    scale = float(np.mean([state.coordinates.scale for state in alone]))
    coordinates = Coordinates.around(problem.unknowns, scale, values)
    return State(coordinates, blocks, np.concatenate([coordinates.of(values), *effects]))


def _pooled(alone: Sequence[State], places: list[Array]) -> tuple[Array, Array]:
    """Each measurement's prior mean and variance, given the others, as measurement × number."""
    found = np.array([_from_data(state, at) for state, at in zip(alone, places, strict=True)])
    means, variances, estimates, errors = found.transpose(1, 0, 2)
    # In units of the prior.
    weights = 1 / (errors + _SCATTERS)
    information, pull = (x.sum(axis=1, keepdims=True) for x in (weights, weights * estimates))
    common = 1 - _SCATTERS
    own = np.sum(weights * estimates**2 - np.log(weights), axis=1, keepdims=True)
    gain = pull**2 * common / (1 + common * information) - np.log1p(common * information)
    shares = softmax((gain - own) / 2, axis=0)
    spread = common / (1 + common * (information - weights))
    centres = spread * (pull - weights * estimates)
    centre = np.sum(shares * centres, axis=0)
    variance = np.sum(shares * (spread + _SCATTERS + (centres - centre) ** 2), axis=0)
    return means + centre * variances**0.5, variance * variances


def _from_data(state: State, at: Array) -> list[Array]:
    """The prior's mean and variance, and in its units the data's estimate and squared error."""
    layout, curvature = state.blocks[0].layout, state.normal_equations()[1]
    mean, variance, rows = layout.mean[at], layout.variance[at], state.places[0][at]
    posterior = np.diag(solve_positive(curvature, np.eye(len(curvature))[:, rows])[rows]) / variance
    learnt = np.maximum(1 - posterior, 1e-6)
    return [mean, variance, (state.x[rows] - mean) / variance**0.5 / learnt, posterior / learnt]
