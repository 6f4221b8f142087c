"""A superconducting gap that a measurement does not show by itself. It is fitted with and without.

With no conductance or no points at zero bias, a gap passes for third order, and moves every step
outwards. One or two spins have too few steps to show that shift.
"""

from dataclasses import replace

import numpy as np

from hamfit.fitting.noise import scatter
from hamfit.spins.fit.experiment import Experiment
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.superconductor import any_gap
from hamfit.spins.fit.symmetrisation import symmetrise
from hamfit.spins.stm.effect import Values

# A gap that moves a step by a fifth of its width gives it a peak of this share of the amplitude.
_LEAST_PEAK = 0.03
# In this many bins, noise alone makes peaks of this many times itself.
_BINS, _BY_NOISE = 60, 4.5
# Two measurements of one gap agree within this factor.
_SAME_GAP = 1.05


def with_suspected_gap(problem: Problem) -> Problem:
    experiments = problem.experiments
    if problem.model.n_sites > 2:
        return problem
    if clear := [x for x in experiments if _clear_gap(x)]:
        source = min(clear, key=_tesla)
        experiments = [_like(source, x) for x in experiments]
    elif all(x.hides_gap for x in experiments) and any(map(_has_peak, experiments)):
        experiments = [_under(any_gap(x.temperature, x.modulation), x) for x in experiments]
    return replace(problem, experiments=experiments)


def _like(source: Experiment, other: Experiment) -> Experiment:
    """A field can only lessen a gap, but it moves steps that then hide the edge or pass for it."""
    is_own = 0 < _clear_gap(other) < _SAME_GAP * _clear_gap(source)
    has_states = source.symmetrised.in_gap[1] > 0
    if is_own or has_states or _tesla(other) == _tesla(source):
        return other
    found = source.symmetrised.found
    return _under({name: x for name, x in found.items() if name != "elastic"}, other)


def _clear_gap(experiment: Experiment) -> float:
    symmetrised = experiment.symmetrised
    return 0.0 if symmetrised.is_doubtful else float(np.sum(symmetrised.found.get("gap", 0)))


def _tesla(experiment: Experiment) -> float:
    return float(np.linalg.norm(experiment.model.field_vector))


def _has_peak(experiment: Experiment) -> bool:
    data = experiment.symmetrised.binned(_BINS, experiment.symmetrised.bias[-1])
    curve = np.nanmean(data.values[data.observed.any(axis=1)], axis=0)
    curve = curve[np.nanargmin(curve) :]
    fall = np.nanmax(np.fmax.accumulate(curve) - curve)
    return bool(fall > max(_LEAST_PEAK, _BY_NOISE * scatter(data.values)))


def _under(gap: Values, experiment: Experiment) -> Experiment:
    symmetrised = symmetrise(experiment.data, experiment.stated, _tesla(experiment), gap)
    return replace(experiment, symmetrised=symmetrised)
