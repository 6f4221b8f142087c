"""Third-order tunnelling: the overshoot of each step, and the Kondo peak.

The second-order T-matrix has a direct term, where the electron scatters through the level m at its
own energy, and an exchange term, where the outgoing electron comes first. With energies counted
from the initial level they add to dI/dV, for each polarity v = ±eV,

    −Jρ Σ_fm Θ(v − E_f) Y_fm [F(v − E_m) + F(v − E_f + E_m)],  F(ε) = ln[(ω₀ + |ε|) / √(ε² + Γ²)].

Ternes (New J. Phys. 17, 063016) has F(v + E_m) for the exchange term, which is the same for an
elastic process.
"""

from collections.abc import Callable

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Triples

_NEGLIGIBLE = 1e-5


def conductance(
    triples: list[Triples], bias: Array, half_width: Callable[[Array], Array], cutoff: float
) -> Array:
    """The sum above as site × bias, for −Jρ = 1. `half_width` gives each level's Γ."""
    didv = np.zeros((len(triples[0].strengths), len(bias)))
    for part in triples:
        finals, middles = np.nonzero(np.abs(part.strengths).max(axis=0) > _NEGLIGIBLE)
        for batch in np.array_split(np.arange(len(finals)), 1 + len(finals) * len(bias) // 500_000):
            f, m = finals[batch], middles[batch]
            final, middle = part.final_energies[f, None], part.middle_energies[m, None]
            at_final, at_middle = half_width(final), half_width(middle)
            for v in (bias, -bias):
                gate = 0.5 + np.arctan2(v - final, at_final) / np.pi
                direct = _logarithm(v - middle, at_middle, cutoff)
                exchange = _logarithm(v - final + middle, at_middle, cutoff)
                didv += part.strengths[:, f, m] @ (gate * (direct + exchange))
    return didv


def _logarithm(energy: Array, half_width: Array, cutoff: float) -> Array:
    return np.log((cutoff + np.abs(energy)) / np.hypot(energy, half_width))
