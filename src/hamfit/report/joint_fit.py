"""The report of a joint fit."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hamfit.report.content import Content, Section
from hamfit.report.curves import Curves
from hamfit.report.field_series import field_sections, is_field_series
from hamfit.report.length_series import length_sections
from hamfit.report.levels import state_sections, visible_steps
from hamfit.report.methods import methods_files, methods_section
from hamfit.report.parts import ingredients
from hamfit.report.spectra_figures import maps_plot, overlay_plots
from hamfit.report.spin_fit import headline, model_title, parameter_sections
from hamfit.spins.joint import JointFit
from hamfit.spins.planning.result import field_text, site_text


def describe(result: JointFit) -> Content:
    unmeasured = set(range(1, result.model.n_sites + 1))
    for sites, fit in zip(result.sites, result.fits, strict=True):
        unmeasured -= set(np.compress(np.isfinite(fit.data.didv).any(axis=1), sites))
    sections = [
        *parameter_sections(result, tuple(sorted(unmeasured))),
        *length_sections(result),
        _measurements(result),
        *(field_sections(result) if is_field_series(result) else _each_measurement(result)),
        *state_sections(result),
        methods_section(result),
    ]
    title = f"{model_title(result.model)}: {len(result.fits)} measurements"
    return Content(title, headline(result), sections, methods_files(result))


def _each_measurement(result: JointFit) -> list[Section]:
    sections = []
    for number, fit in enumerate(result.fits, 1):
        curves, is_short = Curves.of(fit.data, fit.rebuilt), fit.data.n_sites < 4
        plots = overlay_plots(curves, visible_steps(fit)) if is_short else [maps_plot(curves)]
        plots = [replace(plot, name=f"{plot.name}-{number}") for plot in plots]
        title = f"Measurement {number}: data and model"
        sections.append(Section(title, Path(fit.source).name, plots))
    return sections


def _measurements(result: JointFit) -> Section:
    fits = result.fits
    text = (
        "Besides the Hamiltonian's steps, the model curves hold these, fitted to each measurement: "
        f"{ingredients(*(fit.stm for fit in fits))}."
    )
    if np.isfinite(result.agreement):
        chance = f"{result.agreement:.2g}" if result.agreement >= 1e-4 else "below 0.0001"
        text += (
            " Fitted one by one they give different values; one Hamiltonian would give values "
            f"this different with probability {chance}."
        )
    table = {
        "Number": [str(number) for number in range(1, len(fits) + 1)],
        "Source": [Path(fit.source).name for fit in fits],
        "Sites": list(map(site_text, result.sites)),
        "Field": [field_text(fit.model.field) for fit in fits],
        "Gap": [str(fit["gap"]) for fit in fits],
        "Map error": [f"{fit.map_error:.1%}" for fit in fits],
    }
    return Section("Measurements", text, table=table)
