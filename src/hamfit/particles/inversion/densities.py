"""A density or a stationary wave function to a potential, by the route that suits the data."""

from dataclasses import replace

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.checks import run_checks
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress
from hamfit.particles.imaging.cloud import Picture, filled
from hamfit.particles.inversion import direct
from hamfit.particles.inversion.checks import no_empty_region, smoothed_noise
from hamfit.particles.inversion.computed import unrounded, with_position_error
from hamfit.particles.inversion.likelihood import fit_picture
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.inversion.regions import core_of
from hamfit.particles.regimes.law import Law

# Relative noise under which derivatives of the data are tried, and by dimension the error under
# which they win.
_CLEAN = 1e-4
_EXACT = (1e-5, 1e-3, np.inf)
# A window cuts the cloud if this share of the peak reaches its edge.
_CUT = 0.05


def invert_density(
    data: Density,
    law: Law,
    blur: Array,
    background: float | None,
    progress: Progress,
    *,
    signed: bool = False,
    of_atoms: bool = False,
) -> Inversion:
    """With `signed`, the values are a real wave function. Clouds `of_atoms` have departures."""
    written, data = data.axes, unrounded(data)
    values = data.values - (background or 0)
    _check(values)
    if not signed:
        _check_sign(values)
    saturated = _saturated(values)
    values = np.where(saturated, np.nan, values)
    exposure = None
    if data.counts and (data.radial or np.ptp(data.volumes) > 0 or data.values.ndim < 3):
        exposure = data.volumes / data.volumes.mean()
    picture = law.prepared(Picture(data.axes, values, exposure, data.error, data.radial, signed))
    top = float(np.nanmax(np.abs(picture.values)))
    error = None if data.error is None else np.nan_to_num(data.error / top, nan=1)
    picture = replace(picture, values=picture.values / top, error=error)
    found = _best_route(picture, law, blur, background, progress, of_atoms)
    if found.method == "direct" or _is_clean(picture, blur):
        found = _with_solver_error(found, picture, law)
    found = replace(with_position_error(found, data.axes, written), level_name=law.level_name)
    case = found, picture, background is not None
    first = run_checks([no_empty_region, smoothed_noise], case)
    found = law.checked(replace(found, checks=(*first, *found.checks)), picture)
    faces = [np.take(found.density, -1 if data.radial else [0, -1], i) for i in range(values.ndim)]
    if max(face.max() for face in faces) > _CUT * found.density.max():
        nodes = " The state counts only the nodes within it." * (found.state is not None)
        found = found.warned("The window cuts off part of the cloud." + nodes)
    if n := saturated.sum():
        found = found.warned(f"Left out {n} points at the top, where the detector saturates.")
    if found.rebuilt is None or found.noise is None:
        return found
    offset = found.background and (top * found.background[0], top * found.background[1])
    rebuilt = top * found.rebuilt + (background or 0)
    return replace(found, rebuilt=rebuilt, noise=top * found.noise, background=offset)


def _with_solver_error(found: Inversion, picture: Picture, law: Law) -> Inversion:
    """Widen the band of clean data by what no single point shows."""
    core = core_of(found.density, picture) & np.isfinite(found.error)
    if not core.any():
        return found
    # Every point inherits from the others, through the mean that is removed.
    error = found.error + found.error[core].mean() * (found.method == "direct")
    return replace(found, error=np.hypot(error, law.solver_gap(found, picture, core)))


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
    picture: Picture,
    law: Law,
    blur: Array,
    background: float | None,
    progress: Progress,
    of_atoms: bool,
) -> Inversion:
    exact = None
    level = direct.pedestal(picture) if background is None else 0.0
    bare = replace(picture, values=picture.values - level)
    if np.isfinite(level) and _is_clean(bare, blur):
        progress("Differentiating", 0.05)
        with np.errstate(all="ignore"):
            exact = law.exact(bare)
        # Only derivatives leave anything for a fit to improve on.
        enough = _EXACT[len(blur) - 1] if law.has_kinetic_energy else np.inf
        if exact and exact.doubt(picture) < enough * exact.scale:
            return exact
    try:
        fitted = fit_picture(picture, law, blur, background, progress, of_atoms=of_atoms)
    except HamfitError:
        if exact is None:
            raise
        return exact
    if exact is None:
        return fitted
    if not fitted.sound:
        return exact
    # Each route misjudges different things, so the fit wins only where the two agree.
    core = core_of(exact.density, picture) & np.isfinite(exact.error)
    gap = (fitted.potential - exact.potential)[core]
    limit = 5 * np.hypot(exact.error, fitted.error)[core]
    agree = core.any() and (np.abs(gap - np.median(gap)) > limit).mean() < 0.02
    return fitted if agree and fitted.doubt(picture) < exact.doubt(picture) else exact


def _is_clean(picture: Picture, blur: Array) -> bool:
    if blur.any() or picture.exposure is not None:
        return False
    if picture.error is not None and np.median(picture.error) > 1e-7:
        return False
    # The fit's basis is coarse in three dimensions, so derivatives are trusted further there.
    return direct.relative_noise(picture) < _CLEAN * (10 if len(picture.axes) == 3 else 1)
