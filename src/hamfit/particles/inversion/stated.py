"""What the user stated: its errors enter the band, and the rest is listed as assumed."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.waves import Measurement
from hamfit.particles.imaging.cloud import Picture
from hamfit.particles.inversion.problem import Inversion
from hamfit.particles.model import Particle
from hamfit.particles.regimes.law import Law, Regime
from hamfit.particles.units import Units


def with_stated_errors(
    found: Inversion, data: Density, regime: Regime, units: Units, stretch: float
) -> Inversion:
    """`stretch` is the relative error of the pixel size, or of any other scale of the positions."""
    others, dimensions = list(regime.varied(units)), 3 if data.radial else len(data.axes)
    if not others and not stretch:
        return found

    def local(law: Law, scale: float = 1) -> Array | float:
        look = Picture(tuple(scale * x for x in data.axes), found.density, radial=data.radial)
        return law.adapted(look).local(look)

    own = local(law := regime.law(units, dimensions))
    found = found.widened(*(own - local(other.law(units, dimensions)) for other in others))
    if not stretch:
        return found
    kinetic = found.potential - np.nan_to_num(found.level) + own
    shift = own - local(law, 1 + stretch) - 2 * stretch * kinetic * law.has_kinetic_energy
    # Each value also belongs a little further from the cloud's centre than it is listed.
    for index, x in enumerate(np.meshgrid(*data.axes, indexing="ij")):
        arm = x if data.radial else x - np.average(x, weights=found.density)
        shift = shift - stretch * arm * np.gradient(found.potential, data.axes[index], axis=index)
    return found.widened(shift)


def assumptions(
    model: Particle, data: Measurement, blurred: bool, stretch: float
) -> tuple[str, ...]:
    """What a result rests on that no picture can check."""
    assert model.regime is not None
    if not isinstance(data, Density):
        return ("One particle of the stated mass moves in the potential, and nothing damps it.",)
    listed = [*model.regime.assumptions, *data.assumptions]
    exact = model.regime.taken_as_exact + ["pixel_size"] * (model.units.of_atoms and not stretch)
    listed += [f"The {_WORDS[name]} is exact. If not, pass `{name}_error`." for name in exact]
    if not blurred:
        listed.append("Nothing blurred the density. A blur reads as a softer trap: pass `blur`.")
    if model.units.of_atoms:
        listed.append(
            "The values are proportional to the density in the trap, with no time of flight. In a "
            "mean of several shots the cloud did not jitter, which would blur it."
        )
        if len(data.axes) < 3 and not data.radial:
            listed.append("The trap along any unseen axis is the same everywhere in the picture.")
    return tuple(listed)


_WORDS = {"temperature": "temperature", "atoms": "atom number", "pixel_size": "pixel size"}
