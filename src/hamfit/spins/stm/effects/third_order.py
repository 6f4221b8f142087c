"""Third-order tunnelling: the overshoot of each step, the Kondo peak, and their asymmetry.

The second-order T-matrix has a direct term, where the electron scatters through the level m at its
own energy, and an exchange term, where the outgoing electron comes first. With energies counted
from the initial level they add to dI/dV, for each polarity v = ±eV,

    −Jρ Σ_fm Θ(v − E_f) [Y_fm F(v − E_m) + Y′_fm F(E_f − E_m − v)].

Y and Y′ are equal unless the tip is polarised. Ternes (New J. Phys. 17, 063016) has F(v + E_m) for
the exchange term, which is the same for an elastic process.
"""

from collections.abc import Iterator

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.stm.effect import Prior, Process, Setting, Values
from hamfit.spins.stm.elements import Occupied
from hamfit.spins.stm.grid import Conditions
from hamfit.spins.stm.signal import Signal
from hamfit.spins.stm.sweep import Sweep

FEW_LEVELS = 40
"""Up to this many, every level is kept, and a fit to one or two sites always uses this theory."""
_NEGLIGIBLE = 1e-5
_MOST_AT_ONCE = 500_000


class ThirdOrder(Process):
    """The sum above. Its number is −Jρ."""

    name, numbers = "third_order", ("kondo",)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"kondo": Prior(0.06, mean=0.03, max_step=0.05)} if setting.has_third_order else {}

    def value(self, at: Signal, values: Values) -> Array:
        sweep, elements, (kondo,) = Sweep(at), at.elements, values["kondo"]
        (polarisation,) = values.get("polarisation", [0.0])
        if elements.n_states > FEW_LEVELS and not polarisation:
            curves = sum(
                _summed(np.array([x.strengths] * 2), x.final_energies, x.middle_energies, sweep)
                for x in elements.triples
            )
            return np.array([kondo * sweep.transform(np.asarray(curves))] * 2)
        tip = polarisation * elements.tip_axis
        interference = tip * values.get("scattering", 0) / kondo
        curves = np.zeros((2, len(elements.under_tip), len(sweep.energies)))
        for site, states in enumerate(elements.under_tip):
            for i in np.flatnonzero(states.populations > 30 * _NEGLIGIBLE).tolist():
                from_here = from_level(states, site, i, sweep, tip, interference)
                curves[:, site] += states.populations[i] * from_here
        return kondo * sweep.transform(curves)

    def slopes(self, at: Signal, values: Values) -> Iterator[tuple[str, int, Array]]:
        yield "kondo", 0, at.processes[self] / values["kondo"]

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        return {"Kondo coupling −Jρ": (values["kondo"][0], "")}


def from_level(
    states: Occupied, site: int, i: int, sweep: Sweep, tip: Array, interference: Array
) -> Array:
    """The sum for −Jρ = 1, as polarity × energy, less the part that `Scattering` has.

    `tip` is the vector P, and `interference` is UP. Each strength is a trace over the electron's
    spin, of the amplitude α + β·σ times (1 + P·σ)M†. At negative bias, holes see −U and −P.
    """
    spin = states.spins[site]
    back, there = spin[:, i].conj(), spin[:, i]
    turned = 0.25j * _cross(spin, there)
    plain = -np.sum(turned * back[:, None], axis=-1) / 2
    strengths = np.array([[plain], [plain]])
    if tip.any():
        scalar = np.sum(spin * there, axis=-1) * (back @ tip)[:, None] / 8
        vector = 0.5j * np.sum(turned * _cross(tip, back)[:, None], axis=-1)
        odd = np.array([-scalar - vector, scalar - vector])
        # U twice, with P. Its direct and exchange parts cancel unless the sample has a gap.
        odd[:, i, i] += (
            np.array([-0.5, 0.5]) * (there[i] @ tip) * (interference @ interference) / (tip @ tip)
        )
        strengths = strengths + np.stack([odd, -odd], axis=1)
    through = 0.25j * np.sum(there * _cross(interference, back), axis=-1)
    strengths[:, :, i] -= turned[i] @ interference
    strengths[0, :, :, i] -= through
    strengths[1] += np.diag(through)
    energies = states.energies - states.energies[i]
    return np.broadcast_to(
        _summed(8 / 3 * strengths.real, energies, energies, sweep), (2, len(sweep.energies))
    )


def _cross(a: Array, b: Array) -> Array:
    """Several times quicker than NumPy's on small arrays."""
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


def _summed(strengths: Array, finals: Array, middles: Array, sweep: Sweep) -> Array:
    """`strengths` is (Y, Y′) × case × final × intermediate."""
    didv = np.zeros((strengths.shape[1], len(sweep.energies)))
    pairs = np.argwhere(np.abs(strengths).max(axis=(0, 1)) > _NEGLIGIBLE)
    for batch in np.array_split(pairs, 1 + len(pairs) * len(sweep.energies) // _MOST_AT_ONCE):
        (f, m), (direct, exchange) = batch.T, strengths[:, :, *batch.T]
        (each_f, which_f), (each_m, which_m) = (np.unique(x, return_inverse=True) for x in (f, m))
        gates = sweep.gate(finals[each_f])[which_f]
        didv += direct @ (gates * sweep.logarithm(middles[each_m])[which_m])
        didv += exchange @ (gates * sweep.logarithm(middles[m] - finals[f])[:, ::-1])
    return didv
