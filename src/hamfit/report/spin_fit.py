"""The report of a spin fit."""

from functools import partial

import numpy as np

from hamfit.core.parameters import Estimate, plus_minus
from hamfit.report.chain_figure import draw_couplings
from hamfit.report.content import Content, Plot, Section
from hamfit.report.curves import Curves
from hamfit.report.inspection import reading_facts
from hamfit.report.spectra_figures import maps_plot, overlay_plots
from hamfit.report.style import three_digits
from hamfit.spins.model import UNITS, Chain
from hamfit.spins.result import SpinFit


def describe(result: SpinFit) -> Content:
    curves = Curves.of(result.data, result.rebuilt)
    sections = [_couplings(result)] if result.couplings.value.size else []
    others = {name: value for name, value in result.parameters.items() if name not in ("J", "gap")}
    if values := {name: str(value) for name, value in others.items()} | _held_fixed(result):
        table = {"Parameter": list(values), "Value": list(values.values())}
        sections.append(Section("Other parameters", table=table))
    if result.rebuilt is None:
        title, text = "Data", "No spectra were rebuilt, so the answer is not drawn over the data."
    else:
        title = "Data and model"
        text = (
            "The model is the fitted Hamiltonian as the instrument would see it, with each site's "
            "gain, offset and slope. Nothing else is added to bring it closer to the data."
        )
    facts = reading_facts(result.data) | {k: str(v) for k, v in result.instrument.items()}
    if result.solver:
        facts["solver"] = result.solver
    sections += [
        Section(title, text, [maps_plot(curves), *overlay_plots(curves)]),
        Section(
            "Measurement",
            " ".join(result.data.notes),
            table={"Quantity": [n.replace("_", " ") for n in facts], "Value": list(facts.values())},
        ),
    ]
    n_sites = result.data.n_sites
    title = f"Spin chain of {n_sites} sites" if n_sites > 1 else "A single spin"
    return Content(title, _headline(result), sections)


def _headline(result: SpinFit) -> dict[str, str]:
    headline = {}
    values = result.couplings.value[np.isfinite(result.couplings.value)]
    if values.size and np.ptp(values) == 0:
        headline["Coupling"] = str(Estimate(values[0], result.couplings.error[0], "meV"))
    elif values.size:
        headline["Couplings"] = f"{three_digits(values.min())} to {three_digits(values.max())} meV"
    headline["Gap"] = str(result["gap"])
    if np.isfinite(result.map_error):
        headline["Map error"] = f"{result.map_error:.1%}"
    if result.unequal_bonds is not None:
        headline["Bonds"] = "unequal" if result.unequal_bonds else "uniform within errors"
    return headline


def _couplings(result: SpinFit) -> Section:
    couplings = result.couplings
    text = (
        "Each bond adds J Sᵢ·Sⱼ to the Hamiltonian, so J > 0 is antiferromagnetic. "
        "Errors are one standard deviation, from all sources together."
    )
    if np.isfinite(result.uniform_p_value):
        chance = result.uniform_p_value
        text += " A uniform chain would give couplings this unequal with probability "
        text += f"{chance:.2g}." if chance >= 1e-4 else "below 0.0001."
    caption = "Line width shows the strength of a bond, and the dashed line is the mean."
    remarks = {
        " Red bonds are ferromagnetic.": (couplings.value < 0).any(),
        " Hollow sites were not measured.": bool(result.data.unmeasured_sites),
        " Hollow points have no error estimate.": not np.isfinite(couplings.error).all(),
        " Diamonds are the network's values.": result.network is not None,
    }
    caption += "".join(remark for remark, applies in remarks.items() if applies)
    table = {
        "Bond": [f"{first}–{second}" for first, second in result.model.bonds],
        "J (meV)": list(map(plus_minus, couplings.value, couplings.error)),
    }
    if result.network is not None:
        table["Network (meV)"] = list(map(plus_minus, result.network.value, result.network.error))
    plot = Plot("couplings", partial(draw_couplings, result), caption)
    return Section("Couplings", text, [plot], table)


def _held_fixed(result: SpinFit) -> dict[str, str]:
    """Where the model was told to differ from a spin-1/2 Heisenberg chain."""
    plain = Chain(2, J=1).to_dict()
    units = UNITS | {"field": "T"}
    return {
        name: f"{', '.join(f'{n:g}' for n in np.ravel(value))} {units.get(name, '')} (fixed)"
        for name, value in result.model.to_dict().items()
        if name not in ("n_sites", "bonds", "J", *result.parameters)
        and np.any(np.not_equal(value, plain[name]))
    }
