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
    progress: Progress = silent,
) -> "PotentialFit":
    """The potential that gives these data, with its error and a mask of where they fix it.

    `blur` is the standard deviation of a Gaussian point-spread function, for all axes or for
    each. `background` is the level that the data have where there are no particles; by default
    it is fitted. Noisy data go through a likelihood fit, and clean data are differentiated.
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
        result = fit_particle(model, data, blur, background, listener(progress))
    given = blur if isinstance(blur, str) else np.asarray(blur).tolist()
    return replace(result, settings={"blur": given or None, "background": background})
