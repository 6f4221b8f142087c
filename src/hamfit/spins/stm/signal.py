"""The measurement model: from a Hamiltonian's excitations to spectra, with all derivatives.

A level's transform is φ(t) = exp(−ηu − g) (1 + κg²) · blur(t) · (1 + Σ_j c_j b_j(t)), where
u = t × width and g = e^(−2η) u²/2. The first factor is a Voigt profile, κ makes its core more
pointed or more square, and the b_j are overshoots and free corrections.
The width, η and the c_j all vary with the level's energy.
"""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Excitations, Slopes, Triples
from hamfit.spins.stm.effects import BACKGROUND_WAVES, LEVEL_KNOTS, SHAPE_TIMES, Layout
from hamfit.spins.stm.steps import StepTransform, blur, blur_width
from hamfit.spins.stm.third_order import conductance

# No correction changes the step's height as seen at this time × width, which leaves it to the gain.
_GAIN_TIME = 0.25
# Where third-order logarithms end, in units of the energy scale.
_CUTOFF = 2.0


@dataclass(frozen=True)
class Conditions:
    """What the line shape is measured against. Energies are in meV."""

    scale: float
    """The typical excitation energy."""
    width: float
    """The typical width of a step."""
    least_width: float
    """The standard deviation of a Gaussian blur that is always there."""
    temperature: float = 0.0
    modulation: float = 0.0


class Grid:
    """What depends on the bias axis alone."""

    def __init__(self, bias: Array, conditions: Conditions) -> None:
        self.bias, self.conditions = bias, conditions
        # Levels far above the window only add a smooth tail, so they fade out over this range.
        self.fade = np.array([1.2, 1.6]) * bias[-1] + np.array([0.15, 0.3]) * conditions.scale
        self.transform = StepTransform(bias, 1.15 * (self.fade[1] + bias[-1]))
        self.waves = np.cos(np.pi * BACKGROUND_WAVES[:, None] * bias / bias[-1])
        self.blur = np.hypot(
            conditions.least_width, 0.6 * blur_width(conditions.temperature, conditions.modulation)
        )

    def shapes(self, times: Array) -> dict[str, tuple[Array, slice]]:
        """For each effect, its functions b_j(t) and the powers of the energy that it takes."""
        times = np.append(times, _GAIN_TIME / self.conditions.width)
        scaled = self.conditions.scale * times
        logs = np.log(self.conditions.width * times / SHAPE_TIMES[:, None])
        bumps = np.exp(-0.5 * (logs / 0.6) ** 2)
        shapes = {
            # Third-order tunnelling: a logarithmic peak on the threshold.
            "peak_overshoot": (-1j * np.expm1(-_CUTOFF * scaled)[None], np.s_[:2]),
            # Overshoots that begin at the threshold, as spin pumping's does.
            "log_overshoot": (np.log1p(0.7j * scaled)[None], np.s_[:2]),
            "short_overshoot": (1 - 1 / (1 + 0.2j * scaled)[None], np.s_[:2]),
            "shape": (np.vstack([bumps, 1j * bumps]), np.s_[:3]),
        }
        anchored = {name: (b[:, :-1] - b[:, -1:].real, used) for name, (b, used) in shapes.items()}
        return anchored | {"energy_gain": (np.ones((1, len(times) - 1)), np.s_[1:3])}


class Signal:
    """The model at one set of effects. Each site's spectrum is Σ coefficient × `linear` curve."""

    def __init__(
        self,
        grid: Grid,
        layout: Layout,
        effects: dict[str, Array],
        excitations: Excitations,
        triples: list[Triples] | None,
    ) -> None:
        self._grid, self._layout, self._effects = grid, layout, effects
        self._kept = (np.abs(excitations.energies) < grid.fade[1]) & (
            excitations.weights.max(axis=0) > 1e-9
        )
        self._energies = excitations.energies[self._kept]
        self._own_weights = excitations.weights[:, self._kept]
        self._broaden()
        self._weights = self._picked_up(self._own_weights)
        self._site_transforms = _real_times_complex(self._weights, self._levels)
        self._site_shapes = {
            "site_width": -grid.conditions.width * self._times,
            "site_overshoot": self._shapes["peak_overshoot"][0][0],
        }
        self._site_factor = np.ones_like(self._site_transforms)
        for name in self._site_shapes.keys() & effects.keys():
            self._site_factor += effects[name] * self._site_shapes[name]

        scaled = grid.bias / grid.conditions.scale
        steps = grid.transform((self._site_factor * self._site_transforms).imag)
        self._gating = self._beyond_plain_logarithms(triples) if triples else np.zeros_like(steps)
        steps += effects["peak_overshoot"][0] * self._gating
        self.linear = {"gain": steps, "offset": np.ones(len(scaled)), "slope": scaled}
        self.common = np.zeros(len(scaled))
        """What every site has on top of its linear curves."""
        if "dip" in effects:
            self._in_dip = scaled / np.exp(effects["dip_edge"])
            self.linear["dip"] = -np.exp(-(self._in_dip**3))
            self.common = effects["common_dip"] * self.linear["dip"]
        if "background" in effects:
            self.common += effects["background"] @ grid.waves
        if "peak" in effects:
            # Frota's shape of a Kondo resonance.
            self._frota = 1 / (1 - 1j * scaled / np.exp(effects["peak_width"]))
            self.linear["peak"] = np.sqrt(self._frota).real

    def derivatives(
        self, linear: dict[str, Array], slopes: Slopes | None, directions: Array
    ) -> Array:
        """Site × column × bias, given the linear effects.

        The first columns follow `directions` (unknown × term), and the rest follow the layout.
        """
        effects, layout, grid = self._effects, self._layout, self._grid
        levels, weights, powers = self._levels, self._weights, self._powers
        factor = (linear["gain"] * self._site_factor)[:, None]
        by_kurtosis = self._voigt * self._corrected * self._gauss**2
        by_gauss = 4 * effects.get("kurtosis", 0) * by_kurtosis - 2 * self._gauss * levels
        by_width, by_lorentz = by_gauss - self._lorentz * levels, -by_gauss - self._u * levels

        transforms = {
            "width": _real_times_complex(weights[:, None] * powers, by_width),
            "lorentz": _real_times_complex(weights[:, None] * powers[:2], by_lorentz),
            "kurtosis": _real_times_complex(weights[:, None], by_kurtosis),
        }
        by_power = _real_times_complex(weights[:, None] * powers, self._core)
        for name, (functions, used) in self._shapes.items():
            products = by_power[:, None, used] * functions[:, None]
            transforms[name] = products.reshape(len(weights), -1, len(self._times))
        if "pickup" in effects:
            neighbours = np.stack(_neighbours(self._own_weights), axis=1)
            transforms["site_pickup"] = _real_times_complex(neighbours, levels)
            transforms["pickup"] = transforms["site_pickup"].sum(axis=1, keepdims=True)
        if "shift" in effects:
            shifted = levels * (-1j * grid.conditions.width * self._times)
            transforms["shift"] = _real_times_complex(weights[:, None], shifted)
            near_knots = weights[:, None] * self._near_knots
            transforms["level_shift"] = _real_times_complex(near_knots, shifted)
        curves = {name: grid.transform((factor * x).imag) for name, x in transforms.items()}
        for name in self._site_shapes.keys() & effects.keys():
            changed = linear["gain"] * self._site_transforms * self._site_shapes[name]
            curves[name] = grid.transform(changed.imag)[:, None]
        curves["peak_overshoot"][:, 0] += linear["gain"] * self._gating
        curves |= {name: curve[..., None, :] for name, curve in self.linear.items()}
        if "dip" in effects:
            depth, dip = (linear["dip"] + effects["common_dip"])[:, None], self.linear["dip"]
            curves["dip_edge"] = depth * 3 * self._in_dip**3 * dip
            curves |= {"common_dip": dip, "background": grid.waves}
        if "peak" in effects:
            widened = (np.sqrt(self._frota) * (1 - self._frota)).real / 2
            curves["peak_width"] = linear["peak"][:, None] * widened

        columns = np.zeros((len(weights), len(directions) + layout.n_columns, len(grid.bias)))
        for name in layout.names:
            columns[:, len(directions) :][:, layout.columns(name)] = curves[name]
        if slopes:
            moved = self._by_unknown(slopes, directions, by_width, by_lorentz)
            columns[:, : len(directions)] = grid.transform((factor * moved).imag)
        return columns

    def _broaden(self) -> None:
        grid, effects, energies = self._grid, self._effects, self._energies
        conditions = grid.conditions
        position = energy_coordinate(energies, conditions.scale)
        self._powers = position ** np.arange(3)[:, None]
        widths = conditions.scale * np.exp(effects["width"] @ self._powers)
        eta = effects["lorentz"] @ self._powers[:2]
        # The transform is cut where the sharpest level has decayed to exp(−11).
        rate, variance = eta * widths, (widths * np.exp(-eta)) ** 2 + grid.blur**2
        decayed = (np.sqrt(rate**2 + 22 * variance) - rate) / variance
        self._times = times = grid.transform.times(min(decayed.max(initial=0), 4.3 / grid.blur))

        self._u = widths[:, None] * times
        self._lorentz = eta[:, None] * self._u
        self._gauss = (np.exp(-2 * eta) / 2)[:, None] * self._u**2
        self._faded = np.clip((np.abs(energies) - grid.fade[0]) / np.ptp(grid.fade), 0, 1)
        envelope = (
            np.exp(-self._lorentz - self._gauss) * np.cos(np.pi / 2 * self._faded[:, None]) ** 2
        )
        envelope *= blur(times, conditions.temperature, conditions.modulation)
        envelope *= np.exp(-0.5 * (conditions.least_width * times) ** 2)
        # The times are evenly spaced, so a running product replaces most of the exponentials.
        self._from_knots = (position - LEVEL_KNOTS[:, None]) / 0.2
        self._near_knots = np.exp(-0.5 * self._from_knots**2)
        self._level_shift = conditions.width * effects.get("level_shift", 0 * LEVEL_KNOTS)
        shift = conditions.width * effects.get("shift", 0) + self._level_shift @ self._near_knots
        first = np.exp(-1j * times[0] * (energies + shift))
        phases = np.repeat(first[:, None] ** 2, len(times), axis=1)
        phases[:, 0] = first
        self._voigt = envelope * np.cumprod(phases, axis=1)
        self._core = self._voigt * (1 + effects.get("kurtosis", 0) * self._gauss**2)

        self._shapes = {name: x for name, x in grid.shapes(times).items() if name in effects}
        self._corrections = np.zeros((3, len(times)), dtype=complex)
        self._corrections[0] = 1
        for name, (functions, used) in self._shapes.items():
            self._corrections[used] += effects[name].reshape(len(functions), -1).T @ functions
        self._corrected = _real_times_complex(self._powers.T, self._corrections)
        self._levels = self._core * self._corrected

    def _by_unknown(
        self, slopes: Slopes, directions: Array, by_width: Array, by_lorentz: Array
    ) -> Array:
        grid, effects, energies = self._grid, self._effects, self._energies
        scale = grid.conditions.scale
        stretch = np.sign(energies) * 4 * scale / (np.abs(energies) + scale) ** 2
        rates = stretch * np.array([0 * stretch, self._powers[0], 2 * self._powers[1]])
        fading = -np.sign(energies) * np.pi * np.tan(np.pi / 2 * self._faded) / np.ptp(grid.fade)
        drift = -self._level_shift @ (self._near_knots * self._from_knots) / 0.2 * stretch
        by_energy = (
            self._levels * (fading[:, None] - 1j * np.outer(1 + drift, self._times))
            + by_width * (effects["width"] @ rates)[:, None]
            + by_lorentz * (effects["lorentz"] @ rates[:2])[:, None]
            + self._core * _real_times_complex(rates.T, self._corrections)
        )
        both = np.concatenate([slopes.weights[..., self._kept], slopes.shifts[..., self._kept]], 2)
        both = self._picked_up(np.tensordot(directions, both, 1)).transpose(1, 0, 2)
        return _real_times_complex(both, np.vstack([self._levels, by_energy]))

    def _beyond_plain_logarithms(self, triples: list[Triples]) -> Array:
        """Third order, less the logarithm on each threshold that `peak_overshoot` already has.

        This remainder is small and smooth, so its own derivatives are left out.
        """
        grid, conditions = self._grid, self._grid.conditions

        def half_width(energies: Array) -> Array:
            position = energy_coordinate(energies, conditions.scale)
            logs = np.polynomial.polynomial.polyval(position, self._effects["width"])
            return 0.7 * np.hypot(conditions.scale * np.exp(logs), grid.blur)

        theory = conductance(triples, grid.bias, half_width, _CUTOFF * conditions.scale)
        plain = self._core * self._shapes["peak_overshoot"][0]
        return theory / np.pi - grid.transform((self._own_weights @ plain).imag)

    def _picked_up(self, weights: Array) -> Array:
        """The tip also tunnels a little through the sites beside its own."""
        if "pickup" not in self._effects:
            return weights
        shares = self._effects["pickup"] + self._effects.get("site_pickup", np.zeros((1, 2)))
        before, after = _neighbours(weights)
        return weights + shares[:, :1] * before + shares[:, 1:] * after


def energy_coordinate(energies: Array, scale: float) -> Array:
    """Zero at `scale`, like a logarithm near it, and bounded."""
    return 2 * (np.abs(energies) - scale) / (np.abs(energies) + scale)


def _neighbours(weights: Array) -> tuple[Array, Array]:
    before, after = np.zeros_like(weights), np.zeros_like(weights)
    before[..., 1:, :], after[..., :-1, :] = weights[..., :-1, :], weights[..., 1:, :]
    return before, after


def _real_times_complex(real: Array, matrix: Array) -> Array:
    """The matrix product, at half the cost of promoting `real`."""
    rows = real.reshape(int(np.prod(real.shape[:-1])), real.shape[-1])
    product = rows @ np.ascontiguousarray(matrix).view(float)
    return product.view(complex).reshape(*real.shape[:-1], matrix.shape[-1])
