"""What makes the two polarities differ. An electron scatters with the amplitude M = U + ½ σ·S."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import Process, Setting, Values
from hamfit.spins.stm.elements import MOST_STATES, Occupied
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.signal import Lines, Signal
from hamfit.spins.stm.sweep import Sweep

_SIGNS = np.array([1, -1])[:, None, None]
# Below this Kondo coupling, the asymmetry says nothing of U itself.
_LEAST_KONDO = 0.005


class Scattering(Process):
    """U interferes with third order: dI/dV gains −2U(−Jρ) Σ_m w_m [F(eV − E_m) − F(eV + E_m)].

    Its number is the product U(−Jρ).
    """

    name, numbers, depends_on = "scattering", ("scattering",), ("kondo",)

    def odd_priors(self, signal: Signal, setting: Setting) -> dict[str, float]:
        return {"scattering": 0.1}

    def value(self, at: Signal, values: Values) -> Array:
        # A simulation's last level is U's own channel, which does not interfere with itself.
        sweep, spins = Sweep(at), slice(-1 if "lifetime" in values else None)
        curves = scattered(at.excitations.energies[spins], at.excitations.weights[:, spins], sweep)
        return values["scattering"] * _SIGNS * sweep.transform(curves)

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        (product,), (kondo,) = values["scattering"], values.get("kondo", [0.0])
        if kondo > _LEAST_KONDO:
            return {"potential scattering U": (product / kondo, "")}
        return {"potential scattering U × (−Jρ)": (product, "")}


class Polarisation(Process):
    """A tip with the density matrix 1 + P·σ makes a step taller on one polarity than the other."""

    name, numbers = "polarisation", ("polarisation",)

    def odd_priors(self, signal: Signal, setting: Setting) -> dict[str, float]:
        shows = signal.elements.field.any() and signal.elements.n_states <= MOST_STATES
        return {"polarisation": 0.4} if shows else {}

    def value(self, at: Signal, values: Values) -> Array:
        rows = []
        for site, states in enumerate(at.elements.under_tip):
            weights = (handedness(states, site, at.elements.tip_axis) * states.populations).ravel()
            energies = (states.energies[:, None] - states.energies).ravel()
            seen = (np.abs(weights) > 1e-8) & (np.abs(energies) < at.grid.fade[1])
            rows.append(at.summed(weights[None, seen], Lines(at, energies[seen], at.times))[0])
        return values["polarisation"] * _SIGNS * np.array(rows)

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"tip polarisation": (values["polarisation"][0], "")}


def scattered(energies: Array, weights: Array, sweep: Sweep) -> Array:
    """What a unit of U(−Jρ) adds to the positive polarity, and takes from the other, by row."""
    logs, steps = np.zeros((2, len(weights), len(sweep.energies)))
    for some in np.array_split(np.arange(len(energies)), 1 + len(energies) // 256):
        logs += weights[:, some] @ sweep.logarithm(energies[some])
        steps += weights[:, some] @ sweep.gate(energies[some])
    # U may act in the second-order amplitude too. That cancels but for a gap, which makes F uneven.
    gate, log = sweep.gate(np.zeros(1)), sweep.logarithm(np.zeros(1))
    return -2 * (gate * (logs - logs[:, ::-1]) + steps * (log - log[:, ::-1]))


def handedness(states: Occupied, site: int, axis: Array) -> Array:
    """What a unit of P adds to the weight of i → f at positive bias, as f × i."""
    spin = states.spins[site]
    return np.cross(spin, spin.conj()).imag @ axis / 3


def magnetoresistance(states: Occupied, site: int, axis: Array) -> Array:
    """What a unit of UP adds to the elastic weight of each level."""
    return 4 / 3 * np.einsum("iia,a->i", states.spins[site], axis).real
