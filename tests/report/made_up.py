"""Spin results of any shape, made without a fit."""

import numpy as np

from hamfit.core.parameters import Estimate
from hamfit.core.spectra import Spectra
from hamfit.spins.joint import JointFit
from hamfit.spins.model.chain import Chain
from hamfit.spins.result import SpinFit


def spin_fit(model=None, *, lowest_bias=0, skipped=(), **changes):
    model = model or Chain(4, J=[36.0, 41.0, 38.0])
    rng = np.random.default_rng(0)
    bias = np.linspace(lowest_bias, 100, 60)
    steps = 1 + np.tanh(np.abs(bias) - rng.uniform(10, 60, (model.n_sites, 1)))
    data = Spectra(bias, steps + rng.normal(0, 0.02, steps.shape)).skipping(skipped)
    n_bonds = len(model.bonds)
    couplings = Estimate(np.array(model.entries["J"], float), np.full(n_bonds, 0.5), "meV")
    fields = {
        "status": "ok",
        "message": "The model describes the data.",
        "source": "chain.csv",
        "parameters": {"J": couplings, "gap": Estimate(22.0, 0.3, "meV")},
        "model": model,
        "data": data,
        "rebuilt": steps,
        "labels": tuple(f"J {first}-{second}" for first, second in model.bonds),
        "covariance": 0.25 * np.eye(n_bonds),
    }
    return SpinFit(**fields | changes)


def joint_fit(whole, fits, sites):
    shared = ("status", "message", "parameters", "model", "labels", "covariance")
    fields = {name: getattr(whole, name) for name in shared}
    return JointFit(**fields, fits=tuple(fits), sites=tuple(sites))
