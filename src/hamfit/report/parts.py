"""What a rebuilt curve is made of."""

import re
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.report.content import Plot
from hamfit.report.curves import Curves
from hamfit.report.sketch import Panel, Scale, Sketch
from hamfit.report.spectra_figures import bias_scale
from hamfit.report.style import ACCENT, MEASURED, MODEL, SERIES
from hamfit.spins.excitations import Excitations
from hamfit.spins.result import QUICK_STATES, SpinFit
from hamfit.spins.solvers import exact
from hamfit.spins.solvers.choice import Solver
from hamfit.spins.stm.effect import Curve
from hamfit.spins.stm.effects import EFFECTS
from hamfit.spins.stm.elements import Elements
from hamfit.spins.stm.fitted import FittedSTM

MEANINGS = {
    "gap": "a superconducting gap",
    "site_width": "a line width for each site",
    "overshoot": "an overshoot at each step",
    "third_order": "third-order tunnelling",
    "pumping": "spin pumping",
    "scattering": "potential scattering",
    "polarisation": "a spin-polarised tip",
    "energy_gain": "energy-dependent step heights",
    "bias_offset": "a bias offset",
    "pickup": "tunnelling into neighbours",
    "barrier": "a barrier that the bias lowers",
    "kondo_peak": "a zero-bias peak",
    "dip": "a zero-bias dip",
    "foreign": "a non-magnetic step or peak",
    "drift": "an energy scale for each measurement",
}
RESONANCE = "a Kondo resonance of Frota's shape, with a Fano phase, on a straight line"
# Parts below this fraction of a spectrum's amplitude are not drawn.
_SMALLEST = 0.003
_CURVES = {effect.name for effect in EFFECTS if isinstance(effect, Curve)}


def meaning(effect: str) -> str:
    return MEANINGS.get(effect, effect.replace("_", " "))


def ingredients(*instruments: FittedSTM | None) -> str:
    """Those of the model curves, besides the Hamiltonian's steps."""
    effects = (stm.effects if stm else ["further effects"] for stm in instruments)
    names = dict.fromkeys(meaning(name) for each in effects for name in each)
    *most, last = "a line shape", "each site's gain, offset and slope", *names
    return f"{'; '.join(most)}; and {last}"


def parts_plots(fit: SpinFit) -> list[Plot]:
    if not (fit.stm and fit.rebuilt is not None):
        return []
    caption = "What each effect adds to those listed before it, averaged over the sites."
    if not _is_quick(fit):
        caption += " Effects that change the steps' shape are counted with the steps."
    return [Plot("parts", partial(_sketch, fit, fit.stm), caption)]


def parts_of(fit: SpinFit, stm: FittedSTM) -> dict[str, Array]:
    """What each effect adds, as site × bias. A long chain is not solved again for this."""
    hamiltonian = fit.model.hamiltonian()
    if _is_quick(fit):
        found = Solver(hamiltonian, stm.window, "exact", QUICK_STATES)(hamiltonian, stm.window)
    else:
        stm = stm.without(*set(stm.effects) - _CURVES)
        flat = np.ones((fit.model.n_sites, 1))
        found = Excitations(np.zeros(1), flat, 0.0, "", slopes=NotImplemented)
    parts = stm.parts(found, Elements(hamiltonian, stm.window))
    # An effect on the steps counts from zero bias. The constant that is left joins the baseline.
    zero = [np.abs(stm.bias - stm.offset).argmin()]
    return {
        name: part if name in (*_CURVES, "gap") else part - part[:, zero]
        for name, part in parts.items()
        if name != "steps"
    }


def _is_quick(fit: SpinFit) -> bool:
    hamiltonian = fit.model.hamiltonian()
    return not exact.refusal(hamiltonian) and exact.size(hamiltonian) <= QUICK_STATES


def _sketch(fit: SpinFit, stm: FittedSTM) -> Sketch:
    assert fit.rebuilt is not None
    whole, seen = Curves.of(fit.data, fit.rebuilt).mean(), np.isfinite(fit.rebuilt).any(axis=1)
    seen &= np.isfinite(fit.data.didv).any(axis=1)
    rises = np.ptp(np.nanpercentile(fit.data.didv[seen], [1, 99], axis=1), axis=0)[:, None]
    parts = {
        name: np.interp(whole.bias, fit.data.bias, np.mean(part[seen] / rises, axis=0))
        for name, part in parts_of(fit, stm).items()
    }
    assert whole.model is not None
    left = Panel(bias_scale(whole), Scale("Mean dI/dV (normalised)"), 1.7)
    left.plot(whole.bias, whole.data, label="Data", **MEASURED)
    left.plot(whole.bias, whole.model, MODEL, lw=0.9, label="Model")
    steps = whole.model - sum(parts.values())
    left.plot(whole.bias, steps, ACCENT, lw=0.9, dashes=(4, 2), label="Spin steps and baseline")
    right = Panel(bias_scale(whole), Scale("Added to dI/dV (normalised)"), 1.7, 3.6)
    shown = {name: part for name, part in parts.items() if np.ptp(part) > _SMALLEST}
    for colour, (name, part) in zip(SERIES * 2, shown.items(), strict=False):
        label = re.sub(r"^an? | at each step", "", meaning(name)).capitalize()
        right.plot(whole.bias, part, colour, lw=1.0, label=label)
    return [[left, right] if shown else [left]]
