"""The report of a comparison of spin models."""

from dataclasses import replace
from functools import partial

from hamfit.report import spin_fit
from hamfit.report.content import Content, Plot, Section
from hamfit.report.sketch import Panel, Scale, Sketch, Text
from hamfit.report.style import ACCENT, MUTED
from hamfit.spins.comparison import ModelComparison


def describe(result: ModelComparison) -> Content:
    best, overview = spin_fit.describe(result.fits[result.best]), result.overview()
    text = (
        "The probabilities assume that one of these models is right and that each was as likely "
        "beforehand. They allow for the noise and for what no model describes, and a model pays "
        "for every parameter that the data do not need."
    )
    plot = Plot("models", partial(_sketch, result), "The probability of each model.")
    table = {heading[0].upper() + heading[1:]: cells for heading, cells in overview.items()}
    sections = [replace(x, title=f"{x.title}: {result.best}") for x in best.sections]
    return Content(
        f"{best.title}: which model?",
        {"Best model" if result.status == "ok" else "Least bad model": result.best} | best.headline,
        [Section("Models", text, [plot], table), *sections],
        best.texts,
    )


def _sketch(result: ModelComparison) -> Sketch:
    overview = result.overview()
    names = {-row: name for row, name in enumerate(overview["model"])}
    models = Scale("", (0.4 - len(names), 0.6), names)
    panel = Panel(Scale("Probability", (0, 1)), models, 0.28 * len(names))
    for (row, name), text in zip(names.items(), overview["probability"], strict=True):
        chance, colour = result.probabilities[name], ACCENT if name == result.best else MUTED
        panel.plot([0, chance], row, colour, lw=12, solid_capstyle="butt")
        outside = Text(chance + 0.01, row, text, align="left")
        inside = Text(chance - 0.01, row, text, colour="white", align="right")
        panel.texts.append(inside if chance > 0.5 else outside)
    return [[panel]]
