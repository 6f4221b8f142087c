"""A zero-bias dip or peak as tall as the steps, which a fit would take for the chain's own."""

from dataclasses import replace

import numpy as np

from hamfit.spins.fit.symmetrisation import MIN_POINTS, Symmetrised

# Changes over an octave of bias, as fractions of the amplitude.
_TALL, _STEP = 0.08, 0.06
# Half-way to its edge, a dip or peak has made a fifth of its change, and a gap next to none.
_NO_FLOOR = 0.3


def beyond_anomaly(symmetrised: Symmetrised) -> Symmetrised | None:
    """The spectra past a tall feature at zero bias, if there is one and steps follow it."""
    if "gap" in symmetrised.found:
        return None
    data = symmetrised.binned(60, symmetrised.bias[-1] / 30)
    used = data.observed.any(axis=0)
    bias, mean = data.bias[used], np.nanmean(data.values[:, used], axis=0)
    places = np.geomspace(bias[1], bias[-1], 60)
    inner, outer = (np.interp(places * factor, bias, mean) for factor in (2**-0.5, 2**0.5))
    change = np.abs(outer - inner)
    tall = np.flatnonzero((change > _TALL) & (change >= np.append(change[1:], 0)))
    if not len(tall):
        return None
    # Noise ripples the flank, so the feature's edge is the steepest place within an octave.
    first = int(np.argmax(change * (places <= 2 * places[tall[0]])))
    early = abs(np.interp(places[first] / 2, bias, mean) - mean[0])
    later = np.where(places > 3 * places[first], change, 0)
    step = int(np.argmax(later - np.minimum.accumulate(np.where(later > 0, later, np.inf))))
    if places[first] > 3 * bias[1] and early < _NO_FLOOR * change[first]:
        return None
    if step <= first or change[step] < change[first:step].min() + _STEP:
        return None
    quietest = places[first + np.argmin(change[first:step])]
    edge = float(min(quietest, 2.5 * places[first]))
    if np.sum(symmetrised.bias >= edge) < MIN_POINTS:
        return None
    warning = (
        f"A zero-bias dip or peak as tall as the steps was left out: the fit starts at "
        f"{edge:.2g} mV. Spin excitations below that would be missed."
    )
    return replace(symmetrised.beyond(edge), warnings=(*symmetrised.warnings, warning))
