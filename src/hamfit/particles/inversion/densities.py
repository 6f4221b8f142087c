"""A density or a stationary wave function to a potential, by the route that suits the data."""

from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.particles.imaging.cloud import Picture, filled
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.computed import unrounded, with_position_error, with_solver_error
from hamfit.particles.inversion.likelihood import fit_picture
from hamfit.particles.inversion.misfit import echoes_noise
from hamfit.particles.inversion.problem import Inversion, Physics
from hamfit.particles.inversion.regions import core_of

# Relative noise under which derivatives of the data are tried, and error under which they win.
_CLEAN = 1e-4
_EXACT = 1e-5


def invert_density(
    data: Density,
    physics: Physics,
    blur: Array,
    background: float | None,
    progress: Progress,
    *,
    signed: bool = False,
) -> Inversion:
    """With `signed`, the values are a real wave function."""
    written, data = data.axes, unrounded(data)
    values = data.values - (background or 0)
    if physics.charge and not physics.one_orbital:
        # These points hold a hundred-thousandth of an electron, and show a solver's boundary.
        values = np.where(physics.charge * data.x < 0.02, np.nan, values)
    _check(values)
    if not signed:
        _check_sign(values)
    saturated = _saturated(values)
    values = np.where(saturated, np.nan, values)
    top = float(np.nanmax(np.abs(values)))
    exposure = None
    if data.counts and (data.radial or np.ptp(data.volumes) > 0 or data.values.ndim < 3):
        exposure = data.volumes / data.volumes.mean()
    error = None if data.error is None else np.nan_to_num(data.error / top, nan=1)
    picture = Picture(data.axes, values / top, exposure, error, data.radial, signed)
    if physics.electrons and not data.radial:
        # The solver's polynomials converge slowly at the cusp of a 1D nucleus.
        picture = replace(picture, precision=2e-4)
    elif physics.charge:
        # The solver that made such data may err by a share of (Z × spacing)² in the innermost
        # shell, in a way that the fit does not model. Only a wild potential could follow that.
        spacing = np.interp(1 / physics.charge, data.x, np.gradient(data.x))
        precision = np.clip(0.003 * (physics.charge * spacing) ** 2, picture.precision, 5e-3)
        picture = replace(picture, precision=float(precision))
    found = _best_route(picture, physics, blur, background, progress)
    if found.method == "direct" or _is_clean(picture, physics, blur):
        found = with_solver_error(found, picture, physics)
    found = with_position_error(found, data.axes, written)
    if echoes_noise(found, core_of(found.density, picture)):
        fault = (
            "The potential has ripples that grow as the density falls, as smoothed noise would "
            "give it. Fit the data as they were before any smoothing or interpolation."
        )
        found = replace(found, faults=(fault, *found.faults))
    found = _with_window_checked(found, picture, background)
    if saturated.any():
        warning = f"Left out {saturated.sum()} points at the top, where the detector saturates."
        found = replace(found, warnings=(*found.warnings, warning))
    if physics.state is not None and found.state not in (None, physics.state):
        nodes = f"{found.state} node{'s' * (found.state != 1)}"
        fault = (
            f"The data show {nodes}, but state {physics.state} was stated. Leave out "
            "--state, which also suits a window that shows only some of the nodes."
        )
        found = replace(found, faults=(*found.faults, fault))
    if found.rebuilt is None or found.noise is None:
        return found
    offset = found.background and (top * found.background[0], top * found.background[1])
    rebuilt = top * found.rebuilt + (background or 0)
    return replace(found, rebuilt=rebuilt, noise=top * found.noise, background=offset)


def _with_window_checked(found: Inversion, picture: Picture, background: float | None) -> Inversion:
    density = found.density / max(found.density.max(), 1e-300)
    faces = [np.take(density, -1 if picture.radial else [0, -1], i) for i in range(density.ndim)]
    if background is None and density.min() > 0.3 and not picture.signed:
        fault = (
            "The density never falls far, so a cloud cannot be told from noise on a background. "
            "Widen the window, or state the level with --background."
        )
        return replace(found, faults=(fault, *found.faults))
    if max(face.max() for face in faces) < 0.05:
        return found
    warning = "The window cuts off part of the cloud."
    if found.state is not None:
        warning += " The state counts only the nodes within it."
    return replace(found, warnings=(*found.warnings, warning))


def _check(values: Array) -> None:
    present = np.isfinite(values)
    if min(values.shape) < 8 or present.sum() < 8:
        raise HamfitError(
            f"The grid is too coarse: it has {' × '.join(map(str, values.shape))} points, of which "
            f"{present.sum()} hold a value. Each axis needs 8 at the very least."
        )
    if np.ptp(values[present]) <= 1e-12 * np.abs(values[present]).max():
        raise HamfitError(
            "The values are constant, so they show no trap. Check that this is the right column."
        )


def _saturated(values: Array) -> Array:
    """Points that share the highest value, if noise would have spread them over many."""
    levels, repeats = np.unique(values[np.isfinite(values)], return_counts=True)
    # Symmetry and rounding repeat the next values as often.
    piled = len(levels) > 12 and repeats[-1] > 2 + 3 * repeats[-12:-1].max()
    steps = np.diff(values)
    noisy = np.mean(steps[..., 1:] * steps[..., :-1] < 0) > 0.1
    return (values == levels[-1]) & (piled and noisy)


def _check_sign(values: Array) -> None:
    """A deep, smooth dip below both zero and the picture's borders is no noise or background."""
    values = filled(values)
    border = np.median(
        np.concatenate([np.take(values, [0, -1], i).ravel() for i in range(values.ndim)])
    )
    jitter = np.sqrt(np.mean(np.diff(values, 2) ** 2))
    depth = min(border, 0) - np.quantile(values, 0.03)
    if depth > max(0.5 * (values.max() - border), 10 * jitter):
        raise HamfitError(
            "The values go far below zero, which a density does not. If this is a wave function, "
            "name the column psi. If it is an absorption signal, turn its sign."
        )


def _best_route(
    picture: Picture, physics: Physics, blur: Array, background: float | None, progress: Progress
) -> Inversion:
    exact = None
    level = direct.pedestal(picture) if background is None else 0.0
    bare = replace(picture, values=picture.values - level)
    if np.isfinite(level) and _is_clean(bare, physics, blur):
        progress("Differentiating", 0.05)
        exact = direct.invert(bare, physics)
        doubt = _doubt(exact, picture)
        if physics.thermal_energy and doubt > 5e-3 * physics.thermal_energy:
            exact = None  # Too cold for the classical formula.
        elif doubt < (_EXACT, 1e-3, np.inf)[len(picture.axes) - 1] * exact.scale:
            return exact
    try:
        fitted = fit_picture(picture, physics, blur, background, progress)
    except HamfitError:
        if exact is None:
            raise
        return exact
    if exact is None:
        return fitted
    if fitted.faults:
        return exact
    # Each route misjudges different things, so the fit wins only where the two agree.
    core = core_of(exact.density, picture) & np.isfinite(exact.error)
    gap = (fitted.potential - exact.potential)[core]
    limit = 5 * np.hypot(exact.error, fitted.error)[core]
    agree = core.any() and (np.abs(gap - np.median(gap)) > limit).mean() < 0.02
    return fitted if agree and _doubt(fitted, picture) < _doubt(exact, picture) else exact


def _is_clean(picture: Picture, physics: Physics, blur: Array) -> bool:
    if blur.any() or picture.exposure is not None or (physics.electrons or 1) > 2:
        return False
    if picture.error is not None and np.median(picture.error) > 1e-7:
        return False
    # The fit's basis is coarse in three dimensions, so derivatives are trusted further there.
    return direct.relative_noise(picture) < _CLEAN * (10 if len(picture.axes) == 3 else 1)


def _doubt(found: Inversion, picture: Picture) -> float:
    errors = np.nan_to_num(found.error[core_of(found.density, picture)], nan=1e300)
    return float(np.quantile(errors, 0.8))
