"""The measurement model: effects composed into spectra, with all derivatives."""

from collections.abc import Iterable
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.excitations import Excitations, Slopes
from hamfit.spins.stm.effect import (
    Correction,
    Curve,
    Effect,
    Kernel,
    Mixing,
    Process,
    Profile,
    Values,
)
from hamfit.spins.stm.elements import Elements
from hamfit.spins.stm.grid import Grid, energy_coordinate
from hamfit.spins.stm.steps import phases

if TYPE_CHECKING:
    from hamfit.spins.stm.layout import Layout

Kind = TypeVar("Kind", bound=Effect)
# Levels × times. A sharp simulation can have many more.
_MOST_AT_ONCE = 2_000_000
# In units of the energy scale.
_ELASTIC = 1e-6


class Lines:
    """Levels at these energies, with the effects that differ between levels."""

    def __init__(self, signal: "Signal", energies: Array, times: Array | None = None) -> None:
        self.grid, self.conditions, self.energies = signal.grid, signal.grid.conditions, energies
        self._profiles, self._values = signal.acting(Profile), signal.values
        self.position = energy_coordinate(energies, self.conditions.scale)
        self.powers = self.position ** np.arange(3)[:, None]
        start, end = self.grid.fade
        self._faded = np.clip((np.abs(energies) - start) / (end - start), 0, 1)
        if times is None:
            decays = [x.decay(self.conditions, self._values) for x in signal.acting(Kernel)]
            self.rate, self.variance = np.sum(decays, axis=0)
            until = min(profile.duration(self, self._values) for profile in self._profiles)
            times = self.grid.transform.times(until)
        self.times = times
        self._functions = {
            x: x.functions(self.conditions, times) for x in signal.acting(Correction)
        }
        self._corrections = np.zeros((3, len(times)), dtype=complex)
        self._corrections[0] = 1
        for effect, functions in self._functions.items():
            numbers = self._values[effect.numbers[0]].reshape(len(functions), -1)
            self._corrections[effect.powers] += numbers.T @ functions

    @cached_property
    def envelope(self) -> Array:
        envelope = np.cos(np.pi / 2 * self._faded[:, None]) ** 2
        for profile in self._profiles:
            envelope = envelope * profile.value(self, self._values)
        return envelope

    @cached_property
    def core(self) -> Array:
        return self.envelope * phases(self.energies, self.times)

    @cached_property
    def transforms(self) -> Array:
        """Level × time."""
        if not self._functions:
            return self.core
        return self.core * real_times_complex(self.powers.T, self._corrections)

    def derivatives(self, weights: Array) -> tuple[Values, Array]:
        """Of the weighted sum by numbers, as site × number × time, and of each level by energy."""
        found, energies, scale = {}, self.energies, self.conditions.scale
        rates = np.array([0 * self.position, self.powers[0], 2 * self.position])
        by_position = self.core * real_times_complex(rates.T, self._corrections)
        for profile in self._profiles:
            for name, (factors, slope) in profile.log_slopes(self, self._values).items():
                if name == "position":
                    by_position += self.transforms * (factors[:, None] * slope)
                else:
                    changed = self.transforms * slope
                    found[name] = real_times_complex(weights[:, None] * factors, changed)
        by_power = real_times_complex(weights[:, None] * self.powers, self.core)
        for effect, functions in self._functions.items():
            products = by_power[:, None, effect.powers] * functions[:, None]
            found[effect.numbers[0]] = products.reshape(len(weights), -1, len(self.times))
        stretch = np.sign(energies) * 4 * scale / (np.abs(energies) + scale) ** 2
        fading = np.sign(energies) * np.tan(np.pi / 2 * self._faded) / np.ptp(self.grid.fade)
        moved = self.transforms * (np.pi * fading[:, None] + 1j * self.times)
        return found, stretch[:, None] * by_position - moved


class Signal:
    """The model at one set of values, on the part of the spectra that is even in the bias.

    Each site's spectrum is `common`, plus each `linear` curve times the site's number of that name.
    """

    def __init__(
        self,
        grid: Grid,
        effects: Iterable[Effect],
        values: Values,
        excitations: Excitations,
        elements: Elements | None = None,
    ) -> None:
        self.grid, self.values, self.excitations = grid, values, excitations
        if elements:  # Only processes need them.
            self.elements = elements
        self._effects = [x for x in effects if x.is_in(values)]
        self._kept = (np.abs(excitations.energies) < grid.fade[1]) & (
            np.abs(excitations.weights).max(axis=0) > 1e-10
        )
        if "kondo" in values and "lifetime" not in values:
            # Theory gives the zero-bias peak. A fit's corrections to the steps would add another,
            # as tall as the elastic weight, which is far larger for large spins.
            self._kept &= np.abs(excitations.energies) > _ELASTIC * grid.conditions.scale
        self.lines = Lines(self, excitations.energies[self._kept])
        self.times = self.lines.times
        self.weights = self.mixed(excitations.weights[:, self._kept])
        self._plain = self.summed(self.weights, self.lines)
        self._kernels = {x: x.value(self, values) for x in self.acting(Kernel)}
        self._kernel = reduce(np.multiply, self._kernels.values())
        self.transforms, self._odd = self._plain, None
        self.processes = {x: x.value(self, values) for x in self.acting(Process)}
        if self.processes:
            positive, negative = self.mixed(np.sum(list(self.processes.values()), axis=0))
            self.transforms = self._plain + (positive + negative) / 2
            self._odd = (positive - negative) / 2

        self.linear = {"gain": grid.transform.even(self._kernel * self.transforms)}
        self.common = np.zeros(len(grid.bias))
        self._shapes = {k: x for y in self.acting(Curve) for k, x in y.shapes(grid, values).items()}
        for name, shape in self._shapes.items():
            if values[name].ndim == 2:
                self.linear[name] = shape
            else:
                self.common += values[name] @ np.atleast_2d(shape)

    def acting(self, kind: type[Kind]) -> list[Kind]:
        return [effect for effect in self._effects if isinstance(effect, kind)]

    def mixed(self, weights: Array) -> Array:
        for effect in self.acting(Mixing):
            weights = effect.value(weights, self.values)
        return weights

    def summed(self, weights: Array, lines: Lines) -> Array:
        n_pieces = 1 + len(lines.energies) * len(self.times) // _MOST_AT_ONCE
        if n_pieces == 1:
            return real_times_complex(weights, lines.transforms)
        total = np.zeros((len(weights), len(self.times)), dtype=complex)
        for piece in np.array_split(np.arange(len(lines.energies)), n_pieces):
            some = Lines(self, lines.energies[piece], self.times)
            total += real_times_complex(weights[:, piece], some.transforms)
        return total

    def spectra(self, signs: Array) -> Array:
        """Site × bias, on the polarities `signs`. Each step counts as zero where it is complete."""
        even = self.common + sum(self.values[name] * x for name, x in self.linear.items())
        return even + signs * self.odd_part()

    def odd_part(self) -> Array:
        """Half of what the positive polarity has over the negative one."""
        odd = np.zeros_like(self.linear["gain"])
        if self._odd is not None:
            odd += self.values["gain"] * self.grid.transform.odd(self._kernel * self._odd)
        return odd + sum(curve.odd(self.grid, self.values) for curve in self.acting(Curve))

    def steps_from(self, transforms: Array) -> Array:
        """What these transforms would add to the spectra, with the kernels and the gains."""
        return self.values["gain"] * self.grid.transform.even(self._kernel * transforms)

    @cached_property
    def mean_line(self) -> Array:
        """The profile of a typical level."""
        lines, heights = self.lines, self.excitations.weights[:, self._kept].sum(axis=0)
        typical = (heights @ np.abs(lines.energies)) / (heights.sum() or 1)
        return Lines(self, np.array([min(typical, self.grid.reach)]), self.times).envelope[0]

    def derivatives(self, layout: "Layout", slopes: Slopes | None, n_unknowns: int) -> Array:
        """Site × column × bias. The columns follow the unknowns, and then `layout`."""
        values, grid, n_sites = self.values, self.grid, len(self.weights)
        inner, by_energy = self.lines.derivatives(self.weights)
        for name in inner.keys() & {x for profile in self.acting(Profile) for x in profile.numbers}:
            inner[name] *= self._carried
        found: list[tuple[str, Any, Array]] = [(name, np.s_[:], x) for name, x in inner.items()]
        own = self.excitations.weights[:, self._kept]
        for mixing in self.acting(Mixing):
            for name, index, x in mixing.slopes(own, values):
                found.append((name, index, real_times_complex(x, self.lines.transforms)))
        for process in self.acting(Process):
            for name, index, x in process.slopes(self, values):
                found.append((name, index, self.mixed(x.mean(axis=0))))

        transforms = np.zeros((n_sites, n_unknowns + layout.n_columns, len(self.times)), complex)
        of_effects = transforms[:, n_unknowns:]
        for name, index, x in found:
            of_effects[:, layout.columns(name)][:, index] += x
        if slopes:
            both = np.concatenate([x[..., self._kept] for x in (slopes.weights, slopes.shifts)], 2)
            both = self.mixed(both).transpose(1, 0, 2)
            moved = real_times_complex(both, np.vstack([self.lines.transforms, by_energy]))
            transforms[:, :n_unknowns] = moved * self._carried
        transforms *= (values["gain"] * self._kernel)[:, None]
        for kernel in self._kernels:
            rest = [x for other, x in self._kernels.items() if other is not kernel]
            for name, index, x in kernel.slopes(self, values) if kernel.numbers else ():
                changed = reduce(np.multiply, rest, values["gain"] * x) * self.transforms
                of_effects[:, layout.columns(name)][:, index] += changed

        columns = grid.transform.even(transforms)
        of_effects = columns[:, n_unknowns:]
        of_effects[:, layout.columns("gain")] = self.linear["gain"][:, None]
        for name, shape in self._shapes.items():
            of_effects[:, layout.columns(name)] = shape
        for curve in self.acting(Curve):
            for name, index, x in curve.slopes(grid, values):
                of_effects[:, layout.columns(name)][:, index] += x
        return columns

    @cached_property
    def _carried(self) -> Array | float:
        """How the processes follow the levels: as the overshoots that resemble them most."""
        if not self.acting(Process):
            return 1.0
        scaled = 1j * self.grid.conditions.scale * self.times
        shapes = np.array([scaled**0, np.log1p(2 * scaled), scaled / (2 + scaled)])
        like = (self._plain[:, None] * shapes * self._kernel[..., None, :]).view(float)
        target = ((self.transforms - self._plain) * self._kernel).view(float)
        gram, overlap = np.einsum("nit,njt->ij", like, like), np.einsum("nit,nt->i", like, target)
        return 1 + np.linalg.lstsq(gram, overlap, rcond=1e-6)[0] @ shapes


def real_times_complex(real: Array, matrix: Array) -> Array:
    """The matrix product, at half the cost of promoting `real`."""
    rows = real.reshape(int(np.prod(real.shape[:-1])), real.shape[-1])
    product = rows @ np.ascontiguousarray(matrix).view(float)
    return product.view(complex).reshape(*real.shape[:-1], matrix.shape[-1])
