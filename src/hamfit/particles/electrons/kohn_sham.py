"""Kohn-Sham inversion in one dimension and in a sphere, in atomic units."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import roots_legendre

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import cell_edges
from hamfit.core.progress import Progress
from hamfit.particles.electrons.basis_sets import invert_atom
from hamfit.particles.electrons.law import KohnShamLaw, nuclear_cusp
from hamfit.particles.electrons.tails import tail_constant
from hamfit.particles.imaging.cloud import filled
from hamfit.particles.inversion.densities import invert_density
from hamfit.particles.inversion.regions import continued
from hamfit.particles.inversion.verdict import Frame, conclude, reliable_region
from hamfit.particles.model import Particle
from hamfit.particles.regimes.kinds import Electrons
from hamfit.particles.result import PotentialFit, as_function

Function = Callable[[Array], Array]

INTERACTIONS: dict[str, Function] = {
    "coulomb": lambda gap: 1 / np.abs(gap),
    # Baker, Stoudenmire, Wagner, Burke and White's stand-in for the soft-Coulomb interaction.
    "exponential": lambda gap: 1.071295 * np.exp(-np.abs(gap) / 2.385345),
    "soft-coulomb": lambda gap: 1 / np.sqrt(1 + gap**2),
    "none": np.zeros_like,
}


def invert_electrons(
    model: Particle,
    electrons: Electrons,
    data: Density,
    frame: Frame,
    blur: Array,
    background: float | None,
    progress: Progress,
) -> PotentialFit:
    if abs(model.units.kinetic - 1) > 1e-8:
        raise HamfitError("Kohn-Sham inversion works in bohr and hartree, with the mass left at 1.")
    if len(data.axes) > 1:
        raise HamfitError(
            "Kohn-Sham inversion needs a 1D or a spherical density (columns r,density). For a "
            "molecule, use KS-pies or n2v, which work in its own basis set. For two electrons on "
            "a grid, `regime=single` gives the Kohn-Sham potential."
        )
    x, count = data.x, electrons.count
    density = filled(data.values - (background or 0)) / (data.volumes if data.counts else 1)
    _check_count(data, density, count)
    name = _interaction(electrons, data.radial)
    external = _external(electrons, name, data)
    guess = _hartree(x, density, count, name or "none", data.radial)

    stated = bool(data.radial and electrons.nuclear_charge)
    charge = (electrons.nuclear_charge or _cusp_charge(x, density)) if data.radial else 0

    def known(points: Array) -> Array:
        outside = external(points) if external else -charge / points if charge else 0
        return outside + (1 - 1 / count) * guess(points)

    law = KohnShamLaw(count, known, charge, stated, data.radial)
    bare_atom = name == "coulomb" and electrons.external is None and not blur.any()
    in_basis = None
    if bare_atom and round(charge) and not data.counts:
        in_basis = invert_atom(x, density, count, charge if stated else round(charge), guess)
    found = in_basis or invert_density(data, law, blur, background, progress)
    reliable = reliable_region(found, frame)
    meaning = f"{count} Kohn-Sham electron{'s' * (count > 1)}"
    if external is None or name is None or not reliable.any():
        warning = (
            "The exchange-correlation potential needs the external potential and the interaction: "
            "pass `nuclear_charge` or `external`. In 1D, pass `interaction` too."
        )
        found = replace(
            found,
            potential=found.potential - found.level,
            level=np.nan,
            constant="The potential is known up to a constant. Its highest filled level is 0.",
            warnings=(*found.warnings, *[warning] * bool(reliable.any())),
        )
        return conclude(found, frame, model, data, meaning)

    hartree = (guess if in_basis else _hartree(x, found.density, count, name, data.radial))(x)
    outside = external(np.maximum(x, 1e-9 * x[-1]) if data.radial else x)
    xc = found.potential - outside - hartree
    if electrons.ionisation_energy is not None:
        shift = -electrons.ionisation_energy - found.level
        constant = "The constant is set so that the highest level is minus the ionisation energy."
    elif in_basis:
        shift, constant = 0.0, found.constant
    else:
        offset, constant = tail_constant(found, frame, reliable, xc, hartree, count)
        shift = -offset
    if stated and law.one_orbital and not in_basis:
        cusp = _cusp(x[reliable], xc[reliable], found.error[reliable], charge)
        found = found.checked([nuclear_cusp], cusp) if cusp else found
    found = replace(
        found, potential=found.potential + shift, level=found.level + shift, constant=constant
    )
    result = conclude(found, frame, model, data, meaning)
    # Where the data are silent, the part with no known form is held level. A functional has one.
    known = reliable | (x < x[reliable][0]) & bool(in_basis)
    rest = continued((x,), xc + shift + hartree / count, known, sloping=False)
    potential = rest + outside + (1 - 1 / count) * hartree
    if charge and x[0] == 0:
        potential[0] = potential[1]
    doubt = _hartree_noise(data, None if in_basis else found.noise, count, name)
    if found.flawless is not None:
        # The solver may have taken its Hartree potential from either density.
        gap = _hartree(x, found.flawless, count, name, data.radial)(x) - hartree
        doubt = np.hypot(doubt, gap - gap[reliable].mean())
    function = as_function(frame.coordinates, potential, reliable, result.parameters)
    return replace(
        result,
        model=replace(result.model, potential=function),
        potential=potential,
        xc_potential=rest - hartree / count,
        xc_error=np.hypot(result.error, doubt),
        hartree=hartree,
        external=np.where(data.radial & (x == 0) & bool(charge), np.nan, outside),
    )


def _check_count(data: Density, density: Array, count: int) -> None:
    if data.counts:
        return
    x, area = data.x, 4 * np.pi * data.x**2 if data.radial else 1
    total = float(CubicSpline(x, area * density).integrate(x[0], x[-1]))
    noise = np.sqrt(((np.diff(density, 4) * data.volumes[2:-2]) ** 2).sum() / 70)
    if abs(total - count) > min(0.02 * count + 3 * noise, 0.45):
        raise HamfitError(
            f"The density integrates to {total:.4g} electrons, not the {count} that were stated. "
            "Correct `electrons` or the normalisation, or widen the grid."
        )


def _cusp_charge(r: Array, density: Array) -> float:
    """Z from Kato's condition ρ′/ρ = −2Z at the centre, or 0 if the density is rounded there."""
    inner = np.flatnonzero(np.logical_and.accumulate(density > 0.3 * density[:3].max()))
    if len(inner) < 4:
        return 0.0
    weights = np.gradient(r)[inner] ** 0.5
    bend, slope, _ = np.polyfit(r[inner], np.log(density[inner]), 2, w=weights)
    return float(-slope / 2) if -slope > 2 * abs(bend) * r[inner[-1]] else 0.0


def _cusp(r: Array, xc: Array, error: Array, charge: float) -> tuple[float, float, float] | None:
    """Exchange and correlation are finite at a nucleus, so a 1/r in them is a wrong charge."""
    near = (charge * r > 0.1) & (charge * r < 1.2)
    if near.sum() < 5:
        return None
    row = np.linalg.pinv(r[near, None] ** [0, 1, 3])[0] * r[near]
    return charge, -row @ xc[near], 0.1 * charge + 3 * np.abs(row) @ error[near]


def _interaction(electrons: Electrons, radial: bool) -> str | None:
    if electrons.interaction is None:
        if not radial and electrons.nuclear_charge:
            raise HamfitError(
                "In 1D a nucleus pulls with the electrons' own interaction. "
                "Pass `interaction=exponential` or `interaction=soft-coulomb`."
            )
        return "coulomb" if radial else None
    name = electrons.interaction.lower().replace("_", "-").replace("softc", "soft-c")
    allowed = ("coulomb", "none") if radial else ("exponential", "soft-coulomb", "none")
    if name not in allowed:
        raise HamfitError(
            f"The interaction {'in a sphere' if radial else 'in 1D'} is one of "
            f"{', '.join(allowed)}, not {electrons.interaction!r}."
        )
    return name


def _external(electrons: Electrons, name: str | None, data: Density) -> Function | None:
    charge, given = electrons.nuclear_charge, electrons.external
    if charge is None and given is None:
        return None
    if charge and name == "none" and not data.radial:
        raise HamfitError("With no interaction a 1D nucleus has no pull. Pass `external` instead.")
    pull = INTERACTIONS["coulomb" if data.radial else name or "none"]
    other = given if callable(given) else np.zeros_like if given is None else _table(*given, data)
    return lambda points: other(points) - (charge * pull(points) if charge else 0)


def _table(positions: Array, values: Array, data: Density) -> Function:
    x, values = np.asarray(positions, float), np.asarray(values, float)
    kept = np.isfinite(x + values) & ((x > 0) | (not data.radial))
    x, first = np.unique(x[kept], return_index=True)
    cloud = data.x[np.nan_to_num(data.values) > 0.05 * np.nanmax(data.values)]
    if len(x) < 4 or x[-1] < cloud[-1] or (x[0] > cloud[0] and not data.radial):
        raise HamfitError("The external potential does not cover the density. Extend its grid.")
    # rV is smooth even at a nucleus.
    power = int(data.radial)
    spline = CubicSpline(x, values[kept][first] * x**power)
    low = 0 if data.radial else x[0]
    return lambda points: spline(np.clip(points, low, x[-1])) / np.minimum(points, x[-1]) ** power


def _hartree(x: Array, density: Array, count: int, name: str, radial: bool) -> Function:
    """The Hartree potential of the density, scaled to hold `count` electrons."""
    if name == "none":
        return np.zeros_like
    if radial:
        r = np.unique(np.linspace(np.r_[0, x[:-1]], x, 4))
        fine = _between_points(x, density, r)
        charge, pull = (CubicSpline(r, fine * r**n).antiderivative()(r) for n in (2, 1))
        values = count * (charge / np.maximum(r, 1e-300) + pull[-1] - pull) / charge[-1]
        spline = CubicSpline(r, values)
        return lambda wanted: spline(np.minimum(wanted, r[-1])) * r[-1] / np.maximum(wanted, r[-1])
    # Gauss points between the grid's points keep the kernel's cusp on a boundary.
    grid = x[:: len(x) // 1024 + 1]
    nodes, weights = roots_legendre(3)
    points = (grid[:-1, None] + np.diff(grid)[:, None] * (nodes + 1) / 2).ravel()
    charges = CubicSpline(x, density)(points) * np.outer(np.diff(grid), weights).ravel()
    values = INTERACTIONS[name](grid[:, None] - points) @ (count * charges / charges.sum())
    line = CubicSpline(grid, values)
    return lambda wanted: line(np.clip(wanted, grid[0], grid[-1]))


def _between_points(x: Array, density: Array, wanted: Array) -> Array:
    """Near a nucleus the density is an exponential, so its logarithm is what is interpolated."""
    shift = 1e-12 * density.max() + 100 * max(-density.min(), 0)
    return np.exp(CubicSpline(x, np.log(density + shift))(wanted)) - shift


def _hartree_noise(data: Density, noise: Array | None, count: int, name: str) -> Array | float:
    """What the data's noise would do to the Hartree potential if the fit smoothed none of it."""
    if noise is None or name == "none":
        return 0.0
    x, volumes = data.x, 1 if data.counts else data.volumes
    spread = count * noise * volumes / np.nansum(data.values * volumes)
    cloud = np.nan_to_num(data.values) > 2 * noise
    grid = x[:: len(x) // 256 + 1, None]
    middles = np.maximum(x, cell_edges(x)[1] / 2)
    kernel = INTERACTIONS[name](np.maximum(grid, middles) if data.radial else grid - x)
    kernel = kernel - kernel.mean(axis=0)
    return np.interp(x, grid[:, 0], np.sqrt(kernel**2 @ (cloud * spread**2)))
