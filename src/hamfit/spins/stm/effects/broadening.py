"""What gives a step its width."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.constants import BOLTZMANN
from hamfit.spins.stm.effect import ANY, Kernel, Prior, Profile, Setting, Values
from hamfit.spins.stm.grid import Conditions, energy_coordinate
from hamfit.spins.stm.signal import Lines, Signal
from hamfit.spins.stm.steps import fermi_edge

# A transform is cut where it has decayed to the exponential of minus this.
_DECAYED = 8.5
# A simulation goes on for this much longer.
_SIMULATED = 1.6


def lock_in(times: Array, conditions: Conditions) -> Array:
    """A semicircle of the modulation's peak amplitude, and the blur that the points cannot show."""
    factor = np.exp(-0.5 * (conditions.least_width * times) ** 2)
    if conditions.modulation:
        from scipy.special import j1

        factor *= 2 * j1(conditions.modulation * times) / (conditions.modulation * times)
    return factor


def duration(rate: Array | float, variance: Array | float) -> Array:
    """When exp(−rate × t − variance × t²/2) has decayed."""
    return 2 * _DECAYED / (np.sqrt(rate**2 + 2 * _DECAYED * variance) + rate)


class Temperature(Kernel):
    """The step between two normal metals, 5.44 kT wide. A `Gap` brings its own."""

    name = "temperature"

    def value(self, at: Signal, values: Values) -> Array:
        return fermi_edge(at.times, at.grid.conditions.temperature * ("gap" not in values)) ** 2

    def decay(self, conditions: Conditions, values: Values) -> tuple[float, float]:
        return 1.2 * np.pi * BOLTZMANN * conditions.temperature * ("gap" not in values), 0.0


class Modulation(Kernel):
    name = "modulation"

    def value(self, at: Signal, values: Values) -> Array:
        return lock_in(at.times, at.grid.conditions)

    def decay(self, conditions: Conditions, values: Values) -> tuple[float, float]:
        # The semicircle's transform only decays as a power, and a fit does without that tail.
        return 0.0, conditions.least_width**2 + (0.3 * conditions.modulation) ** 2


class Lifetime(Profile):
    """A Lorentzian of one half-width in meV, for simulations. A fit learns `Voigt` in its place."""

    name, numbers, is_needed = "lifetime", ("lifetime",), True

    def value(self, at: Lines, values: Values) -> Array:
        return np.exp(-values["lifetime"] * at.times)

    def duration(self, at: Lines, values: Values) -> float:
        rate = values["lifetime"][0] + at.rate + at.conditions.modulation / 20
        # Sharper steps than 1/10,000 of the range are beyond any measurement.
        return _SIMULATED * float(duration(max(rate, 1e-4 * at.grid.reach), 0))


class Voigt(Profile):
    """exp(−ηu − g)(1 + κg²), where u = t × width and g = e^(−2η) u²/2.

    κ makes the core more pointed or more square. The width's logarithm and η are polynomials in
    the level's energy coordinate. The steps' height at each site, the gain, is fitted with it.
    """

    name, numbers, least_detail = "width", ("width", "lorentz", "kurtosis"), "rough"
    is_needed = True

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {
            "width": Prior([1.5, 0.5, 0.25], mean=[np.log(0.05), 0.2, 0]),
            "lorentz": Prior([0.6, 0.3], mean=[0.4, 0]),
            "gain": Prior(ANY, max_step=np.inf, at_each_site=True),
        } | ({} if setting.detail == "rough" else {"kurtosis": Prior(0.15, max_step=0.2)})

    def value(self, at: Lines, values: Values) -> Array:
        _, lorentz, gauss = self._exponents(at, values)
        return np.exp(-lorentz - gauss) * (1 + values.get("kurtosis", 0) * gauss**2)

    def duration(self, at: Lines, values: Values) -> float:
        widths, eta = _widths(at.powers, at.conditions, values)
        times = duration(eta * widths + at.rate, (widths * np.exp(-eta)) ** 2 + at.variance)
        return float(min(times.max(initial=0), duration(at.rate, at.variance)))

    def log_slopes(self, at: Lines, values: Values) -> dict[str, tuple[Array, Array]]:
        u, lorentz, gauss = self._exponents(at, values)
        kurtosis, (_, slope, bend) = values.get("kurtosis", 0), values["width"]
        by_kurtosis = gauss**2 / (1 + kurtosis * gauss**2)
        by_gauss = 4 * kurtosis * by_kurtosis - 2 * gauss
        by_width, by_lorentz = by_gauss - lorentz, -by_gauss - u
        along = (slope + 2 * bend * at.position)[:, None] * by_width
        return {
            "width": (at.powers, by_width),
            "lorentz": (at.powers[:2], by_lorentz),
            "position": (at.powers[0], along + values["lorentz"][1] * by_lorentz),
        } | ({"kurtosis": (at.powers[:1], by_kurtosis)} if "kurtosis" in values else {})

    def quantities(self, conditions: Conditions, values: Values) -> dict[str, tuple[float, str]]:
        energies = [float(f"{factor * conditions.scale:.2g}") for factor in (0.7, 2)]
        widths = zip(energies, half_width(np.array(energies), conditions, values), strict=True)
        return {f"level half-width at {energy:g} meV": (x, "meV") for energy, x in widths}

    def _exponents(self, at: Lines, values: Values) -> tuple[Array, Array, Array]:
        widths, eta = _widths(at.powers, at.conditions, values)
        u = widths[:, None] * at.times
        return u, eta[:, None] * u, (np.exp(-2 * eta) / 2)[:, None] * u**2


def _widths(powers: Array, conditions: Conditions, values: Values) -> tuple[Array, Array]:
    return conditions.scale * np.exp(values["width"] @ powers), values["lorentz"] @ powers[:2]


def half_width(energies: Array, conditions: Conditions, values: Values) -> Array:
    """Of each level's own line, in meV. For a Voigt profile it is Olivero and Longbothum's."""
    if "lifetime" in values:
        return np.full(len(energies), values["lifetime"][0])
    powers = energy_coordinate(energies, conditions.scale) ** np.arange(3)[:, None]
    widths, eta = _widths(powers, conditions, values)
    lorentz = np.maximum(eta, 0) * widths
    gauss = 1.177 * np.hypot(widths * np.exp(-eta), conditions.least_width)
    return 0.5346 * lorentz + np.sqrt(0.2166 * lorentz**2 + gauss**2)


class SiteWidth(Kernel):
    """Each site's steps may be a little wider or sharper than the rest."""

    name, numbers = "site_width", ("site_width",)

    def priors(self, setting: Setting) -> dict[str, Prior]:
        return {"site_width": Prior(0.4, learnt=setting.detail == "full", at_each_site=True)}

    def value(self, at: Signal, values: Values) -> Array:
        return 1 - values["site_width"] * at.grid.conditions.width * at.times
