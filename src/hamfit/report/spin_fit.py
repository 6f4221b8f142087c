"""The report of a spin fit."""

from fractions import Fraction
from functools import partial

import numpy as np

from hamfit.core.parameters import Estimate, plus_minus
from hamfit.report.chain_figure import distinct_couplings, sketch_couplings
from hamfit.report.content import Content, Plot, Section
from hamfit.report.curves import Curves
from hamfit.report.inspection import reading_facts
from hamfit.report.levels import state_sections, visible_steps
from hamfit.report.methods import methods_files, methods_section
from hamfit.report.parameters import (
    error_parts,
    held_fixed,
    model_error,
    other_parameters,
    terms_in_words,
    unnamed_terms,
)
from hamfit.report.parts import RESONANCE, ingredients, parts_plots
from hamfit.report.spectra_figures import maps_plot, overlay_plots
from hamfit.report.style import three_digits
from hamfit.spins.model.chain import Chain
from hamfit.spins.result import FittedModel, SpinFit


def describe(result: SpinFit) -> Content:
    data = result.data
    curves = Curves.of(data, result.rebuilt)
    if result.rebuilt is None:
        title, text = "Data", "No spectra were rebuilt, so the answer is not drawn over the data."
    elif "kondo_width" in result.parameters:
        title, text = "Data and model", f"The model curve is {RESONANCE}."
    else:
        title = "Data and model"
        text = (
            "The model curve holds the fitted Hamiltonian's steps and these, all fitted: "
            f"{ingredients(result.stm)}. The errors also allow for smooth departures from it, "
            "which are not added to the curve."
        )
    plots = [maps_plot(curves), *overlay_plots(curves, visible_steps(result)), *parts_plots(result)]
    facts = reading_facts(data) | {k: str(v) for k, v in result.instrument.items()}
    if result.solver:
        facts["solver"] = result.solver
    table = {"Quantity": [name.replace("_", " ") for name in facts], "Value": list(facts.values())}
    sections = [
        *parameter_sections(result, data.unmeasured_sites),
        Section(title, text, plots),
        *state_sections(result),
        Section("Measurement", " ".join(data.notes), table=table),
    ]
    labels = data.site_labels
    if any(label not in ("", f"site {n}") for n, label in enumerate(labels, 1)):
        sites = {"Site": list(map(str, range(1, len(labels) + 1))), "Read from": list(labels)}
        sections.append(Section("Sites", table=sites))
    sections.append(methods_section(result))
    return Content(model_title(result.model), headline(result), sections, methods_files(result))


def model_title(model: Chain) -> str:
    if model.n_sites == 1:
        return f"A single spin {Fraction(model.spins[0])}"
    return f"Spin {model.shape} of {model.n_sites} sites"


def parameter_sections(result: FittedModel, unmeasured: tuple[int, ...]) -> list[Section]:
    """The couplings, and then every other parameter that was fitted or set."""
    sections = [_couplings(result, unmeasured)] if result.couplings.value.size else []
    fitted, fixed = other_parameters(result), held_fixed(result)
    if fitted or fixed:
        table = {
            "Parameter": [*fitted, *fixed],
            "Value": [*map(str, fitted.values()), *(f"{x} (fixed)" for x in fixed.values())],
        }
        by_model = [model_error(result, label) for label in fitted]
        parts = error_parts([x.error for x in fitted.values()], by_model)
        table |= {heading: cells + [""] * len(fixed) for heading, cells in parts.items()}
        text = terms_in_words(result.model) + _allowances(result) * (not sections)
        title = "Other parameters" if sections else "Parameters"
        sections.append(Section(title, text, table=table))
    if chances := result.spin_probabilities:
        spins = [str(Fraction(spin)) for spin in chances]
        table = {"Spin": spins, "Probability": [f"{x:.1%}" for x in chances.values()]}
        sections.append(Section("Spin", table=table))
    return sections


def headline(result: FittedModel) -> dict[str, str]:
    """The most telling first."""
    figures = {}
    values = result.couplings.value[np.isfinite(result.couplings.value)]
    if values.size and np.ptp(values) == 0:
        figures["Coupling"] = str(Estimate(values[0], result.couplings.error[0], "meV"))
    elif values.size:
        figures["Couplings"] = f"{three_digits(values.min())} to {three_digits(values.max())} meV"
    figures |= {name: str(x) for name, x in other_parameters(result).items() if " " not in name}
    if isinstance(result, SpinFit):
        if np.isfinite(result["gap"].value):
            figures["Gap"] = str(result["gap"])
        if np.isfinite(result.map_error):
            figures["Map error"] = f"{result.map_error:.1%}"
        if result.unequal_bonds is not None:
            figures["Bonds"] = "unequal" if result.unequal_bonds else "no difference resolved"
    return figures


def _allowances(result: FittedModel) -> str:
    if not result.unnamed:
        return ""
    return (
        " The model's part of an error allows for what the model does not name, such as "
        f"{unnamed_terms(result)}. The two parts add in squares."
    )


def _couplings(result: FittedModel, unmeasured: tuple[int, ...]) -> Section:
    text = (
        "Each bond adds J Sᵢ·Sⱼ to the Hamiltonian, so J > 0 is antiferromagnetic. "
        "Errors are one standard deviation, from all sources together." + _allowances(result)
    )
    network = result.network if isinstance(result, SpinFit) else None
    if isinstance(result, SpinFit) and np.isfinite(chance := result.uniform_p_value):
        text += " A uniform chain would give couplings this unequal with probability "
        text += f"{chance:.2g}." if chance > 1e-6 else "below 1e-6."
    distinct = distinct_couplings(result)
    shown = list(distinct.values())
    values, errors = result.couplings.value[shown], result.couplings.error[shown]
    table = {"Bond": list(distinct), "J (meV)": list(map(plus_minus, values, errors))}
    table |= error_parts(errors, result.coupling_model_errors[shown])
    if network is not None and len(network.value) == len(shown):
        table["Network (meV)"] = list(map(plus_minus, network.value, network.error))
    caption = "The width of a bond shows its strength, and any number above it is J in meV."
    sketch = partial(sketch_couplings, result, unmeasured, network.value if network else None)
    return Section("Couplings", text, [Plot("couplings", sketch, caption)], table)
