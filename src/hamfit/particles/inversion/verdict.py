"""From an inversion to a result: the mask, the constant, the trap's frequencies and the verdict."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage

from hamfit.core.arrays import Array
from hamfit.core.checks import run_checks, verdict
from hamfit.core.grids import Axes, point_volumes
from hamfit.core.parameters import Estimate
from hamfit.core.waves import Measurement
from hamfit.particles.inversion.checks import Outcome, coarse_grid, unknown_share
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import between, continued, core_of, towards_centre
from hamfit.particles.model import Particle
from hamfit.particles.regimes.kinds import Electrons, Single
from hamfit.particles.result import WALLS, PotentialFit, as_function

# A point is reliable while its error is under this share of the potential's range.
_PRECISE = 0.35
# A trap has frequencies while the rest of it is under this share of its variance.
_ANHARMONIC = 0.05
# Points with this share of the densest one's weight add only time to a fit of those frequencies.
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Frame:
    """The grid of the potential."""

    coordinates: dict[str, Array]

    @property
    def axes(self) -> Axes:
        return tuple(self.coordinates.values())

    @property
    def radial(self) -> bool:
        return "r" in self.coordinates

    def shares(self, density: Array) -> Array:
        """The probability at each point."""
        mass = density * point_volumes(self.axes, self.radial)
        return mass / mass.sum()


def reliable_region(found: Inversion, frame: Frame) -> Array:
    """The cloud where the error is small beside the potential, and tails known as well as that."""
    core = core_of(found.density, frame)
    known = np.isfinite(found.error) & np.isfinite(found.potential)
    if not (core & known).any():
        return np.zeros(core.shape, bool)
    error = np.where(known, found.error, np.inf)
    steady = core & (error <= np.quantile(error[core & known], 0.75))
    # A flat potential has no range. A harmonic one rises by about four times the scale.
    span = max(3 * found.scale, np.ptp(np.quantile(found.potential[steady], [0.02, 0.98])))
    precise = error < _PRECISE * span
    worst = np.quantile(error[core & known], 0.99)
    tails = (error <= max(worst, 1e-5 * span)) & (found.density > 0)
    if found.rebuilt is not None and found.noise is not None and found.noise.shape == core.shape:
        signal = found.density / found.density.max() * np.ptp(found.rebuilt)
        tails &= signal > found.noise
    reliable = precise & (between(core) | tails)
    labels = ndimage.label(reliable)[0]
    return reliable & np.isin(labels, labels[reliable & between(core)])


def conclude(
    found: Inversion, frame: Frame, model: Particle, data: Measurement, meaning: str
) -> PotentialFit:
    """`meaning` says what was assumed, as in "one particle in state 2"."""
    kinetic, unit = model.units.kinetic, model.energy_unit or ""
    reliable, shares = reliable_region(found, frame), frame.shares(found.density)
    share = shares[reliable].sum()
    outcome = Outcome(found, core_of(found.density, frame), share)
    coarse, unknown = run_checks([coarse_grid, unknown_share], outcome)
    potential, parameters = np.full(reliable.shape, np.nan), {}
    constant = found.constant or "The potential is known up to a constant. Its lowest point is 0."
    if reliable.any():
        lowest = np.argmin(np.where(reliable, found.potential, np.inf))
        zero = 0 if found.constant else found.potential.flat[lowest]
        known = between(reliable) & np.isfinite(found.potential)
        known &= reliable | (found.error < found.scale) | (found.method != "direct")
        potential = continued(frame.axes, found.potential, known)
        if found.method != "direct":
            # Just beyond the cloud, a fit that keeps rising is a better guess than a straight line.
            usable = found.error < np.ptp(found.potential[reliable]) + found.scale
            rise = np.where(usable, np.maximum(found.potential - potential, 0), 0)
            potential = potential + continued(frame.axes, rise, usable | known, sloping=False)
        potential = kinetic * (potential - zero)
        if frame.radial:
            potential = towards_centre(frame.axes[0], potential, known)
        if found.level_name and np.isfinite(found.level):
            weights = np.where(reliable, shares, 0) / share
            weights.flat[lowest] -= 1
            error = np.nan if found.constant else np.sqrt(_covariance(found, weights[None])[0, 0])
            error = np.linalg.norm([error, *(shift.flat[lowest] for shift in found.shifts)])
            parameters[found.level_name] = Estimate(
                kinetic * (found.level - zero), kinetic * error, unit
            )
        in_trap = "t" not in frame.coordinates and not isinstance(model.regime, Electrons)
        if unknown.passed and in_trap:
            parameters |= _trap_frequency(found, frame, np.where(reliable, shares, 0), model)
    if found.background:
        parameters["background"] = Estimate(*found.background)
    for side, wall in found.walls.items():
        parameters[WALLS[side]] = Estimate(*wall, model.length_unit or "")
    function = as_function(frame.coordinates, potential, reliable, parameters)
    if model.regime == Single():
        model = replace(model, regime=Single(found.state))
    squares = sum((shift - shift[outcome.core].mean()) ** 2 for shift in found.shifts)
    band = kinetic * np.sqrt(found.error**2 + squares)
    typical = np.median(band[reliable]) if reliable.any() else np.nan
    free = "" if found.constant else ", up to a constant"
    news = f"The potential of {meaning}{free}; typical error {f'{typical:.2g} {unit}'.strip()}."
    return PotentialFit(
        **verdict((coarse, *found.checks, unknown), news),
        source=data.source,
        warnings=(*data.warnings, *found.warnings),
        parameters=parameters,
        model=replace(model, potential=function),
        data=data,
        coordinates=frame.coordinates,
        potential=potential,
        error=band,
        reliable=reliable,
        method=found.method,
        constant=constant,
        state=found.state,
        rebuilt=found.rebuilt,
        noise=found.noise,
    )


def _covariance(found: Inversion, weights: Array) -> Array:
    if found.project:
        return found.project(weights)
    bounds = (np.abs(weights) * np.nan_to_num(found.error)).reshape(len(weights), -1).sum(axis=1)
    return np.diag(bounds**2)


def _trap_frequency(
    found: Inversion, frame: Frame, shares: Array, model: Particle
) -> dict[str, Estimate]:
    """Of the harmonic trap nearest to the potential over the cloud, if one is near."""
    used = shares > _NEGLIGIBLE * shares.max()
    weights = shares[used]
    points = np.array([grid[used] for grid in np.meshgrid(*frame.axes, indexing="ij")])
    points = points if frame.radial else points - np.average(points, 1, weights)[:, None]
    size = np.abs(points).max()
    pairs = list(combinations_with_replacement(range(len(points)), 2))
    terms = [points[i] * points[j] / size**2 / (1 + (i == j)) for i, j in pairs]
    design = np.array(
        [*terms, np.ones(len(weights)), *(points[: None if not frame.radial else 0] / size)]
    )
    weighted = design * weights
    solver = np.linalg.pinv(weighted @ design.T, hermitian=True) @ weighted
    values = found.potential[used] - np.average(found.potential[used], weights=weights)
    coefficients = solver @ values
    hessian = np.zeros((len(points), len(points)))
    hessian[np.triu_indices(len(points))] = coefficients[: len(pairs)] / size**2
    squares, directions = np.linalg.eigh(hessian, "U")
    anharmonic = weights @ (values - coefficients @ design) ** 2
    if squares.min() <= 0 or anharmonic > _ANHARMONIC * weights @ values**2:
        return {}
    rows = np.zeros((len(points), *shares.shape))
    for row, direction, square in zip(rows, directions.T, squares, strict=True):
        gradient = np.array([direction[i] * direction[j] * (1 + (i != j)) for i, j in pairs])
        row[used] = gradient @ solver[: len(pairs)] / size**2 / (2 * np.sqrt(square))
    scale = model.units.kinetic * model.units.hertz
    # Each principal axis is listed under the coordinate nearest to it.
    order = np.argsort(np.argmax(np.abs(directions), axis=0), kind="stable")
    frequency = scale * np.sqrt(squares)[order]
    moved = sum(np.tensordot(rows, shift, shift.ndim) ** 2 for shift in found.shifts)
    error = scale * np.sqrt(np.diag(_covariance(found, rows)) + moved)[order]
    if (frequency < 3 * error).any():
        return {}
    unit = "Hz" if model.length_unit else ""
    return {"trap_frequency": Estimate(frequency.squeeze()[()], error.squeeze()[()], unit)}
