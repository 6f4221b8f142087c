"""The physical model on the measured grid, and how far it lies from the data."""

from dataclasses import dataclass, field, replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.parameters import Estimate
from hamfit.fitting.least_squares import Positive
from hamfit.fitting.noise import scatter
from hamfit.spins.fit.odd_part import OddPart, fit_odd_part
from hamfit.spins.fit.posterior import BlockPoint, State
from hamfit.spins.fit.sharp_steps import blurred
from hamfit.spins.fit.stages import physical_point
from hamfit.spins.fit.symmetrisation import mirrored, without_spikes
from hamfit.spins.stm.effect import NUDGE, Effect, Values, nudges
from hamfit.spins.stm.effects.broadening import half_width
from hamfit.spins.stm.fitted import FittedSTM
from hamfit.spins.stm.grid import Conditions


@dataclass(frozen=True, eq=False)
class Comparison:
    """Sizes are fractions of a spectrum's amplitude, and NaN at unmeasured sites."""

    point: BlockPoint
    """The fitted Hamiltonian with the physical effects alone."""
    odd: OddPart
    stm: FittedSTM
    rebuilt: Array
    map_error: float
    noise: float
    misfits: Array
    """Each site's RMS departure from the model, beyond its noise."""
    least_misfits: Array
    """The same if the noise is as large as the scatter of its estimate allows."""
    against_parabola: float
    """The model's squared error over that of a parabola through each spectrum."""
    estimates: dict[str, Estimate] = field(default_factory=dict)
    """What was learnt about the measurement."""
    notes: tuple[str, ...] = ()

    @property
    def parts(self) -> dict[str, Array]:
        """The plain steps, and what each effect adds to those before it. They sum to `rebuilt`."""
        return self.stm.parts(self.point.excitations, self.point.elements)

    @property
    def half_width(self) -> float:
        """Of the lowest level, in meV."""
        gap = np.array([min(self.point.excitations.gap, 1e300)])
        return float(half_width(gap, self.stm.conditions, self.stm.values)[0])


def rebuild(state: State, index: int = 0) -> Comparison:
    """The measurement `index` of a finished fit."""
    point, found = state.points[index], _compared(physical_point(state, index))
    layout, conditions = point.block.layout, point.block.grid.conditions
    covariance = _covariance_of_effects(state, point)
    estimates: dict[str, Estimate] = {}
    notes = []
    values = found.odd.values | point.effects
    for effect in (x for x in layout if x.is_in(values)):
        own = {}
        for name, (value, unit, slope) in _sloped(effect, conditions, values).items():
            even, odd = (
                layout.pack(slope),
                np.array([slope[x][0] * (x not in point.effects) for x in found.odd.values]),
            )
            variance = even @ covariance @ even + odd @ found.odd.covariance @ odd
            own[name] = Estimate(value, float(np.sqrt(variance)), unit)
        estimates |= own
        notes.append(effect.note(own))
    misfit = np.sqrt(np.nanmean(found.misfits**2))
    estimates |= {
        "bias offset": Estimate(found.stm.offset, np.nan, "mV"),
        "noise": Estimate(float(100 * found.noise), np.nan, "% of the amplitude"),
        "misfit beyond noise": Estimate(float(100 * misfit), np.nan, "% of the amplitude"),
    } | estimates
    return replace(found, estimates=estimates, notes=tuple(filter(None, notes)))


def _covariance_of_effects(state: State, point: BlockPoint) -> Array:
    """The other measurements, and the prior, enter by what they say of the unknowns."""
    curvature, n = point.normal_equations[1].copy(), len(state.unknown)
    curvature[:n, :n] += state.information()[0] - point.information[0] + state.coordinates.precision
    return Positive(curvature).inverse()[n:, n:]


def _sloped(
    effect: Effect, conditions: Conditions, values: Values
) -> dict[str, tuple[float, str, Values]]:
    """Each quantity with its unit and its derivatives. Sites count alike in all of them."""
    here = effect.quantities(conditions, values)
    slopes = {label: {k: np.zeros_like(x) for k, x in values.items()} for label in here}
    for name, index, nudged in (
        nudges(values, (*effect.numbers, *effect.depends_on)) if here else ()
    ):
        n_sites = len(np.atleast_2d(values[name]))
        there = here | effect.quantities(conditions, nudged)
        for label, (value, _) in here.items():
            slopes[label][name][..., index] = (there[label][0] - value) / NUDGE / n_sites
    return {label: (float(value), unit, slopes[label]) for label, (value, unit) in here.items()}


def _compared(point: BlockPoint) -> Comparison:
    block = point.block
    data, symmetrised = block.experiment.data, block.experiment.symmetrised
    signed = data.bias - symmetrised.offset
    distance, (inner, outer) = np.abs(signed), symmetrised.in_gap
    fitted = (distance >= symmetrised.start) & ((distance <= inner) | (distance >= outer))
    spectra = np.where(fitted, without_spikes(data.didv, peaks="gap" in symmetrised.found), np.nan)
    spectra[~symmetrised.observed.any(axis=1)] = np.nan
    if symmetrised.unresolved:
        spectra = blurred(spectra)
    odd = fit_odd_part(point, spectra, signed)
    stm = FittedSTM(
        data.bias,
        block.grid.conditions,
        point.effects,
        block.resolution,
        symmetrised.offset,
        odd.values,
    )
    stm, rebuilt = stm.read_out_as(spectra, point.excitations, point.elements)
    errors, squares = np.full((2, 2, data.n_sites), np.nan)
    counts = np.zeros(data.n_sites)
    for site in np.flatnonzero(np.isfinite(spectra).any(axis=1)):
        values, rise = spectra[site], np.ptp(rebuilt[site, fitted]) or np.inf
        known, basis = np.isfinite(values), stm.readout_basis(signed**2 / np.ptp(signed**2))
        parabola = np.linalg.lstsq(basis.T[known], values[known])[0] @ basis
        residuals = (values - np.array([rebuilt[site], parabola])) / rise
        # The Hamiltonian answers for the even part alone.
        even = (residuals + mirrored(residuals, signed)) / 2
        even = np.where(np.isfinite(even), np.where(signed < 0, np.nan, even), residuals)
        # Sweeps show slow noise too, which neighbouring points share. Two polarities halve it.
        swept = (
            symmetrised.noise[site, 0] / rise * (np.isfinite(even[0]).sum() / known.sum()) ** 0.5
        )
        # Differences three points apart see most of a lock-in's correlated noise.
        noise = np.fmax(scatter(even[0, np.isfinite(even[0])], lag=3), swept)
        errors[:, site] = np.nanmean(np.abs(residuals[0])), noise
        squares[:, site], counts[site] = np.nanmean(even**2, axis=1), np.isfinite(even[0]).sum()
    misfits = np.sqrt(np.maximum(squares[0] - errors[1] ** 2, 0))
    ratio = np.nansum(squares[0]) / max(np.nansum(squares[1]), 1e-300)
    # From N points, the estimate of the noise's variance scatters by about 3/√N of itself.
    least = np.sqrt(np.maximum(misfits**2 - 8 / np.sqrt(counts.clip(100)) * errors[1] ** 2, 0))
    map_error, noise = np.nanmean(errors, axis=1)
    return Comparison(point, odd, stm, rebuilt, map_error, noise, misfits, least, ratio)
