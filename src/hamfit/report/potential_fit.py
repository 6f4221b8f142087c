"""The report of a fit for a potential."""

from functools import partial

import numpy as np

from hamfit.core.density import Density
from hamfit.core.waves import Wigner
from hamfit.particles.regimes.kinds import Electrons
from hamfit.particles.result import WALLS, PotentialFit
from hamfit.report import potential_fit_figures as figures
from hamfit.report.content import Content, Plot, Section

_METHODS = {
    "likelihood": "The potential was fitted through a forward solver, and averaged over many "
    "assumptions about its smoothness. The noise was learnt from the data.",
    "local density": "The gas's equation of state was fitted over the cloud alone, with the "
    "potential's smoothness and the noise learnt from the data.",
    "direct": "The data are clean, so the potential comes from their derivatives, point by point. "
    "The error is that of the derivatives. Such a potential gives back the data by construction, "
    "so there are no residuals to show.",
    "weak form": "The equation of motion was averaged over smooth test functions and solved for "
    "the potential, with each average weighted by its noise.",
    "propagator": "The potential and the state at one instant were fitted so that the "
    "Schrödinger equation gives every frame.",
    "trace": "The histogram was fitted as exp(−V/kT). Each of its shapes has an error from the "
    "time that the trace takes to forget it, so neighbouring residuals are alike.",
    "basis set": "The density comes from a Gaussian basis. Its ripple was taken as noise, and the "
    "potential as that of a usual functional plus a smooth departure, each weighted by evidence.",
}
_TITLES = {
    "density": "a density",
    "wave_function": "a wave function",
    "wigner": "a Wigner function",
    "film": "a film",
}


def describe(result: PotentialFit) -> Content:
    facts, sections = result.facts(), []
    if result.reliable.any():
        caption = (
            "The band holds 95%. A dashed line only continues the potential: the data say "
            "nothing there."
            if result.potential.ndim == 1
            else "Grey where the data say nothing. The cuts pass through the lowest point."
        )
        if figures.is_atom(result):
            caption = f"The Kohn-Sham potential times r, which is −Z at the nucleus. {caption}"
        if set(WALLS) & set(result.parameters) and result.potential.ndim == 1:
            caption += " Grey lies beyond a hard wall."
        plots = [Plot("potential", partial(figures.draw_potential, result), caption)]
        if result.xc_potential is not None:
            draw = partial(figures.draw_exchange_correlation, result)
            plots.append(Plot("xc_potential", draw, "The exchange-correlation potential."))
        sections.append(Section("Potential", result.constant + _bare_units(result), plots))
    caption = ""
    if isinstance(result.data, Wigner):
        caption = "The first, middle and last frames."
    elif len(result.data.axes) == 3:
        caption = "The plane through the densest point."
    elif result.rebuilt is not None:
        caption = "Residuals are in units of the noise."
    plot = Plot("data", partial(figures.draw_data, result), caption)
    title = "Data" if result.rebuilt is None else "Data and model"
    sections.append(Section(title, _METHODS[result.method], [plot]))
    if result.assumptions:
        sections.append(
            Section(
                "Assumptions",
                "No picture can check these.",
                table={"Assumed": list(result.assumptions)},
            )
        )
    details = facts | _measurement(result)
    table = {"Quantity": list(details), "Value": list(details.values())}
    sections.append(Section("Measurement", " ".join(result.data.notes), table=table))
    wanted = "regime", "state", "typical error", "trap frequency"
    headline = {name.capitalize(): facts[name] for name in wanted if name in facts}
    return Content(f"Potential from {_TITLES[result.data.kind]}", headline, sections)


def _bare_units(result: PotentialFit) -> str:
    if isinstance(result.model.regime, Electrons):
        return " Lengths are in bohr and energies in hartree."
    if result.model.length_unit:
        return ""
    angular = " The trap frequency is ω." * ("trap_frequency" in result.parameters)
    return f" Units have ħ = 1 and m = {result.model.mass}.{angular}"


def _measurement(result: PotentialFit) -> dict[str, str]:
    model, data = result.model.to_dict(), result.data
    details = {"grid": " × ".join(map(str, data.values.shape))}
    details["mass"] = "not needed" if result.model.massless else str(model["mass"])
    if result.noise is not None and isinstance(data, Density):
        details["noise at the peak"] = f"{result.noise.flat[np.nanargmax(data.values)]:.3g}"
    stated = {k: v for k, v in model["regime"].items() if k != "name" and v not in (None, False)}
    return details | {name.replace("_", " "): str(value) for name, value in stated.items()}
