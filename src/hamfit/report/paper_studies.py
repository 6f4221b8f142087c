"""The report of the spin paper's studies."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.results import Result, Table
from hamfit.report.content import Content, Plot, Section
from hamfit.report.sketch import Panel, Scale, Sketch
from hamfit.report.style import ACCENT, MODEL, MUTED

_HEIGHT = 1.9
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


def _by_model(table: Table, x: Scale, y: Scale) -> Iterator[tuple[Panel, dict[str, Array], str]]:
    """For each kind of map: its panel, its rows and its colour."""
    for model, colour in COLOURS.items():
        chosen = np.array(table["model"]) == model
        rows = {name: np.array(column)[chosen] for name, column in table.items()}
        yield Panel(x, y, _HEIGHT, title=f"{model.capitalize()} maps"), rows, colour


def _predictions(table: Table) -> Sketch:
    panels = []
    for panel, rows, colour in _by_model(table, Scale("True J (meV)"), Scale("Predicted J (meV)")):
        panel.dots(rows["true_meV"], rows["predicted_meV"], colour, ms=1.2, alpha=0.5)
        ends = np.quantile(rows["true_meV"], [0, 1])
        panel.plot(ends, ends, MUTED, linewidth=0.8)
        panels.append(panel)
    return [panels]


def _learning_curves(table: Table) -> Sketch:
    panels = []
    for panel, rows, colour in _by_model(table, Scale("Epoch"), Scale("log₁₀ of the loss")):
        for member in np.unique(rows["member"]):
            own = rows["member"] == member
            for name, shade in (("training", MUTED), ("validation", colour)):
                label = name if member == 1 else ""
                panel.plot(rows["epoch"][own], np.log10(rows[name][own]), shade, label=label)
        panels.append(panel)
    return [panels]


def _noise(table: Table) -> Sketch:
    panels, fidelity = [], Scale("Fidelity", (min(table["fidelity"]) - 0.03, 1))
    for panel, rows, colour in _by_model(table, Scale("Noise level α"), fidelity):
        panel.plot(rows["alpha"], rows["fidelity"], colour, marker="o", ms=3.5)
        panel.bars(rows["alpha"], rows["fidelity"], rows["fidelity_spread"], colour)
        panels.append(panel)
    return [panels]


def _cutoffs(table: Table) -> Sketch:
    panels, cutoffs = [], table["cutoff_mV"]
    for label, own, lab in (
        ("Fidelity", "fidelity", "lab_fidelity"),
        ("Mean error (meV)", "one_network_error_meV", "lab_error_meV"),
    ):
        panels.append(panel := Panel(Scale("Cutoff (mV)"), Scale(label), _HEIGHT))
        panel.plot(cutoffs, table[own], MODEL, marker="o", ms=3.5, label="the paper's distortions")
        panel.plot(cutoffs, table[lab], MUTED, marker="s", ms=3.5, label="lab-like maps")
    return [panels]


def _layouts(table: Table) -> Sketch:
    names = dict(enumerate(LAYOUTS[layout] for layout in table["layout"]))
    places, scale = list(names), Scale("", (-0.5, len(names) - 0.5), names)
    left, right = (Panel(scale, Scale(y), _HEIGHT) for y in ("Fidelity", "Mean error (meV)"))
    left.dots(places, table["fidelity"], MODEL)
    left.bars(places, table["fidelity"], table["fidelity_spread"], MODEL)
    right.dots(places, table["one_network_error_meV"], MODEL)
    return [[left, right]]


DRAWINGS = {
    "predictions": _predictions,
    "learning_curves": _learning_curves,
    "noise": _noise,
    "cutoffs": _cutoffs,
    "layouts": _layouts,
}
