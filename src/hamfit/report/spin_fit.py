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
from hamfit.spins.model.chain import UNITS, Chain
from hamfit.spins.result import SpinFit

TERMS = {
    "J2": "J2 couples sites two bonds apart.",
    "J3": "J3 couples sites three bonds apart.",
    "delta": "delta multiplies the z part of each bond.",
    "beta": "beta adds J beta (S·S′)² to each bond.",
    **{f"DM{axis}": f"DM{axis} multiplies the {axis} part of S × S′." for axis in "xyz"},
    "D": "D multiplies Sz².",
    "E": "E multiplies Sx² − Sy².",
    "g": "g multiplies μB B·S.",
}


def describe(result: SpinFit) -> Content:
    curves = Curves.of(result.data, result.rebuilt)
    sections = parameter_sections(result)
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
    if any(labels := result.data.site_labels):
        sites = {"Site": list(map(str, range(1, len(labels) + 1))), "Read from": list(labels)}
        sections.append(Section("Sites", table=sites))
    return Content(model_title(result.model), headline(result), sections)


def model_title(model: Chain) -> str:
    if model.n_sites == 1:
        return "A single spin"
    return f"Spin {model.shape} of {model.n_sites} sites"


def parameter_sections(result: SpinFit) -> list[Section]:
    """The couplings, and then every other parameter that was fitted or set."""
    sections = [_couplings(result)] if result.couplings.value.size else []
    values = {name: str(value) for name, value in _others(result).items()} | _held_fixed(result)
    if values:
        table = {"Parameter": list(values), "Value": list(values.values())}
        text = " ".join(TERMS[name] for name in TERMS if result.model.has(name))
        sections.append(
            Section("Other parameters" if sections else "Parameters", text, table=table)
        )
    return sections


def _others(result: SpinFit) -> dict[str, Estimate]:
    return {name: x for name, x in result.rows().items() if name.split()[0] not in ("J", "gap")}


def headline(result: SpinFit) -> dict[str, str]:
    figures = {}
    values = result.couplings.value[np.isfinite(result.couplings.value)]
    if values.size and np.ptp(values) == 0:
        figures["Coupling"] = str(Estimate(values[0], result.couplings.error[0], "meV"))
    elif values.size:
        figures["Couplings"] = f"{three_digits(values.min())} to {three_digits(values.max())} meV"
    figures |= {name: str(value) for name, value in _others(result).items() if name in UNITS}
    if "gap" in result.parameters:
        figures["Gap"] = str(result["gap"])
    if np.isfinite(result.map_error):
        figures["Map error"] = f"{result.map_error:.1%}"
    if result.unequal_bonds is not None:
        figures["Bonds"] = "unequal" if result.unequal_bonds else "uniform within errors"
    return figures


def _couplings(result: SpinFit) -> Section:
    couplings = result.couplings
    text = (
        "Each bond adds J Sᵢ·Sⱼ to the Hamiltonian, so J > 0 is antiferromagnetic. "
        "Errors are one standard deviation, from all sources together."
    )
    if np.isfinite(result.uniform_p_value):
        chance = result.uniform_p_value
        text += " A uniform chain would give couplings this unequal with probability "
        text += f"{chance:.2g}." if chance > 1e-6 else "below 1e-6."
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
        name: f"{_numbers(value)} {units.get(name, '')} (fixed)"
        for name, value in result.model.to_dict().items()
        if name not in ("n_sites", "bonds", "J", *result.parameters)
        and np.any(np.not_equal(value, plain[name]))
    }


def _numbers(value: float | list[float]) -> str:
    numbers = np.ravel(value)
    return ", ".join(f"{number:g}" for number in (numbers if np.ptp(numbers) else numbers[:1]))
