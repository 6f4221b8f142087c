"""A site's steps from TeNPy's DMRG and time evolution, for `benchmarks.mps`."""

import logging

import numpy as np
from tenpy.algorithms import dmrg, tebd
from tenpy.models.spins import SpinChain
from tenpy.networks.mps import MPS

logging.getLogger("tenpy").setLevel(logging.ERROR)


def ground_state(couplings, size):
    n_sites = len(couplings) + 1
    exchange = dict.fromkeys(("Jx", "Jy", "Jz"), couplings)
    model = SpinChain({"L": n_sites, "S": 0.5, "bc_MPS": "finite", "conserve": "Sz", **exchange})
    state = MPS.from_lat_product_state(model.lat, [["up"], ["down"]])
    options = {"trunc_params": {"chi_max": size, "svd_min": 1e-7}, "max_trunc_err": None}
    return model, state, dmrg.run(state, model, options)["E"]


def evolve(model, ground, energy, site, size, step, duration, bias, width):
    """The state is real, so evolving it for a time t gives the correlation at 2t."""
    state = ground.copy()
    state.apply_local_op(site, 2 * state.sites[site].Sz, unitary=True)
    mean_energy = model.H_MPO.expectation_value(state).real - energy
    truncation = {"chi_max": size, "svd_min": 1e-6}
    options = {"dt": step, "N_steps": 2, "order": 2, "trunc_params": truncation}
    engine = tebd.TEBDEngine(state, model, options)
    times, correlations = [], []
    while 2 * engine.evolved_time < duration:
        engine.run()
        mirrored = state.copy()
        for n in range(state.L):
            mirrored.set_B(n, state.get_B(n).complex_conj())
        times.append(2 * engine.evolved_time)
        correlations.append(mirrored.overlap(state) * np.exp(1j * energy * times[-1]) / 4)

    times, correlations = np.array(times), np.array(correlations)
    integrand = (np.exp((1j * bias[:, None] - width) * times) * correlations).imag / times
    at_zero = (bias - mean_energy) / 4
    # The trapezoid rule, with its correction for the slope that the damping has at t = 0.
    integral = times[0] * (integrand.sum(axis=1) + at_zero * (0.5 - width * times[0] / 12))
    return 1 / 8 + integral / np.pi
