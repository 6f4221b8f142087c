"""The report of the spin paper's studies."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from hamfit.core.arrays import Array
from hamfit.core.results import Result, Table
from hamfit.report.content import Content, Plot, Section
from hamfit.report.style import ACCENT, MODEL, MUTED, add_axes, label_axes, new_figure

COLOURS = {"ideal": ACCENT, "distorted": MODEL}
LAYOUTS = {"dense": "Dense", "conv1d": "1D convolution", "conv2d": "2D convolution"}
HEADINGS = {
    "model": "Maps",
    "layout": "Network",
    "cutoff_mV": "Cutoff (mV)",
    "members": "Members",
    "fidelity": "Fidelity",
    "ensemble_fidelity": "After averaging",
    "one_network_error_meV": "Error of one (meV)",
    "ensemble_error_meV": "Error of the ensemble (meV)",
    "lab_error_meV": "Error on lab-like maps (meV)",
}


def describe(result: Result) -> Content:
    tables = result.tables()

    def section(title: str, text: str, name: str, shown: str = "") -> Section:
        plot = Plot(name, partial(DRAWINGS[name], tables[name]))
        return Section(title, text, [plot], _formatted(tables[shown]) if shown else None)

    sections = [
        section(
            "Predicted against true",
            "The ensemble's mean on the test chains, after overlap averaging. Fidelity is the "
            "absolute Pearson correlation of one network on three-site windows. Lupi et al. have "
            "0.994 on ideal maps and 0.89 on distorted ones.",
            "predictions",
            "scores",
        ),
        section(
            "Learning curves",
            "The Huber loss with the L2 penalty, for every member.",
            "learning_curves",
        ),
        section(
            "Fidelity against noise",
            "Uniform noise of half-width α times a spectrum's height, which neither model saw in "
            "training. Bars are the spread between members. The models have different test sets.",
            "noise",
        ),
        section(
            "The bias cutoff",
            "Each network is trained on the paper's distortions up to its cutoff. Lab-like maps "
            "have the wide, overshooting steps and the backgrounds of measured ones.",
            "cutoffs",
            "cutoffs",
        ),
        section(
            "Dense against convolutional networks",
            "On the distorted maps, with the same training.",
            "layouts",
            "layouts",
        ),
    ]
    scores = zip(tables["scores"]["model"], tables["scores"]["fidelity"], strict=True)
    headline = {f"Fidelity, {name}": f"{value:.3f}" for name, value in scores}
    return Content("The spin paper's studies", headline, sections)


def _formatted(table: Table) -> Table:
    return {
        heading: [f"{x:.3g}" if isinstance(x, float) else LAYOUTS.get(x, x) for x in table[name]]
        for name, heading in HEADINGS.items()
        if name in table
    }


def _panels(height: float = 2.6) -> tuple[Figure, list[Axes]]:
    figure = new_figure(height)
    return figure, [add_axes(figure, left, 0.45, 2.75, height - 0.7) for left in (0.65, 4.15)]


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    label_axes(axes, title, x, y)
    axes.yaxis.set_label_coords(-0.17, 0.5)


def _rows(table: Table, model: str) -> dict[str, Array]:
    chosen = np.array(table["model"]) == model
    return {name: np.array(column)[chosen] for name, column in table.items()}


def _predictions(table: Table) -> Figure:
    figure, panels = _panels(3.3)
    for axes, (model, colour) in zip(panels, COLOURS.items(), strict=True):
        rows = _rows(table, model)
        axes.plot(rows["true_meV"], rows["predicted_meV"], ".", color=colour, ms=2, alpha=0.5)
        axes.axline((rows["true_meV"][0],) * 2, slope=1, color=MUTED, lw=0.8)
        _label(axes, f"{model.capitalize()} maps", "True J (meV)", "Predicted J (meV)")
    return figure


def _learning_curves(table: Table) -> Figure:
    figure, panels = _panels()
    for axes, (model, colour) in zip(panels, COLOURS.items(), strict=True):
        rows = _rows(table, model)
        for member in np.unique(rows["member"]):
            own = rows["member"] == member
            for name, shade in (("training", MUTED), ("validation", colour)):
                label = name if member == 1 else None
                axes.semilogy(rows["epoch"][own], rows[name][own], color=shade, label=label)
        axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.legend()
        _label(axes, f"{model.capitalize()} maps", "Epoch", "Loss")
    return figure


def _noise(table: Table) -> Figure:
    figure, panels = _panels()
    for axes, (model, colour) in zip(panels, COLOURS.items(), strict=True):
        rows = _rows(table, model)
        axes.errorbar(rows["alpha"], rows["fidelity"], rows["fidelity_spread"], fmt="o-", c=colour)
        axes.set_ylim(min(table["fidelity"]) - 0.03, 1)
        _label(axes, f"{model.capitalize()} maps", "Noise level α", "Fidelity")
    return figure


def _cutoffs(table: Table) -> Figure:
    figure, panels = _panels()
    columns = {
        "Fidelity": ("fidelity", "lab_fidelity"),
        "Mean error (meV)": ("one_network_error_meV", "lab_error_meV"),
    }
    for axes, (label, (own, lab)) in zip(panels, columns.items(), strict=True):
        axes.plot(table["cutoff_mV"], table[own], "o-", c=MODEL, label="the paper's distortions")
        axes.plot(table["cutoff_mV"], table[lab], "s-", c=MUTED, label="lab-like maps")
        axes.set_ylim(bottom=0)
        _label(axes, "", "Cutoff (mV)", label)
    panels[0].legend()
    return figure


def _layouts(table: Table) -> Figure:
    figure, (left, right) = _panels(2.2)
    names = [LAYOUTS[layout] for layout in table["layout"]]
    left.errorbar(names, table["fidelity"], table["fidelity_spread"], fmt="o", c=MODEL)
    right.bar(names, table["one_network_error_meV"], 0.5, color=MODEL)
    left.margins(0.2, 0.5)
    _label(left, "", "", "Fidelity")
    _label(right, "", "", "Mean error (meV)")
    return figure


DRAWINGS = {
    "predictions": _predictions,
    "learning_curves": _learning_curves,
    "noise": _noise,
    "cutoffs": _cutoffs,
    "layouts": _layouts,
}
