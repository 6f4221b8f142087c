"""A superconducting gap that shows only in the peaks that it puts on the steps.

With no conductance or no points at zero bias, it passes for third order, and moves every step
outwards. One or two spins have too few steps to show that shift, so both readings are fitted.
"""

from dataclasses import replace

import numpy as np

from hamfit.fitting.noise import scatter
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.symmetrisation import symmetrise

# A gap that moves a step by a fifth of its width gives it a peak of this share of the amplitude.
_LEAST_PEAK = 0.03
# In this many bins, noise alone makes peaks of this many times itself.
_BINS, _BY_NOISE = 60, 4.5


def with_suspected_gap(problem: Problem) -> Problem:
    experiments = problem.experiments
    is_hidden = problem.model.n_sites <= 2 and all(x.hides_gap for x in experiments)
    if not (is_hidden and any(map(_has_peak, experiments))):
        return problem
    return replace(problem, experiments=list(map(_under_gap, experiments)))


def _has_peak(experiment: Experiment) -> bool:
    data = experiment.symmetrised.binned(_BINS, experiment.symmetrised.bias[-1])
    curve = np.nanmean(data.values[data.observed.any(axis=1)], axis=0)
    curve = curve[np.nanargmin(curve) :]
    fall = np.nanmax(np.fmax.accumulate(curve) - curve)
    return bool(fall > max(_LEAST_PEAK, _BY_NOISE * scatter(data.values)))


def _under_gap(experiment: Experiment) -> Experiment:
    stated = replace(experiment.stated, suspects_gap=True)
    tesla = float(np.linalg.norm(experiment.model.field_vector))
    return replace(experiment, symmetrised=symmetrise(experiment.data, stated, tesla))
