"""Any measurement of a particle to its potential."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import PIXELS, Density
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.waves import Measurement
from hamfit.particles.dynamics import trace
from hamfit.particles.inversion.computed import as_density
from hamfit.particles.inversion.densities import invert_density
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.stated import assumptions, with_stated_errors
from hamfit.particles.inversion.verdict import Frame, conclude
from hamfit.particles.model import Particle
from hamfit.particles.regimes.kinds import Electrons, Regime, Single, Thermal
from hamfit.particles.result import PotentialFit
from hamfit.particles.units import Quantity, Units, common_length, split


def fit_particle(
    model: Particle,
    data: Measurement,
    blur: Quantity | Sequence[Quantity],
    background: float | None,
    pixel_size_error: Quantity | None,
    progress: Progress,
) -> PotentialFit:
    assumed = model.regime is None and isinstance(data, Density)
    model, regime = settled(model, data)
    data = as_density(data) if isinstance(data, Density) else data
    widths = _blur(blur, model.units, data)
    if background is not None and not np.isfinite(background):
        raise HamfitError(f"The background must be a number, not {background}.")
    stretch = 0.0
    if pixel_size_error is not None:
        if not isinstance(data, Density) or isinstance(regime, Electrons):
            raise HamfitError("`pixel_size_error` applies to the density of a particle or a gas.")
        # The data may have been binned, so their spacing is no measure for a length.
        if not str(pixel_size_error).strip().endswith("%"):
            raise HamfitError("Give the `pixel_size_error` as a percentage, such as 2%.")
        stretch = model.units.relative_error(pixel_size_error, 1, "number", "pixel_size")
    result = _fitted(model, data, widths, background, stretch, progress, assumed=assumed)
    listed = assumptions(model, data, bool(widths.any()), stretch)
    return replace(result, assumptions=(*listed, *result.assumptions))


def _fitted(
    model: Particle,
    data: Measurement,
    widths: Array,
    background: float | None,
    stretch: float,
    progress: Progress,
    *,
    assumed: bool,
) -> PotentialFit:
    regime = model.regime or Single()
    radial = isinstance(data, Density) and data.radial
    frame = Frame(dict(zip("r" if radial else "xyz", data.axes, strict=False)))
    if not isinstance(data, Density):
        if not isinstance(regime, Single) or widths.any() or background:
            raise HamfitError(
                "A regime other than single, a blur and a background apply to one density only."
            )
        from hamfit.particles.dynamics.waves import invert_wave

        found, frame, meaning = invert_wave(data, regime, model.units, frame, progress)
        return conclude(found, frame, model, data, meaning)
    if isinstance(regime, Electrons):
        from hamfit.particles.electrons.kohn_sham import invert_electrons

        return invert_electrons(model, regime, data, frame, widths, background, progress)
    law = regime.law(model.units, 3 if radial else len(data.axes))
    if isinstance(regime, Thermal) and (model.massless or trace.is_trace(data)):
        return trace.fit_trace(model, data, frame, widths, background, stretch, progress)
    found = invert_density(data, law, widths, background, progress, of_atoms=model.units.of_atoms)
    found = trace.allowing_for_correlation(found, data)
    found = with_stated_errors(found, data, regime, model.units, stretch)
    meaning, warnings = _meaning(regime, data, found)
    if assumed:
        meaning += " (assumed, as no regime was stated)"
    found = replace(found, warnings=(*warnings, *found.warnings))
    return conclude(found, frame, model, data, meaning)


def settled(model: Particle, data: Measurement) -> tuple[Particle, Regime]:
    """The model with its regime and units spelt out. All that it lacks is told at once."""
    length = common_length(data.length_unit, model.length_unit)
    if length == PIXELS:
        if model.regime is None and isinstance(data, Density) and data.assumptions:
            raise HamfitError("A camera's shots need the `regime`, `mass` and `pixel_size`.")
        # In pixels ħ = m = 1, which no mass or energy with a unit can go with.
        common_length(length, split(model.mass, "mass")[1], model.energy_unit)
        length = None
    faults, regime = [], model.regime or Single()
    if model.regime is None and length not in (None, "bohr") and isinstance(data, Density):
        faults.append(
            f"The positions are in {length}, so the `regime` must be stated: each fits the same "
            "density perfectly, with potentials that differ by orders of magnitude."
        )
    model = replace(model, regime=regime, length_unit=length)
    try:
        units = model.units
        if model.massless and not trace.needs_no_mass(data, units):
            units = Units.of(model.mass, length, None)
    except HamfitError as fault:
        faults.append(str(fault))
        # Any mass shows what else is missing.
        units = Units.of("1u", length or "um", None)
    try:
        regime.law(units, 3 if isinstance(data, Density) and data.radial else len(data.axes))
        list(regime.varied(units))
    except HamfitError as fault:
        # A trace's units rest on its temperature, so that fault may have been met already.
        faults = [*(told for told in faults if told not in str(fault)), str(fault)]
    if faults:
        raise HamfitError(" ".join(faults))
    return replace(model, energy_unit=units.energy), regime


def _blur(blur: Quantity | Sequence[Quantity], units: Units, data: Measurement) -> Array:
    if isinstance(blur, str) and re.fullmatch(r"\d+,\d+\s*[^\W\d]\w*", blur.strip()):
        raise HamfitError(f"The `blur` {blur!r} may be one width or two. Write 1.5um, or 1um,5um.")
    given = blur.split(",") if isinstance(blur, str) else np.atleast_1d(np.array(blur, object))
    widths = np.array([units.convert(width, "length", "blur") for width in given])
    if len(widths) not in (1, len(data.axes)) or (widths < 0).any():
        raise HamfitError("The blur is one width, or one for each axis, and not negative.")
    if (widths > np.array([np.ptp(axis) for axis in data.axes]) / 4).any():
        raise HamfitError("The blur is over a quarter of the picture. Check its unit.")
    return np.broadcast_to(widths, len(data.axes))


def _meaning(regime: Regime, data: Density, found: Inversion) -> tuple[str, list[str]]:
    if not isinstance(regime, Single):
        return regime.meaning, []
    meaning = "one particle" if found.state is None else f"one particle in state {found.state}"
    total = float(np.nansum(data.values * data.volumes))
    whole = (
        abs(total - round(total)) < 0.01
        and total < 120
        and (data.radial or found.method == "direct")
    )
    if data.counts or total < 2.5 or not (whole or data.length_unit in ("bohr", "angstrom")):
        return meaning, []
    return "√ρ taken as one orbital", [
        f"The density integrates to {total:.3g}. If it is a many-electron density, this is the "
        "effective potential of one orbital, and not the Kohn-Sham potential: pass `electrons` for "
        "that, in 1D or in a sphere. For a molecule, use KS-pies or n2v."
    ]
