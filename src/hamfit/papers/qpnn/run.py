"""Run one of the paper's experiments and score it."""

import time
from dataclasses import replace

import numpy as np
from scipy.interpolate import make_interp_spline

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.waves import Wigner
from hamfit.papers.qpnn.experiments import EXPERIMENTS, Experiment
from hamfit.papers.qpnn.learn import (
    Learnt,
    Method,
    kinetic_term,
    learn,
    learn_function,
    learn_stationary,
    runge_kutta,
    sample,
)
from hamfit.papers.qpnn.losses import N_POINTS
from hamfit.papers.qpnn.result import Outcome


def run_experiment(name: str, recipe_epochs: int | None = None) -> Outcome:
    """By the fast solver and, where it applies, Runge-Kutta; with `recipe_epochs`, by Adam too."""
    experiment = EXPERIMENTS[name]
    ranges = [
        *experiment.x,
        *([experiment.t] if experiment.anchor is None and experiment.t else []),
    ]
    # These points are none of the training points, bar the ends.
    axes = [np.linspace(low, high, 212 if len(ranges) == 1 else 38) for low, high in ranges]
    points = np.meshgrid(*axes, indexing="ij")
    methods = {"fast": Method()} | (
        {"recipe": Method("adam", recipe_epochs)} if recipe_epochs else {}
    )
    curves, seconds, energies = {}, {}, {}
    for label, method in methods.items():
        start = time.perf_counter()
        learnt = learn_experiment(experiment, method)
        seconds[label] = time.perf_counter() - start
        curves[label], energies[label] = learnt(*points), [learnt.energy, learnt.energy_spread]
    if len(axes) == 1 and experiment.kind != "wigner" and experiment.anchor:
        x, kinetic, _ = _line(experiment)
        curves["rk4"] = runge_kutta(x, kinetic, (experiment.anchor[0], _pinned(experiment)))(
            axes[0]
        )
    truth = experiment.potential(*points)
    return Outcome(
        name, experiment.title, axes, truth, experiment.energy, curves, seconds, energies
    )


def learn_experiment(experiment: Experiment, method: Method) -> Learnt:
    """All the work from the given formula to the network."""
    if experiment.two_networks:
        x = np.linspace(*experiment.x[0], N_POINTS)
        state = learn_function(x, experiment.given(x), method)
        # Adam leaves ψ with false nodes near the walls, where the second loss would be infinite.
        domain = ((0.05, 0.95),) if method.solver == "adam" else experiment.x
        experiment = replace(experiment, given=state, x=domain)
    if experiment.on_axis:
        x, kinetic, error = _line(experiment)
        anchor = np.array(experiment.anchor), _pinned(experiment)
        return learn_stationary((x,), kinetic, error, anchor, 1, method)
    data = sample(experiment.given, experiment.kind, experiment.x, experiment.t, experiment.p)
    pin = None if experiment.anchor is None else (experiment.anchor, _pinned(experiment))
    return learn(data, pin, experiment.order, experiment.mass, method)


def _pinned(experiment: Experiment) -> float:
    return float(experiment.potential(*np.array(experiment.anchor, float)[:, None])[0])


def _line(experiment: Experiment) -> tuple[Array, Array, Array]:
    """x, and ∇²a/2a along it with its error."""
    given = experiment.given
    if experiment.on_axis:
        axes = np.linspace(*experiment.x[0], 601), *[np.linspace(-0.08, 0.08, 9)] * 2
        kinetic, error = kinetic_term(Density(axes, given(*np.meshgrid(*axes, indexing="ij"))))
        x = np.linspace(*experiment.x[0], N_POINTS)
        spline = make_interp_spline(axes[0], kinetic[:, 4, 4], 7)
        return x, spline(x), np.interp(x, axes[0], error[:, 4, 4])
    data = sample(given, experiment.kind, experiment.x)
    assert not isinstance(data, Wigner)
    return data.x, *kinetic_term(data)
