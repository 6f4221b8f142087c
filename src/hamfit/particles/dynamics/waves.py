"""Wave functions, Wigner functions and films to a potential."""

from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.core.waves import Film, WaveFunction, Wigner
from hamfit.particles.dynamics.film import fit_film
from hamfit.particles.dynamics.wigner import fit_wigner
from hamfit.particles.imaging.cloud import CORE
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.densities import invert_density
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.verdict import Frame
from hamfit.particles.regimes.single import Single, StationaryState
from hamfit.particles.units import Units

_PHASE_FIXES_IT = "The phase's rate of change fixes the potential, constant and all."
# Derivatives in time give way to a fit once their error is this share of the potential's scale.
_NOISY = 3e-3
# A potential moves if this share of the cloud strays this many errors from its mean over time.
_MOVING_SHARE, _MOVING_ERRORS = 0.02, 10


def invert_wave(
    data: WaveFunction | Wigner | Film,
    regime: Single,
    units: Units,
    frame: Frame,
    progress: Progress,
) -> tuple[Inversion, Frame, str]:
    """The inversion, its grid, and what it is the potential of."""
    if not np.isfinite(data.values).any() or not np.nanmax(np.abs(data.values)) > 0:
        raise HamfitError(
            "The values are all zero or missing. Check that this is the right column."
        )
    if isinstance(data, WaveFunction) and data.t is None:
        return _stationary(data, regime, progress), frame, "a stationary wave function"
    if regime.state is not None:
        raise HamfitError("`state` applies to stationary data only. Leave it out.")
    times = data.t * units.clock(data.time_unit)
    if isinstance(data, Wigner):
        return fit_wigner(times, data.x, data.p, data.values), frame, "a Wigner function"
    if isinstance(data, Film):
        return fit_film(times, data.x, data.values, progress), frame, "a moving wave packet"
    found = _differentiated(data, times)
    doubt = found.doubt(frame)
    if doubt > _NOISY * found.scale and len(data.axes) == 1:
        fitted = fit_film(times, data.x, data.values, progress)
        if fitted.sound or doubt > found.scale:
            return fitted, frame, "a moving wave function"
    if static := _static(found):
        return static, frame, "a moving wave function"
    return found, Frame(frame.coordinates | {"t": data.t}), "a wave function, changing in time"


def _stationary(data: WaveFunction, regime: Single, progress: Progress) -> Inversion:
    turn = np.exp(-0.5j * np.angle(np.nansum(data.values**2)))
    psi = data.values * turn
    scatter = np.nanmean(np.diff(psi.imag, 2, axis=0) ** 2) / 6
    if np.nanmean(psi.imag**2) > 4 * scatter + 1e-20 * np.nanmean(psi.real**2):
        # The state carries a current, so no real function describes it.
        return replace(_differentiated(data, None), level=0.0, constant="")
    real = Density(data.x, psi.real, counts=False)
    blur = np.zeros(len(data.axes))
    found = invert_density(real, StationaryState(regime.state), blur, None, progress, signed=True)
    return found if found.rebuilt is None else replace(found, rebuilt=(found.rebuilt / turn).real)


def _differentiated(data: WaveFunction, times: Array | None) -> Inversion:
    psi = data.values if times is None else np.moveaxis(data.values, 0, -1)
    potential, error = direct.of_complex(data.axes, times, psi)
    density = np.nan_to_num(np.abs(psi) ** 2)
    bends = sum(np.abs(np.gradient(psi, x, axis=i)) ** 2 for i, x in enumerate(data.axes))
    clear = density > 0.1 * density.max()
    scale = np.nanmedian((bends / np.maximum(density, 1e-300))[clear])
    scale = max(scale, 1 / max(np.ptp(axis) for axis in data.axes) ** 2)
    error = np.where(np.isfinite(error), error, np.nan)
    return Inversion("direct", potential, error, density, scale=scale, constant=_PHASE_FIXES_IT)


def _static(found: Inversion) -> Inversion | None:
    """The mean over time, unless the potential changes by more than its error."""
    error = np.nan_to_num(found.error, nan=np.inf) + 1e-10 * found.scale
    weights, values = error**-2.0, np.nan_to_num(found.potential)
    with np.errstate(invalid="ignore"):
        mean = (weights * values).sum(axis=-1) / weights.sum(axis=-1)
    core = found.density > CORE * found.density.max()
    if (np.abs(values - mean[..., None]) > _MOVING_ERRORS * error)[core].mean() > _MOVING_SHARE:
        return None
    # Errors of derivatives are systematic, so averaging does not shrink them.
    least = np.where(np.isfinite(mean), 3 * error.min(axis=-1), np.nan)
    return replace(found, potential=mean, error=least, density=found.density.mean(axis=-1))
