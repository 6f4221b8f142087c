"""Fit the potential of a density, a wave function, a Wigner function or a film."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hamfit.core.arguments import listener
from hamfit.core.errors import HamfitError
from hamfit.core.progress import Progress, silent
from hamfit.core.waves import Measurement

if TYPE_CHECKING:
    from hamfit.particles.model import Particle
    from hamfit.particles.result import PotentialFit


def fit_potential(
    model: "Particle | None",
    data: Measurement,
    *,
    blur: float | str | Sequence[float | str] = 0,
    background: float | None = None,
    pixel_size_error: float | str | None = None,
    progress: Progress = silent,
) -> "PotentialFit":
    """The potential that gives these data, with its error and a mask of where they fix it.

    One particle has V − E = ħ²∇²√ρ / 2m√ρ, and a gas has n = f(μ − V, T). Noisy data go through
    a likelihood fit, and clean data through these formulas.

    `blur` is the standard deviation of a Gaussian point-spread function, for all axes or for
    each. `background` is the level that the data have where there are no particles; by default
    it is fitted. `pixel_size_error`, such as "2%", is the doubt about the positions' scale.

    >>> from hamfit import Density
    >>> x = np.linspace(-5, 5, 101)
    >>> round(float(fit_potential(None, Density(x, np.exp(-(x**2))))["trap_frequency"].value), 3)
    1.0
    """
    from threadpoolctl import threadpool_limits

    from hamfit.particles.fit import fit_particle
    from hamfit.particles.model import Particle

    model = Particle() if model is None else model
    if not isinstance(model, Particle) or not isinstance(data, Measurement):
        raise HamfitError(
            f"Cannot fit a {type(model).__name__} to {type(data).__name__}. A Particle takes a "
            "Density, a WaveFunction, a Wigner function or a Film."
        )
    # The matrices of a 1D fit are too small to share between threads.
    with threadpool_limits(1 if len(data.axes) == 1 else None):
        result = fit_particle(model, data, blur, background, pixel_size_error, listener(progress))
    given = blur if isinstance(blur, str) else np.asarray(blur).tolist()
    return replace(
        result,
        settings={
            "blur": given or None,
            "background": background,
            "pixel_size_error": pixel_size_error,
        },
    )
