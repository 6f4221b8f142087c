"""The report of a joint fit."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from hamfit.core.spectra import Spectra
from hamfit.report.content import Content, Plot, Section
from hamfit.report.curves import Curves
from hamfit.report.spectra_figures import maps_plot, overlay_plots
from hamfit.report.spin_fit import headline, model_title, parameter_sections
from hamfit.report.style import ACCENT, INK, MODEL, MUTED, add_axes, label_axes, new_figure
from hamfit.spins.joint import GapSeries, JointFit
from hamfit.spins.result import SpinFit

_LOOKS = {
    "uniform": ("Uniform", MODEL, "s--"),
    "resolved": ("Bond by bond, shared", ACCENT, "D-"),
    "separate": ("Bond by bond, each length alone", MUTED, "^:"),
}


def describe(result: JointFit) -> Content:
    whole = _whole(result)
    sections = parameter_sections(whole)
    if result.gaps:
        sections.append(_gaps(result.gaps))
    sections.append(_measurements(result))
    for number, fit in enumerate(result.fits, 1):
        curves = Curves.of(fit.data, fit.rebuilt)
        plots = overlay_plots(curves) if fit.data.n_sites < 4 else [maps_plot(curves)]
        plots = [replace(plot, name=f"{plot.name}-{number}") for plot in plots]
        sections.append(Section(f"Measurement {number}: data and model", fit.source, plots))
    title = f"{model_title(result.model)}: {len(result.fits)} measurements"
    return Content(title, headline(whole), sections)


def _whole(result: JointFit) -> SpinFit:
    """The whole model, as one fit in which a site counts as measured if any measurement has it."""
    seen = np.full((result.model.n_sites, 1), np.nan)
    for sites, fit in zip(result.sites, result.fits, strict=True):
        seen[np.array(sites)[np.isfinite(fit.data.didv).any(axis=1)] - 1] = 0
    return SpinFit(
        status=result.status,
        message=result.message,
        parameters=result.parameters,
        # Each measurement's own field is listed with it.
        model=result.model.replace(field=0.0) if _has_zero_field_terms(result) else result.model,
        data=Spectra(np.zeros(1), seen),
        rebuilt=None,
        labels=result.labels,
        covariance=result.covariance,
    )


def _has_zero_field_terms(result: JointFit) -> bool:
    return any(not term.operator.startswith("spin_") for term in result.model.terms)


def _measurements(result: JointFit) -> Section:
    text = "Each measurement has its own gains, line shape and noise."
    if np.isfinite(result.agreement):
        chance = f"{result.agreement:.2g}" if result.agreement >= 1e-4 else "below 0.0001"
        text += (
            " Fitted one by one they give different values; one Hamiltonian would give values "
            f"this different with probability {chance}."
        )
    fits = result.fits
    table = {
        "Number": [str(number) for number in range(1, len(fits) + 1)],
        "Source": [fit.source for fit in fits],
        "Sites": [_span(sites) for sites in result.sites],
        "Field (T)": [", ".join(f"{b:g}" for b in np.ravel(fit.model.field)) for fit in fits],
        "Gap": [str(fit["gap"]) for fit in fits],
        "Map error": [f"{fit.map_error:.1%}" for fit in fits],
    }
    return Section("Measurements", text, table=table)


def _span(sites: tuple[int, ...]) -> str:
    in_a_row = len(sites) > 1 and set(np.diff(sites)) in ({1}, {-1})
    return f"{sites[0]}–{sites[-1]}" if in_a_row else ", ".join(map(str, sites))


def _gaps(gaps: GapSeries) -> Section:
    text = (
        "The measured gap is the steepest point of the first step in the site-averaged spectrum. "
        f"The uniform model has J = {gaps.uniform_coupling:.3g} meV, fitted to all lengths. "
        "Every model is fitted to the whole spectra, not to these gaps."
    )
    table = {"Sites": [*map(str, gaps.lengths), "Mean error"]}
    for name, values in gaps.columns.items():
        heading = _LOOKS[name][0] if name in _LOOKS else "Measured"
        cells = (*values, gaps.mean_errors.get(name, np.nan))
        table[f"{heading} (meV)"] = [f"{x:.2f}" if np.isfinite(x) else "" for x in cells]
    plot = Plot("gaps", partial(_draw_gaps, gaps), "The gap against the number of sites.")
    return Section("Gap against length", text, [plot], table)


def _draw_gaps(gaps: GapSeries) -> Figure:
    figure = new_figure(3.1)
    axes = add_axes(figure, 0.55, 0.45, 6.25, 2.5)
    order = np.argsort(gaps.lengths)
    lengths = gaps.lengths[order]
    axes.plot(lengths, gaps.measured[order], "o", color=INK, ms=6, label="Measured", zorder=3)
    for name, error in gaps.mean_errors.items():
        label, colour, line = _LOOKS[name]
        label += f": mean error {error:.2f} meV" if np.isfinite(error) else ""
        axes.plot(lengths, gaps.columns[name][order], line, color=colour, ms=4, label=label)
    axes.set_xticks(np.unique(lengths))
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower left")
    label_axes(axes, x="Sites", y="Gap (meV)")
    return figure
